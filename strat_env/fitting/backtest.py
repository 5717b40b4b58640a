"""The table's own counts and bad rates beside the fitted ones, by which a reader can judge the model."""

from collections.abc import Iterable

import numpy as np

from strat_env.arrays import Array
from strat_env.decision.curves import Curves
from strat_env.fitting.cohorts import FittedPart
from strat_env.fitting.history import History
from strat_env.fitting.outcomes import KNOWN, MISSING, OVERRIDE, YOUNG
from strat_env.fitting.result import ScoreBand, Vintage
from strat_env.model.loss import Loss

_BANDS = 8


class Backtest:
    """`parts` are the groups', or the whole table's if it has none."""

    def __init__(self, history: History, parts: Iterable[FittedPart]) -> None:
        records = self._records = history.records
        self._history, self._known = history, history.fates == KNOWN
        self._accepted = ~(history.offsets < 0)
        # Each row's fitted chance of a bad outcome, given its reported score.
        self._fitted = np.empty(len(records.scores))
        cells = np.clip(history.grid.place_of(records.scores) - 1, 0, len(history.grid.widths) - 1)
        members: list[Array | slice] = [*history.groups.values()] or [slice(None)]
        for part, rows in zip(parts, members, strict=True):
            assert part.odds is not None
            self._fitted[rows] = 1 - part.odds.likeliest.prediction.means[records.periods[rows], cells[rows]]

    def vintages(self) -> list[Vintage]:
        history, masses, accepted, found = self._history, self._records.masses, self._accepted, []
        kinds = [accepted, ~accepted, history.fates == OVERRIDE, accepted & (history.fates == YOUNG)]
        kinds.append(history.fates == MISSING)
        for period, (name, cutoff) in enumerate(zip(history.periods.names, history.periods.cutoffs, strict=True)):
            rows = self._records.periods == period
            counts = (float(masses @ (rows & kind)) for kind in kinds)
            own_cutoff = None if np.isnan(cutoff) else history.own(cutoff)
            found.append(Vintage(*self._bad_rate(rows & accepted), name, own_cutoff, *counts))
        return found

    def bands(self) -> list[ScoreBand]:
        """The bands hold about equally many bad outcomes, so they are narrow where the decision is made."""
        history, known, scores = self._history, self._known, self._records.scores
        grid = history.grid
        bad = np.bincount(grid.place_of(scores[known]), (self._fitted * self._records.masses)[known], len(grid.edges))
        places = np.searchsorted(bad.cumsum(), bad.sum() * np.arange(1, _BANDS) / _BANDS).clip(max=len(grid.edges) - 1)
        starts = np.union1d(places, grid.edges.searchsorted(grid.edge_of(history.cutoffs[-1]))) + 1
        bands, found = starts.searchsorted(grid.place_of(scores), "right"), []
        for band in np.unique(bands[known]):
            rows = known & (bands == band)
            ends = sorted(map(history.own, (scores[rows].min(), scores[rows].max())))
            found.append(ScoreBand(*self._bad_rate(rows), *ends))
        return sorted(found, key=lambda band: band.low)

    def today(self, modelled: Curves, loss: Loss) -> tuple[dict[str, float], dict[str, float]]:
        """Returns the latest period's own figures, and the same of `modelled`, the curves at its cut-off.

        Both are empty unless that period has one cut-off and some outcomes.
        """
        periods, records = self._history.periods, self._records
        rows = periods.latest[records.periods]
        counted = records.only(rows & self._accepted & self._known)
        if set(periods.cutoffs[periods.latest]) != {self._history.cutoffs[-1]} or not len(counted.scores):
            return {}, {}
        is_good = counted.outcomes == 1
        amounts = np.where(
            np.isnan(counted.amounts), np.where(is_good, loss.false_reject, loss.false_accept), counted.amounts
        )
        acceptance = float(np.average(self._accepted[rows], weights=records.masses[rows]))
        actual = {
            "acceptance_rate": acceptance,
            "bad_rate": float(np.average(~is_good, weights=counted.masses)),
            "profit": acceptance * float(np.average(np.where(is_good, amounts, -amounts), weights=counted.masses)),
        }
        return actual, {name: float(modelled.figures()[name][0]) for name in actual}

    def _bad_rate(self, rows: Array) -> tuple[float, float | None, float | None]:
        rows = rows & self._known
        masses = self._records.masses[rows]
        if not len(masses):
            return 0.0, None, None
        observed, fitted = np.average([self._records.outcomes[rows] == 0, self._fitted[rows]], axis=1, weights=masses)
        return float(masses.sum()), float(observed), float(fitted)
