"""The benchmark's page: from the overall score, through a profile by ability, down to single episodes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from strat_env.findings import number
from strat_env.training.report import benchmark_tables
from strat_env.training.report.colours import looks_of
from strat_env.training.report.learning_curves import CAPTION, learning_curves
from strat_env.training.report.pages import render, svg_address
from strat_env.training.report.tables import TextTable
from strat_env.training.report.world_plot import worst_world
from strat_env.training.results.board import OVERALL, Board, Row
from strat_env.training.results.cells import CellRanking
from strat_env.training.store.scorecards import REFERENCE

_EPISODES_LISTED = 20
# Bars run a little past 1, since the reference is not always proved optimal.
_ENDS = -1, 1.1


def benchmark_page(board: Board, command: str, beside: Board | None = None, played: Sequence[CellRanking] = ()) -> str:
    """Returns the page of a board.

    `beside` is the same board among the learners of the leaderboard. If the board's tasks were just `played`, the
    page shows each learner's worst world of each.
    """
    looks = looks_of(row.name for shown in (board, beside or board) for row in shown.rows)
    tasks = [
        {
            "name": name,
            "about": board.suite.tasks[name],
            "naive": np.mean(own.naive),
            "reference": np.mean(own.reference),
        }
        for name, own in board.card.anchors.items()
    ]
    worlds = {
        (ranking.cell.parameters["task"], standing.name): worst_world(standing.tally, looks[standing.name])
        for ranking in played
        for standing in ranking.standings
        if standing.name in board.card.learners and standing.track != REFERENCE
    }
    curves = learning_curves(board, "svg")
    return render(
        "benchmark.html.jinja",
        board=board,
        beside=beside,
        command=command,
        versions=board.card.versions,
        tasks=tasks,
        worlds=worlds,
        curves=curves and {"source": svg_address(curves), "caption": CAPTION},
        looks=looks,
        places={row.name: place for place, row in enumerate(board.rows, 1)},
        cells=benchmark_tables,
        bar=_bar,
        episodes=lambda row, task: _episodes(board, row, task),
        episodes_listed=_EPISODES_LISTED,
        OVERALL=OVERALL,
        zero=f"{_place(0)}%",
        one=f"{_place(1)}%",
    )


def _place(score: float) -> float:
    """Returns where a score lies, as a percentage of a bar's width."""
    return round(float(np.interp(score, _ENDS, (0, 100))), 1)


def _bar(row: Row, task: str) -> dict[str, Any] | None:
    found = row.estimates[task]
    if math.isnan(found.value):
        return None
    start, end = sorted(map(_place, (0, found.value)))
    low, high = map(_place, np.nan_to_num([found.low, found.high], nan=found.value))
    lengths = {"start": start, "length": end - start, "low": low, "span": high - low}
    return {key: f"{length:.1f}%" for key, length in lengths.items()} | {"negative": found.value < 0}


def _episodes(board: Board, row: Row, task: str) -> TextTable:
    """Returns the table of a learner's worst episodes on a task."""

    def cells(episode: dict[str, Any]) -> list[Any]:
        return [
            number(episode["score"], benchmark_tables.DIGITS) or "failed",
            *(number(episode[key]) for key in ("expected_reward", "naive_reward", "reference_reward")),
            episode["seed"],
            "" if episode["training_seed"] is None else episode["training_seed"],
        ]

    worst = sorted(board.episodes(row, task), key=lambda episode: np.nan_to_num(episode["score"], nan=-np.inf))
    header = ["Score", "Reward", "Naive policy", "Reference", "Seed", "Training seed"]
    return TextTable(header, [cells(episode) for episode in worst[:_EPISODES_LISTED]]).without_empty_columns()
