"""Retraining: θ ← the global minimiser of t ↦ DPR(θ, t), keeping θ on a tie, from the naive threshold.

With an atom of reports at θ the best new threshold may be "just above θ". Retraining then creeps upward
in steps of no length, and the orbit is followed to the point where the creeping stops.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.numerics.search import TIE, lowest_minimum
from strat_env.planning.optimum import search_grid
from strat_env.theory.on_grid import GridRetraining
from strat_env.theory.stability import Intervals, stable_set

_MOST_ROUNDS = 1500
# As shares of the range: an orbit that returns this close has closed, and a narrower one is a point.
_CLOSED, _POINT = 1e-6, 1e-4


@dataclass(frozen=True)
class Orbit:
    """Where retraining ends up: one threshold if it settles, else the thresholds of its cycle."""

    thresholds: Array

    @property
    def settles(self) -> bool:
        return len(self.thresholds) == 1


class Retraining(Protocol):
    @property
    def grid_step(self) -> float | None:
        """The spacing of the thresholds that it chooses from; None if it may choose any."""

    def stable_set(self) -> Intervals:
        """The thresholds from which no small step lowers the decoupled risk."""

    def advance(self, deployed: float) -> tuple[Array, float]:
        """The thresholds that are deployed on the way, and the next one to start from."""


def retraining_of(game: Game, naive: float) -> Retraining:
    return GridRetraining(game, naive) if game.has_atoms else _SmoothRetraining(game, naive)


def retraining_orbit(game: Game, rule: Retraining, naive: float) -> Orbit:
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
        return Orbit(np.array([later[-2:].mean()]))
    return _orbit(game, np.concatenate(swept[_MOST_ROUNDS // 2 :]), visited[-1])


def _orbit(game: Game, thresholds: Array, last: float) -> Orbit:
    return Orbit(thresholds if np.ptp(thresholds) > _POINT * game.width else np.array([last]))


class _SmoothRetraining:
    grid_step = None

    def __init__(self, game: Game, naive: float) -> None:
        # A small sawtooth falls back to the naive threshold from nearer than the grid's next point.
        self._game, self._grid = game, np.union1d(search_grid(game, 100, every_class=False), [naive])
        self._hair = 1e-9 * game.width
        # Agents may gather closer to the threshold than the grid resolves.
        self._around = np.concatenate([[0, self._hair], *(one.law.gathering() for one in game.segments)])

    def stable_set(self) -> Intervals:
        return stable_set(self._game)

    def _best(self, deployed: float) -> float | None:
        """The next threshold, or None for "just above"."""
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
