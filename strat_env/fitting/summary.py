"""From fits and their refits to figures with intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from strat_env.arrays import Array
from strat_env.decision.result import Estimate
from strat_env.decision.uncertainty import LEVELS
from strat_env.estimation import Counts
from strat_env.estimation.bunching.cells import GOOD
from strat_env.estimation.bunching.evidence import LEVEL
from strat_env.estimation.bunching.model import CountFit, dispersion_of
from strat_env.fitting.cohorts import FittedPart
from strat_env.fitting.history import History
from strat_env.fitting.result import Gaming, HeapOutcomes, Period

_FEWEST_MOVERS = 10


def gaming_of(part: FittedPart, groups: Sequence[FittedPart] = ()) -> Gaming:
    """With `groups`, the share that crossed is theirs together, and gaming in only one of them is reported too."""
    gamed = [own for own in groups if own.bunching.family]
    if gamed and not part.bunching.family:
        part = min(gamed, key=lambda own: own.bunching.p_value)
    bunching = part.bunching
    behaviours = [applicants.behaviour for applicants in part.applicants]

    def figure(name: str, needs: str) -> Estimate | None:
        """Sigma and the margin mean nothing in a refit without noisy people."""
        values = [getattr(own, name) for own in behaviours if own.noisy_part or name not in ("sigma", "margin")]
        return with_interval(values) if needs in bunching.family else None

    fits = list(zip(*(own.applicants for own in groups or [part]), strict=True))
    crossed = with_interval([sum(own.crossed for own in fit) / sum(own.people.sum() for own in fit) for fit in fits])
    is_past_the_cell = behaviours[0].overshoot > bunching.best.prediction.grid.step / 2
    return Gaming(
        gaming_detected=bool(bunching.p_value < LEVEL and crossed.estimate),
        p_value=bunching.p_value,
        crossed=crossed,
        reach=figure("reach", "log_reach"),
        rational_share=figure("rational", "strategic"),
        noisy_share=figure("noisy", "noisy_part"),
        sigma=figure("sigma", "log_blur"),
        margin=figure("margin", "caution"),
        benefit_spread=figure("spread", "spread"),
        overshoot=figure("overshoot", "excess") if is_past_the_cell else None,
    )


def with_interval(values: ArrayLike) -> Estimate:
    """The first is the estimate. A further refit would fall between the ends 95% of the time, however few there are."""
    estimate, *refits = np.asarray(values, dtype=float).tolist()
    low, high = np.quantile(refits or [estimate], LEVELS, method="weibull").tolist()
    return Estimate(estimate, min(low, estimate), max(high, estimate))


def heap_outcomes(whole: FittedPart) -> HeapOutcomes | None:
    """Returns None unless the outcomes of a fair number of those who crossed are known."""
    assert whole.odds is not None
    chances = whole.odds.likeliest.prediction
    counts, data = chances.counts, chances.counts.data
    both = np.dstack([counts.people, counts.people * chances.of_all])
    arrived = np.array([moves.arriving(own) for moves, own in zip(counts.moves, both, strict=True)])
    # The part of each accepted cell's people that moved there.
    parts = arrived[..., 0] / counts.reported * data.accepted * data.used
    movers = parts * data.known
    if (parts * movers / data.design_effects).sum() < _FEWEST_MOVERS:
        return None
    origins = arrived[..., 1] / np.maximum(arrived[..., 0], 1e-300)
    of_origin, if_real = (float(np.average(rates, weights=movers)) for rates in (origins, chances.of_all))
    # What is left of the cells' outcomes after those who were there anyway, weighted to the cells with most movers.
    expected = data.known * (chances.of_all + parts * (origins - chances.of_all))
    surplus = (parts * (data.people[..., GOOD] - expected)).sum() / (parts * movers).sum()
    return HeapOutcomes(
        observed=float(np.clip(of_origin + surplus, 0, 1)),
        of_origin=of_origin,
        if_real=if_real,
        improvement=with_interval([chances.improvement, *(refit.improvement for refit in whole.refits)]),
        improvement_detected=whole.odds.improvement_detected,
        selection=with_interval(np.exp([chances.selection, *(refit.selection for refit in whole.refits)])),
    )


def overdispersion(fit: CountFit) -> float:
    return float(np.sqrt(np.average(dispersion_of(fit), weights=fit.prediction.means)))


def fitted_and_ungamed(fits: Sequence[CountFit]) -> tuple[Array, Array]:
    """Returns the people by period and cell, summed over the groups' fits."""
    expected = [fit.prediction for fit in fits]
    fitted = np.sum([own.means * own.data.design_effects for own in expected], axis=0)
    return fitted, np.sum([own.sizes[:, None] * own.people for own in expected], axis=0)


def periods_of(history: History, pooled: CountFit, by_group: Sequence[CountFit]) -> list[Period]:
    """A whole score is drawn in the middle of its cell."""
    data, sign = pooled.prediction.data, history.sign
    fitted, ungamed = fitted_and_ungamed(by_group)
    residuals = Counts(data.observed, dispersion=dispersion_of(pooled)).residuals(fitted / data.design_effects)
    edges = sign * (data.grid.edges - data.grid.unit / 2)[::sign]
    columns = np.stack([data.totals, ungamed, fitted, np.where(data.used, residuals, np.nan)], axis=1)[..., ::sign]
    return [
        Period(name, None if np.isnan(cutoff) else history.own(cutoff), edges, *own)
        for name, cutoff, own in zip(history.periods.names, history.periods.cutoffs, columns, strict=True)
    ]
