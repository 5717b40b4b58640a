"""What a decision rests on: a scenario that is taken as known. A table and a fit add their resamples."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.decision.curves import Curves, accepted_in, weights_of
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import naive_threshold, optimum
from strat_env.planning.robust import Recommendation, rejected_by_model, robust_threshold


@dataclass(frozen=True)
class Prospects:
    """What cut-offs are judged by. The first two have shape (models, cut-offs): the worst model counts."""

    risks: Array
    acceptance: Array
    burden: Array

    @classmethod
    def of(cls, curves: Curves) -> "Prospects":
        return cls(curves.risk[None], curves.acceptance_rate[None], curves.mean_burden)

    def joined(self, other: "Prospects", order: Array) -> "Prospects":
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return Prospects(*(np.concatenate(pair, axis=-1)[..., order] for pair in pairs))


class Evidence:
    """A scenario, taken as known. Cut-offs are on the game's axis, where higher scores are better.

    ranges: keywords of `robust_threshold`, where behaviour is known only within ranges.
    priced: the scenario with its people weighted by what is at stake for each, if that varies.
    people: how many the totals are for.
    decimals: how many the scores have, and so the cut-off; None if they are continuous.
    """

    # Whether the curves follow the noise of the rows, so that the best cut-off on them looks better than it is.
    overfits = False

    def __init__(
        self,
        scenario: Scenario,
        *,
        ranges: Mapping[str, Any] | None = None,
        priced: Scenario | None = None,
        in_money: bool = False,
        people: float | None = None,
        decimals: int | None = None,
    ) -> None:
        self.scenario, self.priced, self.ranges = scenario, priced or scenario, dict(ranges or {})
        self.in_money, self.people, self.decimals = in_money, people, decimals
        self.bounds = scenario.game.thresholds

    def curves(self, cutoffs: Array) -> Curves:
        found = Curves.of(self.scenario.game.condensed, cutoffs)
        if self.priced is self.scenario:
            return found
        game = self.priced.game.condensed
        weights = weights_of(game.loss)
        accepted = accepted_in(game, cutoffs).sum(axis=1)
        return replace(found, accepted_stakes=accepted * weights, stakes=game.label_shares * weights)

    def outlook(self, cutoffs: Array) -> Prospects:
        if not self.ranges:
            return Prospects.of(self.curves(cutoffs))
        rejected = priced = rejected_by_model(self.scenario, cutoffs, **self.ranges)
        if self.priced is not self.scenario:
            priced = rejected_by_model(self.priced, cutoffs, **self.ranges)
        risks = self.priced.loss.risk(priced, self.priced.game.label_shares)
        return Prospects(risks, 1 - rejected.sum(axis=-1), self.scenario.game.condensed.burden(cutoffs))

    def expected_outlook(self, cutoffs: Array) -> Prospects:
        """Returns the outlook without any caution that only steers the choice."""
        return self.outlook(cutoffs)

    def resampled(self, cutoffs: Array) -> tuple[Curves, Curves] | None:
        """Returns the curves around which resamples scatter, and then the resamples' own."""
        return None

    @cached_property
    def robust(self) -> Recommendation | None:
        return robust_threshold(self.priced, **self.ranges) if self.ranges else None

    def best_between(self, low: float, high: float) -> float | None:
        """Returns the best cut-off, if there is a better way to it than a grid."""
        game = self.priced.game
        best = self.scenario.sign * self.robust.recommended.threshold if self.robust else optimum(game)[0]
        if low <= best <= high:
            return best
        low, high = max(low, game.low), min(high, game.high)
        return None if self.ranges or low >= high else optimum(game.over(low, high))[0]

    def landmarks(self) -> Array:
        """Returns cut-offs that a grid over the range might pass over."""
        return np.empty(0)

    def near_optima(self) -> Array:
        """With ranges, returns a fine grid where each model's own optimum lies, from which its regret is measured."""
        if not self.ranges:
            return np.empty(0)
        naive = naive_threshold(self.priced.game)
        reach = min(float(self.scenario.game.mobility.highest(naive)), self.bounds[1]) - naive
        return naive + reach * np.linspace(-0.25, 2.25, 257)
