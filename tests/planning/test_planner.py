import itertools
from dataclasses import replace

import numpy as np
import pytest
from longrun_support import (
    BUSY,
    CYCLE,
    EVOLVING,
    RESTLESS,
    climb,
    lattice,
    lending,
    planner,
    restless_groups,
    two_groups,
)

from strat_env import Dynamics, PowerCost
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner
from strat_env.planning.transition import play_round, scratch_for

PAYOFFS = Payoffs(1.0, -2.0, -0.5, 0.0)


def random_state(found):
    rng, (groups, levels) = np.random.default_rng(0), found.base.shape[1:]
    return rng.random((groups, levels)) / levels, rng.random((groups, levels + 1)) / levels


@pytest.mark.parametrize("kind", EVOLVING)
def test_the_value_function_is_the_derivative_of_the_rewards_to_come(kind):
    found, schedule = lattice(EVOLVING[kind](), 16), [9, 6, 8, 11]
    value_to_go = Planner(found, PAYOFFS).value_function(schedule)
    shares, beliefs = random_state(found)

    def to_come(shares, beliefs):
        return Planner(found, PAYOFFS, shares, beliefs=beliefs, first_round=1).rewards(schedule[1:]).sum()

    reached, heard = found.base[0].copy(), np.zeros_like(beliefs)
    for group in range(len(reached)):
        play_round(found, 0, group, 0, schedule[0], reached[group], heard[group], np.empty(8), scratch_for(16))
    by_level = to_come(reached + shares, heard) - to_come(reached, heard)
    by_belief = (to_come(reached, heard + 1e-5 * beliefs) - to_come(reached, heard + 1e-15 * beliefs)) / 1e-5
    assert (value_to_go.of_levels[0] * shares).sum() == pytest.approx(by_level, abs=1e-10)
    assert (value_to_go.of_beliefs[0] * beliefs).sum() == pytest.approx(by_belief, abs=1e-6)


@pytest.mark.parametrize("kind", EVOLVING)
def test_an_edges_value_is_its_reward_and_the_value_of_the_state_that_it_leads_to(kind):
    found = lattice(EVOLVING[kind](), 16)
    (shares, beliefs), planning = random_state(found), Planner(found, PAYOFFS)
    value_to_go, played, totals = planning.value_function([9, 6, 8, 11]), np.zeros(17), np.empty(8)
    for edge, group in itertools.product(range(17), range(len(shares))):
        reached, heard = shares[group].copy(), beliefs[group].copy()
        play_round(found, 0, group, 1, edge, reached, heard, totals, scratch_for(16))
        later = reached @ value_to_go.of_levels[1, group] + heard @ value_to_go.of_beliefs[1, group]
        played[edge] += PAYOFFS.rewards(totals) + later
    assert np.diff(planning.edge_values(value_to_go, 1, shares, beliefs)) == pytest.approx(np.diff(played), abs=1e-10)


@pytest.mark.parametrize(
    ("scenario", "levels", "rounds", "blocks", "keywords"),
    [
        (lambda: climb(thresholds=(-0.5, 1.5)), 6, 4, 1, {}),
        (lambda: climb(thresholds=(-0.5, 1.5), dynamics=BUSY), 6, 4, 1, {"objective": "error"}),
        (lambda: climb(thresholds=(0, 1.5), cost=PowerCost(1.5)), 5, 4, 1, {"burden_weight": 0.1}),
        (lending, 10, 3, 1, {}),
        (lambda: climb(thresholds=(-0.5, 1.5), dynamics=Dynamics(0.5, 0.05, adaptation_rate=0.3)), 6, 4, 1, {}),
        (lambda: climb(thresholds=(-0.5, 1.5), dynamics=Dynamics(0.5, 0.05, cycle=CYCLE)), 6, 4, 1, {}),
        (lambda: climb(thresholds=(0, 1.5), cost=PowerCost(1.2), dynamics=RESTLESS), 4, 5, 1, {}),
        (lambda: climb(thresholds=(0, 1.5), dynamics=RESTLESS), 5, 4, 1, {"burden_weight": 0.1}),
        (lambda: replace(restless_groups(), thresholds=(0, 1.5)), 5, 4, 1, {}),
        (two_groups, 5, 2, 2, {"burden_weight": 0.05}),
    ],
)
def test_the_plan_is_the_best_of_all_schedules_on_a_small_lattice(scenario, levels, rounds, blocks, keywords):
    small = planner(scenario(), levels, **keywords)
    every = itertools.product(range(levels + 1), repeat=rounds * blocks)
    best = max(small.rewards(np.reshape(edges, (rounds, blocks))).sum() for edges in every)
    assert small.rewards(small.plan(rounds, blocks)).sum() == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize("burden_weight", [0, 0.3])
def test_no_change_of_one_round_improves_a_plan(burden_weight):
    found = planner(climb(dynamics=BUSY), 24, burden_weight=burden_weight)
    plan, reward = found.improve(np.full(12, 20))
    for now, edge in itertools.product(range(12), range(25)):
        changed = np.where(np.arange(12) == now, edge, plan[:, 0])
        assert found.rewards(changed).sum() <= reward + (1e-3 if burden_weight else 1e-12)


def test_under_word_of_mouth_a_sweep_never_loses_and_ends_near_a_local_optimum():
    found, rng = planner(climb(dynamics=RESTLESS), 24), np.random.default_rng(0)
    for start in rng.integers(25, size=(10, 12)):
        assert found.improve(start, sweeps=1)[1] >= found.rewards(start).sum()
    plan = found.plan(12)
    reward = found.rewards(plan).sum()
    for now, edge in itertools.product(range(12), range(25)):
        assert found.rewards(np.where(np.arange(12) == now, edge, plan[:, 0])).sum() <= reward + 1e-4


def test_a_plan_can_start_from_any_state():
    found = lattice(climb(dynamics=Dynamics(0.5, 0.05, adaptation_rate=0.3, cycle=CYCLE)))
    shares, beliefs = found.base[0].copy(), np.zeros((1, 65))
    for now, edge in enumerate((25, 28)):
        play_round(found, 0, 0, now, edge, shares[0], beliefs[0], np.empty(8), scratch_for(64))
    later = Planner(found, Payoffs.of(climb().loss), shares, beliefs=beliefs, first_round=2)
    assert later.rewards([31, 34]) == pytest.approx([0.1500466, 0.1042956], abs=1e-7)


@pytest.mark.parametrize("schedule", [[65], [-1], [[1, 2]]])
def test_an_edge_off_the_lattice_is_refused(schedule):
    with pytest.raises(ValueError, match="one edge from 0 to 64"):
        planner(climb()).rewards(schedule)
