"""The `strat-env` command: a thin layer over the Python functions."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from strat_env.training.cli import experiments, listing, solving

app = typer.Typer(
    help="Environments, learners and comparisons for strategic classification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.list_all)
app.command("solve")(solving.solve_command)
app.command("compare")(experiments.compare_command)
app.command("train")(experiments.train_command)
app.command("sweep")(experiments.sweep_command)
app.command("figures")(experiments.figures_command)


def _show_warning(message: Any, *details: Any, **more: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 2 for a user's mistake, 1 if a learner failed, and 130 if interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks ± must not cost the results
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="strat-env")
        except (ValueError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
