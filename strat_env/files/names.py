"""Matches the names and words that people type with those in their files."""

import unicodedata
from collections.abc import Sequence
from functools import cache


def plain(name: object) -> str:
    """Drops case, spaces, underscores and hyphens, so that "Credit Score " is "credit_score"."""
    lower = unicodedata.normalize("NFKC", str(name)).casefold()
    return "".join(letter for letter in lower if not letter.isspace() and letter not in "_-\ufeff\u200b")


def position_of(name: object, header: Sequence[str]) -> list[int]:
    """Returns where a name is in a header: as typed, or else in any case and spacing."""
    exact = [at for at, title in enumerate(header) if title == str(name)]
    return exact or [at for at, title in enumerate(header) if plain(title) == plain(name)]


def cell_text(cell: object) -> str:
    """Writes a cell with single spaces and composed accents. A spreadsheet gives the name 2024 as 2024.0."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def folded(cell: object) -> str:
    """Writes a cell in the form in which spellings that differ in case, width or spaces alone are equal."""
    text = cell_text(cell)
    return (text if text.isascii() else text.translate(ascii_forms())).lower()


@cache
def ascii_forms() -> dict[int, str]:
    """Maps full-width forms, other scripts' digits and typographers' marks to ASCII. NFKC would make 102 of 10²."""
    wide = {code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFF01, 0xFF5F), 0xFFE1, 0xFFE5)}
    digits = {code: str(int(chr(code))) for code in range(0x80, 0x20000) if chr(code).isdecimal()}
    return wide | digits | {ord("−"): "-", 0x66B: "."} | dict.fromkeys((0xA0, 0x202F, 0x2009, 0x3000), " ")
