"""Matching the names that people type with those in their files."""

import unicodedata


def plain(name: object) -> str:
    """Without case, spaces, underscores and hyphens: "Credit Score " is "credit_score"."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return "".join(letter for letter in folded if not letter.isspace() and letter not in "_-\ufeff\u200b")
