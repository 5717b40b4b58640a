"""Bytes from disk to text, and TOML to plain data."""

import tomllib
from pathlib import Path
from typing import Any

import lazy_loader

from strat_env import limits

bs4 = lazy_loader.load("bs4")

IF_COMPRESSED = "if it is compressed give it the ending that says so, such as .gz or .zip"


def require_file(path: Path, most_bytes: int) -> None:
    if not path.is_file():
        raise ValueError(f"{path} is not a file" if path.exists() else f"there is no such file: {path}")
    size = path.stat().st_size
    if size > most_bytes:
        raise ValueError(f"{path} has {size:,} bytes, past the limit of {most_bytes:,}")


def as_text(source: object, content: bytes) -> str:
    """Decodes by a byte-order mark, or else as UTF-8, or else as Windows-1252. Every line then ends in a newline."""
    if not content:
        return ""
    decoded = bs4.UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    # Past those, the library would guess.
    if decoded.contains_replacement_characters or decoded.original_encoding not in (
        decoded.detector.sniffed_encoding or "utf-8",
        "cp1252",
    ):
        raise ValueError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8, or {IF_COMPRESSED}")
    text: str = decoded.unicode_markup.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:  # pandas would cut a cell short there, in silence
        row = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"{source}, row {row} holds a NUL character: the file is damaged, or is not text, or is UTF-16 without a "
            f"byte-order mark. Save it as UTF-8, or {IF_COMPRESSED}."
        )
    return text


def read_toml(path: Path) -> dict[str, Any]:
    require_file(path, limits.SETTINGS_FILE_BYTES)
    try:
        return tomllib.loads(as_text(path, path.read_bytes()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
