"""A population without a state: the best schedule is the best threshold, held."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.planning.optimum import around_steps, optimum, search_grid
from strat_env.planning.outlook import Outlook, Plan, Setup, best_held

# Of a larger table, only so many thresholds next to its rows are tried.
_MOST_STEPS = 20_000


class MemorylessOutlook(Outlook):
    """Everybody has one threshold, and answers it afresh in each round."""

    def __init__(self, game: Game, setup: Setup, rounds: int) -> None:
        super().__init__(game, setup, rounds)
        if not (self.is_discrete or game.has_atoms):
            self.precision = game.width * (1e-7 if game.exact else 2e-3)

    def risk(self, deployed: Array, evaluated: Array) -> Array:
        """Returns DPR(θ, t), over arrays that broadcast. A threshold within rounding of a table's row is on it."""
        pairs = np.array(np.broadcast_arrays(deployed, evaluated)) - self.game.edge_slack
        return self.game.condensed.decoupled_risk(*pairs.reshape(2, -1)).reshape(pairs.shape[1:])

    def flawless(self, thresholds: Array) -> Array:
        """Returns a round's reward if the threshold made no error. The real one is this less the risk."""
        payoffs = self.payoffs
        burdens = self.game.condensed.burden(thresholds) if payoffs.burden_weight else np.zeros(len(thresholds))
        return payoffs.true_accept * self.game.label_shares[1] - payoffs.burden_weight * burdens

    def rewards(self, thresholds: Array) -> Array:
        distinct, which = np.unique(thresholds[:, 0], return_inverse=True)
        return (self.flawless(distinct) - self.risk(distinct, distinct))[which]

    def held(self, choices: Array) -> Array:
        return self.rounds * MemorylessOutlook.rewards(self, choices)

    @cached_property
    def candidates(self) -> Array:
        game = self.game
        if self.is_discrete:
            return self.edges
        if not game.exact:  # every threshold costs a simulation
            return np.linspace(game.low, game.high, 161)
        steps = around_steps(game)
        return np.union1d(search_grid(game, 200), steps[:: len(steps) // _MOST_STEPS + 1])

    @cached_property
    def fixed(self) -> Array:
        return np.array([optimum(self.game)[0]]) if self._is_the_optimum else best_held([self])

    @property
    def _is_the_optimum(self) -> bool:
        return not (self.is_discrete or self.payoffs.burden_weight or self.setup.adaptation_rate < 1)

    def myopic(self) -> Array:
        return self.holding(self.fixed)

    def search(self) -> Plan:
        tried_all = self._is_the_optimum or self.is_discrete or 2 * len(self.game.steps) < _MOST_STEPS
        if not (self.game.exact and tried_all):
            return Plan(self.holding(self.fixed))
        return Plan(self.holding(self.fixed), exact=True, bound=float(self.rewards(self.fixed[None])[0]))


class ByGroup(Outlook):
    """Each group has a threshold, and label shares never change, so each group is a problem of its own."""

    def __init__(self, game: Game, setup: Setup, rounds: int, alone: Callable[[Game, Setup, int], Outlook]) -> None:
        super().__init__(game, setup, rounds)
        self._sizes = game.group_shares.sum(axis=1)
        # The burden is a mean over label 1, so a group's counts for more the more of it has that label.
        weights = setup.burden_weight * game.group_shares[:, 1] / (self._sizes * game.label_shares[1])
        self._parts = [
            alone(game.of_group(group), setup._replace(per_group=False, burden_weight=weight), rounds)
            for group, weight in enumerate(weights.tolist())
        ]
        self.precision = max(part.precision for part in self._parts)

    def rewards(self, thresholds: Array) -> Array:
        return self._sizes @ [part.rewards(thresholds[:, [group]]) for group, part in enumerate(self._parts)]

    def held(self, choices: Array) -> Array:
        return self._sizes @ [part.held(choices[:, [group]]) for group, part in enumerate(self._parts)]

    @cached_property
    def candidates(self) -> Array:
        return np.unique(np.concatenate([part.candidates for part in self._parts]))

    @cached_property
    def fixed(self) -> Array:
        return np.concatenate([part.fixed for part in self._parts])

    def myopic(self) -> Array:
        return np.hstack([part.myopic() for part in self._parts])

    def search(self) -> Plan:
        return Plan.joined(self._parts, self._sizes, axis=1)
