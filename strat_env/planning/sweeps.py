"""The planner's passes over a whole schedule. Call them through `Planner`, which fixes their arguments' types."""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import BURDEN
from strat_env.model.outcome import SHARE_1, TOTALS
from strat_env.numerics.compiled import compiled, compiled_allocating, directly
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.rounds import burden_at, play_round
from strat_env.planning.values import value_decisions, value_edges, value_levels

# Values that differ by less than this share of their size are tied.
_TIE = 1e-12


@directly
@compiled
def play_schedule(
    lattice: Lattice, world: int, group: int, edges: Array, state: Array, totals: Array, work: Array
) -> None:
    for now in range(len(edges)):
        play_round(lattice, world, group, edges[now], state, totals[now], work)


@directly
@compiled_allocating
def go_backward(lattice: Lattice, world: int, payoffs: Payoffs, schedule: Array, totals: Array, ahead: Array) -> None:
    """Writes `ahead` (rounds, groups, levels): what an agent at each level is worth after each round.

    `totals` (rounds, TOTALS) are the schedule's own, about which the burden is linearised.
    """
    rounds, groups, levels = ahead.shape
    decided = np.empty((2, levels))
    for group in range(groups):
        chances, prices = lattice.chances[world, group], lattice.prices[world, group]
        for now in range(rounds - 1, 0, -1):
            edge, values = schedule[now, group % schedule.shape[1]], ahead[now - 1, group]
            value_decisions(lattice, world, group, payoffs, ahead[now, group], decided)
            value_levels(lattice, world, group, edge, decided, values)
            positives = totals[now, SHARE_1]
            for level in range(levels if payoffs.burden_weight and positives else 0):
                cost = prices[min(edge, len(prices) - 1), level - edge + levels] if level < edge else 0.0
                excess = cost - totals[now, BURDEN] / positives
                values[level] -= payoffs.burden_weight * chances[level] * excess / positives


@directly
@compiled_allocating
def go_forward(
    lattice: Lattice, world: int, payoffs: Payoffs, schedule: Array, state: Array, ahead: Array, work: Array
) -> Array:
    """Changes each round of the schedule to the best under `ahead`, and returns its totals (rounds, TOTALS)."""
    (rounds, blocks), (groups, levels) = schedule.shape, state.shape
    decided, values = np.empty((2, levels)), np.empty((blocks, levels + 1))
    totals, own = np.zeros((rounds, TOTALS)), np.empty(TOTALS)
    for now in range(rounds):
        values[:] = 0.0
        for group in range(groups):
            value_decisions(lattice, world, group, payoffs, ahead[now, group], decided)
            value_edges(lattice, world, group, state[group], decided, values[group % blocks])
        if payoffs.burden_weight:
            _charge_burden(lattice, world, payoffs.burden_weight, state, values)
        for block in range(blocks):
            schedule[now, block] = _best_edge(values[block], schedule[now, block])
        for group in range(groups):
            play_round(lattice, world, group, schedule[now, group % blocks], state[group], own, work)
            for column in range(TOTALS):
                totals[now, column] += own[column]
    return totals


@compiled
def _charge_burden(lattice: Lattice, world: int, weight: float, state: Array, values: Array) -> None:
    everyone = 0.0
    for group in range(len(state)):
        everyone += _positives(state[group], lattice.chances[world, group])
    for group in range(len(state) if everyone else 0):
        share = _positives(state[group], lattice.chances[world, group]) / everyone
        for edge in range(values.shape[1]):
            values[group % len(values), edge] -= weight * share * burden_at(lattice, world, group, edge, state[group])


@compiled
def _positives(state: Array, chances: Array) -> float:
    total = 0.0
    for level in range(len(state)):
        total += state[level] * chances[level]
    return total


@compiled
def _best_edge(values: Array, old: int) -> int:
    best = old
    for edge in range(len(values)):
        if values[edge] > values[best] + _TIE * abs(values[best]):
            best = edge
    return best
