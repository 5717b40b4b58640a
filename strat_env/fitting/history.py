"""A table's rows as a history of cut-offs, on the axis where higher is better. Refuses what cannot be fitted."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from strat_env.arrays import Array
from strat_env.estimation.bunching.cells import Histograms, Records
from strat_env.estimation.bunching.grid import Grid, tallied
from strat_env.estimation.bunching.surroundings import is_hole
from strat_env.files.rows import Rows
from strat_env.fitting.outcomes import KNOWN, Reading, Unseen, fates_of
from strat_env.fitting.periods import Periods

_FEWEST_PEOPLE, _FEWEST_NEAR, _FEWEST_CELLS = 100, 15, 10
_SELECTION = (
    "That cliff is selection, not gaming: the hole that gaming leaves is among the declined. Add their rows, with "
    "empty outcomes."
)


@dataclass(frozen=True)
class History:
    """Scores are mirrored by `sign` here, and back by `own`. The records keep only the outcomes that count.

    others: the cut-offs whose surroundings are left out.
    groups: each group's rows.
    fates: what became of each row, as `fates_of` tells it; None without outcomes.
    recorded: each row's outcome as the table has it, whether it counts or not.
    """

    records: Records
    sign: int
    periods: Periods
    others: Array
    grid: Grid
    groups: dict[str, Array]
    recorded: Array
    fates: Array | None = None
    unseen: Unseen = field(default_factory=Unseen)

    @classmethod
    def of(
        cls,
        rows: Rows,
        cutoff: float | None,
        others: Sequence[float],
        current: float | None,
        sign: int,
        reading: Reading,
    ) -> "History":
        """`cutoff` is None if the rows have their own."""
        kept = rows.counts * rows.weights > 0
        rows = replace(rows, **{name: column[kept] for name, column in vars(rows).items() if np.ndim(column)})
        if rows.people < _FEWEST_PEOPLE:
            raise ValueError(
                f"too few rows: the table has {rows.people} people, and a fit needs {_FEWEST_PEOPLE} at the very "
                "least. If a row stands for several, name that column with count (--count)."
            )
        scores, blank = sign * rows.scores, np.full(len(rows.scores), np.nan)
        faced = sign * (np.full(len(scores), cutoff) if rows.cutoffs is None else rows.cutoffs)
        periods = Periods.of(faced, rows.periods, rows.groups, None if current is None else sign * current)
        outcomes, losses, gains = (blank if own is None else own for own in (rows.outcomes, rows.losses, rows.gains))
        amounts = np.where(outcomes == 1, gains, losses)
        records = Records(scores, outcomes, periods.of_rows, rows.counts, rows.weights, amounts)
        also = sign * np.array(others, dtype=float)
        periods = replace(periods, cutoffs=_usable_cutoffs(records, periods.cutoffs, also, sign))
        named = np.unique(periods.cutoffs[~np.isnan(periods.cutoffs)])
        grid = Grid.over(scores, rows.counts, named, len(periods.cutoffs))
        history = cls(records, sign, periods, also, grid, _members(rows.groups), outcomes)
        history._require_both_sides()
        if rows.outcomes is None:
            return history
        fates = fates_of(records, periods.cutoffs, rows.ages, reading, grid)
        unseen = Unseen() if reading.unknown_outcomes == "random" else Unseen.of(records, fates, periods.cutoffs, grid)
        counted = replace(records, outcomes=np.where(fates == KNOWN, outcomes, np.nan))
        return replace(history, records=counted, fates=fates, unseen=unseen)

    def histograms(self, rows: Array | slice = slice(None)) -> Histograms:
        return Histograms.of(self.records.only(rows), self.grid, self.periods.cutoffs)

    @property
    def cutoffs(self) -> Array:
        """The cut-offs of the periods that had one, in the order of time."""
        return self.periods.cutoffs[~np.isnan(self.periods.cutoffs)]

    @property
    def offsets(self) -> Array:
        """How far each row is past its cut-off."""
        return self.records.scores - self.periods.cutoffs[self.records.periods]

    def own(self, score: float) -> float:
        """Returns a score in its own units."""
        return float(f"{self.sign * score:.12g}") + 0.0

    def written(self, score: float) -> str:
        return f"{self.own(score):.10g}"

    @property
    def worse(self) -> str:
        return "below" if self.sign > 0 else "above"

    def _require_both_sides(self) -> None:
        grid, records, offsets = self.grid, self.records, self.offsets
        if len(grid.widths) < _FEWEST_CELLS:
            raise ValueError(
                f"the score takes too few different values: most rows lie on {len(grid.widths) + 2} or fewer, and "
                f"telling a heap from the population's own shape takes {_FEWEST_CELLS + 2}"
            )
        for cutoff in np.unique(self.cutoffs):
            edge = float(grid.edge_of(cutoff))
            if _is_cliff(records.only(self.periods.cutoffs[records.periods] == cutoff), edge, grid):
                raise ValueError(
                    f"the table seems to hold only accepted rows: it has next to nobody {self.worse} the cut-off "
                    f"{self.written(cutoff)}, and many just past it. {_SELECTION}"
                )
        window = max(grid.bulk / 2, 3 * grid.step)
        declined = records.counts[(offsets < 0) & (offsets >= -window)].sum()
        accepted = records.counts[(offsets >= 0) & (offsets <= window)].sum()
        if min(declined, accepted) < _FEWEST_NEAR:
            raise ValueError(
                f"too few rows near the cut-off: within {window:.3g} of it, {declined:.0f} were declined and "
                f"{accepted:.0f} accepted, and a fit needs at least {_FEWEST_NEAR} on each side"
            )
        for cutoff in self.cutoffs[np.isin(grid.edge_of(self.cutoffs), grid.edges[[0, -1]])]:
            raise ValueError(
                f"the cut-off {self.written(cutoff)} is at the end of the scale, where scores heap whether or not "
                "anybody games them. Telling the two apart takes scores on both sides: give them as they were before "
                "they were capped."
            )


def _usable_cutoffs(records: Records, cutoffs: Array, others: Array, sign: int) -> Array:
    named = np.unique(cutoffs[~np.isnan(cutoffs)])
    if not len(named):
        raise ValueError("the column of cut-offs is empty in every row, so nobody had a cut-off to game")
    for other in others:
        if other in named:
            raise ValueError(f"{sign * other:g} is the cut-off itself: also_cutoff (--also-cutoff) is for the others")
        _require_inside(records.scores, other, False, sign)
    usable = cutoffs.copy()
    for cutoff in named:
        _require_inside(records.scores, cutoff, True, sign)
        heap = _heap_beside(records.only(cutoffs[records.periods] == cutoff), cutoff)
        if heap is not None:
            usable[cutoffs == cutoff], given, taken = heap, f"{sign * cutoff + 0.0:.10g}", f"{sign * heap + 0.0:.10g}"
            warnings.warn(
                f"the heap is at {taken}, and not at {given}. A cut-off is the worst score that is accepted, and "
                f"people act as if that were {taken}, so {taken} is taken as the cut-off.",
                stacklevel=2,
            )
    return usable


def _heap_beside(period: Records, cutoff: float) -> float | None:
    """Returns a heap on the score next to the cut-off, as when the rule is "above 640" and 640 was given."""
    values, people = tallied(period.scores, period.counts)
    first = int(values.searchsorted(cutoff))
    low, high = values[np.searchsorted(people.cumsum(), people.sum() * np.array([0.05, 0.95]))]
    start, stop = max(first - 4, 0), first + 5
    top = start + int(people[start:stop].argmax()) if start < len(people) else first
    is_beside = top == first - 1 or (top == first + 1 and values[first] == cutoff)
    if not is_beside or not 0 < top < len(values) - 1 or people[top] < 2 * np.sort(people[start:stop])[-2] + 20:
        return None
    offsets = values - values[top]
    for window in np.array([1 / 40, 1 / 12]) * (high - low):
        near = np.abs(offsets) <= max(window, 1.2 * max(offsets[top + 1], -offsets[top - 1]))
        if is_hole(people[near & (offsets < 0)].sum(), people[near & (offsets > 0)].sum(), errors=2):
            return float(values[top])
    return None


def _require_inside(scores: Array, cutoff: float, is_faced: bool, sign: int) -> None:
    low, high = scores.min(), scores.max()
    if low < cutoff <= high:
        return
    ends = " to ".join(f"{end + 0.0:.8g}" for end in sorted([sign * low, sign * high]))
    named = f"the cut-off {sign * cutoff + 0.0:.10g}"
    if 0 <= low - cutoff <= (high - low) / 20 and is_faced:
        raise ValueError(f"the table holds only accepted rows: its scores, {ends}, stop at {named}. {_SELECTION}")
    everyone = "every row is accepted" if cutoff <= low else "no row is accepted"
    raise ValueError(f"{named} is outside the data: the scores run from {ends}, so {everyone}. Check its units.")


def _is_cliff(period: Records, cutoff: float, grid: Grid) -> bool:
    """Tells whether nearly nobody was declined, though no heap holds them. A few exceptions do not hide that."""
    width = max(grid.bulk / 10, grid.step)
    places = np.floor((period.scores - cutoff) / width)
    declined, first, second, third = (period.counts[rows].sum() for rows in (places < 0, *(places == np.c_[:3])))
    on_it = period.counts[(places >= 0) & (period.scores < cutoff + (grid.unit or grid.step) / 2)].sum()
    has_heap = first > 1.6 * max(second, third) or on_it > first * (0.2 + grid.unit / width)
    return bool(first >= 50 and declined < first * (0.01 if has_heap else 0.25))


def _members(groups: Array | None) -> dict[str, Array]:
    if groups is None:
        return {}
    codes, names = pd.factorize(groups, sort=True)
    return {str(name): np.flatnonzero(codes == code) for code, name in enumerate(names)}
