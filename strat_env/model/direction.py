"""Where lower scores are better, the game is played on minus the score. This is the way there and back."""

from dataclasses import replace
from typing import Any, TypeVar

Scores = TypeVar("Scores")


def mirrored(scores: Scores, sign: int) -> Scores:
    """Mirrors a score or an array of them, an interval (low, high), a sorted list or a dict of those, or None.

    Or a dataclass, whose `SCORES` name the fields that hold any of these.
    """
    return scores if sign > 0 else _negated(scores)


def _negated(scores: Any) -> Any:
    if isinstance(scores, tuple | list):
        return type(scores)(_negated(score) for score in reversed(scores))
    if isinstance(scores, dict):
        return {key: _negated(score) for key, score in scores.items()}
    if hasattr(scores, "SCORES"):
        return replace(scores, **{name: _negated(getattr(scores, name)) for name in scores.SCORES})
    return None if scores is None else 0 - scores  # a mirrored 0 is not −0
