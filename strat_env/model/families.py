"""Functions that draw the worlds of registered ids. What a seed draws here is part of each id's law."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import special

from strat_env.arrays import Array
from strat_env.model.costs import PowerCost
from strat_env.model.dynamics import Dynamics
from strat_env.model.fico import FicoPopulation
from strat_env.model.group import Group
from strat_env.model.histogram import HistogramPopulation
from strat_env.model.loss import Loss
from strat_env.model.parametric import Normal
from strat_env.model.population import Population
from strat_env.model.presets import FICO_RANGE, GAUSSIAN_RANGE
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.scenario import Scenario
from strat_env.model.shares import Responses

_EDGES = np.linspace(*GAUSSIAN_RANGE, 65)
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2


def _responses(sigma: float) -> Responses:
    return [(Rational(), 0.4), (Noisy(sigma), 0.4), (NonStrategic(), 0.2)]


def like_climb(rng: np.random.Generator) -> Scenario:
    """Draws a world around Climb-v0. Where its ladder stands, and how far apart the rungs are, varies."""
    shift, deviation, reach, improvement = rng.uniform((-0.3, 0.45, 0.3, 0.4), (0.3, 0.55, 0.5, 0.6)).tolist()
    return Scenario(
        thresholds=GAUSSIAN_RANGE,
        population=Population(Normal(shift, deviation), Normal(shift + 1, deviation), positive_rate=0.25),
        cost=PowerCost.with_reach(reach),
        responses=_responses(0.1),
        dynamics=Dynamics(improvement, turnover=0.05),
    )


@cache
def _pooled_lending() -> Scenario:
    return Scenario(
        thresholds=FICO_RANGE, population=FicoPopulation(), responses=_responses(3), loss=Loss(false_accept=4)
    )


def like_lending(rng: np.random.Generator) -> Scenario:
    """Draws a world around Lending-v0, with its groups pooled."""
    reach, rise, fall, turnover = rng.uniform((10, 3, 6, 0.03), (20, 7, 14, 0.07)).tolist()
    dynamics = Dynamics(turnover=turnover, after={"true_accept": rise, "false_accept": -fall})
    return replace(_pooled_lending(), cost=PowerCost.with_reach(reach), dynamics=dynamics)


def unseen(rng: np.random.Generator) -> Scenario:
    """Draws hidden segments with what `OpenWorlds` never has.

    Their scores come in lumps, their chance of label 1 dips, their cost is curved and depends on where they stand,
    their benefits differ, and whether they game depends on their label.
    """
    sizes = rng.dirichlet(np.full(rng.integers(2, 5), 2.0))
    reach, improvement = np.exp(rng.uniform(np.log(0.15), np.log(1.4))), rng.uniform(0, 0.8) * rng.integers(2)
    dip = rng.uniform(0.6, 1.6)
    groups = []
    for index, size in enumerate(sizes.tolist()):
        gaming, rational = _Gaming(*rng.uniform((0.6, 0.0), (1.0, 0.6)).tolist()), rng.uniform()
        noisy = Noisy(rng.uniform(0.04, 0.3), margin=rng.uniform(-0.1, 0.4))
        after = rng.integers((-1, -3, -1), (3, 1, 2)) * (_EDGES[1] - _EDGES[0])
        group = Group(
            f"segment {index + 1}",
            size,
            _lumpy_population(rng, dip),
            _CurvedCost(float(reach * rng.uniform(0.7, 1.4)), rng.uniform(1.3, 3), rng.uniform(-0.5, 0.5)),
            [
                (Rational(), replace(gaming, part=rational)),
                (noisy, replace(gaming, part=1 - rational)),
                (NonStrategic(), _Gaming(1 - gaming.of_negatives, 1 - gaming.of_positives)),
            ],
            Dynamics(
                improvement * rng.uniform(0.5, 1.25),
                rng.uniform(0.02, 0.15),
                dict(zip(("true_accept", "false_accept", "reject"), after.tolist(), strict=True)),
            ),
            benefit_spread=rng.uniform(0.2, 0.8),
        )
        groups.append(group)
    return Scenario(thresholds=GAUSSIAN_RANGE, groups=groups)


def _lumpy_population(rng: np.random.Generator, dip: float) -> Population:
    """Draws two or three triangular lumps of scores, whose chance of label 1 rises but for a dip around `dip`."""
    count = rng.integers(2, 4)
    centres, widths = rng.uniform(-0.4, 1.6, (count, 1)), rng.uniform(0.25, 0.9, (count, 1))
    masses = rng.dirichlet(np.full(count, 2.0)) @ (np.maximum(1 - np.abs(_MIDDLES - centres) / widths, 0) / widths)
    masses += 1e-4
    middle, slope, depth, width, shift = rng.uniform((0.3, 2, 2, 0.1, -0.1), (0.9, 5, 5, 0.25, 0.1))
    chances = special.expit(slope * (_MIDDLES - middle) - depth * np.exp(-(((_MIDDLES - dip - shift) / width) ** 2)))
    return HistogramPopulation(_EDGES, masses * (1 - chances), masses * chances)


@dataclass(frozen=True)
class _CurvedCost:
    """A power of the distance, on a scale that grows or shrinks by the factor e ** `slope` with each unit of score."""

    reach: float
    exponent: float
    slope: float

    def __call__(self, features: Array, reports: Array) -> Array:
        middles = np.clip((features + reports) / 2, *GAUSSIAN_RANGE)
        return np.asarray(
            (np.abs(reports - features) * np.exp(self.slope * (middles - 1)) / self.reach) ** self.exponent
        )


@dataclass(frozen=True)
class _Gaming:
    """A response's share of the agents, which is a `part` of a share that depends on the label."""

    of_negatives: float
    of_positives: float
    part: float = 1.0

    def __call__(self, features: Array, labels: Array) -> Array:
        return self.part * np.where(labels, self.of_positives, self.of_negatives)
