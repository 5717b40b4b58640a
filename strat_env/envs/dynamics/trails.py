"""Under lag, the standing reports of a scenario's noisy agents and of users' responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment
from strat_env.envs.dynamics.reports import BASE, Past, Reports
from strat_env.model.game import WASTED, Game, Segment, total, with_reach
from strat_env.model.lag import lagged
from strat_env.model.responses import Aim
from strat_env.model.responses.aim import aim_density
from strat_env.numerics.compiled import compiled_sum, directly
from strat_env.numerics.piecewise import PiecewiseCubic, knots_within
from strat_env.numerics.stacks import bisect

# Together these keep the sum over cells within about 3e-6 of the integral.
_CELLS_PER_SIGMA = 80
_SIGMAS_COVERED = 5.2
_LARGEST_CHANGE_IN_A_CELL = 1e-5  # of those who cannot afford its aims, times its width in sigmas
_POINTS_IN_A_CELL = (np.arange(8) + 0.5) / 8


@dataclass(frozen=True)
class Integrated:
    """Follows any segment, from its own forms at every threshold in the ring. It is slow, and needs no state."""

    segment: Segment

    def start(self, rows: Array) -> None:
        """Does nothing, since the ring of thresholds is all the state that it needs."""

    def follow(self, rows: Array, past: Past, deployed: Deployment, reports: Reports) -> None:
        segment, block = self.segment, reports.blocks[self.segment.group]
        weights, now = past.weights[rows], deployed.thresholds[rows, block]
        owner, slot = np.nonzero(weights)
        pairs = past.thresholds[rows[owner], block, slot], now[owner]
        left = segment.below(*pairs) - segment.base(now)[owner]
        for column, values in zip((0, 1, WASTED), (*left.T, segment.paid(*pairs)), strict=True):
            reports.columns[rows, segment.group, column] += np.bincount(owner, weights[owner, slot] * values)


class AimGrid(NamedTuple):
    """Cells of aims, each with the means over it of what rational agents would do at that threshold."""

    group: int
    sigma: float
    margin: float
    share: float  # of the group, in each benefit class
    bounds: Array
    unable: Array  # (benefit classes, label, cells)
    spent: Array

    @staticmethod
    def cells_for(game: Game, aim: Aim) -> int:
        """Returns the number of cells that a grid starts from."""
        return int(_CELLS_PER_SIGMA * (game.width / aim.sigma + 2 * _SIGMAS_COVERED))

    @classmethod
    def of(cls, game: Game, aim: Aim, classes: Sequence[Segment]) -> "AimGrid":
        """Builds the grid of `classes`, the segments of one response, which has a constant share of its group."""
        low, high = [end + aim.margin for end in game.thresholds] + _SIGMAS_COVERED * aim.sigma * np.array([-1, 1])
        bounds = np.linspace(low, high, cls.cells_for(game, aim) + 1)
        while True:
            unable = total(_unable(segment, bounds) for segment in classes).sum(axis=-1)
            coarse = np.flatnonzero(np.diff(unable) * np.diff(bounds) > _LARGEST_CHANGE_IN_A_CELL * aim.sigma)
            if not len(coarse):
                break
            bounds = np.insert(bounds, coarse + 1, (bounds[coarse] + bounds[coarse + 1]) / 2)
        points = bounds[:-1, None] + np.diff(bounds)[:, None] * _POINTS_IN_A_CELL
        unable = np.array(
            [_unable(segment, points.ravel()).reshape(*points.shape, 2).mean(axis=1).T for segment in classes]
        )
        spent = total(
            _capped_cost(segment, low, high)(points).mean(axis=(1, 2)) - segment.context.benefit * own.sum(axis=0)
            for segment, own in zip(classes, unable, strict=True)
        )
        group, share = classes[0].group, classes[0].weight / game.cohorts[classes[0].group].share
        return cls(group, float(aim.sigma), float(aim.margin), share, bounds, np.ascontiguousarray(unable), spent)


def _unable(segment: Segment, aims: Array) -> Array:
    return segment.base(segment.context.lowest(aims))


def _capped_cost(segment: Segment, low: float, high: float) -> PiecewiseCubic:
    """Tabulates E[min(cost, benefit)] of reaching an aim. Unlike what is spent, it has no jumps on a table."""
    context = segment.context

    def cost(aims: Array) -> Array:
        paid = segment.weight * context.cost_of_reaching(aims)
        return (paid + context.benefit * _unable(segment, aims).sum(axis=-1))[:, None]

    return PiecewiseCubic.fit(
        cost, knots_within(low, high, 16, *with_reach(context, context.population.knots)), 5e-7, 5e-7
    )


class Aims:
    """A noisy agent is a rational one with an aim of its own. So the state is the share of agents whose standing
    report answers each cell of aims, and a step costs the same however long the ring is."""

    def __init__(self, grid: AimGrid, count: int) -> None:
        self._grid, self._standing = grid, np.zeros((count, len(grid.spent)))

    def start(self, rows: Array) -> None:
        self._standing[rows] = 0

    def follow(self, rows: Array, past: Past, deployed: Deployment, reports: Reports) -> None:
        _follow(rows, self._grid, self._standing, past.rate, deployed.thresholds, reports)


@directly
@compiled_sum
def _follow(rows: Array, grid: AimGrid, standings: Array, rate: float, thresholds: Array, reports: Reports) -> None:
    bounds, covered = grid.bounds, _SIGMAS_COVERED * grid.sigma
    for row in rows:
        standing, threshold = standings[row], thresholds[row, reports.blocks[grid.group]]
        for cell in range(len(standing)):
            standing[cell] = lagged(standing[cell], 0.0, rate) if standing[cell] > 1e-30 else 0.0  # underflow is slow
        centre, cells = threshold + grid.margin, len(standing)
        for cell in range(bisect(bounds, 0, cells, centre - covered), bisect(bounds, 0, cells, centre + covered)):
            height = aim_density((bounds[cell] + bounds[cell + 1]) / 2 - threshold, grid.sigma, grid.margin)
            standing[cell] += rate * height * (bounds[cell + 1] - bounds[cell])

        split = bisect(bounds, 1, cells, threshold) - 1
        short = min(max((threshold - bounds[split]) / (bounds[split + 1] - bounds[split]), 0.0), 1.0)
        columns, wasted = reports.columns[row, grid.group], short * standing[split] * grid.spent[split]
        for cell in range(split):
            wasted += standing[cell] * grid.spent[cell]
        columns[WASTED] += wasted
        above = standing[split:]
        for rank in range(len(grid.unable)):
            for label in range(2):
                base, unable = grid.share * columns[BASE + label], grid.unable[rank, label, split:]
                crossed = -short * above[0] * max(base - unable[0], 0.0)
                for cell in range(bisect(unable, 0, len(unable), base)):
                    crossed += above[cell] * (base - unable[cell])
                columns[label] -= crossed
