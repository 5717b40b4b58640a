"""Compiled closed forms of the three built-in responses, for a normal population with a linear cost.

A noisy agent's intended move m = θ + η − x is normal, and jointly normal with x and with its aim, so every figure
is a bivariate normal probability or first moment. A population is a record of the type `GAUSSIAN`.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from strat_env.model.responses.aim import aim_cdf, move_moment
from strat_env.numerics.compiled import compiled
from strat_env.numerics.normal import TAIL, cdf, density, joint_cdf

# The first three fields have a number for each label. `rational` and `noisy` are shares, and the rest never move.
GAUSSIAN = np.dtype(
    [(name, float, 2) for name in ("mean", "deviation", "label_share")]
    + [(name, float) for name in ("reach", "price", "sigma", "rational", "noisy")]
)
Gaussian: TypeAlias = Any


@compiled
def base_cdf(population: Gaussian, label: int, point: float) -> float:
    """Returns P(x < point, label)."""
    standard = (point - population["mean"][label]) / population["deviation"][label]
    return float(population["label_share"][label] * cdf(standard))


@compiled
def spent(population: Gaussian, deployed: float, sigma: float) -> float:
    """Returns what is spent if all agents are noisy with this sigma or, with 0, rational."""
    moved = 0.0
    for label in range(2):
        centre, spread = deployed - population["mean"][label], math.hypot(population["deviation"][label], sigma)
        moved += population["label_share"][label] * move_moment(centre, spread, 0.0, population["reach"], 1.0)
    return float(population["price"] * moved)


@compiled
def burden(population: Gaussian, deployed: float) -> float:
    """Returns E[c(x, θ) · 1{x < θ, label 1}]."""
    shortfall = move_moment(deployed - population["mean"][1], population["deviation"][1], 0.0, np.inf, 1.0)
    return float(population["price"] * population["label_share"][1] * shortfall)


@compiled
def noisy_effect(population: Gaussian, label: int, deployed: float, evaluated: float) -> tuple[float, float]:
    """Returns, were all of this label noisy, the share who cross `evaluated` and what those short of it paid."""
    deviation, sigma = population["deviation"][label], population["sigma"]
    centre, spread = deployed - population["mean"][label], math.sqrt(deviation * deviation + sigma * sigma)
    # These are in standard units: the shortest and the longest move, and `evaluated` as a feature and as an aim.
    start, end = -centre / spread, (population["reach"] - centre) / spread
    feature, aim = (evaluated - population["mean"][label]) / deviation, (evaluated - deployed) / sigma
    if start > TAIL or end < -TAIL:
        return 0.0, 0.0
    with_feature, with_aim = -deviation / spread, sigma / spread  # the move's correlations
    from_below = joint_cdf(feature, end, with_feature) - joint_cdf(feature, start, with_feature)
    fall_short = joint_cdf(aim, end, with_aim) - joint_cdf(aim, start, with_aim)
    moments = _short_moment(end, aim, with_aim, with_feature) - _short_moment(start, aim, with_aim, with_feature)
    share = population["label_share"][label]
    return share * (from_below - fall_short), population["price"] * share * (centre * fall_short + spread * moments)


@compiled
def _short_moment(limit: float, aim: float, with_aim: float, with_feature: float) -> float:
    """Returns E[move; move < limit, the agent's aim < aim], all in standard units."""
    by_move = density(limit) * cdf((with_aim * limit - aim) / with_feature)
    return float(-by_move - with_aim * density(aim) * cdf((with_aim * aim - limit) / with_feature))


@compiled
def _risk(population: Gaussian, deployed: float, false_accept: float, false_reject: float) -> float:
    risk = false_accept * population["label_share"][0]
    for label in range(2):
        short = base_cdf(population, label, deployed)
        crossing = population["rational"] * (short - base_cdf(population, label, deployed - population["reach"]))
        crossing += population["noisy"] * noisy_effect(population, label, deployed, deployed)[0]
        risk += (false_reject if label else -false_accept) * (short - crossing)
    return float(max(risk, 0.0))


@compiled
def _risk_slope(population: Gaussian, deployed: float, false_accept: float, false_reject: float) -> float:
    sigma, reach, rational, noisy = (
        population["sigma"],
        population["reach"],
        population["rational"],
        population["noisy"],
    )
    slope, staying = 0.0, 1 - rational - noisy * (aim_cdf(reach, sigma, 0.0) - 0.5)
    for label in range(2):
        deviation, lowest = population["deviation"][label], deployed - reach - population["mean"][label]
        # A noisy agent who overshoots by e is lost at θ + e − reach: a product of two normal densities in e.
        spread = math.sqrt(deviation * deviation + sigma * sigma)
        centre, width = -lowest * (sigma / spread) ** 2, deviation * sigma / spread
        lost = density(lowest / spread) / spread * (cdf((reach - centre) / width) - cdf(-centre / width))
        others = (staying * density((lowest + reach) / deviation) + rational * density(lowest / deviation)) / deviation
        slope += (false_reject if label else -false_accept) * population["label_share"][label] * (others + noisy * lost)
    return slope


@compiled
def optimal_risk(population: Gaussian, low: float, high: float, false_accept: float, false_reject: float) -> float:
    """Returns the least risk of the points where the slope turns upward, and of the ends that it falls toward."""
    steps = int(3 * (high - low) / min(population["deviation"][0], population["deviation"][1])) + 1
    least, start, falling = np.inf, low, -1.0
    for step in range(steps + 2):
        end = min(low + (high - low) * step / steps, high)
        rising = 1.0 if step > steps else _risk_slope(population, end, false_accept, false_reject)
        if falling < 0 <= rising:
            left, right, at_left, at_right = start, end, falling, rising
            while right - left > (high - low) / steps / 12:
                middle = (left + right) / 2
                slope = _risk_slope(population, middle, false_accept, false_reject)
                if slope < 0:
                    left, at_left = middle, slope
                else:
                    right, at_right = middle, slope
            bottom = left + (right - left) * at_left / (at_left - at_right)
            least = min(least, _risk(population, bottom, false_accept, false_reject))
        start, falling = end, rising
    return float(least)
