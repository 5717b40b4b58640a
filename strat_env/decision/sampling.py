"""A table as a sample of the people to come.

Every curve is a weighted mean over rows, so another sample's curve is this one's plus Σ δ_i · (row i's curve − the
mean), with δ_i normal and as large as row i's weight: the multiplier bootstrap. Neighbouring rows have nearly the same
curve, so they are pooled into cells, and the work does not grow with the rows. A cell's curve enters only those small
terms, so a few simulated agents give it well enough, for any response.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.decision.curves import Curves
from strat_env.decision.evidence import Evidence
from strat_env.decision.lattice import decimals_of
from strat_env.decision.stakes import row_stakes
from strat_env.files.rows import Rows
from strat_env.model.game import Cohort
from strat_env.model.loss import Loss
from strat_env.model.scenario import Scenario
from strat_env.model.simulator import respond
from strat_env.model.table import TablePopulation
from strat_env.planning.bounds import widest_range

RESAMPLES = 400
_CELLS, _LEAST_CELLS_OF_A_LABEL, _AGENTS = 600, 20, 16


@dataclass(frozen=True)
class _Cells:
    """The cells of one group.

    `noise` and `stakes_noise` have shape (resamples, cells), and are the δ of each cell's weight and stakes.
    """

    agents: Array
    labels: Array
    noise: Array
    stakes_noise: Array
    cohort: Cohort
    _chances: dict[float, Array] = field(default_factory=dict)

    def chances(self, cutoffs: Array) -> Array:
        """Returns the chances of acceptance, of shape (cells, cut-offs)."""
        features, labels = self.agents.ravel(), np.repeat(self.labels, _AGENTS)
        for cutoff in set(cutoffs.tolist()) - self._chances.keys():
            # The same agents meet every cut-off.
            reports = respond(self.cohort, features, labels, cutoff, np.random.default_rng(0))
            self._chances[cutoff] = (reports >= cutoff).reshape(self.agents.shape) @ np.full(_AGENTS, 1 / _AGENTS)
        return np.column_stack([self._chances[cutoff] for cutoff in cutoffs.tolist()])

    def burdens(self, cutoffs: Array) -> Array:
        middles = self.agents[:, _AGENTS // 2, None]
        return np.where(middles < cutoffs, self.cohort.context.price(middles, cutoffs), 0) * self.labels[:, None]


class Sampled(Evidence):
    """A scenario whose population is one table. With `anywhere`, the cut-off need not lie in its range."""

    overfits = True

    def __init__(self, scenario: Scenario, table: TablePopulation, *, anywhere: bool = False, **about: Any) -> None:
        self._table, rows = table, table.records
        self._stakes = row_stakes(rows, scenario.loss)
        priced = None if rows.gains is None and rows.losses is None else _priced(scenario, rows, self._stakes)
        people = float(rows.weights @ rows.counts)
        super().__init__(scenario, priced=priced, people=people, decimals=decimals_of(rows.scores), **about)
        if anywhere:
            low, high = widest_range(scenario.game)
            step = 0 if self.decimals is None else 10.0**-self.decimals
            self.bounds = min(low, self.bounds[0]), max(high, self.bounds[1]) + step

    def landmarks(self) -> Array:
        tails = np.geomspace(1e-5, 0.02, 12)
        levels = np.concatenate([[0, 1], tails, 1 - tails, np.linspace(0.05, 0.95, 19)])
        scores = np.quantile(self._table.features, levels)
        return np.concatenate([scores, self.scenario.game.mobility.highest(scores)])

    def resampled(self, cutoffs: Array) -> tuple[Curves, Curves]:
        own = self.curves(cutoffs)
        # Only the whole burden gets an interval, so the resamples keep it as that of a single group.
        centre = own.accepted, own.shares, own.burden.sum(axis=-1, keepdims=True), own.accepted_stakes, own.stakes
        drawn = [np.repeat(values[None], RESAMPLES, axis=0) for values in centre]
        accepted, shares, burden, accepted_stakes, stakes = drawn
        for group, cells in enumerate(self._cells):
            chances = cells.chances(cutoffs)
            burden[:, :, 0] += cells.noise @ cells.burdens(cutoffs)
            for label in (0, 1):
                of = cells.labels == label
                accepted[:, :, group, label] += cells.noise[:, of] @ chances[of]
                shares[:, group, label] += cells.noise[:, of].sum(axis=1)
                accepted_stakes[:, :, label] += cells.stakes_noise[:, of] @ chances[of]
                stakes[:, label] += cells.stakes_noise[:, of].sum(axis=1)
        totals = np.maximum(shares.sum(axis=(1, 2)), 0.1)
        for values in drawn:
            np.divide(values.T, totals, out=values.T)
        return own, Curves(*drawn)

    @cached_property
    def _cells(self) -> list[_Cells]:
        rows, game, rng = self._table.records, self.scenario.game, np.random.default_rng(0)
        features, outcomes = self._table.features, np.asarray(rows.outcomes)
        # A row that stands for several people is as many independent rows.
        variances = rows.counts * (rows.weights / (rows.weights @ rows.counts)) ** 2
        found = []
        for cohort in game.cohorts:
            members, parts = self._table.members[cohort.name] if cohort.name else np.arange(len(features)), []
            for label in (0, 1):
                own = members[(outcomes[members] == label) & (variances[members] > 0)]
                if len(own):
                    own = own[np.argsort(features[own])]
                    count = max(
                        round(_CELLS * cohort.share * cohort.context.population.label_shares[label]),
                        _LEAST_CELLS_OF_A_LABEL,
                    )
                    agents, noises = _pooled(features[own], variances[own], self._stakes[own], count, rng)
                    parts.append((agents, np.full(len(agents), label, dtype=np.int8), *noises))
            agents, labels, noise, stakes_noise = (np.concatenate(part) for part in zip(*parts, strict=True))
            found.append(_Cells(agents, labels, noise.T, stakes_noise.T, cohort))
        return found


def _pooled(
    features: Array, variances: Array, stakes: Array, count: int, rng: np.random.Generator
) -> tuple[Array, tuple[Array, Array]]:
    """Pools sorted rows into up to `count` cells. Returns their agents, and the δ of their weights and stakes."""
    running = np.append(0, np.cumsum(variances))
    starts = np.unique(np.searchsorted(running, np.arange(count) / count * running[-1], side="right") - 1)
    variance, with_stakes, of_stakes = (np.add.reduceat(variances * stakes**power, starts) for power in range(3))
    levels = running[starts, None] + variance[:, None] * (np.arange(_AGENTS) + 0.5) / _AGENTS
    agents = features[np.clip(np.searchsorted(running, levels) - 1, 0, len(features) - 1)]
    shared, own = rng.standard_normal((2, len(starts), RESAMPLES // 2))
    # In opposite pairs, so that noise which does not steer the choice averages to exactly 0.
    shared, own = np.hstack([shared, -shared]), np.hstack([own, -own])
    noise = np.sqrt(variance)[:, None] * shared
    unexplained = np.sqrt(np.maximum(of_stakes - with_stakes**2 / variance, 0))
    return agents, (noise, (with_stakes / variance)[:, None] * noise + unexplained[:, None] * own)


def _priced(scenario: Scenario, rows: Rows, stakes: Array) -> Scenario:
    """Returns the scenario whose risk is the money forgone for each person."""
    table = TablePopulation.of_rows(replace(rows, weights=rows.weights * stakes), scenario.lower_is_better)
    mean = float(np.average(stakes, weights=rows.weights * rows.counts))
    groups = [group for group in scenario.groups if group.name in table.groups]
    return replace(scenario, population=table, loss=Loss(mean, mean), groups=groups)
