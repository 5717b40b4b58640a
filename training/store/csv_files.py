"""The CSV files of a result folder. Users' text stays text in a spreadsheet, and comes back as it was."""

import codecs
import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import pandas as pd

# A spreadsheet runs a cell that starts with one of these. The apostrophe is listed so that it can be undone.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_TEXT_COLUMNS = (
    "env",
    "learner",
    "other",
    "group",
    "needs",
    "tied_with",
    "regret_against",
    "column",
    "error",
    "traceback",
)


def cell(value: Any) -> Any:
    """Returns a value as it is written: blank for NaN and None, and with an apostrophe before a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_GUARDED) else value
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else value


class CsvTable:
    """A CSV file that is being written, row by row."""

    def __init__(self, stream: IO[bytes], columns: Sequence[str]) -> None:
        self._writer, self.columns = csv.writer(codecs.getwriter("utf-8")(stream)), list(columns)
        self._writer.writerow(columns)

    def add(self, row: Mapping[str, Any]) -> None:
        self._writer.writerow([cell(row.get(column)) for column in self.columns])

    def add_block(self, shared: Mapping[str, Any], varying: Mapping[str, list[Any]]) -> None:
        """Adds many rows, whose varying columns are numbers."""
        count = len(next(iter(varying.values())))
        columns = [varying.get(column) or [cell(shared.get(column))] * count for column in self.columns]
        self._writer.writerows(zip(*columns, strict=True))


def read(path: Path) -> pd.DataFrame:
    """Reads a file that `Table` wrote. Names such as "NA" and "007" stay text."""
    header = pd.read_csv(path, nrows=0).columns
    texts = [column for column in header if column in _TEXT_COLUMNS]
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(texts, str),
        keep_default_na=False,
        na_values={column: [""] for column in header if column not in texts},
        low_memory=False,
    )
    for column in header:
        if pd.api.types.is_string_dtype(frame[column]):
            frame[column] = frame[column].str.removeprefix("'")
    return frame
