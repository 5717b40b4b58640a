"""What Stable-Baselines3 needs to train here: a `VecEnv`, and a policy for thresholds. It needs the `rl` extra."""

from strat_env.sb3.centred_reward import VecCentredReward
from strat_env.sb3.edge_learner import EdgeLearner
from strat_env.sb3.edge_memory import VecEdgeMemory
from strat_env.sb3.edge_policy import EdgePolicy
from strat_env.sb3.vec_env import StratVecEnv

__all__ = ["EdgeLearner", "EdgePolicy", "StratVecEnv", "VecCentredReward", "VecEdgeMemory"]
