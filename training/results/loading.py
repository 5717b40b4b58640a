"""A result folder as data frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from strat_env.training.store import folders, stored_tables


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of a comparison, whose columns docs/results.md lists. A table that does not apply is empty.

    `steps, episodes, summary = results` works too.
    """

    steps: pd.DataFrame
    episodes: pd.DataFrame
    summary: pd.DataFrame
    pairs: pd.DataFrame
    groups: pd.DataFrame
    rules: pd.DataFrame
    failures: pd.DataFrame
    settings: dict[str, Any]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter((self.steps, self.episodes, self.summary))


def load_results(folder: str | Path) -> Results:
    """Reads the tables in a folder that `compare` or `sweep` wrote, with this or an earlier version."""
    path = Path(folder)
    record = folders.read_record(path, "comparison")
    return Results(**stored_tables.read_tables(path), settings=record)
