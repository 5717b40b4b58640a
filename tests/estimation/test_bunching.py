"""The derivatives of the models of counts and of outcomes, against finite differences."""

import numpy as np
import pytest

from strat_env.estimation.bunching.behaviour import Behaviour
from strat_env.estimation.bunching.cells import Histograms, Records
from strat_env.estimation.bunching.grid import Grid
from strat_env.estimation.bunching.model import starting_point, with_behaviour
from strat_env.fitting.odds import Odds


@pytest.fixture(scope="module")
def counts():
    rng, ones, cutoffs = np.random.default_rng(0), np.ones(3000), np.array([45.0, np.nan, 52.0])
    scores = rng.normal(50, 10, 3000)
    outcomes = 1.0 * (rng.normal(45, 15, 3000) < scores)
    records = Records(scores, outcomes, rng.integers(3, size=3000), ones, ones, ones)
    data = Histograms.of(records, Grid.over(scores, ones, cutoffs[::2]), cutoffs)
    return with_behaviour(starting_point(data), Behaviour(0.6, 0.4, np.log(5.1), 0.3, -1, 0.2, 0.3))


def test_the_jacobians_are_those_of_finite_differences(counts):
    for fit in (counts, Odds.fitted(counts.prediction).accounts[1]):
        model, nudges = fit.problem.model, 1e-6 * np.eye(len(fit.parameters))
        changes = [model(fit.parameters + nudge).means - model(fit.parameters - nudge).means for nudge in nudges]
        assert fit.jacobian == pytest.approx(np.reshape(changes, (len(nudges), -1)).T / 2e-6, rel=1e-4, abs=1e-5)


def test_moves_lose_nobody(counts):
    expected = counts.prediction
    assert expected.reported.sum(axis=1) == pytest.approx(expected.people.sum(axis=1), rel=1e-4)
