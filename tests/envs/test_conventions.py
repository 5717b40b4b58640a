"""What other libraries expect of every environment."""

import gymnasium as gym
import numpy as np
import pytest
from support import make

from strat_env import ObservationView

BOTH_KINDS = ["Unknown-v0", "Linear-v0"]


@pytest.mark.parametrize("name", BOTH_KINDS)
@pytest.mark.parametrize("keyword", ["frameskip", "from_pixels"])
def test_an_unknown_keyword_is_a_type_error_in_pythons_words_and_a_value_error(name, keyword):
    for maker in (gym.make, gym.make_vec):
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'") as raised:
            maker(f"StratEnv/{name}", **{keyword: 1})
        assert isinstance(raised.value, ValueError)
        assert "kwargs" not in str(raised.value)


@pytest.mark.parametrize("name", BOTH_KINDS)
def test_an_unknown_option_of_reset_is_refused(name):
    for env in (make(name), gym.make_vec(f"StratEnv/{name}", 2)):
        env.reset(options={})
        with pytest.raises(ValueError, match="unknown option of reset 'horizon'"):
            env.reset(options={"horizon": 5})


@pytest.mark.parametrize("name", BOTH_KINDS)
def test_wrappers_of_single_environments_need_the_sync_vector_environment(name):
    with pytest.raises(gym.error.Error, match="wrappers"):
        gym.make_vec(f"StratEnv/{name}", 2, wrappers=[gym.wrappers.ClipAction])
    envs = gym.make_vec(f"StratEnv/{name}", 2, wrappers=[gym.wrappers.ClipAction], vectorization_mode="sync")
    assert isinstance(envs.envs[0], gym.wrappers.ClipAction)


@pytest.mark.parametrize("name", ["Rational-v0", "Shifting-v0", "Lending-v0", "Linear-v0"])
def test_a_batch_draws_the_samples_of_lone_environments(name):
    native, lone = (
        gym.make_vec(f"StratEnv/{name}", 3, vectorization_mode=mode, horizon=3)
        for mode in ("vector_entry_point", "sync")
    )
    assert np.array_equal(native.reset(seed=4)[0], lone.reset(seed=4)[0])
    for _ in range(9):
        actions = native.action_space.sample()
        assert np.array_equal(native.step(actions)[0], lone.step(actions)[0])


def test_hidden_labels_are_not_read_as_the_default_layout():
    first = make("Selective-v0").reset(seed=0)[0]
    with pytest.raises(ValueError, match=r"rules\.view"):
        ObservationView.of(first)
    assert ObservationView.of(first, "accepted").unlabelled.sum() == pytest.approx(1)


def test_minus_the_profit_is_not_passed_off_as_an_error_rate():
    env = make("Climb-v0")
    env.reset(seed=0)
    observation, reward, *_ = env.step([0.0])
    assert env.unwrapped.view(observation).last_cost == pytest.approx(-reward)
    with pytest.raises(ValueError, match="last_cost"):
        env.unwrapped.view(observation).last_error_rate  # noqa: B018
