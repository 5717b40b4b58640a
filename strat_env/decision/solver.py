"""Everything that can be said of a scenario without learning."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strat_env.decision.cautions import warn_of
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import naive_threshold, optimum
from strat_env.planning.schedules import Schedule, policies_for
from strat_env.theory.retraining import retraining_of, retraining_orbit


@dataclass(frozen=True)
class Solution:
    """Thresholds are in the score's own units.

    stable: intervals (low, high), where a lone point has low == high.
    retraining_cycle: the lowest and highest threshold of the orbit; None if retraining settles.
    retraining_limit: where it settles; None if it cycles.
    retraining_risk, retraining_burden: at that limit, or their means over the cycle.
    exact: False where a user's response had to be sampled. Then `standard_error` is that of
        `optimal_risk`, and `stable` and the four retraining fields are None: they are not known.
    grid_step: on a table of rows, the spacing of the grid on which stability and retraining were judged.
    long_run: with dynamics, the schedules `myopic`, `best_fixed` and `planned`, for profit over 100 rounds on 64
        levels. All other fields then describe one round on the base population.
    """

    SCORES = ("naive_threshold", "optimal_threshold", "stable", "retraining_cycle", "retraining_limit")

    naive_threshold: float
    naive_risk: float
    naive_burden: float
    optimal_threshold: float
    optimal_risk: float
    optimal_burden: float
    exact: bool
    standard_error: float
    stable: list[tuple[float, float]] | None = None
    retraining_cycle: tuple[float, float] | None = None
    retraining_limit: float | None = None
    retraining_risk: float | None = None
    retraining_burden: float | None = None
    grid_step: float | None = None
    long_run: dict[str, Schedule] | None = None

    def to_dict(self) -> dict[str, Any]:
        found = dict(vars(self))
        policies = found.pop("long_run")
        return found | {"long_run": {name: one.to_dict() for name, one in policies.items()}} if policies else found


def solve(scenario: Scenario) -> Solution:
    """Works from the definitions, so it holds also where the theorems' assumptions do not."""
    if not isinstance(scenario, Scenario):
        raise ValueError(f"solve needs a Scenario, not {type(scenario).__name__}: see Scenario.from_dict")
    warn_of(scenario)
    solution = scenario.mirror(_solve(scenario.game))
    return replace(solution, long_run=policies_for(scenario)) if scenario.game.has_dynamics else solution


def _solve(game: Game) -> Solution:
    naive, (optimal, optimal_risk) = naive_threshold(game), optimum(game)
    burdens = game.burden(np.array([naive, optimal]))
    found: dict[str, Any] = {}
    if game.exact:
        retraining = retraining_of(game, naive)
        orbit = retraining_orbit(game, retraining, naive)
        lowest, highest = float(orbit.thresholds.min()), float(orbit.thresholds.max())
        found = {
            "stable": retraining.stable_set(),
            "retraining_cycle": None if orbit.settles else (lowest, highest),
            "retraining_limit": lowest if orbit.settles else None,
            "retraining_risk": float(game.condensed.risk(orbit.thresholds).mean()),
            "retraining_burden": float(game.condensed.burden(orbit.thresholds).mean()),
            "grid_step": retraining.grid_step,
        }
    return Solution(
        naive_threshold=naive,
        naive_risk=float(game.risk(np.array([naive]))[0]),
        naive_burden=float(burdens[0]),
        optimal_threshold=optimal,
        optimal_risk=optimal_risk,
        optimal_burden=float(burdens[1]),
        exact=game.exact,
        standard_error=float(game.standard_error(np.array([optimal]))[0]),
        **found,
    )
