"""The result of Liu et al. (2018) on the bundled FICO table."""

import itertools

import numpy as np
import pytest
from support import assert_mean

from strat_env import FicoPopulation, Loss
from strat_env.model.dynamics import After
from strat_env.theory.delayed_impact import acceptance_by_rule, fico_curves

CURVES = fico_curves(After(true_accept=1, false_accept=-2), Loss(false_accept=4))
BLACK, WHITE = CURVES["Black"], CURVES["Non-Hispanic white"]
RULES = acceptance_by_rule([BLACK, WHITE])


def test_the_black_groups_mean_score_falls_once_too_many_are_accepted():
    assert BLACK.harm_begins == pytest.approx(0.436, abs=5e-4)
    assert BLACK.change_at(0.43) > 0 > BLACK.change_at(0.437)
    assert WHITE.harm_begins is None


def test_equal_acceptance_harms_the_black_group_and_the_other_two_rules_help_it():
    rates = {rule: black for rule, (black, _) in RULES.items()}
    expected = {"most profitable": 0.168, "equal opportunity": 0.356, "equal acceptance": 0.577}
    assert rates == pytest.approx(expected, abs=5e-4)
    assert [BLACK.change_at(rate) > 0 for rate in rates.values()] == [True, True, False]


def test_the_most_profitable_rule_harms_no_group():
    (rates, *_) = acceptance_by_rule(list(CURVES.values())).values()
    assert all(curve.change_at(rate) > 0 for curve, rate in zip(CURVES.values(), rates, strict=True))


def test_the_rules_and_their_outcomes_are_those_of_sampled_people():
    rng, groups, people = np.random.default_rng(0), FicoPopulation(by_group=True).groups, []
    for name in ("Black", "Non-Hispanic white"):
        scores, labels = groups[name][1].sample(200_000, rng)
        people.append(labels[np.argsort(-scores)] == 1)
    for (group, curve), rates in itertools.product(enumerate([BLACK, WHITE]), RULES.values()):
        accepted = np.arange(200_000) < rates[group] * 200_000
        assert_mean(accepted * np.where(people[group], 1, -2), curve.change_at(rates[group]))

    profits = [
        one.share * np.cumsum(np.where(repaid, 1, -4)) for one, repaid in zip([BLACK, WHITE], people, strict=True)
    ]
    assert np.argmax(sum(profits)) / 200_000 == pytest.approx(RULES["equal acceptance"][0], abs=0.02)
    shares = np.linspace(0.01, 0.99, 500)
    places = [np.searchsorted(np.cumsum(repaid) / repaid.sum(), shares) for repaid in people]
    best = np.argmax(profits[0][places[0]] + profits[1][places[1]])
    assert [one[best] / 200_000 for one in places] == pytest.approx(RULES["equal opportunity"], abs=0.02)
