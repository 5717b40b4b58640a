"""Gives a batch of threshold environments the observations and the actions of `EdgePolicy`."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from strat_env.agents.memory import FLAT_PARTS, HOLD, WINDOW, Memory
from strat_env.agents.memory_learner import EdgePolicyLearner
from strat_env.agents.protocol import Rules
from strat_env.arrays import Array
from strat_env.envs.threshold_worlds import ThresholdWorlds


class VecEdgeMemory(VecEnvWrapper):
    """Wraps a `StratVecEnv` of thresholds. Its observations are already scaled, so do not normalise them.

    An observation summarises the whole episode so far, in a window of edges around the last threshold, and an action
    is an edge of that window. So one policy plays any range and any number of bins. A step holds its edge for five
    rounds, and pays their total reward.
    """

    def __init__(self, venv: VecEnv) -> None:
        worlds = venv.get_attr("worlds", 0)[0] if venv.has_attr("worlds") else None
        if not isinstance(worlds, ThresholdWorlds) or len(worlds.source.losses) != venv.num_envs:
            raise ValueError("VecEdgeMemory needs a StratVecEnv of a built-in threshold environment, without wrappers")
        settings, self._losses = worlds.settings, worlds.source.losses
        if settings.per_group:
            raise ValueError("VecEdgeMemory chooses one threshold for all: leave out per_group")
        self._rules = Rules(
            (worlds.axis.low, worlds.axis.high), settings.bins, actions=settings.actions, **Rules.shared_with(settings)
        )
        self._actions = np.array([self._rules.action_for(edge) for edge in self._rules.edges])
        super().__init__(venv, Box(-np.inf, np.inf, (sum(FLAT_PARTS),)), Discrete(WINDOW))

    def reset(self) -> Array:
        return self._begin(self.venv.reset())

    def step_async(self, actions: Array) -> None:
        self._places = np.asarray(actions)

    def step_wait(self) -> Any:
        edges, _ = self._memory.window()
        actions, places = self._actions[edges[np.arange(self.num_envs), self._places]], self._places
        total = np.zeros(self.num_envs, np.float32)
        for _ in range(EdgePolicyLearner.held_rounds):
            observations, rewards, ended, infos = self.venv.step(actions)
            total += rewards
            if ended.any():
                # All end together, and none is truncated, so nothing is bootstrapped from their last observations.
                for info in infos:
                    del info["terminal_observation"]
                return self._begin(observations), total, ended, infos
            self._memory.add(places, np.asarray(observations))
            places = np.full(self.num_envs, HOLD)
        return self._memory.flat_inputs(), total, ended, infos

    def _begin(self, observations: Any) -> Array:
        prices = self._losses[:, 0] / self._losses[:, 1]
        self._memory = Memory(self._rules, observations, prices, EdgePolicyLearner.accepted_only)
        return self._memory.flat_inputs()
