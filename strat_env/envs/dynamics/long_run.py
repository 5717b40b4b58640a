"""Decisions change the people: the long-run model as an environment's dynamics. See docs/long-run-model.md."""

from typing import NamedTuple

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment, Outcome
from strat_env.model.outcome import TOTALS
from strat_env.numerics.compiled import compiled, directly, dispatched
from strat_env.planning.lattice import Lattice
from strat_env.planning.transition import add, add_reports, clear, play_round, scratch_for


class _State(NamedTuple):
    shares: Array
    beliefs: Array
    rounds: Array
    totals: Array  # scratch space for one group's
    scratch: Array


class LongRun:
    """`count` environments, on a lattice with one world that they share or with a world for each.

    Where an outcome has fewer groups than the lattice, the groups are hidden, and it gets their sum.

    Attributes:
        shares: (environments, groups, levels), the shares of the whole population by true level.
        beliefs: (environments, groups, levels + 1), the share of each group that believes in each edge.
    """

    def __init__(self, lattice: Lattice, count: int) -> None:
        groups, levels = lattice.base.shape[1:]
        checks.count("environments × groups × bins with dynamics", count * groups * levels, limit=limits.LATTICE_CELLS)
        self.lattice = lattice
        self.shares, self.beliefs = np.zeros((count, groups, levels)), np.zeros((count, groups, levels + 1))
        rounds = np.zeros(count, np.int64)
        self._state = _State(self.shares, self.beliefs, rounds, np.zeros(TOTALS), scratch_for(levels))

    def start(self, rows: Array, outcome: Outcome) -> None:
        _start(self.lattice, self._state, rows, outcome.shares)

    def snap(self, rows: Array, deployed: Deployment) -> None:
        _snap(self.lattice.edges, rows, deployed)

    def transition(self, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
        _transition(self.lattice, self._state, rows, deployed, outcome)


@directly
@compiled
def _start(lattice: Lattice, state: _State, rows: Array, reports: Array) -> None:
    for row in rows:
        world, state.rounds[row] = min(row, len(lattice.base) - 1), 0
        _clear_reports(reports[row])
        for group in range(state.shares.shape[1]):
            block = min(group, reports.shape[1] - 1)
            clear(state.beliefs[row, group])
            for level, share in enumerate(lattice.base[world, group]):
                chance, state.shares[row, group, level] = lattice.chances[world, group, level], share
                reports[row, block, 0, level + 1] += share * (1 - chance)
                reports[row, block, 1, level + 1] += share * chance


@dispatched
@compiled
def _snap(edges: Array, rows: Array, deployed: Deployment) -> None:
    """Moves each threshold to the nearest edge."""
    levels = len(edges) - 1
    for row in rows:
        for block in range(deployed.actions.shape[1]):
            edge = round((deployed.actions[row, block] + 1) * levels / 2)
            deployed.actions[row, block], deployed.thresholds[row, block] = 2 * edge / levels - 1, edges[edge]
            deployed.cells[row, block], deployed.on_edge[row, block] = edge + 1, True


@directly
@compiled
def _transition(lattice: Lattice, state: _State, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
    _snap(lattice.edges, rows, deployed)
    for row in rows:
        world, now = min(row, len(lattice.base) - 1), state.rounds[row]
        reports, totals = outcome.shares[row], outcome.totals[row]
        _clear_reports(reports)
        for shown in range(len(totals)):
            clear(totals[shown])
        for group in range(state.shares.shape[1]):
            if not lattice.rules[world, group]["size"]:
                continue
            block, shares, beliefs = min(group, len(reports) - 1), state.shares[row, group], state.beliefs[row, group]
            edge = deployed.cells[row, block] - 1
            play_round(lattice, world, group, now, edge, shares, beliefs, state.totals, state.scratch)
            add(totals[min(group, len(totals) - 1)], state.totals, 1.0)
            add_reports(state.scratch, reports[block, 0, 1:], reports[block, 1, 1:])
        state.rounds[row] = now + 1


@compiled
def _clear_reports(reports: Array) -> None:
    for block in range(len(reports)):
        clear(reports[block, 0])
        clear(reports[block, 1])
