"""A task is all that the rest of `training` knows of an environment.

`Task` itself serves any environment that has an `Arena`. A subclass adds what is particular to one kind: edits
by name, reference lines and notes. Nobody else asks which kind a task is.
"""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import gymnasium as gym
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec, load_env_creator

from strat_env import checks
from strat_env.agents.arenas import Arena, arena_class, arena_for
from strat_env.arrays import Array
from strat_env.envs.presets import NAMESPACE
from strat_env.model.scenario import Scenario
from strat_env.planning.schedules import Schedule
from strat_env.training.plan.plugins import import_user_module
from strat_env.training.store.fingerprints import describe, stored_keywords

# Stands in for an id where a user gives a scenario and no environment. It is not registered.
CUSTOM = "Custom-v0"
_TASKS: dict[type[Arena], type["Task"]] = {}


@dataclass(frozen=True)
class Backdrop:
    """What the plots of an episode are drawn against.

    edges: of the histogram's bins, in the score's own units.
    scenario: the episode's, if there is one. If it is `solved`, its risk curve and its solution are the truth.
    varies: whether other episodes have other worlds."""

    edges: Array | None = None
    scenario: Scenario | None = None
    varies: bool = True
    solved: bool = False


@dataclass(frozen=True, eq=False)
class Task:
    """`keywords` are all that `gym.make` is given: the spec's own are among them, and files have been read."""

    spec: EnvSpec
    keywords: dict[str, Any]

    arena_class: ClassVar[type[Arena]] = Arena
    # How a decision is drawn: this label, against the keys of info in `decision_keys`.
    decision_label: ClassVar[str] = "decision"

    def __init_subclass__(cls) -> None:
        if "arena_class" in vars(cls):
            _TASKS[cls.arena_class] = cls

    @staticmethod
    def of(env_id: str, changes: Mapping[str, Any] | None = None) -> "Task":
        """`changes` are keywords of the environment, or edits to who its agents are."""
        spec, changes = find_spec(env_id), dict(changes or {})
        arena = _arena_of(spec, changes)
        task_class = next((_TASKS[one] for one in arena.__mro__ if one in _TASKS), Task)
        task = task_class(replace(spec, kwargs={}), spec.kwargs | changes)
        return replace(task, keywords=task._completed() if task.is_ours else task._edited())

    @property
    def is_ours(self) -> bool:
        """Whether one of our own classes makes it, and not a user's subclass or factory."""
        return _creator(self.spec) is getattr(self.arena_class, "serves", None)

    @property
    def own_keywords(self) -> list[str]:
        """Those that a user's subclass or factory names. They are handed over as they are, never taken for edits."""
        return [] if self.is_ours else list(inspect.signature(_creator(self.spec)).parameters)

    @property
    def vector_spec(self) -> EnvSpec:
        """For `gym.make_vec`. The native vector environment knows nothing of subclasses, wrappers or step limits."""
        is_native = self.arena.is_plain and self.spec.max_episode_steps is None and not self.spec.additional_wrappers
        return self.spec if is_native and self.is_ours else replace(self.spec, vector_entry_point=None)

    def _completed(self) -> dict[str, Any]:
        """The keywords for one of our own classes: checked, with edits applied and defaults filled in."""
        return self._edited()

    def _edited(self) -> dict[str, Any]:
        """The keywords for a user's class or factory, which may take others than ours: with edits applied."""
        return self.keywords

    @property
    def id(self) -> str:
        return self.spec.id

    def make(self, **changes: Any) -> gym.Env[Any, Any]:
        try:
            return gym.make(self.spec, disable_env_checker=True, **self.keywords | changes)
        except ValueError:
            raise
        except Exception as error:
            cause = error.__cause__ or error  # Gymnasium's own message lists every keyword
            raise ValueError(f"cannot make {self.id}: {type(cause).__name__}: {cause}") from error

    def make_for(self, learner: Any) -> gym.Env[Any, Any]:
        """As this learner asks for it."""
        return self.make(**self._asked_by(learner))

    def arena_for(self, learner: Any) -> Arena:
        return arena_for(self.make_for(learner)) if self._asked_by(learner) else self.arena

    def _asked_by(self, learner: Any) -> dict[str, Any]:
        return {}

    def for_policy(self, actions: str | None) -> Self:
        """With flat observations, and with "continuous" or "discrete" actions if that can be chosen."""
        return self

    def _with(self, **wanted: Any) -> Self:
        changes = self._differing(**wanted)
        return replace(self, keywords=self.keywords | changes) if changes else self

    def _differing(self, **wanted: Any) -> dict[str, Any]:
        """A user's factory may take no keywords, so none is passed without need."""
        return {key: value for key, value in wanted.items() if value not in (None, self.settings.get(key))}

    @cached_property
    def example(self) -> gym.Env[Any, Any]:
        return self.make()

    @cached_property
    def arena(self) -> Arena:
        return arena_for(self.example)

    @property
    def settings(self) -> dict[str, Any]:
        found = getattr(self.arena.inner, "settings", None)
        return as_keywords(found) if is_dataclass(found) else {}

    @property
    def kind(self) -> str:
        return self.arena.kind

    @property
    def horizon(self) -> int:
        """The rounds that are played."""
        return int(self.arena.rules.horizon)

    @property
    def scenario(self) -> Scenario | None:
        """None unless there is one, and it is fixed."""
        return None

    @property
    def groups(self) -> tuple[str, ...]:
        """A group's figures are the keys of info that end in "/" and its name."""
        return ()

    @property
    def sign(self) -> float:
        """-1 where lower scores are better."""
        return 1.0

    @property
    def decision_keys(self) -> tuple[str, ...]:
        return ("threshold",)

    @property
    def tuned_as(self) -> str:
        """The id whose tuned hyperparameters suit it."""
        return self.id

    @property
    def reference_lines(self) -> tuple[str, ...]:
        """The built-in learners that are told the truth and have something to show here; the strongest last."""
        return ()

    @property
    def reference(self) -> str | None:
        """The reference line that must play each episode before it can be scored, if info's regret is not enough."""
        return None

    @property
    def regret_against(self) -> str:
        return "what the environment's info measures it against"

    def notes(self) -> list[str]:
        """What a reader of its results should know."""
        if self.example.observation_space == self.arena.inner.observation_space:
            return []
        return ["Wrappers change the observation. Built-in learners read it as if they did not."]

    def backdrop(self, seed: int) -> Backdrop:
        return Backdrop()

    def schedules(self, seed: int) -> dict[str, Schedule]:
        """By name, those of this episode that are worth seeing side by side."""
        return {}

    def identity(self) -> dict[str, Any]:
        return {"id": self.id, **describe(stored_keywords(self.keywords | self.settings))}

    def __getstate__(self) -> dict[str, Any]:
        return {"spec": self.spec, "keywords": self.keywords}


def as_keywords(settings: Any) -> dict[str, Any]:
    return {field.name: getattr(settings, field.name) for field in fields(settings)}


def find_spec(env_id: str) -> EnvSpec:
    """Ours may go without their namespace. As in `gym.make`, "module:id" imports the module first."""
    module, _, name = str(env_id).rpartition(":")
    if module:
        import_user_module(module)
    if name.removeprefix(f"{NAMESPACE}/") == CUSTOM:
        return replace(gym.spec(f"{NAMESPACE}/Rational-v0"), id=CUSTOM, kwargs={})
    found = registration.registry.get(f"{NAMESPACE}/{name}") or registration.registry.get(name)
    if found is None:
        raise checks.unknown("environment", name.removeprefix(f"{NAMESPACE}/"), known_ids())
    return found


def known_ids() -> dict[str, EnvSpec]:
    """Ours, and users' own."""
    known = {}
    for name, spec in list(registration.registry.items()):
        if not _is_gymnasiums(spec):
            with suppress(ValueError):
                _arena_of(spec, {})
                known[name.removeprefix(f"{NAMESPACE}/")] = spec
    return known


def kind_of(spec: EnvSpec, changes: Mapping[str, Any] | None = None) -> str:
    return _arena_of(spec, changes or {}).kind


def _is_gymnasiums(spec: EnvSpec) -> bool:
    """Making some of those would load a physics engine."""
    home = spec.entry_point if isinstance(spec.entry_point, str) else getattr(spec.entry_point, "__module__", "")
    return home.startswith("gymnasium.")


def _creator(spec: EnvSpec) -> Any:
    try:
        return load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    except Exception as error:
        raise ValueError(f"cannot load {spec.entry_point} for {spec.id}: {type(error).__name__}: {error}") from error


def _arena_of(spec: EnvSpec, changes: Mapping[str, Any]) -> type[Arena]:
    made = None if _is_gymnasiums(spec) else _creator(spec)
    if made is not None and not (isinstance(made, type) and not issubclass(made, gym.Wrapper)):
        # A factory says nothing of what it makes until it is called.
        named = ["scenario", *inspect.signature(made).parameters]
        made = type(Task(spec, {key: changes[key] for key in named if key in changes}).make().unwrapped)
    found = arena_class(made) if made else None
    if found is None:
        raise ValueError(f"{spec.id} is not a strat-env environment, nor a subclass of one, nor one in wrappers")
    return found
