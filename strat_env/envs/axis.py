"""The range of thresholds, its bins, and the map between actions and thresholds. Higher is stricter."""

from typing import Any

import numpy as np
from gymnasium import spaces

from strat_env import checks
from strat_env.arrays import Array

# An action this close to a bin edge means that edge: float32 misses it, and an atom would drop a bin.
_EDGE_SNAP = 2.5e-7


class Axis:
    """A threshold's `cell` is the number of edges at or below it: its column in one label's histogram."""

    def __init__(self, low: float, high: float, bins: int, discrete: bool) -> None:
        self.low, self.high, self.bins, self.discrete = low, high, bins, discrete
        index = np.arange(bins + 1)
        # Not linspace, which makes 0.30000000000000004 of three tenths.
        self.edges = (low * (bins - index) + high * index) / bins
        self.edges[[0, -1]] = low, high
        self._edge_list: list[float] = self.edges.tolist()
        self._half_width, self._half_bins = (high - low) / 2, bins / 2
        self._snap = _EDGE_SNAP * self._half_bins

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self.bins + 1) if self.discrete else spaces.Box(-1, 1, (1,), np.float32)

    def action_for(self, threshold: float) -> Any:
        """For discrete actions, the nearest edge. A threshold outside the range is clipped to it."""
        if isinstance(threshold, np.ndarray) and threshold.size == 1:
            threshold = threshold.item()
        position = (checks.number("the threshold", threshold) - self.low) / self._half_width - 1
        position = min(max(position, -1.0), 1.0)
        if self.discrete:
            return round((position + 1) * self._half_bins)
        return np.array([position], dtype=np.float32)

    def locate_one(self, action: Any) -> tuple[float, float, int, bool]:
        """The action in [−1, 1], the threshold, its cell, and whether it is on an edge."""
        if not (type(action) is np.ndarray and action.shape == (1,) and action.dtype.kind == "f"):
            action = _numbers(action)
            if action.shape not in ((), (1,)):
                raise ValueError(f"an action is one number, of shape (1,), not of shape {action.shape}")
        value = action.item()
        if value != value:
            raise ValueError("the action is NaN")
        if self.discrete:
            if not (0 <= value <= self.bins and value == int(value)):
                raise self._no_such_edge(value)
            value = value / self._half_bins - 1
        value = -1.0 if value < -1 else 1.0 if value > 1 else value
        position = (value + 1) * self._half_bins
        edge = round(position)
        if abs(position - edge) <= self._snap:
            return value, self._edge_list[edge], edge + 1, True
        return value, self.low + (value + 1) * self._half_width, int(position) + 1, False

    def batch(self, actions: Any, count: int) -> Array:
        values = _numbers(actions)
        if values.shape not in ((count,), (count, 1)):
            raise ValueError(f"{count} environments need actions of shape ({count}, 1), not {values.shape}")
        return values.reshape(count)

    def locate(self, values: Array) -> tuple[Array, Array, Array, Array]:
        """`locate_one` for a batch."""
        if np.isnan(values).any():
            raise ValueError("an action is NaN")
        if self.discrete:
            for value in values[(values < 0) | (values > self.bins) | (values != np.floor(values))][:1]:
                raise self._no_such_edge(value)
            values = values / self._half_bins - 1
        values = np.minimum(np.maximum(values, -1), 1)
        position = (values + 1) * self._half_bins
        edge = np.rint(position).astype(np.intp)
        on_edge = np.abs(position - edge) <= self._snap
        thresholds = np.where(on_edge, self.edges[edge], self.low + (values + 1) * self._half_width)
        return values, thresholds, np.where(on_edge, edge, position.astype(np.intp)) + 1, on_edge

    def _no_such_edge(self, value: float) -> ValueError:
        return ValueError(f"a discrete action is a whole number from 0 to {self.bins}, not {value:g}")


def _numbers(action: Any) -> Array:
    values = np.asarray(action)
    if values.dtype.kind not in "fiu":
        raise ValueError(f"an action must be made of numbers, not {action!r}")
    return values.astype(np.float64)
