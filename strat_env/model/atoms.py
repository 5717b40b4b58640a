"""One label's rows of a table, as a distribution with an atom at each distinct score."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from strat_env.arrays import Array, ratio
from strat_env.model.distributions import Distribution
from strat_env.numerics.quadrature import Integrand, panels

_TERMS_AT_ONCE = 200_000
_WORTH_CONDENSING = 2000


class Atoms(Distribution):
    table_tolerances = (5e-7, 5e-7)

    def __init__(self, values: Array, masses: Array) -> None:
        """Takes `values` that are sorted and distinct."""
        self.values = values
        self.masses = masses / masses.sum()
        # Summed before scaling, so that counts of rows stay whole and tied risks stay tied.
        running = np.append(0, np.cumsum(masses))
        self._cumulative = running / running[-1]

    @classmethod
    def of(cls, scores: Array, weights: Array) -> "Atoms":
        if not weights.sum() > 0:
            return cls(np.zeros(1), np.ones(1))  # a label that a group lacks; its share is 0
        values, position = np.unique(scores[weights > 0], return_inverse=True)
        return cls(values, np.bincount(position, weights[weights > 0]))

    @property
    def atom_values(self) -> Array:
        return self.values

    @cached_property
    def knots(self) -> Array:
        """The ends, and the atoms heavy enough to put a visible kink into an integral."""
        return np.unique(np.concatenate([self.values[[0, -1]], self.values[self.masses > 2e-3]]))

    def below(self, points: Array) -> Array:
        return self._cumulative[np.searchsorted(self.values, points)]

    def density(self, points: Array) -> Array:
        position = np.minimum(np.searchsorted(self.values, points), len(self.values) - 1)
        return np.where(self.values[position] == points, self.masses[position], 0)

    def slope(self, points: Array) -> Array:
        return np.full(np.shape(points), np.nan)

    def quantile(self, levels: Array) -> Array:
        return self.values[np.searchsorted(self._cumulative[1:-1], levels, side="right")]

    def expect(self, integrand: Integrand, low: Array, high: Array, cuts: Array | None = None) -> Array:
        first, last = np.searchsorted(self.values, low), np.searchsorted(self.values, high)
        return _sum_ranges(integrand, self.values, self.masses, np.arange(len(low)), first, last, len(low))

    def reweighted(self, weight: Callable[[Array], Array]) -> tuple[float, Distribution]:
        masses = self.masses * weight(self.values)
        return float(masses.sum()), Atoms.of(self.values, masses)

    @cached_property
    def _condensed(self) -> Distribution:
        return self if len(self.values) < _WORTH_CONDENSING else _Condensed(self)

    def condensed(self) -> Distribution:
        return self._condensed


class _Condensed(Atoms):
    """Integrates in about √rows terms.

    The atoms are grouped into cells. A cell that lies wholly inside an interval counts as two atoms with
    the same first three moments (a Gauss rule); the cells at the interval's ends count atom by atom.
    """

    def __init__(self, whole: Atoms) -> None:
        values, masses = whole.values, whole.masses
        self.values, self.masses, self._cumulative = values, masses, whole._cumulative
        levels = np.linspace(0, 1, max(100, int(len(values) ** 0.5 / 2)))
        central = whole.quantile(np.array([0.005, 0.995]))
        by_width = [low + (high - low) * levels for low, high in (values[[0, -1]], central)]
        edges = np.concatenate([whole.quantile(levels), *by_width])
        self._bounds = np.unique(np.append(np.searchsorted(values, edges), [0, len(values)]))
        starts, sizes = self._bounds[:-1], np.diff(self._bounds)
        self._widths = values[self._bounds[1:] - 1] - values[starts]
        mass = np.add.reduceat(masses, starts)
        mean = np.add.reduceat(masses * values, starts) / mass
        offsets = values - np.repeat(mean, sizes)
        variance = np.add.reduceat(masses * offsets**2, starts) / mass
        lean = ratio(np.add.reduceat(masses * offsets**2 * offsets, starts) / mass, 2 * variance)
        half = np.sqrt(lean**2 + variance)
        upper_share = np.where(half > 0, ratio(half - lean, 2 * half), 0.5)
        nodes = np.column_stack([mean + lean - half, mean + lean + half])
        nodes = np.clip(nodes, values[starts, None], values[self._bounds[1:] - 1, None])
        self._all_values = np.append(values, nodes)
        self._all_masses = np.append(masses, mass[:, None] * np.column_stack([1 - upper_share, upper_share]))

    def condensed(self) -> Distribution:
        return self

    def expect(self, integrand: Integrand, low: Array, high: Array, cuts: Array | None = None) -> Array:
        if cuts is not None:
            # A cut matters only where the integrand bends within a few cells.
            cuts = np.sort(np.clip(cuts, self.values[0], self.values[-1]), axis=1)
            cell = np.searchsorted(self.values[self._bounds[:-1]], cuts, side="right") - 1
            gaps = np.diff(cuts, axis=1, prepend=-np.inf, append=np.inf)
            gap = np.minimum(gaps[:, 1:], gaps[:, :-1])
            cuts = np.where(gap < 4 * self._widths[cell], cuts, -np.inf)
        totals = np.zeros(len(low))
        for owner, starts, ends in panels(low, high, np.empty(0), cuts):
            first, last = np.searchsorted(self.values, starts), np.searchsorted(self.values, ends)
            first_cell = np.searchsorted(self._bounds, first)
            last_cell = np.maximum(np.searchsorted(self._bounds, last, side="right") - 1, first_cell)
            rows = len(self.values)
            begin = [first, rows + 2 * first_cell, self._bounds[last_cell]]
            stop = [np.minimum(self._bounds[first_cell], last), rows + 2 * last_cell, last]
            ranges = np.tile(owner, 3), np.concatenate(begin), np.concatenate(stop)
            totals += _sum_ranges(integrand, self._all_values, self._all_masses, *ranges, len(low))
        return totals


def _sum_ranges(
    integrand: Integrand, values: Array, masses: Array, owner: Array, first: Array, last: Array, size: int
) -> Array:
    """Adds mass × integrand over each range of atoms [first, last) to its owner's total."""
    filled = last > first
    owner, first, lengths = owner[filled], first[filled], (last - first)[filled]
    totals = np.zeros(size)
    batch_of = np.cumsum(lengths) // _TERMS_AT_ONCE
    for batch in np.split(np.arange(len(owner)), np.flatnonzero(np.diff(batch_of)) + 1):
        if len(batch):
            starts = np.cumsum(lengths[batch]) - lengths[batch]
            atoms = np.arange(lengths[batch].sum()) + np.repeat(first[batch] - starts, lengths[batch])
            terms = masses[atoms] * integrand(values[atoms], np.repeat(owner[batch], lengths[batch]))
            totals += np.bincount(owner[batch], np.add.reduceat(terms, starts), size)
    return totals
