"""Choosing a threshold under a cap on burden, or without knowing the behaviour."""

import itertools

import numpy as np
import pytest
from support import gaussian, mixed

from strat_env import (
    Group,
    Noisy,
    NonStrategic,
    PowerCost,
    Rational,
    best_under_burden_cap,
    robust_threshold,
    solve,
    trade_off,
)


@pytest.mark.parametrize("cap", [0.05, 0.2, 5])
def test_the_capped_threshold_is_the_best_of_those_within_the_cap(cap):
    scenario = mixed(0.4)
    best, curve = best_under_burden_cap(scenario, cap), trade_off(scenario)
    assert scenario.burden(best) <= cap
    assert scenario.risk(best) <= curve.risks[curve.burdens <= cap].min() + 1e-9


def test_a_cap_that_nothing_meets_is_refused():
    with pytest.raises(ValueError, match="the least is"):
        best_under_burden_cap(gaussian(Rational(), thresholds=(1, 3)), 0.01)


def test_the_recommendation_has_the_least_worst_regret_over_the_ranges():
    shares = {"rational": (0.2, 0.6), "noisy": (0.1, 0.4)}
    found = robust_threshold(mixed(0.4), reach=(0.5, 1), sigma=(0.1, 0.3), shares=shares)
    grid, regrets = np.linspace(-1, 3, 801), []
    for reach, sigma, rational, noisy in itertools.product((0.5, 0.75, 1), (0.1, 0.3), (0.2, 0.4, 0.6), (0.1, 0.4)):
        responses = (Rational(), rational), (Noisy(sigma), noisy), (NonStrategic(), max(1 - rational - noisy, 0))
        risks = gaussian(*responses, cost=PowerCost.with_reach(reach)).risk(grid)
        regrets.append(risks - risks.min())
    worst = np.max(regrets, axis=0)
    assert found.recommended.worst_regret == pytest.approx(worst.min(), abs=1e-3)
    for one in (found.naive, found.all_rational):
        assert one.worst_regret == pytest.approx(np.interp(one.threshold, grid, worst), abs=1e-3)
    assert (found.naive.threshold, found.all_rational.threshold) == pytest.approx((0.5, 1.25), abs=4e-4)


def test_ranges_that_are_points_recommend_the_optimum():
    found = robust_threshold(mixed(0.4), reach=1).recommended
    assert (found.threshold, found.worst_regret) == pytest.approx((solve(mixed(0.4)).optimal_threshold, 0), abs=1e-6)


def test_the_recommendation_does_not_depend_on_how_much_of_the_range_is_empty():
    narrow, wide = (
        robust_threshold(gaussian(Rational(), thresholds=ends), reach=(0.2, 0.6), shares={"rational": (0.2, 0.8)})
        for ends in ((-1, 3), (-1, 1000))
    )
    assert wide.recommended.threshold == pytest.approx(narrow.recommended.threshold, abs=0.003)
    assert wide.recommended.worst_regret == pytest.approx(narrow.recommended.worst_regret, abs=3e-4)


@pytest.mark.parametrize("first", [None, PowerCost.with_reach(0.6)], ids=["the scenario's cost", "its own"])
def test_a_groups_own_reach_varies_with_the_range_and_the_margin_and_spread_are_kept(first):
    def model(factor, sigma, first=None):
        groups = [Group("a", 0.3, cost=first), Group("b", 0.7, cost=PowerCost.with_reach(0.3 * factor, 2))]
        usual = PowerCost.with_reach(0.6 * factor if first is None else 50)
        return gaussian(Noisy(sigma, 0.2), cost=usual, groups=groups, benefit_spread=0.1)

    found = robust_threshold(model(1, 0.1, first), reach=(0.3, 0.9), sigma=0.15).recommended
    grid = np.append(np.linspace(0.5, 1.3, 81), found.threshold)
    risks = np.array([model(factor, 0.15).risk(grid) for factor in (0.5, 1, 1.5)])
    worst = (risks - risks.min(axis=1, keepdims=True)).max(axis=0)
    assert found.worst_regret == pytest.approx(worst[-1], abs=1e-4)
    assert worst[-1] <= worst.min() + 2e-4
