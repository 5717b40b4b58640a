"""Searches for a schedule under lag, as indices into a grid of thresholds. Its cost is

Σ over t of own[t, k_t] + Σ over s < t of weights[t − s − 1] · table[k_s, k_t]
"""

import numpy as np

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled, compiled_allocating, dispatched

_STARTS = 8


def sawteeth(own: Array, table: Array, weights: Array) -> list[Array]:
    """Returns the best constant schedule, and the best few of those that climb evenly and fall back."""
    rounds, size = own.shape
    # They are judged over a few memories' length, which is enough to tell them apart.
    judged = min(rounds, 3 * len(weights), 60)
    best = []
    for period in (1, 2, 3, 4, 5, 6, 8, 11, 16, 24):
        rises = np.unique(np.geomspace(1, size, 8).astype(int)) if period > 1 else [0]
        phases = np.arange(rounds) % period / max(period - 1, 1)
        shapes = [np.rint(rise * phases).astype(np.int64) for rise in rises]
        schedules = np.vstack([np.minimum(np.arange(size)[:, None] + shape, size - 1) for shape in shapes])
        best.append(schedules[_cheapest(np.ascontiguousarray(schedules[:, :judged]), own, table, weights)])
    return [best[0], *sorted(best[1:], key=lambda schedule: total_cost(schedule, own, table, weights))[: _STARTS - 1]]


@dispatched
@compiled
def total_cost(schedule: Array, own: Array, table: Array, weights: Array) -> float:
    """Returns the cost of a schedule, as the module's formula has it."""
    cost = 0.0
    for now in range(len(schedule)):
        cost += own[now, schedule[now]]
        for age in range(min(now, len(weights))):
            cost += weights[age] * table[schedule[now - age - 1], schedule[now]]
    return cost


@dispatched
@compiled
def _cheapest(schedules: Array, own: Array, table: Array, weights: Array) -> int:
    best, least = 0, np.inf
    for index in range(len(schedules)):
        cost = total_cost(schedules[index], own, table, weights)
        if cost < least:
            best, least = index, cost
    return best


@dispatched
@compiled_allocating
def descend(start: Array, own: Array, table: Array, weights: Array) -> Array:
    """Changes one round at a time, for as long as that lowers the cost."""
    schedule, changed = start.copy(), True
    while changed:
        changed = False
        for now in range(len(schedule)):
            costs = _costs_now(schedule, now, own, table, weights)
            for age in range(min(len(schedule) - now - 1, len(weights))):
                for choice in range(len(costs)):
                    costs[choice] += weights[age] * table[choice, schedule[now + age + 1]]
            if costs.min() < costs[schedule[now]] - 1e-9:
                schedule[now], changed = costs.argmin(), True
    return schedule


@dispatched
@compiled_allocating
def shortsighted(own: Array, table: Array, weights: Array) -> Array:
    """Returns each round's cheapest choice, whatever it does to later ones."""
    schedule = np.zeros(len(own), np.int64)
    for now in range(len(own)):
        schedule[now] = _costs_now(schedule, now, own, table, weights).argmin()
    return schedule


@compiled_allocating
def _costs_now(schedule: Array, now: int, own: Array, table: Array, weights: Array) -> Array:
    costs = own[now].copy()
    for age in range(min(now, len(weights))):
        for choice in range(len(costs)):
            costs[choice] += weights[age] * table[schedule[now - age - 1], choice]
    return costs
