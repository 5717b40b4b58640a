"""A linear rule is an array: the weights, then the intercept. It accepts x if w·x + b ≥ 0."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from strat_env.arrays import Array

# The label that a sample shows for an agent whose label is hidden.
UNLABELLED = -1
# A rule with a larger number in it would overflow as an action, which is a float32.
LARGEST_WEIGHT = 1e30


def checked_rule(rule: Any, features: int, *batch: int) -> Array:
    """Returns a rule, or a batch of them, as floats."""
    values = np.asarray(rule)
    if values.dtype.kind not in "fiu":
        raise ValueError(f"an action must be made of numbers, not {rule!r}")
    if values.shape != (*batch, features + 1):
        raise ValueError(
            f"an action has shape ({features + 1},), {features} weights and the intercept, not {values.shape}"
        )
    if np.count_nonzero(np.isnan(values)):
        raise ValueError("the action has a NaN in it")
    return np.asarray(values, dtype=np.float64)


def _finite(rules: Array) -> Array:
    if np.abs(rules).max(initial=0) > LARGEST_WEIGHT:
        raise ValueError(f"a rule cannot have an infinite weight, or one beyond {LARGEST_WEIGHT:g}")
    return rules


def fit_into_box(rule: Any, features: int) -> Array:
    """Returns a rule scaled down, if need be, to fit the action space. Clipping would change whom it accepts."""
    values = _finite(checked_rule(rule, features))
    return np.asarray(values / max(1.0, np.abs(values).max()), dtype=np.float32)


def as_action(rule: Any, features: int, scale_matters: bool) -> Array:
    """Returns the action that deploys a rule. It is scaled only where a multiple of a rule is the same game."""
    if scale_matters:
        return _finite(checked_rule(rule, features)).astype(np.float32)
    return fit_into_box(rule, features)


def deployed_by(actions: Array, scale_matters: bool) -> Array:
    """Returns the rules that checked actions deploy."""
    return _finite(actions) if scale_matters else np.minimum(np.maximum(actions, -1.0), 1.0)


def offset_of(rule: Array) -> float:
    """Returns how far the boundary is from the mean row, along the weights, or 0 if they are all 0."""
    length = math.hypot(*rule[:-1].tolist())
    return float(-rule[-1] / length) if length else 0.0


@dataclass(frozen=True)
class LinearMobility:
    """What a learner that knows the cost is told.

    Attributes:
        reach: The longest affordable move, as one number or as one for each feature.
        mutable: 1 for each feature that can change, and 0 for the others.
    """

    reach: Any
    mutable: Array

    @property
    def reaches(self) -> Array:
        """The reach of each feature, which is 0 if it cannot change."""
        return np.asarray(self.reach * self.mutable)

    def stricter_by_the_reach(self, rule: Array) -> Array:
        """Returns the rule under which rational agents are accepted just if `rule` accepts their true features."""
        return np.append(rule[:-1], rule[-1] - np.linalg.norm(self.reaches * rule[:-1]))


@dataclass(frozen=True)
class ReadableRule:
    """A rule in the columns' original units: accept if Σ weight · value + intercept ≥ 0."""

    weights: dict[str, float]
    intercept: float

    def __str__(self) -> str:
        # In a column such as a date large terms cancel, so many digits are needed.
        terms = " ".join(f"{weight:+.10g}·{name}" for name, weight in self.weights.items())
        return f"accept if {terms} {self.intercept:+.10g} ≥ 0"
