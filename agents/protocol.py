"""The one protocol that every learner follows.

For a learner, higher scores are always better: where lower ones are, it plays on minus the score.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.envs.axis import Axis
from strat_env.envs.observation import ObservationView
from strat_env.envs.settings import LABELS
from strat_env.linear.rules import LinearMobility, as_action, deployed_by
from strat_env.model.costs import PooledMobility
from strat_env.model.loss import Loss
from strat_env.model.population import PooledPopulation
from strat_env.model.simulator import Oracle

NEEDS = ("population", "cost", "oracle", "truth")
THRESHOLD, LINEAR = "threshold", "linear"
_UNSCALED = (-1.0, 1.0)


def learner_seed(seed: int, purpose: str = "learner") -> int:
    """Returns the seed of a stream that a learner can see, for the episode with this seed.

    It is a one-way hash. A generator shows its seed, and from the episode's seed a learner could rebuild the world.
    """
    return int.from_bytes(hashlib.sha256(f"{purpose} {seed}".encode()).digest()[:16])


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """What a learner is told in every kind of environment. docs/environments.md explains these keywords."""

    horizon: int = 100
    sample_size: int | None = 1000
    loss: Loss = Loss()  # noqa: RUF009 (it is immutable)
    objective: str = "error"
    labels: str = "all"
    outcome_delay: int = 0

    def __post_init__(self) -> None:
        checks.count("horizon", self.horizon)
        checks.count("sample_size", 1 if self.sample_size is None else self.sample_size)
        checks.count("outcome_delay", self.outcome_delay, at_least=0)
        checks.choice("value of labels", self.labels, LABELS)

    @staticmethod
    def shared_with(settings: Any) -> dict[str, Any]:
        """Returns those of an environment's settings that a learner is told. How fast agents adapt is not one."""
        told = [field.name for field in fields(Briefing)]
        return {field.name: getattr(settings, field.name) for field in fields(settings) if field.name in told}

    def signature(self) -> dict[str, Any]:
        """Returns what changes the meaning of an observation. Defaults are left out, as in stored policies."""
        return {
            key: getattr(self, key) for key in ("labels", "objective") if getattr(self, key) != getattr(Briefing, key)
        }


@dataclass(frozen=True)
class Rules(Briefing):
    """What every learner in a threshold environment is told.

    Attributes:
        objective: "error" or "profit", which the reward is.
        labels: "all", or "accepted" where the rejected show no label.
        outcome_delay: The number of rounds by which labels and rewards are late.
        groups: The groups' names where each has a threshold of its own, so that a decision is one for each.
        action_range: The continuous actions that stand for the ends of the range. A wrapper may have rescaled them.
    """

    range: tuple[float, float]
    bins: int = 64
    _: KW_ONLY
    actions: str = "continuous"
    groups: tuple[str, ...] = ()
    action_range: tuple[float, float] = _UNSCALED

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.interval("range", self.range)
        checks.count("bins", self.bins)

    @cached_property
    def _axis(self) -> Axis:
        return Axis(*self.range, self.bins, self.actions == "discrete", len(self.groups) or None)

    @property
    def edges(self) -> Array:
        return self._axis.edges

    @property
    def width(self) -> float:
        return self.range[1] - self.range[0]

    def view(self, observation: Any) -> ObservationView:
        """Returns an observation with its parts by name."""
        return ObservationView.of(observation, self.labels, len(self.groups) or None)

    def clip(self, threshold: float) -> float:
        return float(min(max(threshold, self.range[0]), self.range[1]))

    def action_for(self, threshold: Any) -> Any:
        """Returns the action that deploys a threshold; with `groups`, one for each or one for all."""
        return self._rescaled(self._axis.action_for(threshold), _UNSCALED, self.action_range)

    def decision_for(self, action: Any) -> Any:
        """Returns the threshold that an action of the environment stands for; with `groups`, one for each."""
        return self._axis.locate_one(self._rescaled(action, self.action_range, _UNSCALED))[1]

    @staticmethod
    def _rescaled(action: Any, source: tuple[float, float], target: tuple[float, float]) -> Any:
        return action if source == target else np.interp(action, source, target).astype(np.float32)


@dataclass(frozen=True)
class LinearBriefing(Briefing):
    """What every learner of a linear rule is told. A rule is the weights, then the intercept.

    Attributes:
        features: The number of features, which are standardised.
        scale_matters: Whether a multiple of a rule is another game, as under the shift or the logistic loss.
    """

    features: int
    scale_matters: bool = False

    def action_for(self, rule: Any) -> Array:
        """Returns the action that deploys a rule. It is scaled into the box only where that changes nothing."""
        return as_action(rule, self.features, self.scale_matters)

    def decision_for(self, action: Any) -> Array:
        """Returns the rule that an action deploys."""
        return deployed_by(np.asarray(action, dtype=float), self.scale_matters)


@dataclass(frozen=True)
class Knowledge:
    """What a learner is told of the episode's truth. Only what it lists in its `needs` is filled in.

    population: the base population, with `label_shares`, `below(t)` and `sample_between(...)`.
    cost: `highest(x)`, `lowest(t)` and `farthest(t)`; for linear rules `reach` and the mask `mutable`.
    truth: the best threshold or rule to hold. Whoever needs it is a reference line, not a competitor.
    plan: comes with the truth, and when called works out the best threshold for each round.
    groups: where each group has its own threshold, the population and the cost of each.
    """

    population: PooledPopulation | None = None
    cost: PooledMobility | LinearMobility | None = None
    oracle: Oracle | None = None
    truth: Any = None
    plan: Callable[[], Sequence[Any]] | None = None
    groups: tuple["Knowledge", ...] = ()


class Learner(Protocol):
    """A learner deploys a decision in each round, and learns from what comes of it. It may also have:

    name: as tables show it.
    fits: the kinds of environment ("threshold", "linear") that it can play.
    refusal(rules): why it cannot play under these rules, or None.
    single_threshold: if true, it plays as one copy for each group where each has its own threshold.
    waits_for_outcomes: if true, each of its thresholds is held until its outcome has come, where outcomes are late.
    observation: for linear rules, the kind ("summary" or "sample") that it wants.
    """

    @property
    def needs(self) -> tuple[str, ...]:
        """What it must be handed beyond observations: any of NEEDS."""

    def reset(self, rules: Any, knowledge: Knowledge, rng: np.random.Generator) -> None:
        """Starts an episode, and forgets the last."""

    def act(self, observation: Any) -> Any:
        """Returns the threshold, or the rule, to deploy now."""

    def update(self, observation: Any, reward: float) -> None:
        """Learns from what came of the last decision."""

    def recommend(self) -> Any:
        """Returns its best guess so far, without exploring."""


class BuiltIn:
    """A learner with a dataclass of settings: `Ucb(arms=8)` is `Ucb(Ucb.Settings(arms=8))`."""

    name: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()
    fits: ClassVar[tuple[str, ...]] = (THRESHOLD,)
    single_threshold: ClassVar[bool] = True
    waits_for_outcomes: ClassVar[bool] = True
    Settings: ClassVar[Any]

    def __init__(self, settings: Any = None, **changes: Any) -> None:
        checks.keys(f"setting of {self.name}", changes, [field.name for field in fields(self.Settings)])
        self.settings = replace(settings or self.Settings(), **changes)

    def refusal(self, rules: Any) -> str | None:
        return None

    def reset(self, rules: Any, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self._rules, self._knowledge, self._rng = rules, knowledge, rng
        self._decision: Any = None

    def act(self, observation: Any) -> Any:
        if self._decision is None:
            self._decision = self._start(observation)
        return self._decision

    def _start(self, observation: Any) -> Any:
        """Returns the first decision, from a sample of the base population."""
        raise NotImplementedError

    def update(self, observation: Any, reward: float) -> None:
        """A learner that decides once has nothing to do here."""

    def recommend(self) -> Any:
        if self._decision is None:
            raise ValueError(f"{self.name} has seen nothing yet: call act() before recommend()")
        return self._decision

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.settings})"
