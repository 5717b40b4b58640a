"""Fits the response model to all histograms so far, and deploys that model's optimum."""

from dataclasses import dataclass

import numpy as np

from strat_env import checks
from strat_env.agents.histograms import spread
from strat_env.agents.protocol import BuiltIn
from strat_env.agents.response_fit import ResponseFit
from strat_env.arrays import Array
from strat_env.envs.observation import ObservationView

# The model is an approximation: beyond this many agents a round, its misfit would outweigh their noise.
_MOST_AGENTS = 20_000
_MOST_BINS = 64
# Only with the threshold on a bin edge does a histogram tell rational agents from those who just miss it.
_ROUNDS_ON_AN_EDGE = 3
_CANDIDATES = np.linspace(0, 1, 257)


class PlugIn(BuiltIn):
    """Assumes no lag, one reach for all, and fixed shares of the three built-in responses.

    The base population may have any smooth shape. See `response_fit`.
    """

    name = "plug-in"

    @dataclass(frozen=True)
    class Settings:
        """first_step: how far above the naive threshold to start, in deviations of the scores.
        refit_growth: it refits whenever the number of rounds has grown by this factor."""

        first_step: float = 0.5
        refit_growth: float = 1.25

        def __post_init__(self) -> None:
            checks.number("first_step", self.first_step)
            checks.number("refit_growth", self.refit_growth, at_least=1)

    def _start(self, observation: Array) -> float:
        rules = self._rules
        self._kept_edges = np.unique(np.rint(np.linspace(0, rules.bins, _MOST_BINS + 1)).astype(int))
        self._candidates = np.arange(rules.bins + 1) / rules.bins if rules.actions == "discrete" else _CANDIDATES
        unit = spread(observation, rules) / rules.width
        self._fit = ResponseFit(self._kept_edges / rules.bins, self._counts(observation), unit)
        self._rounds = self._next_fit = 0
        naive = self._candidates[np.argmin(self._fit.base_risk(self._candidates, rules.loss))]
        return self._deploy(int(np.argmin(np.abs(self._candidates - naive - self.settings.first_step * unit))))

    def _counts(self, observation: Array) -> Array:
        shares = np.add.reduceat(ObservationView.of(observation).shares, np.append(0, self._kept_edges + 1), axis=1)
        return shares * min(self._rules.sample_size or _MOST_AGENTS, _MOST_AGENTS)

    def _deploy(self, candidate: int) -> float:
        self._deployed = float(self._candidates[candidate])
        if self._rounds < _ROUNDS_ON_AN_EDGE:
            edges = self._kept_edges / self._rules.bins
            self._deployed = float(edges[np.argmin(np.abs(edges - self._deployed))])
        return float(self._rules.range[0] + self._rules.width * self._deployed)

    def update(self, observation: Array, reward: float) -> None:
        self._fit.add(self._deployed, self._counts(observation))
        self._rounds += 1
        if self._rounds >= self._next_fit:
            self._next_fit = int(self._rounds * self.settings.refit_growth) + 1
            # Reach and sigma have several local optima until a few thresholds have been tried.
            self._fit.refit(search=self._rounds in (1, 2, 4, 11))
            self._decision = self._deploy(int(np.argmin(self._fit.risk(self._candidates, self._rules.loss))))
