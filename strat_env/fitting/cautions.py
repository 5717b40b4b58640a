"""Signs that a fit was asked the wrong question, or that its model does not suit the table.

What can be put right is put right, with a warning that says so. What would make the advice wrong is refused.
"""

import warnings
from dataclasses import replace

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation import maximise
from strat_env.estimation.bunching.evidence import Matches
from strat_env.estimation.bunching.families import NOBODY_MOVES, Bunching, Family, estimate, fitted
from strat_env.estimation.bunching.grid import tallied
from strat_env.estimation.bunching.model import CountFit, with_data
from strat_env.estimation.bunching.scan import find_heap, heap_in
from strat_env.estimation.bunching.surroundings import spikes, used_cells
from strat_env.fitting.history import History
from strat_env.fitting.odds import Odds
from strat_env.fitting.outcomes import YOUNG
from strat_env.fitting.summary import fitted_and_ungamed

_PRICE_OF_A_STEP = 6.0  # in log likelihood
# Of a cell's people. With fewer on any one score, the cell is the top of a heap or of a peak.
_LEAST_ON_A_FAVOURITE = 0.15
# Gaming with a larger p-value than this is too slight to move the advice.
_CLEARLY_GAMED = 1e-3
# With a smaller one, the hole is on the declined side.
_BEYOND_DOUBT = 1e-12
# A hole and a heap the other way round with a larger one may be a bump of the population's own.
_CLEARLY_TURNED = 1e-8


def checked_bunching(history: History, all_applicants: bool) -> Bunching:
    """Fits the whole table's counts, without favourite values and the surroundings of other cut-offs."""
    data = history.histograms()
    data = data.only(~_favourites(history, spikes(data)))
    bunching = estimate(data.only(used_cells(data, history.others)))
    _require_upright(history, bunching)
    other = _other_heap(bunching)
    if other is not None:
        at = history.written(other)
        warnings.warn(
            f"the table also shows a hole and a heap at {at}, so its surroundings are left out, as with also_cutoff "
            f"(--also-cutoff {at}). If that is the cut-off, give it as such.",
            stacklevel=2,
        )
        bunching = estimate(data.only(used_cells(data, np.append(history.others, other))))
    doubt = None if all_applicants else _missing_rows(bunching)
    if doubt and history.fates is not None and bunching.p_value < _CLEARLY_GAMED:
        raise ValueError(f"{doubt} If the table does hold everyone who applied, say so with --all-applicants.")
    if caution := doubt or _at_a_bound(bunching):
        warnings.warn(caution, stacklevel=2)
    return bunching


def check_odds(history: History, odds: Odds) -> None:
    """Refuses outcomes that cannot carry a recommendation, and warns if the latest period has none."""
    chances, records, periods = odds.likeliest.prediction, history.records, history.periods
    known, middles = chances.counts.data.known, history.grid.middles
    trends = [
        np.cov(middles, own, aweights=weights, ddof=0)[0, 1] * weights.sum()
        for own, weights in zip(chances.of_all, known, strict=True)
        if weights.any()
    ]
    if sum(trends) < 0:
        raise ValueError(
            "the score seems to run the wrong way: good outcomes are rarer at better scores. Name the good outcome "
            f"with positive_label (--positive-label), or {_turn(history)}."
        )
    if not periods.is_ordered and odds.drifts:
        raise ValueError(
            "the odds differ from one cut-off to another, and the rows do not tell which cut-off is the latest. Name a "
            "column of dates with period (--period), or today's cut-off with current (--current). If the cut-offs are "
            "in use side by side, name their column with group (--group)."
        )
    if known[periods.latest].any():
        return
    young = periods.latest[records.periods] & (history.fates == YOUNG)
    cells = np.clip(history.grid.place_of(records.scores[young]) - 1, 0, len(middles) - 1)
    due = records.counts[young] @ (1 - chances.means[records.periods[young], cells])
    seen = records.counts[young] @ (history.recorded[young] == 0)
    if seen > due + 3 * np.sqrt(due):
        raise ValueError(
            f"the latest period has no final outcomes, and is worse than those before: it has {seen:,.0f} bad outcomes "
            f"already, where they would lead to {due:,.0f} in the end. Define the outcome at an age that it has "
            "reached, and give that age as matures_at (--matures-at)."
        )
    warnings.warn(
        "the latest period has no final outcomes, so its odds are those of the last period that has. The intervals "
        "allow for as much drift as the earlier periods show.",
        stacklevel=2,
    )


def _turn(history: History) -> str:
    return f"{'leave out' if history.sign < 0 else 'set'} lower_is_better (--lower-is-better)"


def _favourites(history: History, spiked: Array) -> Array:
    """Returns which of these cells owe their spike to one score that nobody named, and warns of each."""
    found = spiked & ~np.isin(history.grid.edges[:-1], history.grid.possible(history.others))
    for cell in np.flatnonzero(found):
        own = history.records.only(history.grid.place_of(history.records.scores) == cell + 1)
        values, people = tallied(own.scores, own.counts)
        found[cell] = people.max() > _LEAST_ON_A_FAVOURITE * people.sum()
        if found[cell]:
            warnings.warn(
                f"there is a heap at {history.written(values[people.argmax()])} with no hole beside it, as when "
                "missing scores are filled in with one value. It is not taken for gaming, and its rows are left out "
                "of the fit.",
                stacklevel=2,
            )
    return np.asarray(found)


def _other_heap(bunching: Bunching) -> float | None:
    data = bunching.best.prediction.data
    # With the fitted moves undone, all periods look alike.
    fitted_people, ungamed = fitted_and_ungamed([bunching.best])
    undone = np.maximum(ungamed, 1e-300) / fitted_people
    kept = np.asarray((data.used & (np.abs(np.log(undone)) < 0.2)).all(axis=0))
    pooled = replace(
        data,
        cutoffs=np.array([np.nan]),
        people=(data.people * np.minimum(undone, 2)[..., None]).sum(axis=0, keepdims=True),
        tails=data.tails.sum(axis=0, keepdims=True),
        design_effects=data.design_effects.mean(axis=0, keepdims=True),
        used=kept[None],
    )
    heap = heap_in(pooled) if kept.sum() >= len(kept) / 2 else None
    if heap is None or np.nanmin(np.abs(heap.cutoff - data.cutoffs)) < data.grid.step / 2:
        return None
    # Where people's reaches are unlike the model's, the hole has a step in it. That step does not stand out as a heap.
    behaviour, cell = bunching.best.prediction.behaviour, data.grid.edges.searchsorted(heap.cutoff)
    (below, above), offsets = behaviour.footprint, heap.cutoff - data.cutoffs
    is_near = bunching.family and ((offsets > -below - 2 * behaviour.reach) & (offsets < above + behaviour.reach)).any()
    stands_out = data.totals[:, cell].sum() > 1.5 * np.maximum(ungamed, fitted_people)[:, cell].sum()
    return heap.cutoff if stands_out or not is_near else None


def _require_upright(history: History, bunching: Bunching) -> None:
    if bunching.p_value < _BEYOND_DOUBT:
        return
    heap = find_heap(history.records.scores, history.records.counts, lower_is_better=True)
    if (
        heap
        and heap.p_value < min(bunching.p_value, _CLEARLY_TURNED)
        and np.abs(heap.cutoff - history.cutoffs).min() <= 2 * history.grid.step
    ):
        raise ValueError(
            f"the heap at {history.written(heap.cutoff)} has its hole on the better side, so the score seems to run "
            f"the other way: {_turn(history)}."
        )


def _missing_rows(bunching: Bunching) -> str | None:
    """Gaming takes people from near the cut-off and gives them back past it. Missing rows leave a lasting step."""
    if not bunching.family:
        return None
    best, expected = bunching.best, bunching.best.prediction
    # Only gaming from far away can pass for a step.
    is_far = expected.behaviour.reach > expected.grid.bulk / 4
    step_instead = is_far and _with_step(best, NOBODY_MOVES) < best.objective + _PRICE_OF_A_STEP
    lacks_its_heap = (expected.data.observed < expected.means / 2 - 50)[expected.reported > 2 * expected.people].any()
    if not (step_instead or lacks_its_heap or _with_step(best, bunching.family) < best.objective - _PRICE_OF_A_STEP):
        return None
    return (
        "the table looks as if some of the declined were missing from it. If they are, the step at the cut-off is "
        "selection, and the gaming is overstated: add those rows, or weigh up the declined (--weight)."
    )


def _with_step(best: CountFit, family: Family) -> float:
    """Returns the least objective if only a part of the declined were recorded; infinite if that part is nearly all."""
    data = best.prediction.data
    offsets = (data.grid.middles - data.cutoffs[:, None]) / data.grid.step
    declined, before, after = offsets < 0, abs(offsets + 2) < 2, abs(offsets - 3) < 2
    log_part = np.log((data.observed[before].sum() + 1) / (data.observed[after].sum() + 1))
    fit = fitted(best, family, tolerance=np.inf)
    for _ in range(6):
        # A larger design effect lowers what is expected of a cell.
        factors = np.exp(-log_part * declined)
        thinned = replace(data, design_effects=data.design_effects * factors, people=data.people * factors[..., None])
        fit = maximise(with_data(fit, thinned), tolerance=0.1)
        log_part += float(np.clip(Matches.of(fit, 1.0 * declined[None]).shares[0], -1, 1))
    return fit.objective if log_part < -0.15 else np.inf


def _at_a_bound(bunching: Bunching) -> str | None:
    expected = bunching.best.prediction
    grid, reach = expected.grid, expected.behaviour.reach
    if bunching.family and reach > min(0.98 * grid.longest_reach, np.nanmax(expected.data.cutoffs) - grid.edges[0]):
        return (
            "the hole has no far edge within the scores, so the reach is only a lower bound, and what looks like "
            "gaming may be the population's own shape."
        )
    if bunching.family and reach < 1.02 * grid.step:
        return (
            f"the hole is no wider than {grid.step:g}, the width in which scores are counted, so the reach is only an "
            "upper bound. The heap may be a favourite value to which scores are rounded, and not gaming."
        )
    return None
