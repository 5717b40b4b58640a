import warnings

import numpy as np
import pytest
from scipy.special import expit

from strat_env import Loss, PowerCost, Scenario, TablePopulation, solve
from strat_env.decision.cautions import warn_of


def book(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.normal(650, 60, rows).round()
    return scores, (rng.random(rows) < expit((scores - 625) / 35)).astype(int)


def scenario_of(scores, labels, reach=25, thresholds=None, lower_is_better=False, loss=None):
    table = TablePopulation(scores, labels, lower_is_better=lower_is_better)
    thresholds = thresholds or table.default_range(reach, loss)
    return Scenario(population=table, thresholds=thresholds, cost=PowerCost.with_reach(reach), loss=loss or Loss())


def skewed(sign):
    """Long-tailed, with the tail on the side where the best rule lies."""
    rng = np.random.default_rng(1)
    scores = rng.lognormal(-3, 1, 600)
    return scores, (rng.random(600) < 0.5 + sign * (0.4 - 0.1 * np.tanh(scores))).astype(int)


@pytest.mark.filterwarnings("ignore:the score seems", "error:the range")
@pytest.mark.parametrize("loss", [None, Loss()])
@pytest.mark.parametrize("accepts_all", [True, False])
def test_a_default_range_holds_accepting_everyone_and_nobody(accepts_all, loss):
    scores, labels = skewed(1 if accepts_all else -1)
    labels[np.argsort(scores)[-15:]] = accepts_all
    solution = solve(scenario_of(scores, labels, 0.01, lower_is_better=accepts_all, loss=loss))
    assert solution.optimal_risk == pytest.approx(np.mean(labels != accepts_all))


def test_a_default_range_is_widened_only_for_a_loss_that_needs_it():
    scores, labels = skewed(1)
    labels[np.argsort(scores)[-12:]] = np.arange(12) % 4 == 3
    table = TablePopulation(scores, labels, lower_is_better=True)
    assert table.default_range(0.01, Loss())[1] < 0.8 * scores.max()
    assert table.default_range(0.01, Loss(1, 20))[1] == scores.max()


@pytest.mark.parametrize(("thresholds", "best"), [((500, 600), "6[45]"), ((700, 800), "6[45]")])
def test_a_range_that_cuts_off_the_best_rule_is_called_out(thresholds, best):
    with pytest.warns(UserWarning, match=f"{thresholds[0]} to {thresholds[1]}, cuts off the best rule: {best}"):
        solve(scenario_of(*book(), thresholds=thresholds))


@pytest.mark.parametrize("sign", [1, -1])
def test_outcomes_on_one_side_only_point_to_fit(sign):
    scores, labels = book()
    accepted = scores >= 640
    for table in ((sign * scores[accepted], labels[accepted]), (sign * scores, labels * accepted)):
        with pytest.warns(UserWarning, match=f"strat-env fit --cutoff {sign * 640}`"):
            warn_of(scenario_of(*table, lower_is_better=sign < 0))


@pytest.mark.parametrize("rows", [120, 400, 20_000])
def test_ordinary_tables_raise_no_alarm(rows):
    rng = np.random.default_rng(rows)
    normal = rng.normal(650, 60, rows)
    shapes = [normal, normal.round(), normal.round(-1), normal.clip(560, 850), rng.uniform(400, 900, rows)]
    shapes += [500 + rng.gamma(3, 50, rows), np.where(normal.round() % 3 == 1, normal.round() + 1, normal.round())]
    for scores in shapes:
        for steepness in (8, 35):
            scenario = scenario_of(scores, rng.random(rows) < expit((scores - 645) / steepness))
            with warnings.catch_warnings(action="error"):
                warn_of(scenario)


def gamed(rows, sigma):
    """Two in three of those within 25 of their aim move to it."""
    (scores, labels), rng = book(rows), np.random.default_rng(1)
    aims = (640 + sigma * rng.standard_normal(rows)).round()
    return np.where((scores < aims) & (scores >= aims - 25) & (rng.random(rows) < 2 / 3), aims, scores), labels


@pytest.mark.parametrize(("rows", "sigma", "sign"), [(400, 0, 1), (4000, 0, -1), (20_000, 6, 1)])
def test_a_hole_and_a_heap_point_to_fit(rows, sigma, sign):
    scores, labels = gamed(rows, sigma)
    near = "6(3[5-9]|4[0-5])" if sigma else sign * 640
    with pytest.warns(UserWarning, match=f"hole just {'below' if sign > 0 else 'above'}.*fit --cutoff {near}`"):
        warn_of(scenario_of(sign * scores, labels, lower_is_better=sign < 0))


def test_a_heap_is_seen_in_a_tally_whose_counts_are_given_as_weights():
    rows, counts = np.unique(np.column_stack(gamed(4000, 0)), axis=0, return_counts=True)
    scenario = Scenario(population=TablePopulation(*rows.T, counts), thresholds=(400, 950))
    with pytest.warns(UserWarning, match="hole just below about 640"):
        warn_of(scenario)


def test_a_small_table_of_the_accepted_points_to_fit():
    scores, labels = book(250)
    with pytest.warns(UserWarning, match="stops abruptly at 640"):
        warn_of(scenario_of(scores[scores >= 640], labels[scores >= 640]))


def test_a_stray_row_in_the_tail_of_a_large_table_raises_no_alarm():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=300_000)
    with warnings.catch_warnings(action="error"):
        warn_of(scenario_of(rng.normal(labels, 0.4), labels, reach=0.5))
