"""Exact figures of a linear rule on a table: sums over rows, with each row's noise integrated out."""

import numpy as np
from scipy.special import ndtr

from strat_env.arrays import Array
from strat_env.linear.behaviour import MARGIN, Behaviour
from strat_env.numerics import normal
from strat_env.numerics.quadrature import gauss_legendre

_NODES, _WEIGHTS = gauss_legendre(32)
_ROWS_AT_ONCE = 8192


class TableRows:
    """Rows are kept with label 0 first, so that a label is a slice and not a mask."""

    def __init__(self, features: Array, labels: Array) -> None:
        order = np.argsort(labels, kind="stable")
        # Kept by column only: scores come fastest that way, and a second copy would crowd it out of the cache.
        self._by_column = np.ascontiguousarray(features[order].T)
        self.labels = labels[order].astype(np.int8)
        self._count, self._split = len(labels), int((labels == 0).sum())
        self._ones = np.ones(self._count)
        self.label_shares = np.array([self._split, self._count - self._split]) / self._count
        self.label_means = np.array([part.mean(axis=0) for part in np.split(self.features, [self._split])])

    @property
    def features(self) -> Array:
        return self._by_column.T

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        rows = (rng.random(count) * self._count).astype(np.intp)  # cheaper than rng.integers
        return self._by_column.take(rows, axis=1, mode="clip").T, self.labels.take(rows)

    def _scores(self, rule: Array) -> Array:
        scores = rule[:-1].dot(self._by_column)
        scores += rule[-1]
        return scores

    def _share(self, flags: Array) -> Array:
        negatives, positives = int(np.count_nonzero(flags[: self._split])), int(np.count_nonzero(flags[self._split :]))
        return np.array([negatives / self._count, positives / self._count])

    def _total(self, rows: Array, values: Array) -> Array:
        """By label, of values that belong to these sorted rows."""
        split = rows.searchsorted(self._split)
        return np.array([values[:split].sum(), values[split:].sum()]) / self._count

    def figures(self, rule: Array, behaviour: Behaviour) -> tuple[Array, float, float, float]:
        """The rejected by label, then burden, spent and wasted."""
        shortfalls, leverage = self._scores(-rule), float(behaviour.mobility.leverage(rule))
        base = self._share(shortfalls > 0.0)
        if leverage == 0:
            return base, 0.0, 0.0, 0.0
        rejected, spent, wasted, reach = base, 0.0, 0.0, behaviour.mobility.reach

        def mean_price(own: Array, cap: float) -> float:
            """Of making up these shortfalls, as far as the cap. A product with ones is twice as fast as a sum."""
            capped, exponent = own.clip(0.0, cap), behaviour.cost.exponent
            powers = capped if exponent == 1 else (capped / leverage) ** exponent * leverage
            return behaviour.cost.scale * float(powers.dot(self._ones[: len(own)])) / leverage / len(own)

        for sigma, share in behaviour.seekers:
            if sigma == 0:
                # Over all rows, less what those out of reach add: that is cheaper than picking rows out.
                unable = self._share(shortfalls > reach * leverage)
                rejected = rejected - share * (base - unable)
                paid = mean_price(shortfalls, reach * leverage) - behaviour.price(reach) * sum(unable.tolist())
                spent += share * max(paid, 0.0)
                continue
            distances = shortfalls / leverage
            short = np.flatnonzero(distances > 0.0)
            gaps = distances.take(short)
            rejected = rejected - share * self._total(short, ndtr(np.maximum(reach - gaps, 0) / sigma) - 0.5)
            spent += share * _paid(behaviour, distances, sigma, 0.0, reach) / self._count
            wasted += share * _paid(behaviour, gaps, sigma, 0.0, np.minimum(gaps, reach)) / self._count
        for epsilon, share in behaviour.shifters:
            still_short = self._share(shortfalls > epsilon * leverage**2)
            rejected = rejected - share * (base - still_short)
            price = share * behaviour.price(epsilon * leverage)
            spent, wasted = spent + price, wasted + price * sum(still_short.tolist())
        return rejected, mean_price(shortfalls[self._split :], np.inf), spent, wasted

    def standing(self, past: Array, weights: Array, rule: Array, behaviour: Behaviour) -> tuple[Array, float]:
        """Under lag: the rejected by label and what they paid, if reports answer the weighted past rules."""
        scores, mobility = self._scores(rule), behaviour.mobility
        was_short = scores < 0
        base = self._share(was_short)
        rejected, wasted = base.copy(), 0.0
        gains = mobility.direction(past) @ rule[:-1]
        for old, weight, leverage, gain in zip(past, weights, mobility.leverage(past), gains, strict=True):
            if leverage == 0:
                continue
            distances = self._scores(old) / -leverage
            for sigma, share in behaviour.seekers:
                margin = normal.TAIL * sigma
                rows = np.flatnonzero((distances > -margin) & (distances <= mobility.reach + margin))
                own, before = distances.take(rows), scores.take(rows)
                if sigma == 0:
                    moves, is_short = 1.0, before + gain * (own + MARGIN) < 0
                    paid = float(behaviour.price(own) @ is_short)
                else:
                    low, high = _moves_that_fall_short(before, gain, mobility.reach)
                    moves = ndtr((mobility.reach - own) / sigma) - ndtr(-own / sigma)
                    is_short = ndtr((high - own) / sigma) - ndtr((low - own) / sigma)
                    paid = _paid(behaviour, own, sigma, low, high)
                rejected += weight * share * self._total(rows, is_short - moves * (before < 0))
                wasted += weight * share * paid / self._count
            for epsilon, share in behaviour.shifters:
                now = self._share(scores < -gain * epsilon * leverage)
                rejected += weight * share * (now - base)
                wasted += weight * share * float(behaviour.price(epsilon * leverage) * now.sum())
        return rejected, wasted

    def mean_moves(self, rule: Array, leverage: float, sigma: float, reach: float) -> Array:
        """The mean length of a seeker's move, by label."""
        distances = self._scores(rule) / -leverage
        if sigma == 0:
            lengths = distances * ((distances > 0) & (distances <= reach))
        else:
            lengths = _moments(distances, sigma, 0.0, reach, 1)
        return self._total(np.arange(self._count), lengths) / self.label_shares


def _moves_that_fall_short(scores: Array, gain: float, reach: float) -> tuple[Array | float, Array]:
    if gain == 0:
        return 0.0, reach * (scores < 0)
    crossing = np.clip(-scores / gain, 0, reach)
    return (0.0, crossing) if gain > 0 else (crossing, np.full(len(scores), reach))


def _moments(centres: Array, sigma: float, low: Array | float, high: Array | float, power: float) -> Array:
    """E[m ** power; low < m ≤ high] for m ~ N(centre, sigma²), with 0 ≤ low ≤ high."""
    start, end = (low - centres) / sigma, (high - centres) / sigma
    if power in (1, 2):
        mass, at_start, at_end = ndtr(end) - ndtr(start), normal.density(start), normal.density(end)
        first = centres * mass + sigma * (at_start - at_end)
        return first if power == 1 else centres * first + sigma * (sigma * mass + low * at_start - high * at_end)
    # In the root of the length, where a power such as 0.5 is smooth enough at 0.
    bounds = (np.clip(centres + side * normal.TAIL * sigma, low, high) for side in (-1, 1))
    bottom, top = (np.sqrt(bound)[:, None] for bound in bounds)
    found = np.empty(len(centres))
    for at in range(0, len(centres), _ROWS_AT_ONCE):
        rows = slice(at, at + _ROWS_AT_ONCE)
        roots = bottom[rows] + (top - bottom)[rows] * _NODES
        terms = 2 * roots ** (2 * power + 1) * normal.density((roots**2 - centres[rows, None]) / sigma)
        found[rows] = terms @ _WEIGHTS * (top - bottom)[rows, 0] / sigma
    return found


def _paid(behaviour: Behaviour, distances: Array, sigma: float, low: Array | float, high: Array | float) -> float:
    """The total over noisy agents at these distances, for moves between two lengths."""
    near = (distances > low - normal.TAIL * sigma) & (distances < high + normal.TAIL * sigma)
    start, end = (bound[near] if isinstance(bound, np.ndarray) else bound for bound in (low, high))
    return behaviour.cost.scale * float(_moments(distances[near], sigma, start, end, behaviour.cost.exponent).sum())
