"""What is asked of a population with several features: exact sums over its agents, and samples of them."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.linear.moves import Deployed, fill
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled

# The columns of a cell: its share of all agents, the sum of what they paid, and from there on the sums of reports.
# What was paid is right when summed over labels, and the reports are when summed over groups.
SHARE, PAID, REPORTS = range(3)


class Sums(NamedTuple):
    """Exact sums over the agents. What is costly and not wanted has no room here, and is not worked out."""

    cells: Array  # (groups, decision, label, columns)
    burdens: Array  # each group's mean over those who have label 1 before any move
    logistic_loss: Array  # one number, or none

    @classmethod
    def empty(cls, groups: int, reports: int = 0, logistic: bool = False) -> "Sums":
        return cls(np.zeros((groups, 2, 2, REPORTS + reports)), np.zeros(groups), np.zeros(int(logistic)))


class Agents(NamedTuple):
    """Room for a sample. A population draws the first four, and the agents' moves change the first two."""

    features: Array  # (features, agents)
    indices: Array  # an agent has label 1 if its index is at least 0
    groups: Array
    masses: Array  # they sum to 1
    scores: Array
    choices: Array  # the place of each agent's move in the flattened moves
    scratch: Array

    @classmethod
    def empty(cls, count: int, features: int) -> "Agents":
        indices, masses, scores = np.zeros(count), np.full(count, 1 / max(count, 1)), np.zeros(count)
        groups, choices = np.zeros(count, np.int64), np.zeros(count, np.int64)
        return cls(np.zeros((features, count)), indices, groups, masses, scores, choices, np.zeros((2, count)))


class FeaturePopulation(ABC):
    """Agents with standardised features, before any move.

    Attributes:
        count: The number of rows that can be listed, if there are any.
        is_weighted: Whether those rows count unequally.
        group_shares: The share of each group that the rows name, or a lone 1.
        is_smooth: Whether the figures are smooth functions of the rule.
        scratch_size: The length of each of the six rows of `scratch` that `measure` needs.
    """

    count: int | None = None
    is_weighted = False
    group_shares = np.ones(1)
    is_smooth: bool
    scratch_size: int

    @abstractmethod
    def measure(self, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
        """Writes the sums. Each group has its share of the agents, or of the rows that name it."""

    @abstractmethod
    def draw(self, stream: Array, agents: Agents) -> None:
        """Draws a sample, whose groups are 0 unless the rows name theirs."""

    @property
    @abstractmethod
    def panel(self) -> Agents:
        """The fixed agents who stand for everybody where a response has to be sampled."""

    def list_rows(self, stream: Array, agents: Agents, shuffled: bool) -> None:
        """Puts every row in the sample once, if the population has a `count` of rows."""
        raise NotImplementedError

    @abstractmethod
    def with_effects(self) -> "FeaturePopulation":
        """Returns the same agents, ready for moves that change labels."""

    @abstractmethod
    def fit(self, loss: Loss, mask: Array) -> Array:
        """Returns a rule on the features of a mask that is good if nobody moves. A smooth population's is the best."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Returns plain data that is equal for equal populations."""


@compiled
def clear(sums: Sums) -> None:
    """Sets the sums to 0."""
    fill(sums.cells.reshape(-1), 0.0)
    fill(sums.burdens, 0.0)
    fill(sums.logistic_loss, 0.0)


@compiled
def logistic_loss_of(score: float, label: float) -> float:
    """Returns the logistic loss of a score. The label may be the chance of label 1."""
    return max(score, 0.0) + math.log1p(math.exp(-abs(score))) - label * score
