"""Piecewise cubic tables of vector-valued functions of one variable."""

import math
from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import hilbert

from strat_env.arrays import Array
from strat_env.numerics.quadrature import Integrand, integrate

# Seven Chebyshev-Lobatto points on [0, 1]: the cubic passes through four and is checked at the others.
# The ends are among them, so that no kink can hide between a piece's edge and its first point.
_POINTS = (1 - np.cos(np.pi * np.arange(7) / 6)) / 2
_FIT = np.linalg.inv(np.vander(_POINTS[::2], 4, increasing=True))
_CHECK = np.vander(_POINTS[1::2], 4, increasing=True)
_MOST_PIECES = 20_000


class PiecewiseCubic:
    """`coefficients[piece, power, column]` multiply powers of the position within the piece, from 0 to 1."""

    def __init__(self, knots: Array, coefficients: Array) -> None:
        self.knots = knots
        self.coefficients = np.ascontiguousarray(coefficients)
        self._widths = np.diff(knots)
        self._coarser: dict[int, PiecewiseCubic] = {}

    def __call__(self, points: Array) -> Array:
        piece = np.searchsorted(self.knots[1:-1], points, side="right")
        position = (points - self.knots[piece]) / self._widths[piece]
        terms, position = self.coefficients.take(piece, axis=0), position[..., None]
        higher = terms[..., 2, :] + position * terms[..., 3, :]
        return terms[..., 0, :] + position * (terms[..., 1, :] + position * higher)

    def integral_against(self, weight: Integrand, low: Array, high: Array, cuts: Array, smooth_over: float) -> Array:
        """Integrates the first column times a weight that is nearly a cubic over any stretch of length `smooth_over`.

        Against such a weight, the nearest cubic on each stretch does as well as the many pieces within it.
        """

        def part(table: PiecewiseCubic, start: Array, end: Array) -> Array:
            return integrate(lambda at, which: table(at)[..., 0] * weight(at, which), start, end, table.knots, cuts)

        stretches = math.ceil((self.knots[-1] - self.knots[0]) / smooth_over)
        if len(self.knots) < 2 * stretches:
            return part(self, low, high)
        if stretches not in self._coarser:
            self._coarser[stretches] = self._projected(np.linspace(self.knots[0], self.knots[-1], stretches + 1))
        coarse = self._coarser[stretches]
        first = coarse.knots[np.minimum(coarse.knots.searchsorted(low), stretches)]
        last = np.maximum(coarse.knots[np.maximum(coarse.knots.searchsorted(high) - 1, 0)], first)
        return part(self, low, np.minimum(first, high)) + part(coarse, first, last) + part(self, last, high)

    def _projected(self, knots: Array) -> "PiecewiseCubic":
        """Returns the first column's least-squares cubic between each pair of these even knots."""
        width = knots[1] - knots[0]

        def moment(power: int) -> Array:
            def integrand(at: Array, piece: Array) -> Array:
                return self(at)[..., 0] * ((at - knots[piece]) / width) ** power

            return integrate(integrand, knots[:-1], knots[1:], self.knots) / width

        return PiecewiseCubic(knots, np.linalg.solve(hilbert(4), list(map(moment, range(4)))).T[..., None])

    @classmethod
    def through(cls, knots: Array, values: Array) -> "PiecewiseCubic":
        """Returns the spline through given values, for a function that is known to be smooth between the knots."""
        by_power = CubicSpline(knots, values).c[::-1]
        scale = np.diff(knots) ** np.arange(4)[:, None]
        return cls(knots, (by_power * scale[..., None]).transpose(1, 0, 2))

    @classmethod
    def fit(
        cls, function: Callable[[Array], Array], knots: Array, tolerance: float, relative: float = 1e-8
    ) -> "PiecewiseCubic":
        """Splits the pieces between `knots` until `function` (points -> rows) is matched on each."""
        starts, ends = knots[:-1], knots[1:]
        narrowest = max(1e-10 * (knots[-1] - knots[0]), 64 * np.spacing(np.abs(knots).max()))
        kept_starts: list[Array] = []
        kept: list[Array] = []
        allowed = None
        while len(starts):
            widths = ends - starts
            points = starts[:, None] + widths[:, None] * _POINTS
            points[:, -1] = ends
            distinct, position = np.unique(points.ravel(), return_inverse=True)
            values = function(distinct)[position].reshape(len(starts), 7, -1)
            if allowed is None:
                allowed = tolerance + relative * np.abs(values).max(axis=(0, 1))
            coefficients = _FIT @ values[:, ::2]
            excess = (np.abs(_CHECK @ coefficients - values[:, 1::2]) / allowed).max(axis=(1, 2))
            crowded = sum(map(len, kept)) + len(starts) > _MOST_PIECES
            split = (excess > 1) & (widths > narrowest) & (not crowded)
            kept_starts.append(starts[~split])
            kept.append(coefficients[~split])
            # A smooth function's error falls with the fourth power of the width.
            parts = np.clip(np.ceil(1.1 * excess[split] ** 0.25), 2, 4).astype(int)
            owner = np.repeat(np.flatnonzero(split), parts)
            rank = np.arange(len(owner)) - np.repeat(np.cumsum(parts) - parts, parts)
            step = widths[owner] / np.repeat(parts, parts)
            starts, ends = starts[owner] + rank * step, starts[owner] + (rank + 1) * step
        all_starts = np.concatenate(kept_starts)
        order = np.argsort(all_starts)
        return cls(np.append(all_starts[order], knots[-1]), np.concatenate(kept)[order])


def knots_within(low: float, high: float, pieces: int, *extra: Array) -> Array:
    """Returns the knots of equal pieces of a range, and those extra points that lie inside it and on no knot."""
    knots = np.unique(np.concatenate([np.linspace(low, high, pieces + 1), *extra]))
    gap = 1e-11 * (high - low) + 16 * np.spacing(max(abs(low), abs(high)))
    knots = knots[(knots > low + gap) & (knots < high - gap)]
    return np.concatenate([[low], knots[np.diff(knots, prepend=low) > gap], [high]])
