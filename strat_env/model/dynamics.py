"""How a decision changes the people themselves, in the long-run model."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any, TypeVar

from strat_env import checks

Part = TypeVar("Part", "After", "Cycle")

# At this amplitude the odds of label 1 change by a factor of 10¹⁷ between a boom and a bust.
_LARGEST_AMPLITUDE = 20


@dataclass(frozen=True)
class After:
    """The change of an agent's true score after each kind of decision, in the score's own units."""

    SCORES = ("true_accept", "false_accept", "reject")

    true_accept: float = 0.0
    false_accept: float = 0.0
    reject: float = 0.0

    def __post_init__(self) -> None:
        for key, change in vars(self).items():
            object.__setattr__(self, key, checks.number(f"after.{key}", change))


@dataclass(frozen=True)
class Cycle:
    """In round t = 0, 1, … the logit of the chance of label 1 gains amplitude · sin(2π(t / period + phase))."""

    amplitude: float
    period: float
    phase: float = 0.0

    def __post_init__(self) -> None:
        amplitude = checks.number("cycle.amplitude", self.amplitude, at_least=0, at_most=_LARGEST_AMPLITUDE)
        object.__setattr__(self, "amplitude", amplitude)
        # Rounds cannot show a shorter period: it would pass for a longer one.
        object.__setattr__(self, "period", checks.number("cycle.period, in rounds,", self.period, at_least=2))
        object.__setattr__(self, "phase", checks.number("cycle.phase, in periods,", self.phase, at_least=-1, at_most=1))


@dataclass(frozen=True, init=False)
class Dynamics:
    """What a round leaves behind. The default changes nobody.

    Attributes:
        improvement: The probability that a move is real, so that the true score follows the report.
        turnover: The share of agents who are replaced from the base population each round.
        after: The change of the true score, given as a dict with any of `true_accept`, `false_accept` and `reject`.
            They are read back as attributes, such as `dynamics.after.reject`.
        adaptation_rate: Word of mouth: the share of agents who hear of the deployed threshold each round. The rest
            go by an earlier one. None leaves it to the environment's keyword of that name.
        cycle: A swing in the chance of label 1, given as a dict with `amplitude`, `period` and optionally `phase`.
    """

    SCORES = ("after",)

    improvement: float
    turnover: float
    after: After
    adaptation_rate: float | None
    cycle: Cycle | None

    def __init__(
        self,
        improvement: float = 0.0,
        turnover: float = 0.0,
        after: After | Mapping[str, float] | None = None,
        adaptation_rate: float | None = None,
        cycle: Cycle | Mapping[str, float] | None = None,
    ) -> None:
        for key, probability in (("improvement", improvement), ("turnover", turnover)):
            object.__setattr__(self, key, checks.number(key, probability, at_least=0, at_most=1))
        if adaptation_rate is not None:
            adaptation_rate = checks.number("dynamics.adaptation_rate", adaptation_rate, above=0, at_most=1)
        object.__setattr__(self, "adaptation_rate", adaptation_rate)
        object.__setattr__(self, "after", After() if after is None else _part("after", After, after))
        object.__setattr__(self, "cycle", None if cycle is None else _part("cycle", Cycle, cycle))


def _part(name: str, kind: type[Part], given: Any) -> Part:
    """Builds a part of the dynamics from a dict, unless it is one already."""
    if isinstance(given, kind):
        return given
    keys = [field.name for field in fields(kind)]
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be a table with any of the keys {', '.join(keys)}, not {given!r}")
    checks.keys(f"key of {name}:", given, keys)
    for field in fields(kind):
        if field.default is MISSING and field.name not in given:
            raise ValueError(f"{name} needs the key {field.name!r}")
    return kind(**given)
