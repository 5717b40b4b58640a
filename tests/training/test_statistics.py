from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from strat_env.training import compare, estimate, paired_difference, probability_of_improvement
from strat_env.training.results.statistics import is_too_skewed, ties


def test_with_one_policy_the_interval_is_students():
    scores = [0.1, 0.4, 0.2, 0.35]
    found = estimate(scores)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())


def test_pairing_removes_what_the_episodes_share():
    shared = np.random.default_rng(0).normal(size=20)
    found = paired_difference(shared, shared + 0.01)
    assert (found.low, found.high) == pytest.approx((-0.01, -0.01))
    assert not found.includes_zero
    assert paired_difference(shared, shared).includes_zero


def test_a_tie_counts_half_and_a_clean_sweep_leaves_doubt():
    assert probability_of_improvement([1, 2, 3, 4], [2, 2, 2, 9]).value == 0.625
    swept = probability_of_improvement(np.zeros(10), np.ones(10))
    assert (swept.value, swept.low, swept.high) == pytest.approx((1, 0.025**0.1, 1))


@pytest.mark.parametrize("training_seeds", [2, 3, 10])
@pytest.mark.parametrize("between_policies", [0.1, 1, 10])
def test_intervals_cover_the_truth_even_with_few_training_seeds(training_seeds, between_policies):
    rng, covered = np.random.default_rng(0), []
    chance = stats.norm.cdf(-0.5 / np.sqrt(2 * between_policies**2 + 2))
    for _ in range(300):
        policies = rng.normal(0, between_policies, (2, training_seeds, 1))
        first, second = policies + rng.normal(size=20) + rng.normal(size=(2, training_seeds, 20))
        found = estimate(first), paired_difference(first, second), probability_of_improvement(first + 0.5, second)
        covered.append([one.low <= truth <= one.high for one, truth in zip(found, (0, 0, chance), strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.92


def test_one_episode_has_no_interval_and_decides_nothing():
    assert np.isnan(estimate([0.3]).low)
    assert paired_difference([0.3], [0.9]).includes_zero


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interval_reaches_into_a_long_tail_and_covers_where_students_does_not(sign):
    samples, truth = sign * np.random.default_rng(0).lognormal(size=(1000, 20)), sign * np.exp(0.5)
    low, high = np.transpose([(found.low, found.high) for found in map(estimate, samples)])
    students = stats.ttest_1samp(samples, 0, axis=1).confidence_interval()
    assert np.mean((students.low <= truth) & (truth <= students.high)) < 0.9
    assert np.mean((low <= truth) & (truth <= high)) > 0.91
    assert (low <= students.low + 1e-12).all() and (high >= students.high - 1e-12).all()


def test_a_difference_turns_round_with_its_learners():
    first, second = np.random.default_rng(0).exponential(size=(2, 6, 12)) ** 3
    forth, back = paired_difference(first, second), paired_difference(second, first)
    assert (forth.low, forth.high) == pytest.approx((-back.high, -back.low))


def test_equal_learners_are_seldom_told_apart_however_many_there_are():
    corrected, alone = [], []
    for scores in np.random.default_rng(0).normal(size=(150, 8, 20)):
        pairs = list(combinations(scores, 2))
        corrected.append(not all(ties(pairs)))
        alone.append(not all(paired_difference(*pair).includes_zero for pair in pairs))
    assert np.mean(corrected) < 0.08 < 0.4 < np.mean(alone)


def test_ties_are_those_of_holms_method():
    noise = np.array([-1.0, 1.0] * 10)
    error = noise.std(ddof=1) / 20**0.5
    # Against 0.05 / 4, 0.05 / 3 and 0.05 / 2. The last would pass 0.05, but the one before it has failed.
    shifts = [stats.t.isf(p / 2, 19) * error for p in (0.012, 0.016, 0.03, 0.04)]
    assert ties([(noise + shift, np.zeros(20)) for shift in shifts]) == [False, False, True, True]


def test_one_bad_episode_among_many_is_too_skewed_and_a_mild_tail_is_not():
    mild = stats.gamma(4).ppf((np.arange(20) + 0.5) / 20)
    assert is_too_skewed([*mild, 100]) and not is_too_skewed(mild) and not is_too_skewed(np.ones(20))


def test_worlds_that_are_drawn_anew_bring_a_notice_of_too_few_seeds(tmp_path):
    with pytest.warns(UserWarning, match=r"too few seeds \(30\) .* use at least 300"):
        compare("Unknown-v0", ["naive"], seeds=30, keywords={"horizon": 2}, out=tmp_path)
    assert "too few seeds" in (tmp_path / "report.html").read_text()
