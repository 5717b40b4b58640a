"""How far counts stray from a smooth curve beyond chance, because some scores are harder to get than others.

Each cell has a factor of its own around 1, which all periods share. Its variance is the counts' dispersion.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from strat_env.arrays import Array, ratio
from strat_env.estimation.bunching.model import CountFit, dispersion_of, with_data

# The variances of a cell's own factor that are tried.
_VARIANCES = np.geomspace(0.001, 2, 30) ** 2
# A cell that decides its own fit, as the heap does, says nothing of the noise.
_MOST_LEVERAGE = 0.7
# The log likelihood by which a dispersion that varies must beat one that does not.
_PRICE_OF_VARYING = 3.0
# From one cell to the next, each further step along `_VARIANCES` is this much less likely.
_DRIFT = 0.15
_DRIFT_SUPPORT = 50  # cells


@dataclass(frozen=True)
class Dispersion:
    """The variance of each cell's own factor, and the number of cells that it was learnt from."""

    variances: Array
    support: Array


def calibrated(fit: CountFit) -> tuple[CountFit, Dispersion]:
    """Returns the same parameters with the roughness and the dispersion learnt from their residuals."""
    dispersion = _learnt(fit)
    return with_data(fit.adapted(), fit.prediction.data, dispersion.variances * _dispersed_part(fit)), dispersion


def cell_factors(fit: CountFit, noise: Array) -> Array:
    """Returns each true cell's own factor. A score that is hard to get stays so, and the table tells which ones are.

    `noise` is standard normal by cell for a refit, and 0 for the best fit.
    """
    expected, data, dispersion = fit.prediction, fit.prediction.data, dispersion_of(fit).max(axis=0)
    stayed = expected.scales * expected.people - expected.leaving / data.design_effects
    means, seen, stayed = ((counts * data.used).sum(axis=0) for counts in (expected.means, data.observed, stayed))
    # The surplus is put down to the cell's own people, as far as they are many enough to account for it.
    surplus = ratio(seen - means, np.maximum(stayed, means / 2))
    doubt = 1 / (1 + dispersion * means)
    factors, variances = np.maximum(1 + (1 - doubt) * surplus, 0.02), np.log1p(dispersion * doubt)
    return factors * np.exp(np.sqrt(variances) * noise - variances / 2) if noise.any() else factors


def _dispersed_part(fit: CountFit) -> Array:
    """The rational land on the cut-off however hard that score is to get. Their number is as dispersed as the hole."""
    expected = fit.prediction
    parts = np.ones_like(expected.means)
    for period, moves in enumerate(expected.moves):
        at = period, moves.landing
        landed = expected.scales[at] * moves.on_the_cutoff(expected.people[period]) / expected.means[at]
        parts[at] = (1 - landed) ** 2 + landed**2 * expected.grid.step / expected.behaviour.reach
    return parts


def _learnt(fit: CountFit) -> Dispersion:
    """Cells learn from all others, from their neighbours, or from equally round ones: whichever predicts best."""
    data, means, leverages = fit.prediction.data, fit.prediction.means, fit.leverages
    telling = data.used & (leverages < _MOST_LEVERAGE)
    for period, moves in enumerate(fit.prediction.moves):
        telling[period, moves.landing] = False
    # A fit lies closer to its own data than the truth does.
    errors = (data.observed - means) / np.sqrt(1 - np.minimum(leverages, _MOST_LEVERAGE))
    counts, shapes = np.maximum(means + errors, 0)[..., None], 1 / _VARIANCES
    likelihoods = gammaln(counts + shapes) - gammaln(shapes) + counts * np.log(_VARIANCES)
    likelihoods -= (counts + shapes) * np.log1p(_VARIANCES * means[..., None])
    likelihoods = ((likelihoods - likelihoods.max(axis=-1, keepdims=True)) * telling[..., None]).sum(axis=0)
    likelihoods = np.maximum(likelihoods, -300)

    kinds = np.ones(len(likelihoods), dtype=bool), *data.grid.round_cells.T
    candidates = [*(_alike(likelihoods, kind, telling.max(axis=0)) for kind in kinds), _drifting(likelihoods)]
    prices = _PRICE_OF_VARYING * (np.arange(len(candidates)) > 0)
    return candidates[int(np.argmax([merit for _, merit in candidates] - prices))][0]


def _alike(likelihoods: Array, kind: Array, telling: Array) -> tuple[Dispersion, float]:
    """Returns one dispersion for the cells of this kind and one for the others, and their log marginal likelihood."""
    members, own = np.array([~kind, kind]), kind.astype(int)
    sums = members @ likelihoods
    merits = np.logaddexp.reduce(sums, axis=1, keepdims=True)
    dispersion = Dispersion((np.exp(sums - merits) @ _VARIANCES)[own], (members & telling).sum(axis=1)[own])
    return dispersion, float((merits - np.log(len(_VARIANCES))).sum())


def _drifting(likelihoods: Array) -> tuple[Dispersion, float]:
    """Returns a dispersion that wanders from cell to cell, by the forward-backward algorithm."""
    apart = np.abs(np.subtract.outer(*[np.arange(len(_VARIANCES))] * 2))
    steps = _DRIFT**apart / (_DRIFT**apart).sum(axis=1, keepdims=True)
    odds = np.exp(likelihoods)
    forward, backward, merit = np.empty_like(odds), np.ones_like(odds), 0.0
    belief = np.full(len(_VARIANCES), 1 / len(_VARIANCES))
    for cell, seen in enumerate(odds):
        chance = belief @ seen
        forward[cell], merit = belief * seen / chance, merit + np.log(chance)
        belief = forward[cell] @ steps
    for cell in range(len(odds) - 1, 0, -1):
        later = steps @ (odds[cell] * backward[cell])
        backward[cell - 1] = later / later.sum()
    both = forward * backward
    return Dispersion(both @ _VARIANCES / both.sum(axis=1), np.full(len(odds), min(len(odds), _DRIFT_SUPPORT))), merit
