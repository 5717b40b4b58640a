"""What a response is told besides the features and the threshold."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from strat_env.arrays import Array
from strat_env.model.costs import Mobility, is_power
from strat_env.model.population import Population

_GRADES = 3.0 ** np.arange(-12, 4)


@dataclass(frozen=True, eq=False)
class Context(Mobility):
    """`cost`, `benefit`, and the methods `price`, `lowest`, `highest` and `farthest`, with:

    population: the base population of the agents who respond in this way.
    thresholds: the allowed range.
    labels: beside the features, when reports are simulated.

    Where benefits are spread, each benefit class has a context of its own.
    """

    population: Population
    thresholds: tuple[float, float]
    labels: Array = field(default_factory=lambda: np.empty(0, dtype=np.int8), compare=False)

    @property
    def width(self) -> float:
        return self.thresholds[1] - self.thresholds[0]

    def with_labels(self, labels: Array) -> "Context":
        return replace(self, labels=labels)

    def cost_from(self, label: int, low: Array, reports: Array) -> Array:
        """Returns E[c(x, report); low ≤ x < report] among the agents of one label."""
        distribution, cost = self.population.distributions[label], self.cost
        if is_power(cost) and cost.exponent == 1:
            return cost.scale * distribution.shortfall(low, reports)
        cuts = None
        if not (is_power(cost) and float(cost.exponent).is_integer()):
            # These close in on each report, where a cost such as √distance is not smooth.
            cuts = reports[:, None] - (self.reach or self.width) * _GRADES
        return distribution.expect(lambda features, which: self.price(features, reports[which]), low, reports, cuts)

    def cost_of_reaching(self, reports: Array) -> Array:
        """Returns what is spent if all who are below a report and can afford it move there."""
        lowest = self.lowest(reports)
        return self.population.label_shares @ [self.cost_from(label, lowest, reports) for label in (0, 1)]

    def densities_beside(self, points: Array) -> tuple[Array, Array]:
        """Returns the base population's densities just below and just above each point."""
        nudge = 10 * rounding_within(*self.thresholds)
        return self.population.density(points - nudge), self.population.density(points + nudge)


def rounding_within(low: float, high: float) -> float:
    """Scores in this range that are closer than this differ by rounding alone."""
    return 1e-13 * max(abs(low), abs(high), high - low)


# response(features, threshold, rng, context) -> reports
Response = Callable[[Array, float, np.random.Generator, Context], Array]
# A response's share of the agents: a number, or a function of arrays of features and labels.
Share = float | Callable[[Array, Array], Array]
