"""A table as histograms, one for each period. After this step the number of rows costs nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation.bunching.grid import Grid

# The last axis of a histogram.
BAD, GOOD, UNKNOWN = range(3)


@dataclass(frozen=True)
class Records:
    """A table's columns. An unknown outcome is NaN, and periods are numbered from 0 in the order of time.

    `amounts` has the gain of a row with a good outcome, and the loss of one with a bad outcome.
    """

    scores: Array
    outcomes: Array
    periods: Array
    counts: Array
    weights: Array
    amounts: Array

    def only(self, rows: Array | slice) -> "Records":
        return Records(*(column[rows] for column in vars(self).values()))

    @property
    def masses(self) -> Array:
        return self.counts * self.weights


@dataclass(frozen=True)
class Histograms:
    """Each array has the periods first. A period has one cut-off, or NaN for none.

    `people` is by cell and outcome, and `tails` by tail and outcome. `design_effects` is how many of a cell's people
    make one observation, which is 1 unless there are weights. Only `used` cells are fitted.
    """

    grid: Grid
    cutoffs: Array
    people: Array
    tails: Array
    design_effects: Array
    used: Array

    @classmethod
    def of(cls, records: Records, grid: Grid, cutoffs: Array) -> "Histograms":
        shape = len(cutoffs), len(grid.edges) + 1, 3
        outcomes = np.nan_to_num(records.outcomes, nan=UNKNOWN).astype(int)
        slots = np.ravel_multi_index((records.periods, grid.place_of(records.scores), outcomes), shape)
        masses = records.masses
        people, squares = (
            np.bincount(slots, amounts, np.prod(shape)).reshape(shape) for amounts in (masses, masses * records.weights)
        )
        # Kish's effective size, cell by cell. One average row is added, so that an empty cell has a value too.
        typical = masses.sum() / records.counts.sum()
        effects = (squares.sum(axis=-1) + typical * squares.sum() / people.sum()) / (people.sum(axis=-1) + typical)
        edges = np.full(len(cutoffs), np.nan)
        edges[~np.isnan(cutoffs)] = grid.edge_of(cutoffs[~np.isnan(cutoffs)])
        used = np.ones((len(cutoffs), len(grid.widths)), dtype=bool)
        return cls(grid, edges, people[:, 1:-1], people[:, [0, -1]], effects[:, 1:-1], used)

    def only(self, cells: Array) -> "Histograms":
        return replace(self, used=self.used & cells)

    @cached_property
    def distinct_cutoffs(self) -> tuple[Array, Array]:
        """The different cut-offs, and the place of each period's among them."""
        return np.unique(self.cutoffs, return_inverse=True)

    @cached_property
    def totals(self) -> Array:
        return self.people.sum(axis=-1)

    @cached_property
    def sizes(self) -> Array:
        """The number of people in each period."""
        return self.totals.sum(axis=1) + self.tails.sum(axis=(1, 2))

    @cached_property
    def observed(self) -> Array:
        """The effective number of people in each cell."""
        return self.totals / self.design_effects

    @cached_property
    def known(self) -> Array:
        """The number of people in each cell whose outcome is known."""
        return self.people[..., :UNKNOWN].sum(axis=-1)

    @cached_property
    def accepted(self) -> Array:
        """Whether each cell meets its period's cut-off. Without a cut-off, all do."""
        return ~(self.grid.middles < self.cutoffs[:, None])
