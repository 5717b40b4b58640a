import pickle
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from linear_support import RESPONSES, RULES, SELECTIVE, people, started
from support import make

from strat_env.linear.vector import LinearVectorEnv

ID = "StratEnv/Linear-v0"
TABLE = {"features": people(), "label": "repaid", "group": "region", "weight": "people"}
WAYS = [
    {"sample_size": 30},
    {"sample_size": None, "adaptation_rate": 0.5, "responses": RESPONSES["shift"], **SELECTIVE},
    {"sample_size": 30, "adaptation_rate": 0.5, "observation": "sample", "responses": RESPONSES["all"], **TABLE},
    {"sample_size": None, "observation": "sample", **TABLE, **SELECTIVE},
]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("keywords", WAYS)
def test_the_native_vector_environment_equals_gymnasiums_step_for_step(keywords, mode):
    native = gym.make_vec(ID, 3, autoreset_mode=mode, horizon=3, **keywords)
    shared = {"problem": native.problem} | vars(native.settings)
    generic = gym.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **shared)
    assert type(native) is LinearVectorEnv
    assert (native.observation_space, native.action_space) == (generic.observation_space, generic.action_space)
    assert data_equivalence(native.reset(seed=5), generic.reset(seed=5), exact=True)
    for number, actions in enumerate(np.random.default_rng(0).uniform(-1.2, 1.2, (9, 3, 5))):
        found, expected = native.step(actions), generic.step(actions)
        assert data_equivalence(found, expected, exact=True)
        assert found[0] in native.observation_space
        # After the first round, one environment falls out of step with the others.
        mask = np.array([False, True, False]) if number == 0 else found[2] & (mode is AutoresetMode.DISABLED)
        if mask.any():
            first, second = (envs.reset(options={"reset_mask": mask.copy()}) for envs in (native, generic))
            assert data_equivalence(first, second, exact=True)


@pytest.mark.parametrize("keywords", WAYS[1:])
def test_gymnasiums_checker_passes_under_the_new_keywords(keywords):
    check_env(make("Linear-v0", **keywords).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("copied", [deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_goes_on_as_the_original_does_and_apart_from_it(copied):
    batch = gym.make_vec(ID, 4, adaptation_rate=0.5)
    assert copied(batch).num_envs == 4
    batch.reset(seed=0)
    for env, action in ((batch, RULES), (started(**WAYS[2]), RULES[0])):
        env.step(action)
        twin = copied(env)
        assert data_equivalence(*([one.step(-action) for _ in range(2)] for one in (env, twin)), exact=True)


@pytest.mark.parametrize(
    ("actions", "message"),
    [(RULES[0], r"shape \(4, 5\)"), (np.where(RULES == 1, np.nan, RULES), "NaN"), (RULES.astype(str), "numbers")],
)
def test_bad_actions_are_refused_and_change_nothing(actions, message):
    envs, untouched = gym.make_vec(ID, 4), gym.make_vec(ID, 4)
    for one in (envs, untouched):
        one.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        envs.step(actions)
    assert data_equivalence(envs.step(RULES), untouched.step(RULES), exact=True)


def test_a_batch_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="num_envs × features"):
        gym.make_vec(ID, 100_000, observation="sample")


@pytest.mark.parametrize("keywords", WAYS[2:])
def test_stable_baselines_sees_what_lone_environments_do(keywords):
    pytest.importorskip("stable_baselines3")
    from strat_env.sb3 import StratVecEnv

    envs = StratVecEnv(ID, 2, horizon=2, **keywords)
    lone = make("Linear-v0", horizon=2, **keywords)
    envs.seed(4)
    envs.reset()
    lone.reset(seed=5)
    for rule in RULES:
        observations, rewards, _, (_, found) = envs.step(np.array([-rule, rule]))
        observation, reward, ended, _, info = lone.step(rule)
        if ended:
            assert data_equivalence(found["terminal_observation"], observation, exact=True)
            observation = lone.reset()[0]
        assert data_equivalence({key: part[1] for key, part in observations.items()}, observation, exact=True)
        assert (rewards[1], {key: found[key] for key in info}) == (np.float32(reward), info)
