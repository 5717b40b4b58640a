"""The salient set S = [l(a), d(b)]: only its agents can cross a threshold of Θ₀ = [a, b]."""

from dataclasses import dataclass

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.model.costs import PooledMobility
from strat_env.model.game import Game
from strat_env.model.population import PooledPopulation
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import naive_threshold


@dataclass(frozen=True)
class SalientSet:
    """A salient set: `thresholds` is Θ₀, `low` and `high` bound S, and `label_masses` are P(x in S, label y)."""

    thresholds: tuple[float, float]
    low: float
    high: float
    label_masses: tuple[float, float]

    @property
    def zeta(self) -> float:
        """The share of agents who are in the set, P(x in S)."""
        return sum(self.label_masses)


def default_thresholds(naive: float, mobility: PooledMobility, top: float) -> tuple[float, float]:
    return naive, min(float(mobility.highest(naive)), top)


def salient_of(population: PooledPopulation, mobility: PooledMobility, thresholds: tuple[float, float]) -> SalientSet:
    low, high = float(mobility.lowest(thresholds[0])), float(mobility.farthest(thresholds[1]))
    masses: Array = population.below(np.nextafter(high, np.inf)) - population.below(low)
    return SalientSet(thresholds, low, high, (float(masses[0]), float(masses[1])))


def upright_salient(scenario: Scenario, thresholds: tuple[float, float] | None) -> SalientSet:
    game: Game = scenario.game
    if thresholds is None:
        upright = default_thresholds(naive_threshold(game), game.mobility, game.high)
    else:
        upright = scenario.mirror(checks.interval("thresholds", thresholds, may_be_a_point=True))
    return salient_of(game.population, game.mobility, upright)


def salient_set(scenario: Scenario, thresholds: tuple[float, float] | None = None) -> SalientSet:
    """Returns the agents who can cross one of these thresholds, by default from the naive one to its reach."""
    found = upright_salient(scenario, thresholds)
    low, high = scenario.mirror((found.low, found.high))
    return SalientSet(scenario.mirror(found.thresholds), low, high, found.label_masses)
