"""One round of the long-run model, for one group. The environments and the planner both play this one.

Agents move, and a move is real with probability `improvement`. Labels are drawn at the true levels and reports
from the edge up are accepted: that is the moment which the figures describe. Then the decision shifts each true
level, and a share of the agents is replaced from the base population.
"""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import BURDEN, REJECTED_0, REJECTED_1, SPENT, WASTED
from strat_env.model.outcome import SCORE, SHARE_0, SHARE_1
from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.planning.lattice import Lattice, level_width

# The rows of the workspace, each with a number for each level. Movers who leave a level, by what becomes of their
# report; movers who arrive at one, and those of them who would have label 1 where they came from.
_LEFT_REJECTED, _LEFT_ACCEPTED, _ARRIVED, _ARRIVED_POSITIVE = range(4)
# The reports by label.
_NEGATIVES, _POSITIVES = range(4, 6)
# True levels by the decision.
_TRUE_ACCEPTS, _FALSE_ACCEPTS, _REJECTS = range(6, 9)
_OF_THE_KIND = 9
# A smaller share is dropped, before it becomes a subnormal number and slows every sum down.
_NOBODY = 1e-200


def workspace(levels: int) -> Array:
    return np.zeros((_OF_THE_KIND + 1, levels))


@compiled
def play_round(lattice: Lattice, world: int, group: int, edge: int, state: Array, totals: Array, work: Array) -> None:
    """Advances the group's `state` (levels), and writes its `totals`, the columns of `strat_env.model.outcome`."""
    burden = burden_at(lattice, world, group, edge, state)
    work[:_NEGATIVES] = 0.0
    totals[SPENT] = totals[WASTED] = 0.0
    _move_by_aim(lattice, world, group, edge, state, totals, work)
    _move_as_listed(lattice, world, group, edge, state, totals, work)
    _decide(lattice, world, group, edge, state, totals, work)
    totals[BURDEN] = burden * totals[SHARE_1]
    _carry_over(lattice, world, group, state, work)


@compiled
def add_reports(work: Array, negatives: Array, positives: Array) -> None:
    """Adds the shares of the round just played, by reported level, to each label's histogram."""
    _add(negatives, work[_NEGATIVES])
    _add(positives, work[_POSITIVES])


@compiled_sum
def burden_at(lattice: Lattice, world: int, group: int, edge: int, state: Array) -> float:
    """The mean cost of reaching the edge for those who would have label 1 where they stand."""
    chances, rows, levels = lattice.chances[world, group], lattice.prices.shape[2], len(state)
    prices = lattice.prices[world, group, min(edge, rows - 1), levels - edge :]
    cost = positives = 0.0
    for level in range(edge):
        cost += state[level] * chances[level] * prices[level]
    for level in range(levels):
        positives += state[level] * chances[level]
    return cost / positives if positives else 0.0


@compiled_sum
def _move_by_aim(lattice: Lattice, world: int, group: int, edge: int, state: Array, totals: Array, work: Array) -> None:
    rules, chances, levels = lattice.rules[world, group], lattice.chances[world, group], len(state)
    affords, prices, longest = lattice.affords[world, group], lattice.prices[world, group], rules["longest_move"]
    for kind in range(lattice.aims.shape[2]):
        shares, aims = lattice.shares[world, group, kind], lattice.aims[world, group, kind]
        for level in range(levels):
            work[_OF_THE_KIND, level] = shares[level] * state[level]
        for report in range(max(edge + rules["lowest_aim"], 1), min(edge + rules["highest_aim"] + 1, levels)):
            # Unsigned indices spare numba its test for negative ones, which would double the time.
            row, to_column = np.uint64(min(report, len(affords) - 1)), np.uint64(levels - report)
            left = np.uint64(_LEFT_ACCEPTED if report >= edge else _LEFT_REJECTED)
            aim, arrived, positive, paid = aims[report - edge + levels], 0.0, 0.0, 0.0
            for origin in range(np.uint64(max(report - longest, 0)), np.uint64(report)):
                able = work[_OF_THE_KIND, origin] * affords[row, origin + to_column]
                work[left, origin] += aim * able
                arrived += able
                positive += able * chances[origin]
                paid += able * prices[row, origin + to_column]
            _arrive(report, edge, aim * arrived, aim * positive, aim * paid, totals, work)


@compiled
def _move_as_listed(
    lattice: Lattice, world: int, group: int, edge: int, state: Array, totals: Array, work: Array
) -> None:
    for index in range(lattice.listed[world, group, edge], lattice.listed[world, group, edge + 1]):
        move = lattice.moves[index]
        movers = state[move["origin"]] * move["chance"]
        work[_LEFT_ACCEPTED if move["report"] >= edge else _LEFT_REJECTED, move["origin"]] += movers
        positive = movers * lattice.chances[world, group, move["origin"]]
        _arrive(move["report"], edge, movers, positive, movers * move["price"], totals, work)


@compiled
def _arrive(report: int, edge: int, movers: float, positive: float, paid: float, totals: Array, work: Array) -> None:
    work[_ARRIVED, report] += movers
    work[_ARRIVED_POSITIVE, report] += positive
    totals[SPENT] += paid
    if report < edge:
        totals[WASTED] += paid


@compiled_sum
def _decide(lattice: Lattice, world: int, group: int, edge: int, state: Array, totals: Array, work: Array) -> None:
    chances, real = lattice.chances[world, group], lattice.rules[world, group]["improvement"]
    rejected_0 = rejected_1 = share_0 = share_1 = score = 0.0
    for level in range(len(state)):
        arrived, chance, passes = work[_ARRIVED, level], chances[level], 1.0 * (level >= edge)
        left_rejected, left_accepted = work[_LEFT_REJECTED, level], work[_LEFT_ACCEPTED, level]
        stayed = max(state[level] - left_rejected - left_accepted, 0.0)
        truthful = stayed + real * arrived
        positives = truthful * chance + (1 - real) * work[_ARRIVED_POSITIVE, level]
        negatives = max(stayed + arrived - positives, 0.0)
        accepted = (1 - real) * left_accepted + truthful * passes
        rejected = (1 - real) * left_rejected + truthful * (1 - passes)
        work[_NEGATIVES, level], work[_POSITIVES, level], work[_REJECTS, level] = negatives, positives, rejected
        work[_TRUE_ACCEPTS, level], work[_FALSE_ACCEPTS, level] = accepted * chance, accepted * (1 - chance)
        rejected_0, rejected_1 = rejected_0 + negatives * (1 - passes), rejected_1 + positives * (1 - passes)
        share_0, share_1 = share_0 + negatives, share_1 + positives
        score += (accepted + rejected) * lattice.edges[level]
    totals[REJECTED_0], totals[REJECTED_1], totals[SHARE_0], totals[SHARE_1] = rejected_0, rejected_1, share_0, share_1
    totals[SCORE] = score + (share_0 + share_1) * level_width(lattice) / 2


@compiled_sum
def _carry_over(lattice: Lattice, world: int, group: int, state: Array, work: Array) -> None:
    rules, base = lattice.rules[world, group], lattice.base[world, group]
    turnover = rules["turnover"]
    state[:] = 0.0
    _add_shifted(state, work[_TRUE_ACCEPTS], rules["after_true_accept"])
    _add_shifted(state, work[_FALSE_ACCEPTS], rules["after_false_accept"])
    _add_shifted(state, work[_REJECTS], rules["after_reject"])
    for level in range(len(state)):
        share = (1 - turnover) * state[level] + turnover * base[level]
        state[level] = share if share > _NOBODY else 0.0


@compiled_sum
def _add_shifted(state: Array, shares: Array, shift: int) -> None:
    """Those who would leave the lattice stay at its end."""
    first, last = max(-shift, 0), len(state) - max(shift, 0)
    _add(state[first + shift : last + shift], shares[first:last])
    state[0] += _sum(shares[:first])
    state[-1] += _sum(shares[last:])


@compiled
def _add(targets: Array, values: Array) -> None:
    for index in range(len(values)):
        targets[index] += values[index]


@compiled_sum
def _sum(values: Array) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total
