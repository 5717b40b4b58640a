"""The penalised likelihood against closed forms and scipy."""

import numpy as np
import pytest
from scipy import optimize, stats

from strat_env.estimation import Counts, Measurements, Prediction, Prior, Problem, Proportions, Roughness, maximise
from strat_env.estimation.splines import Spline

POINTS = np.linspace(0, 1, 60)
SPLINE = Spline.even(0, 1, 12)
BASIS = SPLINE.basis(POINTS)


def log_linear(parameters):
    means = np.exp(BASIS @ parameters)
    return Prediction(means, lambda: means[:, None] * BASIS)


def prior(sd=0.3):
    roughness = Roughness(slice(None), SPLINE.contrasts(2), sd, least=1e-4)
    return Prior.independent(np.zeros(SPLINE.size), np.full(SPLINE.size, 30.0), (roughness,))


@pytest.mark.parametrize(
    ("observations", "log_likelihood"),
    [
        (Counts(np.array([0.0, 7])), lambda means: stats.poisson.logpmf([0, 7], means)),
        (Counts(np.array([0.0, 7]), dispersion=0.5), lambda means: stats.nbinom.logpmf([0, 7], 2, 2 / (2 + means))),
        (Proportions(np.array([0, 0.7]), 10), lambda means: stats.binom.logpmf([0, 7], 10, means)),
        (Measurements(np.array([0, 0.7]), 4), lambda means: stats.norm.logpdf([0, 0.7], means, 0.5)),
    ],
)
def test_deviances_differ_as_twice_the_log_likelihood(observations, log_likelihood):
    near, far = np.array([0.2, 0.6]), np.array([0.5, 0.1])
    found = observations.deviances(far) - observations.deviances(near)
    assert found == pytest.approx(2 * (log_likelihood(near) - log_likelihood(far)))


@pytest.mark.parametrize("highest", [np.inf, 4.5])
def test_scoring_finds_the_maximum_that_scipy_finds(highest):
    counts = np.random.default_rng(0).poisson(np.exp(4 + np.sin(6 * POINTS)))
    free = np.arange(SPLINE.size) != 9
    problem = Problem(log_linear, Counts(counts, damped=True), prior(), free, highest=highest, max_step=1.0)
    start = np.full(SPLINE.size, 3.0)
    found = maximise(problem.at(start), tolerance=1e-9)
    bounds = [(0, highest) if is_free else (3, 3) for is_free in free]
    best = optimize.minimize(lambda parameters: problem.at(parameters).objective, start, bounds=bounds)
    assert found.objective == pytest.approx(best.fun, abs=1e-3)
    assert found.parameters == pytest.approx(best.x, abs=0.02)


@pytest.mark.parametrize("sd", [0.003, 0.1])
def test_the_roughness_of_a_curve_is_learnt(sd):
    rng = np.random.default_rng(0)
    bends = sd * rng.choice([-1, 1], SPLINE.size)
    counts = rng.poisson(np.exp(18 + BASIS @ bends.cumsum().cumsum()))
    point = Problem(log_linear, Counts(counts), prior(), max_step=1.0).at(np.full(SPLINE.size, 18.0))
    for _ in range(5):
        point = maximise(point).adapted()
    assert point.problem.prior.roughness[0].sd == pytest.approx(sd, rel=0.15)


def test_refits_scatter_with_the_covariance():
    rng = np.random.default_rng(0)
    point = maximise(Problem(log_linear, Counts(rng.poisson(20, 60)), prior()).at(np.full(SPLINE.size, 3.0)))
    draws = [point.refitted(rng.poisson(point.prediction.means), rng).parameters for _ in range(600)]
    assert np.std(draws, axis=0) == pytest.approx(np.sqrt(np.diag(point.covariance)), rel=0.1)


def test_contrasts_on_even_knots_are_differences():
    for derivative in (2, 3):
        assert SPLINE.contrasts(derivative) == pytest.approx(np.diff(np.eye(SPLINE.size), derivative, axis=0))
