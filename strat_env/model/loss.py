"""What the decision maker pays for errors."""

from dataclasses import dataclass

import numpy as np

from strat_env import checks
from strat_env.arrays import Array


@dataclass(frozen=True)
class Loss:
    """The weights of the two errors."""

    false_accept: float = 1.0
    false_reject: float = 1.0

    def __post_init__(self) -> None:
        checks.number("false_accept", self.false_accept, above=0)
        checks.number("false_reject", self.false_reject, above=0)

    def of_rejecting(self, masses: Array) -> Array:
        """Returns how much the risk rises when these masses, with the labels on the last axis, are rejected."""
        return self.false_reject * masses[..., 1] - self.false_accept * masses[..., 0]

    def risk(self, rejected: Array, label_shares: Array) -> Array:
        return np.maximum(self.of_rejecting(rejected) + self.false_accept * label_shares[..., 0], 0)
