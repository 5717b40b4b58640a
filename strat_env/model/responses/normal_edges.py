"""The noisy agents of a normal population who cross each of a row of evenly spaced edges.

A bivariate normal probability at every edge would cost many times a step's draw. But with r the reach and A the law
of the aim, the agents who cross t are

    F(t)·[A(t + r − θ) − A(t − θ)] − I(t),  where  I′(t) = A′(t + r − θ)·F(t) − A′(t − θ)·F(t − r).

So I is summed bin by bin, from values of F that are kept from the reset.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from strat_env.arrays import Array
from strat_env.model.responses.aim import aim_density, aim_span
from strat_env.model.responses.normal_forms import Gaussian, base_cdf, noisy_effect
from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.numerics.normal import quick_cdf
from strat_env.numerics.quadrature import gauss_legendre

_NODES, _WEIGHTS = gauss_legendre(4)
# Up to this many sigmas or deviations in a bin, four nodes integrate it to 2e-6.
_WIDEST_BIN = 1.5


class EdgeTables(NamedTuple):
    """What each environment keeps of its population, and scratch space that they share."""

    edges: Array
    base: Array  # (environments, label, bins + 3): F at the edges, after a 0 and before the label's share
    integrands: Array  # (environments, the two terms of I′, bin, label, node): F there, times the node's weight
    crossings: Array  # (label, edges)

    @classmethod
    def empty(cls, count: int, edges: Array) -> Self:
        """Makes room for so many environments."""
        bins = len(edges) - 1
        integrands = np.zeros((count, 2, bins, 2, len(_NODES)))
        return cls(edges, np.zeros((count, 2, bins + 3)), integrands, np.zeros((2, bins + 1)))


@compiled
def prepare_edges(tables: EdgeTables, row: int, population: Gaussian) -> None:
    """Writes one environment's values of F."""
    edges, bins = tables.edges, len(tables.edges) - 1
    width = (edges[-1] - edges[0]) / bins
    for label in range(2):
        share, per_deviation = population["label_share"][label], 1 / population["deviation"][label]
        first, reach = edges[0] - population["mean"][label], population["reach"]
        tables.base[row, label, -1] = share
        for edge in range(bins + 1):
            tables.base[row, label, edge + 1] = base_cdf(population, label, edges[edge])
        for cell in range(bins):
            for node in range(len(_NODES)):
                point, weight = first + width * (cell + _NODES[node]), share * width * _WEIGHTS[node]
                tables.integrands[row, 0, cell, label, node] = weight * quick_cdf(point * per_deviation)
                tables.integrands[row, 1, cell, label, node] = -weight * quick_cdf((point - reach) * per_deviation)


@compiled
def write_crossings(tables: EdgeTables, row: int, population: Gaussian, threshold: float) -> None:
    """Writes `crossings`, the share of each label that would cross each edge if all were noisy."""
    edges, crossings, sigma, reach = tables.edges, tables.crossings, population["sigma"], population["reach"]
    width = (edges[-1] - edges[0]) / (len(edges) - 1)
    is_sharp = width > _WIDEST_BIN * min(sigma, population["deviation"][0], population["deviation"][1])
    lowest, highest = aim_span(sigma, 0.0)
    for label in range(2):
        for edge in range(len(edges)):
            is_wanted = (is_sharp or edge == 0) and lowest - reach < edges[edge] - threshold < highest
            crossings[label, edge] = noisy_effect(population, label, threshold, edges[edge])[0] if is_wanted else 0.0
    if is_sharp:
        return
    # Each bin's increase of I goes to the place of its top edge, until the sum below has used it.
    _add_increases(tables.integrands[row, 0], edges[0] + reach - threshold, width, sigma, crossings)
    _add_increases(tables.integrands[row, 1], edges[0] - threshold, width, sigma, crossings)
    integral_0 = integral_1 = 0.0
    for edge in range(len(edges)):
        offset, window = edges[edge] - threshold, 0.0
        if lowest - reach < offset < highest:
            window = quick_cdf((offset + reach) / sigma) - quick_cdf(offset / sigma)
        within_0, within_1 = tables.base[row, 0, edge + 1] * window, tables.base[row, 1, edge + 1] * window
        integral_0 += crossings[0, edge] if edge else within_0 - crossings[0, 0]
        integral_1 += crossings[1, edge] if edge else within_1 - crossings[1, 0]
        crossings[0, edge], crossings[1, edge] = within_0 - integral_0, within_1 - integral_1


@compiled_sum
def _add_increases(integrands: Array, first_offset: float, width: float, sigma: float, crossings: Array) -> None:
    """Adds one term of I′ over each bin. From bin to bin a normal density changes by a ratio that itself changes by a
    constant factor, so a node needs two exponentials in all."""
    lowest, highest = aim_span(sigma, 0.0)
    first = int(min(max((lowest - first_offset) / width, 0.0), len(integrands)))
    last = int(min(max((highest - first_offset) / width + 1, 0.0), len(integrands)))
    factor = math.exp(-((width / sigma) ** 2))
    for node in range(len(_NODES)):
        offset = first_offset + width * (first + _NODES[node])
        height, ratio = aim_density(offset, sigma, 0.0), math.exp(-(offset + width / 2) * width / sigma**2)
        for cell in range(first, last):
            crossings[0, cell + 1] += height * integrands[cell, 0, node]
            crossings[1, cell + 1] += height * integrands[cell, 1, node]
            height *= ratio
            ratio *= factor
