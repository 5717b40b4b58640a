"""The respondents of environments that each have a normal population of their own, too briefly to repay a table.

A bivariate normal probability at every edge would cost many times the draw. But the noisy agents who cross t are
F(t)·[Φ((t + r − θ)/σ) − Φ((t − θ)/σ)] − I(t), with I′(t) = φ_σ(t + r − θ)·F(t) − φ_σ(t − θ)·F(t − r).
So I is summed bin by bin, from values of F that are kept from the reset.
"""

import math
from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.lag import Past, Trail
from strat_env.envs.dynamics.memoryless import Reports, empty_the_gap
from strat_env.envs.dynamics.protocol import Deployment
from strat_env.model.curves import BASE, LANDERS_BASE, LANDERS_SPENT, UNABLE
from strat_env.model.game import BURDEN, SPENT, WASTED
from strat_env.model.gaussian import GAUSSIAN, Gaussian, base, burden, noisy_effect, optimal_risk, spent
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled, directly
from strat_env.numerics.normal import cdf
from strat_env.numerics.quadrature import gauss_legendre

_NODES, _WEIGHTS = gauss_legendre(4)
# Up to this many sigmas or deviations in a bin, four nodes integrate it to 2e-6.
_WIDEST_BIN = 1.5
_CELLS_THAT_STAY_IN_THE_CACHE = 4096
_LOWEST_EXPONENT = -40.0  # exp is slow where it underflows
_SIGMAS_THAT_MATTER = 6.0


class _Worlds(NamedTuple):
    populations: Array
    edges: Array
    nodes: Array  # (node, bin)
    base: Array  # (environments, label, bins + 3), as `Reports.below`
    integrands: Array  # (environments, label, the two terms of I′, node, bin)
    crossing: Array  # room for (label, edges)


class Normals:
    """Write records into `populations`, then call `prepare`."""

    def __init__(self, count: int, edges: Array) -> None:
        bins = len(edges) - 1
        self.reports = Reports.empty(count, bins, [0], per_group=False)
        self.populations = np.zeros(count, GAUSSIAN)
        nodes = edges[:-1] + (edges[-1] - edges[0]) / bins * _NODES[:, None]
        base, integrands = np.zeros((count, 2, bins + 3)), np.zeros((count, 2, 2, *nodes.shape))
        self._worlds = _Worlds(self.populations, edges, nodes, base, integrands, np.zeros((2, bins + 1)))
        self._bells = np.zeros((min(count, max(1, _CELLS_THAT_STAY_IN_THE_CACHE // bins)), 2, *nodes.shape))

    def prepare(self, rows: Array, loss: Loss, optimal_risks: Array) -> None:
        weights = float(loss.false_accept), float(loss.false_reject)
        _prepare(rows, self._worlds, self.reports.label_shares, *weights, optimal_risks)

    def stay(self, rows: Array) -> None:
        self.reports.below[rows, 0] = self._worlds.base[rows]

    def snap(self, rows: Array, deployed: Deployment) -> None:
        pass

    def answer(self, rows: Array, deployed: Deployment) -> None:
        bells = self._bells
        for start in range(0, len(rows), len(bells)):
            some = rows[start : start + len(bells)]
            _exponents(some, self._worlds, deployed.thresholds, bells)
            used = bells[: len(some)]
            np.exp(used, used)  # numpy's takes eight numbers at a time, and numba's one
            _answer(some, self._worlds, bells, deployed, self.reports)

    def trails(self) -> list[Trail]:
        return [_ClosedForms(self.populations)]


class _ClosedForms:
    def __init__(self, populations: Array) -> None:
        self._populations = populations

    def start(self, rows: Array) -> None:
        pass

    def follow(self, rows: Array, past: Past, deployed: Deployment, reports: Reports) -> None:
        _follow(rows, self._populations, past, deployed.thresholds, reports.columns)


@directly
@compiled
def _prepare(
    rows: Array, worlds: _Worlds, label_shares: Array, false_accept: float, false_reject: float, optimal_risks: Array
) -> None:
    edges = worlds.edges
    bins = len(edges) - 1
    for row in rows:
        one = worlds.populations[row]
        optimal_risks[row] = optimal_risk(one, edges[0], edges[-1], false_accept, false_reject)
        for label in range(2):
            label_shares[row, 0, label] = worlds.base[row, label, -1] = one["label_share"][label]
            for at, edge in enumerate(edges):
                worlds.base[row, label, at + 1] = base(one, label, edge)
            for node, weight in enumerate(_WEIGHTS):
                scale = (edges[-1] - edges[0]) / bins * weight / (math.sqrt(2 * math.pi) * one["sigma"])
                for at, point in enumerate(worlds.nodes[node]):
                    worlds.integrands[row, label, 0, node, at] = scale * base(one, label, point)
                    worlds.integrands[row, label, 1, node, at] = -scale * base(one, label, point - one["reach"])


@directly
@compiled
def _exponents(rows: Array, worlds: _Worlds, thresholds: Array, bells: Array) -> None:
    nodes = worlds.nodes.reshape(-1)
    for position, row in enumerate(rows):
        one, threshold = worlds.populations[row], thresholds[row, 0]
        scale = -0.5 / one["sigma"] ** 2
        for term, offset in enumerate((one["reach"] - threshold, -threshold)):
            bell = bells[position, term].reshape(-1)
            for at in range(len(nodes)):
                bell[at] = max((nodes[at] + offset) ** 2 * scale, _LOWEST_EXPONENT)


@directly
@compiled
def _answer(rows: Array, worlds: _Worlds, bells: Array, deployed: Deployment, reports: Reports) -> None:
    for position, row in enumerate(rows):
        one, threshold = worlds.populations[row], deployed.thresholds[row, 0]
        columns, shares = reports.columns[row, 0], reports.below[row, 0]
        _write_columns(one, threshold, columns)
        _cross_the_edges(worlds, row, threshold, bells[position])
        for label in range(2):
            shares[label, -1] = worlds.base[row, label, -1]
            for at, crossing in enumerate(worlds.crossing[label]):
                shares[label, at + 1] = worlds.base[row, label, at + 1] - one["noisy"] * crossing
        empty_the_gap(shares, worlds.base[row], one["rational"], columns, deployed.cells[row, 0])


@compiled
def _write_columns(one: Gaussian, threshold: float, columns: Array) -> None:
    rational, noisy = one["rational"], one["noisy"]
    columns[BURDEN], columns[LANDERS_SPENT] = burden(one, threshold), rational * spent(one, threshold, 0.0)
    columns[SPENT], columns[WASTED] = columns[LANDERS_SPENT] + noisy * spent(one, threshold, one["sigma"]), 0.0
    for label in range(2):
        here, unable = base(one, label, threshold), base(one, label, threshold - one["reach"])
        crossing, wasted = noisy_effect(one, label, threshold, threshold, True)
        columns[label] = here - rational * (here - unable) - noisy * crossing
        columns[WASTED] += noisy * wasted
        columns[UNABLE + label] = rational * unable
        columns[BASE + label], columns[LANDERS_BASE + label] = here, rational * here


@compiled
def _cross_the_edges(worlds: _Worlds, row: int, threshold: float, bells: Array) -> None:
    """Writes the share of each label that would cross each edge if all were noisy."""
    one, edges, crossing = worlds.populations[row], worlds.edges, worlds.crossing
    bins, finest = len(edges) - 1, min(one["sigma"], one["deviation"][0], one["deviation"][1])
    is_sharp = (edges[-1] - edges[0]) / bins > _WIDEST_BIN * finest
    for label in range(2):
        for at in range(bins + 1 if is_sharp else 1):
            crossing[label, at] = noisy_effect(one, label, threshold, edges[at], False)[0]
    if is_sharp:
        return
    for label in range(2):
        gained = crossing[label, 1:]
        for at in range(bins):
            gained[at] = 0.0
        for term in range(2):
            for node in range(len(_NODES)):
                bell, integrand = bells[term, node], worlds.integrands[row, label, term, node]
                for at in range(bins):
                    gained[at] += bell[at] * integrand[at]
    integral_0 = integral_1 = 0.0
    for at, edge in enumerate(edges):
        window = cdf((edge + (one["reach"] - threshold)) / one["sigma"]) - cdf((edge - threshold) / one["sigma"])
        within_0, within_1 = worlds.base[row, 0, at + 1] * window, worlds.base[row, 1, at + 1] * window
        integral_0 += crossing[0, at] if at else within_0 - crossing[0, 0]
        integral_1 += crossing[1, at] if at else within_1 - crossing[1, 0]
        crossing[0, at], crossing[1, at] = within_0 - integral_0, within_1 - integral_1


@directly
@compiled
def _follow(rows: Array, populations: Array, past: Past, thresholds: Array, columns: Array) -> None:
    for row in rows:
        one, now = populations[row], thresholds[row, 0]
        margin = _SIGMAS_THAT_MATTER * one["sigma"]
        for slot, weight in enumerate(past.weights[row]):
            then, share = past.thresholds[row, 0, slot], weight * one["noisy"]
            if share and then < now - margin:
                columns[row, 0, WASTED] += share * spent(one, then, one["sigma"])
            elif share and then < now + one["reach"] + margin:
                for label in range(2):
                    crossing, wasted = noisy_effect(one, label, then, now, True)
                    columns[row, 0, label] -= share * crossing
                    columns[row, 0, WASTED] += share * wasted
