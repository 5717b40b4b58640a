"""A track's scores as text cells."""

from strat_env.findings import number
from strat_env.training.report.tables import UNCERTAIN, TextTable, uncertain_ranks, with_bounds
from strat_env.training.results.board import OVERALL, Row
from strat_env.training.results.ranking import Ranking
from strat_env.training.store.scorecards import TRAINED

DIGITS = 3


def score(row: Row, task: str, with_interval: bool = True) -> str:
    if task in row.failed_tasks or (task == OVERALL and row.failed):
        return "failed"
    if task in row.refused_tasks:
        return "cannot play"
    estimate = row.estimates[task]
    return with_bounds(estimate, DIGITS) if with_interval else number(estimate.value, DIGITS)


def head_start(row: Row) -> str:
    """Says what the learner has before its first round."""
    had = [", ".join(row.learner.needs)] if row.learner.needs else []
    is_the_same = row.learner.is_the_same_on_every_task
    if budgets := row.training_steps:
        steps = " to ".join(dict.fromkeys(f"{budget:,}" for budget in (budgets[0], budgets[-1])))
        seeds = "1 training seed" if row.training_seeds == 1 else f"{row.training_seeds} training seeds"
        had.append(f"{steps} steps {'in all' if is_the_same else 'a task'}, {seeds}")
    elif row.track == TRAINED and not is_the_same:
        had.append("a learner chosen for each task")
    return "; ".join(had)


def ranked(ranking: Ranking[Row], by_task: bool = True) -> TextTable:
    tasks = list(ranking.standings[0].learner.attempts) if by_task else []
    rows = [
        [
            str(row.rank or ""),
            row.name,
            score(row, OVERALL),
            uncertain_ranks(ranking, row),
            *(score(row, task, with_interval=False) for task in tasks),
            head_start(row),
        ]
        for row in ranking.standings
    ]
    header = ["Rank", "Learner", "Overall", UNCERTAIN, *tasks, "Starts with"]
    return TextTable(header, rows, (0, 1, len(header) - 1)).without_empty_columns()
