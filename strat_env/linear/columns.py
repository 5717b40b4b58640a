"""The features' names and units, and the keywords that give a value for each feature."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.files.names import plain
from strat_env.linear.rules import ReadableRule

# Larger reaches, effects and weights mean a mistake of units, and their products would overflow.
_LARGEST = 1e12


@dataclass(frozen=True, eq=False)
class FeatureColumns:
    """The features. A standardised value is (original value − centre) / scale.

    Attributes:
        scales: Infinite for a constant column, which therefore counts as 0.
        can_change: False for a column that stands for a text or for an empty cell.
        usually_mutable: The features that are mutable unless a keyword says which are.
    """

    names: list[str]
    centres: Array
    scales: Array
    can_change: Array
    usually_mutable: Array

    @classmethod
    def standard(cls, usually_mutable: Array) -> "FeatureColumns":
        """Returns the columns x0, x1, … of a population that is standardised already."""
        size = len(usually_mutable)
        return cls(
            [f"x{at}" for at in range(size)], np.zeros(size), np.ones(size), np.ones(size, bool), usually_mutable
        )

    def position(self, kind: str, entry: Any) -> int:
        """Returns the place of a column that is given by name or by index."""
        if isinstance(entry, Integral) and not isinstance(entry, bool) and 0 <= int(entry) < len(self.names):
            return int(entry)
        if not isinstance(entry, str):
            raise ValueError(f"{kind} lists columns by name or by index from 0 to {len(self.names) - 1}, not {entry!r}")
        for name, names in ((entry, self.names), (plain(entry), [plain(name) for name in self.names])):
            if name in names:
                return names.index(name)
        raise checks.unknown(f"{kind} column", entry, self.names)

    def mask(self, mutable: Any) -> Array:
        """Returns 1 for each feature that the keyword `mutable` lets change, and 0 for the others."""
        if mutable is None:
            return self._changing(self.usually_mutable * 1.0)
        mask = np.zeros(len(self.names))
        for entry in [mutable] if isinstance(mutable, str) or not np.iterable(mutable) else mutable:
            mask[self.position("mutable", entry)] = 1
        return self._changing(mask)

    def reaches(self, given: Any, mutable: Any) -> Array:
        """Returns a reach for each feature. They say which are mutable, and `mutable` can only narrow that."""
        reaches = self.values("reach", given)
        if reaches.min() < 0:
            raise ValueError(f"a reach must be at least 0, not {reaches.min():g}")
        return self._changing(reaches if mutable is None else reaches * self.mask(mutable))

    def _changing(self, amounts: Array) -> Array:
        for at in np.flatnonzero(amounts * ~self.can_change):
            raise ValueError(f"the column {self.names[at]!r} stands for a text or an empty cell: it cannot be mutable")
        return np.asarray(amounts * np.isfinite(self.scales))

    def values(self, keyword: str, given: Any) -> Array:
        """Returns a number for each feature, from a list of them all or from a dict in which the rest are 0."""
        if not is_by_name(given):
            return checked_array(keyword, given, len(self.names))
        values = np.zeros(len(self.names))
        for name, value in given.items():
            values[self.position(keyword, name)] = checks.number(f"the {keyword} of {name!r}", value)
        return checked_array(keyword, values, len(values))

    def in_original_units(self, rule: Array) -> ReadableRule:
        """Returns a rule on the standardised features as the same rule on the original ones."""
        weights = rule[:-1] / self.scales + 0.0
        by_name = dict(zip(self.names, weights.tolist(), strict=True))
        return ReadableRule(by_name, float(rule[-1] - weights @ self.centres))

    def from_original_units(self, rule: Any) -> Array:
        """Returns the rule on the standardised features that gives every agent the same score.

        The rule is a `ReadableRule`, a dict or a series by column with an "intercept", or the weights in order and
        then the intercept.
        """
        if is_by_name(rule):
            weights = dict(rule)
            rule = ReadableRule(weights, weights.pop("intercept", 0.0))
        if isinstance(rule, ReadableRule):
            rule = [*self.values("weight", rule.weights), rule.intercept]
        values = checked_array("a rule, which is the weights and then the intercept,", rule, len(self.names) + 1)
        scales = np.where(np.isfinite(self.scales), self.scales, 0)
        return np.append(values[:-1] * scales, values[-1] + values[:-1] @ self.centres)


def is_by_name(given: Any) -> bool:
    """Says whether values are a dict, or a pandas series with names."""
    return isinstance(given, Mapping) or (hasattr(given, "items") and all(isinstance(key, str) for key in given.index))


def checked_array(name: str, given: Any, *shape: int) -> Array:
    """Returns a copy of an array of finite numbers that must have this shape."""
    try:
        values = np.array(given, dtype=float, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be made of numbers, in rows of equal length, not {given!r}") from None
    if values.shape != shape:
        wanted = " × ".join(map(str, shape))
        raise ValueError(f"{name} must have {wanted} numbers to match the features, but its shape is {values.shape}")
    if not np.abs(values).max() <= _LARGEST:
        raise ValueError(f"{name} must be made of finite numbers, of at most {_LARGEST:g}")
    return values


def checked_correlation(name: str, given: Any, size: int) -> tuple[Array, Array]:
    """Returns a symmetric, positive definite matrix with a unit diagonal, and its Cholesky factor."""
    matrix = checked_array(name, given, size, size)
    if np.abs(matrix - matrix.T).max() > 1e-9:
        raise ValueError(f"{name} must be symmetric")
    if np.abs(matrix.diagonal() - 1).max() > 1e-6:
        raise ValueError(f"{name} must have 1 on its diagonal, as features are standardised, not {matrix.diagonal()}")
    try:
        return matrix, np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        least = np.linalg.eigvalsh(matrix)[0]
        raise ValueError(f"{name} must be positive definite, but it has the eigenvalue {least:.3g}") from None
