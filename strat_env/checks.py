"""Checks of users' values. Each raises a ValueError that names the value and what it should be."""

import difflib
import math
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

# Products of larger numbers, or of smaller positive ones, would overflow or vanish.
LARGEST = 1e100


def number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> float:
    """Returns a finite number within these bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    found = float(value)
    if abs(found) > LARGEST or (above == 0 and 0 < found < 1 / LARGEST):
        size = "large" if abs(found) > 1 else "small"
        raise ValueError(f"{name}, {found:g}, is too {size} to compute with: check its units")
    if above is not None and found <= above:
        raise ValueError(f"{name} must be above {above:g}, not {found:g}")
    if at_least is not None and found < at_least:
        raise ValueError(f"{name} must be at least {at_least:g}, not {found:g}")
    if at_most is not None and found > at_most:
        raise ValueError(f"{name} must be at most {at_most:g}, not {found:g}")
    if below is not None and found >= below:
        raise ValueError(f"{name} must be below {below:g}, not {found:g}")
    return found


def count(name: str, value: Any, *, at_least: int = 1, limit: int | None = None) -> int:
    """Returns a whole number, which may be written as 1e9."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole:
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if value < at_least:
        raise ValueError(f"{name} must be at least {at_least}, not {int(value)}")
    if limit is not None and value > limit:
        raise ValueError(f"{name} is {int(value):,}, past the limit of {limit:,}")
    return int(value)


def boolean(name: str, value: Any) -> bool:
    """Returns true or false."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def interval(name: str, value: Any, *, may_be_a_point: bool = False) -> tuple[float, float]:
    """Returns the lowest and the highest number of a range."""
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 2:
        raise ValueError(f"{name} must be two numbers, the lowest and the highest, not {value!r}")
    low, high = number(name, value[0]), number(name, value[1])
    if low > high or (low == high and not may_be_a_point):
        raise ValueError(f"{name} is an empty range: {low:g} is not below {high:g}")
    return low, high


def listed(name: str, values: Any) -> list[Any]:
    """Returns a list of the values of anything iterable but a text."""
    if isinstance(values, str) or not np.iterable(values):
        raise ValueError(f"{name} must be a list, not {values!r}")
    return list(values)


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Turns a failure in a user's function into an error that names its file and line."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(str(Path(__file__).parent))]
        where = f" ({Path(theirs[0].filename).name}, line {theirs[0].lineno})" if theirs else ""
        raise ValueError(f"{what}, but it failed{where}: {type(error).__name__}: {error}") from error


def unknown(kind: str, word: Any, known: Iterable[str]) -> ValueError:
    """Returns the error for a name that is not among the known ones, with the nearest of them."""
    by_lower_case = {name.lower(): name for name in known}
    message = f"unknown {kind} {word!r}."
    for nearest in difflib.get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.5):
        message += f" Did you mean {by_lower_case[nearest]!r}?"
    if 0 < len(by_lower_case) <= 30:
        message += f" Known: {', '.join(by_lower_case.values())}."
    return ValueError(message)


def choice(kind: str, word: Any, known: Iterable[str]) -> str:
    """Returns a word that is among the known ones."""
    names = list(known)
    if not isinstance(word, str) or word not in names:
        raise unknown(kind, word, names)
    return word


def keys(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Requires that each given key is among the known ones."""
    names = list(known)
    for key in given:
        choice(kind, key, names)
