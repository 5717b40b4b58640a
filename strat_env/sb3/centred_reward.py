"""Takes from each reward what its own world usually pays."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper


class VecCentredReward(VecEnvWrapper):
    """Subtracts the episode's running mean reward, in which the newest has the weight `rate`.

    Drawn worlds differ in their rewards far more than actions do, which drowns the advantages. But for a factor, this
    is shaping with the running mean as the potential, so the best policy stays the same. Put a monitor inside it.
    """

    def __init__(self, venv: VecEnv, rate: float = 0.5) -> None:
        super().__init__(venv)
        self._rate, self._means = rate, np.zeros(venv.num_envs, np.float32)

    def reset(self) -> Any:
        self._means[:] = 0
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = self.venv.step_wait()
        # A mean of 0 stands for no reward yet. Late outcomes begin with a few zeros, and end with all that is owed.
        means = np.where(self._means == 0, rewards, self._means)
        centred = np.where(ended, 0, rewards - means)
        self._means = np.where(ended, 0, means + self._rate * centred)
        return observations, centred, ended, infos
