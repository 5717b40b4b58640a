"""The long-run model's worlds as plain arrays. True scores live on levels, and a threshold is an edge.

While edge k is deployed, an agent at level i moves to level j > i with probability

    Σ over kinds of shares[kind, i] · aims[kind, j − k] · affords[i → j]

so that the built-in responses need no matrix for each threshold. A user's response has no such factors, and
its moves are listed.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled, dispatched
from strat_env.numerics.normal import TAIL

# A move is affordable if it costs at most this multiple of the benefit.
AFFORDABLE = 1 + 1e-9

# What a group's round needs to know as single numbers. All distances are in levels.
RULES = np.dtype(
    [
        ("improvement", float),
        ("turnover", float),
        ("after_true_accept", np.int64),
        ("after_false_accept", np.int64),
        ("after_reject", np.int64),
        ("longest_move", np.int64),
        ("lowest_aim", np.int64),
        ("highest_aim", np.int64),
    ]
)
MOVE = np.dtype([("origin", np.int32), ("report", np.int32), ("chance", float), ("price", float)])


class Lattice(NamedTuple):
    """A batch of worlds on one range. Every field but `edges` and `moves` starts with the axes (worlds, groups).

    edges: (levels + 1), where higher is better.
    base: (levels), the base population's shares of the whole population. It is the state of the first round.
    chances: (levels), of label 1.
    rules: of the type RULES.
    shares: (kinds, levels), of the agents at each level.
    aims: (kinds, 2 · levels + 1), the chance of aiming at level j under edge k, at j − k + levels.
    affords, prices: (levels + 1, levels), the share who can afford the move from i to j, and its cost, at
        [j, i − j + levels]. Where only the distance matters, one row stands for every j.
    listed: (levels + 2). The moves under edge k are moves[listed[k] : listed[k + 1]].
    moves: of the type MOVE.
    """

    edges: Array
    base: Array
    chances: Array
    rules: Array
    shares: Array
    aims: Array
    affords: Array
    prices: Array
    listed: Array
    moves: Array

    @classmethod
    def empty(cls, edges: Array, worlds: int = 1, groups: int = 1, kinds: int = 1, any_cost: bool = False) -> Self:
        """Room for worlds. With `any_cost`, a move's cost may depend on more than its distance."""
        levels = len(edges) - 1
        rows = levels + 1 if any_cost else 1
        numbers = worlds * groups * levels * (3 + 3 * kinds + 2 * rows)
        checks.count("the count of numbers in the long-run model's tables", numbers, limit=limits.LATTICE_CELLS)
        return cls(
            edges=np.array(edges, dtype=float),
            base=np.zeros((worlds, groups, levels)),
            chances=np.zeros((worlds, groups, levels)),
            rules=np.zeros((worlds, groups), RULES),
            shares=np.ones((worlds, groups, kinds, levels)),
            aims=np.zeros((worlds, groups, kinds, 2 * levels + 1)),
            affords=np.zeros((worlds, groups, rows, levels)),
            prices=np.zeros((worlds, groups, rows, levels)),
            listed=np.zeros((worlds, groups, levels + 2), np.int64),
            moves=np.zeros(0, MOVE),
        )

    @property
    def levels(self) -> int:
        return len(self.edges) - 1

    def states(self, count: int) -> Array:
        """Room for the states of this many environments: (environments, groups, levels)."""
        shape = (count, *self.base.shape[1:])
        checks.count("environments × groups × bins with dynamics", math.prod(shape), limit=limits.LATTICE_CELLS)
        return np.zeros(shape)


@compiled
def level_width(lattice: Lattice) -> float:
    return (lattice.edges[-1] - lattice.edges[0]) / (len(lattice.edges) - 1)


@dispatched
@compiled
def set_population(lattice: Lattice, world: int, group: int, masses: Array) -> None:
    """From shares of the whole population by level and label. An empty level's chance comes from its neighbours."""
    base, chances = lattice.base[world, group], lattice.chances[world, group]
    last = -1
    for level in range(len(base)):
        base[level] = masses[level, 0] + masses[level, 1]
        if base[level] > 1e-300:
            chances[level] = masses[level, 1] / base[level]
            rise = (chances[level] - chances[last]) / (level - last) if last >= 0 else 0.0
            for empty in range(last + 1, level):
                chances[empty] = chances[level] - rise * (level - empty)
            last = level
    for empty in range(last + 1, len(base)):
        chances[empty] = chances[last]


@dispatched
@compiled
def set_dynamics(lattice: Lattice, world: int, group: int, improvement: float, turnover: float, after: Array) -> None:
    """`after` has the change of the score after a true accept, a false accept and a rejection."""
    rules, width, levels = lattice.rules[world, group], level_width(lattice), len(lattice.edges) - 1
    rules["improvement"], rules["turnover"] = improvement, turnover
    rules["after_true_accept"] = np.rint(min(max(after[0] / width, -levels), levels))
    rules["after_false_accept"] = np.rint(min(max(after[1] / width, -levels), levels))
    rules["after_reject"] = np.rint(min(max(after[2] / width, -levels), levels))


@dispatched
@compiled
def add_aim(lattice: Lattice, world: int, group: int, kind: int, share: float, sigma: float, margin: float) -> None:
    """Adds agents who aim at the threshold plus the margin, with a normal error unless `sigma` is 0."""
    rules, aims = lattice.rules[world, group], lattice.aims[world, group, kind]
    levels, width = len(aims) // 2, level_width(lattice)
    lowest = round(min(max((margin - TAIL * sigma) / width, -levels), levels))
    highest = round(min(max((margin + TAIL * sigma) / width, -levels), levels))
    rules["lowest_aim"], rules["highest_aim"] = min(rules["lowest_aim"], lowest), max(rules["highest_aim"], highest)
    short = normal_below((lowest - 0.5) * width - margin, sigma)
    for offset in range(lowest, highest + 1):
        within = normal_below((offset + 0.5) * width - margin, sigma)
        aims[offset + levels] += share * (within - short)
        short = within


@dispatched
@compiled
def set_affords(lattice: Lattice, world: int, group: int, benefits: Array) -> None:
    """From the prices, for equally likely classes with these benefits."""
    rules = lattice.rules[world, group]
    affords, prices = lattice.affords[world, group], lattice.prices[world, group]
    rules["longest_move"] = 0
    for row, column in np.ndindex(prices.shape):
        able = 0
        for benefit in benefits:
            able += prices[row, column] <= benefit * AFFORDABLE
        affords[row, column] = able / len(benefits)
        if able:
            rules["longest_move"] = max(rules["longest_move"], prices.shape[1] - column)


@compiled
def normal_below(point: float, deviation: float) -> float:
    """P(N(0, deviation²) < point), also for a deviation of 0."""
    return 0.5 * math.erfc(-point / (deviation * math.sqrt(2))) if deviation else 1.0 * (point > 0)
