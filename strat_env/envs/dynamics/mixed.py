"""A batch in which some environments have dynamics of their own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment, Outcome, Transition
from strat_env.envs.worlds import ONLY_ROW


class Mixed:
    """The rows in `own` each step as a batch of one, and the others together in `common`."""

    def __init__(self, common: Transition) -> None:
        self.own: dict[int, Transition] = {}
        self._common = common

    def start(self, rows: Array, outcome: Outcome) -> None:
        for dynamics, arguments in self._parts(rows, outcome):
            dynamics.start(*arguments)

    def snap(self, rows: Array, deployed: Deployment) -> None:
        for dynamics, arguments in self._parts(rows, deployed):
            dynamics.snap(*arguments)

    def transition(self, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
        for dynamics, arguments in self._parts(rows, deployed, outcome):
            dynamics.transition(*arguments)

    def _parts(self, rows: Array, *buffers: Any) -> Iterator[tuple[Transition, tuple[Any, ...]]]:
        together = []
        for row in rows.tolist():
            if row in self.own:
                views = (type(buffer)(*(field[row : row + 1] for field in buffer)) for buffer in buffers)
                yield self.own[row], (ONLY_ROW, *views)
            else:
                together.append(row)
        if together:
            yield self._common, (np.array(together, dtype=np.int64), *buffers)
