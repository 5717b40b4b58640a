"""The layout of a threshold environment's observation."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from strat_env import checks
from strat_env.arrays import Array, floats
from strat_env.envs.settings import LABELS, Settings
from strat_env.model.loss import Loss


def _histograms(labels: str) -> int:
    return 3 if checks.choice("value of labels", labels, LABELS) == "accepted" else 2


def _begins_with_hidden_labels(values: Array) -> bool:
    """Says whether this is what a reset shows with `labels="accepted"`: two empty rows of three."""
    if values.ndim != 1 or len(values) % 3 or values[-1] != 0:
        return False
    return bool(values.any() and not values[: 2 * (len(values) // 3 - 1)].any())


def observation_space(settings: Settings, loss: Loss, blocks: int) -> spaces.Box:
    """Returns the space of one environment's observations."""
    size = _histograms(settings.labels) * (settings.bins + 2) + 3
    low, high = np.zeros(size, np.float32), np.ones(size, np.float32)
    low[-3], high[-2] = -1, max(loss.false_accept, loss.false_reject, 1)
    if settings.objective == "profit":
        low[-2] = -high[-2]
    return spaces.Box(np.tile(low, blocks), np.tile(high, blocks), dtype=np.float32)


@dataclass(frozen=True)
class ObservationView:
    """An observation, or a batch of them, by name.

    Attributes:
        shares: Of the whole sample, by label and cell: below the range, each bin [a, b), at or above the top.
        last_action: In [−1, 1].
        last_cost: The sample's error rate or, under the profit objective, minus its profit.
        progress: The share of the horizon that is gone.
        unlabelled: By cell, the shares of those whose label is not shown.
        objective: The environment's keyword.
    """

    shares: Array
    last_action: Array
    last_cost: Array
    progress: Array
    unlabelled: Array = None  # type: ignore[assignment]
    objective: str = "error"

    def __post_init__(self) -> None:
        if self.unlabelled is None:
            object.__setattr__(self, "unlabelled", np.zeros_like(self.negatives))

    @classmethod
    def of(
        cls, observation: ArrayLike, labels: str | None = None, groups: int | None = None, objective: str = "error"
    ) -> "ObservationView":
        """Names the parts. A length does not tell the layout, so prefer the `view` of an environment or of the rules.

        Args:
            observation: One, or a batch.
            labels: The environment's keyword, by default "all".
            groups: With `per_group`, their number. Every field then has an axis of groups, after the batch's.
            objective: The environment's keyword.
        """
        values = floats(observation)
        if labels is None and _begins_with_hidden_labels(values):
            raise ValueError('this observation shows no labels: use rules.view(observation), or give labels="accepted"')
        labels = labels or "all"
        rows, blocks = _histograms(labels), groups or 1
        cells, extra = divmod(values.shape[-1] - 3 * blocks, rows * blocks) if values.ndim else (0, 0)
        if cells < 3 or extra:
            each = f" for each of {groups} groups" if groups else ""
            raise ValueError(
                f"an observation has {rows}·(bins + 2) + 3 numbers{each}, not the shape {values.shape}. With hidden "
                "labels or per_group, use the `view` of the environment or of the rules"
            )
        if groups:
            values = values.reshape(*values.shape[:-1], groups, -1)
        shares = values[..., :-3].reshape(*values.shape[:-1], rows, cells)
        action, cost, progress = (values[..., at][()] for at in (-3, -2, -1))
        unlabelled = shares[..., 2:, :].sum(axis=-2)
        return cls(shares[..., :2, :], action, cost, progress, unlabelled, "profit" if rows == 3 else objective)

    @property
    def negatives(self) -> Array:
        """The shares of label 0."""
        return self.shares[..., 0, :]

    @property
    def positives(self) -> Array:
        """The shares of label 1."""
        return self.shares[..., 1, :]

    @property
    def last_error_rate(self) -> Array:
        """The sample's error rate, which an observation holds only under that objective."""
        if self.objective != "error":
            raise ValueError(
                "under the profit objective an observation has no error rate: last_cost is minus the profit"
            )
        return self.last_cost

    def errors_at_edges(self, loss: Loss | None = None) -> Array:
        """Returns the error rate that each of the bins + 1 edges would have had on the labelled part of this sample."""
        running = np.moveaxis(self.shares.cumsum(axis=-1), -2, -1)
        return (loss or Loss()).risk(running[..., :-1, :], running[..., -1:, :])
