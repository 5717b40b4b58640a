"""`planner`'s model of a world in which people stay as they are: that of `plug-in`, with an unknown lag.

Each round a share δ of the agents responds afresh, and the rest repeat their reports. δ = 1 is a world without a
state. Those who last moved exactly onto a threshold are rejected by one a hair higher, so a plan may creep up.
"""

from typing import ClassVar

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import expit

from strat_env.agents.planner_fit import NUDGE, HistoryFit
from strat_env.agents.response_fit import FLOOR, NO_THRESHOLD
from strat_env.agents.response_model import BEHAVIOUR, DESIGN, SIZE, Behaviour, masses_of, reports_below
from strat_env.arrays import Array
from strat_env.planning.lag_search import descend, sawteeth, total_cost

# A round's rise, which an action's rounding does not undo. Thresholds within _SAME draw the same response.
_CREEP, _SAME = 1e-6, 1e-4
_LONGEST_CREEP = 1000
_FINE_GRID = np.linspace(0, 1, 257)
# Past this adaptation rate the lag is not worth a plan, and cannot be told from none.
_NO_LAG = 0.95
_OTHER_REACHES, _RESPONSES_WITH_RESTARTS = (0.6, 1.4, 2.0), 20
_FORGOTTEN = 1e-3
_ABOVE_ALL = 1e9


class LagFit(HistoryFit):
    # The logit of the adaptation rate.
    OWN_PRIOR: ClassVar = [(2.0, 3.0)]

    def refit(self, steps: int, search: bool = False) -> None:
        """Under lag the gap below a threshold is faint, and the population bends to fit a wrong reach."""
        super().refit(steps, search)
        if self._rate > _NO_LAG or not 1 < self.responses <= _RESPONSES_WITH_RESTARTS:
            return
        start, found = self._parameters, [(self.loss, self._parameters)]
        for factor in _OTHER_REACHES:
            self._parameters = start + np.log(factor) * (np.arange(len(start)) == BEHAVIOUR.start)
            for _ in range(2):
                self._improve()
            found.append((self.loss, self._parameters))
        self._parameters = min(found, key=lambda one: one[0])[1]

    @property
    def _rate(self) -> float:
        return float(expit(self._parameters[SIZE]))

    def plan(self, rounds: int, earlier: Array) -> Array:
        rate, steady = self._rate, self.best_to_hold(rounds)
        if rate > _NO_LAG:
            return np.full(rounds, steady)
        grid, remaining = np.union1d(self._edges, steady), (1 - rate) ** np.arange(1, rounds + 1)
        weights = rate * remaining[: max(np.sum(remaining > _FORGOTTEN), 1)]
        past, standing = np.append(NO_THRESHOLD, self._past), _standing(rate, len(self._past))[-1]
        table, found = self._risks(grid, grid), []
        for creep in (0.0, _CREEP) if self._rules.actions == "continuous" else (0.0,):
            offsets = creep * ((self.rounds + np.arange(rounds)) % _LONGEST_CREEP)
            own = rate * np.diag(table) + np.outer(remaining, standing @ self._risks(past, grid + offsets[0]))
            costs = own, self._risks(grid, grid + creep), weights
            starts = [np.full(rounds, np.argmin(own.sum(axis=0) + rounds * (1 - rate) * np.diag(costs[1])))]
            starts += [np.resize(np.abs(earlier[:, None] - grid).argmin(axis=1), rounds)] if len(earlier) else []
            for start in starts + sawteeth(*costs):
                schedule = descend(start, *costs)
                found.append((total_cost(schedule, *costs), grid[schedule] + offsets))
        return np.minimum(min(found, key=lambda one: one[0])[1], 1)

    def best_to_hold(self, rounds: int) -> float:
        return self.best_of(_FINE_GRID if self._rules.actions == "continuous" else self._edges, self._rules.loss)

    def _risks(self, answered: Array, judging: Array) -> Array:
        """DPR(θ, t), by θ and t."""
        masses = masses_of(self._parameters)
        below = reports_below(masses, answered, judging, Behaviour.of(self._parameters))
        return np.ascontiguousarray(self._rules.loss.risk(below[:, :-1], masses.sum(axis=0)))

    def _replay(self, parameters: Array, deployed: Array) -> Array:
        return self._histograms(masses_of(parameters)[..., None], parameters, deployed)[:, 0]

    def _linearised(self, deployed: Array) -> tuple[Array, Array]:
        start = self._parameters
        shares = self._replay(start, deployed)
        by_population = self._histograms(masses_of(start)[..., None] * DESIGN, start, deployed)
        nudges = NUDGE * np.eye(len(start))[BEHAVIOUR.start :]
        by_the_rest = [(self._replay(start + nudge, deployed) - shares) / NUDGE for nudge in nudges]
        return np.maximum(shares, 0) + FLOOR, np.column_stack([by_population, *by_the_rest])

    def _histograms(self, masses: Array, parameters: Array, deployed: Array) -> Array:
        """They are linear in the masses, whose third axis is carried along."""
        answered, tops = np.append(NO_THRESHOLD, deployed), np.append(self._edges, _ABOVE_ALL)
        distinct, which = _without_creep(answered, self._edges)
        points = np.concatenate([tops, distinct, distinct + _CREEP / 2]) if self._hidden else tops
        responses = reports_below(masses.reshape(len(masses), -1), distinct, points, Behaviour.of(parameters))
        standing, to_distinct = _standing(expit(parameters[SIZE]), len(deployed)), np.eye(len(distinct))[which]
        below = np.tensordot(standing @ to_distinct, responses[:, : len(tops)], 1)
        shares = np.diff(below, axis=1, prepend=0).reshape(len(deployed), len(tops), 2, -1)
        if self._hidden:
            at, passed = len(tops) + which[1:], answered < deployed[:, None]
            cut = np.einsum("td,dtc->tc", (standing * ~passed) @ to_distinct, responses[:, at])
            cut += np.einsum("td,dtc->tc", (standing * passed) @ to_distinct, responses[:, at + len(distinct)])
            rejected = np.where((tops <= deployed[:, None])[..., None], below, cut[:, None])
            rejected = np.diff(rejected, axis=1, prepend=0).reshape(shares.shape)
            shares = np.concatenate([shares - rejected, rejected.sum(axis=2, keepdims=True)], axis=2)
        return shares.reshape(-1, masses.shape[2])


def _standing(rate: float, rounds: int) -> Array:
    """A row for each round: the share who have never responded, and the share who last did so in each round."""
    kept = (1 - rate) ** np.arange(rounds + 1)
    kept[kept < 1e-12] = 0.0
    return np.column_stack([kept[1:], np.tril(toeplitz(rate * kept[:-1]))])


def _without_creep(thresholds: Array, edges: Array) -> tuple[Array, Array]:
    """The lowest of each run of nearly equal thresholds in a bin, and each threshold's run."""
    ordered = np.sort(thresholds)
    lowest = ordered[
        (np.diff(ordered, prepend=-1) > _SAME) | (np.diff(edges.searchsorted(ordered, "right"), prepend=0) > 0)
    ]
    return lowest, lowest.searchsorted(thresholds, "right") - 1
