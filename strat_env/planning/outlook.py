"""What can be foreseen of one scenario over some rounds. Each kind of world has an `Outlook` of its own.

Thresholds are on the axis where higher is stricter, with the shape (rounds, blocks). A block is the agents who
share a threshold: everybody, or with `per_group` each group.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.numerics.search import TIE, lowest_minimum
from strat_env.planning.lattice import even_edges
from strat_env.planning.payoffs import Payoffs


class Setup(NamedTuple):
    """Those keywords of an environment on which a schedule depends. The rest only change what a learner sees."""

    bins: int
    objective: str = "profit"
    burden_weight: float = 0.0
    adaptation_rate: float = 1.0
    actions: str = "continuous"
    per_group: bool = False
    smooth_chances: bool = False

    @classmethod
    def of(cls, settings: Any) -> Self:
        """Picks them from an environment's settings."""
        return cls(*(getattr(settings, keyword) for keyword in cls._fields))


class Plan(NamedTuple):
    """`bound` is a proved limit on any policy's mean reward, and `exact` says that these thresholds reach it."""

    thresholds: Array
    exact: bool = False
    bound: float | None = None

    @classmethod
    def joined(cls, parts: Sequence["Outlook"], weights: ArrayLike, axis: int) -> Self:
        """Joins the plans of stretches (axis 0) or of groups (axis 1), whose mean rewards have these weights."""
        thresholds, exact, bounds = zip(*(part.plan for part in parts), strict=True)
        bound = None if None in bounds else float(np.average(bounds, weights=np.asarray(weights)))
        return cls(np.concatenate(thresholds, axis), all(exact), bound)


class TrueScores(NamedTuple):
    """What a schedule does to true scores. A group's sum of scores, over its size, is its mean score.

    Attributes:
        sizes: (groups), each one's share of everybody.
        base_sums: (groups), in the base population.
        sums: (rounds, groups), when each round is decided.
        distributions: (rounds, levels), everybody's shares as each round begins.
    """

    sizes: Array
    base_sums: Array
    sums: Array
    distributions: Array


class Outlook(ABC):
    """The problem of choosing a schedule for so many rounds of one game."""

    # A search for one threshold looks this finely between the candidates, and not at all if it is infinite.
    precision = np.inf

    def __init__(self, game: Game, setup: Setup, rounds: int) -> None:
        self.game, self.setup, self.rounds = game, setup, rounds
        self.edges = even_edges(game.low, game.high, setup.bins)
        self.blocks = len(game.cohorts) if setup.per_group else 1
        self.is_discrete = setup.actions == "discrete" or game.has_dynamics
        self.payoffs = Payoffs.of(game.loss, setup.objective, setup.burden_weight)

    @abstractmethod
    def rewards(self, thresholds: Array) -> Array:
        """Returns the exact expected reward of each round, for thresholds that are `allowed`."""

    @abstractmethod
    def held(self, choices: Array) -> Array:
        """Returns, for each row of thresholds, the total reward of holding it in every round."""

    @abstractmethod
    def myopic(self) -> Array:
        """Returns, for each round, the thresholds with the best reward in that round."""

    @abstractmethod
    def search(self) -> Plan:
        """Returns the best schedule that can be found."""

    def play(self, thresholds: Array) -> tuple[Array, TrueScores | None]:
        """Returns the `rewards`, and what becomes of true scores if they ever change."""
        return self.rewards(thresholds), None

    @cached_property
    def candidates(self) -> Array:
        """The thresholds among which, or next to which, the best one to hold is."""
        return self.edges

    @cached_property
    def fixed(self) -> Array:
        """The best threshold to hold, for each block."""
        return best_held([self])

    @cached_property
    def plan(self) -> Plan:
        """The result of `search`, which is kept."""
        return self.search()

    def nearest_edges(self, thresholds: Array) -> Array:
        """Returns the number of the edge that is nearest to each threshold."""
        bins = self.setup.bins
        return np.clip(np.rint((thresholds - self.game.low) / self.game.width * bins), 0, bins).astype(np.int64)

    def allowed(self, thresholds: Array) -> Array:
        """Returns the nearest thresholds that an action can deploy."""
        if self.is_discrete:
            return self.edges[self.nearest_edges(thresholds)]
        return np.clip(thresholds, self.game.low, self.game.high)

    def holding(self, thresholds: Array) -> Array:
        """Returns the schedule that has these thresholds in every round."""
        return np.tile(thresholds, (self.rounds, 1))


def best_held(outlooks: Sequence[Outlook]) -> Array:
    """Returns each block's best threshold to hold through all these stretches, and the lowest on a tie.

    This is coordinate ascent: blocks take turns until none gains. That is the optimum if their rewards add up, as
    they do unless a burden's mean is over people who change.
    """
    candidates = np.unique(np.concatenate([outlook.candidates for outlook in outlooks]))
    precision, blocks = max(outlook.precision for outlook in outlooks), outlooks[0].blocks
    rounds = sum(outlook.rounds for outlook in outlooks)
    best, least = np.zeros(blocks), np.inf

    def losses(changed: Array, thresholds: Array) -> Array:
        choices = np.where(changed, thresholds[:, None], best)
        return -np.sum([outlook.held(choices) for outlook in outlooks], axis=0) / rounds

    turns = np.ones((1, blocks), bool)
    while True:
        before = least
        for changed in turns:
            best[changed], least = lowest_minimum(partial(losses, changed), candidates, precision)
        if blocks == 1 or least > before - TIE:
            return best
        turns = np.eye(blocks, dtype=bool)
