from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ALL_THREE, gaussian, preset, rows, table

from strat_env import FicoPopulation, Noisy, NonStrategic, PowerCost, Rational, Scenario, TablePopulation, solve


def test_risk_is_the_weighted_sum_over_rows_with_ties_accepted():
    (scores, labels), weights = rows(), np.random.default_rng(1).random(300)
    scenario = gaussian(*ALL_THREE, population=TablePopulation(scores, labels, weights))
    for threshold in (0.3, 0.75, 1.1, 1.4):
        gap = np.round(threshold - scores, 9)
        moves = (gap <= 1) * (0.4 + 0.4 * (stats.norm.cdf(1 - gap, 0, 0.2) - 0.5))
        accepted = np.where(gap <= 0, 1, moves)
        assert scenario.risk(threshold) == pytest.approx(np.average(abs(labels - accepted), weights=weights), abs=1e-9)


def test_the_optimum_is_the_midpoint_of_the_lowest_optimal_interval():
    population = TablePopulation([0.0, 0.4, 1.0, 1.6], [0, 1, 0, 1])
    solution = solve(gaussian(Rational(), population=population))
    assert (solution.naive_threshold, solution.optimal_threshold) == pytest.approx((0.2, 1.2))
    assert solution.optimal_risk == 0.25
    assert solution.grid_step == 0.1


@pytest.mark.parametrize("size", [{}, {"count": 3000, "digits": 6}])
def test_no_threshold_beats_the_optimum_on_a_table(size):
    scenario = table(*ALL_THREE, **size)
    assert solve(scenario).optimal_risk <= scenario.risk(np.linspace(-1, 3, 2001)).min() + 1e-6


def test_a_weight_is_a_repeated_row():
    weighted = gaussian(Noisy(0.3), population=TablePopulation([0, 1, 0.5], [0, 1, 1], [3, 1, 2]))
    repeated = gaussian(Noisy(0.3), population=TablePopulation([0, 0, 0, 1, 0.5, 0.5], [0, 0, 0, 1, 1, 1]))
    assert weighted.outcome(0.8) == pytest.approx(repeated.outcome(0.8))


def test_a_score_on_which_lower_is_better_gives_the_mirror_image():
    scores, labels = rows()
    upright = solve(table(*ALL_THREE))
    population = TablePopulation(-scores, labels, lower_is_better=True)
    mirrored = solve(gaussian(*ALL_THREE, population=population, thresholds=(-3, 1)))
    assert mirrored.optimal_threshold == -upright.optimal_threshold
    assert (mirrored.optimal_risk, mirrored.optimal_burden) == (upright.optimal_risk, upright.optimal_burden)


def test_a_score_that_runs_the_wrong_way_is_warned_of():
    scores, labels = rows()
    with pytest.warns(UserWarning, match="wrong way.*set lower_is_better"):
        TablePopulation(-scores, labels)


def test_a_group_column_gives_names_and_shares():
    frame = pd.DataFrame({"s": [0, 1, 0, 1, 2], "y": [0, 1, 0, 1, 1], "g": ["x", "x", "Y", "y ", "Y"]})
    scenario = gaussian(NonStrategic(), population=TablePopulation.from_frame(frame, "s", "y", group="g"))
    outcome = scenario.outcome(1.5)
    assert (outcome["false_reject_rate/x"], outcome["false_reject_rate/Y"]) == pytest.approx((1, 0.5))


def test_one_far_outlier_does_not_stretch_the_default_range():
    scores, labels = rows(5000)
    low, high = TablePopulation(np.append(scores, 1e6), np.append(labels, 1), real=1e6).default_range(reach=1)
    assert low == scores.min()
    assert scores.max() + 1 < high < 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, np.nan], [0, 1]), r"scores\[1\] is nan"),
        (([0, 1e200], [0, 1]), "too large"),
        (([0, 1e-200], [0, 1]), "too small"),
        (([0, 1], [0, 2]), r"labels\[1\] is 2"),
        (([0, 1], [1, 1]), "one label only"),
        (([0, 1], [0, 1], [1, -1]), "negative"),
        (([0, 1], [0, 1, 1]), "2 rows"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        TablePopulation(*arguments)


def test_fico_has_its_known_thresholds():
    solution = solve(preset("Fico-v0"))
    assert (solution.naive_threshold, solution.optimal_threshold) == pytest.approx((27, 36), abs=0.01)
    assert solution.optimal_risk == pytest.approx(0.13970, abs=5e-6)


def test_ficos_four_groups_pool_to_the_whole():
    whole, split = (
        Scenario(thresholds=(0, 100), population=FicoPopulation(by_group=by_group), cost=PowerCost(1 / 15)).outcome(40)
        for by_group in (False, True)
    )
    assert {key: split[key] for key in whole} == pytest.approx(whole)
    assert len([key for key in split if key.startswith("burden/")]) == 4


def test_one_outlier_among_few_rows_does_not_stretch_the_default_range():
    scores, labels = rows(100)
    clean = TablePopulation(scores, labels).default_range(0.5)
    stretched = TablePopulation(np.append(scores, 99999), np.append(labels, 1), real=99999).default_range(0.5)
    assert np.ptp(stretched) < 2 * np.ptp(clean)


def test_a_range_that_is_mostly_empty_and_a_reach_in_other_units_are_warned_of():
    scores, labels = rows(100)
    far = TablePopulation(np.where(np.arange(100) < 15, 9999, scores), labels, real=9999)
    with pytest.warns(UserWarning, match="a twentieth of their range"):
        solve(gaussian(Rational(), population=far, thresholds=far.default_range(1)))
    with pytest.warns(UserWarning, match="check its units"):
        solve(replace(table(Rational()), thresholds=(-1, 30), cost=PowerCost.with_reach(25)))


def test_a_users_response_gets_the_middle_of_the_best_interval_too():
    def rational(features, threshold, rng, context):
        return Rational()(features, threshold, rng, context)

    population = TablePopulation([0.1, 0.3, 0.6, 0.9], [0, 0, 1, 1])
    scenario = gaussian(rational, population=population, thresholds=(0, 1), cost=PowerCost.with_reach(0.3))
    assert solve(scenario).optimal_threshold == pytest.approx(0.75, abs=0.01)
