"""A population that the thresholds change: the long-run model, on the environment's own lattice."""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.model.outcome import SCORE
from strat_env.planning.outlook import Outlook, Plan, Setup
from strat_env.planning.planner import Planner
from strat_env.planning.scenarios import lattice_of


class Evolving(Outlook):
    def __init__(self, game: Game, setup: Setup) -> None:
        super().__init__(game, setup)
        self._lattice = lattice_of(game, self.edges)
        self._planner = Planner(self._lattice, setup.payoffs)

    def rewards(self, thresholds: Array) -> Array:
        return self._planner.rewards(self.nearest_edges(thresholds))

    def held(self, choices: Array) -> Array:
        return self._planner.held(self.nearest_edges(choices), self.setup.rounds)

    def myopic(self) -> Array:
        return self.edges[self._planner.myopic(self.setup.rounds, self.setup.blocks)]

    def search(self) -> Plan:
        rounds, blocks = self.setup.rounds, self.setup.blocks
        starts = [self.nearest_edges(self.holding(self.fixed))]
        if blocks > 1:  # so that more freedom never does worse
            starts.append(self._planner.plan(rounds))
        return Plan(self.edges[self._planner.plan(rounds, blocks, starts)])

    def scores(self, thresholds: Array) -> Array:
        base = self._lattice.base[0]
        before = base @ (self.edges[:-1] + self.edges[1:]) / 2
        sums = np.vstack([before, self._planner.totals(self.nearest_edges(thresholds))[..., SCORE]])
        return np.stack(np.broadcast_arrays(sums, base.sum(axis=1)), axis=-1)
