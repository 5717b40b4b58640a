"""The one step of every environment. It works on a batch, and a lone environment is a batch of one.

    rule → dynamics → draw → readout

The worlds do the first three. Each stage is compiled, and writes into arrays that are made once.
"""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.readout import Readout
from strat_env.envs.worlds import Worlds
from strat_env.numerics.streams import stream_from


class Step:
    """Plays a batch of worlds. Each environment draws its worlds from a generator, and its samples from a stream.

    The two are apart, so that every policy meets the same worlds, and a batch plays just as lone environments do.
    """

    def __init__(self, worlds: Worlds) -> None:
        self.worlds, self.readout = worlds, Readout(worlds)
        self.streams = np.zeros(worlds.count, np.uint64)
        self._generators: list[Any] = [None] * worlds.count

    def seed(self, row: int, generator: np.random.Generator) -> None:
        """Gives one environment the generator of all its later episodes."""
        self.streams[row] = stream_from(generator)
        self._generators[row] = generator if self.worlds.varies else None

    def start(self, rows: Array) -> None:
        """Begins an episode, whose first observation is a sample of the base population."""
        worlds = self.worlds
        if worlds.varies:
            worlds.choose(rows, [self._generators[row] for row in rows.tolist()])
        worlds.start(rows)
        worlds.draw(rows, self.streams)
        self.readout.start(rows)

    def play(self, rows: Array) -> None:
        """Plays a round with the actions that the worlds were last given."""
        worlds, readout = self.worlds, self.readout
        worlds.transition(rows, readout.rounds)
        worlds.draw(rows, self.streams)
        readout.write(rows)
        if worlds.has_standard_error:
            readout.info[rows, -1] = [worlds.standard_error(row) for row in rows.tolist()]

    def observed(self, rows: int | slice) -> Any:
        """Returns a new observation of these environments."""
        return self.worlds.observed(self.readout.shown, rows)
