"""The benchmark's suite: what is played, and by whom. See docs/benchmark.md.

Any change to a task, to its worlds or to the naive policy changes scores, and so must raise `VERSION`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym

from strat_env import checks, limits
from strat_env.agents.protocol import BuiltIn
from strat_env.agents.tasks import Task
from strat_env.envs.presets import GAUSSIAN_PRIOR
from strat_env.training.plan.lineup import Entry, entries_for, load_learners
from strat_env.training.plan.plan import Cell, Plan, listed, split_keywords
from strat_env.training.plan.recipes import TRAINERS
from strat_env.training.plan.suite_worlds import COACHED, like_climb, like_lending
from strat_env.training.plan.tasks import task_of

VERSION = 1
# Chooses the worlds. It is not the default of `compare`, so that tuning there does not meet them.
SEED = 710_001
NAIVE_POLICY = "zero: mid-range"


@dataclass(frozen=True)
class Size:
    """training_steps: on each task; None leaves it to the algorithm."""

    seeds: int
    training_seeds: int
    training_steps: int | None


FULL, QUICK = Size(20, 3, None), Size(4, 1, 10_000)


@dataclass(frozen=True)
class SuiteTask:
    """ability: what it tests.
    trained_on: the task whose worlds a learner may train on in its place. Otherwise training draws other worlds
        from the same family."""

    ability: str
    worlds: str
    env: str
    keywords: dict[str, Any] = field(default_factory=dict)
    trained_on: str | None = None


TASKS = {
    "noise": SuiteTask(
        "noise and small samples", "Unknown-v0 with 30 agents a round", "Unknown-v0", {"sample_size": 30}
    ),
    "unknown": SuiteTask("unknown behaviour", "Unknown-v0", "Unknown-v0"),
    "lag": SuiteTask("lag", "Lagged-v0 with the worlds of Unknown-v0", "Lagged-v0", {"scenario": GAUSSIAN_PRIOR}),
    "exploration": SuiteTask("exploration", "Selective-v0", "Selective-v0"),
    "change": SuiteTask("change", "Shifting-v0", "Shifting-v0"),
    "planning": SuiteTask("planning", "Climb-v0 with its numbers drawn anew", "Climb-v0", {"scenario": like_climb}),
    "delayed-impact": SuiteTask(
        "delayed impact", "Lending-v0 with its numbers drawn anew", "Lending-v0", {"scenario": like_lending}
    ),
    "wrong-model": SuiteTask(
        "a wrong model",
        "One world, where a hidden group of coached agents moves far and overshoots",
        "Unknown-v0",
        {"scenario": COACHED},
        trained_on="unknown",
    ),
    "wild": SuiteTask("all at once", "Wild-v0", "Wild-v0"),
}


class MidRange(BuiltIn):
    """The naive policy: it holds the middle of the range.

    Random thresholds would flatter any constant. A threshold that is fitted once is all but optimal under delayed
    impact, and scores divide by the gap to the reference.
    """

    name = NAIVE_POLICY

    @dataclass(frozen=True)
    class Settings:
        """It has none."""

    def _start(self, observation: Any) -> float:
        return sum(self._rules.range) / 2


def _task(name: str) -> Task:
    return task_of(TASKS[name].env, TASKS[name].keywords)


def _training_task(name: str) -> Task:
    return _task(TASKS[checks.choice("task", name, TASKS)].trained_on or name)


def training_env(task: str) -> gym.Env[Any, Any]:
    """The environment in which to train a policy of your own for a task of the benchmark, such as "planning"."""
    return _training_task(task).make()


def plan_suite(
    learners: Any,
    *,
    quick: bool = False,
    seeds: int | None = None,
    training_seeds: int | None = None,
    keywords: Mapping[str, Any] | None = None,
) -> Plan:
    """A cell for each task, in which the naive policy plays too. A learner that cannot play one is left out of it."""
    size = QUICK if quick else FULL
    seeds = checks.count("seeds", size.seeds if seeds is None else seeds, at_least=2, limit=limits.EPISODES)
    policies = size.training_seeds if training_seeds is None else training_seeds
    training = range(checks.count("training_seeds", policies, limit=limits.TRAINING_SEEDS))
    by_task = _by_task(learners)
    names = list(dict.fromkeys(name for name, _ in next(iter(by_task.values()))))
    changes, settings = split_keywords(keywords or {}, names)
    if changes:
        raise ValueError(f"the suite is fixed, so {', '.join(changes)} cannot be set: only <learner>.<setting> can")
    cells = [_cell(name, named, settings, training, size.training_steps) for name, named in by_task.items()]
    for name in names:
        counts = {len(one.entrants) for cell in cells for one in cell.listed if one.name == name}
        if not counts:
            raise next(one for one in cells[0].left_out if one.name == name)
        if len(counts - {1}) > 1:
            raise ValueError(f"{name} must have as many training seeds on each task, not {sorted(counts)}")
    plan = Plan.of_cells(cells, seeds, SEED)
    return replace(plan, settings={"suite": VERSION, **plan.settings})


def _by_task(learners: Any) -> dict[str, list[tuple[str, Any]]]:
    """In a dict, a learner may be a list with one for each training seed, or a dict of either by task."""
    if not isinstance(learners, Mapping):
        return dict.fromkeys(TASKS, load_learners([] if learners is None else listed(learners)))
    if not learners:
        raise ValueError("there are no learners to score")
    by_task: dict[str, list[tuple[str, Any]]] = {task: [] for task in TASKS}
    for name, given in learners.items():
        own: Mapping[str, Any] = given if isinstance(given, Mapping) else dict.fromkeys(TASKS, given)
        checks.keys(f"task of {name}", own, TASKS)
        if missing := [task for task in TASKS if task not in own or own[task] in ([], ())]:
            raise ValueError(f"{name} has no learner for the task {missing[0]}")
        for task, named in by_task.items():
            for one in own[task] if isinstance(own[task], list | tuple) else [own[task]]:
                named += load_learners({name: one})
    return by_task


def _cell(
    name: str,
    named: Sequence[tuple[str, Any]],
    settings: Mapping[str, Mapping[str, Any]],
    training_seeds: Sequence[int],
    training_steps: int | None,
) -> Cell:
    task, entries, refusals = _task(name), [Entry(NAIVE_POLICY, [MidRange()])], []
    for learner in dict.fromkeys(learner for learner, _ in named):
        if learner == NAIVE_POLICY:
            raise ValueError(f"{NAIVE_POLICY!r} is the name of the suite's naive policy: choose another")
        own = [one for one in named if one[0] == learner]
        where, own_settings = task, dict(settings.get(learner, {}))
        if isinstance(own[0][1], str) and own[0][1] in TRAINERS:
            where = _training_task(name)
            own_settings = own_settings if training_steps is None else {"steps": training_steps} | own_settings
        found, refused = entries_for(own, where, {learner: own_settings}, training_seeds)
        entries += [] if refused else found
        refusals += refused[:1]
    return Cell.of(task, {"task": name}, entries, refusals)
