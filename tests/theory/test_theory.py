"""The results of Jagadeesan, Mendler-Dünner and Hardt (2021), by the numbers of its appendix."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from support import gaussian, mixed, skewed

from strat_env import (
    Noisy,
    NonStrategic,
    Rational,
    check_aggregate_smoothness,
    check_expenditure_monotonicity,
    misspecification,
    salient_set,
    simulate,
    solve,
)

NEGATIVE, POSITIVE = stats.norm(0, 1 / 3), stats.norm(1, 1 / 3)


def net_density(x):
    return (POSITIVE.pdf(x) - NEGATIVE.pdf(x)) / 2


def net_mass(low, high):
    return integrate.quad(net_density, low, high)[0]


def slope(scenario, deployed, step=1e-5):
    return np.diff(scenario.decoupled_risk(deployed, [deployed - step, deployed + step]))[0] / (2 * step)


def test_proposition_1_rational_agents_stay_or_land_on_the_boundary():
    agents = simulate(gaussian(Rational()), 1.2, 10_000, 0)
    assert set(agents.reports[agents.reports != agents.features]) == {1.2}
    assert not ((agents.reports >= 0.2) & (agents.reports < 1.2)).any()


def test_lemma_10_without_gaming_only_the_naive_threshold_is_stable():
    assert np.array(solve(gaussian(NonStrategic())).stable) == pytest.approx(np.array([[0.5, 0.5]]), abs=1e-6)


def test_lemma_11_with_rational_agents_all_is_stable_from_where_the_movers_are_half_positive():
    scenario = skewed(Rational())
    ((lowest, highest),) = solve(scenario).stable
    negative, positive = scenario.population.mass(lowest - 2, lowest)
    assert negative == pytest.approx(positive, abs=1e-6)
    assert highest == 14


@pytest.mark.parametrize("share", [0.001, 0.4, 0.999])
def test_lemma_12_nothing_is_stable_in_a_mixture(share):
    assert solve(mixed(share)).stable == []


def test_lemma_13_the_sawtooths_peak_solves_its_equation_and_falls_with_the_share():
    def balance(peak, share):
        return share * net_mass(0.5, peak) + (1 - share) * net_mass(peak - 1, peak)

    shares = [0.05, 0.3, 0.7, 0.95]
    lows, peaks = np.array([solve(mixed(share)).retraining_cycle for share in shares]).T
    assert lows == pytest.approx(0.5, abs=4e-4)
    assert peaks == pytest.approx([optimize.brentq(balance, 0.5, 1, (share,)) for share in shares], abs=4e-4)
    assert (np.diff([1, *peaks, 0.5]) < 0).all()


def test_proposition_3_the_rational_optimum_is_the_reach_above_the_naive_threshold():
    solution = solve(skewed(Rational()))
    assert solution.optimal_threshold == pytest.approx(solution.naive_threshold + 2, abs=1e-3)


def test_proposition_14_a_monotone_population_has_a_lower_optimum_and_burden():
    def frugal(features, threshold, rng, context):
        willing = context.price(features, threshold) <= rng.random(len(features))
        return np.where((features < threshold) & willing, threshold, features)

    scenario = gaussian(frugal)
    own, rational = solve(scenario), solve(gaussian(Rational()))
    assert check_expenditure_monotonicity(scenario)
    assert own.optimal_threshold < rational.optimal_threshold
    assert own.optimal_burden < rational.optimal_burden


@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_theorem_5_a_smooth_population_has_a_stable_point_where_descent_comes_to_rest(share):
    scenario, threshold = gaussian((Noisy(0.3), 1 - share), (NonStrategic(), share)), 0.2
    for _ in range(150):
        threshold = np.clip(threshold - 0.3 * slope(scenario, threshold), -1, 3)
    assert check_aggregate_smoothness(scenario)
    assert np.array(solve(scenario).stable) == pytest.approx(np.full((1, 2), threshold), abs=4e-4)


def test_proposition_7_noisy_reports_have_a_continuous_positive_density():
    points = np.linspace(-0.5, 2, 2501)
    below = gaussian(Noisy(0.3)).game.below(np.full(len(points), 1.0), points).sum(axis=1)
    density = np.diff(below) / np.diff(points)
    assert density.min() > 0
    assert np.abs(np.diff(density)).max() < 0.003


@pytest.mark.parametrize("sigma", [0.05, 0.3, 1.0])
def test_proposition_8_noise_lowers_the_optimum_and_its_burden(sigma):
    scenario, error = gaussian(Noisy(sigma)), stats.norm(0, sigma)
    expected = net_density(1.5) * (0.5 + error.sf(1))
    expected += integrate.quad(lambda z: error.pdf(z) * net_density(0.5 + z), 0, 1)[0]
    assert np.diff(scenario.risk([1.4999, 1.5001]))[0] / 2e-4 == pytest.approx(expected, abs=1e-5)
    assert expected > 0
    noisy, rational = solve(scenario), solve(gaussian(Rational()))
    assert noisy.optimal_threshold < rational.optimal_threshold
    assert noisy.optimal_burden < rational.optimal_burden


def test_lemma_18_a_wrong_model_loses_at_most_twice_the_total_variation():
    found = misspecification(gaussian(Rational()), mixed(0.1))
    assert found.threshold == pytest.approx(1.5, abs=4e-4)
    assert found.loss == pytest.approx(mixed(0.1).risk(1.5) - 0.106659254, abs=1e-6)
    # The two differ by the tenth who stay, of those who could move.
    thresholds = np.linspace(-1, 3, 401)
    able = mixed(0.1).population.mass(thresholds - 1, thresholds).sum(axis=1).max()
    assert found.total_variation_bound == pytest.approx(2 * 0.1 * able, rel=0.01)
    assert found.loss <= found.total_variation_bound


@pytest.mark.parametrize("true", [mixed(0.4), gaussian(Noisy(0.3))])
def test_lemma_20_the_salient_agents_bound_the_loss(true):
    found = misspecification(gaussian(Rational()), true)
    assert 0 < found.salient_loss <= found.salient_bound <= found.total_variation_bound + 1e-9


def test_lemma_20_gives_no_bound_where_agents_overspend():
    found = misspecification(gaussian(Rational()), gaussian(lambda x, t, rng, c: x + 1.2), (-1, 3))
    assert found.salient_bound is None
    assert "more than the benefit" in found.why_not


def test_only_the_salient_set_can_cross():
    scenario = replace(mixed(0.4), benefit=0.2)
    found = salient_set(scenario)
    assert (*found.thresholds, found.low, found.high) == pytest.approx((0.5, 0.7, 0.3, 0.9), abs=1e-6)
    assert found.zeta == pytest.approx(scenario.population.mass(0.3, 0.9).sum(), abs=1e-6)
