"""A table's cells as numbers, labels and names. Every error names the row, the column and the way out."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.files.codes import code_list, require_explained, suspect_sizes, suspects
from strat_env.files.names import cell_text, folded, position_of
from strat_env.files.numbers import FILL_IN, Notation
from strat_env.files.rows import as_written
from strat_env.files.text import as_text

_YES = frozenset(["1", "true", "yes", "y", "wahr", "ja", "vrai", "oui"])
_NO = frozenset(["0", "false", "no", "n", "falsch", "nein", "faux", "non"])
# Pairs whose second is plainly the good outcome. Beside 0, a -1 or an F would be a third label.
_PLAIN_PAIRS = (("0", "1"), ("-1", "1"), ("f", "t"))
_MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"])
# A spreadsheet's errors in any language, such as #REF! or #WERT!.
_ERROR = r"#[^ ]+[!?]|#n/a|#nv|err:\d+"
_TOTAL = r"((grand|sub)[ -]?)?totals?|.+ total|sum|summe|gesamt(summe|ergebnis)?|insgesamt|totale|totaal|somme"
_AVERAGE = r"average|mean|mittelwert|moyenne"
_NAME_IT = " If it stands for a missing value, name it with missing (--missing)."
_KEEP_IT = "To keep it as a true value, name it with real ({real})."
_SAY_WHICH = f"If it is such a code, name it with missing ({{missing}}). {_KEEP_IT}"
_IF_PEOPLE = "Remove that row. If it does stand for people, name that cell's value with real (--real)."


def caption_columns(header: Sequence[str]) -> list[int]:
    """Returns the positions at which a row's caption may stand: the first column, and the first that has a title."""
    titled = [at for at, title in enumerate(header) if title]
    return sorted({0, titled[0]}) if titled else []


class Columns:
    """The columns of a table, which are read on demand.

    cells: a column for each position of `header` that was loaded, with each row's number as its index.
    likely_decimal: the decimal mark that goes with the file's delimiter, where one does.
    missing, real: the values that the user has named as codes for a missing value, and as true values.
    """

    def __init__(
        self,
        header: Sequence[str],
        cells: pd.DataFrame,
        source: str,
        likely_decimal: str | None = ".",
        *,
        decimal: str | None = None,
        missing: Any = (),
        real: Any = (),
    ) -> None:
        self._titles = [str(title).strip() for title in header]
        self.header = [title for title in self._titles if title]
        if not len(cells):
            raise ValueError(f"{source} has no rows")
        checks.count(f"the number of rows in {source}", len(cells), limit=limits.ROWS)
        if decimal is not None:
            checks.choice("decimal mark", decimal, [".", ","])
        self._source, self._notation = source, Notation(decimal, likely_decimal, cells.head(1000))
        self._codes = [folded(code) for code in code_list("missing", missing)]
        self._real = [folded(value) for value in code_list("real", real)]
        if both := set(self._codes) & set(self._real):
            raise ValueError(f"{min(both)} is named both as missing (--missing) and as real (--real): choose one")
        for position in caption_columns(self._titles):
            cells = self._without_totals(cells, cells[position])
        self._cells = cells
        self._kept: slice | Array = slice(None)
        self._checked: dict[int, pd.Series] = {}  # shared with the parts that `only` makes

    @classmethod
    def of_frame(cls, frame: Any, **options: Any) -> "Columns":
        """The options are `decimal`, `missing` and `real`."""
        if not isinstance(frame, pd.DataFrame):
            raise ValueError(f"expected a pandas data frame, not {type(frame).__name__}")
        return cls(list(frame.columns), frame.set_axis(range(frame.shape[1]), axis=1), "the table", **options)

    def _without_totals(self, cells: pd.DataFrame, captions: pd.Series) -> pd.DataFrame:
        """Refuses rows whose caption calls them totals. Those with a user's code for a missing value are dropped."""
        if cells.empty or not pd.api.types.infer_dtype(captions).startswith(("string", "mixed", "categorical")):
            return cells
        words = _lower_case(captions if pd.api.types.is_string_dtype(captions) else captions.map(str))
        is_total = np.array(words.str.fullmatch(f"({_TOTAL}) ?:?"), dtype=bool)
        is_total[-1] |= bool(re.fullmatch(_AVERAGE, words.iloc[-1])) and (words == words.iloc[-1]).sum() == 1
        is_total &= ~words.isin(self._real).to_numpy(dtype=bool)
        if not is_total.any():
            return cells
        has_code = cells[is_total].map(folded).isin(self._codes).any(axis=1)
        self._refuse(captions[is_total], ~has_code, "marks a row of totals, which is not people", _IF_PEOPLE)
        return cells[~is_total]

    @property
    def rows(self) -> int:
        return len(self._cells) if isinstance(self._kept, slice) else len(self._kept)

    def only(self, kept: Array) -> "Columns":
        """Returns these rows, under the numbers that they had."""
        part = copy(self)
        if not kept.all():
            part._kept = np.arange(len(self._cells))[self._kept][kept]
        return part

    @property
    def unnamed(self) -> list[int]:
        """The columns, counted from 1, that were loaded and hold something but have no title."""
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
        """Returns the column's title as the table has it."""
        return self._titles[self._position(name)]

    def _where(self, name: Any) -> str:
        return f"{self._source}, column {self.find(name)!r}"

    def _refuse(self, column: pd.Series, bad: Any, problem: str, way_out: str) -> None:
        rows = np.flatnonzero(np.asarray(bad, dtype=bool))
        if not len(rows):
            return
        value = column.iloc[rows[0]]
        is_blank = pd.api.types.is_scalar(value) and (pd.isna(value) or value == "")
        shown = "the cell" if is_blank else repr(cell_text(value)[:60])
        others = f" ({len(rows):,} rows are like it, the last being row {column.index[rows[-1]]})"
        raise ValueError(
            f"{self._source}, row {column.index[rows[0]]}, column {self._titles[column.name] or column.name + 1!r}: "
            f"{shown} {problem}{others if len(rows) > 1 else ''}. {way_out}"
        )

    def refuse(self, name: Any, bad: Array, problem: str, way_out: str) -> None:
        """Raises an error that names the first bad row, if there is one."""
        self._refuse(self._column(name), bad, problem, way_out)

    def _column(self, name: Any) -> pd.Series:
        position = self._position(name)
        if position not in self._checked:
            self._checked[position] = self._plain_cells(self._cells[position])
        return self._checked[position].iloc[self._kept]

    def _plain_cells(self, column: pd.Series) -> pd.Series:
        """Returns a column of numbers and text, whatever types a database gave it. Error cells are refused."""
        if column.dtype.kind not in "biuf" and not isinstance(column.dtype, pd.StringDtype):
            column = column.astype(object)
            kind = pd.api.types.infer_dtype(column)
            if kind == "decimal":
                column = column.astype(float)
            elif kind == "bytes":
                column = column.map({cell: as_text(self._source, cell) for cell in column.dropna().unique()})
            elif kind.startswith("mixed"):
                self._refuse(column, column.map(pd.api.types.is_list_like), "holds a list", "Give each cell one value.")
        if not pd.api.types.is_numeric_dtype(column):
            words = _lower_case(column)
            is_error = words.str.fullmatch(_ERROR) & ~words.isin([*self._codes, *self._real])
            way_out = f"Repair the formula, and save the sheet from a program that calculates it.{_NAME_IT}"
            self._refuse(column, is_error, "is a spreadsheet's error, not a value", way_out)
        return column

    def _says(self, name: Any, words: Collection[str]) -> Array:
        """Returns where a cell is one of these words. A data frame's NaN may have been any word for a missing value."""
        column = self._column(name)
        blank = column.isna().to_numpy()
        found = blank & bool(_MISSING.intersection(words))
        if pd.api.types.is_numeric_dtype(column):
            return found
        return found | (_lower_case(column).isin(list(words)).to_numpy(dtype=bool) & ~blank)

    def is_coded(self, name: Any, *, whole: bool = False) -> Array:
        """Returns where a cell has one of the user's codes for a missing value, however the number is written."""
        if not self._codes:
            return np.zeros(self.rows, dtype=bool)
        found = self._says(name, self._codes)
        rest = ~found & ~self._says(name, _MISSING)
        with suppress(ValueError):  # a column of words, or a fault that reading the column will name
            found[rest] = np.isin(self.only(rest).numbers(name, whole=whole), _numbers_among(self._codes))
        return found

    def _lacks_size(self, name: Any) -> Array:
        """Returns where a weight, count or amount is a code. A code for the scores, such as 999, may be a true size."""
        coded = self.is_coded(name, whole=True)
        if not coded.any():
            return coded
        words = [code for code in self._codes if not re.fullmatch(r"[-+.,\d]*\d", code)]
        values = self._given(name, ~self._says(name, [*_MISSING, *words]), whole=True)
        return coded & (~(values >= 0) | np.isin(values, [*suspects(values[values > 0]), *suspect_sizes(values)]))

    def complete(self, names: Sequence[Any], sizes: Sequence[Any] = ()) -> Array:
        """Returns where none of these columns has one of the user's codes. `sizes` are columns of weights or counts."""
        coded = np.any([*map(self.is_coded, names), *map(self._lacks_size, sizes)], axis=0)
        if coded.all():
            raise ValueError(f"every row of {self._source} has one of the codes for a missing value, {self._codes}")
        return np.asarray(~coded)

    def is_unknown_by_code(self, name: Any, positive: Any) -> Array:
        """Returns where an outcome is unknown, and the user has named its code."""
        unknown, (indices, values) = np.isnan(self.outcomes(name, positive)), self._distinct(name)
        codes = set(map(_label_word, self._codes))
        if codes & _MISSING:
            codes.add("")
        return np.asarray(unknown & np.array([_label_word(value) in codes for value in values])[indices])

    def numbers(self, name: Any, *, whole: bool = False, hint: str = "") -> Array:
        """Returns a finite number for each row. `hint` is added to the way out of an error."""
        column = self._column(name)
        self._refuse(column, column.isna(), "is empty", FILL_IN + hint)
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", column.dtype))
        else:
            # In a spreadsheet some cells are numbers and others text.
            values, is_number = np.empty(len(column)), np.zeros(len(column), dtype=bool)
            if column.dtype == object:
                is_number[:] = [isinstance(cell, int | float) for cell in column]
                values[is_number] = column[is_number].to_numpy(dtype=float)
            text = column[~is_number]
            values[~is_number] = self._notation.parse(text, partial(self._refuse, text), hint, whole=whole)
        values = as_written(values)
        self._refuse(column, ~np.isfinite(values), "is not a finite number", FILL_IN)
        self._refuse(column, np.abs(values) > checks.LARGEST, "is too large to compute with", f"Check its units.{hint}")
        return values

    def _given(self, name: Any, given: Array, **options: Any) -> Array:
        values = np.full(self.rows, np.nan)
        values[given] = self.only(given).numbers(name, **options)
        return values

    def _require_explained(
        self, name: Any, values: Array, apart: list[float], way_out: str, people: Array | None = None
    ) -> None:
        unexplained = [value for value in apart if value not in _numbers_among(self._real)]
        require_explained(values, unexplained, self._column(name).index, self._where(name), way_out, people)

    def measurements(self, name: Any, *, people: Array | None = None, hint: str = "") -> Array:
        """Returns scores or features, and refuses an unexplained code. `people` is how many each row stands for."""
        values = self.numbers(name, hint=_NAME_IT + hint)
        self._require_explained(name, values, suspects(values, people), _SAY_WHICH, people)
        return values

    def weights(self, name: Any, *, whole: bool = False) -> Array:
        values = self.numbers(name, whole=whole, hint=_NAME_IT)
        self.refuse(name, values < 0, "is below 0, and cannot be negative", "Correct it." + _NAME_IT)
        # Among a few rows, or amid the others, one may match the rest by chance.
        is_total = np.isclose(values, values.sum() - values, rtol=1e-3 if (values % 1).any() else 1e-12, atol=0)
        is_total &= (np.count_nonzero(values) > 4) & ~np.isin(values, _numbers_among(self._real))
        is_total[1:-1] = False
        self.refuse(name, is_total, "is the sum of all other rows, as in a row of totals", _IF_PEOPLE)
        self._require_explained(name, values, suspect_sizes(values), _SAY_WHICH)
        return values

    def counts(self, name: Any) -> Array:
        values = self.weights(name, whole=True)
        self.refuse(name, values % 1 != 0, "is not a whole count", "If these are weights, use weight (--weight).")
        if not 0 < values.sum() <= limits.SAMPLE_SIZE:
            raise ValueError(
                f"{self._source}: the counts in column {self.find(name)!r} sum to {values.sum():g}, "
                f"but must sum to between 1 and {limits.SAMPLE_SIZE:,}"
            )
        return values

    def numbers_or_nan(self, name: Any) -> Array:
        """Returns NaN where a cell is empty or missing. Here 0 is a number, also if it is a code among the scores."""
        given = ~self._says(name, _MISSING)
        part = self.only(given)
        part._codes = [code for code in self._codes if code != "0"]
        given[given] = ~part.is_coded(name)
        return self._given(name, given)

    def amounts(self, name: Any, needed: Array) -> Array:
        """Returns amounts of money. A row may lack one unless it is `needed`."""
        values = self._given(name, ~self._says(name, _MISSING) & ~self._lacks_size(name))
        self.refuse(name, needed & (values < 0), "is negative", "Give gains and losses alike as amounts of 0 or more.")
        self.refuse(name, needed & np.isnan(values), "is no amount", "Give that row its amount.")
        used = np.where(needed, values, np.nan)
        self._require_explained(
            name, used, suspect_sizes(used), f"If it is such a code, give those rows amounts. {_KEEP_IT}"
        )
        return np.where(values < 0, np.nan, values)

    def _distinct(self, name: Any) -> tuple[Array, list[Any]]:
        """Returns each row's index among the column's different values, and those values."""
        indices, values = pd.factorize(self._column(name), use_na_sentinel=False)
        return indices, ["" if pd.isna(value) else value for value in values]

    def outcomes(self, name: Any, positive: Any = None) -> Array:
        """Returns 1 where the cell says `positive`, or else yes, true or 1, and NaN where the outcome is unknown."""
        indices, values = self._distinct(name)
        where = self._where(name)
        if len(values) > 1000:
            raise ValueError(f"{where} has {len(values):,} different values, but a label has two")
        words = np.array([_label_word(value) for value in values], dtype=object)
        wanted = None if positive is None else _label_word(positive)
        by_frequency = pd.Series(np.bincount(indices)).groupby(words).sum().sort_values(ascending=False).index
        known = [word for word in by_frequency if word not in _MISSING or word == wanted]
        for code in map(_label_word, self._codes):
            # A code for the scores, such as 0 or -1, may be a label here.
            if code in known and len(known) > 2 and code not in ("0", "1"):
                known.remove(code)
        if len(known) < 2:
            only = f"one label only, {str(values[list(words).index(known[0])])!r}," if known else "no known outcome,"
            raise ValueError(f"{where} has {only} and both labels are needed")
        plain_pair = next((pair for pair in _PLAIN_PAIRS if set(pair) <= set(known)), None)
        pair = plain_pair or known[:2]
        way_out = "Correct it. If it stands for an unknown outcome, name it with missing (--missing)."
        self.refuse(name, (np.isin(words, known) & ~np.isin(words, pair))[indices], "is a third label", way_out)
        shown = " and ".join(repr(str(values[list(words).index(word)]).strip()) for word in known)
        wanted = wanted or (plain_pair[1] if plain_pair else None)
        if wanted is None:
            raise ValueError(
                f"{where} has the labels {shown}: say which is the good outcome, with positive_label (--positive-label)"
            )
        if wanted not in known:
            raise ValueError(f"{where} has the labels {shown}, and positive_label {positive!r} is neither")
        return np.where(np.isin(words, known), words == wanted, np.nan)[indices]

    def is_blank(self, name: Any) -> Array:
        """Returns where a cell is empty, or has a word such as NA or one of the user's codes for a missing value."""
        return self._says(name, _MISSING) | self.is_coded(name)

    def texts(self, name: Any) -> Array:
        """Returns each cell as text, with dates in the ISO form, and "" for an empty cell.

        Spellings that differ in case, width or spaces alone are one text, spelt as most rows have it.
        """
        indices, texts = self._distinct_texts(name)
        return np.array(texts, dtype=object)[indices]

    def _distinct_texts(self, name: Any) -> tuple[Array, list[str]]:
        indices, values = self._distinct(name)
        keys = [folded(value).casefold() for value in values]
        spelling: dict[str, str] = {}
        for at in np.argsort(-np.bincount(indices), kind="stable"):
            spelling.setdefault(keys[at], cell_text(values[at]))
        return indices, [spelling[key] for key in keys]

    def names(self, name: Any) -> Array:
        """Returns the name of each row's group."""
        indices, texts = self._distinct_texts(name)
        checks.count(f"the number of groups in column {self.find(name)!r}", len(set(texts)), limit=limits.GROUPS)
        names = np.array(texts, dtype=object)
        if "" in self._codes:
            names[names == ""] = "missing"
        way_out = "Fill it in, or make such rows a group of their own with missing (--missing '')."
        self.refuse(name, (names == "")[indices], "is empty", way_out)
        is_total = np.array(
            [bool(re.fullmatch(_TOTAL, word)) and word not in self._real for word in map(folded, names)]
        )
        self.refuse(name, is_total[indices], "marks a row of totals, which is not people", _IF_PEOPLE)
        return names[indices]

    def crossed_names(self, names: Sequence[Any]) -> Array:
        """Returns each row's names in these columns as one name, such as "f, south"."""
        first, *others = (self.names(name) for name in dict.fromkeys(map(self.find, names)))
        for other in others:
            (left, left_names), (right, right_names) = pd.factorize(first), pd.factorize(other)
            pairs, indices = np.unique(left * len(right_names) + right, return_inverse=True)
            checks.count(f"the number of groups in the columns {list(names)}", len(pairs), limit=limits.GROUPS)
            joined = [
                f"{left_names[pair // len(right_names)]}, {right_names[pair % len(right_names)]}" for pair in pairs
            ]
            if len(set(joined)) < len(joined):
                raise ValueError(f"crossing the columns {list(names)} gives two groups one name: {sorted(joined)}")
            first = np.array(joined, dtype=object)[indices]
        return first


def _lower_case(column: pd.Series) -> pd.Series:
    return column.astype("string[pyarrow]").fillna("").str.strip().str.lower()


def _numbers_among(words: Sequence[str]) -> list[float]:
    return pd.to_numeric(pd.Series([word.replace(",", ".") for word in words]), errors="coerce").dropna().tolist()


def _label_word(value: Any) -> str:
    word = re.sub(r"^(-?\d+)[.,]0*$", r"\1", folded(value).casefold())
    return "1" if word in _YES else "0" if word in _NO else word
