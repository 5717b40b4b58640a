"""A Stable-Baselines3 `VecEnv` on the native vector environment. It needs the `rl` extra."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from strat_env.arrays import Array

__all__ = ["StratVecEnv"]


class StratVecEnv(VecEnv):
    """`StratVecEnv("StratEnv/Noisy-v0", 64, **keywords)`.

    Attributes and methods are those of the one vector environment, `self.vector`, whatever the indices.
    """

    def __init__(self, env_id: Any, num_envs: int, **keywords: Any) -> None:
        spec = gym.spec(env_id.rpartition(":")[2]) if isinstance(env_id, str) else env_id
        mode = {"autoreset_mode": AutoresetMode.SAME_STEP}
        keywords |= mode if spec.vector_entry_point else {"vector_kwargs": mode}
        self.vector = gym.make_vec(spec, num_envs, **keywords)
        super().__init__(self.vector.num_envs, self.vector.single_observation_space, self.vector.single_action_space)

    def reset(self) -> Any:
        seeds: Any = self._seeds if any(seed is not None for seed in self._seeds) else None
        observations, _ = self.vector.reset(seed=seeds)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.vector.step(self._actions)
        ended = terminated | truncated
        figures = {key: values for key, values in info.items() if key[0] != "_" and not key.startswith("final_")}
        for key, values in info.get("final_info", {}).items():
            if key[0] != "_":
                figures[key] = np.where(ended, values, figures.get(key, 0.0))
        keys = [*figures, "TimeLimit.truncated"]
        columns = [values.tolist() for values in (*figures.values(), truncated & ~terminated)]
        infos = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
        for index in np.flatnonzero(ended):
            infos[index]["terminal_observation"] = info["final_obs"][index]
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.vector.close()

    def get_images(self) -> Sequence[Any]:
        return self.vector.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name == "scenario":
            return [self.vector.scenario(index) for index in self._get_indices(indices)]  # type: ignore[attr-defined]
        return [getattr(self.vector, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.vector, attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        result = getattr(self.vector, method_name)(*method_args, **method_kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
