"""Makes the leaderboards: the scorecards that ship in the package, and the manual's tables.

A suite's reference plays once, and the shipped scorecard keeps its rewards. Every other learner then plays alone, and
its row is published as soon as it is done. A row that was stopped goes on from the work folder.
"""

import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from leaderboard_pages import publish_ids, publish_suite

import strat_env
from strat_env.agents.catalogue import CATALOGUE
from strat_env.agents.pretrained import Pretrained
from strat_env.training import train
from strat_env.training.comparison import played
from strat_env.training.plan.plan import Plan, listed
from strat_env.training.plan.suite import MODEL_FREE, SWITCH, plan_suite, switch_of
from strat_env.training.plan.suites import Suite, suite_named
from strat_env.training.report import benchmark_tables
from strat_env.training.results.board import Board
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.scorecard import SAME_REWARD, naive_tally, records_of, scorecard_of
from strat_env.training.results.scoring import EARNED, SHORTFALL
from strat_env.training.rl.policy import FINISHED
from strat_env.training.rl.trainers import load_policy
from strat_env.training.store.outputs import write_file
from strat_env.training.store.scorecards import (
    LearnerRecord,
    LearningCurve,
    Scorecard,
    leaderboard_path,
    read_scorecard,
    shipped_scorecard,
)


@dataclass(frozen=True)
class Budget:
    """A learner's training: its steps, or None for its own budget.

    It trains for each task, unless `shared` names a task whose policies also play every task but the `separate` ones.
    """

    steps: int | None = None
    training_seeds: int = 1
    shared: str | None = None
    separate: tuple[str, ...] = ()


BUDGETS = {
    "open": {
        "blind": Budget(),
        "edge-ppo": Budget(training_seeds=5, shared="everything", separate=("credit-scores",)),
    },
    "features": {"ppo": Budget(training_seeds=3), "sac": Budget()},
    "classic": dict.fromkeys(("ppo", "schedule-search", "a2c", "dqn", "sac", "td3"), Budget(training_seeds=3))
    | {"recurrent-ppo": Budget(40_000, training_seeds=3)},
}
# They are slow, and refused wherever labels are hidden.
LEFT_OUT = {"open": ("oracle", "oracle-adaptive")}

FIXED = ("Rational-v0", "Mixed-v0", "Noisy-v0", "Fico-v0", "Lagged-v0", "Climb-v0", "Lending-v0", "Linear-v0")
DRAWN = ("Unknown-v0", "Selective-v0", "Shifting-v0", "Wild-v0")
# The comparisons on single ids: the ids, the trainer (None for all the learners that need none) and the episodes.
BY_ID = [
    (FIXED, None, 10),
    (DRAWN, None, 20),
    ((*FIXED, *DRAWN), "ppo", 20),
    (("Fico-v0", "Lagged-v0", "Climb-v0", "Lending-v0", *DRAWN), "schedule-search", 20),
]


def play(plan: Plan, folder: Path, jobs: int) -> list[CellRanking]:
    with played(plan, folder, "row", shlex.join(["python", *sys.argv]), jobs, False, (), None) as (rankings, _):
        if failures := [line for ranking in rankings for line in ranking.failures]:
            sys.exit("\n".join(failures))
        return rankings


def reference_of(suite: Suite) -> str:
    return suite.task(next(iter(suite.tasks))).reference_lines[-1]


def curve_in(file: Path, env: str, training_seed: int) -> LearningCurve:
    points = pd.read_csv(file).dropna(subset="mean_reward")
    steps, rewards = points.steps.tolist(), points.mean_reward.round(5).tolist()
    return LearningCurve(env=env, training_seed=training_seed, steps=steps, rewards=rewards)


def curves_of(learner: str, folder: Path) -> list[LearningCurve]:
    """Returns the curves of the policies that were trained in this folder, or that of the network which ships."""
    if learner == Pretrained.name:
        return [curve_in(Path(strat_env.__file__).parent / "agents" / "pretrained.csv", "StratEnv/Open-v0", 0)]
    policies = [load_policy(file.parent) for file in sorted(folder.rglob(FINISHED))]
    return [curve_in(own.folder / "curve.csv", own.recipe["env"]["id"], own.training_seed) for own in policies]


def shared_policies(suite: Suite, learner: str, budget: Budget, folder: Path) -> dict[str, list[Path]]:
    """Trains the policies that several tasks share, and returns each task's folders."""
    by_task = {}
    for task in suite.tasks:
        source = task if task in budget.separate else budget.shared
        by_task[task] = [folder / f"{source}-{seed}" for seed in range(budget.training_seeds)]
        for seed, out in enumerate(by_task[task]):
            train(suite.task(source).id, learner, out=out, steps=budget.steps, seed=seed)
    return by_task


def make_row(suite: Suite, learner: str, work: Path, jobs: int) -> Scorecard:
    """Returns a scorecard of one learner."""
    budget, folder = BUDGETS[suite.name].get(learner, Budget()), work / f"{suite.name}-{learner}"
    policies = shared_policies(suite, learner, budget, folder) if budget.shared else None
    keywords = {f"{learner}.steps": budget.steps} if budget.steps and not policies else {}
    plan = plan_suite(suite, {learner: policies or learner}, training_seeds=budget.training_seeds, keywords=keywords)
    if learner == reference_of(suite):
        card = scorecard_of(plan, play(plan, folder / "run", jobs))
    else:
        alone = replace(plan, cells=[replace(cell, reference=None) for cell in plan.cells])
        card = against_shipped_anchors(suite, play(alone, folder / "run", jobs))
    card.learners[learner].curves = curves_of(learner, folder)
    shutil.rmtree(folder / "run")  # finished work is known by the package's version, and would outlast an edit
    return card


def against_shipped_anchors(suite: Suite, rankings: Sequence[CellRanking]) -> Scorecard:
    card = shipped_scorecard(suite.name)
    for ranking in rankings:
        earned, anchors = naive_tally(ranking).scores[EARNED][0], card.anchors[ranking.cell.parameters["task"]]
        if ranking.seeds != card.seeds or not np.allclose(earned, anchors.naive, rtol=0, atol=SAME_REWARD):
            sys.exit(f"The worlds of {ranking.task.id} have changed: begin again with --learners {reference_of(suite)}")
    card.learners = records_of(rankings)
    if card.versions["strat-env"] != strat_env.__version__:
        for record in card.learners.values():
            record.measured_with = strat_env.__version__
    return card


def publish(row: Scorecard) -> None:
    """Adds a row to its leaderboard, and works out the switch anew. The reference's row begins a new leaderboard."""
    card = row.model_copy()
    if reference_of(suite_named(row.suite)) not in row.learners:
        card = shipped_scorecard(row.suite)
        if (card.seeds, card.anchors) != (row.seeds, row.anchors):
            sys.exit(f"The row of {', '.join(row.learners)} is of other worlds or references than the leaderboard")
        card.learners |= row.learners
    if card.learners.keys() & set(MODEL_FREE):
        attempts = {task: card.learners[name].attempts[task] for task, name in switch_of(card).items()}
        card.learners[SWITCH] = LearnerRecord(track="trained", needs=[], attempts=attempts)
    write_file(leaderboard_path(card.suite), card.to_json())
    publish_suite(Board(card))


def learners_of(suite: Suite) -> list[str]:
    untrained = CATALOGUE[suite.task(next(iter(suite.tasks))).kind]
    names = dict.fromkeys([reference_of(suite), *untrained, *BUDGETS[suite.name]])
    return [name for name in names if name not in LEFT_OUT.get(suite.name, ())]


def rows_of(ranking: CellRanking) -> Iterator[dict[str, Any]]:
    for standing in ranking.finished:
        row = {"env": ranking.task.id.removeprefix("StratEnv/"), "learner": standing.name, "track": standing.track}
        for column, key in {"reward": EARNED, "shortfall": SHORTFALL}.items():
            row |= dict(zip((column, f"{column}_low", f"{column}_high"), astuple(standing.estimates[key]), strict=True))
        yield row | {
            "reference_reward": standing.estimates["reference_reward"].value,
            "bound": ranking.bound,
            "episodes": len(ranking.seeds),
            "training_steps": standing.tally.training_steps,
            "training_seeds": standing.training_seeds,
        }


def run_ids(work: Path, jobs: int) -> None:
    rows = []
    for ids, trainer, episodes in BY_ID:
        plan = Plan.of(ids, trainer, grid=None, keywords=None, seeds=episodes, seed=0, training_seeds=3)
        rankings = play(plan, work / plan.default_folder.name, jobs)
        rows += [row for ranking in rankings for row in rows_of(ranking)]
    publish_ids(pd.DataFrame(rows), (FIXED[:4], FIXED[4:], DRAWN))
    shutil.rmtree(work)


def main(
    suites: Annotated[str, typer.Option(help="With commas. `ids` stands for the tables by id.")] = "open,features",
    learners: Annotated[str | None, typer.Option(help="With commas. By default all of the suite's.")] = None,
    rows_to: Annotated[Path | None, typer.Option(help="Write each row into this folder, and do not publish.")] = None,
    add: Annotated[list[Path] | None, typer.Option(help="Publish a row that --rows-to wrote. Nothing plays.")] = None,
    work: Annotated[Path, typer.Option(help="Holds the work of unfinished rows.")] = Path("build/leaderboard"),
    jobs: int = 2,
) -> None:
    for file in add or ():
        publish(read_scorecard(file))
    for name in [] if add else listed(suites):
        if name == "ids":
            run_ids(work / name, jobs)
            continue
        suite = suite_named(name)
        for learner in listed(learners) if learners else learners_of(suite):
            start = time.monotonic()
            row = make_row(suite, learner, work, jobs)
            if rows_to:
                write_file(rows_to / f"{name}-{learner}.json", row.to_json())
            else:
                publish(row)
            (ranking,) = Board(row).tracks.values()
            print(benchmark_tables.ranked(ranking).to_markdown(escape=str))
            print(f"{name}: {learner} took {time.monotonic() - start:.0f} s\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
