"""The scores of a drawn segment: a shape for each label, put on levels with a chance of label 1 that never falls."""

from functools import cache

import numpy as np
import scipy

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled, directly

# Each shape's family in scipy.stats, and its arguments.
SHAPES = {
    "normal": ("norm", ()),
    "right-skewed": ("skewnorm", (4,)),
    "left-skewed": ("skewnorm", (-4,)),
    "student": ("t", (4,)),
    "uniform": ("uniform", ()),
    "laplace": ("laplace", ()),
}
# A segment is a row of these. The whole part of a shape is its place in the list of those that are used.
SEGMENT_COLUMNS = ("centre", "offset", "separation", "deviation", "positive_rate", "shape 0", "shape 1")

# A shape's distribution function is tabulated this many deviations either side of its mean, in steps of this size.
_FURTHEST, _STEP = 12, 1 / 64
# Every level holds at least about this share of a segment, so that its chance of label 1 is well defined.
_FLOOR = 1e-6


def segment_masses(segments: Array, shapes: tuple[str, ...], edges: Array) -> Array:
    """Returns each segment's shares by level and label. The end levels also hold the tails."""
    masses = np.empty((len(segments), len(edges) - 1, 2))
    _write_masses(np.array(segments, float, order="C"), _cdf_tables(shapes), np.array(edges, float), masses)
    return masses


@cache
def _cdf_tables(shapes: tuple[str, ...]) -> Array:
    """Tabulates each shape's distribution function by the trapezoidal rule, with a mean of 0 and a deviation of 1."""
    scores, tables = np.arange(-_FURTHEST, _FURTHEST + _STEP, _STEP), []
    for family, arguments in map(SHAPES.__getitem__, shapes):
        shape = getattr(scipy.stats, family)(*arguments)
        density = shape.pdf(shape.mean() + shape.std() * scores)
        cdf = np.append(0, np.cumsum(density[1:] + density[:-1]))
        tables.append(cdf / cdf[-1])
    return np.array(tables)


@directly
@compiled
def _write_masses(segments: Array, tables: Array, edges: Array, masses: Array) -> None:
    levels = len(edges) - 1
    for segment in range(len(segments)):
        centre, offset, separation, deviation, positive_rate = segments[segment, :5]
        for label in range(2):
            table = tables[min(int(segments[segment, 5 + label]), len(tables) - 1)]
            mean, share = centre + offset + label * separation, positive_rate if label else 1 - positive_rate
            before = 0.0
            for level in range(levels):
                cdf = _look_up(table, (edges[level + 1] - mean) / deviation) if level + 1 < levels else 1.0
                masses[segment, level, label], before = share * (cdf - before), cdf
        middle = int((centre + offset + separation / 2 - edges[0]) / (edges[1] - edges[0]))
        _make_rising(masses[segment], min(max(middle, 0), levels - 1))


@compiled
def _look_up(table: Array, score: float) -> float:
    place = min(max((score + _FURTHEST) / _STEP, 0.0), len(table) - 2.0)
    cell = int(place)
    return float(table[cell] + (place - cell) * (table[cell + 1] - table[cell]))


@compiled
def _make_rising(masses: Array, middle: int) -> None:
    """Keeps the chance of label 1 from falling, outward from the middle: one shape's tail may outlast another's."""
    whole, chance = 1 + _FLOOR * len(masses), 0.0
    for level in range(middle, len(masses)):
        everybody = masses[level, 0] + masses[level, 1] + _FLOOR
        chance = max(chance, (masses[level, 1] + _FLOOR) / everybody)
        masses[level, 0], masses[level, 1] = everybody / whole * max(1 - chance, 0.0), everybody / whole * chance
    chance = masses[middle, 1] / (masses[middle, 0] + masses[middle, 1])
    for level in range(middle - 1, -1, -1):
        everybody = masses[level, 0] + masses[level, 1] + _FLOOR
        chance = min(chance, masses[level, 1] / everybody)
        masses[level, 0], masses[level, 1] = everybody / whole * (1 - chance), everybody / whole * chance
