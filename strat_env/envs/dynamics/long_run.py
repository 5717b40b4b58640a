"""Decisions change the people: the state is each group's share at each true level. See docs/long-run.md."""

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment, Outcome
from strat_env.model.game import Game
from strat_env.numerics.compiled import compiled, directly, dispatched
from strat_env.planning.lattice import Lattice
from strat_env.planning.rounds import add_reports, play_round, workspace
from strat_env.planning.scenarios import lattice_of


class LongRun:
    """`count` environments, on a lattice with one world that they share or with a world for each.

    state: (environments, groups, levels), the shares of the whole population by true level.
    """

    def __init__(self, lattice: Lattice, count: int) -> None:
        self.lattice = lattice
        self.state = lattice.states(count)
        self._work = workspace(lattice.levels)

    @classmethod
    def of(cls, game: Game, edges: Array, count: int) -> "LongRun":
        return cls(lattice_of(game, edges), count)

    def start(self, rows: Array, outcome: Outcome) -> None:
        _start(self.lattice, self.state, rows, outcome.shares)

    def snap(self, rows: Array, deployed: Deployment) -> None:
        _snap(self.lattice.edges, rows, deployed)

    def transition(self, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
        _transition(self.lattice, self.state, self._work, rows, deployed, outcome)


@directly
@compiled
def _start(lattice: Lattice, state: Array, rows: Array, shares: Array) -> None:
    for row in rows:
        world = min(row, len(lattice.base) - 1)
        shares[row] = 0.0
        for group, level in np.ndindex(state.shape[1:]):
            block, chance = min(group, shares.shape[1] - 1), lattice.chances[world, group, level]
            state[row, group, level] = share = lattice.base[world, group, level]
            shares[row, block, 0, level + 1] += share * (1 - chance)
            shares[row, block, 1, level + 1] += share * chance


@dispatched
@compiled
def _snap(edges: Array, rows: Array, deployed: Deployment) -> None:
    """To the nearest edge."""
    levels = len(edges) - 1
    for row in rows:
        for block in range(deployed.actions.shape[1]):
            edge = round((deployed.actions[row, block] + 1) * levels / 2)
            deployed.actions[row, block], deployed.thresholds[row, block] = 2 * edge / levels - 1, edges[edge]
            deployed.cells[row, block], deployed.on_edge[row, block] = edge + 1, True


@directly
@compiled
def _transition(
    lattice: Lattice, state: Array, work: Array, rows: Array, deployed: Deployment, outcome: Outcome
) -> None:
    _snap(lattice.edges, rows, deployed)
    shares, groups = outcome.shares, state.shape[1]
    for row in rows:
        world = min(row, len(lattice.base) - 1)
        for block, label in np.ndindex(shares.shape[1:3]):
            cells = shares[row, block, label]
            for cell in range(len(cells)):
                cells[cell] = 0.0
        for group in range(groups):
            block = min(group, shares.shape[1] - 1)
            edge = deployed.cells[row, block] - 1
            play_round(lattice, world, group, edge, state[row, group], outcome.totals[row, group], work)
            add_reports(work, shares[row, block, 0, 1:], shares[row, block, 1, 1:])
