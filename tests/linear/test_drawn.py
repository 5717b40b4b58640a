"""Worlds that are drawn for each episode, and the ids that draw them."""

import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from linear_support import RULES, frame, started
from support import assert_mean, make

from strat_env.linear import search
from strat_env.linear.presets import LINEAR_PRESETS

DRAWN = [name for name in LINEAR_PRESETS if name != "Linear-v0"]


@pytest.mark.parametrize("name", DRAWN)
def test_a_drawn_id_passes_the_checker_and_its_batch_plays_as_lone_ones_without_a_search(name, monkeypatch):
    monkeypatch.setattr(search, "best_rule", None)
    check_env(make(name, horizon=3).unwrapped, skip_render_check=True)
    native, generic = (gym.make_vec(f"StratEnv/{name}", 2, mode, horizon=2) for mode in (None, "sync"))
    assert data_equivalence(native.reset(seed=3), generic.reset(seed=3), exact=True)
    native.action_space.seed(0)
    for _ in range(4):
        actions = native.action_space.sample()
        assert data_equivalence(native.step(actions), generic.step(actions), exact=True)
    first, second = native.problems
    assert first.identity() != second.identity()


@pytest.mark.parametrize("name", DRAWN)
def test_the_rewards_of_a_drawn_world_have_its_exact_profit_as_their_mean(name):
    env = make(name, horizon=40)
    env.reset(seed=0)
    rule = np.append(np.full(len(env.unwrapped.columns), 0.3), -0.5)
    assert_mean([reward - info["profit"] for _, reward, *_, info in map(env.step, [rule] * 40)], 0)


def test_one_seed_gives_each_id_another_world():
    problems = []
    for name in ("Causal-v0", "CausalSelective-v0", "CausalLagged-v0"):
        env = make(name)
        env.reset(seed=0)
        problems.append(repr(env.unwrapped.problem.people.identity()))
    assert len(set(problems)) == 3


@pytest.mark.slow
def test_the_best_rule_of_causal_worlds_earns_what_an_independent_implementation_found():
    env, profits = make("Causal-v0"), []
    for seed in range(40):
        env.reset(seed=seed)
        profits.append(env.unwrapped.reference.reward)
    assert_mean(profits, 0.206)


def test_the_credit_table_is_whole():
    problem = make("Linear-v0", dataset="credit").unwrapped.problem
    assert problem.table.features.shape == (30_000, 22)
    assert problem.risk(np.append(np.zeros(22), 1)) == pytest.approx(0.2212)


def test_a_function_draws_behaviour_on_a_table_that_is_read_once():
    env = started(features=frame(), label="repaid", scenario=lambda rng: {"cost": {"reach": rng.uniform(0.1, 2)}})
    first, info = env.unwrapped.problem, env.step(RULES[0])[-1]
    env.reset()
    assert env.unwrapped.problem.people is first.people
    assert env.unwrapped.problem.mobility.reach != first.mobility.reach
    assert "regret" not in info


def test_a_copy_of_a_drawn_world_goes_on_as_the_original_does():
    env = make("CausalLagged-v0", horizon=2)
    env.reset(seed=0)
    action = env.action_space.sample()
    env.step(action)
    twin = pickle.loads(pickle.dumps(env))
    assert data_equivalence(*([own.step(-action), own.reset()] for own in (env, twin)), exact=True)


def test_memory_is_flat_over_an_episode():
    env = make("Causal-v0", horizon=1000)
    env.reset(seed=0)
    action = env.action_space.sample()
    env.step(action)
    tracemalloc.start()
    for _ in range(900):
        env.step(action)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20_000


@pytest.mark.parametrize("name", ["Linear-v0", "Causal-v0"])
def test_an_episode_is_drawn_before_and_after_a_step(name):
    env = make(name, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(np.full(env.action_space.shape, 0.5))
    assert before.shape == (320, 1100, 3)
    assert (env.render() != before).any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"scenario": "world.toml"}, "a function that draws keywords"),
        ({"scenario": lambda rng: 3}, "must return a dict"),
        ({"scenario": lambda rng: {"horizon": 3}}, "keyword of a scenario 'horizon'"),
        ({"scenario": lambda: {}}, "must take a random generator"),
        ({"scenario": lambda rng: {"cost": {}}, "cost": {"reach": 2}}, "sets cost itself"),
        ({"scenario": "<causal>", "responses": [{"type": "rational"}]}, "sets responses itself"),
        ({"scenario": lambda rng: {"loss": {"false_accept": rng.random()}}}, "always give the same loss"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_cause(keywords, message):
    with pytest.raises(ValueError, match=message):
        make("Linear-v0", **keywords).reset(seed=1)
