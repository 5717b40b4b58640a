"""Everything that can be said of a scenario without learning."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strat_env.decision import lattice
from strat_env.decision.cautions import warn_of
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import naive_threshold, optimum
from strat_env.planning.schedules import Schedule, policies_for
from strat_env.theory.retraining import GridRetraining, Retraining, SmoothRetraining, retraining_orbit

_GRID_STEPS = 256


@dataclass(frozen=True)
class Solution:
    """A scenario's naive and optimal (Stackelberg) thresholds, and where retraining leads.

    Thresholds are in the score's own units.

    stable: intervals (low, high), where a lone point has low == high.
    retraining_cycle: the lowest and highest threshold of the orbit; None if retraining settles.
    retraining_limit: where it settles; None if it cycles.
    retraining_risk, retraining_burden: at that limit, or their means over the cycle.
    exact: False where a user's response had to be sampled. Then `standard_error` is that of
        `optimal_risk`, and `stable` and the four retraining fields are None: they are not known.
    grid_step: on a table, the mean spacing of the written cut-offs on which stability and retraining were judged.
    long_run: with dynamics, the schedules `myopic`, `best_fixed` and `planned`, for profit over 100 rounds.
        All other fields then describe one round on the base population.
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
        return (
            found | {"long_run": {name: policy.to_dict() for name, policy in policies.items()}} if policies else found
        )


def solve(scenario: Scenario) -> Solution:
    """Solves a scenario from the definitions, so that the result holds also where the theorems' assumptions do not."""
    if not isinstance(scenario, Scenario):
        raise ValueError(f"solve needs a Scenario, not {type(scenario).__name__}: see Scenario.from_dict")
    warn_of(scenario)
    solution = scenario.mirror(_solve(scenario.game))
    return replace(solution, long_run=policies_for(scenario)) if scenario.game.has_dynamics else solution


def _solve(game: Game) -> Solution:
    naive, (optimal, optimal_risk) = naive_threshold(game), optimum(game)
    burdens = game.burden(np.array([naive, optimal]))
    return Solution(
        naive_threshold=naive,
        naive_risk=float(game.risk(np.array([naive]))[0]),
        naive_burden=float(burdens[0]),
        optimal_threshold=optimal,
        optimal_risk=optimal_risk,
        optimal_burden=float(burdens[1]),
        exact=game.exact,
        standard_error=float(game.standard_error(np.array([optimal]))[0]),
        **(_retraining(game, naive) if game.exact else {}),
    )


def written_naive(game: Game, naive: float, decimals: int) -> float:
    """Returns the better of the written cut-offs beside the naive threshold, if nobody moves."""
    beside = lattice.around(np.array([naive]), decimals)[::-1]
    return float(beside[np.argmin(game.base_risk(beside))])


def _retraining(game: Game, naive: float) -> dict[str, Any]:
    """Returns the fields of a `Solution` that are about retraining. On a table, it deploys written cut-offs only."""
    rule: Retraining
    if game.has_atoms:
        decimals = lattice.decimals_in(game)
        grid, naive = (
            lattice.between(game.low, game.high, decimals, _GRID_STEPS + 1),
            written_naive(game, naive, decimals),
        )
        rule, step = GridRetraining(game, grid, naive), float(np.ptp(grid) / (len(grid) - 1))
    else:
        rule, step = SmoothRetraining(game, naive), None
    orbit = retraining_orbit(game, rule, naive)
    settles = len(orbit) == 1
    return {
        "stable": rule.stable_set(),
        "retraining_cycle": None if settles else (float(orbit.min()), float(orbit.max())),
        "retraining_limit": float(orbit[0]) if settles else None,
        "retraining_risk": float(game.condensed.risk(orbit).mean()),
        "retraining_burden": float(game.condensed.burden(orbit).mean()),
        "grid_step": step,
    }
