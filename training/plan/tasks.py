"""From an environment's id, with a user's changes, to its task."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec

from strat_env import checks
from strat_env.agents.tasks import Task, task_class_for
from strat_env.agents.tasks.task import creator_of, make_env
from strat_env.envs.presets import NAMESPACE
from strat_env.training.plan.plugins import import_user_module

# Stands in for an id where a user gives a scenario and no environment. It is not registered.
CUSTOM = "Custom-v0"


def task_of(env_id: str, changes: Mapping[str, Any] | None = None) -> Task:
    """Returns the task of an id. `changes` are keywords of the environment, or edits to who its agents are."""
    spec, changes = find_spec(env_id), dict(changes or {})
    return _task_class(spec, changes).changed_from(spec, changes)


def find_spec(env_id: str) -> EnvSpec:
    """Returns the spec of an id. Ours may go without their namespace, and "module:id" imports the module first."""
    module, _, name = str(env_id).rpartition(":")
    if module:
        import_user_module(module)
    if name.removeprefix(f"{NAMESPACE}/") == CUSTOM:
        return replace(gym.spec(f"{NAMESPACE}/Rational-v0"), id=CUSTOM, kwargs={})
    spec = registration.registry.get(f"{NAMESPACE}/{name}") or registration.registry.get(name)
    if spec is None:
        raise checks.unknown("environment", name.removeprefix(f"{NAMESPACE}/"), known_ids())
    return spec


def known_ids() -> dict[str, EnvSpec]:
    """Returns the registered ids that have a task: ours, and users' own."""
    known = {}
    for name, spec in list(registration.registry.items()):
        with suppress(ValueError):
            _task_class(spec, {})
            known[name.removeprefix(f"{NAMESPACE}/")] = spec
    return known


def kind_of(spec: EnvSpec, changes: Mapping[str, Any] | None = None) -> str:
    return _task_class(spec, changes or {}).kind


def _is_gymnasiums(spec: EnvSpec) -> bool:
    """Tells whether it is one of Gymnasium's own environments, some of which would load a physics engine."""
    home = spec.entry_point if isinstance(spec.entry_point, str) else getattr(spec.entry_point, "__module__", "")
    return home.startswith("gymnasium.")


def _task_class(spec: EnvSpec, changes: Mapping[str, Any]) -> type[Task]:
    made = object if _is_gymnasiums(spec) else creator_of(spec)
    if made is not None and (not isinstance(made, type) or issubclass(made, gym.Wrapper)):
        # A factory says nothing of what it makes until it is called.
        named = ["scenario", *inspect.signature(made).parameters]
        made = type(make_env(spec, {key: changes[key] for key in named if key in changes}).unwrapped)
    task_class = task_class_for(made or object)
    if task_class is None:
        raise ValueError(f"{spec.id} is not a strat-env environment, nor a subclass of one, nor one in wrappers")
    return task_class
