"""Puts normal populations with a linear cost on a lattice, straight from their parameters.

It gives what `lattice_of` gives for the same scenario, in microseconds.
"""

import numpy as np
from numpy.typing import ArrayLike

from strat_env.arrays import Array
from strat_env.model.costs import benefit_factors
from strat_env.numerics.compiled import compiled, compiled_allocating, directly
from strat_env.planning.lattice import (
    Lattice,
    add_aim,
    level_width,
    normal_below,
    set_affords,
    set_dynamics,
    set_population,
)

_FACTORS_AT_SPREAD_1 = benefit_factors(1.0)


def fill_gaussian(
    lattice: Lattice,
    worlds: ArrayLike,
    *,
    means: ArrayLike,
    deviations: ArrayLike,
    positive_rate: ArrayLike,
    reach: ArrayLike,
    rational: ArrayLike,
    noisy: ArrayLike,
    sigma: ArrayLike,
    margin: ArrayLike = 0.0,
    spread: ArrayLike = 0.0,
    improvement: ArrayLike = 0.0,
    turnover: ArrayLike = 0.0,
    after: ArrayLike = 0.0,
) -> None:
    """Overwrites these rows of `Lattice.empty(edges, count)`. The benefit is 1, and nothing is checked.

    Each parameter broadcasts to (worlds,), but `means` and `deviations` to (worlds, 2), by label, and `after` to
    (worlds, 3): true accept, false accept, reject. `rational` and `noisy` are shares; the rest do not move.
    """
    rows = np.array(worlds, dtype=np.int64).reshape(-1)
    table = np.empty((len(rows), 16))
    table[:, 0:2], table[:, 2:4], table[:, 4:7] = means, deviations, after
    singles = (positive_rate, reach, spread, rational, noisy, sigma, margin, improvement, turnover)
    for column, values in enumerate(singles, 7):
        table[:, column] = values
    _fill(lattice, rows, table, _FACTORS_AT_SPREAD_1)


@directly
@compiled_allocating
def _fill(lattice: Lattice, worlds: Array, table: Array, factors: Array) -> None:
    levels = len(lattice.edges) - 1
    masses = np.empty((levels, 2))
    distances = level_width(lattice) * np.arange(levels, 0, -1)
    for world, row in zip(worlds, table):  # noqa: B905 (numba's zip takes no keyword)
        means, deviations, after = row[0:2], row[2:4], row[4:7]
        positive_rate, reach, spread, rational, noisy, sigma, margin, improvement, turnover = row[7:]
        _normal_masses(lattice.edges, means[0], deviations[0], 1 - positive_rate, masses[:, 0])
        _normal_masses(lattice.edges, means[1], deviations[1], positive_rate, masses[:, 1])
        set_population(lattice, world, 0, masses)
        set_dynamics(lattice, world, 0, improvement, turnover, after)
        for column in range(levels):
            lattice.prices[world, 0, 0, column] = distances[column] / reach
        set_affords(lattice, world, 0, factors**spread)
        lattice.aims[world, 0] = 0.0
        lattice.rules[world, 0]["lowest_aim"] = lattice.rules[world, 0]["highest_aim"] = 0
        add_aim(lattice, world, 0, 0, rational, 0.0, 0.0)
        add_aim(lattice, world, 0, 0, noisy, sigma, margin)


@compiled
def _normal_masses(edges: Array, mean: float, deviation: float, share: float, masses: Array) -> None:
    """Each is a difference of the nearer tail's masses, which keeps its digits however far out it lies."""
    tail_below, side_below = 0.0, -1.0
    for level in range(len(masses)):
        top = edges[level + 1] - mean if level + 1 < len(masses) else np.inf
        tail, side = normal_below(-abs(top), deviation), 1.0 if top > 0 else -1.0
        masses[level] = share * (abs(tail - tail_below) if side == side_below else 1 - tail - tail_below)
        tail_below, side_below = tail, side
