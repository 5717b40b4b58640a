"""The random streams from which environments draw their scenarios."""

from collections.abc import Sequence

import numpy as np

from strat_env.arrays import Array


class Streams:
    """One generator per environment, so that each meets the scenarios that a lone environment with its
    seed would. Uniform numbers are drawn `episodes_ahead` at a time, so that a reset needs no loop.
    """

    def __init__(self, count: int, episodes_ahead: int) -> None:
        self._sources: list[np.random.Generator | np.random.SeedSequence | int | None] = [None] * count
        self._ahead = episodes_ahead
        self._used = np.full(count, episodes_ahead)
        self._uniforms: Array | None = None

    def seed(self, rows: Sequence[int], sources: Sequence[np.random.Generator | np.random.SeedSequence | int]) -> None:
        for row, source in zip(rows, sources, strict=True):
            self._sources[row] = source
        self._used[list(rows)] = self._ahead

    def generator(self, row: int) -> np.random.Generator:
        self._sources[row] = generator = np.random.default_rng(self._sources[row])
        return generator

    def uniforms(self, rows: Array, per_episode: int) -> Array:
        if self._uniforms is None:
            self._uniforms = np.empty((len(self._used), self._ahead, per_episode))
        spent = rows[self._used[rows] == self._ahead]
        for row in spent:
            self._uniforms[row] = self.generator(row).random((self._ahead, per_episode))
        self._used[spent] = 0
        self._used[rows] += 1
        return self._uniforms[rows, self._used[rows] - 1]
