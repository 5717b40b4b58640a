"""A task stands between an environment and those who use it.

It tells a learner only what the learner needs, and scores it on the truth. It is also all that experiments know of
the environment, so nobody else asks which kind of environment it is.
"""

import inspect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.spaces import Box
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from strat_env import checks
from strat_env.agents.protocol import NEEDS, BuiltIn, Knowledge
from strat_env.arrays import Array
from strat_env.envs.presets import NAMESPACE
from strat_env.model.scenario import Scenario

_TASK_CLASSES: dict[type, type["Task"]] = {}
_PASSIVE_WRAPPERS = (OrderEnforcing, PassiveEnvChecker, TimeLimit)


class Refused(ValueError):
    """A sound learner cannot play in a sound environment."""

    def __init__(self, name: str, reason: str, where: str = "this environment") -> None:
        super().__init__(name, reason, where)
        self.name, self.reason, self.where = name, reason, where

    def __str__(self) -> str:
        return f"the learner {self.name} cannot play in {self.where}: {self.reason}"


@dataclass(frozen=True)
class Backdrop:
    """What the plots of an episode are drawn against.

    Attributes:
        edges: The edges of the histogram's bins, in the score's own units.
        scenario: The episode's scenario, if it has one.
        varies: Whether other episodes have other worlds.
        solved: Whether the scenario's risk curve and its solution are the truth.
    """

    edges: Array | None = None
    scenario: Scenario | None = None
    varies: bool = True
    solved: bool = False


class Task:
    """One environment, as learners and experiments know it. A new kind of decision is a subclass.

    A subclass must set `serves`, `kind` and `rules`. All else is optional.

    Attributes:
        serves: The class of environment, which includes its subclasses and its wrapped instances.
        kind: The word that a learner lists in its `fits`.
        rules: What every learner is told. It has `horizon`, `action_for(decision)` and `decision_for(action)`.
        offers: The needs that `knowledge` can meet.
        findings: What has been worked out about the episode in play, as plain data. It is recorded with the episode.
    """

    serves: ClassVar[type]
    kind: ClassVar[str]
    rules: Any
    offers: ClassVar[tuple[str, ...]] = ()
    # What is decided, in messages and on the axis of a plot.
    decision: ClassVar[str] = "a decision"
    decisions: ClassVar[str] = "decisions"
    decision_label: ClassVar[str] = "decision"
    # A task from `from_spec` has these too, and so can make more environments like its own.
    spec: EnvSpec
    keywords: dict[str, Any]

    def __init_subclass__(cls) -> None:
        if "serves" in vars(cls):
            _TASK_CLASSES[cls.serves] = cls

    def __init__(self, env: gym.Env[Any, Any] | None) -> None:
        self._env = env
        self.findings: dict[str, Any] = {}

    # Making environments

    @classmethod
    def from_spec(cls, spec: EnvSpec, keywords: dict[str, Any]) -> Self:
        """Returns the task of `gym.make(spec, **keywords)`. The environment, which can be costly, is made on first
        use, unless a subclass has a constructor that may read it."""
        task = cls(None if cls.__init__ is Task.__init__ else make_env(spec, keywords))
        task.spec, task.keywords = spec, keywords
        return task

    @classmethod
    def changed_from(cls, spec: EnvSpec, changes: Mapping[str, Any]) -> Self:
        """Returns the task of an id with a user's changes, which are checked."""
        unchecked = cls.from_spec(replace(spec, kwargs={}), spec.kwargs | dict(changes))
        return cls.from_spec(unchecked.spec, unchecked.checked_keywords())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_spec, (self.spec, self.keywords)

    def checked_keywords(self) -> dict[str, Any]:
        """Returns the keywords as the environment takes them, with edits such as `sigma` applied and files read."""
        return self.keywords

    def make(self, **changes: Any) -> gym.Env[Any, Any]:
        return make_env(self.spec, self.keywords | changes)

    def with_settings(self, **wanted: Any) -> Self:
        """Returns the task with these settings. A user's factory may take no keywords, so none is added needlessly."""
        changes = {key: value for key, value in wanted.items() if value not in (None, self.settings.get(key))}
        return self.from_spec(self.spec, self.keywords | changes) if changes else self

    def for_learner(self, learner: Any) -> Self:
        """Returns the task with the kind of observation that this learner asks for."""
        return self

    def for_policy(self, actions: str | None) -> Self:
        """Returns the task with flat observations, and "continuous" or "discrete" actions if that can be chosen."""
        return self

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def is_ours(self) -> bool:
        """Tells whether the served class itself makes the environment, and not a user's subclass or factory."""
        return creator_of(self.spec) is self.serves

    @property
    def own_keywords(self) -> list[str]:
        """The keywords that a user's subclass or factory names. They are handed over, and never taken for edits."""
        return [] if self.is_ours else list(inspect.signature(creator_of(self.spec)).parameters)

    @property
    def vector_spec(self) -> EnvSpec:
        """The spec for `gym.make_vec`. A native vector environment knows no subclass, wrapper or step limit."""
        is_native = self.is_plain and self.spec.max_episode_steps is None and not self.spec.additional_wrappers
        return self.spec if is_native and self.is_ours else replace(self.spec, vector_entry_point=None)

    # The environment and its wrappers

    @property
    def env(self) -> gym.Env[Any, Any]:
        if self._env is None:
            self._env = self.make()
        return self._env

    @cached_property
    def inner(self) -> Any:
        return self.env.unwrapped

    @cached_property
    def is_plain(self) -> bool:
        """Tells whether no code of a user's can have changed the rewards."""
        return type(self.inner) is self.serves and all(type(layer) in _PASSIVE_WRAPPERS for layer in _layers(self.env))

    @cached_property
    def keeps_layout(self) -> bool:
        """Tells whether the wrappers leave the observation's shape as it is."""
        return bool(self.env.observation_space.shape == self.inner.observation_space.shape)

    @property
    def settings(self) -> dict[str, Any]:
        settings = getattr(self.inner, "settings", None)
        return as_keywords(settings) if is_dataclass(settings) else {}

    @property
    def horizon(self) -> int:
        """The number of rounds that are played."""
        return int(self.rules.horizon)

    def rounds(self, horizon: int) -> int:
        """Returns the horizon, or less where the id has a `max_episode_steps`."""
        return min([horizon, *(layer._max_episode_steps for layer in _layers(self.env) if type(layer) is TimeLimit)])

    def action_range(self) -> tuple[float, float]:
        """Returns what the ends of the action's box have become, as under Gymnasium's RescaleAction."""
        outer, inner = self.env.action_space, self.inner.action_space
        if isinstance(outer, Box) and isinstance(inner, Box) and outer.shape == inner.shape:
            if not outer.is_bounded():  # ClipAction
                return -1.0, 1.0
            if np.ptp(outer.low) == np.ptp(outer.high) == 0:
                return float(outer.low.min()), float(outer.high.max())
        if outer != inner:
            raise ValueError(f"wrappers have changed the actions from {inner} to {outer}, whose meaning is unknown")
        return -1.0, 1.0

    def signature(self) -> dict[str, Any]:
        """Returns what a policy depends on, so that the policy is refused where any of it differs."""
        return {"kind": self.kind} | ({} if self.keeps_layout else {"observation": str(self.env.observation_space)})

    # What a learner meets

    def require_learner(self, learner: Any) -> None:
        """Raises a ValueError unless the learner follows the protocol, and `Refused` unless it can play here."""
        name = name_of(learner)
        for member in ("needs", "reset", "act", "update", "recommend"):
            if not hasattr(learner, member):
                raise ValueError(
                    f"the learner {name} has no {member}: it needs needs, reset, act, update and recommend"
                )
        if isinstance(learner.needs, str):
            raise ValueError(f"the needs of {name} must be a tuple of names, such as ({learner.needs!r},)")
        checks.keys(f"need of {name}:", learner.needs, NEEDS)
        if self.kind not in getattr(learner, "fits", (self.kind,)):
            raise misfit(name, self.kind, learner.fits)
        if lacking := sorted(set(learner.needs) - set(self.offers)):
            raise Refused(name, f"it needs the {' and the '.join(lacking)}, which is not on offer for {self.decisions}")
        if hasattr(learner, "require_fit"):
            learner.require_fit(self.signature())
        if reason := self.refusal(learner):
            raise Refused(name, reason)

    def refusal(self, learner: Any) -> str | None:
        """Returns why a learner that fits this kind of environment cannot play this one, or None."""
        if isinstance(learner, BuiltIn) and "truth" not in learner.needs and not self.keeps_layout:
            return "its wrappers change the layout of the observation"
        return learner.refusal(self.rules) if hasattr(learner, "refusal") else None

    def seated(self, learner: Any) -> Any:
        """Returns the learner as it plays here."""
        return learner

    def knowledge(self, needs: tuple[str, ...], seed: int) -> Knowledge:
        """Returns what is needed of the episode that `reset(seed=seed)` has just begun."""
        return Knowledge()

    # Scoring

    def exact_reward(self, info: Mapping[str, Any]) -> float:
        """Returns the mean of what the served class pays for the step that gave this info, or NaN if not known."""
        return math.nan

    def sampled_reward(self, observation: Any, info: Mapping[str, Any]) -> float:
        """Returns what the served class paid for that step, or NaN if the observation does not tell."""
        return math.nan

    def expected_reward(self, observation: Any, reward: float, info: Mapping[str, Any]) -> float:
        """Returns the step's reward without its sampling noise, or NaN unless it is the served class's reward."""
        if self.is_plain:
            return self.exact_reward(info)
        try:
            is_ours = self.keeps_layout and math.isclose(reward, self.sampled_reward(observation, info), abs_tol=1e-6)
            return self.exact_reward(info) if is_ours else math.nan
        except KeyError:  # the user's code has taken a figure out of info
            return math.nan

    def recorded(self, action: Any) -> dict[str, float]:
        """Returns what is recorded of a round's action beside info, such as the weights of a linear rule."""
        return {}

    def score(self, decision: Any) -> tuple[float, float]:
        """Returns a recommendation as one number, and the regret of keeping it."""
        return math.nan, math.nan

    @property
    def reference_lines(self) -> tuple[str, ...]:
        """The built-in learners that are told the truth and have something to show here, the strongest last."""
        return ()

    @property
    def reference(self) -> str | None:
        """The reference line that must play each episode before it can be scored, if info's regret is not enough."""
        return None

    @property
    def regret_against(self) -> str:
        return "what the environment's info measures it against"

    # What experiments and their reports ask

    @property
    def scenario(self) -> Scenario | None:
        """The scenario, if there is one and every episode has it."""
        return None

    @property
    def draws_worlds(self) -> bool:
        """Tells whether each episode has a world of its own."""
        return False

    @property
    def groups(self) -> tuple[str, ...]:
        """The groups' names. A group's figures are the keys of info that end in "/" and its name."""
        return tuple(getattr(self.inner, "group_names", ()))

    @property
    def decision_keys(self) -> tuple[str, ...]:
        """The keys of info that show what was decided."""
        return ("threshold",)

    @property
    def is_held_out(self) -> bool:
        """Tells whether its worlds are a suite's `unseen` ones, on which nothing may be trained."""
        specs = [spec for spec in gym.registry.values() if spec.namespace == NAMESPACE and spec.name.endswith("Unseen")]
        scenario = self.keywords.get("scenario")
        return any(
            self.id == spec.id or (isinstance(scenario, str) and scenario == spec.kwargs["scenario"]) for spec in specs
        )

    @property
    def tuned_as(self) -> str:
        """The id whose tuned hyperparameters suit this task."""
        return self.id

    def mirrored(self, scores: Any) -> Any:
        """Turns scores in their own units into those that a learner plays on, where higher is better, or back."""
        return scores

    def histogram(self, observation: Any) -> Array | None:
        """Returns the share of the reports in each cell, if the observation has cells."""
        return None

    def notes(self) -> list[str]:
        """Returns what a reader of this task's results should know."""
        if self.env.observation_space == self.inner.observation_space:
            return []
        return ["Wrappers change the observation. Built-in learners read it as if they did not."]

    def backdrop(self, seed: int) -> Backdrop:
        return Backdrop()

    def schedules(self, seed: int) -> dict[str, Any]:
        """Returns, by name, the schedules of this episode that are worth seeing side by side."""
        return {}

    def populations(self, seed: int, decisions: Array) -> tuple[str, Array] | None:
        """Returns which scores can be shown of this episode, and their shares by round and bin under these decisions.

        The decisions are those of `decision_keys`, of shape (rounds, keys).
        """
        return None

    def mechanisms(self, seed: int) -> list[str]:
        """Returns, in short phrases, what is at work in this episode's world."""
        return []


def _layers(env: Any) -> Iterator[gym.Wrapper[Any, Any, Any, Any]]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def as_keywords(settings: Any) -> dict[str, Any]:
    return {field.name: getattr(settings, field.name) for field in fields(settings)}


def make_env(spec: EnvSpec, keywords: Mapping[str, Any]) -> gym.Env[Any, Any]:
    try:
        return gym.make(spec, disable_env_checker=True, **keywords)
    except ValueError:
        raise
    except Exception as error:
        cause = error.__cause__ or error  # Gymnasium's own message lists every keyword
        raise ValueError(f"cannot make {spec.id}: {type(cause).__name__}: {cause}") from error


def creator_of(spec: EnvSpec) -> Any:
    """Returns the class or the function that makes the spec's environments."""
    try:
        return load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    except Exception as error:
        raise ValueError(f"cannot load {spec.entry_point} for {spec.id}: {type(error).__name__}: {error}") from error


def task_class_for(env_class: type) -> type[Task] | None:
    return next((_TASK_CLASSES[base] for base in env_class.__mro__ if base in _TASK_CLASSES), None)


def task_for(env: Any) -> Task:
    """Returns the task of an environment that is already made."""
    task_class = task_class_for(type(getattr(env, "unwrapped", env)))
    if task_class is None:
        raise ValueError(f"{env} is not a single strat-env environment, as gym.make gives")
    return task_class(env)


def name_of(learner: Any) -> str:
    return str(getattr(learner, "name", type(learner).__name__))


def misfit(name: str, kind: str, fits: Any = None) -> Refused:
    """Returns the refusal of a learner that `fits` other kinds of environment; by default, all the others."""
    classes = {task_class.kind: task_class for task_class in _TASK_CLASSES.values()}
    fitted = " and ".join(classes[own].decisions for own in classes if (own in fits if fits else own != kind))
    return Refused(name, f"{name} fits only {fitted or fits}, and this one takes {classes[kind].decision}")
