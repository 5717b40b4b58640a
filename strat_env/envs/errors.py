"""The error for a step that has no episode to belong to."""

from gymnasium.error import ResetNeeded


class NoEpisode(ResetNeeded, ValueError):
    """Gymnasium's users catch ResetNeeded, and every user's mistake in this package is a ValueError."""

    @classmethod
    def before_reset(cls) -> "NoEpisode":
        return cls("there is no episode yet: call reset() first")

    @classmethod
    def after_the_end(cls, horizon: int) -> "NoEpisode":
        return cls(f"the episode has ended, after its {horizon} rounds: call reset() before the next step()")
