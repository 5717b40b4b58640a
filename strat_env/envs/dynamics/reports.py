"""The reports of agents who answer from their true features, in a form that lag can average over rounds."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment
from strat_env.model.game import WASTED
from strat_env.numerics.compiled import compiled

# The columns after a game's five. The first three have one for each label. Landers land on the threshold itself.
UNABLE = WASTED + 1  # landers who cannot afford it
BASE = UNABLE + 2  # agents whose true feature is below it; lag alone needs this column and the next two
LANDERS_BASE = BASE + 2
LANDERS_SPENT = LANDERS_BASE + 2
COLUMNS = LANDERS_SPENT + 1


class Reports(NamedTuple):
    """A distribution of reports in each environment.

    Attributes:
        cdf: (environments, blocks, label, bins + 3). It is the share below each edge, after a 0 and before the label's
            whole share, so that the differences are the histogram.
        columns: (environments, parts, COLUMNS). The first parts are the groups.
        groups: The group of each part.
        blocks: The block of each part.
        label_shares: (environments, groups, label).
    """

    cdf: Array
    columns: Array
    groups: Array
    blocks: Array
    label_shares: Array

    @classmethod
    def empty(cls, count: int, bins: int, groups: Sequence[int], per_group: bool) -> Self:
        """Makes room for parts that belong to these groups."""
        owners = np.array(groups, dtype=np.int64)
        blocks = owners if per_group else np.zeros_like(owners)
        cdf, columns = np.zeros((count, blocks.max() + 1, 2, bins + 3)), np.zeros((count, len(groups), COLUMNS))
        return cls(cdf, columns, owners, blocks, np.zeros((count, owners.max() + 1, 2)))


class Past(NamedTuple):
    """The state under lag. A ring is on the last axis, and `weights` is the share who last answered each slot."""

    rate: float
    cdf: Array  # as in Reports
    spent: Array  # (environments, parts)
    next_slot: Array  # (environments,)
    weights: Array  # (environments, ring)
    thresholds: Array  # (environments, blocks, ring)
    unable: Array  # (environments, parts, label, ring)
    landers_spent: Array  # (environments, parts, ring)


class Trail(Protocol):
    """Follows, under lag, the standing reports of some agents who neither stay nor land on the threshold."""

    def start(self, rows: Array) -> None:
        """Forgets the last episode."""

    def follow(self, rows: Array, past: Past, deployed: Deployment, reports: Reports) -> None:
        """Takes those who have crossed the threshold from the rejected, and adds what those short of it wasted."""


class Respondents(Protocol):
    """The agents of a batch of environments. They answer by writing their `reports`."""

    reports: Reports

    def stay(self, rows: Array) -> None:
        """Lets everybody report the true feature. It writes `cdf` alone."""

    def snap(self, rows: Array, deployed: Deployment) -> None:
        """Does what `Dynamics.snap` does."""

    def answer(self, rows: Array, deployed: Deployment) -> None:
        """Snaps the thresholds, and responds to them."""

    def trails(self) -> list[Trail]:
        """Returns what follows the agents who neither stay nor land on the threshold, under lag."""


@compiled
def empty_the_gap(cdf: Array, base: Array, landers: float, columns: Array, cell: int) -> None:
    """Takes the landers who can afford the threshold out from below every edge up to it."""
    for label in range(2):
        unable = columns[UNABLE + label]
        for edge in range(cell + 1):
            cdf[label, edge] -= max(landers * base[label, edge] - unable, 0.0)
