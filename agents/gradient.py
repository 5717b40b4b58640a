"""Repeated projected gradient descent: θ ← clip(θ − step · ∂DPR(θ, t)/∂t at t = θ)."""

from dataclasses import dataclass

import numpy as np

from strat_env import checks
from strat_env.agents.histograms import best_edge, centres, score_deviation
from strat_env.agents.starts import LinearLearner, Regression, Sample, StartsFromLabels
from strat_env.arrays import Array, ratio


class Gradient(StartsFromLabels):
    """Reads the slope off the histogram: label 1's weighted density at the threshold less label 0's, over their sum.

    The division keeps the zeros, and makes the step independent of the score's units and of any bunching.
    """

    name = "gradient"

    @dataclass(frozen=True)
    class Settings:
        """The settings of `gradient`.

        Attributes:
            step: The longest move, in deviations of the base population's scores.
            decay: The step is divided by (1 + the reversals so far) to this power, which is Kesten's rule.
        """

        step: float = 0.25
        decay: float = 0.7

        def __post_init__(self) -> None:
            checks.number("step", self.step, above=0)
            checks.number("decay", self.decay, at_least=0)

    def _start(self, observation: Array) -> float:
        self._unit = score_deviation(observation, self._rules)
        self._reversals, self._slope = 0, 0.0
        return best_edge(observation, self._rules)

    def _learn(self, observation: Array, reward: float) -> None:
        rules = self._rules
        shares = rules.view(observation).shares[:, 1:-1]
        negatives, positives = (np.interp(self._decision, centres(rules)[1:-1], label) for label in shares)
        lost, gained = rules.loss.false_reject * positives, rules.loss.false_accept * negatives
        slope = float(ratio(lost - gained, lost + gained))
        self._reversals += slope * self._slope < 0
        self._slope = slope
        step = self.settings.step * self._unit / (1 + self._reversals) ** self.settings.decay
        self._decision = rules.clip(self._decision - step * slope)


class LinearGradient(LinearLearner):
    """Takes one step down the logistic loss on each sample of reports."""

    name = "gradient"

    @dataclass(frozen=True)
    class Settings(Regression):
        """A move is `step` times the gradient. `penalty` and `start` are those of `naive`."""

        step: float = 0.5

        def __post_init__(self) -> None:
            super().__post_init__()
            checks.number("step", self.step, above=0)

    def _learn(self, observation: Sample, reward: float) -> None:
        if self._can_learn_from(observation):
            gradient = self.settings.gradient(self._decision, observation, self._rules.loss)
            self._decision = self._decision - self.settings.step * gradient
