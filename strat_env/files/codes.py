"""Codes for a missing value, such as -9999 among credit scores. The user must say what such a number is."""

import re
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from strat_env.arrays import Array

_USUAL_CODE = re.compile(r"0|-[1-9]|-?(9+\.?9*[5-9]|8{2,}|7{2,}|6{3,})")
_MOST_AT_AN_END = 5
_ROWS_SHOWN = 5
# A column with this many different values is a scale, and not a few classes such as a loan's term.
_VALUES_OF_A_SCALE = 20
# A heap is at least this share of the people, and this many of them.
_SHARE_OF_A_HEAP, _PEOPLE_OF_A_HEAP = 0.01, 3


def code_list(keyword: str, given: Any) -> list[Any]:
    """Returns the values of `missing` or `real`, which may be given as one or as several."""
    if given is None:
        return []
    codes = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    for code in codes:
        if not isinstance(code, str | Real):
            raise ValueError(f"{keyword} takes numbers or words, such as -9999 or 'NA', not {code!r}")
    return [code.item() if isinstance(code, np.generic) else code for code in codes]


def suspects(values: Array, people: Array | None = None) -> list[float]:
    """Returns the values that stand apart at either end. A usual code, or a value that repeats, needs less of a gap.

    `people` says how many each row stands for.
    """
    finite = np.isfinite(values)
    distinct, counts = np.unique(values[finite], return_counts=True)
    if people is not None:
        counts = np.bincount(np.searchsorted(distinct, values[finite]), people[finite])
    lowest = _apart_at_the_start(distinct, counts)
    highest = _apart_at_the_start(distinct[::-1], counts[::-1])
    return sorted({*lowest, *highest, *_lone_negatives(distinct, counts)})


def _apart_at_the_start(distinct: Array, counts: Array) -> list[float]:
    """Returns the first few of these sorted values, if a wide gap follows them."""
    most = min(_MOST_AT_AN_END, len(distinct) - 2)
    for size in range(most, 0, -1):
        outer, rest = distinct[:size], distinct[size:]
        # The other end may have codes too.
        rest = rest[: len(rest) - min(_MOST_AT_AN_END, (len(rest) - 1) // 3)]
        gap, span = abs(rest[0] - outer[-1]), abs(rest[-1] - rest[0])
        spacing = np.abs(np.diff(rest[:11])).mean()
        if all(map(_is_usual_code, outer)):
            is_short = np.abs(outer).min() < 100  # so it may well be an ordinary value
            is_apart = gap > (max(span / 3, 12 * spacing) if is_short else max(span / 10, 3 * spacing))
        else:
            spans = 2 if counts[:size].min() >= _PEOPLE_OF_A_HEAP else 10
            is_apart = counts[size:].sum() >= 20 and gap > max(spans * span, 10 * spacing)
        if is_apart:
            return outer.tolist()
    return []


def _lone_negatives(distinct: Array, counts: Array) -> list[float]:
    """Returns the few negative values of a scale that starts at 0. A -1 is close to that scale, but not on it."""
    negative, scale, on_scale = distinct[distinct < 0], distinct[distinct >= 0], counts[distinct >= 0]
    if len(scale) < _VALUES_OF_A_SCALE or len(negative) > _MOST_AT_AN_END or not all(map(_is_usual_code, negative)):
        return []
    starts_at_zero = on_scale[scale <= scale[-_MOST_AT_AN_END] / 20].sum() >= max(10, on_scale.sum() / 40)
    runs_on = {-2, -1, 0, 1} <= set(distinct[: len(negative) + 2])
    return negative.tolist() if starts_at_zero and not runs_on else []


def _is_usual_code(value: float) -> bool:
    return bool(_USUAL_CODE.fullmatch(f"{value + 0:.12g}"))


def suspect_sizes(values: Array) -> list[float]:
    """Returns the suspects among weights, counts or amounts. These may be 0 or very uneven, so only usual codes are."""
    distinct = np.unique(values[values > 0])
    # Where all the others are equal, they have no spacing to stand apart from.
    is_lone = len(distinct) == 2 and distinct[1] >= 90 * distinct[0]
    return list(filter(_is_usual_code, distinct[1:].tolist() if is_lone else suspects(values[values > 0])))


def require_explained(
    values: Array, apart: Sequence[float], rows: Any, where: str, way_out: str, people: Array | None = None
) -> None:
    """Refuses those of the values that stand `apart` which look like codes, and warns of the others as outliers.

    `rows` has each value's row. In `way_out`, {missing} and {real} stand for the flags that name the values.
    """
    if not apart:
        return
    people = np.ones(len(values)) if people is None else people
    rest = values[np.isfinite(values) & ~np.isin(values, apart)]
    is_scale = len(np.unique(rest)) >= _VALUES_OF_A_SCALE
    likely = [value for value in apart if is_scale or _is_usual_code(value)]
    heap = people[np.isin(values, likely)].sum()
    is_heap = heap >= max(_SHARE_OF_A_HEAP * people.sum(), _PEOPLE_OF_A_HEAP * len(likely), 1)
    # A rare 98 may be a true count, as a rare 9999, -1 or 0 this far from the rest is not.
    is_code = any(_is_usual_code(value) and not 0 < value < 100 for value in apart)
    named = " and ".join(_with_rows(value, np.flatnonzero(values == value), rows) for value in apart)
    others = f", which run from {rest.min():g} to {rest.max():g}" if len(rest) else ""
    flags = {flag: " ".join(f"--{flag} {value:.15g}" for value in apart) for flag in ("missing", "real")}
    found = f"{where}: {named} {'stands' if len(apart) == 1 else 'stand'} apart from the other values{others}"
    if is_heap or is_code:
        raise ValueError(f"{found}, as a code for a missing value does. {way_out.format(**flags)}")
    doubt = "The table is read as it is, though that may be a code for a missing value."
    warnings.warn(f"{found}. {doubt} {way_out.format(**flags)}", stacklevel=2)


def _with_rows(value: float, positions: Array, rows: Any) -> str:
    shown = ", ".join(str(rows[position]) for position in positions[:_ROWS_SHOWN])
    more = f" and {len(positions) - _ROWS_SHOWN:,} more" if len(positions) > _ROWS_SHOWN else ""
    return f"{value:.15g} ({'row' if len(positions) == 1 else 'rows'} {shown}{more})"
