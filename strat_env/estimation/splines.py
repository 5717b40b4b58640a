"""Cubic B-splines, with the contrasts that measure how rough they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline

from strat_env.arrays import Array


@dataclass(frozen=True)
class Spline:
    """A cubic spline whose `knots` have three more beyond either end of its range."""

    knots: Array

    @classmethod
    def even(cls, low: float, high: float, pieces: int) -> "Spline":
        return cls(low + (high - low) * np.arange(-3, pieces + 4) / pieces)

    @property
    def size(self) -> int:
        return len(self.knots) - 4

    @cached_property
    def _curves(self) -> BSpline:
        return BSpline(self.knots, np.eye(self.size), 3)

    def basis(self, points: Array) -> Array:
        """Returns a row for each point, whose product with the coefficients is the curve. It is flat past the ends."""
        return np.asarray(self._curves(np.clip(points, self.knots[3], self.knots[-4])))

    def contrasts(self, derivative: int) -> Array:
        """Returns the second or third derivative, in units of a piece. On even knots these are plain differences.

        The second leaves a straight line unpenalised, and the third a parabola, such as a normal log density.
        """
        ends = self.knots[3:-3]
        if derivative == 3:
            points, lengths = (ends[:-1] + ends[1:]) / 2, np.diff(ends)
        else:
            points, lengths = ends, np.gradient(self.knots)[3:-3]
        return np.asarray(self._curves(points, derivative) * lengths[:, None] ** derivative)
