"""Stability and retraining on a table of rows. Its risks are steps without a slope, so both go by a grid."""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.numerics.search import TIE, runs

STEPS = 256


class GridRetraining:
    def __init__(self, game: Game, naive: float) -> None:
        self._game, self._grid = game.condensed, np.linspace(game.low, game.high, STEPS + 1)
        self._choices = np.union1d(self._grid, [naive])
        self.grid_step = game.width / STEPS

    def stable_set(self) -> list[tuple[float, float]]:
        grid, padded = self._grid, np.pad(self._grid, 1, mode="edge")
        here, before, after = (self._game.decoupled_risk(grid, at) for at in (grid, padded[:-2], padded[2:]))
        first, last = runs(here <= np.minimum(before, after) + TIE)
        return list(zip(grid[first].tolist(), grid[last].tolist(), strict=True))

    def advance(self, deployed: float) -> tuple[Array, float]:
        risks = self._game.decoupled_risk(np.full(len(self._choices), deployed), self._choices)
        best = self._choices[risks <= risks.min() + TIE]
        return np.array([deployed]), deployed if deployed in best else float(best[0])
