"""The oracle learner's guarantee from far fewer queries. docs/oracle.md gives the argument.

It asks only about agents who can cross the threshold in question, uses exact binomial confidence bounds,
and looks closely only where the optimum may still be.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv

from strat_env import checks, limits
from strat_env.agents.oracle import OracleLearner
from strat_env.arrays import Array
from strat_env.theory.salient import SalientSet

_FIRST_COUNT, _GROWTH = 400, 1.5
# A cell is split once its width adds more doubt than this share of its interval. Up to 1, the search ends.
_SPLIT = 0.6


@dataclass
class _Cell:
    """An interval of thresholds, judged by its centre, where the risk is outside + stake · P(error)."""

    centre: float
    half_width: float
    movers: tuple[float, float]
    stakes: Array
    outside: float
    rung: int = -1
    asked: int = 0
    errors: int = 0
    lower: float = 0.0
    upper: float = np.inf


class AdaptiveOracleLearner(OracleLearner):
    """Searches Θ₀ by branch and bound."""

    name = "oracle-adaptive"

    @dataclass(frozen=True)
    class Settings(OracleLearner.Settings):
        """With `only_upward` it assumes that nobody at or above a threshold reports less. See also `oracle`'s."""

        only_upward: bool = True

        def __post_init__(self) -> None:
            super().__post_init__()
            checks.boolean("only_upward", self.only_upward)

    def _search(self, salient: SalientSet, lipschitz: float) -> float:
        epsilon, (low, high) = self.settings.epsilon, salient.thresholds
        depth = math.ceil(math.log(max(2 * lipschitz * (high - low) / epsilon, 1), 3))
        finest = (high - low) / 2 / 3**depth * 1.001
        self._counts = self._ladder(float(self._weights @ salient.label_masses), centres=3**depth)
        # Any centre may lead, but a lower bound matters only for the cells that hold the optimum: one per depth.
        self._upper_level = self._level(3**depth, len(self._counts))
        self._lower_level = self._level(depth + 1, len(self._counts))
        self._asked = 0
        cells = [self._cell((low + high) / 2, (high - low) / 2)]
        while True:
            leader = min(cells, key=lambda cell: cell.upper)
            # A cell is settled once none of its thresholds can be more than ε better than the leader.
            open_cells = [cell for cell in cells if cell.lower - lipschitz * cell.half_width < leader.upper - epsilon]
            if not open_cells:
                return leader.centre
            wanted = []
            for cell in open_cells:
                if cell.half_width > finest and lipschitz * cell.half_width > _SPLIT * (cell.upper - cell.lower):
                    cell.half_width /= 3
                    for side in (-2, 2):
                        cells.append(self._cell(cell.centre + side * cell.half_width, cell.half_width))
                        wanted.append((cells[-1], max(cell.rung - 3, 0)))
                else:
                    wanted.append((cell, cell.rung + 1))
            # Every open cell is compared with the leader, so its bound is worth √(open cells) of theirs.
            extra = round(math.log(len(wanted), _GROWTH) / 2)
            wanted.append((leader, min(int(np.median([rung for _, rung in wanted])) + extra, leader.rung + 2)))
            for cell, rung in wanted:
                if not self._ask(cell, min(rung, len(self._counts) - 1)):
                    self.guaranteed = False
                    return min(cells, key=lambda cell: cell.upper).centre

    def _level(self, centres: int, rungs: int) -> float:
        """Returns the chance of failure that each bound is allowed. Upper and lower bounds share it equally."""
        return float(self.settings.failure_rate / (2 * centres * rungs))

    def _ladder(self, stake: float, centres: int) -> list[int]:
        """Returns the counts at which a cell is judged.

        By the last count Hoeffding's bound, which is wider than ours, has settled any finest cell.
        """
        counts, settings = [_FIRST_COUNT], self.settings
        while stake * math.sqrt(-2 * math.log(self._level(centres, len(counts))) / counts[-1]) > settings.epsilon / 2:
            counts.append(math.ceil(counts[-1] * _GROWTH))
        if np.isinf(self._budget):
            checks.count(
                f"the queries per threshold for ε = {settings.epsilon:g}",
                counts[-1],
                limit=limits.ORACLE_QUERIES // 100,
            )
        return counts

    def _cell(self, centre: float, half_width: float) -> _Cell:
        low = float(self._mobility.lowest(centre))
        high = float(np.nextafter(centre, -np.inf) if self.settings.only_upward else self._mobility.farthest(centre))
        masses = np.maximum(self._population.below(np.nextafter(high, np.inf)) - self._population.below(low), 0)
        cell = _Cell(centre, half_width, (low, high), self._weights * masses, float(self._risk_outside(low, high)))
        return replace(cell, lower=cell.outside, upper=cell.outside + float(cell.stakes.sum()))

    def _ask(self, cell: _Cell, rung: int) -> bool:
        """Brings a cell up to a rung of the ladder, and says whether the budget allowed that."""
        more, stake = self._counts[rung] - cell.asked, float(cell.stakes.sum())
        if more <= 0 or stake == 0:
            return True
        if self._asked + more > self._budget:
            return False
        # Labels are drawn in proportion to their stakes, so that the errors are exactly binomial.
        for label, count in enumerate(self._rng.multinomial(more, cell.stakes / stake).tolist()):
            for features in self._batches(label, *cell.movers, count):
                cell.errors += self._errors(features, label, cell.centre)
        self._asked += more
        cell.rung, cell.asked = rung, cell.asked + more
        right = cell.asked - cell.errors
        # Clopper-Pearson
        least = betaincinv(cell.errors, right + 1, self._lower_level) if cell.errors else 0
        most = 1 - betaincinv(right, cell.errors + 1, self._upper_level) if right else 1
        cell.lower, cell.upper = cell.outside + stake * least, cell.outside + stake * most
        return True
