"""Plans on a lattice, from any state, by dynamic programming along one trajectory.

This is policy iteration. A sweep goes backward through a schedule for its value function, and then forward, choosing
in each round the edge that is best under those values and keeping the old one on a tie. Sweeps end in a local
optimum, so there are many starts.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.model.outcome import TOTALS
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.sweeps import (
    Problem,
    Trajectory,
    ValueFunction,
    go_backward,
    go_forward,
    play_schedule,
    value_choices,
)

_MOST_SWEEPS = 100
# Trials × the work of one: rounds × groups × levels², and more for a burden, word of mouth or a user's listed moves.
_EFFORT = 33_000_000
_FEWEST_TRIALS, _MOST_TRIALS = 4, 150
# After a sweep that loses, the next may change only every second round, then every fourth, and so on up to this.
_WIDEST_STRIDE = 8


class Planner:
    """Plans for one world of a lattice. By default it starts from the base population, with nobody informed.

    A schedule is an array of edges with the shape (rounds, 1), or (rounds, groups) for one threshold for each group.
    `state` (groups, levels) and `beliefs` (groups, levels + 1) are those before the round `first_round`.
    """

    def __init__(
        self,
        lattice: Lattice,
        payoffs: Payoffs,
        state: Array | None = None,
        world: int = 0,
        beliefs: Array | None = None,
        first_round: int = 0,
    ) -> None:
        self._problem = Problem.of(lattice, world, payoffs, first_round)
        self._payoffs = self._problem.payoffs
        self._groups, self._levels = lattice.base.shape[1:]
        self._shares = self._by_group(lattice.base[world] if state is None else state, self._levels)
        uninformed = np.zeros((self._groups, self._levels + 1))
        self._beliefs = self._by_group(uninformed if beliefs is None else beliefs, self._levels + 1)
        self._has_word_of_mouth = bool((lattice.rules[world]["adaptation_rate"] < 1).any())

    def play(self, schedule: Array, kept_rounds: int | None = None) -> tuple[Array, Array]:
        """Returns each round's exact totals (rounds, groups, TOTALS), and everybody's shares by level as it begins.

        The shares are kept for the first `kept_rounds` rounds, which by default are all.
        """
        edges = self._checked(schedule)
        distributions = np.zeros((len(edges) if kept_rounds is None else kept_rounds, self._levels))
        totals = [self._play(group, edges[:, group % edges.shape[1]], distributions) for group in range(self._groups)]
        return np.stack(totals, axis=1), distributions

    def totals(self, schedule: Array) -> Array:
        """Returns the exact figures of each round, with the shape (rounds, groups, TOTALS)."""
        return self.play(schedule, kept_rounds=0)[0]

    def rewards(self, schedule: Array) -> Array:
        """Returns the exact expected reward of each round."""
        return self._payoffs.rewards(self.totals(schedule).sum(axis=1))

    def held(self, choices: Array, rounds: int) -> Array:
        """Returns, for each row of edges, the total reward of holding it."""
        self._require_within_limit(rounds)

        @cache
        def play(group: int, edge: int) -> Array:
            return self._play(group, np.full(rounds, edge), np.zeros((0, self._levels)))

        found = []
        for row in np.broadcast_to(self._checked(choices), (len(choices), self._groups)).tolist():
            totals = np.sum([play(group, edge) for group, edge in enumerate(row)], axis=0)
            found.append(self._payoffs.rewards(totals).sum())
        return np.array(found)

    def myopic(self, rounds: int, blocks: int = 1) -> Array:
        """Returns, for each round, the edges with the best reward in that round."""
        self._require_within_limit(rounds)
        start = np.zeros((rounds, blocks), np.int64)
        return self._forward(start, self._no_value(rounds), np.ones(rounds, bool)).schedule

    def value_function(self, schedule: Array) -> ValueFunction:
        """Returns the value to go after each round of a schedule."""
        value_to_go = self._no_value(len(schedule))
        go_backward(self._problem, self._follow(schedule, value_to_go), value_to_go)
        return value_to_go

    def edge_values(self, value_to_go: ValueFunction, now: int, shares: Array, beliefs: Array) -> Array:
        """Returns the action value of each edge, in any state before round `now` of the value function's schedule.

        The values share a constant that is left out, so only their differences have a meaning.
        """
        now = checks.count("the round", now, at_least=0, limit=len(value_to_go.of_levels) - 1)
        state = self._by_group(shares, self._levels), self._by_group(beliefs, self._levels + 1)
        values = np.empty((1, self._levels + 1))
        value_choices(self._problem, value_to_go, now, *state, values)
        return values[0]

    def improve(self, schedule: Array, sweeps: int = _MOST_SWEEPS) -> tuple[Array, float]:
        """Returns the schedule in which sweeps from this one end, and its total reward. It is never worse.

        With a burden or word of mouth the values are right only to first order, so a sweep can lose. Then it is
        dropped, and the next ones change fewer rounds at once.
        """
        rounds = len(schedule)
        value_to_go = self._no_value(rounds)
        best = self._follow(schedule, value_to_go)
        reward = self._payoffs.rewards(best.totals).sum()
        go_backward(self._problem, best, value_to_go)
        can_lose = self._has_word_of_mouth or self._payoffs.burden_weight
        stride = 1
        for sweep in range(sweeps):
            trial = self._forward(best.schedule, value_to_go, np.arange(rounds) % stride == sweep % stride)
            gained = self._payoffs.rewards(trial.totals).sum()
            if gained > reward:
                best, reward, stride = trial, gained, max(stride // 2, 1)
                go_backward(self._problem, best, value_to_go)
            elif can_lose and stride < _WIDEST_STRIDE and (stride > 1 or (trial.schedule != best.schedule).any()):
                stride *= 2
            else:
                break
        return best.schedule, float(reward)

    def plan(
        self,
        rounds: int,
        blocks: int = 1,
        starts: Sequence[Array] = (),
        trials: int | None = None,
        sweeps: int = _MOST_SWEEPS,
    ) -> Array:
        """Returns the best of the local optima from `starts`, the myopic schedule, and so many random trials.

        By default there are as many trials as take about a third of a second. The result is repeatable.
        """
        given = [np.broadcast_to(self._checked(start), (rounds, blocks)) for start in starts]
        optima = [self.improve(start, sweeps) for start in (*given, self.myopic(rounds, blocks))]
        best, reward = max(optima, key=lambda optimum: optimum[1])
        rng = np.random.default_rng(0)
        for trial in range(self._affordable_trials(rounds) if trials is None else trials):
            shaken = (_sawtooth, _nudged, _repeated, _slipped)[trial % 4](best, self._levels, rng)
            schedule, gained = self.improve(shaken, sweeps)
            if gained > reward + 1e-12 * abs(reward):
                best, reward = schedule, gained
        return best

    def _affordable_trials(self, rounds: int) -> int:
        effort = self._size(rounds)
        if self._payoffs.burden_weight or self._has_word_of_mouth:
            effort *= 3
        effort += 4 * rounds * len(self._problem.lattice.moves)
        return min(max(_EFFORT // effort, _FEWEST_TRIALS), _MOST_TRIALS, 25 * (rounds - 1))

    def _play(self, group: int, edges: Array, distributions: Array) -> Array:
        totals = np.empty((len(edges), TOTALS))
        state = self._shares[group].copy(), self._beliefs[group].copy()
        play_schedule(self._problem, group, np.array(edges), *state, totals, distributions)
        return totals

    def _follow(self, schedule: Array, value_to_go: ValueFunction) -> Trajectory:
        return self._forward(self._checked(schedule), value_to_go, np.zeros(len(schedule), bool))

    def _forward(self, schedule: Array, value_to_go: ValueFunction, free: Array) -> Trajectory:
        rounds, blocks = schedule.shape
        shares, beliefs = np.empty((rounds + 1, *self._shares.shape)), np.empty((rounds + 1, *self._beliefs.shape))
        shares[0], beliefs[0] = self._shares, self._beliefs
        trajectory = Trajectory(schedule.copy(), shares, beliefs, np.empty((rounds, TOTALS)))
        go_forward(self._problem, trajectory, value_to_go, free, np.empty((blocks, self._levels + 1)))
        return trajectory

    def _no_value(self, rounds: int) -> ValueFunction:
        return ValueFunction(np.zeros((rounds, *self._shares.shape)), np.zeros((rounds, *self._beliefs.shape)))

    def _by_group(self, values: Array, length: int) -> Array:
        return np.array(values, float, order="C").reshape(self._groups, length)

    def _checked(self, schedule: Array) -> Array:
        """Returns the schedule as compiled code takes it, which checks no index itself."""
        edges = np.array(schedule, np.int64, order="C").reshape(len(schedule), -1)
        if edges.shape[1] not in (1, self._groups) or edges.min() < 0 or edges.max() > self._levels:
            raise ValueError(f"a schedule has one edge from 0 to {self._levels} a round, or one for each group")
        return edges

    def _size(self, rounds: int) -> int:
        return rounds * self._groups * self._levels**2

    def _require_within_limit(self, rounds: int) -> None:
        checks.count("rounds × groups × bins² for a long-run plan", self._size(rounds), limit=limits.PLAN_CELLS)


def _sawtooth(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """Returns a ladder that is climbed again and again, around the schedule's middle. Sweeps seldom find a period."""
    period, rung = rng.integers(2, 10), rng.uniform(0.02, 0.07) * levels
    ladder = rung * (np.arange(len(schedule))[::-1, None] % period - (period - 1) / 2)
    return np.clip(np.rint(np.median(schedule, axis=0) - ladder), 0, levels)


def _slipped(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """Returns the schedule with a stretch of it a little earlier or later."""
    shaken, stretch = schedule.copy(), slice(*np.sort(rng.integers(len(schedule) + 1, size=2)))
    shaken[stretch] = np.roll(schedule[stretch], rng.choice([-2, -1, 1, 2]), axis=0)
    return shaken


def _repeated(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """Returns the schedule with a few rounds played again and again over a stretch."""
    shaken, stretch = schedule.copy(), slice(*np.sort(rng.integers(len(schedule) + 1, size=2)))
    shaken[stretch] = np.resize(schedule[rng.integers(len(schedule)) :][: rng.integers(2, 12)], shaken[stretch].shape)
    return shaken


def _nudged(schedule: Array, levels: int, rng: np.random.Generator) -> Array:
    """Returns the schedule with a few rounds in two places changed at random."""
    shaken, most = schedule.copy(), max(levels // 6, 2)
    for first in rng.integers(len(schedule), size=2):
        window = shaken[first : first + rng.integers(2, 7)]
        window += rng.integers(-most, most + 1, size=window.shape)
    return np.clip(shaken, 0, levels)
