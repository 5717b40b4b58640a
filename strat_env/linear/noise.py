"""What a noisy agent does on average. At the distance D from the boundary it moves by m ~ N(D, σ²), if 0 < m ≤ reach.

Once all have answered the rule in force, its figures depend on D alone, so they are tabulated in D.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.linear.arrays import Habits, fill, inner
from strat_env.linear.lanes import add_four
from strat_env.numerics.compiled import compiled, dispatched
from strat_env.numerics.normal import TAIL, cdf, density
from strat_env.numerics.quadrature import gauss_legendre

_NODES, _WEIGHTS = gauss_legendre(32)
# Five zones of D, each in equal pieces: the two sides of 0, the middle, and the two sides of the reach.
_ZONES, _PIECES = 5, 256
_LAST = _ZONES * _PIECES
# Those too far to move take turns among these, so that one sum need not wait for the last.
_SPARE_PIECES = 8
_MOMENTS = 4 * (_LAST + _SPARE_PIECES)
_AT_ONCE = 512
ROOM = _MOMENTS + 2 * _AT_ONCE
_FITTED_AT, _CHECKED_AT = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2, np.array([1e-6, 0.5, 1 - 1e-6])
_TOLERANCE = 1e-9


class Curves(NamedTuple):
    """Cubics for the four `averages`. A `rough` piece, as at the tip of a power such as 0.5, is worked out in full."""

    of_kind: Array  # (groups, kinds): which of the curves is a noisy kind's
    edges: Array  # (curves, zones + 1)
    cubics: Array  # (curves, averages, pieces × powers)
    rough: Array  # (curves, pieces)

    @classmethod
    def of(cls, habits: Habits) -> "Curves":
        index, known = np.zeros(habits.sizes.shape, np.int64), dict[Sequence[float], int]()
        for group, kind in zip(*np.nonzero(habits.sizes), strict=True):
            if kind < habits.seekers[group]:
                key = (habits.sizes[group, kind], habits.reach[group], habits.exponent[group])
                index[group, kind] = known.setdefault(key, len(known))
        edges, cubics, rough = (np.array([_tabulated(*key)[part] for key in known]) for part in range(3))
        return cls(
            index, edges.reshape(-1, _ZONES + 1), cubics.reshape(-1, 4, 4 * _LAST), rough.reshape(-1, _MOMENTS // 4)
        )


@lru_cache(maxsize=64)
def _tabulated(sigma: float, reach: float, exponent: float) -> tuple[Array, Array, Array]:
    tail = TAIL * sigma
    rim = min(tail, reach / 3)
    edges = np.array([-tail, 0, rim, reach - rim, reach, reach + tail])
    within = np.concatenate([_FITTED_AT, _CHECKED_AT])
    distances = np.interp(np.arange(_LAST)[:, None] + within, _PIECES * np.arange(_ZONES + 1), edges)
    values = np.empty((*distances.shape, 4))
    _write_averages(distances.ravel(), sigma, reach, exponent, values.reshape(-1, 4))
    cubics = np.linalg.solve(np.vander(_FITTED_AT, increasing=True), values[:, :4])
    errors = np.abs(np.vander(_CHECKED_AT, 4, increasing=True) @ cubics - values[:, 4:])
    rough = (errors > _TOLERANCE * np.abs(values).max(axis=(0, 1)) + 1e-14).any(axis=(1, 2))
    cubics[rough] = 0
    return edges, np.ascontiguousarray(cubics.transpose(2, 0, 1)), np.pad(rough.astype(float), (0, _SPARE_PIECES))


@dispatched
@compiled
def _write_averages(distances: Array, sigma: float, reach: float, exponent: float, found: Array) -> None:
    for at, distance in enumerate(distances):
        found[at, 0], found[at, 1], found[at, 2], found[at, 3] = averages(distance, sigma, reach, exponent)


@compiled
def averages(distance: float, sigma: float, reach: float, exponent: float) -> tuple[float, float, float, float]:
    """The chance that it crosses the boundary, E[m ** exponent], that over the moves that fall short, and E[m]."""
    paid, moved = moment(distance, sigma, 0.0, reach, exponent), moment(distance, sigma, 0.0, reach, 1.0)
    if distance <= 0:
        return 0.0, paid, 0.0, moved
    helped = cdf(max(reach - distance, 0.0) / sigma) - 0.5
    return helped, paid, moment(distance, sigma, 0.0, min(distance, reach), exponent), moved


@compiled
def moment(centre: float, sigma: float, low: float, high: float, power: float) -> float:
    """E[m ** power; low < m ≤ high] for m ~ N(centre, sigma²), with 0 ≤ low ≤ high."""
    start, end = (low - centre) / sigma, (high - centre) / sigma
    if start > TAIL or end < -TAIL or low == high:
        return 0.0
    if power == 0 or power == 1 or power == 2:
        mass = cdf(end) - cdf(start)
        if power == 0:
            return mass
        at_start, at_end = density(start), density(end)
        first = centre * mass + sigma * (at_start - at_end)
        return first if power == 1 else centre * first + sigma * (sigma * mass + low * at_start - high * at_end)
    # In the root of the length, where a power such as 0.5 is smooth enough at 0.
    bottom, top = math.sqrt(max(centre - TAIL * sigma, low)), math.sqrt(min(centre + TAIL * sigma, high))
    total = 0.0
    for node in range(len(_NODES)):
        root = bottom + (top - bottom) * _NODES[node]
        total += 2 * root ** (2 * power + 1) * density((root * root - centre) / sigma) * _WEIGHTS[node]
    return total * (top - bottom) / sigma


@compiled
def summed_averages(
    curves: Curves, habits: Habits, group: int, kind: int, scores: Array, leverage: float, masses: Array, room: Array
) -> tuple[float, float, float, float]:
    """`averages` over agents with these scores and masses."""
    curve, sigma = curves.of_kind[group, kind], habits.sizes[group, kind]
    edges, cubics, rough = curves.edges[curve], curves.cubics[curve], curves.rough[curve]
    moments, places, pieces = room[:_MOMENTS], room[_MOMENTS:][:_AT_ONCE], room[_MOMENTS + _AT_ONCE :].view(np.uint32)
    has_rough, helped, paid, short, moved = inner(rough, rough) > 0, 0.0, 0.0, 0.0, 0.0
    fill(moments, 0.0)
    for at in range(0, len(scores), _AT_ONCE):
        own, own_masses = scores[at : at + _AT_ONCE], masses[at : at + _AT_ONCE]
        _locate(edges, own, -1 / leverage, pieces, places)
        _add_moments(pieces, places, own_masses, moments)
        for agent in range(len(own) * has_rough):
            if rough[pieces[agent]]:
                mass = own_masses[agent]
                a, b, c, d = averages(own[agent] / -leverage, sigma, habits.reach[group], habits.exponent[group])
                helped, paid, short, moved = helped + mass * a, paid + mass * b, short + mass * c, moved + mass * d
    a, b, c, d = (
        inner(cubics[0], moments),
        inner(cubics[1], moments),
        inner(cubics[2], moments),
        inner(cubics[3], moments),
    )
    return helped + a, paid + b, short + c, moved + d


@compiled
def _add_moments(pieces: Array, places: Array, masses: Array, moments: Array) -> None:
    """A cubic's sum over agents takes only the first four moments of their places within its piece."""
    for agent in range(len(masses)):
        place, mass = places[agent], masses[agent]
        first = mass * place
        add_four(moments, 4 * int(pieces[agent]), mass, first, first * place, first * place * place)


@compiled
def _locate(edges: Array, scores: Array, per_score: float, pieces: Array, places: Array) -> None:
    """The piece of each distance, and its place within the piece."""
    a, b, c, d, e, f = edges[0], edges[1], edges[2], edges[3], edges[4], edges[5]
    ab, bc, cd, de, ef = _per(b - a), _per(c - b), _per(d - c), _per(e - d), _per(f - e)
    for agent in range(len(scores)):
        at = scores[agent] * per_score
        position = min((at - a) * ab, _PIECES - 1e-9)  # the chance of crossing leaps at 0
        position = _PIECES + (at - b) * bc if at > b else position
        position = 2 * _PIECES + (at - c) * cd if at > c else position
        position = 3 * _PIECES + (at - d) * de if at > d else position
        position = 4 * _PIECES + (at - e) * ef if at > e else position
        position = min(position, _LAST) if (at > a) & (at < f) else _LAST + np.int32(agent % _SPARE_PIECES)
        pieces[agent], places[agent] = np.int32(position), position - np.int32(position)


@compiled
def _per(width: float) -> float:
    return _PIECES / max(width, 1e-300)
