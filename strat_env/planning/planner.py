"""Plans on a lattice, from any state.

Given a schedule, a sweep goes backward for each level's value to go, and then forward, choosing in each round the
edge that is best under those values and keeping the old one on a tie. Sweeps end in a local optimum, so there are
many starts.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array, ratio
from strat_env.model.game import BURDEN
from strat_env.model.outcome import SHARE_1, TOTALS
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.rounds import workspace
from strat_env.planning.sweeps import go_backward, go_forward, play_schedule

_MOST_SWEEPS = 100
# Trials × the work of one: rounds × groups × levels², and more for a burden or for a user's listed moves.
_EFFORT = 33_000_000


class Planner:
    """For one world of a lattice, from `state` (groups, levels), which by default is its base population.

    A schedule is an array of edges with the shape (rounds, 1), or (rounds, groups) for one threshold for each group.
    """

    def __init__(self, lattice: Lattice, payoffs: Payoffs, state: Array | None = None, world: int = 0) -> None:
        self._lattice, self._payoffs, self._world = lattice, Payoffs(*map(float, payoffs)), int(world)
        shape = lattice.base.shape[1:]
        self._state = np.array(lattice.base[world] if state is None else state, float, order="C").reshape(shape)
        self._groups, self._levels = shape
        self._work = workspace(self._levels)

    def totals(self, schedule: Array) -> Array:
        """(rounds, groups, TOTALS): the exact figures of each round."""
        edges = self._checked(schedule)
        return np.stack([self._play(group, edges[:, group % edges.shape[1]]) for group in range(self._groups)], axis=1)

    def rewards(self, schedule: Array) -> Array:
        """The exact expected reward of each round."""
        return self._rewards(self.totals(schedule).sum(axis=1))

    def held(self, choices: Array, rounds: int) -> Array:
        """For each row of edges, the total reward of holding it."""
        self._require_within_limit(rounds)

        @cache
        def play(group: int, edge: int) -> Array:
            totals = self._play(group, np.full(rounds, edge))
            return np.array([self._payoffs.of_decisions(totals), totals[:, BURDEN], totals[:, SHARE_1]])

        found = []
        for row in np.broadcast_to(self._checked(choices), (len(choices), self._groups)).tolist():
            decisions, burden, positives = np.sum([play(group, edge) for group, edge in enumerate(row)], axis=0)
            found.append(np.sum(decisions - self._payoffs.burden_weight * ratio(burden, positives)))
        return np.array(found)

    def myopic(self, rounds: int, blocks: int = 1) -> Array:
        """In each round, the edges with the best reward in that round."""
        self._require_within_limit(rounds)
        schedule = np.zeros((rounds, blocks), np.int64)
        self._choose(schedule, np.zeros((rounds, self._groups, self._levels)))
        return schedule

    def improve(self, schedule: Array, sweeps: int = _MOST_SWEEPS) -> tuple[Array, float]:
        """The schedule in which sweeps from this one end, and its total reward. It is never worse."""
        best = self._checked(schedule)
        totals = self.totals(best).sum(axis=1)
        reward = self._rewards(totals).sum()
        ahead = np.zeros((len(best), self._groups, self._levels))
        for _ in range(sweeps):
            trial = best.copy()
            go_backward(self._lattice, self._world, self._payoffs, best, totals, ahead)
            totals = self._choose(trial, ahead)
            # The burden is a ratio, so with it the values are right only to first order, and a sweep can lose.
            if not (gained := self._rewards(totals).sum()) > reward:
                break
            best, reward = trial, gained
        return best, float(reward)

    def plan(self, rounds: int, blocks: int = 1, starts: Sequence[Array] = (), trials: int | None = None) -> Array:
        """The best of the local optima from `starts`, the myopic schedule, and so many random trials.

        By default there are as many trials as take about a third of a second. The result is repeatable.
        """
        given = (np.broadcast_to(self._checked(start), (rounds, blocks)) for start in starts)
        found = [self.improve(start) for start in (*given, self.myopic(rounds, blocks))]
        best, reward = max(found, key=lambda one: one[1])
        if trials is None:
            effort = self._size(rounds) * (3 if self._payoffs.burden_weight else 1) + 4 * rounds * len(
                self._lattice.moves
            )
            trials = min(max(_EFFORT // effort, 4), 150, 25 * rounds - 25)
        rng = np.random.default_rng(0)
        for trial in range(trials):
            shaken = (_sawtooth, _nudged, _repeated, _slipped)[trial % 4](best, self._levels, rng)
            schedule, gained = self.improve(shaken)
            if gained > reward + 1e-12 * abs(reward):
                best, reward = schedule, gained
        return best

    def _play(self, group: int, edges: Array) -> Array:
        totals = np.empty((len(edges), TOTALS))
        play_schedule(self._lattice, self._world, group, np.array(edges), self._state[group].copy(), totals, self._work)
        return totals

    def _choose(self, schedule: Array, ahead: Array) -> Array:
        return go_forward(self._lattice, self._world, self._payoffs, schedule, self._state.copy(), ahead, self._work)

    def _rewards(self, totals: Array) -> Array:
        burdens = ratio(totals[:, BURDEN], totals[:, SHARE_1]) if self._payoffs.burden_weight else 0.0
        return self._payoffs.of_decisions(totals) - self._payoffs.burden_weight * burdens

    def _checked(self, schedule: Array) -> Array:
        """Compiled code checks no index."""
        edges = np.array(schedule, np.int64, order="C").reshape(len(schedule), -1)
        if edges.shape[1] not in (1, self._groups) or edges.min() < 0 or edges.max() > self._levels:
            raise ValueError(f"a schedule has one edge from 0 to {self._levels} a round, or one for each group")
        return edges

    def _size(self, rounds: int) -> int:
        return rounds * self._groups * self._levels**2

    def _require_within_limit(self, rounds: int) -> None:
        checks.count("rounds × groups × bins² for a long-run plan", self._size(rounds), limit=limits.PLAN_CELLS)


def _sawtooth(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """A ladder that is climbed again and again, around the schedule's middle. Sweeps seldom change a period."""
    period, rung = rng.integers(2, 10), rng.uniform(0.02, 0.07) * levels
    ladder = rung * (np.arange(len(schedule))[::-1, None] % period - (period - 1) / 2)
    return np.clip(np.rint(np.median(schedule, axis=0) - ladder), 0, levels)


def _slipped(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """A stretch comes a little earlier or later."""
    shaken, stretch = schedule.copy(), slice(*np.sort(rng.integers(len(schedule) + 1, size=2)))
    shaken[stretch] = np.roll(schedule[stretch], rng.choice([-2, -1, 1, 2]), axis=0)
    return shaken


def _repeated(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """A few rounds are played again and again over a stretch."""
    shaken, stretch = schedule.copy(), slice(*np.sort(rng.integers(len(schedule) + 1, size=2)))
    shaken[stretch] = np.resize(schedule[rng.integers(len(schedule)) :][: rng.integers(2, 12)], shaken[stretch].shape)
    return shaken


def _nudged(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """A few rounds in two places change at random."""
    shaken, most = schedule.copy(), max(levels // 6, 2)
    for first in rng.integers(len(schedule), size=2):
        window = shaken[first : first + rng.integers(2, 7)]
        window += rng.integers(-most, most + 1, size=window.shape)
    return np.clip(shaken, 0, levels)
