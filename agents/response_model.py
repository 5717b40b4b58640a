"""The model that `plug-in` fits: a base population on a grid of cells, and a mixture of three responses.

Lengths are shares of the range. Label y's log density is shape(x) + (y − ½)·odds(x) + lump(x). The shape and
the log odds are cubic splines. The lumps are steps that both labels share: real scores heap on some values, and
a spline that has to explain those heaps bends, and moves the optimum further the more data it gets.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline

from strat_env.arrays import Array, floats
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled, compiled_allocating, dispatched
from strat_env.numerics.normal import TAIL

# True scores live on these cells, which reach past the range because agents move in from there.
CELL, _MARGIN = 1 / 128, 0.25
CENTRES = np.arange(-_MARGIN, 1 + _MARGIN, CELL) + CELL / 2
_KNOTS = -_MARGIN + np.arange(-3, 28) / 16
# Two more steps let the density drop at the ends of the range, as that of a bounded score does.
_STEPS = np.eye(66)[np.clip(np.floor(64 * CENTRES).astype(int) + 1, 0, 65)]
_BEYOND_REACH = np.array([1e9])


def splines(points: Array) -> Array:
    return np.asarray(BSpline.design_matrix(np.clip(points, CENTRES[0], CENTRES[-1]), _KNOTS, 3).toarray())


SPLINES = splines(CENTRES)
# Where each part lies among the parameters. Behaviour is log reach, log sigma and two logits of the shares.
SHAPE, ODDS, LUMPS, BEHAVIOUR = slice(0, 27), slice(27, 54), slice(54, 120), slice(120, 124)
POPULATION, SIZE = slice(BEHAVIOUR.start), BEHAVIOUR.stop
# From the population's parameters to its log masses, by cell and label.
DESIGN = np.stack([np.hstack([SPLINES, side * SPLINES, _STEPS]) for side in (-0.5, 0.5)], axis=1)


class Behaviour(NamedTuple):
    """`rational` and `noisy` are shares of the agents. The rest are non-strategic."""

    reach: float = 1.0
    sigma: float = 1.0
    rational: float = 0.0
    noisy: float = 0.0

    @classmethod
    def of(cls, parameters: Array) -> "Behaviour":
        reach, sigma, rational, noisy = np.exp(parameters[BEHAVIOUR]).tolist()
        whole = 1 + rational + noisy
        return cls(reach, sigma, rational / whole, noisy / whole)


def masses_of(parameters: Array) -> Array:
    """By cell and label."""
    logs = DESIGN.reshape(-1, POPULATION.stop) @ parameters[POPULATION]
    return np.exp(logs.clip(-60, 3)).reshape(-1, 2)


def risk(masses: Array, thresholds: Array, behaviour: Behaviour, loss: Loss) -> Array:
    return loss.risk(reports_below(masses, thresholds, np.empty(0), behaviour)[:, 0], masses.sum(axis=0))


def histograms(masses: Array, deployed: Array, behaviour: Behaviour, edges: Array, hidden: bool) -> Array:
    """The shares that would be observed, in one row: by threshold, by bin, and by label or, if `hidden`, none.

    They are linear in the masses. So masses may have a third axis, of derivatives, which is carried along.
    """
    return np.asarray(histograms_by_behaviour(masses, deployed, [behaviour], edges, hidden)[0])


def histograms_by_behaviour(masses: Array, deployed: Array, behaviours: ArrayLike, edges: Array, hidden: bool) -> Array:
    """For each row of the fields of a `Behaviour`. A call costs more than a histogram does."""
    rows, tops = floats(behaviours), np.concatenate([edges, _BEYOND_REACH])
    shares = np.zeros((len(rows), len(deployed), len(tops), 3 if hidden else 2, masses[0, 0].size))
    _fill_histograms(masses.reshape(len(masses), -1), deployed, rows, tops, hidden, shares)
    return shares.reshape(len(rows), -1, *masses.shape[2:])


@dispatched
@compiled_allocating
def _fill_histograms(masses: Array, deployed: Array, rows: Array, tops: Array, hidden: bool, shares: Array) -> None:
    for at, row in enumerate(rows):
        below = reports_below(masses, deployed, tops, Behaviour(row[0], row[1], row[2], row[3]))
        _sort_into_bins(below.reshape(len(deployed), len(tops) + 1, 2, -1), deployed, tops, hidden, shares[at])


@compiled
def _sort_into_bins(below: Array, deployed: Array, tops: Array, hidden: bool, shares: Array) -> None:
    for row, threshold in enumerate(deployed):
        for index, top in enumerate(tops):
            hides_some = hidden and (index == 0 or tops[index - 1] < threshold)
            first_accepted = -1 if threshold < top else index
            for label in range(2):
                for column in range(below.shape[3]):
                    low = below[row, index - 1, label, column] if index else 0.0
                    cut = below[row, first_accepted, label, column] if hides_some else low
                    shares[row, index, label, column] += below[row, index, label, column] - cut
                    shares[row, index, -1, column] += cut - low


@dispatched
@compiled_allocating
def reports_below(masses: Array, deployed: Array, points: Array, behaviour: Behaviour) -> Array:
    """G(θ, t), by θ, t and column of the masses. After the points comes t = θ."""
    reach, sigma, rational, noisy = behaviour
    below = np.zeros((len(deployed), len(points) + 1, masses.shape[1]))
    everyone = np.zeros((len(masses) + 1, masses.shape[1]))
    affording = np.zeros(everyone.shape)
    _accumulate(masses, np.inf, sigma, everyone)
    for row, threshold in enumerate(deployed):
        _accumulate(masses, reach - threshold, sigma, affording)
        for index in range(len(points) + 1):
            point, total = points[index] if index < len(points) else threshold, below[row, index]
            _add_between(everyone, -np.inf, point, 1.0, total)
            if threshold - reach < point <= threshold:
                _add_between(everyone, threshold - reach, point, -rational, total)
            # A noisy agent crosses t if it starts within reach of t, can afford its aim, and does not aim below t.
            _add_between(affording, point - reach, point, -noisy, total)
            _add_between(everyone, point - reach, point, noisy * _normal_below((point - threshold) / sigma), total)
    return below


@compiled
def _accumulate(masses: Array, offset: float, sigma: float, running: Array) -> None:
    """The running sums of each cell's masses times Φ((its centre + offset) / σ)."""
    for cell in range(len(masses)):
        share = _normal_below(((cell + 0.5) * CELL - _MARGIN + offset) / sigma)
        for column in range(masses.shape[1]):
            running[cell + 1, column] = running[cell, column] + share * masses[cell, column]


@compiled
def _add_between(running: Array, low: float, high: float, weight: float, total: Array) -> None:
    """Adds the mass between two points. A cell's mass is spread evenly over it."""
    for point, signed in ((high, weight), (low, -weight)):
        position = min(max((point + _MARGIN) / CELL, 0.0), len(running) - 1.0)
        cell = min(int(position), len(running) - 2)
        upper = signed * (position - cell)
        for column in range(len(total)):
            total[column] += (signed - upper) * running[cell, column] + upper * running[cell + 1, column]


@compiled
def _normal_below(z: float) -> float:
    return 0.0 if z < -TAIL else 1.0 if z > TAIL else math.erfc(-z / math.sqrt(2)) / 2
