"""Writes the leaderboards into the manual's pages, and the scores by id into a CSV file."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from strat_env.findings import number
from strat_env.training.report import benchmark_tables
from strat_env.training.report.learning_curves import CAPTION, learning_curves
from strat_env.training.report.tables import TextTable, with_bounds
from strat_env.training.results.board import Board
from strat_env.training.results.scorecard import measured_with
from strat_env.training.results.statistics import Estimate
from strat_env.training.store.outputs import write_file
from strat_env.training.store.scorecards import TRACKS

DOCS = Path(__file__).parent.parent / "docs"
PAGES = {"open": DOCS / "leaderboard.md"} | {name: DOCS / f"leaderboard-{name}.md" for name in ("features", "classic")}


def markdown(table: TextTable) -> str:
    """Its cells are Markdown already."""
    return table.to_markdown(escape=str)


def publish(page: Path, section: str, paragraphs: Sequence[str]) -> None:
    start, end = f"<!-- make leaderboard writes {section} from here -->", f"<!-- to here, {section} -->"
    before, _, after = re.split(f"{start}|{end}", page.read_text(encoding="utf-8"))
    write_file(page, "\n\n".join([before + start, *paragraphs, end + after]))


def publish_suite(board: Board) -> None:
    card = board.card
    about = f"This is version {card.suite_version} of the suite, with {len(card.seeds)} episodes of each task."
    paragraphs = [f"{about} {measured_with(card)}"]
    for track, ranking in board.tracks.items():
        paragraphs += [f"**{track.capitalize()}**", markdown(benchmark_tables.ranked(ranking))]
    notes = "\n".join(f"- {note}" for note in board.notes if "cannot play" in note)
    paragraphs += filter(None, [notes])
    if picture := learning_curves(board, "png"):
        name = f"figures/curves-{card.suite}.png"
        write_file(DOCS / name, picture)
        paragraphs += ["**Learning curves**", CAPTION, f"![The trained baselines' rewards by training steps]({name})"]
    publish(PAGES[card.suite], card.suite, paragraphs)


def shortfall(row: dict) -> str:
    return with_bounds(Estimate(*(row[f"shortfall{end}"] * 1000 for end in ("", "_low", "_high"))), 1)


def id_table(results: pd.DataFrame) -> TextTable:
    """Returns the shortfalls, in thousandths."""
    ids = list(results.env.unique())
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in results.to_dict("records"):
        training = f"<br>{row['training_steps']:,} × {row['training_seeds']}" if row["training_seeds"] else ""
        cells.setdefault((f"`{row['learner']}`", row["track"]), {})[row["env"]] = shortfall(row) + training
    rows = [
        [*who, *(cells[who].get(env, "") for env in ids)] for who in sorted(cells, key=lambda who: TRACKS.index(who[1]))
    ]
    first = results.groupby("env").first()
    rows.append(["The reference's mean reward", "", *(number(first.reference_reward[env]) for env in ids)])
    rows.append(["Episodes", "", *(str(first.episodes[env]) for env in ids)])
    return TextTable(["Learner", "Track", *(f"`{env}`" for env in ids)], rows, (0, 1))


def publish_ids(results: pd.DataFrame, tables: Sequence[Sequence[str]]) -> None:
    write_file(DOCS / "leaderboard.csv", results.round(6).to_csv(index=False, lineterminator="\n"))
    parts = [results[results.env.isin(ids)] for ids in tables]
    publish(PAGES["classic"], "the ids", [markdown(id_table(part)) for part in parts if len(part)])
