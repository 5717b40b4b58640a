"""What the built-in environments pay, and the search for the decision that earns most where no formula gives it."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from scipy import optimize

from strat_env.agents.tasks.task import Task
from strat_env.arrays import Array

_SCANNED = 32  # steps along each axis of the box
_PRECISION = 2**-12  # as a share of an axis
_LEAST_GAIN = 1e-7  # a smaller one is rounding, and leaves the start in place


def mean_reward(info: Mapping[str, Any], settings: Any) -> float:
    """Returns the exact mean of the reward of the step that gave this info."""
    gain = info["profit"] if settings.objective == "profit" else -info["risk"]
    return float(gain - settings.burden_weight * info["burden"])


def maximise(earned: Callable[[Array], float], start: Any, low: float, high: float) -> Array:
    """Scans each axis of a box, since rewards have several peaks, and refines the best point by Nelder and Mead."""
    start = best = np.array(start, dtype=float, ndmin=1)
    axes, step = np.eye(len(start)), (high - low) / _SCANNED
    for axis in axes:
        best = max([best, *(np.where(axis, value, best) for value in np.linspace(low, high, _SCANNED + 1))], key=earned)
    inwards = np.where(best + step <= high, step, -step)
    options = {"initial_simplex": [best, *(best + inwards * axes)], "xatol": _PRECISION * (high - low), "fatol": np.inf}
    found = optimize.minimize(
        lambda point: -earned(point), best, method="Nelder-Mead", bounds=[(low, high)] * len(best), options=options
    )
    return np.asarray(found.x) if -found.fun > earned(start) + _LEAST_GAIN else start


class Trials:
    """Plays one episode again and again on a copy of the environment: all that can be done with a user's reward."""

    def __init__(self, task: Task, seed: int) -> None:
        self._task, self._env, self._seed = task, deepcopy(task.env), seed

    def of_schedule(self, decisions: Sequence[Any]) -> float:
        """Returns the mean reward over the horizon, without its sampling noise where that is known."""
        self._env.reset(seed=self._seed)
        total = 0.0
        for decision in decisions:
            observation, reward, terminated, truncated, info = self._env.step(self._task.rules.action_for(decision))
            expected = self._task.expected_reward(observation, float(reward), info)
            total += float(reward) if math.isnan(expected) else expected
            if terminated or truncated:
                break
        return total / len(decisions)

    def of_holding(self, decision: Any) -> float:
        return self.of_schedule([decision] * self._task.horizon)
