"""Agents aim at a = θ + margin with a normal error, and move there if that is upward and affordable:

G_y(θ, t) = F_y(t) − E[Φ((u(x) − a)/σ) − Φ((t − a)/σ); l(t) ≤ x < t, label y]
"""

from dataclasses import dataclass
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import log_ndtr

from strat_env import checks
from strat_env.arrays import Array
from strat_env.model.context import Context
from strat_env.model.registry import RESPONSES
from strat_env.model.responses.aim import Aim
from strat_env.model.responses.law import Law, LocalShape
from strat_env.numerics.piecewise import PiecewiseCubic, knots_within

# For each context that is in use, its tables by the span that they cover.
_capped_costs: WeakKeyDictionary[Context, dict[tuple[float, float], PiecewiseCubic]] = WeakKeyDictionary()


@RESPONSES.add_built_in("noisy")
@dataclass(frozen=True)
class Noisy(Law):
    """Responds rationally to a perceived threshold, which is off by a normal error of deviation `sigma`.

    They aim `margin` past the threshold, on the side that is accepted.
    """

    sigma: float
    margin: float = 0.0

    resolution = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.sigma, Real) and self.sigma == 0:
            raise ValueError(
                "sigma must be above 0. For agents who see the threshold exactly use the type 'rational': "
                "however small sigma is, half of the noisy agents undershoot."
            )
        checks.number("sigma", self.sigma, above=0)
        checks.number("margin", self.margin)

    @property
    def aim(self) -> Aim:
        return Aim(sigma=self.sigma, margin=self.margin)

    def __call__(self, features: Array, threshold: float, rng: np.random.Generator, context: Context) -> Array:
        aims = threshold + self.aim.sample(len(features), rng)
        moves = (features < aims) & (context.price(features, aims) <= context.benefit)
        return np.where(moves, aims, features)

    def below(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        aim = self.aim
        lowest, highest = aim.span
        short = aim.cdf(evaluated - deployed)
        low = context.lowest(np.maximum(evaluated, deployed + lowest))
        high = np.where(evaluated > deployed + highest, -np.inf, evaluated)

        def crosses(features: Array, which: Array) -> Array:
            return aim.cdf(context.highest(features) - deployed[which]) - short[which]

        crossing = context.population.expect(crosses, low, high, context.lowest(deployed[:, None] + aim.cuts))
        return context.population.below(evaluated) - crossing

    def paid(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        """Averages, over the aims z < t, what rational agents would spend at the threshold z.

        That cost jumps as a table's rows fall out of reach. So each such row is charged the benefit, which
        makes it continuous, and that charge is taken off exactly.
        """
        aim = self.aim
        lowest, highest = aim.span
        low, high = deployed + lowest, np.minimum(evaluated, deployed + highest)
        up_to, cuts = aim.cdf(high - deployed), deployed[:, None] + aim.cuts

        def density(aims: Array, which: Array) -> Array:
            return aim.density(aims - deployed[which])

        def cannot_afford(features: Array, which: Array) -> Array:
            return np.maximum(up_to[which] - aim.cdf(context.highest(features) - deployed[which]), 0)

        charged = self._capped_cost(deployed, context).integral_against(density, low, high, cuts, self.sigma / 2)
        unable = context.population.atoms.expect(cannot_afford, -np.inf, context.lowest(high), context.lowest(cuts))
        return np.maximum(charged - context.benefit * unable.sum(axis=-1), 0)

    def local_shape(self, thresholds: Array, context: Context) -> LocalShape:
        """Works in logarithms and keeps the shape above e^−200, lest a margin of many sigmas leave a false plateau."""
        reach = (context.highest(thresholds) - thresholds)[:, None]
        log_stays = np.logaddexp(log_ndtr(-self.margin / self.sigma), log_ndtr((self.margin - reach) / self.sigma))
        log_lands = -0.5 * (self.margin / self.sigma) ** 2 - np.log(self.sigma * np.sqrt(2 * np.pi))
        lift = np.maximum(-200 - np.maximum(log_stays, log_lands), 0)
        stays, (left, right) = np.exp(log_stays + lift), context.densities_beside(thresholds)
        lands = np.exp(log_lands + lift) * context.population.mass(context.lowest(thresholds), thresholds)
        return LocalShape(left * stays + lands, np.zeros_like(left), right * stays + lands)

    def lowest_origin(self, thresholds: Array, context: Context) -> Array:
        return context.lowest(thresholds)

    def gathering(self) -> Array:
        return self.margin + self.sigma * np.linspace(-5, 5, 21)

    def newly_rejected(self, thresholds: Array, context: Context) -> Array:
        """Counts, among those who overshoot by each amount, the ones for whom that is only just affordable."""
        if context.reach is None:
            return super().newly_rejected(thresholds, context)
        least, most = np.clip(self.aim.span, 0, context.reach)
        overshoots = np.linspace(least, most, 257)
        features = thresholds[:, None] - context.reach + (overshoots[1:] + overshoots[:-1]) / 2
        slope = context.population.slope
        lost = np.diff(self.aim.cdf(overshoots)) @ slope(features)
        return lost + self._stays(thresholds, context) * slope(thresholds)

    def rejected_jumps(self, thresholds: Array, context: Context, weight: float) -> Array:
        return weight * context.population.atoms.below(thresholds) * self._stays(thresholds, context)

    def _stays(self, thresholds: Array, context: Context) -> Array:
        """Returns the chance that an agent on the threshold aims below it or out of reach, and so does not move."""
        reach = context.reach or (context.highest(thresholds) - thresholds)[:, None]
        return self.aim.cdf(0) + (1 - self.aim.cdf(reach))

    def _capped_cost(self, deployed: Array, context: Context) -> PiecewiseCubic:
        """Returns a table over every aim. The one for the allowed range is kept."""
        low, high = context.thresholds
        ends = deployed.min(initial=low), deployed.max(initial=high)
        span = ends[0] + self.aim.span[0], ends[1] + self.aim.span[1]
        kept = _capped_costs.setdefault(context, {}) if ends == (low, high) else {}
        if span not in kept:
            population = context.population

            def cost(aims: Array) -> Array:
                unable = population.atoms.below(context.lowest(aims)).sum(axis=-1)
                return (context.cost_of_reaching(aims) + context.benefit * unable)[:, None]

            knots = knots_within(*span, 16, population.knots, context.highest(population.knots))
            kept[span] = PiecewiseCubic.fit(cost, knots, *population.table_tolerances)
        return kept[span]
