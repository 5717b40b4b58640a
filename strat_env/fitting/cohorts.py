"""Fits the whole table and each group, and turns every fit and refit into the people of the latest period."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, logit

from strat_env.arrays import Array
from strat_env.estimation.bunching import evidence
from strat_env.estimation.bunching.behaviour import Behaviour
from strat_env.estimation.bunching.cells import GOOD, UNKNOWN
from strat_env.estimation.bunching.dispersion import cell_factors
from strat_env.estimation.bunching.families import Bunching, estimate
from strat_env.estimation.bunching.grid import Grid
from strat_env.estimation.bunching.model import CountFit
from strat_env.fitting.history import History
from strat_env.fitting.money import Amounts
from strat_env.fitting.odds import Chances, Odds
from strat_env.fitting.outcomes import Unseen
from strat_env.model.loss import Loss

# How many people the curve's chance at the last cell counts for, against a tail's own outcomes.
_TAIL_PRIOR = 20
# A hole shows how many game at its own scores only. This is the deviation of the change in the log of that share over
# the bulk of the scores.
_TREND_SD = 0.7


@dataclass(frozen=True)
class Applicants:
    """One fit to the counts. `people` is by period and true cell, with the two tails; `crossed` of them got accepted
    only by moving."""

    behaviour: Behaviour
    people: Array
    crossed: float

    @classmethod
    def of(cls, fit: CountFit, noise: Array) -> "Applicants":
        """`noise` is standard normal by cell for a refit, and 0 for the best fit."""
        expected, data = fit.prediction, fit.prediction.data
        true = expected.sizes[:, None] * expected.people * cell_factors(fit, noise)
        gained = np.array([moves.reported(own) - own for moves, own in zip(expected.moves, true, strict=True)])
        lower, upper = data.tails.sum(axis=-1).T
        return cls(expected.behaviour, np.column_stack([lower, true, upper]), max((gained * data.accepted).sum(), 0))


@dataclass(frozen=True)
class Cohort:
    """One group's people to come, in one fit. The arrays are by true cell, with the two tails.

    `chances` has the chance of a good outcome for everyone and for those who game, and `stakes` what a bad outcome
    loses and a good one earns. `gamers` is the share who game over the behaviour's, which holds in the old holes.
    `selection` and `improvement` are those of `Chances`.
    """

    behaviour: Behaviour
    people: Array
    chances: Array
    gamers: Array
    stakes: Array
    selection: float
    improvement: float

    @classmethod
    def of(cls, applicants: Applicants, odds: Chances, stakes: Array, periods: Array, trend: float = 0.0) -> "Cohort":
        """`periods` marks those that stand for the people to come. `trend` is that of the log of the share who game."""
        data, people = odds.counts.data, applicants.people[periods]
        chances = np.pad(np.dstack([odds.of_all, odds.of_gamers])[periods], [(0, 0), (1, 1), (0, 0)], mode="edge")
        tails = data.tails[periods]
        known = tails[..., :UNKNOWN].sum(axis=-1)
        surplus = (tails[..., GOOD] - chances[:, [0, -1], 0] * known) / (
            known + _TAIL_PRIOR * data.design_effects.mean()
        )
        chances[:, [0, -1]] += surplus[..., None]
        mean = np.average(chances, axis=0, weights=np.dstack([people, people]) + 1e-300).clip(1e-9, 1 - 1e-9)
        scaled = (data.grid.middles - data.grid.median) / (data.grid.bulk + data.grid.step)
        # Where more are good risks, more game if good risks game more.
        rates = (1 + np.expm1(odds.selection) * odds.of_all) * np.exp(trend * scaled)
        leaving = odds.counts.leaving + 1e-300
        gamers = np.pad(rates[periods].mean(axis=0), 1, mode="edge") / np.average(rates, weights=leaving)
        gamers = np.minimum(gamers, 1 / max(applicants.behaviour.strategic, 1e-9))
        return cls(applicants.behaviour, people.sum(axis=0), mean, gamers, stakes, odds.selection, odds.improvement)

    def worsened(self, log_odds: Array | float) -> "Cohort":
        """Returns these people with the log odds of a good outcome lower by this much, in each cell or in all."""
        return replace(self, chances=expit(logit(self.chances) - np.reshape(log_odds, (-1, 1))))

    def falling_below(self, floor: float, grid: Grid) -> "Cohort":
        """Returns these people with log odds that fall, below `floor`, at least half as fast as they rise above it.

        A score ranks risks. Left to itself, a curve that is extrapolated might level off or turn up again.
        """
        scores, log_odds = grid.all_edges[1:], logit(self.chances[:, 0])
        start, end = np.interp([floor, floor + grid.bulk / 2], scores, log_odds)
        most = start - max(end - start, 0) / grid.bulk * (floor - scores)
        return self.worsened(np.where(scores < floor, np.maximum(log_odds - most, 0), 0))

    @property
    def by_outcome(self) -> Array:
        """The people with a bad and with a good outcome, as two columns."""
        return self.people[:, None] * np.column_stack([1 - self.chances[:, 0], self.chances[:, 0]])


@dataclass(frozen=True)
class FittedPart:
    """A group, or the whole table. `applicants` are those of the best fit, and then of each refit.

    With outcomes, `refits` has a cohort for each refit, and `stakes` are the best fit's.
    """

    bunching: Bunching
    applicants: list[Applicants]
    odds: Odds | None = None
    stakes: Array = field(default_factory=lambda: np.empty(0))
    refits: list[Cohort] = field(default_factory=list)

    def cohort(self, account: int, periods: Array) -> Cohort:
        """Returns the best fit in one account of the moves, with the odds of those whose outcome is known."""
        assert self.odds is not None
        return Cohort.of(self.applicants[0], self.odds.accounts[account].prediction, self.stakes, periods)


class Fitting:
    """Fits the parts of one history. The draws that all groups share are made once."""

    def __init__(self, history: History, loss: Loss, resamples: int, seed: int, advance: Callable[[], None]) -> None:
        self.history, self.loss, self.advance = history, loss, advance
        self.rng = np.random.default_rng(seed)
        self.cell_noise = self.rng.standard_normal((resamples, len(history.grid.widths)))
        self.shifts = [history.unseen.shift(draw) for draw in self.rng.normal(Unseen.MEAN, Unseen.SD, resamples)]

    def group(self, members: Array, whole: FittedPart) -> FittedPart:
        """A group that is gamed when the whole table is not has to pass a stricter test."""
        data = self.history.histograms(members).only(whole.bunching.best.prediction.data.used)
        bunching = estimate(data, whole.bunching, level=evidence.LEVEL / 5 / len(self.history.groups))
        return self.part(bunching, members, whole.odds)

    def part(
        self, bunching: Bunching, members: Array | slice = slice(None), everybody: Odds | None = None
    ) -> FittedPart:
        applicants = [Applicants.of(bunching.best, np.zeros(self.cell_noise.shape[1]))]
        for refit in bunching.refits(self.rng, self.cell_noise):
            applicants.append(Applicants.of(refit, self.rng.standard_normal(self.cell_noise.shape[1:])))
            self.advance()
        if self.history.fates is None:
            return FittedPart(bunching, applicants)
        odds, refits = Odds.fitted(bunching.best.prediction, everybody), []
        amounts = [self._amounts(odds.likeliest.prediction, members, outcome) for outcome in (0, 1)]
        for own, chances, shift in zip(
            applicants[1:], odds.refits(self.rng, len(self.shifts)), self.shifts, strict=True
        ):
            stakes = np.column_stack([amount.by_cell(self.rng) for amount in amounts])
            cohort = Cohort.of(own, chances, stakes, self.history.periods.latest, self.rng.normal(0, _TREND_SD))
            refits.append(cohort.worsened(shift))
        return FittedPart(bunching, applicants, odds, np.column_stack([amount.by_cell() for amount in amounts]), refits)

    def _amounts(self, chances: Chances, members: Array | slice, outcome: int) -> Amounts:
        records = self.history.records.only(members)
        if np.nan_to_num(records.amounts[records.outcomes == outcome]).any():
            return Amounts.fitted(records, chances, outcome)
        constant = (self.loss.false_accept, self.loss.false_reject)[outcome]
        return Amounts.constant(constant, len(self.history.grid.widths))
