"""An episode, foreseen: a stretch of rounds for each scenario that it will have."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol, runtime_checkable

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.planning.evolving import Evolving
from strat_env.planning.lagged import LaggedOutlook
from strat_env.planning.memoryless import ByGroup, MemorylessOutlook
from strat_env.planning.outlook import Outlook, Plan, Setup, TrueScores, best_held


@runtime_checkable
class ThresholdEnvironment(Protocol):
    """What planning asks of an environment, so that it need not import one."""

    settings: Any
    group_names: tuple[str, ...]

    def scenarios_ahead(self) -> list[tuple[int, Scenario]]:
        """Returns each of the episode's scenarios, with its first round counted from 0."""


def threshold_env(env: Any) -> ThresholdEnvironment:
    """Returns the environment inside any wrappers, or refuses one that has no schedule of thresholds."""
    bare = getattr(env, "unwrapped", env)
    if not isinstance(bare, ThresholdEnvironment):
        raise ValueError(
            f"a schedule is for one environment whose actions are thresholds, such as "
            f"gym.make('StratEnv/Climb-v0'), not for {type(bare).__name__}"
        )
    return bare


@lru_cache(maxsize=16)
def outlook_of(game: Game, setup: Setup, rounds: int) -> Outlook:
    """Returns the outlook for a game's kind of world. It is kept, so that the episodes of a scenario share a plan."""
    if game.has_dynamics:
        return Evolving(game, setup, rounds)
    kind = LaggedOutlook if setup.adaptation_rate < 1 else MemorylessOutlook
    return ByGroup(game, setup, rounds, kind) if setup.per_group else kind(game, setup, rounds)


class EpisodeOutlooks:
    """A change of scenario replaces the people too, so nothing passes from one stretch to the next."""

    def __init__(
        self, scenarios: Sequence[tuple[int, Scenario]], setup: Setup, rounds: int, group_names: Sequence[str]
    ) -> None:
        """`scenarios` has each one's first round, and `group_names` are those of the groups that are not hidden."""
        scenarios = [(first, scenario) for first, scenario in scenarios if first < rounds]
        self.rounds, self.setup, self.group_names, self.sign = rounds, setup, group_names, scenarios[0][1].sign
        self._changes = [first for first, _ in scenarios[1:]]
        self._stretches = [
            outlook_of(scenario.game, setup, int(end - first))
            for (first, scenario), end in zip(scenarios, [*self._changes, rounds], strict=True)
        ]
        self.blocks = self._stretches[0].blocks

    def plan(self) -> Plan:
        """Returns the best schedule that can be found."""
        return Plan.joined(self._stretches, [stretch.rounds for stretch in self._stretches], axis=0)

    def fixed(self) -> Array:
        """Returns the best thresholds to hold, in every round."""
        held = best_held(self._stretches) if self._changes else self._stretches[0].fixed
        return np.tile(held, (self.rounds, 1))

    def myopic(self) -> Array:
        """Returns, for each round, the thresholds with the best reward in that round."""
        return np.vstack([stretch.myopic() for stretch in self._stretches])

    def allowed(self, thresholds: Array) -> Array:
        """Returns the nearest thresholds that an action can deploy."""
        return self._stretches[0].allowed(thresholds)

    def play(self, thresholds: Array) -> tuple[Array, list[TrueScores]]:
        """Returns each round's exact expected reward and, with dynamics, the true scores of each stretch."""
        parts = np.split(thresholds, self._changes)
        rewards, scores = zip(
            *(stretch.play(own) for stretch, own in zip(self._stretches, parts, strict=True)), strict=True
        )
        return np.concatenate(rewards), [own for own in scores if own is not None]
