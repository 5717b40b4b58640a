"""The benchmark's suites, read from suites.toml, and the naive policies that score 0 on them."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from typing import Any

import gymnasium as gym
import numpy as np

from strat_env import checks
from strat_env.agents.protocol import LINEAR, BuiltIn
from strat_env.agents.tasks import Task
from strat_env.training.plan.tasks import task_of

DEFAULT_SUITE = "open"


class MidRange(BuiltIn):
    """The naive policy for thresholds. It is a constant, since random thresholds would flatter any constant."""

    name, does = "zero: mid-range", "holds the middle of the range"

    @dataclass(frozen=True)
    class Settings:
        """A naive policy has no settings."""

    def _start(self, observation: Any) -> Any:
        return sum(self._rules.range) / 2


class Nobody(MidRange):
    """The naive policy for linear rules."""

    name, does = "zero: nobody", "accepts nobody"
    fits = (LINEAR,)

    def _start(self, observation: Any) -> Any:
        return np.append(np.zeros(self._rules.features), -1.0)


_NAIVE_POLICIES = {"mid-range": MidRange, "nobody": Nobody}


@dataclass(frozen=True)
class SuiteTask:
    """A task of a suite: its environment's id and the ability that it tests. suites.toml explains the rest."""

    env: str
    ability: str
    trained_on: str | None = None
    tuned_as: str | None = None


@dataclass(frozen=True)
class Suite:
    """Tasks with one score. A full run plays `episodes` of each, on the worlds that `seed` chooses."""

    name: str
    version: int
    seed: int
    episodes: int
    naive_policy: type[MidRange]
    tasks: dict[str, SuiteTask]

    def task(self, name: str) -> Task:
        return task_of(self.tasks[name].env)

    def training_task(self, name: str) -> Task:
        """Returns the task on which to train for this one."""
        return self.task(self.tasks[checks.choice("task", name, self.tasks)].trained_on or name)


def _read_suites() -> dict[str, Suite]:
    tables = tomllib.loads(resources.files(__package__).joinpath("suites.toml").read_text(encoding="utf-8"))
    suites = {}
    for name, table in tables.items():
        tasks = {task: SuiteTask(**fields) for task, fields in table.pop("tasks").items()}
        suites[name] = Suite(name, naive_policy=_NAIVE_POLICIES[table.pop("naive_policy")], tasks=tasks, **table)
    return suites


SUITES = _read_suites()


def suite_named(name: str) -> Suite:
    return SUITES[checks.choice("suite", name, SUITES)]


def training_env(task: str, suite: str | None = None) -> gym.Env[Any, Any]:
    """Returns the environment in which to train a policy of your own for a task of the benchmark, such as "cycle".

    By default the suite is the first of `open`, `features` and `classic` that has the task. For `unseen`, the
    environment is another task's.
    """
    candidates = list(SUITES.values()) if suite is None else [suite_named(suite)]
    checks.choice("task", task, [name for candidate in candidates for name in candidate.tasks])
    return next(candidate for candidate in candidates if task in candidate.tasks).training_task(task).make()
