"""Matching the names that people type with those in their files."""

import unicodedata


def plain(name: object) -> str:
    """Without case, spaces, underscores and hyphens: "Credit Score " is "credit_score"."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return "".join(letter for letter in folded if not letter.isspace() and letter not in "_-\ufeff\u200b")


def cell_text(cell: object) -> str:
    """A spreadsheet gives the name 2024 as the number 2024.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
