"""Several tables of one variable, laid end to end so that compiled code can read any of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled
from strat_env.numerics.piecewise import PiecewiseCubic


class Cubics(NamedTuple):
    """Table i has the pieces from `first[i]` up to `first[i + 1]`, and one knot more than that."""

    first: Array
    knots: Array
    coefficients: Array

    @classmethod
    def of(cls, tables: Sequence[PiecewiseCubic]) -> "Cubics":
        """Lays the tables end to end."""
        pieces = [table.coefficients for table in tables]
        return cls(_starts(pieces), _joined([table.knots for table in tables], 1), _joined(pieces, 3))


class Staircases(NamedTuple):
    """Table i has the rows of `values` from `first[i]` up to `first[i + 1]`, and a step between each two."""

    first: Array
    steps: Array
    values: Array

    @classmethod
    def of(cls, tables: Sequence[tuple[Array, Array]]) -> "Staircases":
        """Lays the tables, each its steps and its rows, end to end."""
        values = [rows for _, rows in tables]
        return cls(_starts(values), _joined([steps for steps, _ in tables], 1), _joined(values, 2))


def _starts(arrays: Sequence[Array]) -> Array:
    return np.cumsum([0, *map(len, arrays)], dtype=np.int64)


def _joined(arrays: Sequence[Array], dimensions: int) -> Array:
    return np.ascontiguousarray(np.concatenate(arrays), dtype=float) if arrays else np.zeros((0,) * dimensions)


@compiled
def bisect(values: Array, low: int, high: int, point: float) -> int:
    """Returns the first index from `low` up to `high` whose value is not below the point. It compiles far sooner than
    `np.searchsorted`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < point:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def write_cubic(tables: Cubics, index: int, point: float, found: Array) -> None:
    """Writes one table's columns at a point to the front of `found`."""
    knot = bisect(tables.knots, tables.first[index] + index + 1, tables.first[index + 1] + index, point) - 1
    position = (point - tables.knots[knot]) / (tables.knots[knot + 1] - tables.knots[knot])
    terms = tables.coefficients[knot - index]
    for column in range(terms.shape[1]):
        higher = terms[2, column] + position * terms[3, column]
        found[column] = terms[0, column] + position * (terms[1, column] + position * higher)


@compiled
def add_stair(tables: Staircases, index: int, point: float, found: Array) -> None:
    """Adds one table's row at a point to the front of `found`."""
    stair = index + bisect(tables.steps, tables.first[index] - index, tables.first[index + 1] - index - 1, point)
    for column in range(tables.values.shape[1]):
        found[column] += tables.values[stair, column]
