from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from support import assert_mean, gaussian, make, preset, skewed

from strat_env import Dynamics, Noisy, ObservationView, PowerCost, Rational, simulate
from strat_env.planning.optimum import optimum


def either_kind(rng):
    """A normal population with a linear cost has closed forms, and any other tables of its own."""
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
    expected = [optimum(envs.scenario(index).game)[1] for index in range(60)]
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


def climbing(rng):
    return replace(preset("Climb-v0"), dynamics=Dynamics(improvement=rng.uniform(0, 1), turnover=0.1))


@pytest.mark.parametrize("keywords", [{}, {"scenario": climbing}])
def test_a_drawn_long_run_world_steps_as_its_own_scenario_would(keywords):
    env = make("Wild-v0", sample_size=None, **keywords)
    for seed in range(4):
        first, _ = env.reset(seed=seed)
        fixed = make("Wild-v0", sample_size=None, scenario=env.unwrapped.scenario, bins=env.unwrapped.settings.bins)
        assert first == pytest.approx(fixed.reset(seed=0)[0], abs=1e-7)
        for action in (-0.3, -0.2, 0.125, -0.1):
            ours, theirs = env.step(action), fixed.step(action)
            assert ours[0] == pytest.approx(theirs[0], abs=1e-6)
            assert ours[-1] == pytest.approx(theirs[-1], abs=1e-6)


def test_wild_draws_from_its_stated_prior():
    envs = gym.make_vec("StratEnv/Wild-v0", 300)
    envs.reset(seed=0)
    draws = [envs.scenario(index).to_dict() for index in range(300)]
    for read, law in [
        (lambda one: one["population"]["positive"]["loc"], stats.uniform(0.7, 0.6)),
        (lambda one: one["population"]["negative"]["scale"], stats.uniform(0.35, 0.25)),
        (lambda one: one["population"]["positive_rate"], stats.uniform(0.1, 0.3)),
        (lambda one: 1 / one["cost"]["scale"], stats.uniform(0.2, 0.4)),
        (lambda one: one["benefit_spread"], stats.uniform(0, 0.3)),
        (lambda one: one["responses"][2]["sigma"], stats.uniform(0.05, 0.25)),
        (lambda one: one["responses"][0]["share"], stats.beta(1, 4)),
        *((lambda one, at=at: one["responses"][at]["share"], stats.beta(2, 3)) for at in (1, 2)),
        (lambda one: one["dynamics"]["improvement"], stats.uniform(0, 0.8)),
        (lambda one: one["dynamics"]["turnover"], stats.uniform(0.02, 0.08)),
        (lambda one: one["dynamics"]["after"]["false_accept"], stats.uniform(-0.2, 0.2)),
    ]:
        assert stats.kstest(list(map(read, draws)), law.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Unknown-v0", {}),
        ("Shifting-v0", {"change_rate": 0.3}),
        ("Wild-v0", {}),
        ("Noisy-v0", {"scenario": either_kind}),
    ],
)
def test_seeded_once_every_policy_meets_the_same_worlds_however_long_it_plays(name, keywords):
    def worlds(action, rounds):
        env, met = make(name, horizon=8, **keywords), []
        for seed in (3, None, None):
            env.reset(seed=seed)
            met.append([(at, one.to_dict()) for at, one in env.unwrapped.scenarios_ahead()])
            for _ in range(rounds):
                env.step(action)
            if rounds == 2:
                env.unwrapped.oracle.query(np.zeros(3), 0.5)
        return met

    met = worlds(-0.5, 8)
    assert met == worlds(0.1, 2)
    assert met[0] != met[1] != met[2]


@pytest.mark.parametrize("keywords", [{}, {"scenario": either_kind}])
def test_changes_are_the_foreseen_ones_and_regret_is_against_the_scenario_in_force(keywords):
    env = make("Shifting-v0", change_rate=0.4, horizon=10, **keywords)
    env.reset(seed=1)
    ahead = dict(env.unwrapped.scenarios_ahead())
    assert len(ahead) > 2
    for at in range(10):
        info, scenario = env.step(0.0)[-1], ahead[max(start for start in ahead if start <= at)]
        assert env.unwrapped.scenario.to_dict() == scenario.to_dict()
        assert info["risk"] == pytest.approx(scenario.risk(1.0), abs=1e-5)
        assert info["regret"] == pytest.approx(info["risk"] - optimum(scenario.game)[1], abs=1e-5)


def test_each_round_but_the_first_changes_with_the_stated_probability():
    envs = gym.make_vec("StratEnv/Shifting-v0", 1000, change_rate=0.2, horizon=4, bins=4, sample_size=None)
    envs.reset(seed=0)
    first = [envs.scenario(index).risk(1.0) for index in range(20)]
    risks = np.array([envs.step(np.zeros((1000, 1)))[-1]["risk"] for _ in range(4)])
    assert risks[0, :20] == pytest.approx(first, abs=1e-5)
    for changed in np.diff(risks, axis=0) != 0:
        assert_mean(changed, 0.2)


def test_a_new_long_run_world_starts_from_its_base_population():
    env = make("Wild-v0", change_rate=1, sample_size=None)
    env.reset(seed=0)
    env.step(0.0)
    info, fixed = env.step(0.0)[-1], make("Wild-v0", scenario=env.unwrapped.scenario, bins=64)
    fixed.reset(seed=0)
    assert info == pytest.approx(fixed.step(0.0)[-1], abs=1e-6)


def test_gaussian_worlds_have_the_burden_and_spending_of_their_definitions():
    env, rng = make("Unknown-v0"), np.random.default_rng(0)
    env.reset(seed=2)
    info, scenario = env.step(0.1)[-1], env.unwrapped.scenario
    agents, price = simulate(scenario, 1.2, 400_000, rng), scenario.cost.scale
    assert_mean(price * (agents.reports - agents.features), info["spent"])
    assert_mean(price * np.maximum(1.2 - agents.features[agents.labels == 1], 0), info["burden"])
