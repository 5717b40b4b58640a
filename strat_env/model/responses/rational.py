"""G_y(θ, t) = min(F_y(t), F_y(l(θ))) for t ≤ θ, and F_y(t) above."""

from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array
from strat_env.model.context import Context
from strat_env.model.registry import RESPONSES
from strat_env.model.responses.aim import Aim
from strat_env.model.responses.law import Law, LocalShape


@RESPONSES.add_built_in("rational")
@dataclass(frozen=True)
class Rational(Law):
    """Moves exactly onto the threshold if that costs no more than the benefit."""

    aim = Aim()
    keeps_steps = True
    resolution = 0.0

    def __call__(self, features: Array, threshold: float, rng: np.random.Generator, context: Context) -> Array:
        return np.where((features < threshold) & (features >= context.lowest(threshold)), threshold, features)

    def below(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        return context.population.below(
            np.where(evaluated <= deployed, np.minimum(evaluated, context.lowest(deployed)), evaluated)
        )

    def paid(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        paid = np.zeros(len(deployed))
        landed_below = deployed < evaluated
        paid[landed_below] = context.cost_of_reaching(deployed[landed_below])
        return paid

    def local_shape(self, thresholds: Array, context: Context) -> LocalShape:
        _, right = context.densities_beside(thresholds)
        return LocalShape(np.zeros_like(right), context.population.mass(context.lowest(thresholds), thresholds), right)

    def lowest_origin(self, thresholds: Array, context: Context) -> Array:
        return context.lowest(thresholds)

    def newly_rejected(self, thresholds: Array, context: Context) -> Array:
        if context.reach is None:
            return super().newly_rejected(thresholds, context)
        return context.population.slope(thresholds - context.reach)

    def rejected_jumps(self, thresholds: Array, context: Context, weight: float) -> Array:
        return weight * context.population.atoms.below(context.lowest(thresholds))
