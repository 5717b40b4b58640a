"""Compares learners: plan, run, collect, report."""

import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from strat_env import checks, limits
from strat_env.training.plan.plan import Plan
from strat_env.training.report.report import write_report
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.loading import Results, load_results
from strat_env.training.run.collect import collect, write_rankings
from strat_env.training.run.runner import Runner
from strat_env.training.store import folders
from strat_env.training.store.descriptions import describe
from strat_env.training.store.outputs import OutputFolder


def compare(
    envs: str | Sequence[str],
    learners: Any = None,
    *,
    grid: Mapping[str, Any] | None = None,
    seeds: int = 20,
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
    keywords: Mapping[str, Any] | None = None,
    training_seeds: int = 1,
    progress: bool = False,
) -> Results:
    """Plays every learner on the same episodes of every environment, at every point of the grid.

    learners: names, folders that `train` wrote, "module:Class" strings, classes or objects; or a dict of
        those by the name to show. By default, the built-in ones that need no training and can play.
    keywords, grid: a value, or a list of values, for a keyword of the environment, a field of its scenario
        ("sigma", "share.rational", "cost.scale") or a learner's setting ("oracle.epsilon", "ppo.steps").
    seeds: the number of episodes. `seed` chooses them, and is the first of the `training_seeds`.
    jobs: as joblib's `n_jobs`; None leaves it to `joblib.parallel_config`, and is otherwise 1.
    out: a folder for the files and the report. If it holds part of this same comparison, that is kept.

    A learner's exception does not stop the others: it is warned of, and listed in the results' `failures`.
    """
    plan = Plan.of(envs, learners, grid=grid, keywords=keywords, seeds=seeds, seed=seed, training_seeds=training_seeds)
    names = None if learners is None else [entry.name for entry in plan.cells[0].listed]
    options = {
        "grid": grid,
        "keywords": keywords,
        "seeds": seeds,
        "seed": seed,
        "training_seeds": training_seeds,
    }
    arguments = ", ".join(f"{key}={describe(value)!r}" for key, value in options.items() if value is not None)
    command = f"strat_env.training.compare({envs!r}, {names!r}, {arguments})"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if out is None else out)
        for ranking in run_plan(plan, folder, command, jobs=jobs, progress=progress, report=out is not None):
            for line in [*ranking.failures, *(note for note in ranking.notes if note.startswith("Warning"))]:
                warnings.warn(line.removeprefix("Warning: "), stacklevel=2)
        return load_results(folder)


def run_plan(
    plan: Plan,
    folder: Path,
    command: str,
    *,
    jobs: int | None,
    progress: bool,
    plugins: Sequence[str] = (),
    reuse: Path | None = None,
    report: bool = True,
) -> list[CellRanking]:
    """Finishes a comparison in its folder, and returns the ranking of each cell."""
    with played(plan, folder, "comparison", command, jobs, progress, plugins, reuse) as (rankings, out):
        write_rankings(rankings, out)
        if report:
            write_report(rankings, out, command)
    return rankings


@contextmanager
def played(
    plan: Plan,
    folder: Path,
    kind: str,
    command: str,
    jobs: int | None,
    progress: bool,
    plugins: Sequence[str],
    reuse: Path | None,
) -> Iterator[tuple[list[CellRanking], OutputFolder]]:
    """Finishes the plan's work and writes the tables of its episodes. The folder is held until the block ends."""
    if jobs not in (None, -1):
        checks.count("jobs", jobs, limit=limits.JOBS)
    if reuse is not None and not (reuse / folders.PARTS).is_dir():  # parts are found without the settings file
        folders.read_record(reuse, kind)
    with folders.claimed(folder, kind, plan.settings, {"command": command}) as out:
        runner = Runner(plan, out, reuse, plugins)
        runner.run(jobs, progress)
        yield collect(plan, runner, out), out
