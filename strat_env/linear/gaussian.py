"""The default population of Linear-v0, and a rule's exact figures on it.

Any rule's score is normal within a label, and jointly normal with the move that any other rule asks for,
so each figure is one integral over the length of that move.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.linear.arrays import (
    BURDEN,
    MARGIN,
    MOVED,
    REJECTED,
    SPENT,
    WASTED,
    Deployed,
    Exact,
    Habits,
    fill,
    gain_of,
    inner,
    leverage_of,
    raised,
)
from strat_env.linear.population import LinearPopulation
from strat_env.linear.sampling import Sample, Seen, normals, observe, uniforms
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled, directly
from strat_env.numerics.normal import CUTS, cdf, density
from strat_env.numerics.quadrature import NODES, WEIGHTS

COLUMNS = ("x0", "x1", "x2", "x3")
MUTABLE = ("x0", "x1")
# Label 1's means less label 0's. The deviations are such that every feature is standardised.
_SEPARATION = np.array([1.2, 0.6, 0.9, 0.3])
_MEANS, _VARIANCES = np.array([-_SEPARATION / 2, _SEPARATION / 2]), 1 - _SEPARATION**2 / 4
_DEVIATIONS = np.sqrt(_VARIANCES)
_TOWARDS_ZERO = np.append(0, 3.0 ** np.arange(-10, 1))
_BOUNDS = len(_TOWARDS_ZERO) + 3 * len(CUTS)


class _Movers(NamedTuple):
    """Those of one label and kind who answer one rule. Their move m is N(centre, spread²), up to `top`.

    Given m, the true score is N(start + slope·m, blur²), and the reported one is higher by gain·m.
    """

    centre: float
    spread: float
    top: float
    start: float
    slope: float
    blur: float
    gain: float


class GaussianRows(LinearPopulation):
    """Four independent normal features within each label, and half of the agents in each. So is every group."""

    label_shares, label_means, room = np.array([0.5, 0.5]), _MEANS, _BOUNDS

    def __init__(self, group_shares: Array, habits: Habits) -> None:
        self.shares, self._habits = np.outer(group_shares, self.label_shares), habits

    def measure(self, rows: Array, deployed: Deployed, exact: Exact) -> None:
        _measure(rows, self.shares, self._habits, deployed, exact, False)

    def stand(self, rows: Array, deployed: Deployed, exact: Exact) -> None:
        _measure(rows, self.shares, self._habits, deployed, exact, True)

    def draw(self, rows: Array, deployed: Deployed, sample: Sample, seen: Seen) -> None:
        _draw(rows, self.shares, self._habits, deployed, sample, seen)

    def best_base_rule(self, loss: Loss) -> Array:
        """The linear discriminant."""
        return np.append(_SEPARATION / _VARIANCES, np.log(loss.false_reject / loss.false_accept))

    def fits(self, loss: Loss, masks: Sequence[Array]) -> list[Array]:
        return [self.best_base_rule(loss) * np.append(mask, 1) for mask in masks]

    def pooled(self) -> "GaussianRows":
        return GaussianRows(np.ones(1), self._habits)

    def identity(self) -> dict[str, Any]:
        return {"rows": "gaussian"} | ({"members": self.shares.sum(axis=1).tolist()} if len(self.shares) > 1 else {})


@directly
@compiled
def _draw(rows: Array, shares: Array, habits: Habits, deployed: Deployed, sample: Sample, seen: Seen) -> None:
    lots, noises = sample.numbers[0], sample.numbers[1 : 1 + len(_DEVIATIONS)].reshape(-1, len(_DEVIATIONS))
    for row in rows:
        uniforms(seen.generators[row], lots)
        normals(seen.generators[row], noises)
        for agent in range(len(lots)):
            # One lot gives the label and the group, so that naming groups changes no sample.
            label, group = int(lots[agent] < 0.5), 0
            left = lots[agent] - 0.5 * (1 - label)
            for at in range(len(shares) - 1):
                left -= shares[at, label]
                group += left >= 0
            sample.labels[agent], sample.groups[agent] = label, group
            for feature in range(len(_DEVIATIONS)):
                sample.features[feature, agent] = _MEANS[label, feature] + noises[agent, feature] * _DEVIATIONS[feature]
        observe(row, habits, deployed, sample, seen)


@directly
@compiled
def _measure(rows: Array, shares: Array, habits: Habits, deployed: Deployed, exact: Exact, of_the_past: bool) -> None:
    for row in rows:
        rule, room = deployed.rules[row], exact.room[0]
        leverage, deviation = leverage_of(rule, habits.mutable), math.sqrt(gain_of(rule, rule, _VARIANCES))
        for label in range(2):
            mean, reports = _mean_score(rule, label), exact.accepted[row, label]
            reports = reports if of_the_past else reports[:0]
            fill(reports, 0.0)
            _add_accepted(reports, 0.5, rule, label, mean, deviation)
            for group in range(len(shares)):
                totals, share = exact.totals[row, group, label], shares[group, label]
                totals[REJECTED], totals[WASTED] = share * _negative(mean, deviation), 0.0
                if of_the_past:
                    spent, moved = totals[SPENT], totals[MOVED]
                    for slot, old in enumerate(deployed.past[row]):
                        weight = share * deployed.weights[row, slot]
                        _add_answers(habits, group, label, old, weight, rule, totals, reports, room)
                    totals[SPENT], totals[MOVED] = spent, moved
                    continue
                totals[BURDEN] = totals[SPENT] = totals[MOVED] = 0.0
                _add_answers(habits, group, label, rule, share, rule, totals, reports, room)
                if label and leverage:
                    centre, spread = -mean / leverage, deviation / leverage
                    everyone = _Movers(centre, spread, max(centre + 8 * spread, 0.0), 0.0, 0.0, 0.0, 0.0)
                    totals[BURDEN] = share * habits.scale[group] * _integrals(everyone, habits.exponent[group], room)[1]


@compiled
def _add_answers(
    habits: Habits, group: int, label: int, old: Array, weight: float, rule: Array, totals: Array, reports: Array,
    room: Array,
) -> None:  # fmt: skip
    """What changes under `rule` when this share of the agents answers `old`."""
    leverage = leverage_of(old, habits.mutable)
    if leverage == 0:
        return
    mean, variance = _mean_score(rule, label), gain_of(rule, rule, _VARIANCES)
    gain, exponent = gain_of(old, rule, habits.mutable) / leverage, habits.exponent[group]
    for kind in range(habits.kinds[group]):
        size, share = habits.sizes[group, kind], weight * habits.shares[group, kind]
        if kind < habits.seekers[group]:
            centre = -_mean_score(old, label) / leverage
            spread = math.sqrt(gain_of(old, old, _VARIANCES) / leverage**2 + size**2)
            slope = -gain_of(old, rule, _VARIANCES) / leverage / spread**2
            left = variance - (slope * spread) ** 2
            blur = math.sqrt(left) if left > 1e-13 * variance else 0.0
            movers = _Movers(centre, spread, habits.reach[group], mean - slope * centre, slope, blur, gain)
            helped, paid, wasted, moved, moved_in, helped_by, at_the_edge = _integrals(movers, exponent, room)
            for feature in range(len(reports)):
                # The feature's regression on the move, and its covariance with the score given the move.
                on_move = -_VARIANCES[feature] * old[feature] / leverage / spread**2
                with_score = _VARIANCES[feature] * rule[feature] - on_move * slope * spread**2
                reports[feature] += share * (
                    _MEANS[label, feature] * helped + on_move * helped_by + with_score * at_the_edge
                )
        else:
            moved, deviation = size * leverage, math.sqrt(variance)
            short, paid = _negative(mean + gain * moved, deviation), raised(moved, exponent)
            helped, wasted, moved_in = _negative(mean, deviation) - short, paid * short, moved * (1 - short)
            _add_accepted(reports, share, rule, label, mean + gain * moved, deviation)
            _add_accepted(reports, -share, rule, label, mean, deviation)
        totals[REJECTED] -= share * helped
        totals[SPENT] += share * habits.scale[group] * paid
        totals[WASTED] += share * habits.scale[group] * wasted
        totals[MOVED] += share * moved
        for feature in range(len(reports)):
            reports[feature] += share * moved_in * old[feature] * habits.mutable[feature] / leverage


@compiled
def _add_accepted(reports: Array, share: float, rule: Array, label: int, mean: float, deviation: float) -> None:
    """The sum of the true features of those whose score, with this mean, is accepted."""
    accepted, at_the_edge = 1 - _negative(mean, deviation), _density_at_zero(mean, deviation)
    for feature in range(len(reports)):
        reports[feature] += share * (
            _MEANS[label, feature] * accepted + _VARIANCES[feature] * rule[feature] * at_the_edge
        )


@compiled
def _integrals(movers: _Movers, exponent: float, room: Array) -> tuple[float, float, float, float, float, float, float]:
    """Over the moves: the rise in acceptance, m ** exponent, that for the rejected, m, that for the accepted,
    the rise in acceptance times m − centre, and the rise in the density of scores at 0."""
    centre, spread, top, start, slope, blur, gain = movers
    for at, part in enumerate(_TOWARDS_ZERO):
        room[at] = top * part
    count = len(_TOWARDS_ZERO)
    for cut in CUTS:
        count = _inserted(room, count, centre + spread * cut)
        for steepness in (slope, slope + gain):
            count = _inserted(room, count, (blur * cut - start) / (steepness if abs(steepness) > 1e-30 else 1e-30))
    helped = paid = wasted = moved = moved_in = helped_by = at_the_edge = 0.0
    for panel in range(count - 1):
        width = room[panel + 1] - room[panel]
        for node in range(len(NODES)):
            length = room[panel] + width * NODES[node]
            chance = density((length - centre) / spread) / spread * width * WEIGHTS[node]
            before = start + slope * length
            after = before + gain * (length + MARGIN)
            short, price = _negative(after, blur), chance * raised(length, exponent)
            rise = chance * (_negative(before, blur) - short)
            helped, paid, wasted = helped + rise, paid + price, wasted + price * short
            moved, moved_in = moved + chance * length, moved_in + chance * length * (1 - short)
            helped_by += rise * (length - centre)
            at_the_edge += chance * (_density_at_zero(after, blur) - _density_at_zero(before, blur))
    return helped, paid, wasted, moved, moved_in, helped_by, at_the_edge


@compiled
def _inserted(bounds: Array, count: int, bound: float) -> int:
    """Into the first `count`, which are sorted, if it is new and lies between them. Returns how many there are."""
    if not bounds[0] < bound < bounds[count - 1]:
        return count
    place = 1
    while bounds[place] < bound:
        place += 1
    if bounds[place] == bound:
        return count
    for at in range(count, place, -1):
        bounds[at] = bounds[at - 1]
    bounds[place] = bound
    return count + 1


@compiled
def _mean_score(rule: Array, label: int) -> float:
    return float(inner(_MEANS[label], rule) + rule[-1])


@compiled
def _negative(mean: float, deviation: float) -> float:
    return cdf(-mean / deviation) if deviation > 0 else 1.0 * (mean < 0)


@compiled
def _density_at_zero(mean: float, deviation: float) -> float:
    return density(mean / deviation) / deviation if deviation > 0 else 0.0
