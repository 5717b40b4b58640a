"""The network that ships. tests/training/test_pretrain.py tests its training."""

import subprocess
import sys
from dataclasses import replace
from importlib import resources

import numpy as np
import pytest
from support import make, preset

from strat_env import Loss, best_schedule, evaluate_schedule
from strat_env.agents import make_learner, run_episode
from strat_env.agents.pretrained import WEIGHTS
from strat_env.agents.tasks import Refused


def test_its_weights_are_small_plain_arrays():
    file = resources.files("strat_env.agents") / WEIGHTS
    assert len(file.read_bytes()) < 2_000_000
    with file.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
        assert all(np.isfinite(values).all() for values in arrays.values())


def test_it_plays_without_torch():
    program = """
import sys
import gymnasium as gym
from strat_env.agents import make_learner, run_episode
print(len(run_episode(gym.make("StratEnv/Open-v0", horizon=7), make_learner("pretrained"), 0).rewards))
print("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "7\nFalse\n"


@pytest.mark.parametrize(("name", "bins"), [("Fico-v0", 64), ("Fico-v0", 25), ("Noisy-v0", 500), ("Mixed-v0", 64)])
def test_it_finds_the_optimum_on_any_range_and_number_of_bins(name, bins):
    assert run_episode(make(name, bins=bins), make_learner("pretrained"), 0).steps["regret"][50:].mean() < 0.015


@pytest.mark.slow
def test_it_learns_within_an_episode_of_the_open_worlds():
    env, rewards = make("Open-v0"), []
    for seed in range(16):
        own = run_episode(env, make_learner("pretrained"), seed).expected_rewards.mean()
        rewards.append([evaluate_schedule(env, [1.0] * 100).mean_reward, own, best_schedule(env).mean_reward])
    zero, own, plan = np.mean(rewards, axis=0)
    assert (own - zero) / (plan - zero) > 0.55


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"scenario": replace(preset("Noisy-v0"), loss=Loss(500, 1))}, "false accept costs .* not 500"),
        ({"objective": "profit", "labels": "accepted", "outcome_delay": 40}, "not outcome_delay=40"),
    ],
)
def test_rules_that_it_never_met_are_refused_with_the_reason(keywords, reason):
    with pytest.raises(Refused, match=reason):
        run_episode(make("Noisy-v0", **keywords), make_learner("pretrained"), 0)
