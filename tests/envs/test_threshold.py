import copy
import json
import pickle
import subprocess
import sys
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
import tomli_w
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3
from support import HARDER_IDS, KINDS, THRESHOLD_IDS, assert_mean, gaussian, make, preset, table
from varied import VARIED

from strat_env import ObservationView, Rational, simulate
from strat_env.planning.optimum import optimum

ALL_IDS = [spec.id.removeprefix("StratEnv/") for spec in gym.registry.values() if spec.namespace == "StratEnv"]
ONE_OF_EACH_KIND = [*THRESHOLD_IDS, *HARDER_IDS, "Segments-v0", "Linear-v0", "Causal-v0"]


def started(name="Noisy-v0", **keywords):
    env = make(name, **keywords)
    env.reset(seed=0)
    return env


def deploy(env, threshold):
    return env.step(env.unwrapped.action_for(threshold))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *((name, {}) for name in ALL_IDS),
        ("Noisy-v0", {"actions": "discrete"}),
        ("Lending-v0", {"per_group": True, "labels": "accepted"}),
    ],
)
def test_both_libraries_checkers_pass_without_a_warning(name, keywords):
    env = make(name, **keywords).unwrapped
    assert env.spec is not None  # without one, the check of determinism is skipped
    check_env(env)
    check_env_for_sb3(env)


@pytest.mark.parametrize("name", ALL_IDS)
def test_a_spec_is_plain_data_with_a_string_entry_point_and_no_time_limit(name):
    spec = json.loads(make(name).spec.to_json())
    assert spec["entry_point"].startswith("strat_env.")
    assert spec["max_episode_steps"] is None


def test_a_fresh_process_can_make_one_without_loading_the_heavy_libraries():
    code = """import sys, gymnasium
env = gymnasium.make("strat_env:StratEnv/Fico-v0", render_mode="rgb_array")
env.reset(); env.step(0)
gymnasium.make("StratEnv/Linear-v0").reset()
print({"torch", "pandas.core", "matplotlib"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_the_last_round_terminates_and_a_step_outside_an_episode_is_an_error(name):
    env = make(name, horizon=2)
    action = np.zeros(env.action_space.shape, np.float32)
    with pytest.raises(ValueError, match="no episode yet"):
        env.unwrapped.step(action)
    env.reset(seed=0)
    assert [env.step(action)[2:4] for _ in range(2)] == [(False, False), (True, False)]
    with pytest.raises(ValueError, match="has ended"):
        env.step(action)


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_with_the_same_episode(name, clone):
    env = started(name)
    env.step(env.action_space.sample())
    twin, action = clone(env), env.action_space.sample()
    ours, theirs = env.step(action), twin.step(action)
    assert np.array_equal(ours[0], theirs[0])
    assert ours[1:] == theirs[1:]


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_the_seed_alone_decides_an_episode_and_each_step_returns_fresh_objects(name):
    env, other = started(name), make(name)
    other.reset(seed=5)
    other.reset(seed=0)
    action = np.full(env.action_space.shape, 0.1)
    first, second = env.step(action), env.step(action)
    assert np.array_equal(first[0], other.step(action)[0])
    assert not np.shares_memory(first[0], second[0])
    assert first[-1] is not second[-1]
    assert set(map(type, first[-1].values())) == {float}
    assert {"threshold", "risk", "burden", "spent", "wasted"} <= first[-1].keys()
    assert ("regret" in first[-1]) is (name not in ["Climb-v0", "Lending-v0", "Wild-v0", "Segments-v0", "Causal-v0"])


@pytest.mark.parametrize("name", ["Noisy-v0", "Lagged-v0"])
def test_an_action_may_be_an_array_a_list_or_a_scalar_and_is_clipped(name):
    env = started(name)
    forms = [np.float32([0.25]), np.array([0.25]), [0.25], 0.25, np.float32(0.25), np.array(0.25), 7, -np.inf]
    assert [env.step(action)[-1]["threshold"] for action in forms] == [1.5] * 6 + [3, -1]


@pytest.mark.parametrize(
    ("keywords", "action", "message"),
    [
        ({}, [np.nan], "NaN"),
        ({"adaptation_rate": 0.5}, [np.nan], "NaN"),
        ({}, [0.1, 0.2], r"shape \(2,\)"),
        ({}, "high", "numbers"),
        ({"actions": "discrete"}, 65, "from 0 to 64"),
        ({"actions": "discrete"}, 0.5, "whole number"),
    ],
)
def test_a_bad_action_is_refused_and_uses_up_no_round(keywords, action, message):
    env = started(horizon=1, **keywords)
    with pytest.raises(ValueError, match=message):
        env.step(action)
    assert env.step(0)[2]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"horizon": 0}, "horizon must be at least 1"),
        ({"bins": 2.5}, "whole number"),
        ({"sample_size": -3}, "sample_size"),
        ({"adaptation_rate": 0}, "adaptation_rate"),
        ({"actions": "discreet"}, "Did you mean 'discrete'"),
        ({"horizn": 3}, "Did you mean 'horizon'"),
        ({"scenario": 3}, "scenario must be"),
        ({"objective": "proft"}, "Did you mean 'profit'"),
        ({"labels": "accepted"}, 'needs objective="profit"'),
        ({"labels": "accepted", "objective": "profit", "burden_weight": 1}, "give away the labels"),
        ({"change_rate": 1.5}, "change_rate must be at most 1"),
        ({"change_rate": 0.1}, "change_rate needs a scenario function"),
        ({"per_group": True}, "per_group needs a scenario with groups"),
        ({"per_group": "no"}, "true or false"),
    ],
)
def test_an_impossible_keyword_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        make("Noisy-v0", **keywords)


def exact_shares(scenario, deployed, bins):
    edges = np.linspace(*scenario.thresholds, bins + 1) - 1e-11
    below = scenario.game.below(np.full(len(edges), deployed), edges)
    return np.diff(below, axis=0, prepend=0, append=[scenario.game.label_shares]).T


@pytest.mark.parametrize("kind", [*KINDS, *VARIED])
def test_single_and_vector_steps_are_within_1e_5_of_the_exact_forms(kind):
    scenario = (KINDS | VARIED)[kind]()
    keywords = {"scenario": scenario, "sample_size": None, "bins": 40}
    actions = np.float32([*np.random.default_rng(0).uniform(-0.6, 0.6, 8), -1, 1, 0.05, 0.3])
    env, vector = started(**keywords), gym.make_vec("StratEnv/Noisy-v0", len(actions), **keywords)
    vector.reset(seed=0)
    batch, rewards, *_, infos = vector.step(actions[:, None])
    best = optimum(scenario.game)[1]
    for at, action in enumerate(actions):
        observation, reward, *_, info = env.step(action)
        threshold = info["threshold"]
        expected = scenario.outcome(threshold) | {"risk": scenario.risk(threshold), "threshold": threshold}
        assert info == pytest.approx(expected | {"regret": expected["risk"] - best}, abs=1e-5)
        assert ObservationView.of(observation).shares == pytest.approx(exact_shares(scenario, threshold, 40), abs=1e-5)
        assert reward == pytest.approx(-info["risk"], abs=1e-9)
        assert batch[at, :-1] == pytest.approx(observation[:-1], abs=1e-7)
        assert (rewards[at], *(infos[key][at] for key in info)) == pytest.approx((reward, *info.values()), abs=1e-9)


def test_reset_shows_the_base_population_and_a_step_its_action_error_and_progress():
    env = make("Mixed-v0", sample_size=None, horizon=4, burden_weight=2)
    first = ObservationView.of(env.reset(seed=0)[0])
    assert first.shares == pytest.approx(exact_shares(preset("Mixed-v0"), -99, 64), abs=1e-7)
    assert (first.last_action, first.last_error_rate, first.progress) == (0, 0, 0)
    observation, reward, *_, info = env.step(0.1)
    assert observation.shape == (135,)
    assert observation[-3:] == pytest.approx([0.1, info["risk"], 0.25])
    assert reward == pytest.approx(-info["risk"] - 2 * info["burden"])


def test_an_atom_on_an_edge_is_in_the_bin_above_although_float32_misses_the_edge():
    env = started("Rational-v0", bins=30, sample_size=None)
    for edge in range(11, 20):
        observation = deploy(env, -1 + 4 * edge / 30)[0]
        assert ObservationView.of(observation).shares.sum(axis=0).argmax() == edge + 1


def test_a_threshold_on_a_tables_row_accepts_that_row():
    scenario = table(Rational())
    env = started(scenario=scenario, bins=7)
    for threshold in np.arange(3, 20) / 10:
        assert deploy(env, threshold)[-1]["risk"] == pytest.approx(scenario.risk(threshold), abs=1e-6)


def test_a_discrete_action_is_a_bin_edge():
    env = started(actions="discrete", bins=8)
    assert env.action_space == gym.spaces.Discrete(9)
    assert env.step(np.int64(3))[-1]["threshold"] == 0.5


@pytest.mark.parametrize("size", [5, 200])
def test_the_drawn_histogram_has_the_law_of_binned_agents(size):
    scenario, count, threshold = KINDS["all three"](), 2000, 1.03
    env = started(scenario=scenario, sample_size=size, bins=8, horizon=count)
    vector = gym.make_vec("StratEnv/Noisy-v0", count, scenario=scenario, sample_size=size, bins=8)
    vector.reset(seed=0)
    agents = simulate(scenario, threshold, size * count, 0)
    cells = np.searchsorted(np.linspace(-1, 3, 9), agents.reports, side="right") + 10 * agents.labels
    errors = ((agents.reports >= threshold) != agents.labels).reshape(count, size).mean(axis=1)
    binned = np.column_stack([[np.bincount(row, minlength=20) / size for row in cells.reshape(count, size)], errors])
    single = np.array([deploy(env, threshold)[0] for _ in range(count)])
    batch = vector.step(np.tile(env.unwrapped.action_for(threshold), (count, 1)))[0]
    for drawn in (single, batch):
        drawn = drawn[:, [*range(20), 21]].astype(float)
        for column in range(21):
            assert_mean(drawn[:, column] - binned[:, column], 0)
            # Its covariance with the error rate shows that the two describe one sample.
            products = [(one[:, column] - one[:, column].mean()) * one[:, 20] * size for one in (drawn, binned)]
            assert_mean(products[0] - products[1], 0)


def test_on_an_edge_the_reward_can_be_read_off_the_histogram():
    observation, reward, *_ = deploy(started(), 1.0)
    assert ObservationView.of(observation).errors_at_edges()[32] == pytest.approx(-reward, abs=1e-6)


def test_a_billion_agents_take_no_memory():
    env = started(sample_size=10**9)
    tracemalloc.start()
    _, reward, *_, info = deploy(env, 0.93)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000
    assert -reward == pytest.approx(info["risk"], abs=1e-4)


def test_asking_the_oracle_does_not_change_the_episode():
    env, undisturbed = started(), started()
    env.unwrapped.oracle.query(np.zeros(50), 0.5)
    assert np.array_equal(env.step(0)[0], undisturbed.step(0)[0])


@pytest.mark.parametrize("name", ["Fico-v0", "Selective-v0", "Lending-v0", "Wild-v0"])
def test_the_picture_changes_with_the_threshold(name):
    env = started(name, render_mode="rgb_array")
    before = env.render()
    env.step(np.full(env.action_space.shape, 0.2))
    assert (before.shape, before.dtype) == ((600 if name in HARDER_IDS[2:] else 320, 800, 3), np.uint8)
    assert (env.render() != before).any()


def test_a_scenario_may_be_a_dict_or_a_path(tmp_path):
    data = gaussian(Rational()).to_dict()
    (tmp_path / "s.toml").write_text(tomli_w.dumps(data))
    for given in (data, tmp_path / "s.toml", str(tmp_path / "s.toml")):
        assert make("Noisy-v0", scenario=given).unwrapped.scenario == gaussian(Rational())
