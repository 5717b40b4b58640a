"""Plug-in performative optimisation (Lin and Zrnic, 2024), done anew as data arrive.

It fits a model of the agents' response to what its own decisions drew, and deploys that model's optimum.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from strat_env import checks
from strat_env.agents.planner import Planner
from strat_env.agents.starts import LinearLearner, Regression, Sample, equally_likely
from strat_env.arrays import Array
from strat_env.estimation.linear_fit import LinearFit
from strat_env.estimation.linear_population import BasePopulation
from strat_env.estimation.online_fit import OnlineFit


class PlugIn(Planner):
    """The planner without dynamics. It assumes one reach for all, and fixed shares of the three built-in responses."""

    name = "plug-in"
    models = (OnlineFit,)

    @dataclass(frozen=True)
    class Settings(Planner.Settings):
        """The settings of `plug-in`, which are those of `planner` with other defaults.

        Attributes:
            first_step: How far above the naive threshold it starts, in deviations of the scores.
            refit_growth: It refits whenever the number of rounds has grown by this factor.
            alarm: It forgets the past when a histogram lies this many standard deviations from any fit.
        """

        first_step: float = 0.5
        refit_growth: float = 1.25


class LinearPlugIn(LinearLearner):
    """Estimates the reaches and the effects, and explores by acting on draws from its posterior (Thompson, 1933)."""

    name = "plug-in"

    @dataclass(frozen=True)
    class Settings:
        """The settings of `plug-in` for linear rules.

        Attributes:
            exploration: The first draws have the posterior's deviations times this, over the root of the number of
                features. Later ones are narrower. With 0 it never explores.
            refit_growth: It refits whenever the number of rounds has grown by this factor.
            start: The first rule, in place of the best one under the prior.
        """

        exploration: float = 1.6
        refit_growth: float = 1.2
        start: tuple[float, ...] | None = None

        def __post_init__(self) -> None:
            checks.number("exploration", self.exploration, at_least=0)
            checks.number("refit_growth", self.refit_growth, at_least=1)
            object.__setattr__(self, "start", Regression(start=self.start).start)

    def refusal(self, rules: Any) -> str | None:
        if rules.objective == "logistic":
            return "it models decisions and their profit, not the logistic loss"
        return super().refusal(rules)

    def _start(self, observation: Sample) -> Array:
        features, labels = equally_likely(observation, self._rng)
        self._population = BasePopulation(features, self._rng)
        self._population.add(self._accepting_everyone(), features, labels)
        self._fit, self._rounds, self._next_refit = LinearFit(self._population), 0, 1
        if self.settings.start is not None:
            return np.array(self.settings.start)
        return self._fit.best_rule(self._fit.parameters, self._rules.loss, self._fit.likely_starts())

    def _choose(self) -> Array:
        self._deployed = self._decision
        if self._rounds:
            # What is learnt late has few rounds left in which to pay.
            left = max(1 - self._rounds / self._rules.horizon, 0)
            drawn = self._fit.drawn(self.settings.exploration * np.sqrt(left / self._rules.features), self._rng)
            self._deployed = self._fit.best_rule(drawn, self._rules.loss, [self._decision], steps=4)
        return self._deployed

    def _learn(self, observation: Sample, reward: float) -> None:
        features, labels = equally_likely(observation, self._rng)
        self._population.add(self._deployed, features, labels)
        self._fit.add(self._deployed, features, labels)
        self._rounds += 1
        if self._rounds >= self._next_refit:
            self._next_refit = int(self._rounds * self.settings.refit_growth) + 1
            self._fit.refit(steps=4 if self._rounds < 4 else 1)
            starts = [self._decision, self._rng.choice(self._fit.likely_starts())]
            self._decision = self._fit.best_rule(self._fit.parameters, self._rules.loss, starts)
