"""Searches along one variable that ask for many values per call, as array code prefers."""

from collections.abc import Callable

import numpy as np

from strat_env.arrays import Array

Function = Callable[[Array], Array]

# Risks closer than this are tied: it is the size of the exact forms' own rounding and quadrature error.
TIE = 1e-10
_ZOOM = np.linspace(0, 1, 17)


def lowest_minimum(
    function: Function, grid: Array, precision: float, values: Array | None = None, candidates: int = 6
) -> tuple[float, float]:
    """Returns the global minimiser, the lowest on a tie, and its value. The grid must resolve every valley."""
    values = function(grid) if values is None else values
    padded = np.concatenate([[np.inf], values, [np.inf]])
    valleys = np.flatnonzero((values <= padded[:-2]) & (values <= padded[2:]))
    first_best = np.argmax(values <= values.min() + TIE / 100)
    # Between two grid points a valley cannot sink further than it rises to its neighbours.
    rise = np.maximum(values[np.maximum(valleys - 1, 0)], values[np.minimum(valleys + 1, len(grid) - 1)])
    floor = 2 * values[valleys] - rise
    valleys = valleys[floor <= values.min() + TIE]
    valleys = valleys[np.argsort(values[valleys], kind="stable")[:candidates]]
    valleys = np.unique(np.append(valleys, first_best))
    low, high = grid[np.maximum(valleys - 1, 0)], grid[np.minimum(valleys + 1, len(grid) - 1)]
    points, found = grid[valleys], values[valleys]
    rows = np.arange(len(valleys))
    for _ in range(12):
        if (high - low).max() <= precision:
            break
        trials = np.sort(np.column_stack([low[:, None] + (high - low)[:, None] * _ZOOM, points]), axis=1)
        tried = function(trials.ravel()).reshape(trials.shape)
        best = np.argmax(tried <= tried.min(axis=1, keepdims=True) + TIE / 1000, axis=1)
        points, found = trials[rows, best], tried[rows, best]
        step = (high - low) * _ZOOM[1]
        low, high = np.maximum(points - step, low), np.minimum(points + step, high)
    winner = np.argmax(found <= found.min() + TIE)
    return float(points[winner]), float(found[winner])


def boundary(holds: Function, inside: Array, outside: Array, rounds: int = 7) -> Array:
    """Returns the last point where a condition holds, on each way from `inside` to `outside`."""
    rows = np.arange(len(inside))
    if not len(inside):
        return inside
    for _ in range(rounds):
        trials = inside[:, None] + (outside - inside)[:, None] * _ZOOM
        held = holds(trials[:, 1:-1].ravel()).reshape(len(inside), -1)
        last = np.cumprod(held, axis=1).sum(axis=1)
        inside, outside = trials[rows, last], trials[rows, last + 1]
    return inside


def runs(flags: Array) -> tuple[Array, Array]:
    """Returns the first and the last index of each stretch of true values."""
    change = np.diff(flags.astype(np.int8), prepend=0, append=0)
    return np.flatnonzero(change == 1), np.flatnonzero(change == -1) - 1
