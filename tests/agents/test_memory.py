"""The running summaries that a network is shown."""

import gymnasium as gym
import numpy as np
import pytest
from support import make

from strat_env.agents.memory import EDGE_INPUTS, EPISODE_INPUTS, OFFSETS, WINDOW, Memory
from strat_env.agents.tasks import task_for

STAY = int(np.flatnonzero(OFFSETS == 0)[0])


def started(name, **keywords):
    env = make(name, actions="discrete", **keywords)
    observation, _ = env.reset(seed=0)
    return env, Memory(task_for(env).rules, observation[None], np.ones(1))


@pytest.mark.parametrize("bins", [1, 2, 10, 64, 100, 1000])
def test_the_window_follows_the_threshold_and_can_reach_both_ends_of_the_range(bins):
    env, memory = started("Noisy-v0", bins=bins)
    for end, wanted in ((-1, bins), (0, 0)):
        for _ in range(12):
            (edges,), (is_allowed,) = memory.window()
            assert (np.diff(edges[is_allowed]) > 0).all()
            place = np.flatnonzero(is_allowed)[end]
            memory.add(np.array([place]), env.step(edges[place])[0][None])
            assert memory.window()[0][0, STAY] == edges[place]
        assert edges[place] == wanted


@pytest.mark.parametrize("keywords", [{}, {"sample_size": 1}, {"sample_size": None}, {"outcome_delay": 0}])
def test_the_inputs_are_finite_and_of_moderate_size(keywords):
    env, memory = started("Open-v0", **keywords)
    rng = np.random.default_rng(0)
    for _ in range(30):
        by_edge, by_episode = memory.inputs()
        assert (by_edge.shape, by_episode.shape) == ((1, WINDOW, EDGE_INPUTS), (1, EPISODE_INPUTS))
        assert max(np.abs(by_edge).max(), np.abs(by_episode).max()) < 10
        (edges,), (is_allowed,) = memory.window()
        place = rng.choice(np.flatnonzero(is_allowed))
        memory.add(np.array([place]), env.step(edges[place])[0][None])


def test_an_episode_has_the_same_inputs_in_a_batch_as_alone():
    rules = task_for(make("Open-v0")).rules
    envs = gym.make_vec("StratEnv/Open-v0", 3, actions="discrete")
    observations, _ = envs.reset(seed=0)
    prices = np.array([1.0, 2.0, 0.5])
    batch, alone = Memory(rules, observations, prices), Memory(rules, observations[1:2], prices[1:2])
    for step in (1, -2, 0, 3, -1, 0):
        places = np.array([STAY, STAY + step, STAY - step])
        observations, *_ = envs.step(batch.window()[0][range(3), places])
        batch.add(places, observations)
        alone.add(places[1:2], observations[1:2])
    for together, single in zip(batch.inputs(), alone.inputs(), strict=True):
        assert together[1] == pytest.approx(single[0], abs=1e-5)
