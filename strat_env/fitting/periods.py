"""A table's periods in the order of time: the rows that share a cut-off and, if dates or labels are given, a time."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from strat_env import checks, limits
from strat_env.arrays import Array

# More dates or labels than this are pooled.
_MOST_TIMES = 8
_DAY_FIRST = [f"%d{mark}%m{mark}%{year}" for mark in "/.-" for year in "Yy"]
_MONTH_FIRST = [f"%m{mark}%d{mark}%{year}" for mark in "/-" for year in "Yy"]
_MONTHS = [f"%{month}{mark}%{year}" for month in "bB" for mark in ("-", " ", "") for year in "Yy"]
_UNAMBIGUOUS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y"),
    *(f"%d{mark}%{month}{mark}%{year}" for month in "bB" for mark in ("-", " ", "") for year in "Yy"),
    *("%b %d, %Y", "%B %d, %Y", *_MONTHS),
]
_TIME_OF_DAY = r"[ T:]\d{1,2}:\d\d.*$"
_WRITE_DATES = "Write the periods as dates, such as 2024-03-31, or as numbers."


@dataclass(frozen=True)
class Periods:
    """`of_rows` has each row's period. The next three fields have an entry for each period.

    latest: the periods that stand for the people to come. Several do if their cut-offs were in use side by side.
    is_ordered: false if several cut-offs are mixed through the rows, and nothing says which came last.
    """

    of_rows: Array
    names: list[str]
    cutoffs: Array
    latest: Array
    is_ordered: bool

    @classmethod
    def of(cls, cutoffs: Array, labels: Array | None, groups: Array | None, current: float | None) -> "Periods":
        """The first three have an entry for each row."""
        distinct, faced = np.unique(cutoffs, return_inverse=True)
        checks.count("the number of different cut-offs in the column", len(distinct), limit=limits.PERIODS)
        # Without dates or labels, the order of the rows stands for time.
        ranks, times, names = np.arange(len(faced)), np.zeros(len(faced), dtype=int), [""]
        if labels is not None:
            ranks, times, names = _times(labels)
        codes, pairs = pd.factorize(times * len(distinct) + faced)
        checks.count("the number of periods, counting each cut-off in one apart,", len(pairs), limit=limits.PERIODS)
        own_times, own_cutoffs = pairs // len(distinct), distinct[pairs % len(distinct)]
        order = np.lexsort((pd.Series(ranks).groupby(codes).max(), own_cutoffs == current, own_times))
        of_rows, own_times, own_cutoffs = np.argsort(order)[codes], own_times[order], own_cutoffs[order]

        latest = own_times == own_times[-1]
        rows = latest[of_rows]
        by_group = groups is not None and pd.Series(faced[rows]).groupby(groups[rows]).nunique().max() == 1
        follows = _follow_each_other(of_rows[rows], ranks[rows]) or (labels is None and own_cutoffs[-1] == current)
        if follows and not by_group:
            latest = np.arange(len(pairs)) == len(pairs) - 1
        is_ordered = bool(follows or by_group or labels is not None)
        return cls(of_rows, [names[time] for time in own_times], own_cutoffs, latest, is_ordered)


def _follow_each_other(periods: Array, ranks: Array) -> bool:
    """Tells whether the last of these periods has a stretch at the end to itself, of at least a fifth of its rows."""
    is_last = periods == periods.max()
    return bool(is_last.all() or np.quantile(ranks[is_last], 0.8) > np.quantile(ranks[~is_last], 0.99))


def _times(labels: Array) -> tuple[Array, Array, list[str]]:
    """Returns each row's rank in time and its span of time, and the names of the spans."""
    codes, texts = pd.factorize(labels)
    texts = pd.Index(texts, dtype=object).str.strip().str.replace(_TIME_OF_DAY, "", regex=True)
    merged, texts = pd.factorize(texts)
    codes, dates = merged[codes], _dates(texts)
    ranks = _label_ranks(list(texts), codes) if dates is None else np.unique(dates, return_inverse=True)[1]
    if dates is not None and len(texts) > _MOST_TIMES:
        spans, names = _calendar_spans(dates)
    else:
        each = -(-(ranks.max() + 1) // _MOST_TIMES)
        # They are counted off from the end, so that only the oldest span can be a short one.
        spans = np.unique(-((ranks.max() - ranks) // each), return_inverse=True)[1]
        ordered = pd.Series(texts).iloc[np.argsort(ranks)].groupby(np.sort(spans))
        names = [" to ".join(dict.fromkeys([own.iloc[0], own.iloc[-1]])) for _, own in ordered]
    return ranks[codes], spans[codes], names


def _dates(texts: pd.Index) -> pd.DatetimeIndex | None:
    """Returns the dates if one format reads all the texts. Day and month are never guessed."""

    def read(formats: list[str]) -> pd.DatetimeIndex | None:
        for form in formats:
            if pd.notna(pd.to_datetime(texts[0], format=form, errors="coerce")):
                dates = pd.to_datetime(texts, format=form, errors="coerce")
                if dates.notna().all():
                    return dates
        return None

    compact = ["%Y%m%d"] if texts.str.len().min() == 8 else ["%Y%m"] if texts.str.len().min() == 6 else []
    readings = [dates for dates in map(read, (_DAY_FIRST, _MONTH_FIRST)) if dates is not None]
    if len(readings) < 2:
        return readings[0] if readings else read([*_UNAMBIGUOUS, *compact])
    monthly = [dates for dates in readings if dates.day.nunique() == 1]
    if not monthly:
        raise ValueError(f"the period {texts[0]!r} could have the day or the month first. {_WRITE_DATES}")
    return monthly[0]


def _calendar_spans(dates: pd.DatetimeIndex) -> tuple[Array, list[str]]:
    """Pools the dates by the shortest of months, quarters, half-years and years that leaves few enough spans."""
    months = (12 * dates.year + dates.month - 1).to_numpy()
    length = next(n for n in (1, 3, 6, *range(12, 12_000, 12)) if len(np.unique(months // n)) <= _MOST_TIMES)
    spans = np.unique(months // length, return_inverse=True)[1]
    ends = pd.Series(dates).groupby(spans).agg(["min", "max"])
    return spans, [" to ".join(dict.fromkeys(f"{end:%b %Y}" for end in own)) for own in ends.itertuples(index=False)]


def _label_ranks(texts: list[str], codes: Array) -> Array:
    """Labels go by their numbers, with a year first. Without numbers that tell, they go as they come in the rows."""
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce")
    if numbers.notna().all():
        return np.unique(numbers, return_inverse=True)[1]
    if len({re.sub(r"\d+", "0", text.lower()) for text in texts}) == 1:
        parts = [re.findall(r"\d+", text) for text in texts]
        lengths = [min(map(len, column)) for column in zip(*parts, strict=True)]
        if lengths:
            keys = np.array(parts, dtype=float)[:, np.argsort(-np.array(lengths), kind="stable")]
            return np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    if np.count_nonzero(np.diff(codes)) >= len(texts):
        raise ValueError(
            f"nothing tells the order of periods such as {texts[0]!r} and {texts[1]!r}. {_WRITE_DATES} Or sort the "
            "rows with the oldest first."
        )
    return np.arange(len(texts))
