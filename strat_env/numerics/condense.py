"""Many weighted points as two for each bin, which have the same first four moments (a Gauss rule for the bin).

A sum of a function that is smooth within each bin then has an error of the fourth order in the bins' width.
"""

import math

import numpy as np

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled


@compiled
def condense(
    points: Array, masses: Array, width: float, first: int, scratch: Array, nodes: Array, weights: Array
) -> None:
    """Writes two nodes and weights for each bin [k·width, (k + 1)·width), from k = `first` on.

    Points outside the bins are left out. `scratch` needs four numbers for each bin, and four more.
    """
    bins, per_width = len(nodes) // 2, 1 / width
    for at in range(4 * bins + 4):
        scratch[at] = 0.0
    for point in range(len(points)):
        position = min(max(points[point] * per_width, first - 1.0), first + bins)
        edge = np.floor(position)
        place, mass, own = position - edge, masses[point], np.uint64(4 * (int(edge) - first if edge >= first else bins))
        scratch[own] += mass
        scratch[own + np.uint64(1)] += mass * place
        scratch[own + np.uint64(2)] += mass * place * place
        scratch[own + np.uint64(3)] += mass * place * place * place
    for at in range(bins):
        mass = max(scratch[4 * at], 1e-300)
        mean, second, third = scratch[4 * at + 1] / mass, scratch[4 * at + 2] / mass, scratch[4 * at + 3] / mass
        variance = second - mean**2
        lean = (third - 3 * mean * variance - mean**3) / (2 * variance) if variance > 1e-9 else 0.0
        half_gap = math.sqrt(max(variance, 1e-30) + lean**2)
        for side in range(2):
            sign = 2 * side - 1
            nodes[2 * at + side] = width * (first + at + min(max(mean + lean + sign * half_gap, 0.0), 1 - 1e-9))
            weights[2 * at + side] = scratch[4 * at] * (1 - sign * lean / half_gap) / 2
