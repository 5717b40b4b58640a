import gymnasium as gym
import numpy as np
import pytest
from support import make

HIDDEN = {"objective": "profit", "labels": "accepted"}


def play(name, **keywords):
    env = make(name, **HIDDEN, horizon=12, **keywords)
    env.action_space.seed(0)
    for seed in (3, None):  # the second episode shows that nothing is left over from the first
        first = env.reset(seed=seed)[0]
        observations, rewards, _, _, infos = zip(*(env.step(env.action_space.sample()) for _ in range(12)), strict=True)
    return first, env.unwrapped.view(np.array(observations)), np.array(rewards), infos


@pytest.mark.parametrize("delay", [1, 5, 12])
@pytest.mark.parametrize(
    ("name", "keywords"),
    [("Mixed-v0", {}), ("Wild-v0", {"sample_size": None}), ("Lending-v0", {"per_group": True}), ("Shifting-v0", {})],
)
def test_labels_cost_and_reward_come_late_and_reports_and_info_are_todays(name, keywords, delay):
    first, prompt, prompt_rewards, prompt_infos = play(name, **keywords)
    late_first, late, late_rewards, late_infos = play(name, **keywords, outcome_delay=delay)
    assert np.array_equal(late_first, first)
    assert late_infos == prompt_infos
    assert not late.shares[:delay].any()
    assert not late.last_cost[:delay].any()
    assert np.array_equal(late.shares[delay:], prompt.shares[:-delay])
    assert np.array_equal(late.last_cost[delay:], prompt.last_cost[:-delay])
    assert late.unlabelled == pytest.approx(prompt.unlabelled + prompt.negatives + prompt.positives, abs=1e-7)
    assert np.array_equal(late.last_action, prompt.last_action)
    assert np.array_equal(late_rewards[:-1], np.append(np.zeros(delay), prompt_rewards)[:11])
    assert late_rewards.sum() == pytest.approx(prompt_rewards.sum(), abs=1e-12)


def test_a_batch_with_late_outcomes_equals_lone_environments():
    keywords = HIDDEN | {"horizon": 4, "outcome_delay": 2}
    native, lone = (
        gym.make_vec("StratEnv/Wild-v0", 3, vectorization_mode=mode, **keywords)
        for mode in ("vector_entry_point", "sync")
    )
    assert np.array_equal(native.reset(seed=1)[0], lone.reset(seed=1)[0])
    for _ in range(11):
        actions = native.action_space.sample()
        for ours, theirs in zip(native.step(actions)[:3], lone.step(actions)[:3], strict=True):
            assert np.array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"outcome_delay": 3}, 'needs labels="accepted"'),
        (HIDDEN | {"outcome_delay": 101}, "past the horizon of 100"),
        (HIDDEN | {"outcome_delay": -1}, "at least 0"),
        (HIDDEN | {"outcome_delay": 1.5}, "whole number"),
    ],
)
def test_an_impossible_delay_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        make("Mixed-v0", **keywords)
