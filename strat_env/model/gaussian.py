"""Between a scenario and the record of a normal population, for which the built-in responses have closed forms."""

from typing import Any

import numpy as np

from strat_env.model.costs import PowerCost, is_power
from strat_env.model.game import Game
from strat_env.model.parametric import Normal
from strat_env.model.population import Population
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.responses.normal_forms import GAUSSIAN
from strat_env.model.scenario import Scenario

__all__ = ["GAUSSIAN", "gaussian_of", "scenario_of"]

# The search for the optimum takes steps of a third of a deviation, so narrower populations are left to the solver.
_NARROWEST = 1 / 100


def gaussian_of(game: Game) -> tuple[Any, ...] | None:
    """Returns the fields of its record, or None unless the game is of this kind."""
    cohort = game.cohorts[0]
    cost, population = cohort.context.cost, cohort.context.population
    aims = [(own.aim, own.weight) for own in game.segments if own.aim is not None and not own.aim.margin]
    plain = not (game.group_names or game.has_dynamics or cohort.benefit_spread) and len(aims) == len(game.segments)
    if not (plain and is_power(cost) and cost.exponent == 1) or any(callable(share) for _, share in cohort.responses):
        return None
    normals = [(own.mean, own.deviation) for own in population.distributions if isinstance(own, Normal)]
    if len(normals) < 2:
        return None
    mean, deviation = np.array(normals).T
    sigmas = {aim.sigma for aim, _ in aims if aim.sigma}
    if len(sigmas) > 1 or deviation.min() < _NARROWEST * game.width:
        return None
    rational, noisy = sum(share for aim, share in aims if aim.is_exact), sum(share for aim, share in aims if aim.sigma)
    sigma = sigmas.pop() if sigmas else deviation.max()
    return mean, deviation, population.label_shares, cohort.context.reach, cost.scale, sigma, rational, noisy


def scenario_of(fields: tuple[Any, ...], thresholds: tuple[float, float]) -> Scenario:
    """Returns the scenario of a record's fields."""
    means, deviations, label_shares, reach, price, sigma, rational, noisy = fields
    negative, positive = map(Normal, means, deviations)
    return Scenario(
        thresholds=thresholds,
        population=Population(negative, positive, label_shares[1]),
        cost=PowerCost(price),
        benefit=round(price * reach, 12),
        responses=[(NonStrategic(), max(1 - rational - noisy, 0)), (Rational(), rational), (Noisy(sigma), noisy)],
    )
