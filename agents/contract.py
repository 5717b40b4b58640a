"""A contract check for the authors of learners."""

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from strat_env.agents.loop import run_episode


def check_learner(learner: Any, env: Any = None) -> None:
    """Raises an AssertionError unless it follows the protocol, can be copied, draws only from the generator
    that it is handed, and forgets an episode at the next `reset`. `env` is by default a short Noisy-v0."""
    env = gym.make("StratEnv/Noisy-v0", horizon=12) if env is None else env
    try:
        used = deepcopy(learner)
        first, fresh = (run_episode(env, deepcopy(learner), seed=0) for _ in range(2))
        run_episode(env, used, seed=1)
        after_another = run_episode(env, used, seed=0)
    except ValueError as error:
        raise AssertionError(str(error)) from error
    if not np.array_equal(first.steps["threshold"], fresh.steps["threshold"]):
        raise AssertionError("it played one episode in two ways: draw only from the `rng` that reset is handed")
    if not np.array_equal(first.steps["threshold"], after_another.steps["threshold"]):
        raise AssertionError("it plays differently after another episode: reset must forget the last one")
