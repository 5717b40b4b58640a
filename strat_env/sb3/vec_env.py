"""A Stable-Baselines3 `VecEnv` on a Gymnasium vector environment."""

import importlib
import inspect
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.vec_env import VecEnv

from strat_env.arrays import Array
from strat_env.envs.settings import EpisodeSettings
from strat_env.linear.problem import KEYWORDS

# The methods of a batch that change nothing, and so can be called for one environment.
_QUESTIONS = ("action_for", "view", "risk", "in_original_units")


class StratVecEnv(VecEnv):
    """`StratVecEnv("StratEnv/Noisy-v0", 64, **keywords)`, or `StratVecEnv(vector)` around a vector environment.

    An id runs on its native vector environment if it has one, and otherwise on a `SyncVectorEnv`. Either is
    `self.vector`. `get_attr`, `set_attr` and `env_method` act on the environments that `indices` names, or raise.
    """

    def __init__(self, env_id: Any, num_envs: int | None = None, **keywords: Any) -> None:
        if not isinstance(env_id, VectorEnv):
            self.vector = _made(env_id, 1 if num_envs is None else num_envs, keywords)
        elif keywords or num_envs not in (None, env_id.num_envs):
            raise ValueError("a vector environment already has its size and its keywords: give them to gym.make_vec")
        else:
            self.vector = env_id
        vector, inner = self.vector, self.vector.unwrapped
        # In Gymnasium 1.1.0 all `SyncVectorEnv`s of one environment share their metadata, so the attribute comes first.
        mode = getattr(inner, "autoreset_mode", vector.metadata.get("autoreset_mode"))
        self._resets_itself = mode in (AutoresetMode.SAME_STEP, "SameStep")
        self._members: list[Any] = (
            inner.envs if isinstance(inner, SyncVectorEnv) else [_Row(vector, at) for at in range(vector.num_envs)]
        )
        super().__init__(vector.num_envs, vector.single_observation_space, vector.single_action_space)

    def reset(self) -> Any:
        seeds: Any = self._seeds if any(seed is not None for seed in self._seeds) else None
        observations, info = self.vector.reset(seed=seeds)
        self.reset_infos = _unbatched(info, self.num_envs)
        for index, options in enumerate(self._options):
            if options:  # a vector environment takes one set of options at a time
                observations = self._reset_some(np.arange(self.num_envs) == index, seeds, options)
        self._reset_seeds()
        self._reset_options()
        return observations

    def _reset_some(self, mask: Array, seeds: Any = None, options: dict[str, Any] | None = None) -> Any:
        options = (options or {}) | ({} if mask.all() else {"reset_mask": mask.copy()})
        observations, info = self.vector.reset(seed=seeds, options=options or None)
        infos = _unbatched(info, self.num_envs)
        for index in np.flatnonzero(mask):
            self.reset_infos[index] = infos[index]
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.vector.step(self._actions)
        ended = terminated | truncated
        infos = _unbatched(info | {"TimeLimit.truncated": truncated & ~terminated}, self.num_envs)
        if self._resets_itself:
            for index in np.flatnonzero(ended):
                after = self.reset_infos[index] = infos[index]
                infos[index] = after.pop("final_info", {}) | {
                    "TimeLimit.truncated": after.pop("TimeLimit.truncated"),
                    "terminal_observation": after.pop("final_obs"),
                }
        elif ended.any():
            last = list(iterate(self.vector.observation_space, observations))
            for index in np.flatnonzero(ended):
                infos[index]["terminal_observation"] = deepcopy(last[index])
            observations = self._reset_some(ended)
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.vector.close()

    def get_images(self) -> Sequence[Any]:
        return self.vector.render() or [None] * self.num_envs

    def _chosen(self, indices: Any) -> list[Any]:
        chosen = [indices] if isinstance(indices, np.integer) else self._get_indices(indices)
        return [self._members[index] for index in chosen]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [member.get_wrapper_attr(attr_name) for member in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        settings = self.get_attr("settings", 0)[0] if self.has_attr("settings") else None
        is_keyword = attr_name in ("settings", "scenario", "problem", *KEYWORDS) or hasattr(settings, attr_name)
        if is_keyword and isinstance(settings, EpisodeSettings):  # ours read these once, when they are made
            raise _fixed(attr_name)
        for member in self._chosen(indices):
            member.set_wrapper_attr(attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        return [method(*method_args, **method_kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [is_wrapped(member, wrapper_class) for member in self._chosen(indices)]


class _Row:
    """One environment of a batch that is stepped as a whole, with what can be done to it alone."""

    def __init__(self, vector: VectorEnv[Any, Any, Any], index: int) -> None:
        self._vector, self._index = vector, index
        self._own: dict[str, Any] = {}

    def get_wrapper_attr(self, name: str) -> Any:
        vector, inner = self._vector, self._vector.unwrapped
        if name in self._own:
            return self._own[name]
        if name in ("observation_space", "action_space"):
            return getattr(vector, f"single_{name}")
        if name in ("reset", "render", "get_wrapper_attr"):
            return getattr(self, name)
        if isinstance(inner, AsyncVectorEnv):
            # Asking a worker for what it lacks would end it.
            if not inner.call("has_wrapper_attr", name)[self._index]:
                raise AttributeError(f"the environments have no attribute {name!r}")
            found = inner.call("get_wrapper_attr", name)[self._index]
        else:
            found = getattr(inner, name)
        if name == "scenario" and inspect.ismethod(found):
            return found(self._index)
        return partial(_refuse, name) if inspect.ismethod(found) and name not in _QUESTIONS else found

    def set_wrapper_attr(self, name: str, value: Any) -> None:
        """Keeps a note. A name that the environment does not have is the user's own note on it."""
        if name not in self._own:
            with suppress(AttributeError):
                self.get_wrapper_attr(name)
                raise _fixed(name)
        self._own[name] = value

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        vector, mask = self._vector, np.arange(self._vector.num_envs) == self._index
        seeds: Any = None if seed is None else [seed if chosen else None for chosen in mask]
        observations, info = vector.reset(seed=seeds, options=(options or {}) | {"reset_mask": mask})
        rows = list(iterate(vector.observation_space, observations))
        return rows[self._index], _unbatched(info, vector.num_envs)[self._index]

    def render(self) -> Any:
        frames = self._vector.render()
        return frames[self._index] if frames else None


def _fixed(name: str) -> ValueError:
    return ValueError(f"{name} cannot be set once the environments are made: make new ones with the keyword you want")


def _refuse(name: str, *arguments: Any, **keywords: Any) -> None:
    raise ValueError(f"{name} cannot be called on single environments of this batch: call it on `.vector`")


def _made(env_id: Any, count: int, keywords: dict[str, Any]) -> VectorEnv[Any, Any, Any]:
    spec = env_id
    if isinstance(env_id, str):
        module, _, name = env_id.rpartition(":")
        importlib.import_module(module or "strat_env")
        spec = gym.spec(name)
    if not isinstance(spec, EnvSpec):
        raise ValueError(f"StratVecEnv takes an id, its spec or a Gymnasium vector environment, not {env_id!r}")
    native: Any = spec.vector_entry_point
    native = load_env_creator(native) if isinstance(native, str) else native
    mode: dict[str, Any] = {"autoreset_mode": AutoresetMode.SAME_STEP}
    wants_members = spec.additional_wrappers or keywords.get("wrappers") or keywords.get("render_mode") == "human"
    may_be_native = not wants_members and keywords.get("vectorization_mode") in (None, "vector_entry_point")
    if native and may_be_native and "autoreset_mode" in inspect.signature(native).parameters:
        return gym.make_vec(spec, count, **keywords | mode)
    keywords = {"vectorization_mode": "sync"} | keywords
    return gym.make_vec(spec, count, vector_kwargs=mode, **keywords)


def _unbatched(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """Returns a dict for each environment, with the keys that its masks give it."""
    columns, masks = {}, {}
    for key, values in info.items():
        if isinstance(key, str) and key.startswith("_") and key[1:] in info:
            masks[key[1:]] = values
        elif isinstance(values, dict):
            columns[key] = _unbatched(values, count)
        else:
            columns[key] = values.tolist() if np.ndim(values) == 1 and hasattr(values, "tolist") else list(values)
    rows = zip(*columns.values(), strict=True) if columns else [()] * count
    infos = [dict(zip(columns, row, strict=True)) for row in rows]
    for key, mask in masks.items():
        for index in np.flatnonzero(~mask).tolist():
            del infos[index][key]
    return infos
