"""The algorithms of Stable-Baselines3, by our names for them."""

from typing import Any

from strat_env.training.extras import from_extra

ALGORITHMS = {
    "ppo": "stable_baselines3:PPO",
    "edge-ppo": "stable_baselines3:PPO",
    "a2c": "stable_baselines3:A2C",
    "sac": "stable_baselines3:SAC",
    "td3": "stable_baselines3:TD3",
    "dqn": "stable_baselines3:DQN",
    "recurrent-ppo": "sb3_contrib:RecurrentPPO",
}
# Hyperparameters that are not arguments of the algorithm's constructor; docs/rl.md explains them.
NETWORK_KEYS = ("net_arch", "log_std_init", "lstm_hidden_size")
OWN_KEYS = ("n_envs", "n_stack", *NETWORK_KEYS, "noise_std", "decay_learning_rate", "normalize_reward", "centre_reward")


def algorithm_class(algorithm: str) -> Any:
    return from_extra(ALGORITHMS[algorithm], "rl", algorithm)
