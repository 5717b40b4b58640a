"""Records a learner's episodes as a Minari dataset, learns a policy from the dataset alone, and scores that policy.

    python examples/offline_rl.py

It needs the `offline` extra. The dataset goes into the folder `datasets`.
"""

import os
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np

import strat_env  # noqa: F401 (it registers the environments)
from strat_env.agents import from_policy, make_learner, run_episode
from strat_env.training import compare

os.environ["MINARI_DATASETS_PATH"] = str(Path("datasets").resolve())
DATASET, EPISODES = "strat-env/unknown/ucb-v0", 100
# A comparison's seeds are below 2**48, so no recorded world is among those that the policy is scored on.
FIRST_SEED = 2**50

# 1. Record. Any learner will do, and the collector leaves out info, which holds the truth.
if DATASET not in minari.list_local_datasets():
    collector = minari.DataCollector(gym.make("StratEnv/Unknown-v0", horizon=30))
    for seed in range(FIRST_SEED, FIRST_SEED + EPISODES):
        run_episode(collector, make_learner("ucb", "Unknown-v0"), seed)
    about = {"algorithm_name": "ucb", "description": "A bandit tries thresholds on drawn populations."}
    collector.create_dataset(DATASET, **about)
dataset = minari.load_dataset(DATASET)
env = dataset.recover_environment()
print(f"The dataset has {dataset.total_episodes} episodes and {dataset.total_steps} steps.")


# 2. Learn, by regression of each episode's best actions on the observations that came before them.
def summary(observations: np.ndarray) -> np.ndarray:
    """Returns a constant, the last action, and each label's mean report and share that was accepted."""
    seen = env.unwrapped.view(observations)
    cells = np.linspace(-1, 1, seen.shares.shape[-1])
    is_accepted = cells >= seen.last_action[..., None, None]
    by_label = [seen.shares @ cells, np.sqrt((seen.shares * is_accepted).sum(axis=-1))]
    return np.concatenate([np.stack([np.ones_like(seen.last_action), seen.last_action], axis=-1), *by_label], axis=-1)


inputs, targets = [], []
for episode in dataset:
    best_rounds = episode.rewards >= np.quantile(episode.rewards, 0.8)
    inputs.append(summary(episode.observations[:-1]))
    targets.append(np.full(len(episode.rewards), np.median(episode.actions[best_rounds])))
weights = np.linalg.lstsq(np.concatenate(inputs), np.concatenate(targets))[0]


def act(observation: np.ndarray) -> np.ndarray:
    return np.clip([summary(observation) @ weights], -1, 1).astype(np.float32)


# 3. Score it on new worlds, beside the learner that made the data.
offline = from_policy(act, "offline", training_steps=dataset.total_steps, training_seed=0)
results = compare("Unknown-v0", [offline, "ucb", "naive"], seeds=300, keywords={"horizon": 30})
for row in results.summary.itertuples():
    print(f"{row.learner} falls short of the optimum by {row.shortfall:.4f} a round.")
