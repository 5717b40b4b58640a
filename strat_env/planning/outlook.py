"""What can be foreseen of one scenario over some rounds. Each kind of world has an `Outlook` of its own.

Thresholds are on the axis where higher is stricter, with the shape (rounds, blocks). A block is the agents who
share a threshold: everybody, or with `per_group` each group.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.numerics.search import TIE, lowest_minimum
from strat_env.planning.payoffs import Payoffs


@dataclass(frozen=True)
class Setup:
    """What an environment's keywords ask of a schedule."""

    rounds: int
    blocks: int
    edges: tuple[float, ...]
    discrete: bool
    adaptation_rate: float
    payoffs: Payoffs


class Plan(NamedTuple):
    """`bound` is a proved limit on any policy's mean reward, and `exact` says that these thresholds reach it."""

    thresholds: Array
    exact: bool = False
    bound: float | None = None

    @classmethod
    def joined(cls, parts: Sequence["Outlook"], weights: ArrayLike, axis: int) -> "Plan":
        """Of stretches (axis 0) or of groups (axis 1), whose mean rewards count with these weights."""
        thresholds, exact, bounds = zip(*(part.plan for part in parts), strict=True)
        bound = None if None in bounds else float(np.average(bounds, weights=np.asarray(weights)))
        return cls(np.concatenate(thresholds, axis), all(exact), bound)


class Outlook(ABC):
    # How finely a search for one threshold looks between the candidates; not at all if it is infinite.
    precision = np.inf

    def __init__(self, game: Game, setup: Setup) -> None:
        self.game, self.setup, self.edges = game, setup, np.array(setup.edges)

    @abstractmethod
    def rewards(self, thresholds: Array) -> Array:
        """The exact expected reward of each round, for thresholds that are `allowed`."""

    @abstractmethod
    def held(self, choices: Array) -> Array:
        """For each row of thresholds, the total reward of holding it in every round."""

    @abstractmethod
    def myopic(self) -> Array:
        """In each round, the thresholds with the best reward in that round."""

    @abstractmethod
    def search(self) -> Plan:
        """The best schedule that can be found."""

    def scores(self, thresholds: Array) -> Array | None:
        """(rounds + 1, groups, 2): the sum of true scores and the group's share, before any round and in each.

        None where scores never change.
        """
        return None

    @cached_property
    def candidates(self) -> Array:
        """Thresholds among which, or next to which, the best one to hold is."""
        return self.edges

    @cached_property
    def fixed(self) -> Array:
        """(blocks): the best thresholds to hold."""
        return best_held([self])

    @cached_property
    def plan(self) -> Plan:
        return self.search()

    def nearest_edges(self, thresholds: Array) -> Array:
        """Their numbers."""
        bins = len(self.edges) - 1
        return np.clip(np.rint((thresholds - self.game.low) / self.game.width * bins), 0, bins).astype(np.int64)

    def allowed(self, thresholds: Array) -> Array:
        """The nearest thresholds that an action can deploy."""
        if self.setup.discrete:
            return self.edges[self.nearest_edges(thresholds)]
        return np.clip(thresholds, self.game.low, self.game.high)

    def holding(self, thresholds: Array) -> Array:
        return np.tile(thresholds, (self.setup.rounds, 1))


def best_held(outlooks: Sequence[Outlook]) -> Array:
    """(blocks): the best thresholds to hold through all these stretches. The lowest ones on a tie.

    Blocks take turns until none gains. That is the optimum if their rewards add up, as they do unless a burden's
    mean is over people who change.
    """
    candidates = np.unique(np.concatenate([one.candidates for one in outlooks]))
    precision, blocks = max(one.precision for one in outlooks), outlooks[0].setup.blocks
    rounds = sum(one.setup.rounds for one in outlooks)
    best, least = np.zeros(blocks), np.inf

    def losses(changed: Array, thresholds: Array) -> Array:
        choices = np.where(changed, thresholds[:, None], best)
        return -np.sum([one.held(choices) for one in outlooks], axis=0) / rounds

    turns = np.ones((1, blocks), bool)
    while True:
        before = least
        for changed in turns:
            best[changed], least = lowest_minimum(partial(losses, changed), candidates, precision)
        if blocks == 1 or least > before - TIE:
            return best
        turns = np.eye(blocks, dtype=bool)
