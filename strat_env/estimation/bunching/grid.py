"""The cells in which scores are counted.

A whole score k stands for the cell [k, k + 1), so it is accepted under the same cut-offs as that cell.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from strat_env.arrays import Array

# A score this near below an edge, as a share of a cell, has only been rounded off it.
_ROUNDING = 1e-4
_TAIL = 0.001
_FEWEST_CELLS, _MOST_CELLS, _CELLS_BESIDE = 24, 480, 10
# With many periods the cells get wider, which bounds the work.
_MOST_CELLS_OF_ALL_PERIODS, _FEWEST_CELLS_OF_A_PERIOD = 1500, 90


@dataclass(frozen=True)
class Grid:
    """Cells over the bulk of the scores, with an edge at each cut-off. A tail lies beyond either end.

    unit: the step between possible scores, or 0 if they are continuous or unevenly spaced.
    marks: the possible scores if they are unevenly spaced, as points out of 70 are when written in percent.
    bulk: the width of the middle 90% of the scores.
    tail_ends: where the two tails end.
    """

    edges: Array
    unit: float
    marks: Array | None
    median: float
    bulk: float
    tail_ends: tuple[float, float]

    @classmethod
    def over(cls, scores: Array, counts: Array, cutoffs: Array, periods: int = 1) -> "Grid":
        values, people = tallied(scores, counts)
        unit, total = _unit_of(values), people.sum()
        tail = max(_TAIL, min(2.5 / total, 0.02))
        levels = total * np.array([tail, 0.05, 0.5, 0.95, 1 - tail])
        low, lower, median, upper, high = values[np.searchsorted(np.cumsum(people), levels)]
        far = 2 * (upper - lower) or np.inf
        low, high = max(low, lower - far), min(high, upper + far)
        marks = values if not unit and _are_marks(people[(values >= lower) & (values <= upper)]) else None
        fixed = _possible(cutoffs, values[0], unit, marks) if len(cutoffs) else values[[np.argmax(people)]]
        span = max(high, fixed.max()) - min(low, fixed.min())
        # A cut-off near one end of skewed scores needs finer cells, or its hole would have none.
        beside = min(fixed.min() - low, high - fixed.max()) if len(cutoffs) else span
        cells = max(1.5 * total**0.45, min(_CELLS_BESIDE * span / max(beside, span / 1e3), total / 20))
        # A small table's best evidence is how sharp its heap is, which wide cells would hide.
        fewest = _FEWEST_CELLS * (2 if len(cutoffs) else 1)
        most = np.clip(_MOST_CELLS_OF_ALL_PERIODS / periods, _FEWEST_CELLS_OF_A_PERIOD, _MOST_CELLS)
        step = round_step(span / np.clip(cells, fewest, most), unit)
        if len(cutoffs) and step == 2 * unit and span / unit <= most * 1.2:
            step = unit  # a score that is hard to get is seen only with a cell for each score
        if len(cutoffs):
            low = min(low, max(fixed.min() - 8 * step, values[0]))
            high = max(high, min(fixed.max() + 8 * step, values[-1]))
        # The extreme scores stay in the tails: a floor or a ceiling gathers people as no smooth curve does.
        if marks is None:
            edges = _even_edges(low, high, step, fixed)
        else:
            edges = _edges_on_marks(marks[(marks > low) & (marks <= high)], step, fixed)
        if step == unit and len(edges) > 2:
            edges = _without_impossible(edges, values, people, fixed)
        tail_ends = _tail_ends(edges, values, people, step, unit)
        return cls(edges, unit, marks, float(median), float(upper - lower), tail_ends)

    @cached_property
    def all_edges(self) -> Array:
        return np.concatenate([self.tail_ends[:1], self.edges, self.tail_ends[1:]])

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    @cached_property
    def middles(self) -> Array:
        return self.edges[:-1] + self.widths / 2

    @cached_property
    def step(self) -> float:
        return float(np.median(self.widths))

    @property
    def span(self) -> float:
        return float(self.edges[-1] - self.edges[0])

    @property
    def longest_reach(self) -> float:
        """A hole much wider than this could not be told from the population's own shape."""
        return max(0.8 * self.bulk, self.span / 5, 3 * self.step)

    def edge_of(self, cutoffs: Array) -> Array:
        """Returns the edge from which each cut-off accepts."""
        return self.edges[np.searchsorted(self.edges, cutoffs - _ROUNDING * self.step)]

    def possible(self, cutoffs: Array) -> Array:
        """Returns the lowest possible score that each cut-off accepts."""
        return _possible(cutoffs, self.edges[0], self.unit, self.marks)

    def place_of(self, scores: Array) -> Array:
        """Returns 0 for a score in the lower tail, then a number for each cell, and then one for the upper tail."""
        return np.searchsorted(self.edges, scores + _ROUNDING * (self.unit or self.step))

    @cached_property
    def round_cells(self) -> Array:
        """Whether each cell holds a multiple of 2, of 5, of 10, and so on, with a column for each."""
        moduli = np.outer(10.0 ** (np.floor(np.log10(self.step)) + np.arange(3)), [1, 2, 2.5, 3, 5, 6]).ravel()
        moduli = moduli[(moduli > 1.5 * self.step) & (moduli < self.span / 3)]
        if self.unit:
            moduli = moduli[np.abs(moduli / self.unit - np.round(moduli / self.unit)) < _ROUNDING]
        shifted = self.edges - _ROUNDING * (self.unit or self.step)
        return np.diff(np.floor(shifted[:, None] / moduli), axis=0) > 0

    @cached_property
    def unevenness(self) -> Array:
        """The log of each cell's width over its neighbours'. A mark need not be commoner for having a gap after it."""
        if self.marks is None and self.step != self.unit:
            return np.zeros(len(self.widths))
        return np.log(self.widths / gaussian_filter1d(self.widths, 3))


def tallied(scores: Array, counts: Array) -> tuple[Array, Array]:
    """Returns the different scores in order, and the number of people who have each."""
    values, which = np.unique(scores, return_inverse=True)
    return values, np.bincount(which, counts)


def _are_marks(people: Array) -> bool:
    """Tells whether the scores, which this many people have each, are a few that recur."""
    return bool(len(people) <= 20 * _MOST_CELLS and np.median(people) >= 3)


def _even_edges(low: float, high: float, step: float, fixed: Array) -> Array:
    first, last = np.floor((np.array([low, high]) - fixed[-1]) / step + _ROUNDING)
    edges = fixed[-1] + step * np.arange(first + 1, last + 1)
    return np.union1d(edges[np.abs(edges[:, None] - fixed).min(axis=1) > step / 2 - step * _ROUNDING], fixed)


def _edges_on_marks(marks: Array, step: float, fixed: Array) -> Array:
    """Gives every cell the same number of marks. A long gap, such as an empty hole, is split evenly."""
    marks = np.union1d(marks, fixed)
    if len(marks) < 2:
        return marks
    usual = np.median(np.diff(marks))
    splits = np.where(np.diff(marks) > 1.8 * usual, np.round(np.diff(marks) / usual), 1)
    places = np.append(0, np.cumsum(splits))
    each, anchor = max(step // usual, 1), places[marks.searchsorted(fixed[-1])]
    return np.union1d(np.interp(np.arange(anchor % each, places[-1] + 1, each), places, marks), fixed)


def _unit_of(values: Array) -> float:
    if len(values) < 2 or np.ptp(values) > 1e7 * np.diff(values).min():
        return 0.0
    unit = np.ptp(values) / np.round(np.diff(values) / np.diff(values).min()).sum()
    steps = (values - values[0]) / unit
    if np.abs(steps - np.round(steps)).max() > 0.01:
        return 0.0
    plain = float(f"{unit:.3g}")
    return plain if abs(plain / unit - 1) < 1e-6 else float(unit)


def _possible(cutoffs: Array, origin: float, unit: float, marks: Array | None) -> Array:
    if marks is not None:
        above = marks.searchsorted(cutoffs - _ROUNDING * np.diff(marks).min())
        return np.where(above < len(marks), marks[np.minimum(above, len(marks) - 1)], cutoffs)
    if not unit:
        return cutoffs
    steps = (cutoffs - origin) / unit
    return np.where(np.abs(steps - np.round(steps)) < 0.01, cutoffs, origin + unit * np.ceil(steps))


def round_step(wanted: float, unit: float) -> float:
    """Returns 1, 2 or 5 times a power of ten, in units."""
    base = unit or 10 ** np.floor(np.log10(wanted or 1))
    choices = base * np.outer(10.0 ** np.arange(8), [1, 2, 5]).ravel()
    return float(choices[np.argmin(np.abs(np.log(choices / (wanted or base))))])


def _without_impossible(edges: Array, values: Array, people: Array, cutoffs: Array) -> Array:
    """A score that nobody has, between two that many have, cannot be got: its cell joins the one below.

    A gap that ends at a cut-off may be the hole, so it stays unless there are others as long.
    """
    step = np.median(np.diff(edges))
    gaps = np.diff(values)
    closed = (gaps > 1.5 * step) & (np.minimum(people[:-1], people[1:]) >= 25)
    at_cutoff = np.abs(values[1:, None] - cutoffs).min(axis=1) < step / 2
    closed &= ~at_cutoff | (gaps < gaps[closed & ~at_cutoff].max(initial=0) + step / 2)
    below = np.clip(np.searchsorted(values, edges + step / 2) - 1, 0, len(gaps) - 1)
    inside = closed[below] & (edges > values[below] + step / 2) & (edges < values[below + 1] - step / 2)
    return edges[~inside | np.isin(edges, cutoffs)]


def _tail_ends(edges: Array, values: Array, people: Array, step: float, unit: float) -> tuple[float, float]:
    """A tail is spread evenly, about as far out as its people are. Wild outliers do not stretch it."""
    depths = []
    for beyond in (edges[0] - values, values + unit - edges[-1]):
        out = beyond > _ROUNDING * step
        mean = np.average(np.minimum(beyond[out], np.ptp(edges) / 4), weights=people[out]) if out.any() else step
        depths.append(max(min(2 * mean, beyond.max()), unit or step))
    return float(edges[0] - depths[0]), float(edges[-1] + depths[1])
