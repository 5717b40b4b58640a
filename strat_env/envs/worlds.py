"""What the one step asks of a batch of worlds, whether their rule is a threshold or a linear one.

Every array has a row for each environment, and a call works on the `rows` that it is given. A *block* is the
agents who share a rule and a part of the observation: everybody, or with `per_group` each group.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from strat_env.arrays import Array
from strat_env.envs.settings import EpisodeSettings

Generators = Sequence[np.random.Generator]
ONLY_ROW = np.zeros(1, dtype=np.int64)
# The axis of decisions in a round's tallies.
REJECTED, ACCEPTED = range(2)
# The columns of a round's logistic losses.
EXACT, SAMPLED = range(2)


class Round(NamedTuple):
    """What the worlds write in a round, and the readout reads. Labels are not yet hidden.

    Attributes:
        actions: (environments, blocks × an action's size), as the observation shows them.
        thresholds: (environments, blocks), as info shows them but with higher always stricter.
        totals: (environments, groups, TOTALS), the exact totals, with the columns of `strat_env.model.outcome`.
        decided: (environments, decision, label), as shares of the sample.
        tallies: (environments, blocks, decision, label, columns), sums over the sample divided by its size. The
            columns are the worlds' own, such as the cells of a histogram. Without a sample they are exact.
        logistic_losses: (environments, 2), on the population and on the sample. Only that objective reads them.
        losses: (environments, 2), the weights of a false acceptance and of a false rejection.
        optimal_risks: (environments,), against which regret is measured.
    """

    actions: Array
    thresholds: Array
    totals: Array
    decided: Array
    tallies: Array
    logistic_losses: Array
    losses: Array
    optimal_risks: Array

    @classmethod
    def around(
        cls, actions: Array, thresholds: Array, totals: Array, losses: Array, risks: Array, columns: int
    ) -> Self:
        """Makes a round of the arrays that the worlds already keep, with room for tallies of so many columns."""
        count, blocks = thresholds.shape
        decided, tallies = np.zeros((count, 2, 2)), np.zeros((count, blocks, 2, 2, columns))
        return cls(actions, thresholds, totals, decided, tallies, np.zeros((count, 2)), losses, risks)


class Worlds(ABC):
    """A batch of worlds. It keeps its state in arrays that are no views, so that it can be copied and pickled."""

    count: int
    settings: EpisodeSettings
    round: Round
    group_names: tuple[str, ...]
    action_space: spaces.Space[Any]
    observation_space: spaces.Space[Any]
    # It is -1 where lower scores are better, so that info is in the score's own units.
    sign = 1
    # These say whether a world is drawn for each episode, and which of three optional keys info has.
    varies = False
    has_regret = True
    has_mean_score = False
    has_standard_error = False
    # Where moves change labels, profit is no constant less the risk, so `optimal_risks` holds the objective's least
    # cost instead, and regret is in that cost.
    regret_is_in_cost = False
    # Where info describes other agents than a learner sees, even an exact reward must come from the tallies.
    holds_agents_out = False

    @abstractmethod
    def choose(self, rows: Array, generators: Generators) -> None:
        """Draws these environments' next worlds, each from its own generator. Only worlds that vary are asked."""

    @abstractmethod
    def start(self, rows: Array) -> None:
        """Puts these environments in their base state, in which nobody has responded and nobody is accepted."""

    @abstractmethod
    def deploy(self, action: Any) -> None:
        """Takes the action of a lone environment, or refuses it."""

    @abstractmethod
    def deploy_batch(self, actions: Any, rows: Array) -> None:
        """Takes an action for each environment, or refuses them. Only those of `rows` will be played."""

    @abstractmethod
    def transition(self, rows: Array, rounds: Array) -> None:
        """Lets the agents respond, and writes the exact figures. `rounds` counts those that were played before.

        A bad action must raise before any state has changed.
        """

    @abstractmethod
    def draw(self, rows: Array, streams: Array) -> None:
        """Writes what a sample shows, after `start` or `transition`, and advances these rows' random streams."""

    def standard_error(self, row: int) -> float:
        """Returns the standard error of the last round's risk."""
        return 0.0

    def observed(self, shown: Array, rows: int | slice) -> Any:
        """Returns a new observation for these rows. `shown` is the readout's array for the whole batch."""
        return shown[rows].copy()
