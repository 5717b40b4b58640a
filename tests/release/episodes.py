"""The seeded episodes that pin each released id's law, and the worlds that a seed draws.

Run with a release's code first on the path, this writes `episodes.npz`. A release's samples are not pinned.
"""

from pathlib import Path

import gymnasium as gym
import numpy as np

import strat_env  # noqa: F401 (it registers the environments)

PINNED = Path(__file__).with_name("episodes.npz")
WITHOUT_DYNAMICS = ["Rational-v0", "Mixed-v0", "Noisy-v0", "Fico-v0", "Lagged-v0", "Unknown-v0", "Shifting-v0"]
THRESHOLD_IDS = [*WITHOUT_DYNAMICS, "Selective-v0", "Climb-v0", "Lending-v0", "Wild-v0"]
# The number of environments (None for a lone one), the keywords, and the ids that are played in this way.
WAYS = {
    "sampled": (None, {"horizon": 30}, [*THRESHOLD_IDS, "Linear-v0"]),
    "exact": (None, {"sample_size": None}, [*THRESHOLD_IDS, "Linear-v0"]),
    "vector": (3, {}, [*THRESHOLD_IDS, "Linear-v0"]),
    "lagged": (
        None,
        {"adaptation_rate": 0.5, "burden_weight": 0.5, "sample_size": None},
        [*WITHOUT_DYNAMICS, "Linear-v0"],
    ),
    "discrete": (None, {"actions": "discrete", "bins": 20, "sample_size": None}, THRESHOLD_IDS),
    "by group": (None, {"per_group": True, "bins": 16, "sample_size": None}, ["Lending-v0"]),
}
CASES = [(name, way) for way, (_, _, names) in WAYS.items() for name in names]


def play(name, way):
    """Each key of info over three episodes, and the observations and rewards unless they are sampled."""
    count, keywords, _ = WAYS[way]
    keywords = {"horizon": 4} | keywords
    env = gym.make_vec(f"StratEnv/{name}", count, **keywords) if count else gym.make(f"StratEnv/{name}", **keywords)
    env.action_space.seed(1)
    found = {}
    for seed in (7, None, None):
        found.setdefault("observation", []).append(env.reset(seed=seed)[0])
        for _ in range(keywords["horizon"]):
            observation, reward, _, _, info = env.step(env.action_space.sample())
            for key, value in ({"observation": observation, "reward": reward} | info).items():
                found.setdefault(key, []).append(value)
    sampled = () if "sample_size" in keywords else ("observation", "reward")
    return {key: np.array(values) for key, values in found.items() if key not in sampled and not key.startswith("_")}


if __name__ == "__main__":
    arrays = {f"{name}:{way}:{key}": values for name, way in CASES for key, values in play(name, way).items()}
    np.savez_compressed(PINNED, **arrays)
