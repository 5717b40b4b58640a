"""Outcomes that come `outcome_delay` rounds late: the labelled rows, the cost and the reward wait in a ring."""

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.settings import EpisodeSettings
from strat_env.numerics.compiled import compiled, directly


class LateOutcomes:
    """Holds back a part of what the readout shows. Each block begins with so many `labelled` numbers."""

    def __init__(self, settings: EpisodeSettings, count: int, blocks: int, labelled: int) -> None:
        ring = count, settings.outcome_delay
        checks.count("num_envs × outcome_delay × bins", count * ring[1] * blocks * labelled, limit=limits.CELLS)
        self._horizon = settings.horizon
        # A block's cost is kept after its labelled rows.
        self._shown, self._rewards = np.zeros((*ring, blocks, labelled + 1), np.float32), np.zeros(ring)

    def start(self, rows: Array) -> None:
        """Forgets the last episode."""
        self._shown[rows] = self._rewards[rows] = 0

    def delay(self, rows: Array, rounds: Array, rewards: Array, shown: Array) -> None:
        """Swaps today's outcomes for those of `outcome_delay` rounds ago."""
        _swap(rows, self._horizon, rounds, rewards, shown, self._rewards, self._shown)


@directly
@compiled
def _swap(
    rows: Array, horizon: int, rounds: Array, rewards: Array, shown: Array, late_rewards: Array, late_shown: Array
) -> None:
    _, delay, blocks, size = late_shown.shape
    width = shown.shape[1] // blocks
    for row in rows:
        slot = rounds[row] % delay
        for block in range(blocks):
            today, late = shown[row, block * width : (block + 1) * width], late_shown[row, slot, block]
            for at in range(size - 1):
                today[at], late[at] = late[at], today[at]
            today[-2], late[-1] = late[-1], today[-2]
        rewards[row], late_rewards[row, slot] = late_rewards[row, slot], rewards[row]
        if rounds[row] == horizon:  # the last round pays all that is outstanding
            for outstanding in late_rewards[row]:
                rewards[row] += outstanding
