"""The distribution of one label's true feature, and the one operation that every exact form rests on:

expect(g, a, b) = E[g(x) · 1{a ≤ x < b}], for many intervals at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from strat_env.arrays import Array, ratio
from strat_env.numerics.piecewise import PiecewiseCubic
from strat_env.numerics.quadrature import NODES, WEIGHTS, Integrand, gauss_legendre, nodes_of, panels

# The mass of each tail that quadrature leaves out.
FAR_TAIL = 1e-13
_FEW_NODES = gauss_legendre(3)


class Distribution(ABC):
    # The absolute and the relative error to which a table of its integrals is worth fitting.
    table_tolerances = (2e-8, 1e-8)

    @property
    @abstractmethod
    def atom_values(self) -> Array:
        """The points that have a mass of their own. Either they hold all the mass, or there are none."""

    @property
    @abstractmethod
    def knots(self) -> Array:
        """The sorted points that span the mass, between which the distribution is smooth."""

    @abstractmethod
    def below(self, points: Array) -> Array:
        """Returns P(x < point)."""

    @abstractmethod
    def density(self, points: Array) -> Array:
        """Returns the density or, for a distribution of atoms, the mass at each point."""

    @abstractmethod
    def slope(self, points: Array) -> Array:
        """Returns the derivative of `below`, which is NaN if that is made of steps."""

    @abstractmethod
    def quantile(self, levels: Array) -> Array: ...

    @abstractmethod
    def expect(self, integrand: Integrand, low: Array, high: Array, cuts: Array | None = None) -> Array:
        """Returns E[g(x) · 1{low ≤ x < high}]. The integrand must be smooth between the points in its row of `cuts`."""

    @abstractmethod
    def reweighted(self, weight: Callable[[Array], Array]) -> tuple[float, "Distribution"]:
        """Returns E[weight(x)], and the distribution whose density is this one's times the weight."""

    def mass(self, low: Array, high: Array) -> Array:
        """Returns P(low ≤ x < high)."""
        return self.below(high) - self.below(low)

    def shortfall(self, low: Array, high: Array) -> Array:
        """Returns E[high − x; low ≤ x < high], which is what a linear cost comes to."""
        return self.expect(lambda points, which: high[which] - points, low, high)

    def underflows(self, low: Array, high: Array) -> Array:
        """Says whether a mass of 0.0 between these points may be a positive one that floats cannot hold."""
        return np.zeros(np.shape(low), dtype=bool)

    def far_lower_tail(self) -> Array | None:
        """Returns the quantiles at 1000·FAR_TAIL and FAR_TAIL, if there is no lowest value."""
        return None

    def condensed(self) -> "Distribution":
        """Returns a stand-in whose `expect` is quick, at an error of about 1e-6 or less."""
        return self

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.quantile(rng.random(count))


class Continuous(Distribution):
    atom_values = np.empty(0)

    def slope(self, points: Array) -> Array:
        return self.density(points)

    def expect(self, integrand: Integrand, low: Array, high: Array, cuts: Array | None = None) -> Array:
        knots = self.knots
        totals = np.zeros(len(low))
        for owner, starts, ends in panels(np.maximum(low, knots[0]), np.minimum(high, knots[-1]), knots, cuts):
            points = nodes_of(starts, ends)
            # Scaled to each panel's exact mass, so that a density that is infinite somewhere does no harm.
            weights = np.clip(self.density(points), 1e-300, 1e300) * WEIGHTS
            means = (integrand(points, owner[:, None]) * weights).sum(axis=1) / weights.sum(axis=1)
            at_bounds = self.below(np.concatenate([starts, ends]))
            totals += np.bincount(owner, means * (at_bounds[len(starts) :] - at_bounds[: len(starts)]), len(low))
        return totals

    def reweighted(self, weight: Callable[[Array], Array]) -> tuple[float, Distribution]:
        weighted = Reweighted(self, weight)
        return (weighted.total, weighted) if weighted.total > 0 else (0.0, self)


class Binned(Continuous):
    """Masses spread evenly between edges."""

    def __init__(self, edges: Array, masses: Array) -> None:
        self._edges = edges
        self._cumulative = np.append(0, np.cumsum(masses)) / masses.sum()
        self._densities = np.concatenate([[0], masses / masses.sum() / np.diff(edges), [0]])
        self._areas = np.append(0, np.cumsum(np.diff(edges) * (self._cumulative[1:] + self._cumulative[:-1]) / 2))

    @property
    def knots(self) -> Array:
        return self._edges

    def below(self, points: Array) -> Array:
        return np.interp(points, self._edges, self._cumulative)

    def density(self, points: Array) -> Array:
        return self._densities[np.searchsorted(self._edges, points, side="right")]

    def quantile(self, levels: Array) -> Array:
        return np.interp(levels, self._cumulative, self._edges)

    def expect(self, integrand: Integrand, low: Array, high: Array, cuts: Array | None = None) -> Array:
        edges = self._edges
        # Three nodes do for bins that are narrow beside the distance over which the integrand bends.
        is_fine = cuts is not None and (cuts[:, 1:] > cuts[:, :-1] + 6 * np.diff(edges).max()).all()
        nodes, weights = _FEW_NODES if is_fine else (NODES, WEIGHTS)
        totals = np.zeros(len(low))
        for owner, starts, ends in panels(np.maximum(low, edges[0]), np.minimum(high, edges[-1]), edges, cuts):
            means = integrand(starts[:, None] + (ends - starts)[:, None] * nodes, owner[:, None]) @ weights
            totals += np.bincount(owner, means * self.density(starts) * (ends - starts), len(low))
        return totals

    def shortfall(self, low: Array, high: Array) -> Array:
        start = np.minimum(np.maximum(low, self._edges[0]), high)
        return np.maximum(self._area(high) - self._area(start) - (high - start) * self.below(start), 0)

    def _area(self, points: Array) -> Array:
        """Returns the integral of the cdf up to each point."""
        edge = np.maximum(np.searchsorted(self._edges, points, side="right") - 1, 0)
        return self._areas[edge] + (points - self._edges[edge]) * (self._cumulative[edge] + self.below(points)) / 2


class Reweighted(Continuous):
    """The part of a distribution that a share which depends on the feature picks out."""

    def __init__(self, base: Continuous, weight: Callable[[Array], Array]) -> None:
        self._base, self._weight = base, weight
        # Tabulating the weight finds its jumps and kinks. Only the knots are kept.
        low, high = base.quantile(np.array([1e-6, 1 - 1e-6]))
        bulk = np.linspace(low, high, 17)
        bulk = np.unique(np.concatenate([bulk, np.clip(base.knots, bulk[0], bulk[-1])]))
        fitted = PiecewiseCubic.fit(lambda points: weight(points)[:, None], bulk, 1e-5)
        self._knots = np.unique(np.concatenate([base.knots, fitted.knots]))
        masses = self._integral(self._knots[:-1], self._knots[1:])
        self._cumulative = np.append(0, np.cumsum(masses))
        self.total = float(self._cumulative[-1])

    def _integral(self, low: Array, high: Array) -> Array:
        return self._base.expect(lambda points, _: self._weight(points), low, high)

    @property
    def knots(self) -> Array:
        return self._knots

    def below(self, points: Array) -> Array:
        flat = np.clip(np.ravel(points), self._knots[0], self._knots[-1])
        piece = np.searchsorted(self._knots, flat, side="right") - 1
        found = self._cumulative[piece] + self._integral(self._knots[piece], flat)
        return (found / self.total).reshape(np.shape(points))

    def mass(self, low: Array, high: Array) -> Array:
        # Past the knots only the sign matters, and the base distribution keeps it.
        found = super().mass(low, high)
        base = self._base.mass(low, high)
        return np.where(base < 1e-12, base * self._weight(np.fmax(low, self._knots[0])) / self.total, found)

    def density(self, points: Array) -> Array:
        return self._base.density(points) * self._weight(points) / self.total

    def quantile(self, levels: Array) -> Array:
        """Interpolates between the knots, which will do, since agents are drawn from the whole and not from a part."""
        return np.interp(levels, ratio(self._cumulative, self.total), self._knots)

    def underflows(self, low: Array, high: Array) -> Array:
        return self._base.underflows(low, high)
