"""Scores learners on a suite of the benchmark, and sets results beside its leaderboard."""

import secrets
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from strat_env.training.comparison import played
from strat_env.training.plan.plan import Plan
from strat_env.training.plan.suite import plan_suite
from strat_env.training.plan.suites import DEFAULT_SUITE, suite_named
from strat_env.training.report.benchmark_page import benchmark_page
from strat_env.training.results.board import COLUMNS, CURVE_COLUMNS, OVERALL, Board
from strat_env.training.results.scorecard import measured_with, scorecard_of, side_by_side
from strat_env.training.run.replays import plays_the_same_again
from strat_env.training.store import folders, scorecards
from strat_env.training.store.descriptions import describe
from strat_env.training.store.scorecards import TRACKS, UNDECLARED, Scorecard

_WARNINGS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class BenchmarkResults:
    """The benchmark's tables, whose columns docs/benchmark.md lists, and the `notes` of its page.

    `fresh_seed` is the seed of the worlds, or None for the suite's public ones. `curves` has the learning curves
    of a leaderboard's trained baselines.
    """

    scores: pd.DataFrame
    summary: pd.DataFrame
    pairs: pd.DataFrame
    episode_scores: pd.DataFrame
    notes: list[str]
    suite: str
    fresh_seed: int | None
    curves: pd.DataFrame

    @classmethod
    def of(cls, board: Board) -> "BenchmarkResults":
        frames = {name: pd.DataFrame(rows, columns=COLUMNS[name]) for name, rows in board.tables().items()}
        notes = [*board.failures, *board.notes]
        frames["curves"] = pd.DataFrame(board.curves(), columns=CURVE_COLUMNS)
        return cls(**frames, notes=notes, suite=board.card.suite, fresh_seed=board.card.fresh_seed)


def benchmark(
    learners: Any,
    *,
    suite: str = DEFAULT_SUITE,
    quick: bool = False,
    fresh: bool = False,
    fresh_seed: int | None = None,
    jobs: int | None = None,
    out: str | Path | None = None,
    seeds: int | None = None,
    training_seeds: int | None = None,
    keywords: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> BenchmarkResults:
    """Scores each learner on every task of a suite: 0 is the naive policy, and 1 is the reference.

    A learner's exception does not stop the rest: it is warned of, and its score on that task is NaN.

    Args:
        learners: As in `compare`. In a dict, a learner may also be a list with a policy for each training seed, or a
            dict of either by task.
        suite: "open", "features" or "classic".
        quick: Plays the first 4 episodes of each task, and makes one short training in place of three whole ones.
        fresh: Plays worlds from a new random seed, which is recorded, in place of the public ones.
        fresh_seed: Plays the worlds of the fresh run that recorded this seed.
        jobs: As in `compare`.
        out: As in `compare`.
        seeds: Another number of episodes for each task.
        training_seeds: Another number of trainings.
        keywords: Settings of learners, such as "ppo.steps".
    """
    fresh_seed = seed_of_fresh_run(out) if fresh and fresh_seed is None else fresh_seed
    options: dict[str, Any] = {"quick": quick, "seeds": seeds, "training_seeds": training_seeds}
    options |= {"keywords": keywords, "fresh_seed": fresh_seed}
    plan = plan_suite(suite_named(suite), learners, **options)
    names = list(dict.fromkeys(entry.name for cell in plan.cells for entry in cell.listed[1:]))
    arguments = ", ".join(f"{key}={describe(value)!r}" for key, value in options.items() if value is not None)
    command = f"strat_env.training.benchmark({names!r}, suite={suite!r}, {arguments})"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if out is None else out)
        board = run_suite(plan, folder, command, jobs=jobs, progress=progress, report=out is not None)
    for line in [*board.failures, *(note for note in board.notes if note.startswith("Warning"))]:
        warnings.warn(line.removeprefix("Warning: "), stacklevel=2)
    return BenchmarkResults.of(board)


def load_benchmark(folder: str | Path) -> BenchmarkResults:
    """Reads the results in a folder that `benchmark` wrote."""
    return BenchmarkResults.of(Board(scorecards.scorecard_in(Path(folder))))


def leaderboard(*folders: str | Path, suite: str | None = None) -> BenchmarkResults:
    """Returns the shipped scores of the built-in learners, and beside them those in these folders. Nothing is played.

    The suite is by default that of the folders, or else "open". Runs on fresh worlds stand only beside each other.
    """
    return BenchmarkResults.of(beside_leaderboard(scorecards_in(folders), suite))


def scorecards_in(folders: Sequence[str | Path]) -> dict[str, Scorecard]:
    return {str(folder): scorecards.scorecard_in(Path(folder)) for folder in folders}


def beside_leaderboard(cards: Mapping[str, Scorecard], suite: str | None = None) -> Board:
    first = next(iter(cards.values()), None)
    suite = suite_named(suite or (first.suite if first else DEFAULT_SUITE)).name
    if first and first.fresh_seed is not None and first.suite == suite:
        return Board(*side_by_side(list(cards.items())))
    shipped = scorecards.shipped_scorecard(suite)
    card, remarks = side_by_side([("the leaderboard", shipped), *cards.items()])
    newcomers = [name for name in card.learners if name not in shipped.learners]
    return Board(card, [measured_with(shipped), *remarks], newcomers)


def seed_of_fresh_run(folder: str | Path | None) -> int:
    """Returns a new random seed, unless the folder holds a fresh run, which then goes on with its own."""
    with suppress(ValueError, KeyError, TypeError):
        return int(folders.read_record(Path(folder), scorecards.KIND)["settings"]["fresh_seed"])  # type: ignore[arg-type]
    return secrets.randbits(48)


def run_suite(
    plan: Plan,
    folder: Path,
    command: str,
    *,
    jobs: int | None,
    progress: bool,
    plugins: Sequence[str] = (),
    reuse: Path | None = None,
    report: bool = True,
) -> Board:
    with played(plan, folder, scorecards.KIND, command, jobs, progress, plugins, reuse) as (rankings, out):
        card = scorecard_of(plan, rankings)
        for name, learner in card.learners.items():
            if not plays_the_same_again(name, rankings):
                learner.repeats, learner.track = False, max(learner.track, UNDECLARED, key=TRACKS.index)
        standings = [standing for ranking in rankings for standing in ranking.standings]
        warned = {f"Warning from {entry.name}: {line}" for entry in standings for line in entry.tally.warnings}
        board = Board(card, [*sorted(warned)[:_WARNINGS_SHOWN], *_public_scores(card)])
        out.write(scorecards.SCORECARD, card.to_json())
        for name, rows in board.tables().items():
            out.write_table(f"{name}.csv", rows, COLUMNS[name])
        if report:
            beside = beside_leaderboard({"this run": card}) if card.fresh_seed is None else None
            out.write("report.html", benchmark_page(board, command, beside, rankings))
    return board


def _public_scores(card: Scorecard) -> list[str]:
    """Returns, for a run on fresh worlds, a note with what its learners score on the leaderboard."""
    rows = [] if card.fresh_seed is None else Board(scorecards.shipped_scorecard(card.suite)).rows
    scores = [f"{row.name} {row.estimates[OVERALL].value:.3f}" for row in rows if row.name in card.learners]
    return [f"On the public worlds, the leaderboard has {', '.join(scores)}."] if scores else []
