"""Builds the tables in θ from which compiled code answers for a scenario.

They hold the smooth parts. The atom and the gap of rational agents are applied at each step, because a table of
them would grow with the square of the bins. What cannot be tabulated is computed at each step from its own forms.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.parts import Part, lands
from strat_env.envs.dynamics.trails import AimGrid
from strat_env.model.game import Game, Segment
from strat_env.numerics.piecewise import PiecewiseCubic
from strat_env.numerics.stacks import Cubics, Staircases

# The effect of noisy agents is as smooth in θ as the law of their aim, whatever the population. With this
# many knots per sigma, a cubic spline is within 3e-6 of it.
_KNOTS_PER_SIGMA = 6
_LARGEST_NOISY_TABLE = 4_000_000
_LARGEST_AIM_GRID = 200_000


class Tables(NamedTuple):
    """What compiled code reads at each step."""

    cdf: Cubics  # by block: the shares below the edges, but for the gaps
    landers: Array  # by part: their base shares below the edges
    continuous: Cubics  # by part, with `jumps`: the columns; empty if those are computed at each step
    jumps: Staircases


class Tabulation:
    """What all the environments of one scenario share. Unless it `repays`, noisy agents and totals get no table."""

    def __init__(self, game: Game, edges: Array, lagged: bool, per_group: bool, repays: bool = True) -> None:
        self.game = game = game.condensed
        self.repays = repays
        self._edges = edges - game.edge_slack
        self.direct = [segment for segment in game.segments if not self._can_tabulate(segment)]
        self._tabulated = [segment for segment in game.segments if self._can_tabulate(segment)]
        self.parts = Part.all_of(game, self._tabulated, lagged)

        everybody = list(range(len(game.cohorts)))
        blocks = [[group] for group in everybody] if per_group else [everybody]
        self.base = np.array([self._base(groups) for groups in blocks])
        by_part = [part.tabulated() for part in self.parts] if repays else []
        self.tables = Tables(
            cdf=Cubics.of([self._cdf(groups, base) for groups, base in zip(blocks, self.base, strict=True)]),
            landers=np.array([self._landers(part) for part in self.parts]),
            continuous=Cubics.of([continuous for continuous, _, _ in by_part]),
            jumps=Staircases.of([(steps, values) for _, steps, values in by_part]),
        )

    def _can_tabulate(self, segment: Segment) -> bool:
        aim, context = segment.aim, segment.context
        if aim is None or not aim.sigma:
            return aim is not None and (aim.is_exact or not aim.moves)
        # With a user's cost, the size of a row's jump would change between the rows.
        jumps_vary = context.population.has_atoms and context.reach is None
        is_small = self._pieces(aim.sigma) * len(self._edges) <= _LARGEST_NOISY_TABLE
        return self.repays and is_small and not jumps_vary

    def _pieces(self, sigma: float) -> int:
        return int(_KNOTS_PER_SIGMA * self.game.width / sigma) + 8

    def _base(self, groups: Sequence[int]) -> Array:
        cohorts = [self.game.cohorts[group] for group in groups]
        cdf = sum(cohort.share * cohort.context.population.below(self._edges) for cohort in cohorts)
        return _padded(np.asarray(cdf), self.game.group_shares[list(groups)].sum(axis=0))

    def _landers(self, part: Part) -> Array:
        bases = [segment.base(self._edges) for segment in part.segments if lands(segment)]
        return _padded(sum(bases, np.zeros((len(self._edges), 2))), 0)

    def _cdf(self, groups: Sequence[int], base: Array) -> PiecewiseCubic:
        game = self.game
        own = [segment for segment in self._tabulated if segment.group in groups]
        noisy = [(segment, segment.aim.sigma) for segment in own if segment.aim and segment.aim.sigma]
        if not noisy:
            return PiecewiseCubic(np.array(game.thresholds), np.pad(base.reshape(1, 1, -1), ((0, 0), (0, 3), (0, 0))))
        pieces = self._pieces(min(sigma for _, sigma in noisy))
        # There are three more knots beyond each end, where interpolation is less accurate.
        knots = game.low + game.width * np.arange(-3, pieces + 4) / pieces
        cdf = base - sum(self.moved_up(segment, knots) for segment, _ in noisy)
        return PiecewiseCubic.through(knots, cdf.reshape(len(knots), -1))

    def moved_up(self, segment: Segment, thresholds: Array) -> Array:
        """Returns, for each threshold, the net share of the segment that crosses each edge."""
        deployed, edges = np.repeat(thresholds, len(self._edges)), np.tile(self._edges, len(thresholds))
        cdf = segment.below(deployed, edges).reshape(len(thresholds), -1, 2)
        return _padded(segment.base(self._edges) - cdf, 0)

    @cached_property
    def trailing(self) -> list[tuple[list[Segment], AimGrid | None]]:
        """For lag, the benefit classes of each response that neither stays nor lands, with a grid if one serves."""
        found = []
        for _, run in groupby(self.game.segments, lambda own: (own.group, id(own.response), own.weight)):
            classes = list(run)
            aim = classes[0].aim
            if aim is None or (aim.moves and not aim.is_exact):
                found.append((classes, self._aim_grid(classes)))
        return found

    def _aim_grid(self, classes: list[Segment]) -> AimGrid | None:
        aim, cohort = classes[0].aim, self.game.cohorts[classes[0].group]
        if aim is None or not aim.sigma or not self.repays or any(callable(share) for _, share in cohort.responses):
            return None
        return AimGrid.of(self.game, aim, classes) if AimGrid.cells_for(self.game, aim) <= _LARGEST_AIM_GRID else None


def _padded(at_edges: Array, whole: Array | float) -> Array:
    """Turns shares by (edges, label) into the layout of `Reports.cdf`."""
    padded = np.zeros((*at_edges.shape[:-2], 2, at_edges.shape[-2] + 2))
    padded[..., 1:-1], padded[..., -1] = at_edges.swapaxes(-1, -2), whole
    return padded
