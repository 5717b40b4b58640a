"""A comparison, checked and laid out in full before any work starts."""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import strat_env
from strat_env import checks, limits
from strat_env.agents.catalogue import METHODS
from strat_env.agents.references import REFERENCE_LINES, BestFixed
from strat_env.agents.tasks import Refused, Task
from strat_env.agents.tasks.edits import SCENARIO_FIELDS
from strat_env.training.plan.lineup import Entry, entries_for, load_learners
from strat_env.training.plan.seeds import episode_seeds
from strat_env.training.plan.tasks import task_of
from strat_env.training.rl.policy import StoredPolicy
from strat_env.training.store.descriptions import describe, describe_task
from strat_env.training.store.fingerprints import digest, fingerprint
from strat_env.training.store.scorecards import REFERENCE


@dataclass(frozen=True)
class Cell:
    """One task at one point of the grid. Learners are ranked within a cell.

    Attributes:
        parameters: Each swept value, as a table shows it.
        listed: The learners that are ranked.
        left_out: The default learners that cannot play here.
        reference: The reference line, which plays each episode once for the scoring of all, listed or not.
    """

    environment: Task
    parameters: dict[str, Any]
    listed: list[Entry]
    left_out: list[Refused]
    reference: Entry | None

    @classmethod
    def of(cls, task: Task, parameters: dict[str, Any], entries: list[Entry], left_out: list[Refused]) -> "Cell":
        found, _ = entries_for([(task.reference, task.reference)] if task.reference else [], task, {}, ())
        if not task.is_plain:  # trials on a user's reward are costly, so they are not run unasked
            found += [entry for entry in entries if entry.name == BestFixed.name and entry.track == REFERENCE]
        return cls(task, parameters, entries, left_out, next(iter(found), None))

    @property
    def entries(self) -> list[Entry]:
        """All the entries that play."""
        return [*self.listed, self.reference] if self.reference else self.listed

    @property
    def columns(self) -> dict[str, Any]:
        return {f"param.{name}": value for name, value in self.parameters.items()}

    @property
    def title(self) -> str:
        return ", ".join([self.environment.id, *(f"{name} = {value}" for name, value in self.parameters.items())])


@dataclass(frozen=True)
class Plan:
    """The cells of a comparison, and the seeds of the episodes that are played in each."""

    cells: list[Cell]
    seeds: list[int]
    # Equal for two plans if and only if their results may share a folder.
    settings: dict[str, Any]

    @classmethod
    def of(
        cls,
        envs: str | Sequence[str],
        learners: Any,
        *,
        grid: Mapping[str, Any] | None,
        keywords: Mapping[str, Any] | None,
        seeds: int,
        seed: int,
        training_seeds: int,
    ) -> "Plan":
        """Lays out a comparison. If `learners` is None, each cell has the built-in ones that can play there."""
        seeds = checks.count("seeds", seeds, limit=limits.EPISODES)
        seed = checks.count("seed", seed, at_least=0)
        training = range(seed, seed + checks.count("training_seeds", training_seeds, limit=limits.TRAINING_SEEDS))
        ids, axes, keywords = listed(envs), _axes(grid or {}), dict(keywords or {})
        if not ids:
            raise ValueError("there are no environments to compare on")
        points = checks.count(
            "the size of the sweep", len(ids) * math.prod(map(len, axes.values())), limit=limits.SWEEP_POINTS
        )
        given = list(METHODS) if learners is None else learners
        named = load_learners(given if isinstance(given, Mapping) else listed(given))
        checks.count("the number of episodes", points * len(named) * seeds, limit=limits.EPISODES)

        tasks: dict[tuple[Any, ...], Task] = {}
        cells = []
        for env_id, point in itertools.product(ids, itertools.product(*map(_labelled, axes.values()))):
            labels = {name: label for name, (label, _) in zip(axes, point, strict=True)}
            values = {name: value for name, (_, value) in zip(axes, point, strict=True)}
            changes, settings = split_keywords(keywords | values, [name for name, _ in named])
            key = env_id, *(repr(label) for name, label in labels.items() if name in changes)
            if key not in tasks:
                tasks[key] = _as_policies_were_trained(task_of(env_id, changes), changes, named)
            task = tasks[key]
            idle = set(REFERENCE_LINES) - set(task.reference_lines) if learners is None else set()
            playing = [(name, learner) for name, learner in named if name not in idle]
            entries, refusals = entries_for(playing, task, settings, training)
            if refusals and (learners is not None or not entries):
                raise refusals[0]
            cells.append(Cell.of(task, labels, entries, refusals))
        return cls.of_cells(cells, seeds, seed)

    @classmethod
    def of_cells(cls, cells: list[Cell], seeds: int, seed: int) -> "Plan":
        if len({cell.title for cell in cells}) < len(cells):
            raise ValueError("an environment, or a value of the grid, is listed twice")
        entrants = [(cell, entrant) for cell in cells for entry in cell.listed for entrant in entry.entrants]
        checks.count("the number of episodes", len(entrants) * seeds, limit=limits.EPISODES)
        checks.count(
            "the number of steps",
            seeds * sum(cell.environment.horizon for cell, _ in entrants),
            limit=limits.STEPS,
        )
        described = [
            {
                "env": describe_task(cell.environment),
                "parameters": cell.columns,
                "learners": {entry.name: [describe(entrant) for entrant in entry.entrants] for entry in cell.listed},
            }
            for cell in cells
        ]
        return cls(cells, episode_seeds(seed, seeds), {"seeds": seeds, "seed": seed, "cells": described})

    @property
    def default_folder(self) -> Path:
        name = self.cells[0].environment.spec.name.lower()
        return Path("results", f"{name}-{digest([strat_env.__version__, self.settings])[:8]}")


def _as_policies_were_trained(task: Task, stated: Mapping[str, Any], named: Sequence[tuple[str, Any]]) -> Task:
    """Returns the task with a stored policy's bins and objective, where a user's dynamics would choose others."""
    policy = next((learner for _, learner in named if isinstance(learner, StoredPolicy)), None)
    is_users_world = any(name.split(".")[0] in ("scenario", "dynamics", "groups") for name in stated)
    if policy is None or not (is_users_world and task.scenario and task.scenario.game.has_dynamics):
        return task
    trained = {"objective": "error"} | policy.recipe["env"]  # versions 0.1.0 and 0.2.0 left that objective out
    kept = {
        key: trained[key]
        for key in ("bins", "objective")
        if key in trained and key not in stated and trained[key] != task.settings[key]
    }
    if kept:
        settings = " and ".join(f"{key}={value}" for key, value in kept.items())
        warnings.warn(f"this comparison has {settings}, as the policy in {policy.folder} was trained", stacklevel=2)
    return task.with_settings(**kept)


def listed(given: Any) -> list[Any]:
    """Returns a list, given a list, one value, or names with commas between them."""
    if isinstance(given, str):
        return [part.strip() for part in given.split(",") if part.strip()]
    return list(given) if isinstance(given, list | tuple) else [given]


def _axes(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    for name, values in grid.items():
        if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
            raise ValueError(f"the grid's {name} must be a list of one value or more, not {values!r}")
        checks.count(f"the number of values of {name}", len(values), limit=limits.SWEEP_POINTS)
    return {name: values.tolist() if isinstance(values, np.ndarray) else list(values) for name, values in grid.items()}


def _labelled(values: list[Any]) -> list[tuple[Any, Any]]:
    """Returns each value with its label. Values that differ but read alike, as two lambdas do, are numbered."""
    labels = [_label(value) for value in values]
    if len(set(map(repr, labels))) < len(values) == len({fingerprint(value).digest for value in values}):
        labels = [f"#{number} {label}" for number, label in enumerate(labels, 1)]
    return list(zip(labels, values, strict=True))


def _label(value: Any) -> Any:
    plain = "none" if value is None else describe(value)
    return plain if isinstance(plain, bool | int | float | str) else str(plain)


def split_keywords(
    values: Mapping[str, Any], learners: Sequence[str]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Returns the environment's keywords, and each `<learner>.<setting>` by learner."""
    changes: dict[str, Any] = {}
    settings: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        owner, _, setting = name.rpartition(".")
        if owner in learners:
            settings.setdefault(owner, {})[setting] = value
        elif owner and name.split(".")[0] not in ("scenario", "share", *SCENARIO_FIELDS):
            raise checks.unknown(
                f"learner or scenario field in {name!r}:", owner, [*learners, "share", *SCENARIO_FIELDS]
            )
        else:
            changes[name] = value
    return changes, settings
