"""The transition of the long-run model: one round, for one group. The environments and the planner both play it.

Word of the deployed edge spreads. Agents aim by the edge that they believe in, and a move is real with probability
`improvement`. Labels are drawn at the true levels and reports from the deployed edge up are accepted: that is the
moment which the figures describe. Then the decision shifts each true level, and a share of the agents is replaced
from the base population.

A group's state is its `shares` of everybody by true level, and its `beliefs`: the share of it that believes in each
edge. Beliefs start at 0, since nobody has heard of a threshold.
"""

import math

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import BURDEN, REJECTED_0, REJECTED_1, SPENT, WASTED
from strat_env.model.lag import adapt
from strat_env.model.outcome import SCORE, SHARE_0, SHARE_1
from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.planning.lattice import Lattice, level_width

# The rows of the scratch array, each with a number for each level. Movers who leave a level, by what becomes of their
# report; movers who arrive at one, and those of them who would have label 1 where they came from.
_LEFT_REJECTED, _LEFT_ACCEPTED, _ARRIVED, _ARRIVED_POSITIVE = range(4)
# The reports by label.
_NEGATIVES, _POSITIVES = range(4, 6)
# True levels by the decision.
_TRUE_ACCEPTS, _FALSE_ACCEPTS, _REJECTS = range(6, 9)
# The agents of one kind, the chance that they aim at each level, and this round's chance of label 1.
_OF_THE_KIND, AIMED, CHANCES = range(9, 12)
# A smaller share is dropped, before it becomes a subnormal number and slows every sum down.
_NOBODY = 1e-200


def scratch_for(levels: int) -> Array:
    """Returns the array in which rounds on so many levels are worked out."""
    return np.zeros((CHANCES + 1, levels))


@compiled
def play_round(
    lattice: Lattice,
    world: int,
    group: int,
    now: int,
    edge: int,
    shares: Array,
    beliefs: Array,
    totals: Array,
    scratch: Array,
) -> None:
    """Advances a group's state through round `now`, and writes its `totals`, the columns of `model.outcome`."""
    write_chances(lattice, world, group, now, scratch[CHANCES])
    burden = burden_at(lattice, world, group, edge, shares, scratch[CHANCES])
    adapt(beliefs, edge, lattice.rules[world, group]["adaptation_rate"])
    for row in range(_NEGATIVES):
        clear(scratch[row])
    totals[SPENT] = totals[WASTED] = 0.0
    _move_by_aim(lattice, world, group, edge, shares, beliefs, totals, scratch)
    _move_as_listed(lattice, world, group, edge, shares, beliefs, totals, scratch)
    _decide(lattice, world, group, edge, shares, totals, scratch)
    totals[BURDEN] = burden * totals[SHARE_1]
    _carry_over(lattice, world, group, shares, scratch)


@compiled
def add_reports(scratch: Array, negatives: Array, positives: Array) -> None:
    """Adds the shares of the round just played, by reported level, to each label's histogram."""
    levels = scratch.shape[1]
    add(negatives[:levels], scratch[_NEGATIVES], 1.0)
    add(positives[:levels], scratch[_POSITIVES], 1.0)


@compiled
def write_chances(lattice: Lattice, world: int, group: int, now: int, chances: Array) -> None:
    """Writes the chance of label 1 at each level in this round of the cycle."""
    rules, usual = lattice.rules[world, group], lattice.chances[world, group]
    if not rules["cycle_amplitude"]:
        for level in range(len(chances)):
            chances[level] = usual[level]
        return
    angle = 2 * math.pi * (now / rules["cycle_period"] + rules["cycle_phase"])
    odds_ratio = math.exp(rules["cycle_amplitude"] * math.sin(angle))
    for level in range(len(chances)):
        chances[level] = odds_ratio * usual[level] / (odds_ratio * usual[level] + (1 - usual[level]))


@compiled
def write_aims(lattice: Lattice, world: int, group: int, kind: int, beliefs: Array, aimed: Array) -> tuple[int, int]:
    """Writes the chance that an agent of this kind aims at each level, over all beliefs.

    Returns the first level that anybody aims at, and the level after the last.
    """
    aims, lowest, end = lattice.aims[world, group, kind], len(aimed), 0
    clear(aimed)
    for edge in range(len(beliefs)):
        if beliefs[edge]:
            first, end = reports_under(lattice, world, group, edge)
            add(aimed[first:end], aims[first - edge + len(aimed) :], beliefs[edge])
            lowest = min(lowest, first)
    return lowest, end


@compiled
def reports_under(lattice: Lattice, world: int, group: int, edge: int) -> tuple[int, int]:
    """Returns the first level that those who believe in this edge may move to, and the level after the last."""
    rules = lattice.rules[world, group]
    return max(edge + rules["lowest_aim"], 1), min(edge + rules["highest_aim"] + 1, len(lattice.edges) - 1)


@compiled
def price_to(lattice: Lattice, world: int, group: int, edge: int, origin: int) -> float:
    """Returns the cost of reaching an edge from a level below it."""
    return lattice.prices[world, group, min(edge, lattice.prices.shape[2] - 1), origin - edge + len(lattice.edges) - 1]


@compiled_sum
def burden_at(lattice: Lattice, world: int, group: int, edge: int, shares: Array, chances: Array) -> float:
    """Returns the mean cost of reaching the edge for those who would have label 1 where they stand."""
    positives, cost = dot(shares, chances), 0.0
    for level in range(edge):
        cost += shares[level] * chances[level] * price_to(lattice, world, group, edge, level)
    return cost / positives if positives else 0.0


@compiled
def _move_by_aim(
    lattice: Lattice, world: int, group: int, edge: int, shares: Array, beliefs: Array, totals: Array, scratch: Array
) -> None:
    for kind in range(lattice.aims.shape[2]):
        lowest, end = write_aims(lattice, world, group, kind, beliefs, scratch[AIMED])
        for level in range(len(shares)):
            scratch[_OF_THE_KIND, level] = lattice.shares[world, group, kind, level] * shares[level]
        for distance in range(1, lattice.rules[world, group]["longest_move"] + 1):
            first = max(lowest, distance)
            wasted = _move_up(lattice, world, group, distance, first, min(edge, end), _LEFT_REJECTED, scratch)
            useful = _move_up(lattice, world, group, distance, max(edge, first), end, _LEFT_ACCEPTED, scratch)
            totals[SPENT] += wasted + useful
            totals[WASTED] += wasted


@compiled_sum
def _move_up(
    lattice: Lattice, world: int, group: int, distance: int, first: int, end: int, left: int, scratch: Array
) -> float:
    """Moves those who aim this many levels up, at the levels from `first` to before `end`. Returns what they pay."""
    if first >= end:
        return 0.0
    affords, prices = lattice.affords[world, group], lattice.prices[world, group]
    column, reports, origins = len(lattice.edges) - 1 - distance, slice(first, end), slice(first - distance, end)
    # Loops over views from 0 are the ones that the compiler turns into vector instructions.
    aimed, arrived, positive = scratch[AIMED, reports], scratch[_ARRIVED, reports], scratch[_ARRIVED_POSITIVE, reports]
    agents, chances, leaving = scratch[_OF_THE_KIND, origins], scratch[CHANCES, origins], scratch[left, origins]
    able, price, paid = affords[0, column], prices[0, column], 0.0
    for index in range(len(aimed)):
        if len(affords) > 1:
            able, price = affords[first + index, column], prices[first + index, column]
        movers = aimed[index] * agents[index] * able
        leaving[index] += movers
        arrived[index] += movers
        positive[index] += movers * chances[index]
        paid += movers * price
    return paid


@compiled
def _move_as_listed(
    lattice: Lattice, world: int, group: int, edge: int, shares: Array, beliefs: Array, totals: Array, scratch: Array
) -> None:
    if not len(lattice.moves):
        return
    listed = lattice.listed[world, group]
    for believed in range(len(beliefs)):
        if not beliefs[believed]:
            continue
        for move in lattice.moves[listed[believed] : listed[believed + 1]]:
            origin, report = move["origin"], move["report"]
            movers = beliefs[believed] * shares[origin] * move["chance"]
            scratch[_LEFT_ACCEPTED if report >= edge else _LEFT_REJECTED, origin] += movers
            scratch[_ARRIVED, report] += movers
            scratch[_ARRIVED_POSITIVE, report] += movers * scratch[CHANCES, origin]
            totals[SPENT] += movers * move["price"]
            if report < edge:
                totals[WASTED] += movers * move["price"]


@compiled_sum
def _decide(lattice: Lattice, world: int, group: int, edge: int, shares: Array, totals: Array, scratch: Array) -> None:
    real = lattice.rules[world, group]["improvement"]
    rejected_0 = rejected_1 = share_0 = share_1 = score = 0.0
    for level in range(len(shares)):
        arrived, chance, passes = scratch[_ARRIVED, level], scratch[CHANCES, level], 1.0 if level >= edge else 0.0
        left_rejected, left_accepted = scratch[_LEFT_REJECTED, level], scratch[_LEFT_ACCEPTED, level]
        stayed = max(shares[level] - left_rejected - left_accepted, 0.0)
        truthful = stayed + real * arrived
        positives = truthful * chance + (1 - real) * scratch[_ARRIVED_POSITIVE, level]
        negatives = max(stayed + arrived - positives, 0.0)
        accepted = (1 - real) * left_accepted + truthful * passes
        rejected = (1 - real) * left_rejected + truthful * (1 - passes)
        scratch[_NEGATIVES, level], scratch[_POSITIVES, level] = negatives, positives
        scratch[_TRUE_ACCEPTS, level], scratch[_FALSE_ACCEPTS, level] = accepted * chance, accepted * (1 - chance)
        scratch[_REJECTS, level] = rejected
        rejected_0, rejected_1 = rejected_0 + negatives * (1 - passes), rejected_1 + positives * (1 - passes)
        share_0, share_1 = share_0 + negatives, share_1 + positives
        score += (accepted + rejected) * lattice.edges[level]
    totals[REJECTED_0], totals[REJECTED_1], totals[SHARE_0], totals[SHARE_1] = rejected_0, rejected_1, share_0, share_1
    totals[SCORE] = score + (share_0 + share_1) * level_width(lattice) / 2


@compiled_sum
def _carry_over(lattice: Lattice, world: int, group: int, shares: Array, scratch: Array) -> None:
    rules, base = lattice.rules[world, group], lattice.base[world, group]
    turnover = rules["turnover"]
    clear(shares)
    _add_shifted(shares, scratch[_TRUE_ACCEPTS], rules["after_true_accept"])
    _add_shifted(shares, scratch[_FALSE_ACCEPTS], rules["after_false_accept"])
    _add_shifted(shares, scratch[_REJECTS], rules["after_reject"])
    for level in range(len(shares)):
        share = (1 - turnover) * shares[level] + turnover * base[level]
        shares[level] = share if share > _NOBODY else 0.0


@compiled
def _add_shifted(shares: Array, added: Array, shift: int) -> None:
    """Adds agents so many levels higher. Those who would leave the lattice stay at its end."""
    first, end = max(-shift, 0), len(shares) - max(shift, 0)
    add(shares[first + shift : end + shift], added[first:end], 1.0)
    for level in range(first):
        shares[0] += added[level]
    for level in range(end, len(shares)):
        shares[-1] += added[level]


@compiled
def add(targets: Array, values: Array, weight: float) -> None:
    """Adds weight · values to the targets, where compiled code may not make a temporary array."""
    for index in range(len(targets)):
        targets[index] += weight * values[index]


@compiled
def clear(values: Array) -> None:
    """Sets them to 0, in a fraction of the time that numba takes to compile an assignment to a slice."""
    for index in range(len(values)):
        values[index] = 0.0


@compiled_sum
def dot(first: Array, second: Array) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
