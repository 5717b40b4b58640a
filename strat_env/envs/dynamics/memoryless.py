"""Agents who answer each threshold afresh, from their true features."""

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
        _write_histograms(rows, self._respondents.reports.cdf, outcome.shares)

    def snap(self, rows: Array, deployed: Deployment) -> None:
        self._respondents.snap(rows, deployed)

    def transition(self, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
        self._respondents.answer(rows, deployed)
        write_outcome(rows, deployed, self._respondents.reports, outcome)


@directly
@compiled
def _write_histograms(rows: Array, cdf: Array, shares: Array) -> None:
    for row in rows:
        for block in range(cdf.shape[1]):
            for label in range(2):
                running, own = cdf[row, block, label], shares[row, block, label]
                for cell in range(len(running) - 1):
                    own[cell] = max(running[cell + 1] - running[cell], 0.0)  # interpolation can dip below 0
                own[-1] = 0


@directly
@compiled
def write_outcome(rows: Array, deployed: Deployment, reports: Reports, outcome: Outcome) -> None:
    """Writes the outcome that these reports come to."""
    _write_histograms(rows, reports.cdf, outcome.shares)
    groups = outcome.totals.shape[1]
    for row in rows:
        totals = outcome.totals[row]
        for part in range(len(reports.groups)):
            for column in range(UNABLE):
                so_far = totals[reports.groups[part], column] if part >= groups else 0.0
                totals[reports.groups[part], column] = so_far + reports.columns[row, part, column]
        for label in range(2):
            for group in range(groups):
                totals[group, SHARE_0 + label] = reports.label_shares[row, group, label]
            for block in range(deployed.cells.shape[1]):
                if deployed.on_edge[row, block]:
                    continue
                rejected = 0.0
                for group in range(groups):
                    if reports.blocks[group] == block:
                        rejected += totals[group, label]
                cell, shares = deployed.cells[row, block], outcome.shares[row, block, label]
                shares[-1] = min(max(rejected - reports.cdf[row, block, label, cell], 0.0), shares[cell])
                shares[cell] -= shares[-1]
