"""The standard normal distribution, in one and two dimensions. All but `density` are for compiled code."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtr

from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.numerics.quadrature import gauss_legendre

# A normal variable is further than this many deviations above its mean with probability 4e-11.
TAIL = 6.5
# Cuts, in deviations, between which an eight-point rule integrates a normal density or its integral.
CUTS = np.linspace(-TAIL, TAIL, 8)
# Owen's integrand is even, so half of a symmetric rule serves. These nodes give it to about 1e-13.
_OWEN_NODES, _OWEN_WEIGHTS = (np.ascontiguousarray(part[9:]) for part in gauss_legendre(18))
_OWEN_NODES = 2 * _OWEN_NODES - 1
_TABLE_END, _PIECES_PER_UNIT = 7.0, 32


@compiled
def density(z: Any) -> Any:
    """Returns φ(z), of a number or of an array."""
    return np.exp(-0.5 * z * z) * 0.3989422804014327


@compiled
def cdf(z: float) -> float:
    """Returns Φ(z)."""
    return 1.0 if z > 8.3 else 0.5 * math.erfc(-z * 0.7071067811865476)


def _cubic_pieces() -> Any:
    """Returns the coefficients of the cubics that have Φ's value and slope at both ends of each piece."""
    knots = np.arange(-_TABLE_END * _PIECES_PER_UNIT, _TABLE_END * _PIECES_PER_UNIT + 2) / _PIECES_PER_UNIT
    values, slopes = ndtr(knots), density(knots) / _PIECES_PER_UNIT
    rise, start, end = np.diff(values), slopes[:-1], slopes[1:]
    return np.column_stack([values[:-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise])


_CUBICS = _cubic_pieces()


@compiled
def quick_cdf(z: float) -> float:
    """Returns Φ(z) to within 2e-9, from a table, in a fifth of the time of `cdf`."""
    position = (min(max(z, -_TABLE_END), _TABLE_END) + _TABLE_END) * _PIECES_PER_UNIT
    piece = np.uint64(position)
    part = position - piece
    return float(_CUBICS[piece, 0] + part * (_CUBICS[piece, 1] + part * (_CUBICS[piece, 2] + part * _CUBICS[piece, 3])))


@compiled
def joint_cdf(h: float, k: float, correlation: float) -> float:
    """Returns P(X < h, Y < k) for standard normal X and Y, through Owen's T function."""
    # The formula divides by h and by k, and is continuous across 0.
    h = 1e-100 if abs(h) < 1e-100 else h
    k = 1e-100 if abs(k) < 1e-100 else k
    spread = math.sqrt(max(1 - correlation * correlation, 1e-30))
    cdf_h, cdf_k = cdf(h), cdf(k)
    return (
        0.5 * (cdf_h + cdf_k - (1.0 if h * k < 0 else 0.0))
        - _owens_t(h, (k / h - correlation) / spread, cdf_h)
        - _owens_t(k, (h / k - correlation) / spread, cdf_k)
    )


@compiled
def _owens_t(h: float, slope: float, cdf_h: float) -> float:
    """Returns T(h, slope). A slope steeper than 1 is turned into its reciprocal (Owen, 1956)."""
    if abs(slope) <= 1:
        return _owens_integral(h, slope)
    cdf_across = cdf(abs(slope) * h)
    corner = 0.5 * (cdf_h + cdf_across) - cdf_h * cdf_across
    return math.copysign(corner, slope) - _owens_integral(slope * h, 1 / slope)


@compiled_sum
def _owens_integral(h: float, slope: float) -> float:
    if abs(h) > 8.3:
        return 0.0
    total = 0.0
    for node in range(len(_OWEN_NODES)):
        stretch = 1 + (slope * _OWEN_NODES[node]) ** 2
        total += _OWEN_WEIGHTS[node] * math.exp(-0.5 * h * h * stretch) / stretch
    return total * slope / math.pi
