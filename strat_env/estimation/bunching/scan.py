"""A quick look for a hole and a heap at a score that nobody has named."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from strat_env.arrays import Array, floats
from strat_env.estimation import maximise
from strat_env.estimation.bunching import evidence
from strat_env.estimation.bunching.behaviour import Behaviour
from strat_env.estimation.bunching.cells import Histograms, Records
from strat_env.estimation.bunching.families import richest_fit
from strat_env.estimation.bunching.grid import Grid
from strat_env.estimation.bunching.model import CountFit, starting_point, with_data

# After allowing for every score that was tried.
_LEVEL = 0.01
_FEWEST_PEOPLE, _FEWEST_CELLS = 100, 12
# Cut-offs are looked for among the middle scores, with this share of the people left on either side.
_OUTSIDE = 0.01
# A spike with no hole beside it is a favourite value, not gaming. In standard errors.
_LEAST_HOLE = 2.0


@dataclass(frozen=True)
class Heap:
    """A heap with a hole beside it. `cutoff` is in the score's own units."""

    cutoff: float
    p_value: float


def find_heap(scores: ArrayLike, counts: ArrayLike | None = None, lower_is_better: bool = False) -> Heap | None:
    """Returns the likeliest old cut-off, if the table shows one beyond reasonable doubt."""
    sign = -1 if lower_is_better else 1
    people = np.ones(np.shape(scores)) if counts is None else floats(counts)
    upright, people = sign * floats(scores)[people > 0], people[people > 0]
    if people.sum() < _FEWEST_PEOPLE or not np.ptp(upright):
        return None
    grid, blank = Grid.over(upright, people, np.empty(0)), np.full(len(upright), np.nan)
    if len(grid.widths) < _FEWEST_CELLS:
        return None
    records = Records(upright, blank, np.zeros(len(people), dtype=int), people, np.ones(len(people)), blank)
    heap = heap_in(Histograms.of(records, grid, blank[:1]))
    return heap and replace(heap, cutoff=float(f"{sign * heap.cutoff:.10g}") + 0.0)


def heap_in(data: Histograms) -> Heap | None:
    """Does the same for histograms of one period, which has no cut-off."""
    grid, ungamed = data.grid, maximise(starting_point(data), tolerance=0.1)
    below = (data.tails[0, 0].sum() + np.cumsum(data.totals[0]) - data.totals[0]) / data.sizes[0]
    places = np.flatnonzero((below > _OUTSIDE) & (below < 1 - _OUTSIDE) & data.used[0])
    places = places[(places >= 3) & (places < len(below) - 2)]
    if not len(places):
        return None
    behaviours = evidence.typical_behaviours(grid, reaches=5)
    scores = [evidence.Matches.of(ungamed, _slid(grid, behaviour, places)[:, None]).scores for behaviour in behaviours]
    kind, place = np.unravel_index(np.argmax(scores), np.shape(scores))
    cutoff = float(grid.edges[places[place]])
    named = with_data(ungamed, replace(data, cutoffs=np.array([cutoff])))
    gamed, dispersion = richest_fit(named, [behaviours[kind]._replace(strategic=0.3)])
    p_value = evidence.tested(gamed, dispersion)[1] * len(places)
    return Heap(cutoff, p_value) if p_value < _LEVEL and _hole(gamed, named) > _LEAST_HOLE else None


def _slid(grid: Grid, behaviour: Behaviour, places: Array) -> Array:
    """Returns the pattern on a flat density, moved to each of these cells."""
    cells = len(grid.widths)
    even = replace(grid, edges=grid.step * np.arange(-cells, cells + 1))
    change = evidence.pattern(even, np.ones(2 * cells), behaviour, 0.0)
    return change[cells + np.arange(cells) - places[:, None]]


def _hole(gamed: CountFit, ungamed: CountFit) -> float:
    """Returns the evidence from the cells that lose people, with those that gain left out."""
    data = ungamed.prediction.data
    change = evidence.pattern(data.grid, ungamed.prediction.people[0], gamed.prediction.behaviour, data.cutoffs[0])
    rest = maximise(with_data(ungamed, data.only(change < 0.1 * change.max())), tolerance=0.1)
    return float(evidence.Matches.of(rest, change[None, None]).scores[0])
