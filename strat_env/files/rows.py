"""A table of scores as arrays: what `solve` and `fit` work on, wherever it was read from."""

from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array
from strat_env.checks import LARGEST


@dataclass(frozen=True, eq=False)
class Rows:
    """Each array has an entry for each row, in the score's own units.

    outcomes: 1, 0, or NaN where the outcome is unknown.
    counts: how many people a row stands for. A count adds evidence, and a weight does not.
    cutoffs: the cut-off that the row faced, or NaN if there was none.
    gains, losses: what accepting the row earns if its label is 1, and costs if it is 0. NaN where not given.
    ages, periods: how old the row's outcome is, or NaN; and the text that names its period.
    left_out: the number of rows that had a code for a missing value.
    """

    scores: Array
    outcomes: Array | None
    weights: Array
    counts: Array
    groups: Array | None = None
    cutoffs: Array | None = None
    gains: Array | None = None
    losses: Array | None = None
    left_out: int = 0
    ages: Array | None = None
    periods: Array | None = None

    def __post_init__(self) -> None:
        if 0 < np.abs(self.scores).max(initial=0) < 1 / LARGEST:
            raise ValueError(f"every score is under {1 / LARGEST:g}, which is too small to compute with: rescale them")

    @property
    def people(self) -> int:
        return int(self.counts.sum())


def as_written(values: Array) -> Array:
    """Returns float64 values, in which a short decimal that storage has blurred is that decimal again.

    A float32 holds 0.7 as 0.699999988, and 0.1 + 0.6 may fall a bit short too. A cut-off of 0.7 would reject both.
    """
    exact = values.astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        is_narrow = values.dtype in (np.float16, np.float32)
        # A float32 keeps its error when it is widened, or saved as text.
        stored = values if is_narrow else exact.astype(np.float32)
        was_narrow = is_narrow or np.array_equal(stored, exact, equal_nan=True)
        sure_digits, restored = np.finfo(stored.dtype).precision, exact
        for digits in (sure_digits + 1, sure_digits) if is_narrow else (sure_digits,):
            short = _rounded(exact, digits)
            is_blurred = short.astype(stored.dtype) == stored if was_narrow else np.isclose(short, exact, 1e-15, 0)
            restored = np.where(is_blurred, short, restored)
    return restored


def _rounded(values: Array, digits: int) -> Array:
    """Rounds to this many significant digits, but keeps every digit before the decimal mark."""
    magnitudes = np.floor(np.log10(np.abs(values), where=values != 0, out=np.zeros_like(values)))
    scales = 10.0 ** np.clip(digits - 1 - magnitudes, 0, 22)  # higher powers of ten are not exact
    return np.rint(values * scales) / scales
