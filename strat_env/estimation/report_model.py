"""The model of the reports that `plug-in` and `planner` fit: a base population, and a mixture of three responses.

Lengths are shares of the range. Label y's log density is shape(x) + (y − ½)·odds(x) + lump(x). The shape and
the log odds are cubic splines. The lumps are steps that both labels share: real scores heap on some values, and
a spline that has to explain those heaps bends, and moves the optimum further the more data it gets.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import toeplitz

from strat_env.arrays import Array, floats
from strat_env.estimation.splines import Spline
from strat_env.model.lag import unaware_shares, weights_by_age
from strat_env.model.responses.aim import aim_cdf
from strat_env.numerics.compiled import compiled, compiled_allocating, directly

# A sample of the base population is the response to a threshold so high that nobody moves, or is accepted.
NO_THRESHOLD = 1e12
_ABOVE_ALL = 1e9
# The least rise of a threshold that an action's rounding does not undo. Thresholds within _SAME draw one response.
CREEP, _SAME = 1e-6, 1e-4

# True scores live on these cells, which reach past the range because agents move in from there.
CELL, _OVERHANG = 1 / 128, 0.25
CENTRES = np.arange(-_OVERHANG, 1 + _OVERHANG, CELL) + CELL / 2
SPLINE = Spline.even(-_OVERHANG, 1 + _OVERHANG, pieces=24)
BASIS = SPLINE.basis(CENTRES)
# Two more steps let the density drop at the ends of the range, as that of a bounded score does.
_STEPS = np.eye(66)[np.clip(np.floor(64 * CENTRES).astype(int) + 1, 0, 65)]

# Where each part lies among the parameters. The mixture's are log reach, log sigma and two logits of the shares.
SHAPE, ODDS, LUMPS, MIXTURE = slice(0, 27), slice(27, 54), slice(54, 120), slice(120, 124)
POPULATION, SIZE = slice(MIXTURE.start), MIXTURE.stop
# From the population's parameters to its log masses, by cell and label.
DESIGN = np.stack([np.hstack([BASIS, side * BASIS, _STEPS]) for side in (-0.5, 0.5)], axis=1)


class Mixture(NamedTuple):
    """Agents of one reach. `rational` and `noisy` are shares of them, and the rest are non-strategic."""

    reach: float = 1.0
    sigma: float = 1.0
    rational: float = 0.0
    noisy: float = 0.0

    @classmethod
    def of(cls, parameters: Array) -> Self:
        reach, sigma, rational, noisy = np.exp(parameters[MIXTURE]).tolist()
        total = 1 + rational + noisy
        return cls(reach, sigma, rational / total, noisy / total)


def masses_of(parameters: Array) -> Array:
    """Returns the share of the base population by cell and label."""
    logs = DESIGN.reshape(-1, POPULATION.stop) @ parameters[POPULATION]
    return np.exp(logs.clip(-150, 3)).reshape(-1, 2)


def histograms(
    masses: Array, deployed: Array, mixtures: Sequence[Mixture], edges: Array, hides_labels: bool, rate: float = 1.0
) -> Array:
    """Returns the shares that a run of thresholds would draw, with the axes (rounds, cells, columns, variants).

    The columns are label 0, label 1 and, with `hides_labels`, the rejected. There is a variant for each mixture. The
    shares are linear in the masses, so those may instead have a third axis, of derivatives, which becomes the variants.
    """
    answered, tops = np.append(NO_THRESHOLD, deployed), np.append(edges, _ABOVE_ALL)
    distinct, positions = _distinct_thresholds(answered, edges)
    points = np.concatenate([tops, distinct, distinct + CREEP / 2]) if hides_labels else tops
    responses = np.moveaxis(_reports_cdfs(masses.reshape(len(masses), -1), distinct, points, floats(mixtures)), 0, -1)
    responses = responses.reshape(len(distinct), len(points) + 1, 2, -1)
    weights, to_distinct = lag_weights(rate, len(deployed)), np.eye(len(distinct))[positions]
    cdf = np.tensordot(weights @ to_distinct, responses[:, : len(tops)], 1)
    shares = np.diff(cdf, axis=1, prepend=0)
    if not hides_labels:
        return shares
    # Agents who stand exactly on an earlier threshold are rejected once it has crept past them.
    at_threshold, passed = len(tops) + positions[1:], answered < deployed[:, None]
    cut = np.einsum("td,dt...->t...", (weights * ~passed) @ to_distinct, responses[:, at_threshold])
    cut += np.einsum("td,dt...->t...", (weights * passed) @ to_distinct, responses[:, at_threshold + len(distinct)])
    rejected = np.diff(np.where((tops <= deployed[:, None])[..., None, None], cdf, cut[:, None]), axis=1, prepend=0)
    return np.concatenate([shares - rejected, rejected.sum(axis=2, keepdims=True)], axis=2)


def lag_weights(rate: float, rounds: int) -> Array:
    """Returns a row for each round: the share who have never responded, and the share who last did so in each round."""
    weights = np.column_stack([unaware_shares(rate, rounds), np.tril(toeplitz(weights_by_age(rate, rounds)))])
    return np.where(weights > 1e-12, weights, 0.0)


def _distinct_thresholds(thresholds: Array, edges: Array) -> tuple[Array, Array]:
    """Returns the lowest of each run of nearly equal thresholds in a bin, and the position of each threshold's run."""
    ordered = np.sort(thresholds)
    is_apart = np.diff(ordered, prepend=-1) > _SAME
    is_in_new_bin = np.diff(edges.searchsorted(ordered, "right"), prepend=0) > 0
    lowest = ordered[is_apart | is_in_new_bin]
    return lowest, lowest.searchsorted(thresholds, "right") - 1


def reports_cdf(masses: Array, deployed: Array, points: Array, mixture: Mixture) -> Array:
    """Returns the mass that reports less than t under θ, by θ, t and label. After the points comes t = θ."""
    return _reports_cdfs(
        np.array(masses, order="C"), np.array(deployed, float), np.array(points, float), floats([mixture])
    )[0]


@directly
@compiled_allocating
def _reports_cdfs(masses: Array, deployed: Array, points: Array, mixtures: Array) -> Array:
    cdfs = np.zeros((len(mixtures), len(deployed), len(points) + 1, masses.shape[1]))
    for variant in range(len(mixtures)):
        _fill_cdf(masses, deployed, points, mixtures[variant], cdfs[variant])
    return cdfs


@compiled_allocating
def _fill_cdf(masses: Array, deployed: Array, points: Array, mixture: Array, cdf: Array) -> None:
    reach, sigma, rational, noisy = mixture
    everyone = np.zeros((len(masses) + 1, masses.shape[1]))
    affording = np.zeros(everyone.shape)
    _accumulate(masses, np.inf, sigma, everyone)
    for row, threshold in enumerate(deployed):
        _accumulate(masses, reach - threshold, sigma, affording)
        for index in range(len(points) + 1):
            point, total = points[index] if index < len(points) else threshold, cdf[row, index]
            _add_between(everyone, -np.inf, point, 1.0, total)
            if threshold - reach < point <= threshold:
                _add_between(everyone, threshold - reach, point, -rational, total)
            # A noisy agent crosses t if it starts within reach of t, can afford its aim, and does not aim below t.
            _add_between(affording, point - reach, point, -noisy, total)
            _add_between(everyone, point - reach, point, noisy * aim_cdf(point - threshold, sigma, 0.0), total)


@compiled
def _accumulate(masses: Array, offset: float, sigma: float, running: Array) -> None:
    """Writes the running sums of each cell's masses times the chance of aiming below its centre plus the offset."""
    for cell in range(len(masses)):
        share = aim_cdf((cell + 0.5) * CELL - _OVERHANG + offset, sigma, 0.0)
        for column in range(masses.shape[1]):
            running[cell + 1, column] = running[cell, column] + share * masses[cell, column]


@compiled
def _add_between(running: Array, low: float, high: float, weight: float, total: Array) -> None:
    """Adds the mass between two points. A cell's mass is spread evenly over it."""
    for point, signed in ((high, weight), (low, -weight)):
        position = min(max((point + _OVERHANG) / CELL, 0.0), len(running) - 1.0)
        cell = min(int(position), len(running) - 2)
        upper = signed * (position - cell)
        for column in range(len(total)):
            total[column] += (signed - upper) * running[cell, column] + upper * running[cell + 1, column]
