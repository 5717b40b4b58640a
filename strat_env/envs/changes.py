"""When the scenario is drawn anew within an episode."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.worlds import Generators
from strat_env.numerics.compiled import compiled, directly


class Changes:
    """Times the changes of a batch of environments.

    Each episode's changes come from a generator of its own. So they can be foreseen for scoring, and an episode that
    is cut short leaves the later ones as they would have been.
    """

    def __init__(self, count: int, rate: float, horizon: int) -> None:
        self._rate, self._horizon = rate, horizon
        self._seeds: list[Any] = [None] * count
        self._generators: list[Any] = [None] * count
        self._next, self._due = np.zeros(count, np.int64), np.zeros(count, np.int64)

    def start(self, rows: Array, worlds: Generators) -> None:
        """Begins an episode in these environments, whose worlds come from these generators."""
        for row, stream in zip(rows.tolist(), worlds, strict=True):
            (self._seeds[row],) = stream.bit_generator.seed_seq.spawn(1)  # type: ignore[attr-defined]
            self._generators[row] = np.random.default_rng(self._seeds[row])
            self._next[row] = self._after(0, self._generators[row])

    def due(self, rows: Array, rounds: Array) -> tuple[Array, Generators] | None:
        """Returns the environments that change before the coming round, each with the generator to draw from."""
        count = _find_due(rows, rounds, self._next, self._due)
        if not count:
            return None
        due = self._due[:count]
        for row in due.tolist():
            self._next[row] = self._after(rounds.item(row), self._generators[row])
        return due, [self._generators[row] for row in due.tolist()]

    def foreseen(self, row: int) -> Iterator[tuple[int, np.random.Generator]]:
        """Yields the round and the generator of each change of an episode. Draw its scenario before the next."""
        generator = np.random.default_rng(self._seeds[row])
        coming = self._after(0, generator)
        while coming < self._horizon:
            now, coming = coming, self._after(coming, generator)
            yield now, generator

    def _after(self, last: int, generator: np.random.Generator) -> int:
        return min(last + int(generator.geometric(self._rate)), self._horizon)


@directly
@compiled
def _find_due(rows: Array, rounds: Array, coming: Array, due: Array) -> int:
    count = 0
    for row in rows:
        if rounds[row] == coming[row]:
            due[count] = row
            count += 1
    return count
