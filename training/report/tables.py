"""A ranking's tables as text cells, and the ranked one as Markdown and LaTeX."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import pandas as pd

from strat_env.findings import number
from strat_env.training.report import fates
from strat_env.training.results.cells import CellRanking, CellStanding, pair_estimates
from strat_env.training.results.ranking import Ranking, Standing
from strat_env.training.results.scoring import EARNED, SCORE_GAIN, SHORTFALL
from strat_env.training.results.statistics import Estimate, estimate

UNCERTAIN = "Not told apart from"
_EPISODES_LISTED = 100
_GROUP_FIGURES = {
    SCORE_GAIN: "Gain in true score",
    "profit": "Profit",
    "risk": "Risk",
    "false_accept_rate": "Label 0 accepted",
    "false_reject_rate": "Label 1 rejected",
    "acceptance_rate": "Accepted",
    "burden": "Burden",
    "spent": "Spent",
    "wasted": "Wasted",
}
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
}


def _one_line(text: str) -> str:
    return " ".join(text.split())


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#!])", r"\\\1", _one_line(text))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(letter, letter) for letter in _one_line(text))


def with_interval(found: Estimate) -> str:
    """Writes an estimate with ±, or by its bounds if the interval is clearly lopsided."""
    shorter, longer = sorted((found.value - found.low, found.high - found.value))
    if longer > 1.25 * shorter + 1e-4:
        return with_bounds(found)
    half = number(longer)
    return f"{number(found.value)} ± {half}" if half else number(found.value)


def with_bounds(found: Estimate, digits: int = 4) -> str:
    bounds = f" [{number(found.low, digits)}, {number(found.high, digits)}]"
    return number(found.value, digits) + ("" if math.isnan(found.low) else bounds)


@dataclass(frozen=True)
class TextTable:
    """Cells of text under a header. The `text_columns` are aligned left, and the others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    text_columns: Sequence[int] = ()

    def without_empty_columns(self) -> "TextTable":
        kept = [column for column in range(len(self.header)) if any(row[column] != "" for row in self.rows)]
        header, *rows = ([cells[column] for column in kept] for cells in (self.header, *self.rows))
        return TextTable(header, rows, [place for place, column in enumerate(kept) if column in self.text_columns])

    def _frame(self, escape: Callable[[str], str]) -> pd.DataFrame:
        return pd.DataFrame([[escape(cell) for cell in row] for row in self.rows], columns=map(escape, self.header))

    @property
    def _alignments(self) -> list[str]:
        return ["left" if column in self.text_columns else "right" for column in range(len(self.header))]

    def to_markdown(self, escape: Callable[[str], str] = markdown_text) -> str:
        return str(self._frame(escape).to_markdown(index=False, colalign=self._alignments, disable_numparse=True))

    def to_latex(self) -> str:
        column_format = "".join(side[0] for side in self._alignments)
        return str(self._frame(latex_text).to_latex(index=False, column_format=column_format)).strip()


def uncertain_ranks(ranking: Ranking[Any], standing: Standing) -> str:
    """Writes the ranks of those whose difference from this learner is not certain, as in "1, 3–5"."""
    ranks = ranking.uncertain_ranks(standing)
    runs = [list(run) for _, run in groupby(ranks, key=lambda rank: rank - ranks.index(rank))]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def ranked(ranking: CellRanking) -> TextTable:
    """Returns the ranked table, without the scores that nobody has or that say again what another does."""
    changes_people = fates.changes_people(ranking)
    scores = {
        "Mean reward": EARNED if not ranking.rewards_low_risk else None,
        "Shortfall": SHORTFALL if not ranking.shortfall_is_regret else None,
        # Where people change, the risk can fall because they were harmed, and holding one threshold is no aim.
        "Mean risk": "mean_risk" if ranking.rewards_low_risk or not changes_people else None,
        "Mean regret": "mean_regret",
        "Final regret": "final_regret" if not changes_people else None,
        "Gain in true score": SCORE_GAIN if changes_people else None,
        "Burden": "mean_burden",
    }
    shown = {title: key for title, key in scores.items() if key}
    header = ["Rank", "Learner", "Kind", *shown, UNCERTAIN, "Groups harmed", "Told", "Queries", "Training steps"]
    rows = [_row(ranking, standing, shown.values()) for standing in ranking.standings]
    return TextTable(header, rows, (0, 1, 2, len(header) - 4, len(header) - 3)).without_empty_columns()


def _row(ranking: CellRanking, standing: CellStanding, keys: Iterable[str]) -> list[str]:
    tally = standing.tally
    unranked = "failed" if tally.failures else "ref"
    seeds = f" × {standing.training_seeds}" if standing.training_seeds > 1 else ""
    return [
        str(standing.rank or unranked),
        standing.name,
        standing.track,
        *(with_interval(standing.estimates.get(key) or estimate(tally.scores[key])) for key in keys),
        uncertain_ranks(ranking, standing),
        fates.groups_harmed(standing),
        standing.needs.replace("+", ", "),
        f"{standing.oracle_queries:,.0f}" if standing.oracle_queries else "",
        f"{tally.training_steps:,}{seeds}" if tally.training_steps else "",
    ]


def pairs(ranking: CellRanking) -> TextTable:
    title, prefix = ("risk", "") if ranking.rewards_low_risk else ("reward", "reward_")
    rows = []
    for pair in ranking.pairs:
        estimates = pair_estimates(pair)
        figures = with_bounds(estimates[f"{prefix}difference"], 5), with_bounds(estimates[f"{prefix}improvement"], 2)
        rows.append([pair.better.name, pair.worse.name, *figures, "not certain" if pair.tied else "better"])
    header = ["Learner", "Against", f"Difference in mean {title}", "Probability of improvement", "Verdict"]
    return TextTable(header, rows, (0, 1, 4))


def groups(ranking: CellRanking) -> TextTable:
    names = ranking.task.groups
    shown = {
        key: title for key, title in _GROUP_FIGURES.items() if all(ranking.all_have(f"{key}/{name}") for name in names)
    }
    rows = [
        [standing.name, group, *(with_interval(estimate(standing.tally.scores[f"{key}/{group}"])) for key in shown)]
        for standing in ranking.finished
        for group in names
    ]
    return TextTable(["Learner", "Group", *shown.values()], rows, (0, 1))


def episodes(ranking: CellRanking, standing: CellStanding) -> TextTable:
    tally = standing.tally
    first = {"mean_risk": "Mean risk"} if ranking.rewards_low_risk else {EARNED: "Mean reward"}
    shown = first | {"final_threshold": "Final threshold", "final_regret": "Final regret"}
    rows = [
        [
            tally.seeds[column],
            "" if tally.training_seeds[row] is None else tally.training_seeds[row],
            *(number(tally.scores[key][row, column]) for key in shown),
        ]
        for row, column in islice(tally.finished_episodes(), _EPISODES_LISTED)
    ]
    return TextTable(["Seed", "Training seed", *shown.values()], rows).without_empty_columns()


def rule(standing: CellStanding) -> TextTable:
    first = standing.tally.first
    weights = first.episodes[0].get("rule", []) if first else []
    return TextTable(["Column", "Weight"], [[column, f"{weight:.10g}"] for column, weight in weights], (0,))


def as_markdown(rankings: Sequence[CellRanking]) -> str:
    paragraphs = []
    for ranking in rankings:
        notes = markdown_text(" ".join([ranking.verdict, *ranking.notes]))
        paragraphs += [f"### {markdown_text(ranking.cell.title)}", ranked(ranking).to_markdown(), notes]
    return "\n\n".join(paragraphs) + "\n"


def as_latex(rankings: Sequence[CellRanking]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for ranking in rankings:
        caption = latex_text(f"{ranking.cell.title}. Means with 95% intervals. {' '.join(ranking.notes)}")
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", r"\resizebox{\linewidth}{!}{%"]
        lines += [ranked(ranking).to_latex() + "}", r"\end{table}", ""]
    return "\n".join(lines)
