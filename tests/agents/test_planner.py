from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import make, preset

from strat_env import Population, best_fixed, best_schedule
from strat_env.agents import Knowledge, Rules, make_learner, run_episode
from strat_env.agents.tasks import Refused


def earned(env, seed=0):
    return run_episode(env, make_learner("planner"), seed).expected_rewards.mean()


def test_it_is_told_nothing():
    assert make_learner("planner").needs == ()


def test_it_finds_the_ladders_of_climb():
    # The best fixed threshold earns 0.1935, and a five-step ladder 0.2523.
    assert earned(make("Climb-v0")) > 0.2523


def test_it_creeps_under_lag():
    assert earned(make("Lagged-v0")) > -0.125


def test_where_nothing_carries_over_it_holds_the_optimum():
    episode = run_episode(make("Noisy-v0", horizon=40), make_learner("planner"), 0)
    assert max(episode.steps["regret"][20:].max(), episode.final_regret) < 0.002


@pytest.mark.slow
def test_on_wild_it_is_most_of_the_way_from_the_best_fixed_threshold_to_the_plan():
    env = make("Wild-v0")
    own, fixed, plan = np.mean(
        [(earned(env, seed), best_fixed(env).mean_reward, best_schedule(env).mean_reward) for seed in range(8)], axis=0
    )
    assert (own - fixed) / (plan - fixed) > 0.5


def test_it_starts_anew_when_the_world_changes():
    scenario = preset("Noisy-v0")
    moved = replace(scenario, population=Population(stats.norm(0.5, 0.4), stats.norm(1.5, 0.4)))
    before, after = (make("Noisy-v0", scenario=one) for one in (scenario, moved))
    learner, rules = make_learner("planner"), Rules((-1, 3))
    learner.reset(rules, Knowledge(), np.random.default_rng(0))
    (observation, _), regrets = before.reset(seed=0), []
    after.reset(seed=1)
    for env in [before] * 15 + [after] * 8:
        observation, reward, *_, info = env.step(rules.action_for(learner.act(observation)))
        learner.update(observation, reward)
        regrets.append(info["regret"])
    assert max(regrets[14], regrets[-1]) < 0.004 < 0.02 < regrets[15]


def test_it_is_refused_a_histogram_that_cannot_show_a_move():
    with pytest.raises(Refused, match="4 bins or more"):
        earned(make("Climb-v0", bins=3))
