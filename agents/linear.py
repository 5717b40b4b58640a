"""Learners of a linear rule: the weights, then the intercept, on standardised features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from strat_env import checks
from strat_env.agents.protocol import LINEAR, BuiltIn
from strat_env.agents.zeroth_order import ZerothOrder
from strat_env.arrays import Array
from strat_env.linear.logistic import fit_logistic, logistic_loss
from strat_env.linear.rules import LinearMobility

Sample = dict[str, Array]


class LinearNaive(BuiltIn):
    """Regularised logistic regression, once, on the first sample."""

    name = "naive"
    fits = (LINEAR,)
    observation = "sample"

    @dataclass(frozen=True)
    class Settings:
        """penalty: half of it times the squared weights is added to the mean logistic loss."""

        penalty: float = 0.01

        def __post_init__(self) -> None:
            checks.number("penalty", self.penalty, above=0)

    def _start(self, observation: Sample) -> Array:
        return fit_logistic(observation["features"], observation["labels"], self._rules.loss, self.settings.penalty)


class LinearAssumeRational(LinearNaive):
    """Rational agents turn a rule into the same rule, moved by the reach. So the fit against them is the
    naive fit, moved the other way."""

    name = "assume-rational"
    needs = ("cost",)

    def _start(self, observation: Sample) -> Array:
        assert isinstance(self._knowledge.cost, LinearMobility)
        return self._knowledge.cost.stricter_by_the_reach(super()._start(observation))


class LinearRrm(LinearNaive):
    """Refits on the last sample of reports."""

    name = "rrm"

    def update(self, observation: Sample, reward: float) -> None:
        self._decision = self._start(observation)


class LinearGradient(LinearNaive):
    """One step down the logistic loss on each sample of reports."""

    name = "gradient"

    @dataclass(frozen=True)
    class Settings(LinearNaive.Settings):
        step: float = 0.5

        def __post_init__(self) -> None:
            super().__post_init__()
            checks.number("step", self.step, above=0)

    def update(self, observation: Sample, reward: float) -> None:
        features, labels = observation["features"], observation["labels"]
        _, gradient = logistic_loss(self._decision, features, labels, self._rules.loss, self.settings.penalty)
        self._decision = self._decision - self.settings.step * gradient


class LinearZerothOrder(ZerothOrder):
    """Starts from the naive fit and perturbs it in random directions. Lengths are those of the action."""

    fits = (LINEAR,)
    observation = "sample"

    def _start(self, observation: Any) -> Array:
        self._unit = 1.0
        penalty = LinearNaive.Settings().penalty
        rule = fit_logistic(observation["features"], observation["labels"], self._rules.loss, penalty)
        return np.asarray(self._rules.action_for(rule), dtype=float)

    def _direction(self) -> Array:
        direction = self._rng.standard_normal(self._rules.features + 1)
        return np.asarray(direction / np.linalg.norm(direction))

    def _project(self, decision: Array) -> Array:
        return np.asarray(self._rules.action_for(decision), dtype=float)
