"""An upper-confidence-bound bandit over a grid of thresholds."""

from dataclasses import dataclass

import numpy as np

from strat_env import checks, limits
from strat_env.agents.histograms import best_edge, largest_noise, score_deviation
from strat_env.agents.starts import StartsFromLabels
from strat_env.arrays import Array


class Ucb(StartsFromLabels):
    """Gaming only raises scores, so the grid starts at the naive threshold and is tried from there upward."""

    name = "ucb"

    @dataclass(frozen=True)
    class Settings:
        """The settings of `ucb`.

        Attributes:
            arms: The number of thresholds.
            span: How far above the naive threshold they go, in deviations of the base population's scores.
            exploration: The bonus, in standard errors of an arm's mean reward times √ln(rounds).
        """

        arms: int = 8
        span: float = 1.6
        exploration: float = 0.5

        def __post_init__(self) -> None:
            object.__setattr__(self, "arms", checks.count("arms", self.arms, at_least=2, limit=limits.BINS))
            checks.number("span", self.span, above=0)
            checks.number("exploration", self.exploration, at_least=0)

    def _start(self, observation: Array) -> float:
        rules, naive = self._rules, best_edge(observation, self._rules)
        top = rules.clip(naive + self.settings.span * score_deviation(observation, rules))
        self._arms = np.linspace(naive, top, self.settings.arms)
        self._pulls, self._rewards = np.zeros((2, self.settings.arms))
        self._noise = largest_noise(rules)
        return naive

    def _choose(self) -> float:
        if self._pulls.all():
            bonus = self.settings.exploration * self._noise * np.sqrt(np.log(self._pulls.sum()) / self._pulls)
            self._pulled = np.argmax(self._rewards / self._pulls + bonus)
        else:
            self._pulled = np.argmin(self._pulls)
        return float(self._arms[self._pulled])

    def _learn(self, observation: Array, reward: float) -> None:
        self._pulls[self._pulled] += 1
        self._rewards[self._pulled] += reward
        tried = self._pulls > 0
        cautious = self._rewards[tried] / self._pulls[tried] - self._noise / np.sqrt(self._pulls[tried])
        self._decision = float(self._arms[tried][np.argmax(cautious)])
