"""Turns a table's columns, as they come, into numbers: text into indicators, and empty cells into a flag."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from strat_env.arrays import Array
from strat_env.files.columns import Columns

# A column with more texts than this keeps its commonest, and of those only the ones that are not rare.
_MOST_TEXTS, _FEWEST_ROWS = 32, 20
_NUMBER = r"[-+−($€£¥ ]*[.,]?\d[\d.,'’ \u00a0\u202f]*([eE][-+]?\d+)?[-+−%)$€£¥ ]*(CR|DR)?"
_STRAY_TEXT = " Most of this column is numbers, so it is not read as text."


class Encoded(NamedTuple):
    """One column of a table.

    Attributes:
        cells: Its numbers or texts, with NaN where a cell is empty.
        features: The numeric columns that stand for it, by name. Only one under its own name is a measurement.
    """

    cells: Array
    features: dict[str, Array]


def encoded(columns: Columns, name: str, people: Array) -> Encoded:
    """Returns a column as features. `people` is how many each row stands for."""
    is_blank = columns.is_blank(name)
    given, flag = columns.only(~is_blank), {f"{name} is empty": 1.0 * is_blank} if is_blank.any() else {}
    if not people[~is_blank].any():
        warnings.warn(f"the column {name!r} is empty, so it is not a feature", stacklevel=2)
        return Encoded(np.full(columns.rows, np.nan), {})
    try:
        values = given.measurements(name, people=people[~is_blank], hint=_STRAY_TEXT)
    except ValueError:
        texts = np.full(columns.rows, np.nan, dtype=object)
        texts[~is_blank] = given.texts(name)
        if pd.Series(texts[~is_blank], dtype="string").str.fullmatch(_NUMBER).mean() > 0.5:
            raise  # a slip among numbers would otherwise turn them all into texts
        return Encoded(texts, _indicators(name, texts, people) | flag)
    cells = np.full(columns.rows, np.nan)
    cells[~is_blank] = values
    median = np.quantile(values, 0.5, weights=people[~is_blank], method="inverted_cdf") if flag else 0.0
    return Encoded(cells, {name: np.where(is_blank, median, cells)} | flag)


def _indicators(name: str, texts: Array, people: Array) -> dict[str, Array]:
    """Returns a column of 0 and 1 for each text but the commonest, with which a rule compares the others."""
    sizes = pd.Series(people).groupby(texts).agg(["sum", "size"]).sort_values("sum", ascending=False, kind="stable")
    kept = sizes.index[1:]
    if len(sizes) > _MOST_TEXTS:
        kept = sizes.index[sizes["size"] >= _FEWEST_ROWS][:_MOST_TEXTS]
        outcome = (
            f"its {len(kept)} commonest are features, and the rest count as one" if len(kept) else "it is no feature"
        )
        warnings.warn(f"the column {name!r} has {len(sizes):,} different texts: {outcome}", stacklevel=2)
    return {f"{name}={text}": 1.0 * (texts == text) for text in sorted(kept)}
