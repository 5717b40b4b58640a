"""A population with lag. With δ the adaptation rate and B the risk on the base population, round t = 1… has the risk

    δ · DPR(θ_t, θ_t) + Σ over s < t of δ(1 − δ)^(t − s) · DPR(θ_s, θ_t) + (1 − δ)^t · B(θ_t)

Those who last moved exactly onto a threshold are rejected by one a hair higher, so a schedule gains by creeping up.
"""

from functools import cached_property, partial

import numpy as np
import scipy

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.model.lag import FORGOTTEN, rounds_remembered, unaware_shares, weights_by_age
from strat_env.numerics.search import lowest_minimum
from strat_env.planning.lag_search import descend, sawteeth, shortsighted, total_cost
from strat_env.planning.memoryless import MemorylessOutlook
from strat_env.planning.optimum import search_grid
from strat_env.planning.outlook import Plan, Setup

# A round's rise, as a share of the range: eight times what an action is rounded by.
_CREEP = 1e-6
# A longer schedule is this many rounds, repeated.
_MOST_ROUNDS = 400
# The thresholds in a table of DPR.
_TABLE_SIZE = 64
# The deployed thresholds whose risks are computed in one call.
_BATCH = 50
# The bound's minima are found on grids, to well within this share of the dearer error's weight.
_BOUND_SLACK = 5e-6


class LaggedOutlook(MemorylessOutlook):
    """Searches schedules that creep upward, and proves a bound on what any could earn."""

    def __init__(self, game: Game, setup: Setup, rounds: int) -> None:
        super().__init__(game, setup, rounds)
        self._rate = rate = setup.adaptation_rate
        # In each round, the share who have never responded, and the share who last did so in an earlier round.
        self._unmoved = unaware_shares(rate, rounds)
        self._earlier = 1 - rate - self._unmoved
        self._span = min(rounds, _MOST_ROUNDS)
        weights = weights_by_age(rate, self._span + 1)[1:]
        self._weights = weights[weights > 1e-5 * weights[0]]  # by age from 1, for the search alone
        self._creeps = (0.0,) if self.is_discrete else (0.0, _CREEP * game.width)

    def rewards(self, thresholds: Array) -> Array:
        distinct, which = np.unique(thresholds[:, 0], return_inverse=True)
        rewards = self.flawless(distinct)[which] - self._unmoved * self._base_risk(distinct)[which]
        for first in range(0, len(distinct), _BATCH):
            standing = [self._standing(which, index) for index in range(first, min(first + _BATCH, len(distinct)))]
            deployed, rounds, weights = map(np.concatenate, zip(*standing, strict=True))
            pairs, at = np.unique(deployed * len(distinct) + which[rounds], return_inverse=True)
            np.subtract.at(rewards, rounds, weights * self.risk(*distinct[np.array(divmod(pairs, len(distinct)))])[at])
        return rewards

    def _standing(self, which: Array, index: int) -> tuple[Array, Array, Array]:
        """Returns the index, the rounds in which responses to that threshold stand, and the share who made them."""
        first, last = np.flatnonzero(which == index)[[0, -1]]
        end = min(last + rounds_remembered(self._rate, self.rounds), len(which))
        shares = scipy.signal.lfilter([self._rate], [1, self._rate - 1], which[first:end] == index)
        rounds = np.flatnonzero(shares > FORGOTTEN * self._rate)
        return np.full(len(rounds), index), first + rounds, shares[rounds]

    def held(self, choices: Array) -> Array:
        distinct, which = np.unique(choices[:, 0], return_inverse=True)
        return -self._cost_of_holding(distinct, creep=0.0)[which]

    def myopic(self) -> Array:
        return self._best_of(self._shortsighted())[0]

    def _shortsighted(self) -> list[Array]:
        grid = self._coarse_grid
        own = self._own_costs(grid)
        return [
            self._spread_out(grid[shortsighted(own, self._table(grid, creep), self._weights)], creep)
            for creep in self._creeps
        ]

    def search(self) -> Plan:
        searched = [self._spread_out(self._searched(creep), creep) for creep in self._creeps]
        best, reward = self._best_of([self.holding(self.fixed), *searched, *self._shortsighted()])
        bound = self._bound()
        return Plan(best, bound=bound if bound is not None and bound >= reward else None)

    def _base_risk(self, thresholds: Array) -> Array:
        return self.game.base_risk(thresholds - self.game.edge_slack)

    def _own_parts(self, thresholds: Array) -> tuple[Array, Array]:
        """Returns what earlier thresholds have no part in: a cost in every round, and B."""
        fresh = self._rate * self.risk(thresholds, thresholds) - self.flawless(thresholds)
        return fresh, self._base_risk(thresholds)

    def _own_costs(self, grid: Array) -> Array:
        """Returns the cost of each threshold in each round, apart from the responses to earlier ones."""
        fresh, base = self._own_parts(grid)
        return fresh + self._unmoved[: self._span, None] * base

    def _cost_of_holding(self, thresholds: Array, creep: float) -> Array:
        fresh, base = self._own_parts(thresholds)
        earlier = self.risk(thresholds, thresholds + creep)
        return self.rounds * fresh + self._unmoved.sum() * base + self._earlier.sum() * earlier

    def _table(self, grid: Array, creep: float) -> Array:
        """Returns DPR by earlier and by later threshold. A threshold that is held has crept up."""
        table = self._coarse_table.copy() if grid is self._coarse_grid else self.risk(grid[:, None], grid)
        np.fill_diagonal(table, self.risk(grid, grid + creep))
        return table

    @cached_property
    def _steadiest(self) -> Array:
        """The best threshold to hold, and the best to creep up from."""
        return np.array(
            [
                lowest_minimum(partial(self._cost_of_holding, creep=creep), self.candidates, self.precision)[0]
                for creep in self._creeps
            ]
        )

    @cached_property
    def _coarse_grid(self) -> Array:
        points = self.edges if self.is_discrete else search_grid(self.game, _TABLE_SIZE // 2)
        kept = np.linspace(0, len(points) - 1, _TABLE_SIZE + 1).round().astype(int)
        return np.union1d(points[kept], self._steadiest)

    @cached_property
    def _coarse_table(self) -> Array:
        return self.risk(self._coarse_grid[:, None], self._coarse_grid)

    def _searched(self, creep: float) -> Array:
        """Descends from every constant's and sawtooth's best few, and then on finer grids around the result."""
        grid = self._coarse_grid
        costs = self._own_costs(grid), self._table(grid, creep), self._weights
        ends = [descend(start, *costs) for start in sawteeth(*costs)]
        thresholds = grid[min(ends, key=lambda schedule: total_cost(schedule, *costs))]
        for step in self.game.width / _TABLE_SIZE / np.array([2, 4, 8]):
            grid = np.unique(self.allowed(np.unique(thresholds) + step * np.array([[-1], [0], [1]])))
            if len(grid) > _TABLE_SIZE:
                break
            costs = self._own_costs(grid), self._table(grid, creep), self._weights
            thresholds = grid[descend(np.searchsorted(grid, thresholds), *costs)]
        return thresholds

    def _spread_out(self, thresholds: Array, creep: float) -> Array:
        """Returns a searched schedule over all the rounds, with its creep."""
        return np.resize(self.allowed(thresholds + creep * np.arange(self._span)), self.rounds)[:, None]

    def _best_of(self, schedules: list[Array]) -> tuple[Array, float]:
        rewards = np.array([self.rewards(schedule).mean() for schedule in schedules])
        best = int(np.argmax(rewards >= rewards.max() - 1e-9))
        return schedules[best], float(rewards[best])

    def _bound(self) -> float | None:
        """Returns the mean reward with each round at its best, and all earlier responses the kindest to it.

        It is None where the minima cannot be trusted: if a response is sampled, or the risk jumps between thresholds.
        """
        game, discrete = self.game, self.is_discrete
        if not game.exact or (game.has_atoms and not discrete):
            return None
        grid = self.edges if discrete else np.union1d(search_grid(game, 2000), self._coarse_grid)
        fresh, base = self._own_parts(grid)
        # Rounds differ only in the share who respond earlier, so all those where it has settled are one.
        earlier, counts = np.unique(self._earlier.round(6), return_counts=True)
        known, savings = np.zeros(len(grid), bool), np.zeros(len(grid))
        wanted = np.searchsorted(grid, self._coarse_grid)
        # The savings are dear to compute, so they are interpolated until every round's best threshold has its own.
        while len(wanted):
            known[wanted], savings[wanted] = True, np.maximum(base[wanted] - self._least_risk(grid[wanted]), 0)
            guessed = np.interp(grid, grid[known], savings[known])
            best = np.array([np.argmin(fresh + (1 - self._rate) * base - share * guessed) for share in earlier])
            wanted = np.unique(np.clip(best + np.array([[-1], [0], [1]]), 0, len(grid) - 1))
            wanted = wanted[~known[wanted]]
        costs = fresh[best] + (1 - self._rate) * base[best] - earlier * savings[best]
        slack = _BOUND_SLACK * max(game.loss.false_accept, game.loss.false_reject)
        return float(slack - costs @ counts / counts.sum())

    def _least_risk(self, evaluated: Array) -> Array:
        """Returns the least DPR(θ, t) over θ, for each t."""
        grid = self.edges if self.is_discrete else self._coarse_grid
        trials = np.column_stack([evaluated, np.tile(grid, (len(evaluated), 1))])
        step, least = np.diff(grid).max(), np.full(len(evaluated), np.inf)
        for _ in range(1 if self.is_discrete else 5):
            risks = self.risk(trials, evaluated[:, None])
            least, best = np.minimum(least, risks.min(axis=1)), trials[np.arange(len(trials)), risks.argmin(axis=1)]
            trials, step = self.allowed(best[:, None] + step * np.linspace(-1, 1, 7)), step / 3
        return least
