"""A decision, as `solve` and `fit` report it."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from strat_env.arrays import Array
from strat_env.decision.terms import Terms
from strat_env.model.loss import Loss


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. The ends are None if nothing was sampled, and a share of nobody is None."""

    estimate: float | None
    low: float | None = None
    high: float | None = None

    def times(self, factor: float) -> "Estimate":
        estimate, *ends = (
            None if value is None else factor * value + 0.0 for value in (self.estimate, self.low, self.high)
        )
        return Estimate(estimate, *(ends if factor > 0 else ends[::-1]))

    def plus(self, correction: float) -> "Estimate":
        """The interval allows for the correction already, so it only stretches to hold the estimate."""
        estimate = (self.estimate or 0.0) + float(correction)
        if self.low is None or self.high is None:
            return Estimate(estimate)
        return Estimate(estimate, min(self.low, estimate), max(self.high, estimate))


Figures = dict[str, Estimate]


@dataclass(frozen=True)
class Band:
    """The risk of each cut-off, with its pointwise 95% interval. `allowed` marks those that meet the terms."""

    cutoffs: Array
    risk: Array
    low: Array
    high: Array
    allowed: Array


@dataclass(frozen=True)
class Decision:
    """A recommended cut-off and what it comes to after people respond. Cut-offs are in the score's own units.

    threshold: the recommendation, written with `decimals` decimals.
    stakes: the weights of the two errors, which with money are the mean loss and the mean gain.
    risk: its risk on people to come. For a table, that is above its risk on the rows on which it was chosen.
    gain: the risk of the current cut-off less that of the recommendation, on people to come; None without one.
    profit: with money, the recommendation's for each person to come. The risk is then the money forgone.
    recommended, current, difference: acceptance_rate, bad_rate (label 0 among the accepted), false_accepts and
        false_rejects (as shares of everyone), risk and burden; with money, profit and total_profit (over `people`);
        with groups, adverse_impact_ratio. Estimates are the data's own figures; intervals are for people to come.
    groups: each one's share and reach, and at the recommended and the current cut-off its acceptance_rate,
        impact_ratio (that rate over the highest), bad_rate and burden.
    exposure: where behaviour is known within ranges, the worst_regret, best_risk and worst_risk over them.
    corrected: whether `risk`, `gain` and `profit` were corrected for the choice.
    """

    threshold: Estimate
    decimals: int
    lower_is_better: bool
    terms: Terms
    stakes: Loss
    risk: Estimate
    gain: Estimate | None
    profit: Estimate | None
    recommended: Figures
    current: Figures | None
    difference: Figures | None
    groups: dict[str, dict[str, Any]]
    exposure: dict[str, float] | None
    corrected: bool
    people: float | None
    band: Band = field(repr=False, compare=False)

    @property
    def adverse_impact_ratio(self) -> Estimate | None:
        """The lowest acceptance rate of a group over the highest."""
        return self.recommended.get("adverse_impact_ratio")

    def to_dict(self) -> dict[str, Any]:
        """Plain data, without the band."""
        data = asdict(replace(self, band=None))  # type: ignore[arg-type]
        del data["band"]
        return data


def known(value: Any) -> float | None:
    return None if math.isnan(value) else float(value) + 0.0
