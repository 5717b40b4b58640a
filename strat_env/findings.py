"""What a command found, as one value. The terminal, the JSON and the page are three views of it."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple


class Table(NamedTuple):
    """Cells of text. The first cell of a row names it."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class KeyFigure(NamedTuple):
    """A figure that the page shows large, with a short note under it."""

    name: str
    value: str
    note: str = ""


class Plot(NamedTuple):
    """A picture for the page. `draw` returns SVG, and is called only if a page is written."""

    description: str
    draw: Callable[[], bytes]


@dataclass(frozen=True)
class Section:
    """Sentences and a table under a title.

    Only the page has the `plots` and the `caption`, which is small print. It folds a `technical` section away.
    """

    title: str
    sentences: Sequence[str] = ()
    table: Table | None = None
    plots: Sequence[Plot] = ()
    caption: str = ""
    technical: bool = False


@dataclass(frozen=True, kw_only=True)
class Findings:
    """A result in words, tables and plain data.

    headline: the answer, in one sentence. The `summary` carries on from it.
    assumptions: what the answer rests on, as sentences.
    glossary: the page's terms. Each meaning carries on from its term.
    data: the fields of the JSON, to which `to_dict` adds the warnings.
    """

    headline: str
    summary: Sequence[str] = ()
    key_figures: Sequence[KeyFigure] = ()
    sections: Sequence[Section] = ()
    assumptions: Sequence[str] = ()
    glossary: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    data: Mapping[str, Any] = field(default_factory=dict)

    def extended(self, **parts: Any) -> "Findings":
        """Returns these findings with more of each named part, after what it has already."""
        joined = {
            name: {**getattr(self, name), **more} if isinstance(more, Mapping) else [*getattr(self, name), *more]
            for name, more in parts.items()
        }
        return replace(self, **joined)  # type: ignore[arg-type]

    def to_dict(self) -> dict[str, Any]:
        return {**self.data, "warnings": list(self.warnings)}


def with_warnings(find: Callable[[], Findings]) -> Findings:
    """Calls `find`, and returns its findings with every warning that was given on the way."""
    with recorded_warnings() as messages:
        findings = find()
    return replace(findings, warnings=list(dict.fromkeys([*messages, *findings.warnings])))


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Yields a list that, when the block ends, holds the text of each `UserWarning` that it gave.

    The list is whole whatever the warning filters say. Each warning is then given once, under those filters.
    """
    messages: list[str] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield messages
    finally:
        for text, warning in {str(warning.message): warning for warning in caught}.items():
            if issubclass(warning.category, UserWarning):
                messages.append(text)
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)


def as_sentence(warning: str) -> str:
    """Capitalises a warning for a page, unless it starts with the name of a file."""
    return warning[:1].upper() + warning[1:] if warning.split(" ")[0].isalpha() else warning


def number(value: float, decimals: int = 4) -> str:
    """Writes a figure with this many decimals. NaN is left blank, and zero has no sign."""
    return "" if math.isnan(value) else f"{round(value, decimals) + 0.0:.{decimals}f}"
