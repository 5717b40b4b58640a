"""The respondents of environments that each have a normal population of their own, too briefly to repay a table."""

from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment
from strat_env.envs.dynamics.reports import (
    BASE,
    LANDERS_BASE,
    LANDERS_SPENT,
    UNABLE,
    Past,
    Reports,
    Trail,
    empty_the_gap,
)
from strat_env.model.game import BURDEN, SPENT, WASTED
from strat_env.model.gaussian import GAUSSIAN
from strat_env.model.loss import Loss
from strat_env.model.responses.aim import aim_span
from strat_env.model.responses.normal_edges import EdgeTables, prepare_edges, write_crossings
from strat_env.model.responses.normal_forms import Gaussian, base_cdf, burden, noisy_effect, optimal_risk, spent
from strat_env.numerics.compiled import compiled, directly


class _Worlds(NamedTuple):
    populations: Array
    tables: EdgeTables


class Normals:
    """Answers from closed forms. Write records into `populations`, and then call `prepare`."""

    def __init__(self, count: int, edges: Array) -> None:
        self.reports = Reports.empty(count, len(edges) - 1, [0], per_group=False)
        self.populations = np.zeros(count, GAUSSIAN)
        self._worlds = _Worlds(self.populations, EdgeTables.empty(count, edges))

    def prepare(self, rows: Array, loss: Loss, optimal_risks: Array) -> None:
        """Works out what stays the same through an episode, and writes these rows' optimal risks."""
        weights = float(loss.false_accept), float(loss.false_reject)
        _prepare(rows, self._worlds, self.reports.label_shares, *weights, optimal_risks)

    def stay(self, rows: Array) -> None:
        self.reports.cdf[rows, 0] = self._worlds.tables.base[rows]

    def snap(self, rows: Array, deployed: Deployment) -> None:
        """Does nothing, since a smooth population has no rows to snap to."""

    def answer(self, rows: Array, deployed: Deployment) -> None:
        _answer(rows, self._worlds, deployed, self.reports)

    def trails(self) -> list[Trail]:
        return [_ClosedForms(self.populations)]


class _ClosedForms:
    def __init__(self, populations: Array) -> None:
        self._populations = populations

    def start(self, rows: Array) -> None:
        """Does nothing, since the ring of thresholds is all the state that it needs."""

    def follow(self, rows: Array, past: Past, deployed: Deployment, reports: Reports) -> None:
        _follow(rows, self._populations, past, deployed.thresholds, reports.columns)


@directly
@compiled
def _prepare(
    rows: Array, worlds: _Worlds, label_shares: Array, false_accept: float, false_reject: float, optimal_risks: Array
) -> None:
    edges = worlds.tables.edges
    for row in rows:
        population = worlds.populations[row]
        optimal_risks[row] = optimal_risk(population, edges[0], edges[-1], false_accept, false_reject)
        prepare_edges(worlds.tables, row, population)
        for label in range(2):
            label_shares[row, 0, label] = population["label_share"][label]


@directly
@compiled
def _answer(rows: Array, worlds: _Worlds, deployed: Deployment, reports: Reports) -> None:
    for row in rows:
        population, threshold, base = worlds.populations[row], deployed.thresholds[row, 0], worlds.tables.base[row]
        columns, cdf, crossings = reports.columns[row, 0], reports.cdf[row, 0], worlds.tables.crossings
        _write_columns(population, threshold, columns)
        write_crossings(worlds.tables, row, population, threshold)
        for label in range(2):
            cdf[label, -1] = base[label, -1]
            for edge in range(crossings.shape[1]):
                cdf[label, edge + 1] = base[label, edge + 1] - population["noisy"] * crossings[label, edge]
        empty_the_gap(cdf, base, population["rational"], columns, deployed.cells[row, 0])


@compiled
def _write_columns(population: Gaussian, threshold: float, columns: Array) -> None:
    rational, noisy = population["rational"], population["noisy"]
    columns[BURDEN] = burden(population, threshold)
    columns[LANDERS_SPENT] = rational * spent(population, threshold, 0.0)
    columns[SPENT] = columns[LANDERS_SPENT] + noisy * spent(population, threshold, population["sigma"])
    columns[WASTED] = 0.0
    for label in range(2):
        short = base_cdf(population, label, threshold)
        unable = base_cdf(population, label, threshold - population["reach"])
        crossing, wasted = noisy_effect(population, label, threshold, threshold)
        columns[label] = short - rational * (short - unable) - noisy * crossing
        columns[WASTED] += noisy * wasted
        columns[UNABLE + label] = rational * unable
        columns[BASE + label], columns[LANDERS_BASE + label] = short, rational * short


@directly
@compiled
def _follow(rows: Array, populations: Array, past: Past, thresholds: Array, columns: Array) -> None:
    for row in rows:
        population, now = populations[row], thresholds[row, 0]
        lowest, highest = aim_span(population["sigma"], 0.0)
        for slot in range(past.weights.shape[1]):
            then, share = past.thresholds[row, 0, slot], past.weights[row, slot] * population["noisy"]
            if share and then + highest < now:  # all who moved then fall short now
                columns[row, 0, WASTED] += share * spent(population, then, population["sigma"])
            elif share and then + lowest < now + population["reach"]:
                for label in range(2):
                    crossing, wasted = noisy_effect(population, label, then, now)
                    columns[row, 0, label] -= share * crossing
                    columns[row, 0, WASTED] += share * wasted
