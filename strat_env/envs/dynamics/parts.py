"""A group's totals as functions of the threshold, tabulated part by part.

On a table of rows a total jumps at every row. The jumps are kept exactly, in a list, and only the continuous
remainder is interpolated. *Landers* are the agents who land on the threshold itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.reports import BASE, COLUMNS, UNABLE
from strat_env.model.context import Context
from strat_env.model.game import BURDEN, SPENT, Game, Segment, with_reach
from strat_env.numerics.piecewise import PiecewiseCubic, knots_within


def lands(segment: Segment) -> bool:
    """Says whether the segment's agents are landers."""
    return segment.aim is not None and segment.aim.is_exact


@dataclass(frozen=True)
class Part:
    """Some segments of one group, whose landers have one `context` and so leave one gap.

    The `first` part of a group also has its burden and its base population. `width` counts the columns in use.
    """

    game: Game
    group: int
    segments: Sequence[Segment]
    context: Context
    first: bool
    width: int

    @classmethod
    def all_of(cls, game: Game, segments: Sequence[Segment], lagged: bool) -> list["Part"]:
        """Returns each group's first part, in order, and then a part for the landers of each benefit class."""
        firsts, others, width = [], [], COLUMNS if lagged else BASE
        for group, cohort in enumerate(game.cohorts):
            own = [segment for segment in segments if segment.group == group]
            if len(cohort.classes) > 1:
                for context in cohort.classes:
                    landers = [other for other in own if lands(other) and other.context.benefit == context.benefit]
                    if landers:
                        others.append(cls(game, group, landers, context, False, width))
                own = [segment for segment in own if not lands(segment)]
            firsts.append(cls(game, group, own, cohort.classes[0], True, width))
        return firsts + others

    def tabulated(self) -> tuple[PiecewiseCubic, Array, Array]:
        """Returns the continuous part, the thresholds above which the rest jumps, and the rest between those."""
        game, cohort = self.game, self.game.cohorts[self.group]
        contexts = [self.context, *(segment.context for segment in self.segments)]
        knots = np.unique(np.concatenate([context.population.knots for context in contexts]))
        # Noise smooths the kinks at a reach from the knots, so the fit is left to find those that matter.
        kinks = with_reach(self.context, knots) if any(map(lands, self.segments)) else [knots]
        steps = game.steps_of([replace(cohort, context=self.context, benefit_spread=0.0)])
        bounds = np.concatenate([[game.low], steps, [game.high]])
        accuracy = (1.5e-6, 1e-6) if len(steps) else (2e-7, 1e-8)  # sums over many rows are condensed, and rougher
        start = knots_within(*game.thresholds, 32, *kinks)
        continuous = PiecewiseCubic.fit(lambda at: self.exact(at) - self._jumps(at), start, *accuracy)
        return continuous, steps + game.rounding, self._jumps((bounds[:-1] + bounds[1:]) / 2)

    def exact(self, thresholds: Array) -> Array:
        """Returns the columns at each threshold, from the responses' own forms."""
        found, cohort = np.zeros((len(thresholds), COLUMNS)), self.game.cohorts[self.group]
        if self.first:
            found[:, BURDEN] = cohort.burden(thresholds)
            found[:, BASE : BASE + 2] = cohort.share * self.context.population.below(thresholds)
        for segment in self.segments:
            totals = segment.totals(thresholds)
            found[:, :UNABLE] += totals
            if lands(segment):
                found[:, UNABLE:] += _of_landers(totals[:, :2], segment.base(thresholds), totals[:, SPENT])
        return found[:, : self.width]

    def _jumps(self, thresholds: Array) -> Array:
        found, cohort = np.zeros((len(thresholds), COLUMNS)), self.game.cohorts[self.group]
        if self.first:
            found[:, BASE : BASE + 2] = cohort.share * self.context.population.atoms.below(thresholds)
        for segment in self.segments:
            rejected = segment.rejected_jumps(thresholds)
            found[:, :2] += rejected
            if lands(segment):
                unspent = -segment.context.benefit * rejected.sum(axis=1)
                found[:, SPENT] += unspent
                found[:, UNABLE:] += _of_landers(rejected, segment.base_jumps(thresholds), unspent)
        return found[:, : self.width]


def _of_landers(unable: Array, base: Array, spent: Array) -> Array:
    return np.column_stack([unable, np.zeros_like(base), base, spent])
