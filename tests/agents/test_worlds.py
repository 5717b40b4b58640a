"""The learners under hidden labels, the profit objective, change, dynamics and a threshold for each group."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv
from support import HARDER_IDS, grouped, make

from strat_env.agents import LearnerPolicy, check_learner, from_policy, make_learner, run_episode
from strat_env.agents.catalogue import CATALOGUE
from strat_env.agents.protocol import THRESHOLD
from strat_env.agents.tasks import Refused

HIDDEN = {"objective": "profit", "labels": "accepted"}
BY_GROUP = {"scenario": grouped(), "per_group": True}
ORACLES = ["oracle", "oracle-adaptive"]
COMPETITORS = [name for name in CATALOGUE[THRESHOLD] if "truth" not in make_learner(name).needs]
WITHOUT_ORACLE = [name for name in COMPETITORS if name not in ORACLES]
WORLDS = {name: (name, {}) for name in HARDER_IDS} | {
    "by group": ("Noisy-v0", BY_GROUP),
    "by group, hidden, discrete": ("Lending-v0", HIDDEN | {"per_group": True, "actions": "discrete", "bins": 16}),
    "by group, a sample of one": ("Noisy-v0", BY_GROUP | HIDDEN | {"sample_size": 1}),
    "hidden, lagged, always changing": ("Selective-v0", {"change_rate": 1, "adaptation_rate": 0.5}),
}
QUICK = ["Shifting-v0", "Wild-v0", "by group"]


def play(name, env, seed=0):
    return run_episode(env, make_learner(name, **({"epsilon": 0.1} if name in ORACLES else {})), seed)


@pytest.mark.parametrize("world", [pytest.param(one, marks=[] if one in QUICK else pytest.mark.slow) for one in WORLDS])
def test_every_learner_plays_or_is_refused_with_the_reason(world):
    env = make(WORLDS[world][0], horizon=4, **WORLDS[world][1])
    settings = env.unwrapped.settings
    reason = "labels of the rejected" if settings.labels == "accepted" else settings.per_group and "for one group"
    for name in COMPETITORS:
        if name in ORACLES and reason:
            with pytest.raises(Refused, match=f"{name} cannot play.*{reason}"):
                play(name, env)
        else:
            episode = play(name, env)
            assert np.isfinite([*episode.expected_rewards, *np.ravel(episode.recommendation)]).all(), name


@pytest.mark.slow
@pytest.mark.parametrize("name", WITHOUT_ORACLE)
def test_every_learner_keeps_the_contract_by_group_and_without_labels(name):
    assert check_learner(make_learner(name), make("Noisy-v0", horizon=3, **BY_GROUP, **HIDDEN)) is None


@pytest.mark.parametrize("name", ["rrm", "gradient", "zeroth-order", "perfgd", "plug-in"])
def test_on_a_fixed_population_the_objective_does_not_change_the_play(name):
    error, profit = (
        play(name, make("Noisy-v0", objective=one, sample_size=None, horizon=10)) for one in ("error", "profit")
    )
    assert profit.steps["threshold"] == pytest.approx(error.steps["threshold"], abs=1e-5)


@pytest.mark.parametrize("name", ["naive", "rrm", "gradient", "zeroth-order", "ucb", "perfgd", "confidence-bounds"])
def test_without_labels_a_learner_accepts_everyone_once_and_then_starts_as_usual(name):
    hidden, shown = (play(name, make("Noisy-v0", sample_size=None, horizon=2, **one)) for one in (HIDDEN, {}))
    assert hidden.steps["threshold"] == pytest.approx([-1, shown.steps["threshold"][0]], abs=2e-3)


@pytest.mark.parametrize("name", ["plug-in", "perfgd", "confidence-bounds", "zeroth-order", "ucb"])
def test_with_a_threshold_for_each_group_a_learner_beats_every_common_one(name):
    env = make("Noisy-v0", horizon=60, **BY_GROUP)
    risk = np.mean([play(name, env, seed).final_regret for seed in range(4)]) + env.unwrapped.optimal_risk
    assert risk < env.unwrapped.scenario.risk(np.linspace(-1, 3, 201)).min()


def test_a_policy_gives_each_group_its_threshold():
    steps = run_episode(make("Noisy-v0", horizon=1, **BY_GROUP), from_policy(lambda _: [-0.5, 0.5], "two"), 0).steps
    assert (steps["threshold/a"], steps["threshold/b"]) == (0, 2)
    with pytest.raises(ValueError, match="one number for each group"):
        run_episode(make("Noisy-v0", **BY_GROUP), from_policy(lambda _: [0.5], "one"), 0)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Climb-v0", HIDDEN),
        ("Lending-v0", {"per_group": True}),
        ("Lending-v0", HIDDEN | {"per_group": True, "actions": "discrete"}),
    ],
)
def test_evaluate_policy_earns_what_the_run_loop_does(name, keywords):
    def made():
        return make(name, sample_size=None, horizon=12, **keywords)

    envs = DummyVecEnv([lambda: Monitor(made())] * 2)
    returns, _ = evaluate_policy(LearnerPolicy(make_learner("ucb"), made()), envs, 4, return_episode_rewards=True)
    assert returns == pytest.approx([play("ucb", made()).rewards.sum()] * 4, abs=1e-4)


def test_a_learner_is_no_policy_where_a_wrapper_has_moved_the_cost():
    stacked = gym.wrappers.FrameStackObservation(make("Climb-v0"), 2)
    with pytest.raises(ValueError, match="a wrapper has moved"):
        LearnerPolicy(from_policy(lambda _: [0.0], "still"), stacked)
