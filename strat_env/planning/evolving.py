"""A population that the thresholds change: the long-run model, on the environment's own lattice."""

from strat_env import limits
from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.model.outcome import SCORE
from strat_env.planning.outlook import Outlook, Plan, Setup, TrueScores
from strat_env.planning.planner import Planner
from strat_env.planning.scenarios import lattice_of


class Evolving(Outlook):
    """Plans by dynamic programming. Every threshold goes to the nearest edge."""

    def __init__(self, game: Game, setup: Setup, rounds: int) -> None:
        super().__init__(game, setup, rounds)
        self._lattice = lattice_of(game, self.edges, setup.adaptation_rate, setup.smooth_chances)
        self._planner = Planner(self._lattice, self.payoffs)

    def rewards(self, thresholds: Array) -> Array:
        return self._planner.rewards(self.nearest_edges(thresholds))

    def play(self, thresholds: Array) -> tuple[Array, TrueScores]:
        kept_rounds = min(len(thresholds), limits.VECTOR_CELLS // self.setup.bins)
        totals, shares = self._planner.play(self.nearest_edges(thresholds), kept_rounds)
        base, middles = self._lattice.base[0], (self.edges[:-1] + self.edges[1:]) / 2
        scores = TrueScores(base.sum(axis=1), base @ middles, totals[..., SCORE], shares)
        return self.payoffs.rewards(totals.sum(axis=1)), scores

    def held(self, choices: Array) -> Array:
        return self._planner.held(self.nearest_edges(choices), self.rounds)

    def myopic(self) -> Array:
        return self.edges[self._planner.myopic(self.rounds, self.blocks)]

    def search(self) -> Plan:
        starts = [self.nearest_edges(self.holding(self.fixed))]
        if self.blocks > 1:  # so that more freedom never does worse
            starts.append(self._planner.plan(self.rounds))
        return Plan(self.edges[self._planner.plan(self.rounds, self.blocks, starts)])
