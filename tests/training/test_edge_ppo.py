"""The policy for thresholds that `strat_env.sb3` exports, and `edge-ppo`, which trains it."""

import numpy as np
import pandas as pd
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from support import make

from strat_env.agents import check_learner, run_episode
from strat_env.agents.memory import HOLD
from strat_env.sb3 import EdgeLearner, EdgePolicy, StratVecEnv, VecCentredReward, VecEdgeMemory
from strat_env.training import train

SMALL = {"n_envs": 8, "n_steps": 4, "batch_size": 32}


def wrapped(name="Open-v0", count=1, **keywords):
    envs = VecEdgeMemory(StratVecEnv(f"StratEnv/{name}", count, **keywords))
    envs.seed(3)
    return envs


@pytest.mark.parametrize("name", ["Open-v0", "CreditScores-v0"])
def test_the_learner_plays_a_model_as_its_training_environment_does(name):
    envs = wrapped(name, horizon=22)
    model = PPO(EdgePolicy, envs, n_steps=2, batch_size=2, seed=0)
    model.policy.features_extractor.merit.weight.data.normal_(0, 0.3)
    envs.seed(3)
    observations, paid, thresholds = envs.reset(), 0, []
    for _ in range(5):
        observations, rewards, ended, infos = envs.step(model.predict(observations, deterministic=True)[0])
        paid, thresholds = paid + rewards[0], [*thresholds, infos[0]["threshold"]]
    episode = run_episode(make(name, horizon=22), EdgeLearner(model), 3)
    assert ended.all() and len(set(thresholds)) > 1
    assert (episode.steps["threshold"][::5].tolist(), episode.rewards.sum()) == (thresholds, pytest.approx(paid))
    assert check_learner(EdgeLearner(model)) is None


def test_centred_rewards_tell_the_worlds_apart_at_first_and_then_fade_where_every_round_pays_the_same():
    envs = VecCentredReward(wrapped("Unknown-v0", 3, sample_size=None, horizon=50), rate=0.5)
    envs.reset()
    first, *later = (envs.step(np.full(3, HOLD))[1] for _ in range(4))
    assert first.all() and first.sum() == pytest.approx(0, abs=1e-6)
    assert np.array(later) == pytest.approx(np.outer([1 / 2, 1 / 4, 1 / 8], first), abs=1e-6)


def test_environments_that_the_memory_cannot_read_are_refused():
    with pytest.raises(ValueError, match="built-in threshold environment"):
        wrapped("Linear-v0")
    with pytest.raises(ValueError, match="built-in threshold environment"):
        VecEdgeMemory(DummyVecEnv([lambda: make("Open-v0")] * 2))
    with pytest.raises(ValueError, match="leave out per_group"):
        wrapped("Lending-v0", per_group=True)
    with pytest.raises(ValueError, match="wrap the environments"):
        PPO(EdgePolicy, StratVecEnv("StratEnv/Open-v0", 2))


def test_a_budget_counts_rounds_and_the_policy_plays_other_bins_and_labels(tmp_path):
    policy = train("Open-v0", "edge-ppo", out=tmp_path, steps=320, keywords={"horizon": 10}, hyperparameters=SMALL)
    assert policy.training_steps == pd.read_csv(tmp_path / "curve.csv").steps.iloc[-1] == 320
    assert np.isfinite(run_episode(make("Fico-v0", bins=200, horizon=12), policy, 0).expected_rewards).all()
