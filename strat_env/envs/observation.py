"""The layout of a threshold environment's observation."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from strat_env.arrays import Array, floats
from strat_env.model.loss import Loss


def observation_space(bins: int, loss: Loss) -> spaces.Box:
    low, high = np.zeros(2 * (bins + 2) + 3, np.float32), np.ones(2 * (bins + 2) + 3, np.float32)
    low[-3], high[-2] = -1, max(loss.false_accept, loss.false_reject, 1)
    return spaces.Box(low, high, dtype=np.float32)


@dataclass(frozen=True)
class ObservationView:
    """An observation, or a batch of them, by name.

    shares: of the whole sample, by label and cell: below the range, each bin [a, b), at or above the top.
    progress: the share of the horizon that is gone.
    """

    shares: Array
    last_action: Array
    last_error_rate: Array
    progress: Array

    @classmethod
    def of(cls, observation: ArrayLike) -> "ObservationView":
        values = floats(observation)
        if values.ndim == 0 or values.shape[-1] < 9 or values.shape[-1] % 2 == 0:
            raise ValueError(f"an observation has 2·(bins + 2) + 3 numbers, not the shape {values.shape}")
        shares = values[..., :-3].reshape(*values.shape[:-1], 2, -1)
        return cls(shares, values[..., -3][()], values[..., -2][()], values[..., -1][()])

    @property
    def negatives(self) -> Array:
        return self.shares[..., 0, :]

    @property
    def positives(self) -> Array:
        return self.shares[..., 1, :]

    def errors_at_edges(self, loss: Loss | None = None) -> Array:
        """The error rate that each of the bins + 1 edges would have had on this sample."""
        running = np.moveaxis(self.shares.cumsum(axis=-1), -2, -1)
        return (loss or Loss()).risk(running[..., :-1, :], running[..., -1:, :])
