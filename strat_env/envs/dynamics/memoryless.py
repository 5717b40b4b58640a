"""Agents who answer each threshold afresh, from their true features."""

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.dynamics.protocol import Deployment, Outcome
from strat_env.envs.dynamics.reports import UNABLE, Reports, Respondents
from strat_env.model.outcome import SHARE_0
from strat_env.numerics.compiled import compiled, directly


class Memoryless:
    """The dynamics of a world without a state."""

    def __init__(self, respondents: Respondents) -> None:
        self._respondents = respondents

    def start(self, rows: Array, outcome: Outcome) -> None:
        self._respondents.stay(rows)
        cdf = self._respondents.reports.cdf[rows]
        outcome.shares[rows, :, :, :-1] = np.maximum(cdf[..., 1:] - cdf[..., :-1], 0)
        outcome.shares[rows, :, :, -1] = 0

    def snap(self, rows: Array, deployed: Deployment) -> None:
        self._respondents.snap(rows, deployed)

    def transition(self, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
        self._respondents.answer(rows, deployed)
        write_outcome(rows, deployed, self._respondents.reports, outcome)


@directly
@compiled
def write_outcome(rows: Array, deployed: Deployment, reports: Reports, outcome: Outcome) -> None:
    """Writes the outcome that these reports come to."""
    cdf, shares, totals = reports.cdf, outcome.shares, outcome.totals
    groups, split = totals.shape[1], shares.shape[3] - 1
    for row in rows:
        for part in range(len(reports.groups)):
            for column in range(UNABLE):
                so_far = totals[row, reports.groups[part], column] if part >= groups else 0.0
                totals[row, reports.groups[part], column] = so_far + reports.columns[row, part, column]
        for block in range(shares.shape[1]):
            for label in range(2):
                rejected = 0.0
                for group in range(groups):
                    totals[row, group, SHARE_0 + label] = reports.label_shares[row, group, label]
                    rejected += totals[row, group, label] if reports.blocks[group] == block else 0.0
                for cell in range(split):  # interpolation can leave an empty cell below 0
                    shares[row, block, label, cell] = max(
                        cdf[row, block, label, cell + 1] - cdf[row, block, label, cell], 0.0
                    )
                cell = deployed.cells[row, block]
                short = 0.0 if deployed.on_edge[row, block] else max(rejected - cdf[row, block, label, cell], 0.0)
                shares[row, block, label, split] = min(short, shares[row, block, label, cell])
                shares[row, block, label, cell] -= shares[row, block, label, split]
