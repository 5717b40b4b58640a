"""Retraining, or repeated risk minimisation: θ ← the global minimiser of t ↦ DPR(θ, t), keeping θ on a tie.

It starts from the naive threshold. With an atom of reports at θ the best new threshold may be "just above θ".
Retraining then creeps upward in steps of no length, and the orbit is followed to the point where the creeping stops.
"""

from typing import Protocol

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.numerics.search import TIE, lowest_minimum, runs
from strat_env.planning.optimum import search_grid
from strat_env.theory.stability import Intervals, stable_set

_MOST_ROUNDS = 1500
# As shares of the range: an orbit that returns this close has closed, and a narrower one is a point.
_CLOSED, _POINT = 1e-6, 1e-4


class Retraining(Protocol):
    def stable_set(self) -> Intervals:
        """Returns the thresholds from which no small step lowers the decoupled risk."""

    def advance(self, deployed: float) -> tuple[Array, float]:
        """Returns the thresholds that are deployed on the way, and the next one to start from."""


def retraining_orbit(game: Game, rule: Retraining, naive: float) -> Array:
    """Returns where retraining ends up: one threshold if it settles, and else the thresholds of its cycle."""
    visited = [naive]
    swept: list[Array] = []
    for _ in range(_MOST_ROUNDS):
        passed, following = rule.advance(visited[-1])
        swept.append(passed)
        returns = np.flatnonzero(np.abs(np.array(visited) - following) <= _CLOSED * game.width)
        if len(returns):
            return _orbit(game, np.concatenate(swept[returns[-1] :]), following)
        visited.append(following)
    # It never closed: it is wandering for good, unless it still moves one way or its swings still shrink.
    earlier, later = np.array_split(np.array(visited[_MOST_ROUNDS // 2 :]), 2)
    if abs(np.sign(np.diff(later)).mean()) == 1 or np.ptp(later) < 0.9 * np.ptp(earlier):
        return np.array([later[-2:].mean()])
    return _orbit(game, np.concatenate(swept[_MOST_ROUNDS // 2 :]), visited[-1])


def _orbit(game: Game, thresholds: Array, last: float) -> Array:
    return thresholds if np.ptp(thresholds) > _POINT * game.width else np.array([last])


class GridRetraining:
    """Retraining on a table of rows. Its risks are steps without a slope, so it chooses among the points of a grid."""

    def __init__(self, game: Game, grid: Array, naive: float) -> None:
        self._game, self._grid, self._choices = game.condensed, grid, np.union1d(grid, [naive])

    def stable_set(self) -> Intervals:
        grid, padded = self._grid, np.pad(self._grid, 1, mode="edge")
        here, before, after = (self._game.decoupled_risk(grid, at) for at in (grid, padded[:-2], padded[2:]))
        first, last = runs(here <= np.minimum(before, after) + TIE)
        return list(zip(grid[first].tolist(), grid[last].tolist(), strict=True))

    def advance(self, deployed: float) -> tuple[Array, float]:
        risks = self._game.decoupled_risk(np.full(len(self._choices), deployed), self._choices)
        best = self._choices[risks <= risks.min() + TIE]
        return np.array([deployed]), deployed if deployed in best else float(best[0])


class SmoothRetraining:
    """Retraining on a smooth population, where it may choose any threshold."""

    def __init__(self, game: Game, naive: float) -> None:
        # A small sawtooth falls back to the naive threshold from nearer than the grid's next point.
        self._game, self._grid = game, np.union1d(search_grid(game, 100, every_class=False), [naive])
        self._hair = 1e-9 * game.width
        # Agents may gather closer to the threshold than the grid resolves.
        self._around = np.concatenate([[0, self._hair], *(segment.law.gathering() for segment in game.segments)])

    def stable_set(self) -> Intervals:
        return stable_set(self._game)

    def _best(self, deployed: float) -> float | None:
        """Returns the next threshold, or None for "just above"."""
        game = self._game

        def risk(evaluated: Array) -> Array:
            return game.decoupled_risk(np.full(len(evaluated), deployed), evaluated)

        grid = np.union1d(self._grid, np.clip(deployed + self._around, game.low, game.high))
        risks = risk(grid)
        here = int(np.searchsorted(grid, deployed))
        best, least = lowest_minimum(risk, grid, 2e-7 * game.width, risks, candidates=3)
        if risks[here] <= least + TIE / 100:
            return deployed
        just_above = risks[min(here + 1, len(grid) - 1)]
        # A step over an atom is progress however short it is, and must not be taken for a closed orbit.
        over_an_atom = just_above < risks[here] - TIE and best - deployed < 2 * _CLOSED * game.width
        if best >= deployed and (over_an_atom or best - deployed < 2 * self._hair or just_above <= least):
            return None
        return best

    def advance(self, deployed: float) -> tuple[Array, float]:
        best = self._best(deployed)
        if best is not None:
            return np.array([deployed]), best
        creeping, stopped = deployed, self._game.high
        for point in self._grid[self._grid > deployed]:
            if self._best(float(point)) is not None:
                stopped = float(point)
                break
            creeping = float(point)
        while stopped - creeping > _CLOSED * self._game.width / 4:
            middle = (creeping + stopped) / 2
            creeping, stopped = (middle, stopped) if self._best(middle) is None else (creeping, middle)
        best = self._best(stopped)
        return np.linspace(deployed, stopped, 65), stopped if best is None else best
