"""Draws the picture on each environment's page: its own rendering, at the end of an episode."""

from pathlib import Path
from typing import Any

import gymnasium as gym
from matplotlib.image import imsave

from strat_env.agents import make_learner, run_episode
from strat_env.envs.presets import THRESHOLD_PRESETS

FOLDER = Path(__file__).parent.parent / "docs" / "figures" / "environments"
KEYWORDS: dict[str, Any] = {name: {} for name in (*THRESHOLD_PRESETS, "Open-v0")}
KEYWORDS |= {name: {"observation": "sample"} for name in ("Linear-v0", "Causal-v0", "Credit-v0")}
PLANNED = ["Climb-v0", "Lending-v0", "Wild-v0", "Open-v0"]

if __name__ == "__main__":
    for name, keywords in KEYWORDS.items():
        env: Any = gym.make(f"StratEnv/{name}", render_mode="rgb_array", **keywords)
        run_episode(env, make_learner("best-schedule" if name in PLANNED else "rrm", name), 3)
        imsave(FOLDER / f"{name.removesuffix('-v0').lower()}.png", env.render())
