"""Loan books that `fit`'s model did not make, with their exact truth. benchmarks/fitting.py uses them too."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special, stats

import strat_env as se

GAIN, LOSS = 1000, 6000
POPULATIONS = {
    "bounded": stats.beta(7, 3.8, 300, 550),
    "skewed": stats.gamma(6, 490, 29),
    "heavy tails": stats.t(4, 660, 55),
    "peaked": stats.laplace(675, 55),
    "triangular": stats.triang(0.62, 440, 410),
}
# The chance of repaying, by the distance from even odds. All three are 6 in 7 about 63 points past them.
ODDS = {
    "logistic": lambda gap: special.expit(gap / 35),
    "normal": lambda gap: special.ndtr(gap / 59),
    "floored": lambda gap: 0.985 * special.expit(gap / 33),
}
# Each person's reach and overshoot, as multiples of the lender's.
REACHES = {"equal": stats.uniform(1, 1e-9), "uniform": stats.uniform(0.2, 1.6), "exponential": stats.expon()}
OVERSHOOTS = {"exponential": stats.expon(), "uniform": stats.uniform(0, 2)}


@dataclass(frozen=True)
class Lender:
    """Only the accepted get an outcome.

    gamers: the share who game, of those who would default and of those who would repay.
    keenness: how many times as many game for each 100 points by which their score is higher than 600.
    real: the share of moves that improve the mover.
    overrides: the share of decisions that underwriters reverse. They see a signal of the outcome, with this `skill`.
    trial: the share of the declined who are accepted at random.
    years: for each year, the changes of the cut-off, of the applicants' scores and of the score with even odds.
    young: how a loan of under 24 months that has not defaulted is recorded, which is "blank" or "repaid".
    """

    population: str = "bounded"
    odds: str = "logistic"
    even: float = 560
    cutoff: int = 620
    gamers: tuple[float, float] = (0.5, 0.5)
    keenness: float = 1
    reach: float = 30
    reaches: str = "equal"
    overshoot: float = 0
    overshoots: str = "exponential"
    real: float = 0
    overrides: float = 0
    skill: float = 1.0
    trial: float = 0
    years: tuple = ((0, 0, 0),)
    young: str | None = None
    rows: int = 60_000
    seed: int = 0

    def but(self, **changes):
        return replace(self, **changes)

    def chance(self, scores, worse):
        return ODDS[self.odds](scores - self.even - worse)

    @cached_property
    def frame(self):
        rng = np.random.default_rng([7, self.seed])
        year = np.arange(self.rows) * len(self.years) // self.rows
        raised, shifted, worse = np.array(self.years)[year].T
        cutoff, true = self.cutoff + raised, POPULATIONS[self.population].rvs(self.rows, random_state=rng) + shifted
        good = rng.random(self.rows) < self.chance(true, worse)
        reach = self.reach * REACHES[self.reaches].rvs(self.rows, random_state=rng)
        moves = (
            (rng.random(self.rows) < np.take(self.gamers, good) * self._keen(true))
            & (true < cutoff)
            & (cutoff - true <= reach)
        )
        past = self.overshoot * OVERSHOOTS[self.overshoots].rvs(self.rows, random_state=rng)
        score = np.where(moves, cutoff + past, true)
        good |= rng.random(self.rows) < self._turning(true, score, worse)

        accepted = score >= cutoff
        signal = stats.rankdata(self.skill * good + rng.standard_normal(self.rows)) / self.rows
        accepted = np.where(accepted, signal >= self.overrides, signal > 1 - self.overrides)
        accepted |= rng.random(self.rows) < self.trial
        months = rng.integers(37, size=self.rows)
        repaid = good.astype(float)
        if self.young:
            pending = (months < 24) & (good | (months < 24 * rng.beta(2, 2.5, self.rows)))
            repaid[pending] = {"blank": np.nan, "repaid": 1}[self.young]
        days = np.datetime64("2021-01-01") + 365 * year + rng.integers(365, size=self.rows)
        columns = {"score": np.floor(score), "repaid": np.where(accepted, repaid, np.nan), "cutoff": cutoff}
        return pd.DataFrame(columns | {"opened": days, "year": 2021 + year, "months": months})

    def _keen(self, scores):
        return np.minimum(self.keenness ** ((scores - 600) / 100), 1 / max(*self.gamers, 1e-9))

    def _turning(self, origin, landing, worse):
        """The chance that a move turns someone who would default into someone who repays."""
        before = self.chance(origin, worse)
        return self.real * (self.chance(landing, worse) - before) / np.maximum(1 - before, 1e-12)

    @cached_property
    def profits(self):
        """The profit for each applicant of the last year, by whole cut-off, if all who meet it are accepted."""
        _, shifted, worse = self.years[-1]
        cutoffs, edges = np.arange(540, 760)[:, None], np.arange(0, 1400, 0.5)
        true, people = edges[:-1] + 0.25, np.diff(POPULATIONS[self.population].cdf(edges - shifted))
        good = self.chance(true, worse)
        pasts = self.overshoot * OVERSHOOTS[self.overshoots].ppf((np.arange(8) + 0.5) / 8)
        turning = np.mean([self._turning(true, cutoffs + past, worse) for past in pasts], axis=0)
        of_movers = self.gamers[1] * good * GAIN + self.gamers[0] * (1 - good) * (turning * (GAIN + LOSS) - LOSS)
        able = self._keen(true) * REACHES[self.reaches].sf((cutoffs - true) / self.reach)
        each = np.where(true > cutoffs, good * (GAIN + LOSS) - LOSS, able * of_movers)
        return pd.Series(each @ people, cutoffs.ravel())

    def regret(self, cutoff):
        """The share of the best profit that a cut-off loses."""
        return 1 - self.profits[cutoff] / self.profits.max()

    def fit(self, **options):
        usual = {"score": "score", "cutoff": "cutoff", "label": "repaid", "gain": GAIN, "loss": LOSS}
        return se.fit(self.frame, **usual | ({"age": "months", "matures_at": 24} if self.young else {}) | options)
