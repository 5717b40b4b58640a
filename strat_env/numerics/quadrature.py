"""Many integrals at once, each over its own interval, by Gauss-Legendre panels."""

from collections.abc import Callable, Iterator

import numpy as np

from strat_env.arrays import Array

# Called with points and, beside them, the number of the integral that each belongs to.
Integrand = Callable[[Array, Array], Array]

_POINTS_AT_ONCE = 200_000


def gauss_legendre(order: int) -> tuple[Array, Array]:
    """Nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


NODES, WEIGHTS = gauss_legendre(8)


def panels(low: Array, high: Array, knots: Array, cuts: Array | None = None) -> Iterator[tuple[Array, Array, Array]]:
    """Splits each interval at the shared `knots` and at its own row of `cuts`.

    Yields the panels' integral numbers, starts and ends, in batches of bounded size.
    """
    wanted = np.flatnonzero(high > low)
    if not len(wanted):
        return
    first = np.searchsorted(knots, low[wanted], side="right")
    most = int((np.searchsorted(knots, high[wanted]) - first).max())
    per_batch = max(1, _POINTS_AT_ONCE // (len(NODES) * (most + 2 + (0 if cuts is None else cuts.shape[1]))))
    for at in range(0, len(wanted), per_batch):
        batch = wanted[at : at + per_batch]
        start, end = low[batch, None], high[batch, None]
        inner = knots[np.minimum(first[at : at + per_batch, None] + np.arange(most), len(knots) - 1)]
        parts = [start, inner, end] if cuts is None else [start, inner, cuts[batch], end]
        bounds = np.sort(np.clip(np.concatenate(parts, axis=1), start, end), axis=1)
        row, column = np.nonzero(bounds[:, 1:] > bounds[:, :-1])
        yield batch[row], bounds[row, column], bounds[row, column + 1]


def nodes_of(starts: Array, ends: Array) -> Array:
    return starts[:, None] + (ends - starts)[:, None] * NODES


def integrate(integrand: Integrand, low: Array, high: Array, knots: Array, cuts: Array | None = None) -> Array:
    """Returns the integral over each interval. The integrand must be smooth between knots and cuts."""
    totals = np.zeros(len(low))
    for owner, starts, ends in panels(low, high, knots, cuts):
        sums = integrand(nodes_of(starts, ends), owner[:, None]) @ WEIGHTS * (ends - starts)
        totals += np.bincount(owner, sums, len(low))
    return totals
