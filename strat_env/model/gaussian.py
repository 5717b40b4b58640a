"""Compiled closed forms for a normal population with a linear cost and the three built-in responses.

A noisy agent's intended move m = θ + η − x is normal, and jointly normal with x and with the perceived
threshold, so every figure is a bivariate normal probability or first moment. Nothing is tabulated.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

from strat_env.model.costs import PowerCost, is_power
from strat_env.model.distributions import FromScipy
from strat_env.model.game import Game
from strat_env.model.population import Population
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.scenario import Scenario
from strat_env.numerics.compiled import compiled
from strat_env.numerics.normal import cdf, density, joint_cdf

# A population is one record of this type. The first three fields have a number for each label.
GAUSSIAN = np.dtype(
    [(name, float, 2) for name in ("mean", "deviation", "label_share")]
    + [(name, float) for name in ("reach", "price", "sigma", "rational", "noisy")]
)
Gaussian: TypeAlias = Any

# The search for the optimum takes steps of a third of a deviation, so narrower populations are left to the solver.
_NARROWEST = 1 / 100


def gaussian_of(game: Game) -> tuple[Any, ...] | None:
    """The fields of its record, or None unless the game is of this kind."""
    cohort = game.cohorts[0]
    cost, population = cohort.context.cost, cohort.context.population
    aims = [(one.aim, one.weight) for one in game.segments if one.aim is not None and not one.aim.margin]
    plain = not (game.group_names or game.has_dynamics or cohort.benefit_spread) and len(aims) == len(game.segments)
    if not (plain and is_power(cost) and cost.exponent == 1) or any(callable(share) for _, share in cohort.responses):
        return None
    normals = [one.normal_parameters() if isinstance(one, FromScipy) else None for one in population.distributions]
    if None in normals:
        return None
    mean, deviation = np.array(normals).T
    sigmas = {aim.sigma for aim, _ in aims if aim.sigma}
    if len(sigmas) > 1 or deviation.min() < _NARROWEST * game.width:
        return None
    rational, noisy = sum(share for aim, share in aims if aim.is_exact), sum(share for aim, share in aims if aim.sigma)
    sigma = sigmas.pop() if sigmas else deviation.max()
    return mean, deviation, population.label_shares, cohort.context.reach, cost.scale, sigma, rational, noisy


def scenario_of(fields: tuple[Any, ...], thresholds: tuple[float, float]) -> Scenario:
    means, deviations, label_shares, reach, price, sigma, rational, noisy = fields
    negative, positive = map(stats.norm, means, deviations)
    return Scenario(
        thresholds=thresholds,
        population=Population(negative, positive, label_shares[1]),
        cost=PowerCost(price),
        benefit=round(price * reach, 12),
        responses=[(NonStrategic(), max(1 - rational - noisy, 0)), (Rational(), rational), (Noisy(sigma), noisy)],
    )


@compiled
def base(one: Gaussian, label: int, point: float) -> float:
    return float(one["label_share"][label] * cdf((point - one["mean"][label]) / one["deviation"][label]))


@compiled
def _moves(one: Gaussian, label: int, deployed: float, sigma: float) -> tuple[float, float, float, float]:
    """The mean and deviation of the intended move, and 0 and the reach in those units."""
    centre, spread = deployed - one["mean"][label], math.hypot(one["deviation"][label], sigma)
    return centre, spread, -centre / spread, (one["reach"] - centre) / spread


@compiled
def spent(one: Gaussian, deployed: float, sigma: float) -> float:
    """If all agents were noisy with this sigma; with 0, rational."""
    moved = 0.0
    for label in range(2):
        centre, spread, start, end = _moves(one, label, deployed, sigma)
        mean_move = centre * (cdf(end) - cdf(start)) + spread * (density(start) - density(end))
        moved += one["label_share"][label] * mean_move
    return float(one["price"] * moved)


@compiled
def burden(one: Gaussian, deployed: float) -> float:
    distance = (deployed - one["mean"][1]) / one["deviation"][1]
    short = one["deviation"][1] * (distance * cdf(distance) + density(distance))
    return float(one["price"] * one["label_share"][1] * short)


@compiled
def noisy_effect(one: Gaussian, label: int, deployed: float, evaluated: float, priced: bool) -> tuple[float, float]:
    """If all of this label were noisy: those who cross `evaluated`, and if `priced` what those short of it paid."""
    centre, spread, start, end = _moves(one, label, deployed, one["sigma"])
    feature, aim = (evaluated - one["mean"][label]) / one["deviation"][label], (evaluated - deployed) / one["sigma"]
    with_feature, with_aim = -one["deviation"][label] / spread, one["sigma"] / spread
    from_below = joint_cdf(feature, end, with_feature) - joint_cdf(feature, start, with_feature)
    fall_short = joint_cdf(aim, end, with_aim) - joint_cdf(aim, start, with_aim)
    moved = 0.0
    if priced:
        moments = _moment(end, aim, with_aim, with_feature) - _moment(start, aim, with_aim, with_feature)
        moved = centre * fall_short + spread * moments
    return one["label_share"][label] * (from_below - fall_short), one["price"] * one["label_share"][label] * moved


@compiled
def _moment(limit: float, aim: float, with_aim: float, with_feature: float) -> float:
    """E[move; move < limit, perceived threshold < aim], all in standard units."""
    by_move = density(limit) * cdf((with_aim * limit - aim) / with_feature)
    return -by_move - with_aim * density(aim) * cdf((with_aim * aim - limit) / with_feature)


@compiled
def _risk(one: Gaussian, deployed: float, false_accept: float, false_reject: float) -> float:
    risk = false_accept * one["label_share"][0]
    for label, weight in enumerate((-false_accept, false_reject)):
        here = base(one, label, deployed)
        crossing = one["rational"] * (here - base(one, label, deployed - one["reach"]))
        risk += weight * (here - crossing - one["noisy"] * noisy_effect(one, label, deployed, deployed, False)[0])
    return float(max(risk, 0.0))


@compiled
def _slope(one: Gaussian, deployed: float, false_accept: float, false_reject: float, in_reach: float) -> float:
    """Of the risk. `in_reach` is the share of noisy agents who aim between the threshold and a reach above it."""
    slope, sigma, reach = 0.0, one["sigma"], one["reach"]
    for label, weight in enumerate((-false_accept, false_reject)):
        deviation, lowest = one["deviation"][label], deployed - reach - one["mean"][label]
        staying = (1 - one["rational"] - one["noisy"] * in_reach) * density((lowest + reach) / deviation)
        # A noisy agent who overshoots by e is lost at θ + e − reach: a product of two normal densities in e.
        spread = math.sqrt(deviation * deviation + sigma * sigma)
        centre, width = -lowest * (sigma / spread) ** 2, deviation * sigma / spread
        lost = density(lowest / spread) / spread * (cdf((reach - centre) / width) - cdf(-centre / width))
        newly_rejected = (staying + one["rational"] * density(lowest / deviation)) / deviation + one["noisy"] * lost
        slope += weight * one["label_share"][label] * newly_rejected
    return slope


@compiled
def optimal_risk(one: Gaussian, low: float, high: float, false_accept: float, false_reject: float) -> float:
    """The least risk of those where the slope turns upward, and of the ends that it falls toward."""
    steps = int(3 * (high - low) / min(one["deviation"][0], one["deviation"][1])) + 1
    in_reach = cdf(one["reach"] / one["sigma"]) - 0.5
    least, start, falling = np.inf, low, -1.0
    for step in range(steps + 2):
        end = min(low + (high - low) * step / steps, high)
        rising = 1.0 if step > steps else _slope(one, end, false_accept, false_reject, in_reach)
        if falling < 0 <= rising:
            left, right, at_left, at_right = start, end, falling, rising
            for _ in range(4 if right > left else 0):
                middle = (left + right) / 2
                slope = _slope(one, middle, false_accept, false_reject, in_reach)
                left, at_left = (middle, slope) if slope < 0 else (left, at_left)
                right, at_right = (right, at_right) if slope < 0 else (middle, slope)
            bottom = left + (right - left) * at_left / (at_left - at_right)
            least = min(least, _risk(one, bottom, false_accept, false_reject))
        start, falling = end, rising
    return float(least)
