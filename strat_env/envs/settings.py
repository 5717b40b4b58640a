"""The keywords of the environments, as one validated value. docs/environments.md explains them."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from strat_env import checks, limits
from strat_env.envs.errors import UnknownKeyword

LABELS = ["all", "accepted"]
RENDER_MODES = ["rgb_array", "human"]


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings:
    """The keywords that every environment has."""

    OBJECTIVES: ClassVar[tuple[str, ...]] = ("error", "profit")

    horizon: int = 100
    sample_size: int | None = 1000
    adaptation_rate: float = 1.0
    burden_weight: float = 0.0
    objective: str = "error"
    labels: str = "all"
    outcome_delay: int = 0

    def __post_init__(self) -> None:
        self._set("horizon", checks.count("horizon", self.horizon, limit=limits.HORIZON))
        if self.sample_size is not None:
            self._set("sample_size", checks.count("sample_size", self.sample_size, limit=limits.SAMPLE_SIZE))
        self._set("adaptation_rate", checks.number("adaptation_rate", self.adaptation_rate, above=0, at_most=1))
        self._set("burden_weight", checks.number("burden_weight", self.burden_weight, at_least=0))
        self._set("outcome_delay", checks.count("outcome_delay", self.outcome_delay, at_least=0))
        checks.choice("objective", self.objective, self.OBJECTIVES)
        hides_labels = checks.choice("value of labels", self.labels, LABELS) == "accepted"
        if hides_labels and self.objective != "profit":
            raise ValueError(
                'labels="accepted" needs objective="profit": the error rate would give away the labels of the rejected'
            )
        if hides_labels and self.burden_weight:
            raise ValueError(
                'labels="accepted" takes no burden_weight: the burden is a mean over label 1, and would give away the '
                "labels of the rejected"
            )
        if self.outcome_delay and not hides_labels:
            raise ValueError('outcome_delay needs labels="accepted": only an accepted agent has an outcome to wait for')
        if self.outcome_delay > self.horizon:
            raise ValueError(
                f"outcome_delay is {self.outcome_delay:,}, past the horizon of {self.horizon:,} rounds: "
                "give a shorter delay or a longer horizon"
            )

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any], others: list[str]) -> Self:
        """Refuses an unknown keyword. `others` are the constructor's own, which a misspelling may be nearest to."""
        known = [*(field.name for field in fields(cls)), *others]
        for keyword in keywords:
            if keyword not in known:
                raise UnknownKeyword.among(keyword, known)
        return cls(**keywords)


@dataclass(frozen=True, kw_only=True)
class Settings(EpisodeSettings):
    """The keywords of the threshold environments."""

    bins: int = 64
    actions: str = "continuous"
    change_rate: float = 0.0
    per_group: bool = False
    smooth_chances: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("bins", checks.count("bins", self.bins, limit=limits.BINS))
        checks.choice("kind of actions", self.actions, ["continuous", "discrete"])
        self._set("change_rate", checks.number("change_rate", self.change_rate, at_least=0, at_most=1))
        self._set("per_group", checks.boolean("per_group", self.per_group))
        self._set("smooth_chances", checks.boolean("smooth_chances", self.smooth_chances))


def checked_render_mode(render_mode: str | None) -> str | None:
    """Returns the mode, or refuses it."""
    return None if render_mode is None else checks.choice("render_mode", render_mode, RENDER_MODES)
