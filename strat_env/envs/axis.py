"""The range of thresholds, its bins, and the map between actions and thresholds. Higher is stricter."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from strat_env import checks
from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment
from strat_env.envs.worlds import ONLY_ROW
from strat_env.numerics.compiled import compiled, directly

# An action this close to a bin edge means that edge: float32 misses it, and an atom would drop a bin.
_EDGE_SNAP = 2.5e-7


class _Scale(NamedTuple):
    edges: Array
    discrete: bool


class Axis:
    """The range and its bins. `groups` is the number of thresholds in an action, or None for one for everybody."""

    def __init__(self, low: float, high: float, bins: int, discrete: bool, groups: int | None = None) -> None:
        self.low, self.high, self.bins, self.discrete, self.groups = low, high, bins, discrete, groups
        self.blocks = groups or 1
        index = np.arange(bins + 1)
        # Not linspace, which makes 0.30000000000000004 of three tenths.
        self.edges = (low * (bins - index) + high * index) / bins
        self.edges[[0, -1]] = low, high
        self._action_shape = (self.blocks,)
        self._scale = _Scale(self.edges, bool(discrete))

    def action_space(self) -> spaces.Space[Any]:
        """Returns the space of one environment's actions."""
        if not self.discrete:
            return spaces.Box(-1, 1, (self.blocks,), np.float32)
        return spaces.MultiDiscrete([self.bins + 1] * self.groups) if self.groups else spaces.Discrete(self.bins + 1)

    def action_for(self, threshold: Any, sign: int = 1) -> Any:
        """Returns the action for a threshold, which is clipped to the range. A discrete action is the nearest edge."""
        given = np.ravel(threshold).tolist() if isinstance(threshold, np.ndarray | list | tuple) else [threshold]
        if len(given) not in (1, self.blocks):
            wanted = f"one number, or one for each of the {self.groups} groups" if self.groups else "one number"
            raise ValueError(f"the threshold must be {wanted}, not {threshold!r}")
        half_width = (self.high - self.low) / 2
        positions = [(sign * checks.number("the threshold", value) - self.low) / half_width - 1 for value in given]
        positions = [min(max(position, -1.0), 1.0) for position in positions] * (self.blocks // len(given))
        if not self.discrete:
            return np.array(positions, dtype=np.float32)
        edges = [round((position + 1) * (self.bins / 2)) for position in positions]
        return np.array(edges) if self.groups else edges[0]

    def checked_action(self, action: Any) -> Array:
        """Returns one environment's action as an array, or refuses it."""
        if type(action) is np.ndarray and action.shape == self._action_shape and action.dtype.kind == "f":
            return action
        values = _numbers(action)
        if values.ndim > 1 or values.size != self.blocks:
            numbers = "one number for each group" if self.groups else "one number"
            raise ValueError(f"an action is {numbers}, of shape ({self.blocks},), not of shape {values.shape}")
        return values

    def checked_actions(self, actions: Any, count: int) -> Array:
        """Returns the actions of so many environments as an array, or refuses them."""
        values, shape = _numbers(actions), (count, self.blocks)
        if values.shape != shape and (values.shape, self.blocks) != ((count,), 1):
            raise ValueError(f"{count} environments need actions of shape {shape}, not {values.shape}")
        return values.reshape(shape)

    def locate(self, rows: Array, deployed: Deployment) -> None:
        """Completes a deployment whose `actions` are as they were given."""
        refused = _locate(rows, self._scale, deployed)
        if refused >= 0:
            value = deployed.actions.item(refused)
            if value != value:
                raise ValueError("an action is NaN")
            raise ValueError(f"a discrete action is a whole number from 0 to {self.bins}, not {value:g}")

    def deployment(self, action: Any) -> Deployment:
        """Returns where one environment's action falls."""
        deployed = Deployment.empty(1, self.blocks)
        deployed.actions[0] = self.checked_action(action)
        self.locate(ONLY_ROW, deployed)
        return deployed

    def locate_one(self, action: Any) -> tuple[Any, ...]:
        """Returns the fields of its `Deployment`, as numbers or, with `groups`, as arrays."""
        return tuple(field[0] if self.groups else field.item() for field in self.deployment(action))


@directly
@compiled
def _locate(rows: Array, scale: _Scale, deployed: Deployment) -> int:
    """Returns the flat index of an action that means nothing, or −1."""
    bins, blocks = len(scale.edges) - 1, deployed.actions.shape[1]
    low, half_width = scale.edges[0], (scale.edges[bins] - scale.edges[0]) / 2
    for row in rows:
        for block in range(blocks):
            action = deployed.actions[row, block]
            if action != action or (scale.discrete and not (0 <= action <= bins and action == np.floor(action))):
                return int(row * blocks + block)
            action = action / (bins / 2) - 1 if scale.discrete else min(max(action, -1.0), 1.0)
            position = (action + 1) * (bins / 2)
            edge = int(np.rint(position))
            on_edge = abs(position - edge) <= _EDGE_SNAP * (bins / 2)
            deployed.actions[row, block], deployed.on_edge[row, block] = action, on_edge
            deployed.thresholds[row, block] = scale.edges[edge] if on_edge else low + (action + 1) * half_width
            deployed.cells[row, block] = (edge if on_edge else int(position)) + 1
    return -1


def _numbers(action: Any) -> Array:
    values = np.asarray(action)
    if values.dtype.kind not in "fiu":
        raise ValueError(f"an action must be made of numbers, not {action!r}")
    return values
