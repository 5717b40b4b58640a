"""The trade between risk and burden."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.numerics.search import boundary
from strat_env.planning.optimum import optimum


@dataclass(frozen=True)
class TradeOff:
    """Evenly spaced thresholds, from the most lenient to the strictest, with the risk and burden of each."""

    SCORES = ("thresholds",)

    thresholds: Array
    risks: Array
    burdens: Array


@lru_cache(maxsize=2)
def _curves(game: Game) -> Array:
    thresholds = np.linspace(game.low, game.high, 321)
    return np.array([thresholds, game.condensed.risk(thresholds), game.condensed.burden(thresholds)])


def trade_off(scenario: Scenario) -> TradeOff:
    """Returns the risk and the social burden of thresholds all over the scenario's range."""
    return scenario.mirror(TradeOff(*_curves(scenario.game).copy()))


def best_under_burden_cap(scenario: Scenario, cap: float) -> float:
    """Returns the threshold with the least risk among those whose burden is at most `cap`."""
    checks.number("the cap on burden", cap, at_least=0)
    game = scenario.game
    best = optimum(game)[0]
    least, at_best = game.burden(np.array([game.low, best]))
    if least > cap:
        raise ValueError(f"no threshold in the range has a burden of at most {cap:g}: the least is {least:.4g}")
    if at_best > cap:
        # The burden never falls as the threshold rises, so the cap is a lower top of the range.
        top = float(boundary(lambda at: game.burden(at) <= cap, np.array([game.low]), np.array([best]))[0])
        best = optimum(game.over(game.low, top))[0]
    return scenario.mirror(best)
