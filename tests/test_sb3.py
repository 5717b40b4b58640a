import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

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


def test_plain_sb3_trains_in_subprocesses():
    envs = make_vec_env("strat_env:StratEnv/Noisy-v0", 2, vec_env_cls=SubprocVecEnv, env_kwargs={"horizon": 10})
    model = PPO("MlpPolicy", envs, n_steps=32, n_epochs=1).learn(64)
    envs.close()
    assert {episode["l"] for episode in model.ep_info_buffer} == {10}
