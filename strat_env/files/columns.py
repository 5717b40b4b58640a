"""A table's cells as numbers, labels and names. Every error names the row, the column and the way out."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.files.names import cell_text, plain

_YES = frozenset(["1", "true", "yes", "y", "wahr", "ja", "vrai", "oui"])
_NO = frozenset(["0", "false", "no", "n", "falsch", "nein", "faux", "non"])
# Pairs whose second is plainly the good outcome. Beside 0, a -1 or an F would be a third label.
_PLAIN_PAIRS = (("0", "1"), ("-1", "1"), ("f", "t"))
_MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"])
_FIX = "Fill it in, or remove that row."


def _number_pattern(decimal: str) -> str:
    """Thousands may be set off by the other mark, by spaces or by apostrophes."""
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?%?"


def position_of(name: Any, header: Sequence[str]) -> list[int]:
    """Where a name is in a header: as typed, or else in any case and spacing."""
    exact = [at for at, title in enumerate(header) if title == str(name)]
    return exact or [at for at, title in enumerate(header) if plain(title) == plain(name)]


class Columns:
    """`cells` has a column for each position of `header` that was read, and each row's number as its index.

    `likely_decimal` is the decimal mark that goes with the file's delimiter, where one does.
    """

    def __init__(
        self,
        header: Sequence[str],
        cells: pd.DataFrame,
        source: str,
        decimal: str | None = None,
        likely_decimal: str | None = ".",
    ) -> None:
        self._titles = [str(title).strip() for title in header]
        self.header = [title for title in self._titles if title]
        self.rows = len(cells)
        if not self.rows:
            raise ValueError(f"{source} has no rows")
        checks.count(f"the number of rows in {source}", self.rows, limit=limits.ROWS)
        self._cells, self._source = cells, source
        self._decimal, self._likely_decimal = decimal, likely_decimal

    @classmethod
    def of_frame(cls, frame: Any) -> "Columns":
        if not isinstance(frame, pd.DataFrame):
            raise ValueError(f"expected a pandas data frame, not {type(frame).__name__}")
        return cls(list(frame.columns), frame.set_axis(range(frame.shape[1]), axis=1), "the table")

    @property
    def unnamed(self) -> list[int]:
        """The columns, counted from 1, that were read and hold something but have no title."""
        blank = [at for at in self._cells if not self._titles[at]]
        return [at + 1 for at in blank if self._cells[at].astype(str).str.strip().any()]

    def _position(self, name: Any) -> int:
        found = position_of(name, self._titles)
        if not found:
            raise ValueError(f"{self._source}: {checks.unknown('column', name, self.header)}")
        if len(found) > 1:
            raise ValueError(f"{self._source} has {len(found)} columns named {name!r}: rename all but one")
        return found[0]

    def find(self, name: Any) -> str:
        """The column's title as the table has it."""
        return self._titles[self._position(name)]

    def _refuse(self, name: Any, column: pd.Series, bad: Any, problem: str, way_out: str) -> None:
        rows = np.flatnonzero(np.asarray(bad, dtype=bool))
        if len(rows):
            value, others = (
                column.iloc[rows[0]],
                f" ({len(rows):,} rows are like it)" if len(rows) > 1 else "",
            )
            shown = "the cell" if pd.isna(value) or value == "" else repr(str(value)[:60])
            raise ValueError(
                f"{self._source}, row {column.index[rows[0]]}, column {self.find(name)!r}: "
                f"{shown} {problem}{others}. {way_out}"
            )

    def _filled(self, name: Any) -> pd.Series:
        column = self._cells[self._position(name)]
        self._refuse(name, column, column.isna(), "is empty", _FIX)
        return column

    def numbers(self, name: Any, *, at_least: float | None = None, hint: str = "") -> Array:
        column = self._filled(name)
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(dtype=float)
        elif column.dtype == object:
            # In a spreadsheet some cells are numbers and others text.
            is_number = np.fromiter((isinstance(cell, int | float) for cell in column), bool, len(column))
            values = np.empty(len(column))
            values[is_number] = column[is_number].to_numpy(dtype=float)
            values[~is_number] = self._parse(name, column[~is_number], hint)
        else:
            values = self._parse(name, column, hint)
        self._refuse(name, column, ~np.isfinite(values), "is not a finite number", _FIX)
        if at_least is not None:
            self._refuse(name, column, values < at_least, f"is below {at_least:g}", "Correct it, or remove that row.")
        return values

    def _parse(self, name: Any, column: pd.Series, hint: str) -> Array:
        text = column.astype("string[pyarrow]").str.strip()
        if text.str.fullmatch(r"-?\d+").all():
            return _as_floats(text)
        if text.str.fullmatch("true|false", case=False).all():
            return np.array(text.str.lower() == "true", dtype=float)
        wide = text.str.contains("[\uff01-\uff5e]")  # only full-width cells: NFKC would make 102 of 10²
        text[wide] = text[wide].str.normalize("NFKC")
        text = text.str.replace("−", "-", regex=False).str.replace("[\u00a0\u202f\u2009]", " ", regex=True)
        text = text.str.replace(" *[$€£¥] *", "", regex=True).str.replace(" %", "%", regex=False).str.strip()
        text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)  # as accountants write a negative number
        fits = {mark: text.str.fullmatch(_number_pattern(mark)).to_numpy(dtype=bool) for mark in self._decimal or ".,"}
        usable = [mark for mark in fits if fits[mark].all()]
        if not usable:
            self._refuse(name, column, text == "", "is empty", _FIX)
            unreadable = ~np.any(list(fits.values()), axis=0)
            self._refuse(name, column, unreadable, "is not a number", f"Correct it, or remove that row.{hint}")
            usual = max(fits, key=lambda mark: fits[mark].sum())
            self._refuse(name, column, ~fits[usual], f"does not use the decimal mark {usual!r}", "Use one throughout.")
        if len(usable) == 2:
            likely = self._likely_decimal if self._agrees_with_likely_decimal(text) else None
            unclear = text.str.contains({".": ",", ",": r"\.", None: "[.,]"}[likely])
            way_out = 'Say which the decimal mark is, with decimal = "." or "," (--decimal).'
            self._refuse(name, column, unclear, "may have a decimal mark or a thousands mark", way_out)
            usable = [likely or "."]
        percent = text.str.endswith("%").to_numpy(dtype=bool)
        if percent.any():
            self._refuse(name, column, ~percent & (text != "0"), "has no % sign, as others do", "Use one scale.")
        digits = text.str.replace("[, '’%+]" if usable[0] == "." else "[. '’%+]", "", regex=True)
        return _as_floats(digits.str.replace(",", ".", regex=False)) / np.where(percent, 100, 1)

    def _agrees_with_likely_decimal(self, text: pd.Series) -> bool:
        """For a column in which every mark is as in 1.234. It does not beside 987, nor beside another
        column that has the other decimal mark."""
        other = r"\." if self._likely_decimal == "," else ","
        tops = self._cells.head(1000).astype(str)
        elsewhere = any(tops[at].str.fullmatch(rf" *-?\d+{other}(?:\d\d?|\d{{4,}}) *").any() for at in tops)
        return not (elsewhere or text.str.fullmatch(r"-?\d{3}").any())

    def _distinct(self, name: Any) -> tuple[pd.Series, Array, list[Any]]:
        column = self._filled(name)
        codes, values = pd.factorize(column)
        return column, codes, list(values)

    def labels(self, name: Any, positive: Any = None) -> Array:
        """1 where the cell says `positive`, or else says yes, true or 1."""
        column, codes, values = self._distinct(name)
        words = np.array([_label_word(value) for value in values[:1000]], dtype=object)
        where = f"{self._source}, column {self.find(name)!r}"
        if len(values) > 1000:
            raise ValueError(f"{where} has {len(values):,} different values, but a label has two")
        wanted = None if positive is None else _label_word(positive)
        missing = [word in _MISSING and word != wanted for word in words]
        self._refuse(name, column, np.array(missing)[codes], "is missing", _FIX)
        by_frequency = list(pd.Series(np.bincount(codes)).groupby(words).sum().sort_values(ascending=False).index)
        if len(by_frequency) == 1:
            raise ValueError(f"{where} has one label only, {str(values[0])!r}, and both are needed")
        self._refuse(
            name,
            column,
            ~np.isin(words, by_frequency[:2])[codes],
            "is a third label",
            "Recode it, or remove that row.",
        )
        shown = " and ".join(repr(str(values[list(words).index(word)]).strip()) for word in by_frequency)
        wanted = wanted or next((pair[1] for pair in _PLAIN_PAIRS if set(pair) == set(by_frequency)), None)
        if wanted is None:
            raise ValueError(
                f"{where} has the labels {shown}: say which is the good outcome, with positive_label (--positive-label)"
            )
        if wanted not in by_frequency:
            raise ValueError(f"{where} has the labels {shown}, and positive_label {positive!r} is neither")
        return np.asarray(words == wanted, dtype=np.int8)[codes]

    def names(self, name: Any) -> Array:
        """Spellings that differ in case or spaces alone are one name, spelt as most rows have it."""
        column, codes, values = self._distinct(name)
        texts = [_tidy(cell_text(one)) for one in values]
        self._refuse(name, column, np.array([not text for text in texts])[codes], "is empty", _FIX)
        spelling: dict[str, str] = {}
        for at in np.argsort(-np.bincount(codes), kind="stable"):
            spelling.setdefault(texts[at].casefold(), texts[at])
        checks.count(f"the number of groups in column {self.find(name)!r}", len(spelling), limit=limits.GROUPS)
        return np.array([spelling[text.casefold()] for text in texts], dtype=object)[codes]


def _as_floats(text: pd.Series) -> Array:
    return np.array(text.astype("float64[pyarrow]").to_numpy(dtype=float))


def _tidy(value: Any) -> str:
    return unicodedata.normalize("NFC", " ".join(str(value).split()))


def _label_word(value: Any) -> str:
    word = re.sub(r"^(-?\d+)[.,]0*$", r"\1", _tidy(value).casefold())
    return "1" if word in _YES else "0" if word in _NO else word
