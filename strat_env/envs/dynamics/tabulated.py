"""The respondents of any scenario, the same in all environments."""

import numpy as np

from strat_env import limits
from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment
from strat_env.envs.dynamics.reports import UNABLE, Reports, Trail, empty_the_gap
from strat_env.envs.dynamics.tables import Tables, Tabulation
from strat_env.envs.dynamics.trails import Aims, Integrated
from strat_env.numerics.compiled import compiled, directly
from strat_env.numerics.stacks import add_stair, bisect, write_cubic

# A float32 action misses a threshold by up to this share of the range.
_ACTION_ROUNDING = 3e-8


class Tabulated:
    """Answers from a scenario's tables, and from the forms of any response that has none."""

    def __init__(self, tabulation: Tabulation, count: int) -> None:
        self._shared, game = tabulation, tabulation.game
        blocks, _, cells = tabulation.base.shape
        self.reports = Reports.empty(count, cells - 3, [part.group for part in tabulation.parts], blocks > 1)
        self.reports.label_shares[:] = game.group_shares
        self._steps = np.ascontiguousarray(game.steps, dtype=float)

    def stay(self, rows: Array) -> None:
        self.reports.cdf[rows] = self._shared.base

    def snap(self, rows: Array, deployed: Deployment) -> None:
        if len(self._steps):
            game = self._shared.game
            _snap(rows, self._steps, float(game.rounding), _ACTION_ROUNDING * game.width, deployed)

    def answer(self, rows: Array, deployed: Deployment) -> None:
        shared, reports = self._shared, self.reports
        self.snap(rows, deployed)
        if not shared.repays:
            for index, (part, block) in enumerate(zip(shared.parts, reports.blocks, strict=True)):
                reports.columns[rows, index, : part.width] = part.exact(deployed.thresholds[rows, block])
        _answer(rows, shared.tables, deployed, reports)
        for segment in shared.direct:
            block = reports.blocks[segment.group]
            thresholds = deployed.thresholds[rows, block]
            reports.cdf[rows, block] -= shared.moved_up(segment, thresholds)
            reports.columns[rows, segment.group, :UNABLE] += segment.totals(thresholds)

    def trails(self) -> list[Trail]:
        count, trailing = len(self.reports.cdf), self._shared.trailing
        grids_fit = count * sum(len(grid.spent) for _, grid in trailing if grid) <= limits.VECTOR_CELLS
        found: list[Trail] = []
        for classes, grid in trailing:
            if grid and grids_fit:
                found.append(Aims(grid, count))
            else:
                found.extend(map(Integrated, classes))
        return found


@directly
@compiled
def _snap(rows: Array, steps: Array, on_edge_within: float, within: float, deployed: Deployment) -> None:
    for row in rows:
        for block in range(deployed.thresholds.shape[1]):
            threshold = deployed.thresholds[row, block]
            after = bisect(steps, 0, len(steps), threshold)
            lower, upper = steps[max(after - 1, 0)], steps[min(after, len(steps) - 1)]
            nearest = lower if abs(threshold - lower) < abs(upper - threshold) else upper
            if abs(nearest - threshold) <= (on_edge_within if deployed.on_edge[row, block] else within):
                deployed.thresholds[row, block] = nearest


@directly
@compiled
def _answer(rows: Array, tables: Tables, deployed: Deployment, reports: Reports) -> None:
    width, cells = tables.jumps.values.shape[1], reports.cdf.shape[3]
    for row in rows:
        for block in range(deployed.thresholds.shape[1]):
            write_cubic(tables.cdf, block, deployed.thresholds[row, block], reports.cdf[row, block].reshape(2 * cells))
        for part in range(len(reports.blocks)):
            block, columns = reports.blocks[part], reports.columns[row, part]
            if width:
                write_cubic(tables.continuous, part, deployed.thresholds[row, block], columns)
                add_stair(tables.jumps, part, deployed.thresholds[row, block], columns)
            empty_the_gap(reports.cdf[row, block], tables.landers[part], 1.0, columns, deployed.cells[row, block])
