"""The analysis of agents who differ in benefit and aim with a margin."""

import numpy as np
import pytest
from support import gaussian
from varied import CAUTIOUS, VARIED

from strat_env import (
    Noisy,
    Rational,
    best_under_burden_cap,
    check_expenditure_constraint,
    check_expenditure_monotonicity,
    misspecification,
    salient_set,
    solve,
)
from strat_env.planning.optimum import optimum
from strat_env.theory.stability import stable_set

# The ninth class lies this many deviations above the median.
TOP = 1.5932188


@pytest.mark.parametrize("kind", VARIED)
def test_no_threshold_beats_the_optimum(kind):
    scenario = VARIED[kind]()
    best, least = optimum(scenario.game)
    rivals = np.append(np.linspace(*scenario.thresholds, 401), best + np.linspace(-0.02, 0.02, 81))
    assert least <= scenario.risk(rivals).min() + 1e-9


def test_on_a_table_the_risk_steps_where_each_class_falls_out_of_reach():
    scenario = gaussian(Rational(), population=VARIED["spread, table"]().population, benefit_spread=0.3)
    assert solve(scenario).optimal_risk == pytest.approx(scenario.risk(np.linspace(-1, 3, 40_001)).min(), abs=1e-12)


def test_at_a_stable_point_the_decoupled_risk_is_flat():
    scenario = gaussian(Noisy(0.2, 0.15), benefit_spread=0.3)
    ((point, _),) = stable_set(scenario.game)
    before, after = scenario.decoupled_risk(point, [point - 1e-4, point + 1e-4])
    assert (after - before) / 2e-4 == pytest.approx(0, abs=1e-5)


def test_a_margin_of_many_sigmas_leaves_a_gap_whose_floor_is_not_taken_for_flat():
    # The slope has the sign of the agents within reach, and they are half positive at 1.
    assert np.ravel(stable_set(gaussian(Noisy(0.005, 0.4)).game)) == pytest.approx([1, 1], abs=4e-4)


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(gaussian(*CAUTIOUS), marks=pytest.mark.slow),
        gaussian(Noisy(0.05, 0.3)),
        pytest.param(gaussian(*CAUTIOUS, benefit_spread=0.3), marks=pytest.mark.slow),
    ],
)
def test_retraining_ends_where_retraining_on_a_fine_grid_does(scenario):
    solution, grid = solve(scenario), np.linspace(0, 2.5, 501)
    path = [solution.naive_threshold]
    for _ in range(250):
        path.append(grid[np.argmin(scenario.decoupled_risk(path[-1], grid))])
    expected = solution.retraining_cycle or (solution.retraining_limit,) * 2
    assert (min(path[125:]), max(path[125:])) == pytest.approx(expected, abs=0.01)


def test_each_agent_is_held_to_its_own_benefit():
    assert check_expenditure_monotonicity(gaussian(*CAUTIOUS, benefit_spread=0.5))

    def with_the_median_reach(features, threshold, rng, context):
        return np.where((features < threshold) & (features >= threshold - 1), threshold, features)

    check = check_expenditure_constraint(gaussian(with_the_median_reach, benefit_spread=0.5))
    assert (check.holds, check.values["benefit"]) == (False, pytest.approx(np.exp(-0.5 * TOP)))


def test_the_salient_set_holds_the_class_that_reaches_furthest():
    scenario, reach = gaussian(Rational(), benefit_spread=0.3), np.exp(0.3 * TOP)
    found = salient_set(scenario)
    assert (found.low, found.high) == pytest.approx((0.5 - reach, 0.5 + 2 * reach), abs=1e-4)
    assert scenario.game.mobility.typical.highest(0.5) == pytest.approx(1.5)


@pytest.mark.slow
def test_the_bounds_on_ignoring_spread_and_margin_hold():
    found = misspecification(
        gaussian(Rational()), gaussian((Rational(), 0.5), (Noisy(0.2, 0.2), 0.5), benefit_spread=0.3)
    )
    assert 0 < found.loss <= found.total_variation_bound
    assert 0 < found.salient_loss <= found.salient_bound


def test_the_capped_threshold_is_the_best_within_the_cap():
    scenario, grid = VARIED["spread"](), np.linspace(-1, 3, 401)
    best = best_under_burden_cap(scenario, 0.1)
    assert scenario.burden(best) <= 0.1
    assert scenario.risk(best) <= scenario.risk(grid[scenario.burden(grid) <= 0.1]).min() + 1e-9
