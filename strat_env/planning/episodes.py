"""An environment's episode, foreseen: a stretch of rounds for each scenario that it will have."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.planning.evolving import Evolving
from strat_env.planning.lagged import Lagged
from strat_env.planning.memoryless import ByGroup, Memoryless
from strat_env.planning.outlook import Outlook, Plan, Setup, best_held
from strat_env.planning.payoffs import Payoffs


@lru_cache(maxsize=16)
def outlook_of(game: Game, setup: Setup) -> Outlook:
    """Kept, so that every episode of one scenario shares its plan."""
    if game.has_dynamics:
        return Evolving(game, setup)
    kind = Lagged if setup.adaptation_rate < 1 else Memoryless
    return ByGroup(game, setup, kind) if setup.blocks > 1 else kind(game, setup)


class Episode:
    """A change of scenario replaces the people too, so nothing passes from one stretch to the next."""

    def __init__(self, env: Any, rounds: int) -> None:
        self.env, settings = env, env.settings
        ahead = [(first, scenario) for first, scenario in env.scenarios_ahead() if first < rounds]
        self.rounds, self.blocks = rounds, max(len(env.group_names), 1) if settings.per_group else 1
        self._changes = [first for first, _ in ahead[1:]]
        shared = (
            self.blocks,
            tuple(env.axis.edges.tolist()),
            settings.actions == "discrete" or ahead[0][1].game.has_dynamics,
            settings.adaptation_rate,
            Payoffs.of(env.loss, settings.objective, settings.burden_weight),
        )
        self._stretches = [
            outlook_of(scenario.game, Setup(int(end - first), *shared))
            for (first, scenario), end in zip(ahead, [*self._changes, rounds], strict=True)
        ]

    def plan(self) -> Plan:
        return Plan.joined(self._stretches, [one.setup.rounds for one in self._stretches], axis=0)

    def fixed(self) -> Array:
        first, *later = self._stretches
        return np.tile(best_held(self._stretches) if later else first.fixed, (self.rounds, 1))

    def myopic(self) -> Array:
        return np.vstack([one.myopic() for one in self._stretches])

    def allowed(self, thresholds: Array) -> Array:
        return self._stretches[0].allowed(thresholds)

    def rewards(self, thresholds: Array) -> Array:
        return np.concatenate([one.rewards(own) for one, own in self._split(thresholds)])

    def scores(self, thresholds: Array) -> Array | None:
        """As `Outlook.scores`, with the first stretch's base."""
        found = [scores for one, own in self._split(thresholds) if (scores := one.scores(own)) is not None]
        return np.vstack([found[0][:1], *(scores[1:] for scores in found)]) if found else None

    def _split(self, thresholds: Array) -> Sequence[tuple[Outlook, Array]]:
        return list(zip(self._stretches, np.split(thresholds, self._changes), strict=True))
