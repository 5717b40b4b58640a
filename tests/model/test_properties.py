"""Facts that hold for every scenario, over seeded random ones."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_mean, errors_of, make

from strat_env import Noisy, NonStrategic, ObservationView, Population, PowerCost, Rational, Scenario, simulate, solve

# Shifts of a log-concave density, so that P(label 1 | x) rises, as the theorems ask.
recipes = st.fixed_dictionaries(
    {
        "family": st.sampled_from([stats.norm, stats.logistic, stats.gumbel_r]),
        "spread": st.floats(0.25, 0.5),
        "rate": st.floats(0.3, 0.7),
        "reach": st.floats(0.2, 1.5),
        "exponent": st.sampled_from([0.7, 1, 2]),
        "sigma": st.floats(0.03, 1),
        "weights": st.tuples(*[st.integers(0, 4)] * 3).filter(any),
    }
)
thresholds = st.floats(-1, 3)


def build(family, spread, rate, reach, exponent, sigma, weights, shift=0, unit=1):
    negative, positive = (family(shift + unit * mean, unit * spread) for mean in (0, 1))
    types = [NonStrategic(), Rational(), Noisy(unit * sigma)]
    return Scenario(
        thresholds=(shift - unit, shift + 3 * unit),
        population=Population(negative, positive, rate),
        cost=PowerCost.with_reach(unit * reach, exponent),
        responses=list(zip(types, np.divide(weights, sum(weights)), strict=True)),
    )


@given(recipes, thresholds)
def test_shares_sum_to_one(recipe, threshold):
    env = make("Noisy-v0", scenario=build(**recipe), sample_size=None, bins=16)
    env.reset(seed=0)
    shares = ObservationView.of(env.step(env.unwrapped.action_for(threshold))[0]).shares
    assert shares.min() >= 0
    assert shares.sum(axis=1) == pytest.approx([1 - recipe["rate"], recipe["rate"]], abs=1e-5)


@given(recipes, thresholds, thresholds)
def test_the_two_routes_agree(recipe, deployed, evaluated):
    scenario = build(**recipe)
    agents = simulate(scenario, deployed, 100_000, 0)
    errors = errors_of(agents.reports, agents.labels, evaluated, scenario.loss)
    assert_mean(errors, scenario.decoupled_risk(deployed, evaluated))


@given(recipes)
def test_no_threshold_beats_the_optimum(recipe):
    scenario = build(**recipe)
    assert scenario.risk(np.linspace(-1, 3, 1234)).min() >= solve(scenario).optimal_risk - 1e-9


@given(recipes, st.floats(-500, 500), st.sampled_from([0.01, 7.0, 150.0]))
def test_rescaling_the_score_rescales_the_answers(recipe, shift, unit):
    plain, scaled = solve(build(**recipe)), solve(build(**recipe, shift=shift, unit=unit))
    assert scaled.optimal_risk == pytest.approx(plain.optimal_risk, abs=1e-7)
    for name in ("naive_threshold", "optimal_threshold", "stable", "retraining_cycle"):
        before, after = (np.ravel(getattr(one, name) or []) for one in (plain, scaled))
        assert (after - shift) / unit == pytest.approx(before, abs=8e-4), name


@given(recipes)
def test_no_expenditure_monotone_population_has_a_higher_optimum_than_the_rational_one(recipe):
    scenario = build(**recipe | {"weights": (recipe["weights"][0] + 1, recipe["weights"][1], 0)})
    own, rational = solve(scenario), solve(replace(scenario, responses=[Rational()]))
    assert own.optimal_threshold <= rational.optimal_threshold + 4e-4
    assert own.optimal_burden <= rational.optimal_burden + 1e-3


@given(recipes, st.floats(2.5, 4))
def test_retraining_on_rational_agents_creeps_up_to_the_lowest_stable_point(recipe, top):
    solution = solve(replace(build(**recipe), responses=[Rational()], thresholds=(-1, top)))
    assert solution.retraining_limit == pytest.approx(solution.stable[-1][0], abs=5e-4)
