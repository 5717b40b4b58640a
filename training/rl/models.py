"""Builds Stable-Baselines3's environments and models from a recipe."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecEnv, VecMonitor, VecNormalize

from strat_env.sb3 import StratVecEnv, VecCentredReward
from strat_env.training.rl.algorithms import NETWORK_KEYS, OWN_KEYS, algorithm_class
from strat_env.training.rl.sb3_recipe import Sb3Recipe
from strat_env.training.rl.seeds import seeds_for_training


@dataclass(frozen=True)
class _FallingToZero:
    """A learning rate that falls linearly over the training."""

    start: float

    def __call__(self, progress_remaining: float) -> float:
        return self.start * max(progress_remaining, 0.0)


def make_envs(recipe: Sb3Recipe, count: int) -> VecEnv:
    envs: VecEnv = recipe.wrapped(StratVecEnv(recipe.environment.vector_spec, count, **recipe.environment.keywords))
    return envs


def make_model(recipe: Sb3Recipe) -> Any:
    values = recipe.hyperparameters
    arguments = {key: value for key, value in values.items() if key not in OWN_KEYS}
    network = {key: values[key] for key in NETWORK_KEYS if key in values}
    envs = make_envs(recipe, int(values["n_envs"]))
    if values.get("decay_learning_rate"):
        arguments["learning_rate"] = _FallingToZero(values["learning_rate"])
    if "noise_std" in values:
        zeros = np.zeros(envs.action_space.shape or ())
        arguments["action_noise"] = NormalActionNoise(zeros, zeros + values["noise_std"])
    if isinstance(arguments.get("train_freq"), list):
        arguments["train_freq"] = tuple(arguments["train_freq"])
    arguments["policy_kwargs"] = network | arguments.get("policy_kwargs", {})
    monitored = VecMonitor(envs)
    normalised = VecNormalize(
        VecCentredReward(monitored) if values.get("centre_reward") else monitored,
        norm_obs=recipe.normalises_observations,
        norm_reward=values["normalize_reward"],
        gamma=values["gamma"],
    )
    network_seed, rollout_seed, _ = seeds_for_training(recipe.seed)
    try:
        model = algorithm_class(recipe.algorithm)(
            recipe.policy, normalised, seed=network_seed, **{"device": "cpu"} | arguments
        )
    except Exception as error:
        raise ValueError(f"{recipe.algorithm} does not accept these hyperparameters: {error}") from None
    envs.seed(rollout_seed)  # over the constructor's, which is small enough to be an evaluation's
    return model
