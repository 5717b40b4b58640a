"""The chance of a good outcome by true score, from the outcomes that were recorded by reported score.

The log odds are a spline, whose level and slope may drift from period to period. Good risks may game more or less
often than bad ones, by a factor whose log is the *selection*. A move may be real, with the chance `improvement`:
the mover then fares like gamers whose true score is where it landed. If only the accepted have outcomes, the heap
shows one mixture of the two. So there are three *accounts* of the moves, and each is fitted and weighed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit, softmax

from strat_env.arrays import Array, ratio
from strat_env.estimation import Point, Prior, Problem, Proportions, Roughness, maximise
from strat_env.estimation.bunching.cells import GOOD
from strat_env.estimation.bunching.grid import Grid
from strat_env.estimation.bunching.model import Expectation, blocks, drift, spline_over
from strat_env.estimation.splines import Spline

SELECTION, IMPROVEMENT = -2, -1
# The share of moves that is real in each account, and the account's weight before the outcomes are seen. Only the
# middle one's share is fitted.
NONE_REAL, SOME_REAL, ALL_REAL = range(3)
_IMPROVEMENTS, _PRIOR_WEIGHTS = (0.0, 0.5, 1.0), np.array([0.5, 0.2, 0.3])
_SELECTION_SD, _IMPROVEMENT_SD = 1.0, 0.3
_PRICE_OF_IMPROVEMENT = 5.0  # in log likelihood
_TINY = 1e-7


def odds_spline(grid: Grid) -> Spline:
    return spline_over(grid, 10)


class Chances:
    """What one vector of parameters predicts, by period and cell.

    `of_all` and `of_gamers` are the chances of a good outcome by true cell, and `means` those by reported cell.
    """

    def __init__(self, basis: Array, counts: Expectation, parameters: Array) -> None:
        self.basis, self.counts = basis, counts
        self.selection, self.improvement = parameters[[SELECTION, IMPROVEMENT]].tolist()
        self.of_all = expit(basis @ parameters[:SELECTION]).clip(_TINY, 1 - _TINY)
        self.of_gamers = expit(logit(self.of_all) + self.selection)
        self.means = self._reported(self.of_all[..., None], self.of_gamers[..., None])[..., 0].clip(_TINY, 1 - _TINY)

    def jacobian(self) -> Array:
        of_all = (self.of_all * (1 - self.of_all))[..., None] * np.pad(self.basis, [(0, 0), (0, 0), (0, 1)])
        of_gamers = (self.of_gamers * (1 - self.of_gamers))[..., None] * np.dstack(
            [self.basis, np.ones_like(self.of_all)]
        )
        ends = [self._reported(self.of_all[..., None], self.of_gamers[..., None], real) for real in (0, 1)]
        return np.dstack([self._reported(of_all, of_gamers), ends[1] - ends[0]])

    def _reported(self, of_all: Array, of_gamers: Array, improvement: float | None = None) -> Array:
        """Returns the mean in each reported cell. That is linear in the chances, so derivatives pass through too."""
        counts, real = self.counts, self.improvement if improvement is None else improvement
        sums = counts.people[..., None] * of_all
        for period, moves in enumerate(counts.moves):
            people, gamers = counts.people[period, :, None], of_gamers[period]
            sums[period] -= (1 - moves.staying[:, None]) * people * gamers
            sums[period] += (1 - real) * moves.arriving(people * gamers) + real * gamers * moves.arriving(people)
        return sums / (counts.reported[..., None] + 1e-100)


@dataclass(frozen=True)
class Odds:
    """The best fit in each account, and the accounts' weights."""

    accounts: list[Point[Chances]]
    weights: Array

    @classmethod
    def fitted(cls, counts: Expectation, everybody: "Odds | None" = None) -> "Odds":
        """For a group, `everybody` is the fit to the whole table, whose weights it keeps."""
        fit = _starting_point(counts, everybody)
        for _ in range(4):
            fit = _with_own_noise(maximise(fit, tolerance=0.05)).adapted()
        accounts = []
        for account, improvement in enumerate(_IMPROVEMENTS):
            problem, start = fit.problem, fit.parameters.copy()
            mean, free = problem.prior.mean.copy(), np.ones(len(start), dtype=bool)
            if everybody:
                mean = everybody.accounts[account].parameters.copy()
            if account != SOME_REAL:
                start[IMPROVEMENT], mean[IMPROVEMENT], free[IMPROVEMENT] = improvement, improvement, False
            accounts.append(maximise(replace(problem, prior=replace(problem.prior, mean=mean), free=free).at(start)))
        # At half the log likelihood, since the model of the heap is only roughly right.
        weights = softmax(np.log(_PRIOR_WEIGHTS) - [account.objective / 2 for account in accounts])
        return cls(accounts, everybody.weights if everybody else weights)

    @property
    def likeliest(self) -> Point[Chances]:
        return self.accounts[int(np.argmax(self.weights))]

    @property
    def improvement_detected(self) -> bool:
        return self.accounts[NONE_REAL].objective > min(fit.objective for fit in self.accounts) + _PRICE_OF_IMPROVEMENT

    def shows_selection(self, account: int) -> bool:
        """Tells whether, in this account, good and bad risks clearly game at different rates."""
        fit = self.accounts[account]
        return bool(abs(fit.parameters[SELECTION]) > 3 * np.sqrt(fit.covariance[SELECTION, SELECTION]))

    @property
    def drifts(self) -> bool:
        """Whether the periods' odds differ beyond doubt."""
        fit = self.likeliest
        levels = fit.problem.prior.roughness[1].block
        return bool((np.abs(fit.parameters[levels]) > 4 * np.sqrt(np.diag(fit.covariance)[levels])).any())

    def refits(self, rng: np.random.Generator, count: int) -> Iterator[Chances]:
        """The accounts take turns by their weights, in an order that is the same for every group."""
        for account in np.searchsorted(self.weights.cumsum(), (np.arange(count) + 0.5) / count):
            fit = self.accounts[account]
            known = np.ceil(fit.problem.observations.weights).astype(np.int64).clip(1)
            yield fit.refitted(rng.binomial(known, fit.prediction.means) / known, rng).prediction


def _starting_point(counts: Expectation, everybody: Odds | None) -> Point[Chances]:
    data, grid, periods = counts.data, counts.grid, len(counts.moves)
    spline, scaled = (
        odds_spline(grid),
        (grid.middles[:, None] - np.nanmean(data.cutoffs)) / (grid.bulk / 3.3 + grid.step),
    )
    parts = [np.tile(spline.basis(grid.middles), (periods, 1, 1)), drift(scaled**0, periods), drift(scaled, periods)]
    curve, levels, slopes = blocks(parts)
    roughness = (
        # A straight line has no roughness, so that is how the odds are extrapolated.
        Roughness(curve, spline.contrasts(2), 0.2, least=0.05),
        Roughness.of_each(levels, 0.3, least=0.05),
        Roughness.of_each(slopes, 0.1, least=0.02),
    )
    mean, curves_sd = np.append(np.zeros(slopes.stop), [0, _IMPROVEMENTS[SOME_REAL]]), 30.0
    mean[curve] = logit((data.people[..., GOOD].sum() + 1) / (data.known.sum() + 2))
    if everybody:
        mean, curves_sd = everybody.accounts[SOME_REAL].parameters, 3.0

    def ending(others: float, selection: float, improvement: float) -> Array:
        return np.append(np.full(slopes.stop, others), [selection, improvement])

    return Problem(
        partial(Chances, np.dstack(parts), counts),
        Proportions(ratio(data.people[..., GOOD], data.known), data.known / data.design_effects * data.used),
        Prior.independent(mean, ending(curves_sd, _SELECTION_SD, _IMPROVEMENT_SD), roughness),
        lowest=ending(-np.inf, -5, 0),
        highest=ending(np.inf, 5, 1),
    ).at(mean)


def _with_own_noise(fit: Point[Chances]) -> Point[Chances]:
    """Counts each outcome for less if the cells scatter more than by chance."""
    data, seen, means = fit.prediction.counts.data, fit.problem.observations, fit.prediction.means
    plain = replace(seen, weights=data.known / data.design_effects * data.used)
    full = plain.weights * np.minimum(means, 1 - means) >= 2
    freedom = (1 - fit.leverages[full]).sum()
    noise = max(1.0, plain.deviances(means)[full].sum() / freedom) if freedom >= 5 else 1.0
    return fit.given(observations=replace(plain, weights=plain.weights / noise))
