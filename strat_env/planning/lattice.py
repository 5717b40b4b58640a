"""The long-run model's worlds as plain arrays. True scores live on levels, and a threshold is an edge.

An agent at level i who believes in edge k moves to level j > i with probability

    Σ over kinds of shares[kind, i] · aims[kind, j − k] · affords[i → j]

so that the built-in responses need no matrix for each threshold. A user's response has no such factors, and
its moves are listed.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.model.responses.aim import aim_cdf, aim_span
from strat_env.numerics.compiled import compiled

# A move is affordable if it costs at most this multiple of the benefit.
AFFORDABLE = 1 + 1e-9

# What a group's round needs to know as single numbers. All distances are in levels.
RULES = np.dtype(
    [
        ("size", float),  # the group's share of everybody, which is 0 in a world that has fewer groups
        ("improvement", float),
        ("turnover", float),
        ("adaptation_rate", float),
        ("cycle_amplitude", float),
        ("cycle_period", float),
        ("cycle_phase", float),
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
    chances: (levels), the chance of label 1, apart from a cycle.
    rules: a record of the type RULES.
    shares: (kinds, levels), each kind's share of the agents at each level.
    aims: (kinds, 2 · levels + 1), the chance of aiming at level j under edge k, at j − k + levels.
    affords, prices: (levels + 1, levels), the share who can afford the move from i to j, and its cost, at
        [j, i − j + levels]. Where only the distance matters, one row stands for every j.
    listed: (levels + 2). The moves under edge k are moves[listed[k] : listed[k + 1]].
    moves: records of the type MOVE.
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
        """Returns room for so many worlds. With `any_cost`, a move's cost may depend on its place."""
        levels = len(edges) - 1
        rows = levels + 1 if any_cost else 1
        numbers = worlds * groups * levels * (3 + 3 * kinds + 2 * rows)
        checks.count("the count of numbers in the long-run model's tables", numbers, limit=limits.LATTICE_CELLS)
        rules = np.zeros((worlds, groups), RULES)
        rules["adaptation_rate"] = 1.0
        return cls(
            edges=np.array(edges, dtype=float),
            base=np.zeros((worlds, groups, levels)),
            chances=np.zeros((worlds, groups, levels)),
            rules=rules,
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

    def set_prices(self, where: Any, prices: Array, benefits: Array) -> None:
        """Sets the prices of the groups at an index, and what their equally likely benefit classes can afford.

        The classes are on the last axis of `benefits`.
        """
        affords = np.zeros(prices.shape)
        for rank in range(benefits.shape[-1]):
            affords += prices <= AFFORDABLE * benefits[..., rank, None, None]
        self.prices[where], self.affords[where] = prices, affords / benefits.shape[-1]
        distances = np.arange(self.levels, 0, -1)
        self.rules["longest_move"][where] = (affords.any(axis=-2) * distances).max(axis=-1)


def even_edges(low: float, high: float, bins: int) -> Array:
    """Returns the edges that cut a range into equal bins."""
    index = np.arange(bins + 1)
    # Not linspace, which makes 0.30000000000000004 of three tenths.
    edges = (low * (bins - index) + high * index) / bins
    edges[[0, -1]] = low, high
    return edges


@compiled
def level_width(lattice: Lattice) -> float:
    return (lattice.edges[-1] - lattice.edges[0]) / (len(lattice.edges) - 1)


@compiled
def set_population(lattice: Lattice, world: int, group: int, masses: Array) -> None:
    """Sets a group's base from its shares of everybody by level and label.

    An empty level's chance of label 1 is interpolated between its neighbours'.
    """
    base, chances = lattice.base[world, group], lattice.chances[world, group]
    last, size = -1, 0.0
    for level in range(len(base)):
        base[level] = masses[level, 0] + masses[level, 1]
        size += base[level]
        if base[level] > 1e-300:
            chances[level] = masses[level, 1] / base[level]
            rise = (chances[level] - chances[last]) / (level - last) if last >= 0 else 0.0
            for empty in range(last + 1, level):
                chances[empty] = chances[level] - rise * (level - empty)
            last = level
    for empty in range(last + 1, len(base)):
        chances[empty] = chances[last]
    lattice.rules[world, group]["size"] = size


@compiled
def set_dynamics(lattice: Lattice, world: int, group: int, improvement: float, turnover: float, after: Array) -> None:
    """Sets what a round does to true scores. `after` is for a true accept, a false accept and a rejection."""
    rules, width, levels = lattice.rules[world, group], level_width(lattice), len(lattice.edges) - 1
    rules["improvement"], rules["turnover"] = improvement, turnover
    rules["after_true_accept"] = _in_levels(after[0], width, levels)
    rules["after_false_accept"] = _in_levels(after[1], width, levels)
    rules["after_reject"] = _in_levels(after[2], width, levels)


@compiled
def add_aim(lattice: Lattice, world: int, group: int, kind: int, share: float, sigma: float, margin: float) -> None:
    """Adds a share of agents who have this aim. Each goes to the level whose middle is nearest to it."""
    rules, aims = lattice.rules[world, group], lattice.aims[world, group, kind]
    levels, width = len(aims) // 2, level_width(lattice)
    span = aim_span(sigma, margin)
    lowest, highest = _in_levels(span[0], width, levels), _in_levels(span[1], width, levels)
    rules["lowest_aim"], rules["highest_aim"] = min(rules["lowest_aim"], lowest), max(rules["highest_aim"], highest)
    short = aim_cdf((lowest - 0.5) * width, sigma, margin)
    for offset in range(lowest, highest + 1):
        within = aim_cdf((offset + 0.5) * width, sigma, margin)
        aims[offset + levels] += share * (within - short)
        short = within


@compiled
def _in_levels(distance: float, width: float, levels: int) -> int:
    """Rounds a distance to whole levels, and to no more than the lattice has."""
    return int(np.rint(min(max(distance / width, -levels), levels)))
