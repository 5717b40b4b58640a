import numpy as np
import pytest
from support import gaussian, mixed, overshoot, table, uphill_cost

from strat_env import (
    Noisy,
    Rational,
    check_aggregate_smoothness,
    check_expenditure_constraint,
    check_expenditure_monotonicity,
    check_valid_cost,
    diagnose,
)


def test_the_built_in_responses_have_their_known_properties():
    assert [check.holds for check in diagnose(mixed(0.4))] == [True, True, True, False]
    assert [check.holds for check in diagnose(gaussian(Noisy(0.3)))] == [True, True, True, True]


@pytest.mark.parametrize(
    ("cost", "fault"),
    [
        (lambda x, t: np.abs(t - x) + 0.1, "staying at"),
        (lambda x, t: np.minimum(np.abs(t - x), 2), "no more than"),
        (lambda x, t: np.abs(t - x) + 0.3 * (np.abs(t - x) > 0.41), "jumps by 0.3"),
    ],
)
def test_an_invalid_cost_gets_a_counterexample(cost, fault):
    assert fault in check_valid_cost(gaussian(Rational(), cost=cost)).counterexample


def test_an_asymmetric_cost_is_valid():
    assert check_valid_cost(gaussian(Rational(), cost=uphill_cost))


def test_an_overspender_is_named_with_what_it_pays():
    values = check_expenditure_constraint(gaussian(lambda x, t, rng, c: np.maximum(x, t))).values
    assert values["cost"] == pytest.approx(values["report"] - values["feature"])
    assert values["cost"] > 1


def test_an_agent_who_games_only_strict_thresholds_breaks_monotonicity():
    def roused(features, threshold, rng, context):
        return Rational()(features, threshold, rng, context) if threshold > 1.01 else features

    values = check_expenditure_monotonicity(gaussian(roused)).values
    assert values["feature"] < values["lax"] < 1.01 < values["strict"]


def test_an_atom_of_reports_breaks_smoothness_where_it_lies():
    values = check_aggregate_smoothness(gaussian(overshoot)).values
    assert values["evaluated"] == pytest.approx(values["deployed"] + 0.1)
    assert check_aggregate_smoothness(table(Noisy(0.3))).holds is False


def test_samples_cannot_show_smoothness():
    assert check_aggregate_smoothness(gaussian(lambda x, t, rng, c: x + 0.1)).holds is None
