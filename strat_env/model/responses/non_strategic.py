"""G_y(θ, t) = F_y(t)."""

from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array
from strat_env.model.context import Context
from strat_env.model.registry import RESPONSES
from strat_env.model.responses.aim import Aim
from strat_env.model.responses.law import Law, LocalShape


@RESPONSES.add_built_in("non_strategic")
@dataclass(frozen=True)
class NonStrategic(Law):
    """Reports the true feature."""

    aim = Aim(moves=False)
    reads_benefit = False
    keeps_steps = True
    resolution = 0.0

    def __call__(self, features: Array, threshold: float, rng: np.random.Generator, context: Context) -> Array:
        return features

    def below(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        return context.population.below(evaluated)

    def paid(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        return np.zeros(len(deployed))

    def local_shape(self, thresholds: Array, context: Context) -> LocalShape:
        left, right = context.densities_beside(thresholds)
        return LocalShape(left, np.zeros_like(left), right)

    def newly_rejected(self, thresholds: Array, context: Context) -> Array:
        return context.population.slope(thresholds)

    def rejected_jumps(self, thresholds: Array, context: Context, weight: float) -> Array:
        return weight * context.population.atoms.below(thresholds)
