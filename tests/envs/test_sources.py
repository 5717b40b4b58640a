import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from support import gaussian, make, skewed

from strat_env import Noisy, ObservationView, PowerCost, Rational, solve


def either_kind(rng):
    """A normal population with a linear cost has closed forms, and any other a kernel of its own."""
    cost = PowerCost(rng.uniform(0.8, 2), int(rng.integers(1, 3)))
    return gaussian((Noisy(rng.uniform(0.01, 0.4)), 0.5), (Rational(), 0.5), cost=cost)


@pytest.mark.parametrize(
    "keywords", [{}, {"bins": 8}, {"scenario": either_kind}, {"scenario": either_kind, "horizon": 5}]
)
def test_each_episode_steps_as_its_own_scenario_would_and_regret_is_against_its_optimum(keywords):
    env = make("Unknown-v0", sample_size=None, **keywords)
    for seed in range(5):
        first, _ = env.reset(seed=seed)
        fixed = make("Noisy-v0", sample_size=None, **keywords | {"scenario": env.unwrapped.scenario})
        assert first == pytest.approx(fixed.reset(seed=0)[0], abs=1e-7)
        for action in (-1, -0.21, 0.125, 0.3):
            ours, theirs = env.step(action), fixed.step(action)
            assert ours[0] == pytest.approx(theirs[0], abs=1e-5)
            assert ours[-1] == pytest.approx(theirs[-1], abs=1e-5)


def test_the_optimum_of_every_draw_is_the_solvers():
    envs = gym.make_vec("StratEnv/Unknown-v0", 60)
    envs.reset(seed=0)
    info = envs.step(np.zeros((60, 1)))[-1]
    expected = [solve(envs.scenario(index)).optimal_risk for index in range(60)]
    assert info["risk"] - info["regret"] == pytest.approx(expected, abs=1e-5)


def test_unknown_draws_from_its_stated_prior():
    envs = gym.make_vec("StratEnv/Unknown-v0", 300)
    envs.reset(seed=0)
    draws = [envs.scenario(index).to_dict() for index in range(300)]
    for read, law in [
        (lambda one: one["population"]["positive"]["loc"], stats.uniform(0.5, 1)),
        (lambda one: one["population"]["negative"]["scale"], stats.uniform(0.25, 0.25)),
        (lambda one: 1 / one["cost"]["scale"], stats.uniform(0.3, 0.9)),
        (lambda one: one["responses"][2]["sigma"], stats.uniform(0.05, 0.45)),
        *((lambda one, at=at: one["responses"][at]["share"], stats.beta(1, 2)) for at in range(3)),
    ]:
        assert stats.kstest(list(map(read, draws)), law.cdf).pvalue > 1e-3


def test_nothing_but_the_base_sample_is_shown_at_reset():
    observation, info = make("Unknown-v0").reset(seed=3)
    counts = ObservationView.of(observation).shares * 1000
    assert counts == pytest.approx(counts.round(), abs=1e-3)
    assert (observation[-3:].tolist(), info) == ([0, 0, 0], {})


def test_a_function_that_changes_the_range_is_refused():
    scenarios = iter([gaussian(Rational()), skewed(Rational())])
    with pytest.raises(ValueError, match="same range"):
        make("Unknown-v0", scenario=lambda rng: next(scenarios)).reset()
