"""From parts to the CSV files and the rankings, with one part in memory at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import repeat
from typing import Any

import numpy as np

from strat_env.agents.tasks import Task
from strat_env.arrays import Array
from strat_env.model.outcome import GROUP_KEYS
from strat_env.training.plan.lineup import Entry
from strat_env.training.plan.plan import Cell, Plan
from strat_env.training.results.cells import CellRanking, pair_estimates
from strat_env.training.results.scoring import (
    REWARD_SCORES,
    RISK_SCORES,
    SCORE_GAIN,
    Scored,
    has_expected_rewards,
    mean_where_known,
    step_keys,
)
from strat_env.training.results.statistics import Estimate
from strat_env.training.results.tally import Tally, group_keys
from strat_env.training.run.runner import Runner
from strat_env.training.store.csv_files import CsvTable
from strat_env.training.store.outputs import OutputFolder
from strat_env.training.store.parts import REWARD

_WHO = ("env", "learner", "seed")
_FIRST_KEYS = ("threshold", "risk", "regret", "burden", "spent", "wasted")


def collect(plan: Plan, runner: Runner, folder: OutputFolder) -> list[CellRanking]:
    """Writes the tables of steps, episodes, groups, rules and failures, and returns the ranking of each cell."""
    parameters, rankings = list(plan.cells[0].columns), []
    surveys = [_Survey(cell, runner) for cell in plan.cells]
    with ExitStack() as stack:
        tables = {
            name: stack.enter_context(folder.table(f"{name}.csv", [*_WHO, *columns, *parameters]))
            for name, columns in _layouts(surveys).items()
        }
        for survey in surveys:
            cell = survey.cell
            tallies = [_tally(survey, runner, plan.seeds, entry, tables) for entry in cell.listed]
            reference = _tally(survey, runner, plan.seeds, cell.reference) if cell.reference else None
            rankings.append(CellRanking(cell, tallies, reference))
    _write_failures(rankings, folder, parameters)
    return rankings


class _Survey:
    """What must be known of all a cell's parts before a row is written: any step may bring a new key of info."""

    def __init__(self, cell: Cell, runner: Runner) -> None:
        self.cell, self.is_exact, self.has_rules = cell, True, False
        self.keys: dict[str, None] = {}
        for entrant in (entrant for entry in cell.entries for entrant in entry.entrants):
            for part in runner.parts(cell.environment, entrant):
                self.keys |= dict.fromkeys(step_keys(part, cell.reference is not None))
                self.is_exact &= has_expected_rewards(part)
                self.has_rules |= any("rule" in episode for episode in part.episodes)


def _layouts(surveys: Sequence[_Survey]) -> dict[str, list[str]]:
    """Returns, for each table that applies, its columns between those that say who played and the swept ones."""
    keys = [key for survey in surveys for key in survey.keys if key != REWARD]
    figures = [figure for survey in surveys for figure, _ in group_keys(survey.keys, survey.cell.environment.groups)]
    several = any(len(entry.entrants) > 1 for survey in surveys for entry in survey.cell.listed)
    budgets = ["needs", "oracle_queries", "training_steps", "training_seed"]
    layouts = {
        "steps": ["step", *_led_by(_FIRST_KEYS, keys), REWARD, *(["training_seed"] if several else [])],
        "episodes": [*RISK_SCORES, *budgets, *REWARD_SCORES, "track"],
    }
    if "mean_score" in figures:
        figures.append(SCORE_GAIN)
    if figures:
        layouts["groups"] = ["group", *_led_by(GROUP_KEYS, figures), "training_seed"]
    if any(survey.has_rules for survey in surveys):
        layouts["rules"] = ["column", "weight", "training_seed"]
    return layouts


def _led_by(first: Sequence[str], keys: Sequence[str]) -> list[str]:
    """Returns the keys with these ones first. If no episode finished there are none, and these stand in."""
    return list(dict.fromkeys([*(key for key in first if key in keys or not keys), *keys]))


def _tally(survey: _Survey, runner: Runner, seeds: list[int], entry: Entry, tables: Any = None) -> Tally:
    """Sums up an entry's parts, and writes its rows if it is given the tables."""
    cell, task = survey.cell, survey.cell.environment
    tally = Tally(entry, task, seeds)
    who = {"env": task.id, "learner": entry.name, "needs": "+".join(entry.needs), "track": entry.track} | cell.columns
    references = runner.parts(task, cell.reference.entrants[0]) if cell.reference else repeat(None)
    by_entrant = [runner.parts(task, entrant) for entrant in entry.entrants]
    for reference, *parts in zip(references, *by_entrant, strict=False):
        against = Scored(reference, survey.is_exact) if reference else None
        scored = [Scored(part, survey.is_exact, against) for part in parts]
        tally.add(scored)
        for played, training_seed in zip(scored, tally.training_seeds, strict=True):
            if tables and played.seeds:
                _write_part(tables, who | {"training_seed": training_seed}, played, task)
    return tally


def _cells(values: Array) -> list[Any]:
    return list(np.ma.array(values, mask=np.isnan(values)).tolist())


def _write_part(tables: dict[str, CsvTable], who: dict[str, Any], scored: Scored, task: Task) -> None:
    columns = {key: scored.column(key) for key in scored.keys}
    groups, gains = task.groups, scored.score_gains(task)
    for row, episode in enumerate(scored.part.episodes):
        shared = who | {"seed": episode["seed"]}
        rounds = int(scored.played[row].sum())
        steps = {key: _cells(values[row, :rounds]) for key, values in columns.items()}
        tables["steps"].add_block(shared, {"step": list(range(1, rounds + 1))} | steps)
        budgets = {"oracle_queries": episode["oracle_queries"], "training_steps": scored.part.training_steps}
        tables["episodes"].add(shared | {key: float(values[row]) for key, values in scored.scores.items()} | budgets)
        by_group: dict[str, dict[str, float]] = {}
        for figure, group in group_keys(scored.keys, groups):
            by_group.setdefault(group, {})[figure] = float(mean_where_known(columns[f"{figure}/{group}"][row]))
        for figure, group in group_keys(gains, groups):
            by_group[group][figure] = float(gains[f"{figure}/{group}"][row, rounds - 1])
        for group, means in by_group.items():
            tables["groups"].add(means | shared | {"group": group})
        for column, weight in episode.get("rule", []):
            tables["rules"].add(shared | {"column": column, "weight": weight})


def _spread(estimates: dict[str, Estimate]) -> dict[str, float]:
    """Returns three columns for each estimate: its value, and the ends of its interval."""
    columns: dict[str, float] = {}
    for name, estimate in estimates.items():
        columns |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return columns


def _summary_rows(ranking: CellRanking) -> Iterator[dict[str, Any]]:
    for standing in ranking.standings:
        yield {
            "env": ranking.cell.environment.id,
            "learner": standing.name,
            "rank": standing.rank,
            **_spread({key: standing.estimates[key] for key in RISK_SCORES}),
            "tied_with": ", ".join(standing.tied_with),
            "needs": standing.needs,
            "oracle_queries": standing.oracle_queries,
            "training_steps": standing.tally.training_steps,
            "training_seeds": standing.training_seeds,
            "episodes": len(standing.tally.seeds),
            "failed_episodes": len(standing.tally.failures),
            "regret_against": ranking.cell.environment.regret_against,
            **_spread({key: standing.estimates[key] for key in REWARD_SCORES}),
            "track": standing.track,
            "bound": ranking.bound,
            **ranking.cell.columns,
        }


def write_rankings(rankings: Sequence[CellRanking], folder: OutputFolder) -> None:
    folder.write_table("summary.csv", [row for ranking in rankings for row in _summary_rows(ranking)])
    pairs, parameters = [], list(rankings[0].cell.columns)
    for ranking in rankings:
        where = {"env": ranking.cell.environment.id} | ranking.cell.columns
        for pair in ranking.pairs:
            who = {"learner": pair.better.name, "other": pair.worse.name, "tied": pair.tied}
            pairs.append(where | who | _spread(pair_estimates(pair)))
    of_risk = [name + end for name in ("difference", "improvement") for end in ("", "_low", "_high")]
    columns = ["env", "learner", "other", *of_risk, "tied", *(f"reward_{name}" for name in of_risk), *parameters]
    folder.write_table("pairs.csv", pairs, columns)


def _write_failures(rankings: Sequence[CellRanking], folder: OutputFolder, parameters: list[str]) -> None:
    failures = [
        {"env": ranking.cell.environment.id, "learner": standing.name} | ranking.cell.columns | failure
        for ranking in rankings
        for standing in ranking.standings
        for failure in standing.tally.failures
    ]
    if failures:
        folder.write_table("failures.csv", failures, [*_WHO, "training_seed", "error", "traceback", *parameters])
    else:
        folder.remove("failures.csv")
