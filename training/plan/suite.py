"""Lays out a run of the benchmark: who plays each task of a suite, and in which track."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import is_
from typing import Any

import numpy as np

from strat_env import checks, limits
from strat_env.agents.catalogue import METHODS, tuned_values
from strat_env.agents.tasks import Refused
from strat_env.training.plan.lineup import Entry, entries_for, load_learners
from strat_env.training.plan.plan import Cell, Plan, listed, split_keywords
from strat_env.training.plan.suites import SUITES, Suite
from strat_env.training.rl.trainers import TRAINERS
from strat_env.training.store.fingerprints import fingerprint
from strat_env.training.store.scorecards import TRACKS, TRAINED, UNDECLARED, Scorecard, shipped_scorecard

TRAINING_SEEDS = 3
QUICK_EPISODES, QUICK_TRAINING_STEPS = 4, 10_000
# The baseline that takes, on each task, whichever of these did best on the leaderboard.
SWITCH = "switch"
MODEL_FREE = ("naive", "rrm", "gradient", "zeroth-order", "ucb", "perfgd", "confidence-bounds")

# For each task, the learners' names with what they stand for. A name comes once for each training seed.
_Lineups = dict[str, list[tuple[str, Any]]]


@dataclass(frozen=True)
class Competitor(Entry):
    """An entry whose track is decided by what the learner brings to all the tasks."""

    overall_track: str
    is_the_same_on_every_task: bool

    @property
    def track(self) -> str:
        return self.overall_track


def plan_suite(
    suite: Suite,
    learners: Any,
    *,
    quick: bool = False,
    seeds: int | None = None,
    training_seeds: int | None = None,
    keywords: Mapping[str, Any] | None = None,
    fresh_seed: int | None = None,
) -> Plan:
    """Returns a cell for each task, where the naive policy plays too. A learner that cannot play one is left out."""
    if seeds is None:
        seeds = QUICK_EPISODES if quick else suite.episodes
    if training_seeds is None:
        training_seeds = 1 if quick else TRAINING_SEEDS
    seeds = checks.count("seeds", seeds, at_least=2, limit=limits.EPISODES)
    training = range(checks.count("training_seeds", training_seeds, limit=limits.TRAINING_SEEDS))
    if fresh_seed is not None and checks.count("the fresh seed", fresh_seed, at_least=0) == suite.seed:
        raise ValueError(f"{fresh_seed} is the seed of the suite's public worlds, so it is not fresh")
    lineups = _lineups(suite, learners)
    names = list(dict.fromkeys(name for lineup in lineups.values() for name, _ in lineup))
    if suite.naive_policy.name in names:
        raise ValueError(f"{suite.naive_policy.name!r} is the name of the suite's naive policy: choose another")
    changes, settings = split_keywords(keywords or {}, names)
    if changes:
        raise ValueError(f"the suite is fixed, so {', '.join(changes)} cannot be set: only <learner>.<setting> can")
    cells = [_cell(suite, task, lineup, settings, training, quick) for task, lineup in lineups.items()]
    is_the_same = {name: _is_the_same_on_every_task(name, lineups) for name in names}
    tracks = {name: _track(name, cells, is_the_same[name]) for name in names}
    for cell in cells:
        cell.listed[1:] = [
            Competitor(entry.name, entry.entrants, tracks[entry.name], is_the_same[entry.name])
            for entry in cell.listed[1:]
        ]
    plan = Plan.of_cells(cells, seeds, suite.seed if fresh_seed is None else fresh_seed)
    about = {"suite": suite.name, "suite_version": suite.version, "fresh_seed": fresh_seed}
    return replace(plan, settings=about | plan.settings)


def switch_of(card: Scorecard) -> dict[str, str]:
    """Returns, for each task, the model-free learner that earned most there."""
    learners = {name: card.learners[name].attempts for name in MODEL_FREE if name in card.learners}

    def earned(task: str, name: str) -> float:
        return float(np.array(learners[name][task].rewards or -np.inf, float).mean())

    return {task: max(learners, key=partial(earned, task)) for task in card.anchors}


def _lineups(suite: Suite, learners: Any) -> _Lineups:
    """In a dict, a learner may be a list with one for each training seed, or a dict of either by task."""
    if isinstance(learners, Mapping):
        named = list(learners.items())
    else:
        given = [] if learners is None else listed(learners)
        others = [learner for learner in given if not _is_switch(learner)]
        named = [*(load_learners(others) if others else []), *((SWITCH, SWITCH) for _ in filter(_is_switch, given))]
    if not named:
        raise ValueError("there are no learners to score")
    lineups: _Lineups = {task: [] for task in suite.tasks}
    for name, learner in named:
        by_task: Any = switch_of(shipped_scorecard(suite.name)) if _is_switch(learner) else learner
        if not isinstance(by_task, Mapping):
            by_task = dict.fromkeys(suite.tasks, learner)
        _require_every_task(suite, name, by_task)
        for task, lineup in lineups.items():
            for policy in by_task[task] if isinstance(by_task[task], list | tuple) else [by_task[task]]:
                lineup.extend(load_learners({name: policy}))
    return lineups


def _is_switch(learner: Any) -> bool:
    return isinstance(learner, str) and learner == SWITCH


def _require_every_task(suite: Suite, name: str, by_task: Mapping[str, Any]) -> None:
    for other in SUITES.values():
        if by_task.keys() == other.tasks.keys() != suite.tasks.keys():
            raise ValueError(f'the tasks of {name} are those of the suite {other.name}: pass suite="{other.name}"')
    checks.keys(f"task of {name}", by_task, suite.tasks)
    for task in suite.tasks:
        if by_task.get(task, []) in ([], ()):
            raise ValueError(f"{name} has no learner for the task {task}")


def _cell(
    suite: Suite,
    task_name: str,
    lineup: Sequence[tuple[str, Any]],
    settings: Mapping[str, Mapping[str, Any]],
    training_seeds: Sequence[int],
    quick: bool,
) -> Cell:
    task, tuned_as = suite.task(task_name), suite.tasks[task_name].tuned_as
    entries, refusals = [Entry(suite.naive_policy.name, [suite.naive_policy()])], []
    for name in dict.fromkeys(name for name, _ in lineup):
        own = [(name, learner) for other, learner in lineup if other == name]
        built_in = own[0][1] if isinstance(own[0][1], str) else None
        where, defaults = task, {}
        if built_in in TRAINERS:
            where = suite.training_task(task_name)
            defaults = {"steps": QUICK_TRAINING_STEPS} if quick else {}
        elif built_in in METHODS and tuned_as:
            defaults = tuned_values("strat_env.agents", "tuned.toml", built_in, tuned_as)
        found, refused = entries_for(own, where, {name: defaults | dict(settings.get(name, {}))}, training_seeds)
        if where.signature() != task.signature():
            refused.append(
                Refused(name, f"a policy from {where.id} does not fit it, and none may train on it", task.id)
            )
        if refused:
            refusals.append(refused[0])
        else:
            entries += found
    return Cell.of(task, {"task": task_name}, entries, refusals)


def _is_the_same_on_every_task(name: str, lineups: _Lineups) -> bool:
    first, *others = ([learner for other, learner in lineup if other == name] for lineup in lineups.values())
    if any(isinstance(learner, str) and learner in TRAINERS for learner in first):
        return False
    return all(
        len(own) == len(first) and (all(map(is_, own, first)) or fingerprint(own).digest == fingerprint(first).digest)
        for own in others
    )


def _track(name: str, cells: Sequence[Cell], is_the_same_on_every_task: bool) -> str:
    """Returns the track of the most knowledge that the learner brings to any task.

    Nothing can tell a class that holds trained weights from one that does not, so a user's learner is `untrained`
    only if it says so. To choose a learner for each task is to know the tasks, and so counts as training.
    """
    entries = [entry for cell in cells for entry in cell.listed if entry.name == name]
    if not entries:
        raise next(refusal for refusal in cells[0].left_out if refusal.name == name)
    counts = {len(entry.entrants) for entry in entries}
    if len(counts - {1}) > 1:
        raise ValueError(f"{name} must have as many training seeds on each task, not {sorted(counts)}")
    tracks = [entry.track for entry in entries]
    if not all(_declares_its_training(entrant) for entry in entries for entrant in entry.entrants):
        tracks.append(UNDECLARED)
    if not is_the_same_on_every_task or max(counts) > 1:
        tracks.append(TRAINED)
    return max(tracks, key=TRACKS.index)


def _declares_its_training(entrant: Any) -> bool:
    if hasattr(entrant, "training_steps"):
        return entrant.training_steps is not None
    return type(entrant).__module__.startswith("strat_env.")
