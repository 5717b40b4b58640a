"""Lag: D_t = (1 − δ)·D_(t−1) + δ·D(θ_t), from the base population (Brown et al., 2022; Ray et al., 2022).

The histogram and the spending are running averages. The risk is not: it depends on which side of θ_t each
earlier atom lies, also inside one bin. So the earlier thresholds are kept in a ring, until their weight
is below FORGOTTEN. The ring's length, and so the cost of a step, is fixed when the environment is made.
"""

import math

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.kernel import Rows
from strat_env.envs.settings import EpisodeSettings
from strat_env.envs.sources import Source
from strat_env.model.curves import BASE, RATIONAL_BASE, RATIONAL_SPENT, UNABLE
from strat_env.model.game import SPENT, WASTED

FORGOTTEN = 1e-7


def rounds_remembered(settings: EpisodeSettings) -> int:
    if settings.adaptation_rate == 1:
        return 1
    return math.ceil(min(settings.horizon, math.log(FORGOTTEN) / math.log1p(-settings.adaptation_rate)))


class Lag:
    def __init__(self, source: Source, settings: EpisodeSettings) -> None:
        self._source, self._rate = source, settings.adaptation_rate
        count, groups, _ = source.group_shares.shape
        length = rounds_remembered(settings)
        checks.count(
            "environments × groups × rounds that the lag remembers",
            count * groups * length,
            limit=limits.VECTOR_CELLS,
        )
        self._all = np.arange(count)
        self._below = np.zeros((count, 2, source.axis.bins + 3))
        self._spent = np.zeros((count, groups))
        self._thresholds = np.full((count, length), source.axis.low)
        self._weights = np.zeros((count, length))
        self._unable = np.zeros((count, groups, 2, length))
        self._rational_spent = np.zeros((count, groups, length))

    def reset(self, rows: Rows, base: Array) -> None:
        self._below[rows], self._spent[rows], self._weights[rows] = base, 0, 0
        self._thresholds[rows] = self._source.axis.low

    def advance(self, rows: Rows, rounds: Array, thresholds: Array, below: Array, columns: Array) -> None:
        """Turns the shares and columns of D(θ_t), in place, into those of D_t."""
        rate, chosen, slot = self._rate, self._all[rows], rounds % self._weights.shape[1]
        below *= rate
        below += (1 - rate) * self._below[rows]
        self._below[rows] = below
        self._spent[rows] = columns[..., SPENT] = rate * columns[..., SPENT] + (1 - rate) * self._spent[rows]

        self._weights[rows] *= 1 - rate
        self._weights[chosen, slot], self._thresholds[chosen, slot] = rate, thresholds
        self._unable[chosen, :, :, slot] = columns[..., UNABLE]
        self._rational_spent[chosen, :, slot] = columns[..., RATIONAL_SPENT]

        past, weights = self._thresholds[rows], self._weights[rows]
        accepted = weights * (past >= thresholds[:, None])
        moved_up = np.maximum(columns[..., RATIONAL_BASE, None] - self._unable[rows], 0)
        effect = np.empty((*columns.shape[:2], 3))
        effect[..., :2] = np.einsum("nglk,nk->ngl", moved_up, accepted)
        effect[..., 2] = np.einsum("ngk,nk->ng", self._rational_spent[rows], weights - accepted)
        effect += self._source.kernel.displaced(rows, past, weights, thresholds)
        columns[..., :2] = columns[..., BASE] - effect[..., :2]
        columns[..., WASTED] = effect[..., 2]
