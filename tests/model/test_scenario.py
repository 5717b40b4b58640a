import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from scipy import integrate, stats
from support import ALL_THREE, REFERENCE, gaussian, grouped, rising_share

from strat_env import Group, Loss, Noisy, NonStrategic, Population, PowerCost, Rational, Scenario


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("method", ["risk", "decoupled_risk", "burden"])
def test_exact_forms_match_the_reference_values(name, method):
    *arguments, value = REFERENCE[name][method]
    assert getattr(Scenario.from_dict(REFERENCE[name]["scenario"]), method)(*arguments) == pytest.approx(
        value, abs=1e-7
    )


def noisy_risk_by_quadrature(negative, positive, reach, sigma, deployed, evaluated):
    def below(one):
        def crossing(z):
            return stats.norm.pdf(z, deployed, sigma) * (one.cdf(evaluated) - one.cdf(z - reach))

        low, high = max(evaluated, deployed - 9 * sigma), min(evaluated + reach, deployed + 9 * sigma)
        return one.cdf(evaluated) - integrate.quad(crossing, low, max(low, high), epsabs=1e-12, limit=200)[0]

    return (below(positive) + 1 - below(negative)) / 2


@pytest.mark.parametrize("sigma", [0.01, 1, 10])
@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (600, 90), (0, 1e-3)])
def test_the_noisy_form_holds_for_extreme_sigmas_and_units(sigma, shift, unit):
    negative, positive = stats.norm(shift, unit / 3), stats.gamma(4, shift, unit / 4)
    scenario = Scenario(
        thresholds=(shift - unit, shift + 3 * unit),
        population=Population(negative, positive),
        cost=PowerCost.with_reach(unit),
        responses=[Noisy(sigma * unit)],
    )
    for pair in shift + unit * np.array([[0.9, 0.9], [0.9, 0.905], [1.4, 0.7]]):
        expected = noisy_risk_by_quadrature(negative, positive, unit, sigma * unit, *pair)
        assert scenario.decoupled_risk(*pair) == pytest.approx(expected, abs=1e-7)


def test_methods_broadcast_over_arrays():
    scenario, thresholds = gaussian(*ALL_THREE), np.array([0.2, 0.9, 1.5])
    found = scenario.decoupled_risk(thresholds[:, None], thresholds)
    assert found[0, 2] == pytest.approx(scenario.decoupled_risk(0.2, 1.5))
    assert np.diag(found) == pytest.approx(scenario.risk(thresholds))
    assert isinstance(scenario.burden(1), float)


def test_a_heavy_tail_with_a_finite_burden_is_integrated():
    scenario = gaussian(Rational(), population=Population(stats.t(1.5), stats.t(1.5, loc=1)))
    expected = integrate.quad(stats.t(1.5, loc=1).cdf, -np.inf, 0.9)[0]
    assert scenario.burden(0.9) == pytest.approx(expected, abs=1e-7)


def test_the_loss_weighs_the_two_errors():
    risk = gaussian(NonStrategic(), loss=Loss(false_accept=3, false_reject=0.5)).risk(0.6)
    assert risk == pytest.approx((3 * stats.norm.sf(1.8) + 0.5 * stats.norm.cdf(-1.2)) / 2)


def test_the_groups_figures_add_up_to_the_whole():
    outcome = grouped().outcome(1.1)
    for key in ("risk", "spent", "wasted"):
        assert outcome[key] == pytest.approx(0.7 * outcome[f"{key}/a"] + 0.3 * outcome[f"{key}/b"])
    assert outcome["burden"] == pytest.approx((0.35 * outcome["burden/a"] + 0.12 * outcome["burden/b"]) / 0.47)
    accepted = 0.6 * outcome["false_accept_rate/b"] + 0.4 * (1 - outcome["false_reject_rate/b"])
    assert outcome["acceptance_rate/b"] == pytest.approx(accepted)


def test_a_scenario_is_an_immutable_value():
    scenario = grouped()
    assert scenario == grouped() == pickle.loads(pickle.dumps(scenario)) != gaussian(Rational())
    with pytest.raises(FrozenInstanceError):
        scenario.benefit = 2


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Noisy(0), "rational"),
        (lambda: gaussian((Rational(), 0.5), (NonStrategic(), 0.4)), "sum to 0.9"),
        (lambda: gaussian((Rational(), rising_share), (NonStrategic(), 0.4)), "for the feature"),
        (lambda: gaussian(Rational(), thresholds=(2, 2)), "empty range"),
        (lambda: gaussian(Rational), "instance"),
        (lambda: gaussian(Rational(), population=Population(stats.norm(), stats.cauchy(1))), "burden is infinite"),
        (lambda: gaussian(Rational(), population=Population(stats.norm(), stats.norm(1), 1)), "one label only"),
        (lambda: gaussian(Rational(), groups=[Group("a", 0.5), Group("a", 0.5)]), "same name"),
        (lambda: gaussian(Rational(), cost=lambda x, t: max(t - x, 0)), "must take arrays"),
        (lambda: Population(stats.poisson(3), stats.norm()), "continuous"),
        (lambda: Population(stats.norm(0, -1), stats.norm()), "does not accept"),
        (lambda: gaussian(Rational()).risk(np.nan), "finite"),
    ],
)
def test_an_impossible_scenario_is_refused_with_its_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_the_burden_counts_a_tail_that_is_only_just_light_enough():
    heavy = Population(stats.norm(), stats.t(2.2, 1, 0.3))
    assert gaussian(Rational(), population=heavy, cost=PowerCost(1, 2)).burden(1) == pytest.approx(
        heavy.distributions[1].source.var() / 2, abs=1e-7
    )
