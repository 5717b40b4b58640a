"""From users' arrays, data frames and files to named feature columns, and each row's label, weight and group."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.settings import LABELS
from strat_env.files.columns import Columns
from strat_env.files.names import position_of
from strat_env.files.tables import read_table
from strat_env.linear.encoding import encoded
from strat_env.linear.logistic import fit_logistic
from strat_env.model.loss import Loss
from strat_env.model.table import row_weights


class FeatureTable(NamedTuple):
    """The rows that count. A row without an outcome stands in it twice, once with each label, weighted by its chance.

    Attributes:
        groups: Each row's number among `group_names`, or 0 if there are none.
        left_out: The number of rows that lack a weight or a count.
        can_change: False for each column that stands for a text or for an empty cell.
        cells: The feature columns as the table has them, with a row for each row of the table.
        counts: How many people each row of `cells` stands for.
        origins: The position in `cells` of each row.
        is_inferred: True for the rows whose outcome is unknown.
        amounts: The columns of money that were asked for, under "gain" and "loss".
    """

    columns: list[str]
    features: Array
    labels: Array
    weights: Array | None
    group_names: tuple[str, ...]
    groups: Array
    left_out: int
    can_change: Array
    cells: pd.DataFrame
    counts: Array
    origins: Array
    is_inferred: Array
    amounts: dict[str, Array]


class _Role(NamedTuple):
    """Where the label, the group, the weight or the count is. Only groups can have several columns."""

    holder: Columns
    names: list[Any]


def load(
    features: Any,
    file: Any,
    ignore: Sequence[str],
    roles: Mapping[str, Any],
    positive_label: Any,
    amounts: Mapping[str, str] | None = None,
    **options: Any,
) -> FeatureTable:
    """Reads a table.

    `roles` has the label, the group, the weight and the count, each as a column's name, an array or None. `amounts`
    may name the columns of the "gain" and the "loss". The options are `decimal`, `missing` and `real`.
    """
    if isinstance(features, str | os.PathLike) and file is None:
        features, file = None, features
    if roles["label"] is None:
        raise ValueError("label is missing: give the name of the label column, or an array of labels")
    checks.keys("key of amounts", amounts or {}, ["gain", "loss"])
    given = {role: value for role, value in roles.items() if value is not None} | dict(amounts or {})
    chosen = None if file is None or features is None else names_in("with a file, features", features)
    columns = _columns(features, file, chosen, given, options)
    found = {role: _located(role, value, columns, features, options) for role, value in given.items()}
    names = _feature_names(columns, chosen, ignore, found)

    is_sized = np.ones(columns.rows, bool)
    for role in found.keys() & {"weight", "count"}:
        is_sized &= found[role].holder.complete([], sizes=found[role].names)
    columns, found = (
        columns.only(is_sized),
        {role: _Role(at.holder.only(is_sized), at.names) for role, at in found.items()},
    )
    outcomes = found["label"].holder.outcomes(found["label"].names[0], positive_label)
    counts = found["count"].holder.counts(found["count"].names[0]) if "count" in found else np.ones(columns.rows)
    people = _people(found, counts, outcomes)
    parts = {name: encoded(columns, name, counts if people is None else people) for name in names}
    numeric = [feature for part in parts.values() for feature in part.features.items()]
    titles = [title for title, _ in numeric]
    if len(set(titles)) < len(titles):
        raise ValueError(f"two features would be named {max(titles, key=titles.count)!r}: rename a column")
    _require_within_limits(columns.rows, len(titles))
    values = np.column_stack([column for _, column in numeric])

    origins, labels, weights = _with_inferred_outcomes(values, outcomes, people)
    group_names, groups = [], np.zeros(len(origins), np.int64)
    if "group" in found:
        crossed = found["group"].holder.crossed_names(found["group"].names)
        groups, group_names = pd.factorize(crossed[origins], sort=True)
    money = {
        role: found[role].holder.amounts(name, needed=outcomes == (role == "gain"))[origins]
        for role, name in (amounts or {}).items()
    }
    return FeatureTable(
        columns=titles,
        features=values[origins],
        labels=labels,
        weights=weights,
        group_names=tuple(map(str, group_names)),
        groups=groups,
        left_out=int((~is_sized).sum()),
        can_change=np.array([title in parts for title in titles]),
        cells=pd.DataFrame({name: part.cells for name, part in parts.items()}),
        counts=counts,
        origins=origins,
        is_inferred=np.isnan(outcomes[origins]),
        amounts=money,
    )


def _feature_names(
    columns: Columns, chosen: list[Any] | None, ignore: Sequence[str], found: Mapping[str, _Role]
) -> list[str]:
    """Returns the feature columns. One with a role is none, but for a group or an amount that `chosen` names."""
    roles = [at for role, at in found.items() if not (chosen and role in ("group", "gain", "loss"))]
    taken = [name for at in roles if at.holder is columns for name in at.names]
    unused = set(map(columns.find, [*names_in("ignore", ignore), *taken]))
    if not chosen:
        for number in columns.unnamed:
            warnings.warn(f"column {number} has no title, so it is not a feature", stacklevel=2)
    names = [name for name in dict.fromkeys(map(columns.find, chosen or columns.header)) if name not in unused]
    _require_within_limits(columns.rows, len(names))
    return names


def _require_within_limits(rows: int, features: int) -> None:
    checks.count("the number of feature columns", features, limit=limits.FEATURES)
    checks.count("rows × feature columns", rows * features, limit=limits.CELLS)


def _with_inferred_outcomes(values: Array, outcomes: Array, people: Array | None) -> tuple[Array, Array, Array | None]:
    """Returns each row's origin, label and weight. This is reject inference by fuzzy augmentation.

    Leaving out the rows without an outcome would describe only those whom an earlier rule accepted.
    """
    weights, is_known = np.ones(len(outcomes)) if people is None else people, ~np.isnan(outcomes)
    known, unknown = np.flatnonzero(is_known & (weights > 0)), np.flatnonzero(~is_known & (weights > 0))
    if not len(unknown):
        return known, outcomes[known].astype(np.int8), None if people is None else people[known]
    warnings.warn(
        f"{len(unknown):,} rows ({weights[unknown].sum() / weights.sum():.1%} of the people) have no outcome. They "
        "stay, with the chance of label 1 that a logistic regression on the other rows gives them. That is "
        "too hopeful if they were declined for reasons that the features do not show.",
        stacklevel=2,
    )
    standardised = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    odds = fit_logistic(standardised[known], outcomes[known], Loss(), 1 / len(known), weights[known])
    chances = expit(np.clip(standardised[unknown] @ odds[:-1] + odds[-1], -20, 20))
    origins = np.concatenate([known, unknown, unknown])
    labels = np.concatenate([outcomes[known], np.repeat([0, 1], len(unknown))]).astype(np.int8)
    return origins, labels, weights[origins] * np.concatenate([np.ones(len(known)), 1 - chances, chances])


def _columns(
    features: Any, file: Any, chosen: list[Any] | None, roles: Mapping[str, Any], options: Mapping[str, Any]
) -> Columns:
    if file is not None:
        for role, value in roles.items():
            if not (isinstance(value, str) or (role == "group" and _lists_names(value, limits.FEATURES + 1))):
                raise ValueError(f"with a file, {role} is the name of the {role} column, not {type(value).__name__}")
        wanted = [name for role, value in roles.items() for name in names_in(role, value)] + (chosen or [])
        try:
            return read_table(Path(file).expanduser(), wanted, keep_all=not chosen, **options)
        except ValueError as error:
            raise ValueError(f"{error}{_hint(roles['label'])}") from None
    if isinstance(features, pd.DataFrame):
        return Columns.of_frame(features, **options)
    if np.ndim(features) in (1, 2):
        return Columns.of_frame(pd.DataFrame(np.asarray(features)).add_prefix("x"), **options)
    raise ValueError(f"features must be a table of rows and columns, not of shape {np.shape(features)}")


def _hint(label: Any) -> str:
    return f" To say whose labels show, use labels={label!r}: label is the outcome." if label in LABELS else ""


def _lists_names(value: Any, rows: int) -> bool:
    """Says whether a value is a list of columns, and not one value for each row."""
    return isinstance(value, list | tuple) and 0 < len(value) < rows and all(isinstance(name, str) for name in value)


def _located(role: str, value: Any, columns: Columns, features: Any, options: Mapping[str, Any]) -> _Role:
    if isinstance(value, str | int):
        if role == "label" and _hint(value) and not position_of(value, columns.header):
            raise ValueError(f"the table has no column {value!r}.{_hint(value)}")
        return _Role(columns, [value])
    if role == "group" and _lists_names(value, columns.rows):
        return _Role(columns, list(value))
    if np.shape(value) != (columns.rows,):
        raise ValueError(f"{role} must be one column of {columns.rows} rows, not of shape {np.shape(value)}")
    if isinstance(features, pd.DataFrame) and isinstance(value, pd.Series):
        if not features.index.equals(value.index) and features.index.isin(value.index).all():
            raise ValueError(f"features and {role} have their rows in another order: give {role}.loc[features.index]")
        if value.name in features.columns and value.equals(features[value.name]):
            return _Role(columns, [value.name])
    return _Role(Columns.of_frame(pd.DataFrame({role: np.asarray(value)}), **options), [role])


def _people(found: Mapping[str, _Role], counts: Array, outcomes: Array) -> Array | None:
    """Returns each row's weight times its count, or None if neither is given."""
    if not found.keys() & {"weight", "count"}:
        return None
    people = counts
    if "weight" in found:
        weights = found["weight"].holder.weights(found["weight"].names[0])
        # Scaled by a power of two to a mean near 1, so that nothing overflows and whole weights still add up exactly.
        people = counts * np.ldexp(weights, 1 - np.frexp(weights.mean())[1])
    row_weights(people[~np.isnan(outcomes)], outcomes[~np.isnan(outcomes)] == 1)  # each label needs some weight
    return people


def names_in(keyword: str, given: Any) -> list[Any]:
    """Returns the columns that a keyword names, whether it has one or a list."""
    if isinstance(given, str | int):
        return [given]
    try:
        return list(given)
    except TypeError:
        raise ValueError(f"{keyword} must be a list of columns, not {given!r}") from None
