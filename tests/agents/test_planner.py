from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import make, preset

from strat_env import Loss, Population, best_fixed, best_schedule, evaluate_schedule
from strat_env.agents import Knowledge, Rules, make_learner, run_episode
from strat_env.agents.tasks import Refused
from strat_env.estimation.correction import reward_correction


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


def test_it_leans_on_its_rewards_where_its_model_is_wrong():
    env = make("ClassicWrongModel-v0")
    own, zero = earned(env), evaluate_schedule(env, [1.0] * 100).mean_reward
    assert (own - zero) / (best_fixed(env).mean_reward - zero) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Cycle-v0", "WordOfMouth-v0", "LateOutcomes-v0"])
def test_it_gets_most_of_the_plans_gain_under_each_mechanism(name):
    env, rewards = make(name), []
    for seed in range(6):
        own = earned(env, seed)
        rewards.append([evaluate_schedule(env, [1.0] * 100).mean_reward, own, best_schedule(env).mean_reward])
    zero, own, plan = np.mean(rewards, axis=0)
    assert (own - zero) / (plan - zero) > 0.55


def test_the_correction_is_the_error_that_was_seen_and_next_to_nothing_for_a_right_model():
    shares = np.tile([[0.05, 0.05]], (30, 10, 1))
    edges, counts = np.resize([3, 6], 30), 1000 * shares
    assert np.abs(reward_correction(edges, counts, shares, Loss(), 0)).max() < 1e-12
    counts[edges == 3, 5] += [30, -30]  # at the edge 3, three in a hundred are worse than the model has them
    assert reward_correction(edges, counts, shares, Loss(), 0)[[3, 6]] == pytest.approx([-0.06, 0], abs=0.005)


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
