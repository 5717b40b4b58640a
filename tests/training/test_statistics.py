import numpy as np
import pytest
from scipy import stats

from strat_env.training import estimate, paired_difference, probability_of_improvement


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
