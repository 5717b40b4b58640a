"""Errors that other libraries catch by their type. Every user's mistake in this package is also a ValueError."""

from collections.abc import Iterable
from typing import Self

from gymnasium.error import ResetNeeded

from strat_env import checks


class NoEpisode(ResetNeeded, ValueError):
    """A call has no episode to belong to."""

    @classmethod
    def before_reset(cls) -> Self:
        """Returns the error of a call before the first reset."""
        return cls("there is no episode yet: call reset() first")

    @classmethod
    def after_the_end(cls, horizon: int) -> Self:
        """Returns the error of a step after the last round."""
        return cls(f"the episode has ended, after its {horizon} rounds: call reset() before the next step()")


class UnknownKeyword(TypeError, ValueError):
    """An environment was given a keyword that it lacks. TorchRL tries again after Python's usual words for that."""

    def __init__(self, message: str) -> None:
        # `gym.make` raises a TypeError anew with all the keywords appended, and those may hold a whole table.
        super().__init__(message.partition(" was raised from the environment creator")[0])

    @classmethod
    def among(cls, keyword: str, known: Iterable[str]) -> Self:
        """Returns the error for this keyword, with the nearest of the known ones."""
        advice = checks.unknown("keyword", keyword, known)
        return cls(f"the environment got an unexpected keyword argument {keyword!r}: {advice}")
