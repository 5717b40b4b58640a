"""Takes from each reward what its own world usually pays."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper


class VecCentredReward(VecEnvWrapper):
    """Subtracts the episode's running mean reward, in which the newest has the weight `rate`.

    Drawn worlds differ in their rewards far more than actions do, which drowns the advantages. But for a factor, this
    is shaping with the running mean as the potential, so the best policy stays the same. Put a monitor inside it.
    """

    def __init__(self, venv: VecEnv, rate: float = 0.7) -> None:
        super().__init__(venv)
        self._rate, self._means = rate, np.full(venv.num_envs, np.nan, np.float32)

    def reset(self) -> Any:
        self._means[:] = np.nan
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = self.venv.step_wait()
        # An episode starts from the batch's mean. From its own first reward, a bad first action would raise all others.
        means = np.where(np.isnan(self._means), rewards.mean(), self._means)
        # A last reward may also pay all the outcomes that were late.
        centred = np.where(ended, 0, rewards - means)
        self._means = np.where(ended, np.nan, means + self._rate * centred)
        return observations, centred, ended, infos
