"""`strat-env benchmark` and `leaderboard`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from strat_env.training.benchmarking import beside_leaderboard, run_suite, scorecards_in, seed_of_fresh_run
from strat_env.training.cli.experiments import Dask, Jobs, Out, Reuse
from strat_env.training.cli.options import Plugins, Quiet, assignments, command_line, print_table, require_writable
from strat_env.training.plan.plugins import import_plugins
from strat_env.training.plan.suite import QUICK_EPISODES, QUICK_TRAINING_STEPS, TRAINING_SEEDS, plan_suite
from strat_env.training.plan.suites import DEFAULT_SUITE, SUITES, suite_named
from strat_env.training.report import benchmark_tables
from strat_env.training.report.benchmark_page import benchmark_page
from strat_env.training.results.board import Board
from strat_env.training.run.parallel import using_dask
from strat_env.training.store.outputs import write_file

_QUICK = f"The first {QUICK_EPISODES} episodes of each task, and one training of {QUICK_TRAINING_STEPS:,} steps."


def benchmark_command(
    context: typer.Context,
    learners: Annotated[str, typer.Option(help="Names, folders from train, or module:Class, with commas.")],
    out: Out,
    suite: Annotated[str, typer.Option(help=", ".join(SUITES))] = DEFAULT_SUITE,
    fresh: Annotated[bool, typer.Option("--fresh", help="Play worlds from a new random seed, and record it.")] = False,
    fresh_seed: Annotated[int | None, typer.Option(help="Play the worlds of the fresh run with this seed.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help=_QUICK)] = False,
    seeds: Annotated[int | None, typer.Option(help="Episodes of each task; by default the suite's own number.")] = None,
    training_seeds: Annotated[
        int | None, typer.Option(help=f"Policies to train on each task; by default {TRAINING_SEEDS}.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="LEARNER.SETTING=VALUE", help="Such as ppo.steps=50000.")
    ] = None,
    plugin: Plugins = None,
    jobs: Jobs = 1,
    dask: Dask = None,
    reuse: Reuse = None,
    quiet: Quiet = False,
) -> None:
    """Score learners on a fixed suite of tasks, from 0 (a naive constant) to 1 (the best known plan)."""
    require_writable(out, is_folder=True)
    plugins, keywords = plugin or [], assignments("--set", settings)
    import_plugins(plugins)
    if fresh and fresh_seed is None:  # the command that repeats this run must name the seed
        fresh_seed = context.params["fresh_seed"] = seed_of_fresh_run(out)
    sizes: dict[str, Any] = {"quick": quick, "seeds": seeds, "training_seeds": training_seeds}
    plan = plan_suite(suite_named(suite), learners, keywords=keywords, fresh_seed=fresh_seed, **sizes)
    command = command_line(context)
    with using_dask(dask):
        board = run_suite(plan, out, command, jobs=jobs, progress=not quiet, plugins=plugins, reuse=reuse)
    _print(board)
    print(f"\nReport: {out / 'report.html'}")
    if fresh_seed is None:
        print(f"Beside the built-in learners: strat-env leaderboard {shlex.quote(str(out))}")
    if board.failures:
        print(*board.failures, f"The tracebacks are in {out / 'failures.csv'}.", sep="\n", file=sys.stderr)
        raise typer.Exit(1)


def leaderboard_command(
    folders: Annotated[list[Path] | None, typer.Argument(help="Folders that benchmark wrote.")] = None,
    suite: Annotated[str | None, typer.Option(help=f"By default that of the folders, or else {DEFAULT_SUITE}.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the page, as HTML.")] = None,
) -> None:
    """Show the built-in learners' scores, and your results beside them. Nothing is run again."""
    require_writable(report, is_folder=False)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes a page, so its file must end in .html, and {report} does not")
    board = beside_leaderboard(scorecards_in(folders or []), suite)
    _print(board)
    if report:
        command = shlex.join(["strat-env", "leaderboard", *map(str, folders or ()), "--suite", board.card.suite])
        write_file(report, benchmark_page(board, command))
        print(f"\nReport: {report}")


def _print(board: Board) -> None:
    print(f"{board.title}: 0 {board.suite.naive_policy.does}, and 1 is the best known plan. Intervals are 95%.")
    for track, ranking in board.tracks.items():
        print(f"\n{track.capitalize()}\n")
        table = benchmark_tables.ranked(ranking)
        print_table(table.header, table.rows, table.text_columns)
    print("", *board.notes, sep="\n")
