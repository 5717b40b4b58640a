"""One round of lending with nobody gaming, after Liu, Dean, Rolf, Simchowitz and Hardt, "Delayed Impact of Fair
Machine Learning" (ICML 2018).

With a(y) the share of a group that is accepted and has label y, the group's mean score changes by
a(1) · after.true_accept + a(0) · after.false_accept. Against a(0) + a(1), that is its *outcome curve*. On binned
scores every curve is straight between the bins' edges, so all that is found here is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array
from strat_env.model.dynamics import After
from strat_env.model.fico import FicoPopulation
from strat_env.model.loss import Loss


@dataclass(frozen=True)
class OutcomeCurve:
    """One group under ever more lenient thresholds. `share` is of the population; the arrays are for each member."""

    share: float
    acceptance: Array
    opportunity: Array  # the share of label 1 that is accepted
    profit: Array
    score_change: Array

    def change_at(self, acceptance: float) -> float:
        return float(np.interp(acceptance, self.acceptance, self.score_change))

    @property
    def harm_begins(self) -> float | None:
        """The acceptance rate past which the mean score falls."""
        last = np.flatnonzero(self.score_change >= 0)[-1]
        around = [last + 1, last]
        if last + 1 == len(self.acceptance):
            return None
        return float(np.interp(0, self.score_change[around], self.acceptance[around]))


def fico_curves(after: After, loss: Loss) -> dict[str, OutcomeCurve]:
    curves = {}
    for name, (share, population) in FicoPopulation(by_group=True).groups.items():
        negatives, positives = population.mass(population.knots[::-1], np.inf).T
        curves[name] = OutcomeCurve(
            share=share,
            acceptance=negatives + positives,
            opportunity=positives / positives[-1],
            profit=loss.false_reject * positives - loss.false_accept * negatives,
            score_change=after.true_accept * positives + after.false_accept * negatives,
        )
    return curves


def acceptance_by_rule(curves: list[OutcomeCurve]) -> dict[str, list[float]]:
    """Returns each group's acceptance rate under the most profitable thresholds, with and without a fairness rule."""
    return {
        "most profitable": [float(curve.acceptance[curve.profit.argmax()]) for curve in curves],
        "equal opportunity": _with_equal(lambda curve: curve.opportunity, curves),
        "equal acceptance": _with_equal(lambda curve: curve.acceptance, curves),
    }


def _with_equal(figure: Callable[[OutcomeCurve], Array], curves: list[OutcomeCurve]) -> list[float]:
    values = np.concatenate([figure(curve) for curve in curves])
    profits = np.sum([curve.share * np.interp(values, figure(curve), curve.profit) for curve in curves], axis=0)
    return [float(np.interp(values[profits.argmax()], figure(curve), curve.acceptance)) for curve in curves]
