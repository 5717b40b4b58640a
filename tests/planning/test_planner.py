import itertools

import numpy as np
import pytest
from longrun_support import BUSY, EVOLVING, climb, lattice, lending, planner, two_groups

from strat_env import PowerCost
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner
from strat_env.planning.rounds import play_round, workspace
from strat_env.planning.values import value_decisions, value_edges, value_levels


@pytest.mark.parametrize("kind", EVOLVING)
def test_values_are_those_of_the_round_that_is_played(kind):
    found, payoffs, rng = lattice(EVOLVING[kind](), 32), Payoffs(1.0, -2.0, -0.5, 0.0), np.random.default_rng(0)
    group = found.base.shape[1] - 1
    state, ahead = rng.random((2, 32))
    decided, by_edge, by_level, totals = np.empty((2, 32)), np.zeros(33), np.empty(32), np.empty(8)
    value_decisions(found, 0, group, payoffs, ahead, decided)
    value_edges(found, 0, group, state, decided, by_edge)
    newcomers = found.rules[0, group]["turnover"] * found.base[0, group]
    for edge in range(33):
        after = state.copy()
        play_round(found, 0, group, edge, after, totals, workspace(32))
        value_levels(found, 0, group, edge, decided, by_level)
        played = payoffs.of_decisions(totals) + (after - newcomers) @ ahead
        assert (by_edge[edge], state @ by_level) == pytest.approx((played, played), abs=1e-10)


@pytest.mark.parametrize(
    ("scenario", "levels", "rounds", "blocks", "keywords"),
    [
        (lambda: climb(thresholds=(-0.5, 1.5)), 6, 4, 1, {}),
        (lambda: climb(thresholds=(-0.5, 1.5), dynamics=BUSY), 6, 4, 1, {"objective": "error"}),
        (lambda: climb(thresholds=(0, 1.5), cost=PowerCost(1.5)), 5, 4, 1, {"burden_weight": 0.1}),
        (lending, 10, 3, 1, {}),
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


def test_a_plan_can_start_from_any_state():
    found = lattice(climb())
    state = found.base[0].copy()
    for edge in (25, 28):
        play_round(found, 0, 0, edge, state[0], np.empty(8), workspace(64))
    later = Planner(found, Payoffs.of(climb().loss), state)
    assert later.rewards([31, 34]) == pytest.approx([0.1392088, 0.1521843], abs=1e-7)


@pytest.mark.parametrize("schedule", [[65], [-1], [[1, 2]]])
def test_an_edge_off_the_lattice_is_refused(schedule):
    with pytest.raises(ValueError, match="one edge from 0 to 64"):
        planner(climb()).rewards(schedule)
