import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

from strat_env.envs.batch import StrategicVectorEnv
from strat_env.sb3 import StratVecEnv


@pytest.mark.parametrize("name", ["Lagged-v0", "Unknown-v0", "Linear-v0"])
def test_it_equals_sb3s_own_vec_env_and_resets_in_the_same_step(name):
    keywords = {"sample_size": None, "horizon": 2}
    ours = StratVecEnv(f"StratEnv/{name}", 3, **keywords)
    theirs = make_vec_env(f"StratEnv/{name}", 3, seed=5, env_kwargs=keywords)
    assert isinstance(ours, VecEnv)
    ours.seed(5)
    assert ours.reset() == pytest.approx(theirs.reset(), abs=1e-7)
    for _ in range(5):
        actions = np.array([ours.action_space.sample() for _ in range(3)])
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        for found, wanted in zip(arrays, expected, strict=True):
            assert found == pytest.approx(wanted, abs=1e-6)
        for found, wanted in zip(infos, expected_infos, strict=True):
            assert found.keys() == wanted.keys() - {"episode"}
            assert all(found[key] == pytest.approx(wanted[key], abs=1e-6) for key in found)


def test_what_it_returns_is_fresh():
    envs = StratVecEnv("StratEnv/Noisy-v0", 2)
    envs.reset()
    first, second = (envs.step(np.zeros((2, 1))) for _ in range(2))
    assert not any(np.shares_memory(*pair) for pair in zip(first[:3], second[:3], strict=True))
    assert first[3][0] is not first[3][1]
    assert envs.get_attr("render_mode") == [None, None]


def test_a_seed_applies_at_the_next_reset_only():
    envs = StratVecEnv("StratEnv/Unknown-v0", 2)
    envs.seed(1)
    first, second = envs.reset(), envs.reset()
    envs.seed(1)
    assert np.array_equal(envs.reset(), first)
    assert not np.array_equal(first, second)


@pytest.mark.slow
def test_plain_sb3_trains_in_subprocesses():
    envs = make_vec_env("strat_env:StratEnv/Noisy-v0", 2, vec_env_cls=SubprocVecEnv, env_kwargs={"horizon": 10})
    model = PPO("MlpPolicy", envs, n_steps=32, n_epochs=1).learn(64)
    envs.close()
    assert {episode["l"] for episode in model.ep_info_buffer} == {10}


EXACT = {"sample_size": None, "horizon": 2}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("way", ["vector_entry_point", "sync"])
def test_around_a_vector_environment_of_any_autoreset_mode_it_equals_the_one_made_from_the_id(mode, way):
    keywords = {"vector_kwargs": {"autoreset_mode": mode}} if way == "sync" else {"autoreset_mode": mode}
    vector = gym.make_vec("StratEnv/Lagged-v0", 3, vectorization_mode=way, **EXACT, **keywords)
    played = []
    for envs in (StratVecEnv(vector), StratVecEnv("StratEnv/Lagged-v0", 3, **EXACT)):
        envs.reset()
        envs.step(np.zeros((3, 1)))
        envs.env_method("reset", indices=[1])  # so that they end at different steps
        steps = [envs.step(np.full((3, 1), action)) for action in (0.1, 0.2, 0.3)]
        assert [step[2].tolist() for step in steps] == [[True, False, True], [False, True, False], [True, False, True]]
        ends = [info["terminal_observation"] for step in steps for info in step[3] if "terminal_observation" in info]
        risks = [info["risk"] for step in steps for info in step[3]]
        played.append(np.concatenate([*(step[0].ravel() for step in steps), *ends, risks]))
    assert played[0] == pytest.approx(played[1], abs=1e-6)


def test_a_vector_environment_takes_no_more_keywords():
    with pytest.raises(ValueError, match="already has its size"):
        StratVecEnv(gym.make_vec("StratEnv/Noisy-v0", 2), horizon=3)


@pytest.mark.parametrize("name", ["Unknown-v0", "Linear-v0"])
def test_an_attribute_is_set_on_the_chosen_environments_alone_or_refused(name):
    envs = StratVecEnv(f"StratEnv/{name}", 3)
    envs.set_attr("note", "all")
    envs.set_attr("note", "one", indices=1)
    assert envs.get_attr("note") == ["all", "one", "all"]
    assert envs.get_attr("action_space", [2]) == [envs.action_space]
    assert not envs.has_attr("nothing")
    for keyword in ("horizon", "scenario", "burden_weight"):
        with pytest.raises(ValueError, match=f"{keyword} cannot be set"):
            envs.set_attr(keyword, 1)


@pytest.mark.parametrize("name", ["Noisy-v0", "Linear-v0"])
def test_our_ids_run_on_their_native_vector_environments(name):
    assert isinstance(StratVecEnv(f"StratEnv/{name}", 2).vector, StrategicVectorEnv)


def test_a_method_acts_on_the_chosen_environments_alone_or_is_refused():
    envs = StratVecEnv("StratEnv/Unknown-v0", 3)
    envs.reset()
    before = envs.get_attr("scenario")
    ((observation, _),) = envs.env_method("reset", seed=4, indices=[2])
    assert observation.shape == envs.observation_space.shape
    assert [old == new for old, new in zip(before, envs.get_attr("scenario"), strict=True)] == [True, True, False]
    assert envs.env_method("action_for", 1.0, indices=[0, 1]) == [[0.0], [0.0]]
    with pytest.raises(ValueError, match="step cannot be called"):
        envs.env_method("step", [0.0], indices=0)


class Talkative(gym.Wrapper):
    """Its infos are nested, and have keys that come and go."""

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed)[0], {"given": dict(options or {})}

    def step(self, action):
        *rest, _ = self.env.step(action)
        return *rest, {"deep": {"word": "up", "pair": np.ones(2)}, "_own": 1} if action[0] > 0 else {}


def test_an_id_without_a_native_vector_environment_gives_each_its_own_info_and_options():
    envs = StratVecEnv(EnvSpec("Talkative-v0", lambda: Talkative(gym.make("StratEnv/Noisy-v0", horizon=2))), 2)
    envs.set_options([{}, {"level": 3}])
    envs.reset()
    assert envs.reset_infos == [{"given": {}}, {"given": {"level": 3}}]
    assert envs.env_is_wrapped(Talkative, 0) == [True]
    for ending in (set(), {"terminal_observation"}):
        silent, talking = envs.step(np.array([[-0.5], [0.5]], dtype=np.float32))[3]
        assert silent.keys() == {"TimeLimit.truncated"} | ending == talking.keys() - {"deep", "_own"}
        assert (talking["deep"]["word"], talking["deep"]["pair"].tolist(), talking["_own"]) == ("up", [1, 1], 1)


def test_a_time_limit_is_told_from_the_horizon():
    envs = StratVecEnv("StratEnv/Noisy-v0", 2, max_episode_steps=1)
    envs.reset()
    assert [info["TimeLimit.truncated"] for info in envs.step(np.zeros((2, 1)))[3]] == [True, True]
