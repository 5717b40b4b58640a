"""Which of a table's outcomes count as evidence, and what the missing ones mean.

A loan's outcome counts if it is final and was not picked by someone who knew more than the score. So young loans and
overrides are set aside, and the accepted who have no outcome leave a doubt.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from strat_env import checks
from strat_env.arrays import Array, ratio
from strat_env.estimation.bunching.cells import Records
from strat_env.estimation.bunching.grid import Grid

# What became of a row. Only the outcome of a KNOWN one counts.
KNOWN, DECLINED, OVERRIDE, YOUNG, MISSING = range(5)
REASONS = ("random", "overridden")
_FEWEST_OUTCOMES = 5
# The share of the accepted that may lack an outcome for no stated reason: in the table, and in any one period.
_MOST_MISSING, _MOST_MISSING_IN_A_PERIOD = 0.1, 0.25
# Outcomes below a cut-off were picked, unless they are nearly as complete as those above it.
_NEARLY_AS_COMPLETE = 0.8
_SAY_WHY = (
    "If they are too young to have one, name the column of their ages and the age at which an outcome is final: "
    "--age COLUMN --matures-at N. If they were declined after all, or not taken up, add --unknown-outcomes "
    "overridden. If outcomes are missing by chance, add --unknown-outcomes random."
)


@dataclass(frozen=True)
class Reading:
    """What the user says of the outcomes. The fields are `fit`'s options of the same names."""

    matures_at: float | None = None
    unknown_outcomes: str | None = None
    experiment: bool = False
    all_applicants: bool = False

    def __post_init__(self) -> None:
        checks.boolean("experiment", self.experiment)
        checks.boolean("all_applicants", self.all_applicants)
        if self.matures_at is not None:
            checks.number("matures_at (--matures-at)", self.matures_at, above=0)
        if self.unknown_outcomes not in (None, *REASONS):
            raise ValueError(
                f"unknown_outcomes (--unknown-outcomes) is {' or '.join(REASONS)}, not {self.unknown_outcomes!r}"
            )


def fates_of(records: Records, cutoffs: Array, ages: Array | None, reading: Reading, grid: Grid) -> Array:
    """Returns what became of each row. `cutoffs` has an entry for each period."""
    offsets, known = records.scores - cutoffs[records.periods], ~np.isnan(records.outcomes)
    below = offsets < 0
    if _are_filled_in(records, offsets, grid):
        warnings.warn(
            "every declined row has the same outcome, and the rows just past the cut-off do not. Those outcomes look "
            "filled in, so they are taken as unknown.",
            stacklevel=2,
        )
        known &= ~below
    young = np.zeros(len(known), dtype=bool) if ages is None else _young(records, ages, known, reading)
    fates = np.select([below & ~known, young, known], [DECLINED, YOUNG, KNOWN], MISSING)

    def share(part: Array, whole: Array) -> Array:
        return ratio(*(np.bincount(records.periods, records.masses * rows, len(cutoffs)) for rows in (part, whole)))

    if not reading.experiment:
        complete_below = share(known & below & ~young, below & ~young)
        were_picked = complete_below < _NEARLY_AS_COMPLETE * share(known & ~below & ~young, ~below & ~young)
        fates[below & known & were_picked[records.periods]] = OVERRIDE
    for outcome, name in enumerate(("bad", "good")):
        if (count := records.counts[(fates == KNOWN) & (records.outcomes == outcome)].sum()) < _FEWEST_OUTCOMES:
            mature = "" if ages is None else f" at an age of {reading.matures_at:g} or more"
            raise ValueError(
                f"too few outcomes: {count:.0f} people have a {name} one{mature}, and a recommendation needs at least "
                f"{_FEWEST_OUTCOMES} of each. Without label (--label), the gaming alone is reported."
            )
    if reading.unknown_outcomes is None:
        _require_few_missing(records, fates == MISSING, ~below & ~young)
    return fates


def _young(records: Records, ages: Array, known: Array, reading: Reading) -> Array:
    """A young loan's default does not count either: without the young loans that will repay, it would be one-sided."""
    if (ageless := records.counts[known & np.isnan(ages)].sum()) > 0:
        raise ValueError(
            f"{ageless:,.0f} people have an outcome and no age, so it is not known whether that outcome is final. "
            "Fill in their ages."
        )
    return np.asarray(ages < reading.matures_at)


def _require_few_missing(records: Records, missing: Array, accepted: Array) -> None:
    lacking, due = (np.bincount(records.periods, records.counts * rows) for rows in (missing, accepted))
    worst = np.argmax(ratio(lacking, due) * (due >= 100))
    if lacking.sum() > _MOST_MISSING * due.sum():
        part = f"{lacking.sum():,.0f} of the {due.sum():,.0f} accepted"
    elif due[worst] >= 100 and lacking[worst] > _MOST_MISSING_IN_A_PERIOD * due[worst]:
        part = f"{lacking[worst]:,.0f} of the {due[worst]:,.0f} accepted in one period"
    else:
        return
    raise ValueError(f"{part} have no outcome, and the advice depends on why. {_SAY_WHY}")


def _are_filled_in(records: Records, offsets: Array, grid: Grid) -> bool:
    """Tells whether the declined were all given one outcome, as when they are recorded as bad."""
    known = ~np.isnan(records.outcomes)
    declined = records.only(known & (offsets < 0))
    if declined.counts.sum() < 50 or np.ptp(declined.outcomes):
        return False
    near = records.only(known & (offsets >= 0) & (offsets <= max(grid.bulk / 10, 2 * grid.step)))
    others = near.counts @ (near.outcomes != declined.outcomes[0])
    return bool(others >= 8 and others / near.counts.sum() * min(declined.counts.sum(), 1000) >= 25)


@dataclass(frozen=True)
class Unseen:
    """Just past the cut-off: the share of the accepted who lack an outcome, and the bad rate of the others.

    Someone may have turned them away for a reason. The log of their odds of a bad outcome over the others' is taken
    to be normal, with this `MEAN` and `SD`: most likely twice as bad, and anything from a third to fourteen times.
    """

    MEAN, SD = 0.7, 1.0
    share: float = 0.0
    bad_rate: float = 0.5

    @classmethod
    def of(cls, records: Records, fates: Array, cutoffs: Array, grid: Grid) -> "Unseen":
        near = ~(np.abs(records.scores - cutoffs[records.periods]) > grid.bulk / 4)
        known, missing = (records.masses[near & (fates == fate)].sum() for fate in (KNOWN, MISSING))
        bad = records.masses[near & (fates == KNOWN) & (records.outcomes == 0)].sum()
        return cls(float(missing / (known + missing)), float((bad + 0.5) / (known + 1))) if missing else cls()

    def shift(self, log_odds_ratio: float) -> float:
        """Returns how much lower the log odds of a good outcome are among all the accepted than among the known."""
        factor, bad = np.exp(log_odds_ratio), self.bad_rate
        missing = self.share / (1 - bad + bad * factor)
        return float(np.log((1 - self.share + missing * factor + 1e-12) / (1 - self.share + missing + 1e-12)))
