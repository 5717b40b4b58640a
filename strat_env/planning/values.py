"""A round of the long-run model read backward: what an agent at each level is worth, and so each edge.

A round is linear in the state. So with v the worth of each level in the next round, the reward of this round and
all later ones is state · v', up to a constant for the newcomers. A test holds both functions to `play_round`.
"""

import numpy as np

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs

# The rows of `decided`: the worth of an agent at each true level who is rejected, and who is accepted.
REJECTED, ACCEPTED = range(2)


@compiled
def value_decisions(lattice: Lattice, world: int, group: int, payoffs: Payoffs, ahead: Array, decided: Array) -> None:
    """Writes `decided`, given the worth of each level in the next round. The burden is left out."""
    rules, chances, top = lattice.rules[world, group], lattice.chances[world, group], len(ahead) - 1
    stays = 1 - rules["turnover"]
    for level in range(len(ahead)):
        repaid = payoffs.true_accept + stays * ahead[min(max(level + rules["after_true_accept"], 0), top)]
        failed = payoffs.false_accept + stays * ahead[min(max(level + rules["after_false_accept"], 0), top)]
        turned_away = stays * ahead[min(max(level + rules["after_reject"], 0), top)]
        decided[ACCEPTED, level] = chances[level] * repaid + (1 - chances[level]) * failed
        decided[REJECTED, level] = chances[level] * payoffs.false_reject + turned_away


@compiled
def _gain(decided: Array, real: float, edge: int, origin: int, report: int) -> float:
    """How much more an agent is worth for making this move."""
    decision = ACCEPTED if report >= edge else REJECTED
    moved = real * decided[decision, report] + (1 - real) * decided[decision, origin]
    return moved - decided[ACCEPTED if origin >= edge else REJECTED, origin]


@compiled
def value_levels(lattice: Lattice, world: int, group: int, edge: int, decided: Array, values: Array) -> None:
    """Writes the worth of an agent who starts the round at each level, under this edge."""
    rules, affords, levels = lattice.rules[world, group], lattice.affords[world, group], len(values)
    real = rules["improvement"]
    for level in range(levels):
        values[level] = decided[ACCEPTED if level >= edge else REJECTED, level]
    for kind in range(lattice.aims.shape[2]):
        shares, aims = lattice.shares[world, group, kind], lattice.aims[world, group, kind]
        for report in range(max(edge + rules["lowest_aim"], 1), min(edge + rules["highest_aim"] + 1, levels)):
            aim, able = aims[report - edge + levels], affords[min(report, len(affords) - 1), levels - report :]
            for origin in range(max(report - rules["longest_move"], 0), report):
                values[origin] += aim * shares[origin] * able[origin] * _gain(decided, real, edge, origin, report)
    for move in lattice.moves[lattice.listed[world, group, edge] : lattice.listed[world, group, edge + 1]]:
        values[move["origin"]] += move["chance"] * _gain(decided, real, edge, move["origin"], move["report"])


@compiled
def value_edges(lattice: Lattice, world: int, group: int, state: Array, decided: Array, values: Array) -> None:
    """Adds the worth of the state under each edge to `values`, in the time of a few rounds."""
    real, levels = lattice.rules[world, group]["improvement"], len(state)
    worth = 0.0
    for level in range(levels):
        worth += state[level] * decided[ACCEPTED, level]
    for edge in range(levels + 1):
        values[edge] += worth
        if edge < levels:
            worth += state[edge] * (decided[REJECTED, edge] - decided[ACCEPTED, edge])
        for index in range(lattice.listed[world, group, edge], lattice.listed[world, group, edge + 1]):
            move = lattice.moves[index]
            values[edge] += (
                state[move["origin"]] * move["chance"] * _gain(decided, real, edge, move["origin"], move["report"])
            )
    for kind in range(lattice.aims.shape[2]):
        _value_aimed_moves(lattice, world, group, kind, state, decided, values)


@compiled_sum
def _value_aimed_moves(
    lattice: Lattice, world: int, group: int, kind: int, state: Array, decided: Array, values: Array
) -> None:
    """A move gains its real part under every edge, and the change of decision under the edges that it crosses."""
    rules, affords, levels = lattice.rules[world, group], lattice.affords[world, group], len(state)
    shares, aims = lattice.shares[world, group, kind], lattice.aims[world, group, kind]
    rejected, accepted, one = decided[REJECTED], decided[ACCEPTED], np.uint64(1)
    for report in range(1, levels):
        able, aim_under = affords[min(report, len(affords) - 1), levels - report :], np.uint64(report + levels)
        if_rejected = if_accepted = crossing = 0.0
        for origin in range(np.uint64(max(report - rules["longest_move"], 0)), np.uint64(report)):
            movers = state[origin] * shares[origin] * able[origin]
            if_rejected += movers * (rejected[report] - rejected[origin])
            if_accepted += movers * (accepted[report] - accepted[origin])
            crossing += movers * (accepted[origin] - rejected[origin])
            values[origin + one] += aims[aim_under - origin - one] * crossing
        if_rejected, if_accepted = rules["improvement"] * if_rejected, rules["improvement"] * if_accepted
        lowest, highest = max(report - rules["highest_aim"], 0), min(report - rules["lowest_aim"], levels)
        for edge in range(np.uint64(lowest), np.uint64(highest + 1) * (rules["improvement"] > 0)):
            values[edge] += aims[aim_under - edge] * (if_accepted if edge <= np.uint64(report) else if_rejected)
