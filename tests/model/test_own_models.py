from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import Undisguised, assert_mean, gaussian, make, overshoot, uphill_cost

from strat_env import (
    Noisy,
    Oracle,
    Population,
    PowerCost,
    Rational,
    Scenario,
    register_response,
    responses_for,
    simulate,
    solve,
)
from strat_env.testing import check_cost, check_response


def test_a_cost_that_depends_on_position_has_its_own_reach():
    solution = solve(gaussian(Rational(), cost=uphill_cost))
    assert solution.optimal_threshold == pytest.approx(2 * np.arcsinh(np.sinh(0.25) + 0.5), abs=4e-4)


def test_a_sampled_response_carries_a_standard_error_that_covers_the_truth():
    inner = Noisy(0.3)
    sampled, exact = gaussian(lambda *arguments: inner(*arguments)), gaussian(inner)
    solution = solve(sampled)
    assert (solution.exact, solution.stable) == (False, None)
    assert 0 < solution.standard_error < 0.002
    assert solution.optimal_risk == pytest.approx(solve(exact).optimal_risk, abs=3 * solution.standard_error)


def test_a_sampled_response_works_in_the_environment_and_the_oracle():
    env = make("Noisy-v0", scenario=gaussian(overshoot), sample_size=None)
    env.reset(seed=0)
    info = env.step(env.unwrapped.action_for(1.4))[-1]
    assert info["risk"] == pytest.approx(stats.norm.cdf(-1.5), abs=3 * info["standard_error"])
    assert Oracle(gaussian(overshoot), 0).query([0.0, 0.9], 1.0).tolist() == [0.0, 1.1]


@pytest.mark.parametrize("inner", [Rational(), Noisy(0.3)])
def test_a_response_with_closed_forms_is_solved_exactly(inner):
    own, built_in = solve(gaussian(Undisguised(inner))), solve(gaussian(inner))
    assert own.exact
    assert own.optimal_threshold == pytest.approx(built_in.optimal_threshold, abs=4e-4)
    assert np.array(own.stable) == pytest.approx(np.array(built_in.stable), abs=4e-4)


def test_a_registered_response_goes_by_name_in_plain_data():
    register_response("test_overshoot")(overshoot)
    data = gaussian(Rational()).to_dict() | {"responses": [{"type": "test_overshoot", "margin": 0.3, "share": 1.0}]}
    scenario = Scenario.from_dict(data)
    assert scenario.to_dict() == data
    assert Oracle(scenario, 0).query([0.9], 1.0).tolist() == [1.3]
    with pytest.raises(ValueError, match="Did you mean 'margin'"):
        Scenario.from_dict(data | {"responses": [{"type": "test_overshoot", "margn": 0.3}]})


def test_proposition_15_two_response_types_produce_any_map():
    def target(threshold):
        return Population(stats.logistic(threshold / 2, 0.2), stats.gamma(3, threshold / 4, 0.4))

    base = gaussian(Rational())
    scenario = replace(base, responses=responses_for(base.population, target))
    agents = simulate(scenario, 1.0, 100_000, 0)
    wanted = [stats.logistic(0.5, 0.2), stats.gamma(3, 0.25, 0.4)]
    for label in (0, 1):
        assert stats.kstest(agents.reports[agents.labels == label], wanted[label].cdf).pvalue > 1e-3
    assert scenario.decoupled_risk(1.0, 0.8) == pytest.approx((wanted[0].sf(0.8) + wanted[1].cdf(0.8)) / 2)
    assert_mean(agents.costs, scenario.outcome(1.0)["spent"])


def test_proposition_15_needs_the_label_shares_kept():
    base = gaussian(Rational())
    responses = responses_for(base.population, lambda _: Population(stats.norm(), stats.norm(1), 0.7))
    with pytest.raises(ValueError, match="no response changes a label"):
        replace(base, responses=responses).risk(1)


def test_sound_responses_and_costs_pass_their_contract_checks():
    assert [check_response(one) for one in (overshoot, Rational(), Noisy(0.2))] == [None] * 3
    assert check_cost(uphill_cost) is None


class WrongForms(Undisguised):
    def __call__(self, *arguments):
        return Noisy(0.5)(*arguments)


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        (lambda x, t, rng, c: x[:3], "shape"),
        (lambda x, t, rng, c: x * np.nan, "reported nan"),
        (lambda x, t, rng, c: np.add(x, 1, out=x), "changes the features"),
        (lambda x, t, rng, c: x + np.random.default_rng().random(), "draw only from"),
        (WrongForms(Noisy(0.2)), "the simulator gives"),
    ],
)
def test_the_contract_check_names_a_responses_fault(response, fault):
    with pytest.raises(AssertionError, match=fault):
        check_response(response)


def test_the_contract_check_names_a_costs_fault():
    with pytest.raises(AssertionError, match="not valid"):
        check_cost(lambda x, t: np.maximum(t - x, 0))


def test_a_subclass_that_behaves_otherwise_does_not_keep_its_parents_mathematics():
    class Half(Rational):
        def __call__(self, features, threshold, rng, context):
            return np.where((features < threshold) & (features >= threshold - 0.5), threshold, features)

    class Double(PowerCost):
        def __call__(self, features, reports):
            return 2 * np.abs(reports - features)

    assert gaussian(Half()).risk(1) == pytest.approx(0.06681, abs=1e-4)
    assert gaussian(Rational(), cost=Double()).risk(1) == pytest.approx(0.06681, abs=1e-5)


def test_a_response_that_fails_is_named_with_its_line():
    def for_one_agent(feature, threshold, rng, context):
        return threshold if feature < threshold else feature

    with pytest.raises(ValueError, match=r"for_one_agent must take an array.*test_own_models.py, line \d+"):
        gaussian(for_one_agent).risk(1)


def test_a_cost_with_its_arguments_swapped_is_refused():
    with pytest.raises(ValueError, match="negative for some upward moves"):
        gaussian(Rational(), cost=lambda reports, features: reports - features)
