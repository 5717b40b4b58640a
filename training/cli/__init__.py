"""The `strat-env` command: a thin layer over the Python functions."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from strat_env import interrupts
from strat_env.training.cli import benchmarking, experiments, fitting, listing, solving
from strat_env.training.cli.repeated_flags import Commands

app = typer.Typer(
    cls=Commands,
    help="Environments, learners and comparisons for strategic classification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.list_all)
app.command("solve")(solving.solve_command)
app.command("fit")(fitting.fit_command)
app.command("compare")(experiments.compare_command)
app.command("train")(experiments.train_command)
app.command("sweep")(experiments.sweep_command)
app.command("benchmark")(benchmarking.benchmark_command)
app.command("leaderboard")(benchmarking.leaderboard_command)
app.command("figures")(experiments.figures_command)


def _show_warning(message: Any, *details: Any, **more: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command. It exits with 2 for a user's mistake, 1 if a learner failed, and 130 if interrupted."""
    try:
        interrupts.end_of_imports()
        _run(arguments)
    except KeyboardInterrupt:
        print(interrupts.MESSAGE, file=sys.stderr)
        sys.exit(interrupts.STATUS)
    except (ValueError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _run(arguments: Sequence[str] | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks ± must not cost the results
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="strat-env")
        except SystemExit as stop:
            if stop.code == interrupts.STATUS:  # typer's word for it
                raise KeyboardInterrupt from None
            raise
