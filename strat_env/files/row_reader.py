"""Reads the rows that `solve` and `fit` work on, from a file or a data frame."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.files.columns import Columns
from strat_env.files.rows import Rows
from strat_env.files.tables import read_table

_USE_FIT = (
    "Rows without an outcome are seldom like the others, and `strat-env fit` (strat_env.fit) takes them as they are."
)


def read_rows(
    source: Any,
    score: str,
    label: str | None = None,
    *,
    group: str | Sequence[str] | None = None,
    weight: str | None = None,
    count: str | None = None,
    cutoff: str | None = None,
    gain: str | None = None,
    loss: str | None = None,
    age: str | None = None,
    period: str | None = None,
    positive_label: Any = None,
    unknown_outcomes: bool = True,
    **options: Any,
) -> Rows:
    """Reads the named columns of a file or a data frame. Several group columns are crossed.

    The options are `decimal`, `missing` and `real`. A row whose score, weight or count is a code in `missing` is left
    out. As a label, such a code is an unknown outcome.
    """
    groups: list[Any] = [] if group is None else list(group) if isinstance(group, list | tuple) else [group]
    if isinstance(source, str | os.PathLike):
        named = (score, label, *groups, weight, count, cutoff, gain, loss, age, period)
        wanted = [name for name in named if name is not None]
        whole = read_table(Path(source).expanduser(), wanted, **options)
    else:
        whole = Columns.of_frame(source, **options)
    columns = whole.only(whole.complete([score], [name for name in (weight, count) if name is not None]))
    if label is not None and not unknown_outcomes:
        columns = _with_known_outcomes(columns, score, label, positive_label)
    weights = np.ones(columns.rows) if weight is None else columns.weights(weight)
    counts = np.ones(columns.rows) if count is None else columns.counts(count)
    # Weights that are larger than 1 on average may be counts by another name.
    people = None if weight is None and count is None else counts * weights / (min(weights.mean(), 1) or 1)
    outcomes = None if label is None else columns.outcomes(label, positive_label)
    ages = None if age is None else columns.numbers_or_nan(age)
    if ages is not None:
        columns.refuse(age, ages < 0, "is below 0, and an age cannot be negative", "Correct it.")
    periods = None if period is None else columns.texts(period)
    if periods is not None:
        columns.refuse(period, periods == "", "is empty", "Fill it in, or remove that row.")

    def amounts(name: str | None, of_label: int) -> Array | None:
        return None if name is None else columns.amounts(name, needed=np.asarray(outcomes == of_label))

    return Rows(
        scores=columns.measurements(score, people=people),
        outcomes=outcomes,
        weights=weights,
        counts=counts,
        groups=columns.crossed_names(groups) if groups else None,
        cutoffs=None if cutoff is None else columns.numbers_or_nan(cutoff),
        gains=amounts(gain, 1),
        losses=amounts(loss, 0),
        left_out=whole.rows - columns.rows,
        ages=ages,
        periods=periods,
    )


def _with_known_outcomes(columns: Columns, score: str, label: str, positive_label: Any) -> Columns:
    """Leaves out the unknown outcomes that the user has named, unless the score decides them. Others are refused."""
    unknown = np.isnan(columns.outcomes(label, positive_label))
    if not unknown.any():
        return columns
    side = _side_of_unknown(columns.numbers(score), unknown)
    if side:
        problem = f"is an unknown outcome, and outcomes are known on one side only, for scores of about {side}"
        columns.refuse(label, unknown, problem, f"The table seems to come from a cut-off. {_USE_FIT}")
    columns.refuse(
        label, unknown & ~columns.is_unknown_by_code(label, positive_label), "is an unknown outcome", _USE_FIT
    )
    return columns.only(~unknown)


def _side_of_unknown(scores: Array, unknown: Array) -> str | None:
    """Names the scores whose outcomes are known, if those lie on one side of a cut-off."""
    if unknown.sum() < 5:
        return None
    for sign, words in ((1, "and above"), (-1, "and below")):
        upright = sign * scores
        # A few exceptions either way do not hide a cut-off.
        if np.quantile(upright[unknown], 0.7) < np.quantile(upright[~unknown], 0.1):
            known = np.sort(upright[~unknown])
            wrong = np.arange(len(known)) + unknown.sum() - np.searchsorted(np.sort(upright[unknown]), known)
            return f"{sign * known[np.argmin(wrong)]:g} {words}"
    return None
