"""Makes the leaderboards: the scorecards that ship in the package, and the manual's tables.

A heat is one learner on one suite. Its row is published as soon as it is done, and the other rows stay. A run that
was stopped goes on from its folder. The naive policy and the reference play once, for all the heats of a suite.
"""

import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from leaderboard_pages import publish_ids, publish_suite

from strat_env.agents.catalogue import CATALOGUE
from strat_env.training.comparison import played
from strat_env.training.plan.plan import Plan, listed
from strat_env.training.plan.suite import MODEL_FREE, SWITCH, plan_suite, switch_of
from strat_env.training.plan.suites import Suite, suite_named
from strat_env.training.results.board import OVERALL, Board
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.scorecard import scorecard_of
from strat_env.training.results.scoring import EARNED, SHORTFALL
from strat_env.training.store.outputs import write_file
from strat_env.training.store.scorecards import LearnerRecord, Scorecard, leaderboard_path, shipped_scorecard

# For each suite, its trained learners' steps on each task (None for their own budget) and training seeds.
BUDGETS: dict[str, dict[str, tuple[int | None, int]]] = {
    "open": {"blind": (512_000, 1), "ppo": (100_000, 1)},
    "features": {"ppo": (100_000, 1)},
    "classic": dict.fromkeys(("ppo", "schedule-search", "a2c", "dqn", "sac", "td3"), (None, 3))
    | {"recurrent-ppo": (40_000, 3)},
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


def play(plan: Plan, work: Path, jobs: int) -> list[CellRanking]:
    """Plays a plan in a folder of its own, with the finished work of every other."""
    pool, folder = work / "pool", work / plan.default_folder.name
    (pool / "parts").mkdir(parents=True, exist_ok=True)
    try:
        with played(plan, folder, "heat", shlex.join(["python", *sys.argv]), jobs, False, (), pool) as (rankings, _):
            if failures := [line for ranking in rankings for line in ranking.failures]:
                sys.exit("\n".join(failures))
            return rankings
    finally:
        for finished in filter(Path.exists, (folder / "parts", folder / "policies")):
            shutil.copytree(finished, pool / finished.name, dirs_exist_ok=True)


def with_earlier_rows(card: Scorecard) -> Scorecard:
    """Adds the shipped rows that are of the same worlds and references, and works out the switch anew."""
    if leaderboard_path(card.suite).exists():
        shipped = shipped_scorecard(card.suite).first(len(card.seeds))
        if (shipped.seeds, shipped.anchors) == (card.seeds, card.anchors):
            card.learners = shipped.learners | card.learners
    if card.learners.keys() & set(MODEL_FREE):
        attempts = {task: card.learners[name].attempts[task] for task, name in switch_of(card).items()}
        card.learners[SWITCH] = LearnerRecord(track="trained", needs=[], attempts=attempts)
    return card


def run_heat(suite: Suite, learner: str, episodes: int | None, work: Path, jobs: int) -> Board:
    steps, training_seeds = BUDGETS[suite.name].get(learner, (None, 1))
    keywords = {f"{learner}.steps": steps} if steps else {}
    plan = plan_suite(suite, learner, seeds=episodes, training_seeds=training_seeds, keywords=keywords)
    card = with_earlier_rows(scorecard_of(plan, play(plan, work, jobs)))
    write_file(leaderboard_path(suite.name), card.to_json())
    return Board(card)


def learners_of(suite: Suite) -> list[str]:
    untrained = CATALOGUE[suite.task(next(iter(suite.tasks))).kind]
    return [name for name in (*untrained, *BUDGETS[suite.name]) if name not in LEFT_OUT.get(suite.name, ())]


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
        rows += [row for ranking in play(plan, work, jobs) for row in rows_of(ranking)]
    publish_ids(pd.DataFrame(rows), (FIXED[:4], FIXED[4:], DRAWN))


def main(
    suites: Annotated[str, typer.Option(help="With commas. `ids` stands for the tables by id.")] = "open,features",
    learners: Annotated[str | None, typer.Option(help="With commas. By default all of the suite's.")] = None,
    episodes: Annotated[int | None, typer.Option(help="By default the suite's own number.")] = None,
    work: Annotated[Path, typer.Option(help="Holds the finished work.")] = Path("build/leaderboard"),
    jobs: int = 2,
) -> None:
    for name in listed(suites):
        if name == "ids":
            run_ids(work / name, jobs)
            continue
        suite = suite_named(name)
        for learner in listed(learners) if learners else learners_of(suite):
            start = time.monotonic()
            board = run_heat(suite, learner, episodes, work / name, jobs)
            publish_suite(board)
            score = next(row for row in board.rows if row.name == learner).estimates[OVERALL].value
            print(f"{name}: {learner} scores {score:.3f}, after {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    typer.run(main)
