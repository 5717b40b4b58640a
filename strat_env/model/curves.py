"""One group's figures as functions of the threshold, tabulated.

On a table of rows a figure jumps at every row. The jumps are kept exactly, in a list, and only the
continuous remainder is interpolated.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from strat_env.arrays import Array
from strat_env.model.game import BURDEN, SPENT, Game, Segment, segment_figures, with_reach
from strat_env.model.responses import Noisy, Rational
from strat_env.numerics.piecewise import PiecewiseCubic, knots_within

# After the five figures, by label: the rational agents who cannot afford the threshold.
UNABLE = slice(5, 7)
# Under lag also: all agents and the rational agents whose true feature is below it, and what the latter spend.
BASE, RATIONAL_BASE, RATIONAL_SPENT = slice(7, 9), slice(9, 11), 11


def column_count(lagged: bool) -> int:
    return RATIONAL_SPENT + 1 if lagged else UNABLE.stop


def jumps(segments: Sequence[Segment], thresholds: Array, columns: int) -> Array:
    """What is left of the columns, less this, is continuous. Built-in responses only; `columns` may be 2."""
    found = np.zeros((len(thresholds), columns))
    for segment in segments:
        context, response = segment.context, segment.response
        if not context.population.has_atoms:
            continue
        if isinstance(response, Rational):
            unable = segment.base(context.lowest(thresholds))
            found[:, :2] += unable
            if columns > SPENT:
                found[:, UNABLE] += unable
                found[:, SPENT] -= context.benefit * unable.sum(axis=1)
            if columns > RATIONAL_SPENT:
                found[:, RATIONAL_BASE] += segment.base(thresholds)
                found[:, RATIONAL_SPENT] -= context.benefit * unable.sum(axis=1)
        elif isinstance(response, Noisy):
            reach = context.reach or (context.highest(thresholds) - thresholds)[:, None]
            found[:, :2] += segment.base(thresholds) * (1.5 - ndtr(reach / response.sigma))
        else:
            found[:, :2] += segment.base(thresholds)
    return found


class GroupCurves:
    """The group's burden, and the other columns as far as they come from the given segments."""

    def __init__(self, game: Game, group: int, segments: Sequence[Segment], lagged: bool) -> None:
        self._game, self._cohort, self._segments = game, game.cohorts[group], segments
        self._columns = column_count(lagged)
        self._table: PiecewiseCubic | None = None
        self._steps: Array | None = None

    def tabulate(self) -> None:
        game, context = self._game, self._cohort.context
        knots = [one.context.population.knots for one in self._segments] + [context.population.knots]
        start = knots_within(*game.thresholds, 32, *with_reach(context, np.unique(np.concatenate(knots))))
        if not context.population.has_atoms:
            self._table = PiecewiseCubic.fit(self._exact, start, 2e-7)
            return
        self._table = PiecewiseCubic.fit(lambda at: self._exact(at) - self._jumps(at), start, 1.5e-6, 1e-6)
        steps = game.steps_of([self._cohort])
        bounds = np.concatenate([[game.low], steps, [game.high]])
        self._steps = steps + game.rounding
        self._between_steps = self._jumps((bounds[:-1] + bounds[1:]) / 2)

    def __call__(self, thresholds: Array) -> Array:
        if self._table is None:
            return self._exact(thresholds)
        values = self._table(thresholds)
        if self._steps is not None:
            values += self._between_steps[self._steps.searchsorted(thresholds)]
        return values

    def at(self, threshold: float) -> Array:
        assert self._table is not None
        values = self._table.at(threshold)
        if self._steps is not None:
            values += self._between_steps[self._steps.searchsorted(threshold)]
        return values

    def _base(self, thresholds: Array) -> Array:
        return self._cohort.share * self._cohort.context.population.below(thresholds)

    def _jumps(self, thresholds: Array) -> Array:
        found = jumps(self._segments, thresholds, self._columns)
        if self._columns > RATIONAL_SPENT:
            found[:, BASE] = self._base(thresholds)
        return found

    def _exact(self, thresholds: Array) -> Array:
        found = np.zeros((len(thresholds), column_count(lagged=True)))
        found[:, BURDEN] = self._cohort.burden(thresholds)
        found[:, BASE] = self._base(thresholds)
        for segment in self._segments:
            figures = segment_figures(segment, thresholds)
            found[:, :5] += figures
            if isinstance(segment.response, Rational):
                found[:, UNABLE] += figures[:, :2]
                found[:, RATIONAL_BASE] += segment.base(thresholds)
                found[:, RATIONAL_SPENT] += figures[:, SPENT]
        return found[:, : self._columns]
