"""Puts worlds on a lattice straight from their parameters, a hundred times faster than by way of a Scenario.

Their cost is linear with a benefit of 1, and their agents are rational, noisy or non-strategic. Nothing is checked.
"""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.costs import benefit_factors
from strat_env.numerics.compiled import compiled, directly
from strat_env.planning.lattice import Lattice, add_aim, level_width, set_dynamics, set_population
from strat_env.planning.transition import clear

# One group's behaviour and dynamics. `rational` and `noisy` are shares, and the rest do not move. `after` has the
# change after a true accept, a false accept and a rejection.
GROUP = np.dtype(
    [
        *((name, float) for name in ("reach", "benefit_spread", "rational", "noisy", "sigma", "margin")),
        *((name, float) for name in ("improvement", "turnover", "adaptation_rate")),
        *((name, float) for name in ("cycle_amplitude", "cycle_period", "cycle_phase")),
        ("after", float, 3),
    ]
)

_FACTORS_AT_SPREAD_1 = benefit_factors(1.0)


def fill_worlds(lattice: Lattice, worlds: Array, masses: Array, groups: Array) -> None:
    """Overwrites these worlds of `Lattice.empty(edges, count, groups)`.

    `masses` (worlds, groups, levels, 2) has the shares of everybody by label, and `groups` (worlds, groups) has
    records of the type GROUP.
    """
    _fill(lattice, np.array(worlds, np.int64), np.array(masses, float, order="C"), np.array(groups, GROUP, order="C"))
    distances = level_width(lattice) * np.arange(lattice.levels, 0, -1)
    spreads = groups["benefit_spread"][..., None]
    benefits = _FACTORS_AT_SPREAD_1**spreads if spreads.any() else np.ones(1)
    lattice.set_prices(worlds, distances / groups["reach"][..., None, None], benefits)


@directly
@compiled
def _fill(lattice: Lattice, worlds: Array, masses: Array, groups: Array) -> None:
    for index, world in enumerate(worlds):
        for group, given in enumerate(groups[index]):
            rules = lattice.rules[world, group]
            set_population(lattice, world, group, masses[index, group])
            set_dynamics(lattice, world, group, given["improvement"], given["turnover"], given["after"])
            rules["adaptation_rate"], rules["cycle_amplitude"] = given["adaptation_rate"], given["cycle_amplitude"]
            rules["cycle_period"], rules["cycle_phase"] = given["cycle_period"], given["cycle_phase"]
            clear(lattice.aims[world, group, 0])
            rules["lowest_aim"] = rules["highest_aim"] = 0
            add_aim(lattice, world, group, 0, given["rational"], 0.0, 0.0)
            add_aim(lattice, world, group, 0, given["noisy"], given["sigma"], given["margin"])
