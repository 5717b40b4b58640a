"""Gradient descent on the performative risk itself, from pairs of perturbed deployments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from strat_env import checks
from strat_env.agents.histograms import best_edge, score_deviation
from strat_env.agents.protocol import Knowledge
from strat_env.agents.starts import LinearLearner, Regression, StartsFromLabels
from strat_env.arrays import Array


class ZerothOrder(StartsFromLabels):
    """Deploys centre + radius and centre − radius, and moves towards the better reward (Kiefer-Wolfowitz)."""

    name = "zeroth-order"

    @dataclass(frozen=True)
    class Settings:
        """The settings of `zeroth-order`. Lengths are in deviations of the base population's scores.

        Attributes:
            radius: The length of the first perturbation. The k-th is shorter by k ** (decay / 3).
            step, decay: The k-th move is step / k ** decay times the slope, and no longer than 1.
        """

        radius: float = 0.3
        step: float = 3.0
        decay: float = 0.5

        def __post_init__(self) -> None:
            checks.number("radius", self.radius, above=0)
            checks.number("step", self.step, above=0)
            checks.number("decay", self.decay, at_least=0)

    def reset(self, rules: Any, knowledge: Knowledge, rng: np.random.Generator) -> None:
        super().reset(rules, knowledge, rng)
        self._pairs = 0
        self._first_reward: float | None = None

    def _start(self, observation: Any) -> Any:
        self._unit = score_deviation(observation, self._rules)
        return best_edge(observation, self._rules)

    def _direction(self) -> Any:
        return self._rng.choice([-1.0, 1.0])

    def _project(self, decision: Any) -> Any:
        return self._rules.clip(decision)

    def _choose(self) -> Any:
        if self._first_reward is None:
            self._pairs += 1
            self._radius = self.settings.radius / self._pairs ** (self.settings.decay / 3)
            self._towards = self._direction()
        side = 1 if self._first_reward is None else -1
        return self._project(self._decision + side * self._unit * self._radius * self._towards)

    def _learn(self, observation: Array, reward: float) -> None:
        if self._first_reward is None:
            self._first_reward = reward
            return
        loss = self._rules.loss
        slope = (self._first_reward - reward) / (self._radius * (loss.false_accept + loss.false_reject))
        move = np.clip(self.settings.step / self._pairs**self.settings.decay * slope, -1, 1)
        self._decision = self._project(self._decision + self._unit * move * self._towards)
        self._first_reward = None


class LinearZerothOrder(LinearLearner, ZerothOrder):
    """Starts from the naive fit and perturbs it in random directions."""

    @dataclass(frozen=True)
    class Settings(Regression, ZerothOrder.Settings):
        """The settings are those for thresholds, in units of the largest coefficient, and those of `naive`."""

        def __post_init__(self) -> None:
            Regression.__post_init__(self)
            ZerothOrder.Settings.__post_init__(self)

    def _start(self, observation: Any) -> Array:
        self._unit = 1.0
        return self._project(super()._start(observation))

    def _direction(self) -> Array:
        direction = self._rng.standard_normal(self._rules.features + 1)
        return np.asarray(direction / np.linalg.norm(direction))

    def _project(self, decision: Array) -> Array:
        """Scales a rule into the unit box, unless a multiple of it is another game."""
        return decision if self._rules.scale_matters else decision / max(1.0, np.abs(decision).max())
