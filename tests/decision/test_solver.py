import numpy as np
import pytest
from scipy import stats
from support import REFERENCE, gaussian, mixed, preset

from strat_env import Noisy, NonStrategic, Population, PowerCost, Rational, Scenario, solve


@pytest.mark.parametrize("name", REFERENCE)
def test_solutions_match_the_reference_values(name):
    expected = REFERENCE[name]
    scenario = Scenario.from_dict(expected["scenario"])
    solution = solve(scenario)
    assert solution.optimal_risk == pytest.approx(expected["optimal_risk"], abs=1e-7)
    for key in ("naive_threshold", "optimal_threshold", "stable", "retraining_cycle"):
        found, wanted = np.ravel(getattr(solution, key) or []), np.ravel(expected[key] or [])
        assert found == pytest.approx(wanted, abs=1e-4 * np.ptp(scenario.thresholds)), key


def test_several_crossings_give_several_stable_points():
    solution = solve(gaussian(NonStrategic(), population=Population(stats.norm(1, 0.3), stats.norm(1.2, 0.9))))
    crossings = np.sort(np.roots([1 / 0.09 - 1 / 0.81, 2.4 / 0.81 - 2 / 0.09, 1 / 0.09 - 1.44 / 0.81 - 2 * np.log(3)]))
    assert [low for low, _ in solution.stable] == pytest.approx([-1, *crossings], abs=4e-4)
    assert solution.naive_threshold == pytest.approx(crossings[1], abs=4e-4)


def test_with_bounded_support_the_lowest_of_the_tied_thresholds_is_taken():
    solution = solve(gaussian(Rational(), population=Population(stats.uniform(0, 1), stats.uniform(0.6, 1))))
    assert (solution.naive_threshold, solution.optimal_threshold) == pytest.approx((0.6, 1.6), abs=4e-4)
    assert solution.optimal_risk == pytest.approx(0.2)


def test_a_flat_tail_is_not_stable():
    solution = solve(gaussian((Noisy(0.1), 0.8), (NonStrategic(), 0.2), thresholds=(-40, 60)))
    assert np.ravel(solution.stable) == pytest.approx([0.90947] * 2, abs=1e-3)


def test_a_range_that_stops_short_has_its_answers_at_its_end():
    with pytest.warns(UserWarning, match="cuts off the best rule"):
        solution = solve(gaussian(Rational(), thresholds=(-1, 0.8)))
    assert (solution.optimal_threshold, solution.stable, solution.retraining_limit) == (0.8, [(0.8, 0.8)], 0.8)


def test_of_two_local_minima_the_better_is_found():
    scenario = mixed(0.6)
    assert solve(scenario).optimal_risk == pytest.approx(scenario.risk(np.linspace(-1, 3, 40_001)).min(), abs=1e-8)


@pytest.mark.parametrize("scenario", [preset("Fico-v0"), mixed(0.3), gaussian(Noisy(0.3))])
@pytest.mark.slow
def test_retraining_ends_where_retraining_on_a_fine_grid_does(scenario):
    solution, grid = solve(scenario), np.linspace(*scenario.thresholds, 801)
    path = [solution.naive_threshold]
    for _ in range(250):
        path.append(grid[np.argmin(scenario.decoupled_risk(path[-1], grid))])
    expected = solution.retraining_cycle or (solution.retraining_limit,) * 2
    assert (min(path[125:]), max(path[125:])) == pytest.approx(expected, abs=2 * (grid[1] - grid[0]))


@pytest.mark.parametrize("response", [NonStrategic(), Rational(), Noisy(0.02)])
def test_labels_that_lie_far_apart_are_parted_where_their_tails_cross(response):
    apart = Population(stats.norm(0, 0.05), stats.norm(1, 0.05))
    found = solve(gaussian(response, population=apart, cost=PowerCost.with_reach(0.1)))
    assert found.naive_threshold == pytest.approx(0.5, abs=4e-4)
    if isinstance(response, Noisy):
        assert 0.5 < found.optimal_threshold < 0.6
    else:
        assert found.optimal_threshold == pytest.approx(0.6 if response == Rational() else 0.5, abs=4e-4)


@pytest.mark.parametrize(("non_strategic", "peak"), [(0.9995, 0.51506), (0.9999, 0.50675), (0.99999, 0.50214)])
def test_a_small_sawtooth_has_the_peak_of_lemma_13(non_strategic, peak):
    assert solve(mixed(non_strategic)).retraining_cycle == pytest.approx((0.5, peak), abs=1e-4)
