"""A world is a state and one transition over a batch of environments. It holds no randomness.

Every array has a row for each environment, and a call works on the `rows` that it is given. A *block* is the
agents who share a threshold and a histogram: everybody, or with `per_group` each group.
"""

from typing import NamedTuple, Protocol

import numpy as np

from strat_env.arrays import Array
from strat_env.model.outcome import TOTALS


class Deployment(NamedTuple):
    """This round's thresholds, with shape (environments, blocks), on the axis where higher is stricter.

    actions: in [−1, 1].
    cells: the number of bin edges at or below the threshold, so edge k has the cell k + 1.
    """

    actions: Array
    thresholds: Array
    cells: Array
    on_edge: Array

    @classmethod
    def empty(cls, count: int, blocks: int) -> "Deployment":
        return cls(*(np.zeros((count, blocks), kind) for kind in (float, float, np.int64, bool)))


class Outcome(NamedTuple):
    """What a round comes to, exactly. All of it is as a share of, or a sum over, the whole population.

    shares: (environments, blocks, label, bins + 3). The reports below the range, in each bin, and at or above the
        top. A bin that the threshold splits holds its accepted part, and the last column its rejected part.
        Sampling overwrites them, so write all of them every time.
    totals: (environments, groups, TOTALS), with the columns of `strat_env.model.outcome`.
    """

    shares: Array
    totals: Array

    @classmethod
    def empty(cls, count: int, blocks: int, groups: int, bins: int) -> "Outcome":
        return cls(np.zeros((count, blocks, 2, bins + 3)), np.zeros((count, groups, TOTALS)))


class Transition(Protocol):
    """It owns its state, as arrays, so that an environment can be copied and pickled."""

    def start(self, rows: Array, outcome: Outcome) -> None:
        """Puts these environments in their base state, and writes the base population's shares."""

    def snap(self, rows: Array, deployed: Deployment) -> None:
        """Moves each threshold to where it takes effect, such as a table's row that it misses by rounding."""

    def transition(self, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
        """Plays a round: snaps the thresholds, writes the outcome and advances the state."""
