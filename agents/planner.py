"""Fits the dynamics to the histograms so far, plans the remaining rounds under that fit, and follows the plan.

This is certainty-equivalent adaptive control (Kumar and Varaiya, 1986) with a receding horizon. It fits two models
and believes the likelier. In one, agents answer with a lag (Brown, Hod and Kalemaj, 2022). The other has hidden
segments, whose moves can be real (Kleinberg and Raghavan, 2019) and whose scores a decision shifts (Liu et al., 2018).

It detects a change point by a Shewhart test on each histogram's forecast, which a refit has to confirm.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strat_env import checks
from strat_env.agents.protocol import BuiltIn, Rules
from strat_env.arrays import Array
from strat_env.estimation.lag_fit import LagFit
from strat_env.estimation.lattice_fit import LatticeFit, PlainFit
from strat_env.estimation.online_fit import MOST_FITTED, Brief, OnlineFit, surprise
from strat_env.estimation.report_model import NO_THRESHOLD
from strat_env.model.loss import Loss

# The models are approximations: beyond this many agents a round, their misfit would outweigh the noise.
_MOST_AGENTS = 20_000
_FEWEST_BINS, _MOST_BINS = 4, 96
_CONTINUOUS_GRID = 256
_LOOK_AHEAD = 100


class Planner(BuiltIn):
    """A learner that is told nothing but the rules. Labels may be hidden, and the world may change unannounced."""

    name = "planner"
    waits_for_outcomes = False
    models: ClassVar[tuple[type[OnlineFit], ...]] = (LagFit, PlainFit, LatticeFit)
    _forecasts: Iterator[Array]

    @dataclass(frozen=True)
    class Settings:
        """The settings of `planner`.

        Attributes:
            first_step: How far above the naive threshold it starts, in deviations of the scores.
            refit_growth: It refits and plans anew whenever the number of rounds has grown by this factor.
            alarm: It forgets the past when a histogram lies this many standard deviations from any fit.
        """

        first_step: float = 0.0
        refit_growth: float = 1.6
        alarm: float = 5.0

        def __post_init__(self) -> None:
            checks.number("first_step", self.first_step)
            checks.number("refit_growth", self.refit_growth, at_least=1)
            checks.number("alarm", self.alarm, above=0)

    def refusal(self, rules: Rules) -> str | None:
        if LatticeFit in self.models and rules.bins < _FEWEST_BINS:
            return f"it needs {_FEWEST_BINS} bins or more to see how agents move"
        return None

    def _start(self, observation: Array) -> float:
        rules, is_continuous = self._rules, self._rules.actions == "continuous"
        self._kept_edges = np.append(np.arange(0, rules.bins, math.ceil(rules.bins / _MOST_BINS)), rules.bins)
        edges = self._kept_edges / rules.bins
        thresholds = np.linspace(0, 1, 1 + (_CONTINUOUS_GRID if is_continuous else rules.bins))
        self._brief = Brief(edges, thresholds, is_continuous, rules.loss, rules.objective)
        self._rounds_left, self._alarm = rules.horizon, self.settings.alarm
        self._restart(NO_THRESHOLD, self._counts(observation))
        # Before any label is seen, dear errors are no reason to accept so few that none will be.
        naive = self._fit.naive_edge(rules.loss if rules.labels == "all" else Loss())
        wanted = naive + self.settings.first_step * self._fit.deviation
        self._plan = edges[[np.argmin(np.abs(edges - wanted))]]
        return self._in_units(self._plan[0])

    def update(self, observation: Array, reward: float) -> None:
        deployed, counts, usual = self._plan[0], self._counts(observation), self._usual_surprise
        self._plan, self._rounds_left = self._plan[1:], self._rounds_left - 1
        labelled, delay = counts[:, :2].copy(), self._rules.outcome_delay
        if delay:  # the labels are those of an earlier round
            counts[:, :2] = 0
        for fit in self._fits:
            fit.add(deployed, counts)
            if delay:
                fit.add_labels(delay, labelled)
        alarm = self._alarm * self._fit.TOLERANCE
        is_surprised = self._fit.rounds > 1 and self._surprise(counts) > usual + alarm
        is_due = is_surprised or self._fit.rounds >= self._next_refit
        if is_due:
            self._refit()
        if is_surprised and not self._explains_last_round(usual, alarm):
            if self._fit.rounds < 4:  # a model that fails again and again is wrong, not out of date
                self._alarm *= 2
            self._restart(deployed, counts)
        self._alarm = max(0.98 * self._alarm, self.settings.alarm)
        rounds = min(max(self._rounds_left, 1), _LOOK_AHEAD)
        is_due = is_due or len(self._plan) < min(rounds, _LOOK_AHEAD / 2)
        if is_due:
            self._plan = self._fit.plan(rounds, self._plan)
        chosen = self._fit.choose(self._plan)
        if is_due or chosen != self._plan[0]:
            self._plan = np.append(chosen, self._plan[1:])
            self._forecasts = iter(self._fit.forecast(self._plan))
        self._decision = self._in_units(self._plan[0])

    def recommend(self) -> float:
        """Returns the best threshold to hold."""
        super().recommend()
        return self._in_units(self._fit.best_to_hold(min(self._rules.horizon, _LOOK_AHEAD)))

    @property
    def _fit(self) -> OnlineFit:
        """The likeliest model."""
        return self._fits[0]

    def _surprise(self, counts: Array) -> float:
        """Returns how far a histogram lies from its forecast."""
        return float(surprise(counts[None], next(self._forecasts)[None])[0])

    def _restart(self, deployed: float, counts: Array) -> None:
        """Forgets every histogram but this one."""
        self._fits = [model(self._brief, deployed, counts) for model in self.models]
        self._refit()

    def _refit(self) -> None:
        for fit in self._fits:
            fit.refit()
        self._fits.sort(key=lambda fit: fit.objective)
        self._fits = [fit for fit in self._fits if fit.objective <= self._fit.objective + fit.HOPELESS]
        self._usual_surprise = max(self._fit.misfits().mean(), 0)
        self._next_refit = self._refit_after(self._fit.rounds)

    def _refit_after(self, rounds: int) -> float:
        """Returns the round of the next fit. Fits are frequent at first, and again when late labels begin to come."""
        delay, growth = self._rules.outcome_delay, self.settings.refit_growth
        if rounds >= MOST_FITTED:
            return math.inf
        if rounds > delay:
            return delay + int((rounds - delay) * growth) + 1
        return min(int(rounds * growth), delay) + 1

    def _explains_last_round(self, usual: float, alarm: float) -> bool:
        """Says whether a refit has brought its surprise, or that of all rounds together, near the usual one."""
        excess = self._fit.misfits() - usual
        is_near = excess[-1] <= alarm / 2 or excess.sum() <= 2 * alarm
        return bool(is_near) and self._fit.rounds <= MOST_FITTED

    def _counts(self, observation: Array) -> Array:
        """Returns the numbers of agents by merged cell and column."""
        seen = self._rules.view(observation)
        rows = seen.shares if self._rules.labels == "all" else np.vstack([seen.shares, seen.unlabelled])
        shares = np.add.reduceat(rows.T, np.append(0, self._kept_edges + 1))
        return shares * min(self._rules.sample_size or _MOST_AGENTS, _MOST_AGENTS)

    def _in_units(self, share: float) -> float:
        return float(self._rules.range[0] + self._rules.width * share)
