"""`strat-env compare`, `sweep`, `train` and `figures`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from strat_env import checks
from strat_env.agents.catalogue import METHODS
from strat_env.training.cli.options import (
    Plugins,
    Quiet,
    assignments,
    command_line,
    print_table,
    require_writable,
    with_flags,
)
from strat_env.training.cli.scenario_flags import ScenarioFlags
from strat_env.training.comparison import run_plan
from strat_env.training.plan.plan import Plan, listed
from strat_env.training.plan.plugins import import_plugins
from strat_env.training.plan.sweeps import plan_from_file
from strat_env.training.plan.tasks import task_of
from strat_env.training.report import style, tables
from strat_env.training.report.theory import draw_figures
from strat_env.training.rl.trainers import TRAINERS, recipe_for
from strat_env.training.run.parallel import using_dask
from strat_env.training.run.training import train_or_resume
from strat_env.training.store.outputs import OutputFolder

Jobs = Annotated[int, typer.Option(help="Processes to use; -1 for every core. The results are the same.")]
Dask = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Reuse = Annotated[Path | None, typer.Option(metavar="DIR", help="Take finished work from this result folder.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of this same run, to go on with it.")]


@with_flags(ScenarioFlags)
def compare_command(
    context: typer.Context,
    flags: ScenarioFlags,
    learners: Annotated[
        str | None,
        typer.Option(help="Names, folders from train, or module:Class, with commas. By default all that fit, but RL."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="The number of episodes.")] = 20,
    seed: Annotated[int, typer.Option(help="Chooses the episodes, and is the first training seed.")] = 0,
    training_seeds: Annotated[int, typer.Option(help="Policies to train for each RL algorithm that is named.")] = 1,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default a folder in results/.")] = None,
    jobs: Jobs = 1,
    dask: Dask = None,
    reuse: Reuse = None,
    quiet: Quiet = False,
) -> None:
    """Rank learners on the same episodes, and write the CSV files and a report."""
    require_writable(out or Path("results"), is_folder=True)
    ids, keywords = flags.resolve("Fico-v0")
    plan = Plan.of(
        ids, learners or None, grid=None, keywords=keywords, seeds=seeds, seed=seed, training_seeds=training_seeds
    )
    flags.save(plan.cells[0].environment.scenario)
    _run(plan, out or plan.default_folder, command_line(context), jobs, dask, reuse, quiet, flags.plugin or [])


def sweep_command(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A sweep file (TOML).")],
    out: Out,
    add: Annotated[
        list[str] | None, typer.Option(metavar="LEARNER", help="One more learner, such as module:Class.")
    ] = None,
    plugin: Plugins = None,
    jobs: Jobs = 1,
    dask: Dask = None,
    reuse: Reuse = None,
    quiet: Quiet = False,
) -> None:
    """Run the comparison that a file describes, over its grid of settings."""
    require_writable(out, is_folder=True)
    import_plugins(plugin)
    plan = plan_from_file(file, [name for names in add or () for name in listed(names)])
    _run(plan, out, command_line(context), jobs, dask, reuse, quiet, plugin or [], sweep_file=file)


def _run(
    plan: Plan,
    out: Path,
    command: str,
    jobs: int,
    dask: str | None,
    reuse: Path | None,
    quiet: bool,
    plugins: Sequence[str],
    sweep_file: Path | None = None,
) -> None:
    with using_dask(dask):
        rankings = run_plan(plan, out, command, jobs=jobs, progress=not quiet, plugins=plugins, reuse=reuse)
    if sweep_file is not None and not (out / "sweep.toml").exists():
        with OutputFolder(out) as folder:
            folder.write("sweep.toml", sweep_file.read_bytes())
    for ranking in rankings:
        episodes = f"{len(plan.seeds)} episodes, with 95% intervals" if len(plan.seeds) > 1 else "one episode"
        print(f"\n{ranking.cell.title}: {episodes}\n")
        table = tables.ranked(ranking)
        print_table(table.header, table.rows, table.text_columns)
        print("", ranking.verdict, *ranking.notes, sep="\n")
    print(f"\nReport: {out / 'report.html'}")
    failures = [line for ranking in rankings for line in ranking.failures]
    if failures:
        print(*failures, f"The tracebacks are in {out / 'failures.csv'}.", sep="\n", file=sys.stderr)
        raise typer.Exit(1)


@with_flags(ScenarioFlags)
def train_command(
    context: typer.Context,
    flags: ScenarioFlags,
    out: Out,
    algorithm: Annotated[str, typer.Option(help=", ".join(TRAINERS))] = "ppo",
    steps: Annotated[int | None, typer.Option(help="By default the algorithm's own budget.")] = None,
    seed: int = 0,
    hyper: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Overrides a tuned hyperparameter.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Train a baseline, and save it with its learning curve."""
    require_writable(out, is_folder=True)
    checks.choice("algorithm", algorithm, TRAINERS)
    ids, keywords = flags.resolve(None)
    if len(ids) > 1:
        raise ValueError(f"train takes one environment, not {len(ids)}")
    task = task_of(ids[0], keywords)
    recipe = recipe_for(task, algorithm, steps, seed, assignments("--hyper", hyper))
    for key, value in recipe.environment.settings.items():
        if key in keywords and value != task.settings[key]:
            raise ValueError(f"{algorithm} needs {key}={value}, and chooses that itself")
    flags.save(task.scenario)
    train_or_resume(
        recipe, out, progress=not quiet, command=command_line(context), plugins=import_plugins(flags.plugin)
    )
    print(f"Trained {algorithm} on {recipe.environment.id} for {recipe.load(out).training_steps:,} steps.")
    name = f"./{out}" if str(out) in (*METHODS, *TRAINERS) else out
    print(f"Its learning curve is {out / 'curve.png'}. To compare it, name {name} in --learners.")


def figures_command(
    out: Annotated[Path, typer.Option(metavar="DIR")],
    file_format: Annotated[str, typer.Option("--format", help=", ".join(style.FORMATS))] = "png",
    quiet: Quiet = False,
) -> None:
    """Draw the figures that show the theory's results."""
    require_writable(out, is_folder=True)
    print(*draw_figures(out, checks.choice("picture format", file_format, style.FORMATS), not quiet), sep="\n")
