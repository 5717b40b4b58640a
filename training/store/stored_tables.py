"""Reading the tables of a result folder, whole or not at all."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from strat_env.training.store import csv_files, folders
from strat_env.training.store.outputs import OutputFolder

_NEEDED, _OPTIONAL = ("summary", "episodes", "steps", "pairs"), ("groups", "rules", "failures")
_WHO = ["env", "learner", "seed"]
_WHERE = r"^env$|^param\."


def read_tables(path: Path) -> dict[str, pd.DataFrame]:
    """Returns the tables by name. A table that does not apply is empty."""
    folder, record = OutputFolder(path), folders.read_record(path, "comparison")
    tables = {name: _read(folder, f"{name}.csv", name in _NEEDED) for name in (*_NEEDED, *_OPTIONAL)}
    for name in tables:  # each is held against those before it
        if f"{name}.csv" not in folder.recorded() and not _has_every_row(name, tables, record["settings"]):
            raise _damaged(path / f"{name}.csv")
    return tables


def _damaged(path: Path) -> ValueError:
    return ValueError(f"{path} is damaged, or was edited: run the folder's command again to write it anew")


def _read(folder: OutputFolder, name: str, needed: bool) -> pd.DataFrame:
    path = folder.path / name
    expected = needed or name in folder.recorded()
    if not path.is_file():
        if expected:
            raise ValueError(f"the comparison in {folder.path} has no {name}: run its command again to finish it")
        return pd.DataFrame()
    with path.open("rb") as stream:
        if not (expected or stream.readline().startswith(",".join(_WHO).encode())):
            return pd.DataFrame()  # the user's own
        stream.seek(max(path.stat().st_size - 1, 0))
        if stream.read() != b"\n" or folder.has_changed(name):
            raise _damaged(path)
    try:
        return csv_files.read(path)
    except ValueError:
        raise _damaged(path) from None


def _has_every_row(name: str, tables: dict[str, pd.DataFrame], settings: dict[str, Any]) -> bool:
    """Counts the rows of a table that has no checksum, as those of version 0.1.0 have not."""
    table, summary, episodes = tables[name], tables["summary"], tables["episodes"]
    try:
        entrants = [entrants for cell in settings["cells"] for entrants in cell["learners"].values()]
        match name:
            case "summary":
                return len(table) == len(entrants)
            case "episodes":
                return bool(len(table) == settings["seeds"] * sum(map(len, entrants)) - summary.failed_episodes.sum())
            case "failures":
                return bool(len(table) == summary.failed_episodes.sum())
            case "steps":
                starts = table.index[table.step == 1]
                return len(starts) == len(episodes) and _last_episode_is_whole(table, starts)
            case "pairs":
                whole = summary[summary.failed_episodes == 0].filter(regex=_WHERE).astype(str).value_counts()
                return len(table) == sum(math.comb(count, 2) for count in whole)
            case _:
                return table.columns.empty or "learner" in table
    except (AttributeError, KeyError, TypeError):
        return False


def _last_episode_is_whole(steps: pd.DataFrame, starts: Any) -> bool:
    """Tells whether the last episode is as long as the one before it, where that was played in the same environment."""
    if len(starts) < 2:
        return True
    where = steps.iloc[starts[-2:]].filter(regex=_WHERE)
    return len(where.drop_duplicates()) > 1 or len(steps) - starts[-1] == starts[-1] - starts[-2]
