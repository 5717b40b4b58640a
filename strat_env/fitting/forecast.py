"""What other cut-offs would come to, in a fit and in each of its refits.

Who crosses a cut-off depends only on the distance to it, so on an even lattice all cut-offs take one convolution.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from strat_env.arrays import Array
from strat_env.decision.curves import Curves
from strat_env.decision.evidence import Evidence, Prospects
from strat_env.decision.search import excess
from strat_env.decision.terms import Terms
from strat_env.estimation.bunching.grid import Grid
from strat_env.fitting.cohorts import Cohort
from strat_env.model.scenario import Scenario

# Over the cells of all groups together.
_NODES = 1200
# The fields of the curves that do not depend on the cut-off.
_TOTALS = ("shares", "stakes")
# In standard errors of the gain. It picks about the upper quartile of where the best cut-off may be.
_CAUTION = 0.67
# A cohort for each group.
World = Sequence[Cohort]


@dataclass(frozen=True)
class _Improving(Curves):
    """`turned` is the share whose outcome a real move makes good, and `turned_stakes` what that adds to `stakes`."""

    turned: Array
    turned_stakes: Array

    @property
    def risk(self) -> Array:
        return super().risk + self.turned_stakes

    def figures(self) -> dict[str, Array]:
        rejected = self.shares[..., 1:].sum(axis=-2) + self.turned - self.accepted[..., 1].sum(axis=-1)
        return super().figures() | {"false_rejects": np.maximum(rejected, 0)}


class Forecast(Evidence):
    """The mean over `worlds`, which have these `weights`. The `refits` give the intervals.

    Nobody's outcome is known below the reported score `lowest_accepted`, so a cut-off there must gain more, the less
    sure its gain is. Below `floor`, which the heap's people came from, one is chosen only if the terms leave no other.
    """

    def __init__(
        self,
        scenario: Scenario,
        grid: Grid,
        worlds: Sequence[World],
        weights: Array,
        refits: Sequence[World],
        lowest_accepted: float | None,
        floor: float | None,
        **about: Any,
    ) -> None:
        super().__init__(scenario, **about)
        step = grid.step / np.clip(_NODES // (len(grid.widths) * len(worlds[0])), 1, 10)
        low, high = scenario.game.thresholds
        first, last = np.floor((low - grid.edges[0]) / step), np.ceil((high - grid.edges[0]) / step)
        self._grid, self._nodes = grid, grid.edges[0] + step * np.arange(first, last + 1)
        self._expected, self._refits = self._mean(worlds, weights), self._tables(refits)
        self._caution = np.zeros(len(self._nodes))
        if lowest_accepted is not None:
            risks = self._at(self._refits, np.append(np.minimum(self._nodes, lowest_accepted), lowest_accepted), 1).risk
            self._caution = _CAUTION * (risks[:, :-1] - risks[:, -1:]).std(axis=0)
        self._floor = -np.inf if floor is None else floor

    def under(self, worlds: Sequence[World], weights: Array) -> "Forecast":
        """Returns the forecast for other worlds, with the same caution."""
        other = copy(self)
        other._expected = self._mean(worlds, weights)
        return other

    def incautious(self) -> "Forecast":
        """Returns the forecast that trusts the trend of the odds at every score."""
        other = copy(self)
        other._caution, other._floor = np.zeros(len(self._nodes)), -np.inf
        return other

    def regrets_below(self, score: float, cutoff: float, terms: Terms) -> Array:
        """Returns by how much the best cut-off below `score` that meets the terms beats this one, in each refit."""
        expected = self.expected_outlook(self._nodes)
        is_open = (self._nodes < score) & (excess(terms, expected.acceptance, expected.burden) == 0)
        risks = self._at(self._refits, np.append(self._nodes[is_open], cutoff), axis=1).risk
        return risks[:, -1] - risks.min(axis=1)

    def curves(self, cutoffs: Array) -> Curves:
        return self._at(self._expected, cutoffs, axis=0)

    def resampled(self, cutoffs: Array) -> tuple[Curves, Curves]:
        return self.curves(cutoffs), self._at(self._refits, cutoffs, axis=1)

    def expected_outlook(self, cutoffs: Array) -> Prospects:
        return Prospects.of(self.curves(cutoffs))

    def outlook(self, cutoffs: Array) -> Prospects:
        """Of cut-offs that accept the same scores, the one that is a possible score wins."""
        curves, grid, stakes = self.curves(cutoffs), self._grid, self._expected["stakes"].sum()
        caution = np.interp(grid.possible(cutoffs), self._nodes, self._caution)
        caution += stakes * np.maximum(self._floor - grid.possible(cutoffs), 0) / (1e-3 * grid.step)
        tie_break = 1e-9 * stakes * (grid.possible(cutoffs) - cutoffs) / (grid.unit or grid.step)
        return replace(Prospects.of(curves), risks=(curves.risk + caution + tie_break)[None])

    def best_between(self, low: float, high: float) -> None:
        return None

    def _tables(self, worlds: Sequence[World]) -> dict[str, Array]:
        tables = [vars(_curves(world, self._grid, self._nodes, self.in_money)) for world in worlds]
        return {name: np.array([table[name] for table in tables]) for name in tables[0]}

    def _mean(self, worlds: Sequence[World], weights: Array) -> dict[str, Array]:
        return {name: np.average(table, axis=0, weights=weights) for name, table in self._tables(worlds).items()}

    def _at(self, tables: dict[str, Array], cutoffs: Array, axis: int) -> Curves:
        """Interpolates between the nodes, which lie along this axis."""
        places = np.interp(self._grid.possible(cutoffs), self._nodes, np.arange(len(self._nodes)))
        left = np.minimum(places.astype(int), len(self._nodes) - 2)

        def between(table: Array) -> Array:
            part = (places - left).reshape(-1, *[1] * (table.ndim - axis - 1))
            return table.take(left, axis) * (1 - part) + table.take(left + 1, axis) * part

        return _Improving(**{name: table if name in _TOTALS else between(table) for name, table in tables.items()})


def _curves(cohorts: World, grid: Grid, nodes: Array, in_money: bool) -> _Improving:
    everybody, step = sum(cohort.people.sum() for cohort in cohorts), nodes[1] - nodes[0]
    accepted, burden, turned, totals = [], [], [], []
    for cohort in cohorts:
        # For one person, and then for one who games: the chances of a bad and a good outcome, and their stakes.
        outcomes = np.dstack([1 - cohort.chances, cohort.chances])
        each = np.dstack([outcomes, outcomes * cohort.stakes[:, None]])
        people = np.column_stack([cohort.people, cohort.people * cohort.gamers])
        running = np.cumsum(people[..., None] * each, axis=0) / everybody
        # With straight lines between the edges, the best cut-off would always lie on one.
        smooth = PchipInterpolator(grid.all_edges, np.pad(running, [(1, 0), (0, 0), (0, 0)]))
        below, gamers_below = smooth(np.clip(nodes, *grid.tail_ends)).swapaxes(0, 1)
        chances, gamers = cohort.behaviour.crossing_chances(step), np.diff(gamers_below, axis=0, prepend=0)
        crossing = np.column_stack([np.convolve(column, chances)[: len(nodes)] for column in gamers.T])
        turning = cohort.improvement * _turning(cohort, each[1:-1, 1], grid, nodes, crossing)
        accepted.append(running[-1, 0] - below + crossing + turning)
        burden.append((np.cumsum(below[:, 1]) - below[:, 1] / 2) * step / cohort.behaviour.reach)
        turned.append(turning[:, 1::2])
        totals.append(running[-1, 0])
    by_group, all_turned = np.stack(accepted, axis=1), np.sum(turned, axis=0)
    return _Improving(
        accepted=by_group[..., :2],
        shares=np.array(totals)[:, :2],
        burden=np.column_stack(burden),
        accepted_stakes=by_group[..., 2:].sum(axis=1),
        stakes=np.sum(totals, axis=0)[2:],
        turned=all_turned[:, 0],
        # In money the aim is profit, so a real improvement is a gain, and not only one error fewer.
        turned_stakes=np.zeros(len(nodes)) if in_money else all_turned[:, 1],
    )


def _turning(cohort: Cohort, each: Array, grid: Grid, nodes: Array, crossing: Array) -> Array:
    """Returns the change in `crossing` if those who cross take the outcomes of the scores that they land on."""
    given = cohort.behaviour
    landings = nodes + given.overshoot + given.noisy_part * max(given.margin, 0.8 * given.sigma)
    there = np.column_stack([np.interp(landings, grid.middles, column) for column in each.T])
    return crossing[:, :2].sum(axis=1, keepdims=True) * there - crossing
