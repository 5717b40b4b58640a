"""How far a decision would move with another sample.

The cut-off is chosen anew in each resample. A figure's error there is its value at that cut-off, less the value
of the curves that were resampled: so the errors hold both the noise and the optimism of having chosen.

A table's risk curve has a cusp at its least, which holds resamples closer than new samples would be, and the plain
bootstrap is known to fail for it (Abrevaya and Huang, 2005). So the choice is made around a smoothed curve.
"""

from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array
from strat_env.decision import lattice
from strat_env.decision.curves import Curves
from strat_env.decision.evidence import Evidence
from strat_env.decision.search import excess, worst_regret
from strat_env.decision.terms import Terms

LEVELS = (0.025, 0.975)
_FINE_GRID = 160
# A cut-off is chosen where the outcomes happen to favour it, which flatters these figures.
_OF_OUTCOMES = ("risk", "profit", "bad_rate", "false_accepts", "false_rejects")
# In deviations of the cut-offs that unsmoothed resamples choose. benchmarks/decision.py checks it.
_BANDWIDTH = 2.0


@dataclass(frozen=True)
class Scatter:
    """`errors` has each figure's, of shape (resamples, cut-offs). `first` and `last` index each resample's best
    cut-offs, and differ on a tie."""

    cutoffs: Array
    errors: dict[str, Array]
    first: Array
    last: Array
    overfits: bool

    def errors_of_choice(self, name: str, place: int) -> Array:
        """Returns the errors of a figure at the recommended cut-off, which is `cutoffs[place]`."""
        is_flattered = self.overfits and name in _OF_OUTCOMES
        return self.errors[name][np.arange(len(self.first)), self.first if is_flattered else place]

    @property
    def interval(self) -> tuple[float, float]:
        low = np.quantile(self.cutoffs[self.first], LEVELS[0], method="lower")
        return float(low), float(np.quantile(self.cutoffs[self.last], LEVELS[1], method="higher"))


def scatter(evidence: Evidence, terms: Terms, cutoffs: Array, decimals: int) -> Scatter | None:
    """Resamples these cut-offs, and more where the resamples' choices lie. Returns None if nothing was sampled."""
    coarse = _scatter(evidence, terms, cutoffs, 0.0)
    if coarse is None:
        return None
    first, last = np.searchsorted(cutoffs, coarse.interval).tolist()
    start, end = cutoffs[max(first - 1, 0)], cutoffs[min(last + 1, len(cutoffs) - 1)]
    low, high = np.clip([start - (end - start) / 2, end + (end - start) / 2], *evidence.bounds)
    fine = np.union1d(cutoffs, lattice.between(low, high, decimals, _FINE_GRID))
    return _scatter(evidence, terms, fine, _BANDWIDTH * evidence.overfits)


def _scatter(evidence: Evidence, terms: Terms, cutoffs: Array, smoothing: float) -> Scatter | None:
    resampled = evidence.resampled(cutoffs)
    if resampled is None:
        return None
    centre, draws = resampled
    outlook = evidence.expected_outlook(cutoffs)
    inside = (cutoffs >= evidence.bounds[0]) & (cutoffs <= evidence.bounds[1])
    regret = worst_regret(outlook.risks, inside & (excess(terms, outlook.acceptance, outlook.burden) == 0))
    extremes = np.array([outlook.acceptance.min(axis=0), outlook.acceptance.max(axis=0)])
    misses = excess(
        terms,
        extremes[:, None] + draws.acceptance_rate - centre.acceptance_rate,
        outlook.burden + draws.mean_burden - centre.mean_burden,
    )
    misses = np.where(inside, misses, np.inf)
    noise = np.where(misses <= misses.min(axis=1, keepdims=True), draws.risk - centre.risk, np.inf)
    first, last = _least(regret + noise, centre)
    quartiles = np.quantile(cutoffs[first], [0.25, 0.75])
    if bandwidth := smoothing * np.ptp(quartiles) / 1.35:
        first, last = _least(_smoothed(cutoffs, regret, bandwidth) + noise, centre)
    errors = errors_of(centre, draws, evidence.overfits)
    return Scatter(cutoffs, errors, first, last, evidence.overfits)


def errors_of(centre: Curves, draws: Curves, overfits: bool) -> dict[str, Array]:
    """Returns by how much each figure may be above the truth.

    A table's resamples stand to it as it stands to the truth. A fit's refits are themselves what the truth may be.
    """
    figures = centre.figures()
    return {name: own - figures[name] if overfits else figures[name] - own for name, own in draws.figures().items()}


def _least(risks: Array, centre: Curves) -> tuple[Array, Array]:
    tied = risks <= risks.min(axis=1, keepdims=True) + 1e-12 * centre.stakes.sum()
    return tied.argmax(axis=1), tied.shape[1] - 1 - tied[:, ::-1].argmax(axis=1)


def _smoothed(points: Array, values: Array, bandwidth: float) -> Array:
    """Fits a local quadratic, which keeps the curvature of a valley."""
    offsets = np.clip((points - points[:, None]) / bandwidth, -10, 10)
    weights = np.exp(-(offsets**2) / 2) * np.minimum(np.gradient(points) / bandwidth, 1)
    powers = offsets[..., None] ** np.arange(3)
    weighted = (weights[..., None] * powers).swapaxes(1, 2)
    # The ridge lets a point without neighbours keep its value.
    return np.linalg.solve(weighted @ powers + np.diag([0, 1e-6, 1e-6]), weighted @ values[:, None])[:, 0, 0]
