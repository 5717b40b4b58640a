"""Numbers as people write them: with either decimal mark, thousands marks, currency signs or as percentages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from strat_env.arrays import Array
from strat_env.files.names import ascii_forms

# From where the cells are bad, what is wrong with them and the way out, it raises an error if any is bad.
Refuse = Callable[[Any, str, str], None]
FILL_IN = "Fill it in, or remove that row."
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Notation:
    """What is known of a table's decimal mark: the one that the user `stated`, and the `likely` one for its delimiter.

    `first_rows` may show it too.
    """

    stated: str | None
    likely: str | None
    first_rows: pd.DataFrame

    def parse(self, cells: pd.Series, refuse: Refuse, hint: str, *, whole: bool) -> Array:
        """Returns the cells' numbers. If they are known to be `whole`, a mark as in 1,124 sets off thousands."""
        text = cells.astype("string[pyarrow]").str.strip()
        if text.str.fullmatch("-?[0-9]+").all():
            return _as_floats(text)
        if text.str.fullmatch("true|false", case=False).all():
            return np.array(text.str.lower() == "true", dtype=float)
        foreign = text.str.contains("[^ -~]")
        text[foreign] = text[foreign].str.translate(ascii_forms())
        text = text.str.replace(" *[$€£¥] *", "", regex=True).str.replace(" %", "%", regex=False).str.strip()
        text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)  # as accountants write a negative number
        fits = {mark: text.str.fullmatch(_pattern(mark)).to_numpy(dtype=bool) for mark in self.stated or ".,"}
        usable = [mark for mark in fits if fits[mark].all()]
        if not usable:
            refuse(text == "", "is empty", FILL_IN + hint)
            refuse(~np.any(list(fits.values()), axis=0), "is not a number", f"Correct it, or remove that row.{hint}")
            usual = max(fits, key=lambda mark: fits[mark].sum())
            refuse(~fits[usual], f"does not use the decimal mark {usual!r}", "Use one throughout.")
        decimal = usable[0] if len(usable) == 1 else self._decimal_where_both_fit(text, refuse, whole)
        percent = text.str.endswith("%").to_numpy(dtype=bool)
        if percent.any():
            refuse(~percent & (text != "0"), "has no % sign, as others do", "Use one scale.")
        digits = text.str.replace(f"[{_OTHER_MARK[decimal]} '’%+]", "", regex=True).str.replace(",", ".", regex=False)
        return _as_floats(digits) / np.where(percent, 100, 1)

    def _decimal_where_both_fit(self, text: pd.Series, refuse: Refuse, whole: bool) -> str:
        """Returns the decimal mark of a column whose marks are all as in 1.234, or refuses to guess it."""
        marked = text.str.contains("[.,]")
        if not marked.any():
            return "."
        mark = "." if "." in text[marked].iloc[0] else ","
        if mark != self.likely and self._shown == self.likely:
            return _OTHER_MARK[mark]
        # The likely mark is not a decimal one beside 987, nor beside a column that has the other.
        if mark == self.likely and not (_OTHER_MARK[mark] in self._shown or text.str.fullmatch(r"-?\d{3}").any()):
            return mark
        if whole and not text.str.endswith(f"{mark}000").all():
            return _OTHER_MARK[mark]
        way_out = 'Say which the decimal mark is, with decimal = "." or "," (--decimal).'
        refuse(marked, "may have a decimal mark or a thousands mark", way_out)
        return mark

    @cached_property
    def _shown(self) -> str:
        """The marks that some column's text uses for decimals beyond doubt."""
        texts = pd.Series([cell for cell in self.first_rows.to_numpy().flat if isinstance(cell, str)], dtype=str)
        return "".join(mark for mark in ".," if texts.str.fullmatch(rf" *-?\d+[{mark}](?:\d\d?|\d{{4,}}) *").any())


def _pattern(decimal: str) -> str:
    """Matches a number. Thousands may be set off by the other mark, by spaces or by apostrophes."""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]} '’]\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?%?"


def _as_floats(text: pd.Series) -> Array:
    return np.array(text.astype("float64[pyarrow]").to_numpy(dtype=float))
