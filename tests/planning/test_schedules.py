"""Schedules against the environments that they are for."""

import copy
import itertools
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import support
from longrun_support import EVOLVING, climb, table, two_groups
from support import make

from strat_env import best_fixed, best_schedule, evaluate_schedule, limits, myopic_schedule, solve

SHORT = {"horizon": 12, "bins": 32}
slow = pytest.mark.slow


def started(name, seed=3, **keywords):
    env = make(name, sample_size=None, **keywords)
    env.reset(seed=seed)
    return env


def replay(env, thresholds):
    """The rewards and infos of a copy, so that the episode stays at its start."""
    env = copy.deepcopy(env)
    steps = [env.step(env.unwrapped.action_for(threshold)) for threshold in thresholds]
    return np.array([step[1] for step in steps]), [step[4] for step in steps]


def check_schedules(env, tolerance=2e-5):
    planned, fixed, myopic = best_schedule(env), best_fixed(env), myopic_schedule(env)
    for schedule in (planned, fixed, myopic):
        rewards, infos = replay(env, schedule.thresholds)
        assert len(rewards) == env.unwrapped.settings.horizon
        assert rewards == pytest.approx(schedule.rewards, abs=tolerance)
        assert schedule.mean_reward <= planned.mean_reward + 1e-9
        assert set(schedule.mean_scores) == {key for key in infos[0] if key.startswith("mean_score")}
        for key, scores in schedule.mean_scores.items():
            assert [info[key] for info in infos] == pytest.approx(scores, abs=1e-9)
    assert (fixed.thresholds == fixed.thresholds[0]).all()
    assert planned.bound is None or planned.bound >= planned.mean_reward
    return planned


@pytest.mark.parametrize(
    ("name", "keywords", "exact"),
    [
        *(
            (name, {}, True)
            for name in ("Rational-v0", "Mixed-v0", "Noisy-v0", "Fico-v0", "Unknown-v0", "Selective-v0")
        ),
        *((name, {}, False) for name in ("Lagged-v0", "Climb-v0", "Lending-v0", "Wild-v0")),
        ("Shifting-v0", {"change_rate": 0.3}, True),
        ("Mixed-v0", {"actions": "discrete", "objective": "profit"}, True),
        ("Noisy-v0", {"burden_weight": 0.2}, True),
        ("Lagged-v0", {"actions": "discrete", "burden_weight": 0.1, "objective": "profit"}, False),
        ("Climb-v0", {"objective": "error", "actions": "discrete", "burden_weight": 0.2}, False),
        ("Lending-v0", {"per_group": True, "burden_weight": 0.1}, False),
        ("Lending-v0", {"per_group": True, "actions": "discrete", "labels": "accepted"}, False),
        ("Wild-v0", {"change_rate": 0.3}, False),
        ("Wild-v0", {"adaptation_rate": 0.4}, False),
        ("Open-v0", {"outcome_delay": 0, "change_rate": 0.2}, False),
        ("CreditScores-v0", {"adaptation_rate": 0.4}, False),
        ("Unseen-v0", {"outcome_delay": 0, "change_rate": 0.2}, False),
        ("Mixed-v0", {"scenario": support.grouped(), "per_group": True, "burden_weight": 0.1}, True),
        ("Mixed-v0", {"scenario": support.table(*support.ALL_THREE)}, True),
        pytest.param("Shifting-v0", {"change_rate": 0.2, "adaptation_rate": 0.5}, False, marks=slow),
        pytest.param("Lagged-v0", {"scenario": support.grouped(), "per_group": True}, False, marks=slow),
        pytest.param("Lagged-v0", {"scenario": support.table(*support.ALL_THREE)}, False, marks=slow),
        pytest.param("Lagged-v0", {"scenario": replace(table(-1), dynamics=None)}, False, marks=slow),
        pytest.param("Mixed-v0", {"scenario": replace(table(-1), dynamics=None)}, True, marks=slow),
        pytest.param("Fico-v0", {"adaptation_rate": 0.3, "objective": "profit"}, False, marks=slow),
    ],
)
def test_the_environment_pays_what_a_schedule_promises(name, keywords, exact):
    assert check_schedules(started(name, **SHORT, **keywords)).exact == exact


@pytest.mark.parametrize("kind", EVOLVING)
def test_every_kind_of_scenario_with_dynamics_is_planned_exactly(kind):
    check_schedules(started("Climb-v0", scenario=EVOLVING[kind](), **SHORT), tolerance=1e-12)


@pytest.mark.parametrize(
    ("name", "myopic", "fixed", "edge", "planned", "edges", "profits"),
    [
        ("Climb-v0", 0.1935, 0.1935, 32, 0.2590, [25, 28, 31, 34], [0.0463002, 0.1033329, 0.1392088, 0.1521843]),
        ("Lending-v0", 0.5332, 0.5596, 26, 0.5602, [30, 20, 40, 30], [0.4207244, 0.2555271, 0.4423172, 0.4801462]),
    ],
)
def test_the_ids_have_the_values_of_an_independent_implementation(name, myopic, fixed, edge, planned, edges, profits):
    env = started(name)
    thresholds = env.unwrapped.axis.edges
    assert replay(env, thresholds[edges])[0] == pytest.approx(profits, abs=6e-8)
    assert myopic_schedule(env).mean_reward == pytest.approx(myopic, abs=5e-5)
    assert best_fixed(env).mean_reward == pytest.approx(fixed, abs=5e-5)
    assert best_fixed(env).thresholds[0] == thresholds[edge]
    assert planned - 5e-5 <= best_schedule(env).mean_reward <= planned + 2e-3


def test_a_schedule_has_the_true_scores_as_each_round_begins():
    env = started("Open-v0")
    source, schedule = env.unwrapped.worlds.source, evaluate_schedule(env, [0.5, 0.75, 1.0])
    for threshold, distribution in zip(schedule.thresholds, schedule.distributions, strict=True):
        assert distribution == pytest.approx(source.true_shares(0)[0], abs=1e-12)
        env.step(env.unwrapped.action_for(threshold))


def test_the_plan_beats_the_best_sawtooth():
    env = started("Climb-v0")
    sawtooth = evaluate_schedule(env, env.unwrapped.axis.edges[25 + 3 * (np.arange(100) % 5)])
    assert sawtooth.mean_reward == pytest.approx(0.2523, abs=5e-5)
    assert best_schedule(env).mean_reward > sawtooth.mean_reward + 0.006


def test_a_threshold_for_each_group_earns_more():
    assert best_schedule(started("Lending-v0", per_group=True)).mean_reward == pytest.approx(0.5615, abs=1e-4)


def test_under_lag_a_creeping_threshold_comes_within_a_hair_of_the_bound():
    env = started("Lagged-v0")
    planned, creeping = check_schedules(env), evaluate_schedule(env, 0.5 + 0.0001 * np.arange(100))
    assert creeping.mean_reward == pytest.approx(-0.1167, abs=5e-5)
    assert planned.bound == pytest.approx(-0.1164, abs=5e-5)
    assert creeping.mean_reward <= planned.mean_reward


@pytest.mark.parametrize(
    ("name", "keywords"), [("Lagged-v0", {}), pytest.param("Noisy-v0", {"adaptation_rate": 0.6}, marks=slow)]
)
def test_no_schedule_of_a_small_lagged_world_beats_the_plan_or_the_bound(name, keywords):
    env = started(name, actions="discrete", bins=6, horizon=3, **keywords)
    every = itertools.product(env.unwrapped.axis.edges, repeat=3)
    best, planned = max(evaluate_schedule(env, one).mean_reward for one in every), best_schedule(env)
    assert planned.mean_reward == pytest.approx(best, abs=1e-9)
    assert best <= planned.bound


def test_without_a_state_the_schedule_is_the_optimum_held():
    env = started("Unknown-v0")
    planned, solution = best_schedule(env), solve(env.unwrapped.scenario)
    assert planned.thresholds == pytest.approx(np.full(100, solution.optimal_threshold))
    assert planned.mean_reward == planned.bound == pytest.approx(-solution.optimal_risk)


def test_planning_leaves_the_episode_as_it_is_and_looks_from_its_start():
    asked, left = (make("Wild-v0", change_rate=0.3, **SHORT) for _ in range(2))
    for env in (asked, left):
        env.reset(seed=1)
    first = best_schedule(asked)
    for _ in range(12):
        assert np.array_equal(asked.step([0.0])[0], left.step([0.0])[0])
        assert np.array_equal(best_fixed(asked).thresholds, best_fixed(left).thresholds)
    assert np.array_equal(best_schedule(asked).thresholds, first.thresholds)


def test_wrappers_change_nothing_but_a_limit_on_the_steps():
    bare = started("Climb-v0", **SHORT)
    wrapped = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.NormalizeObservation(started("Climb-v0", **SHORT)))
    assert np.array_equal(best_schedule(wrapped).thresholds, best_schedule(bare.unwrapped).thresholds)
    limited = started("Climb-v0", max_episode_steps=5, **SHORT)
    assert np.array_equal(best_schedule(limited).thresholds, best_schedule(bare, rounds=5).thresholds)


@pytest.mark.parametrize(("name", "deployed"), [("Climb-v0", [-1, 0.5, 3]), ("Lagged-v0", [-1, 0.51, 3])])
def test_given_thresholds_come_back_as_they_are_deployed(name, deployed):
    env = started(name)
    schedule = evaluate_schedule(env, [-7, 0.51, 7])
    assert schedule.thresholds.tolist() == deployed
    assert schedule.rewards == pytest.approx(replay(env, deployed)[0], abs=2e-5)


def test_a_long_random_schedule_under_lag_has_the_rewards_that_are_paid():
    env, thresholds = started("Lagged-v0", horizon=150), np.random.default_rng(0).uniform(0, 2, 150).round(2)
    assert evaluate_schedule(env, thresholds).rewards == pytest.approx(replay(env, thresholds)[0], abs=2e-5)


def test_one_threshold_stands_for_every_groups():
    env, thresholds = started("Climb-v0", scenario=two_groups(), per_group=True, **SHORT), [0.5, 0.75, 1.0]
    assert evaluate_schedule(env, thresholds).rewards == pytest.approx(replay(env, thresholds)[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: best_schedule(make("Linear-v0")), "not for LinearEnv"),
        (lambda: best_schedule(gym.make_vec("StratEnv/Climb-v0", 2)), "one environment"),
        (lambda: best_schedule(climb()), "not for Scenario"),
        (lambda: best_schedule(started("Climb-v0"), rounds=101), "the number of rounds"),
        (lambda: evaluate_schedule(started("Climb-v0"), [0.5, np.nan]), "finite"),
        (lambda: evaluate_schedule(started("Climb-v0"), [[0.5, 1]]), "shape"),
        (lambda: best_schedule(started("Climb-v0", bins=limits.BINS)), "past the limit"),
        (lambda: best_schedule(started("Climb-v0", horizon=limits.HORIZON)), "past the limit"),
    ],
)
def test_what_cannot_be_planned_is_refused_with_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_schedule_needs_an_episode():
    with pytest.raises(gym.error.ResetNeeded):
        best_schedule(make("Wild-v0"))
