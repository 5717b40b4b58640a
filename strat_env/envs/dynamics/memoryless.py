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
        # A reset's histogram is written as if for a threshold on an edge, which splits no bin.
        self._unsplit = Deployment.empty(*respondents.reports.cdf.shape[:2])
        self._unsplit.on_edge[:] = True

    def start(self, rows: Array, outcome: Outcome) -> None:
        self._respondents.stay(rows)
        write_outcome(rows, self._unsplit, self._respondents.reports, outcome)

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
                running, own, cell = cdf[row, block, label], shares[row, block, label], deployed.cells[row, block]
                for edge in range(split):
                    own[edge] = max(running[edge + 1] - running[edge], 0.0)  # interpolation can dip below 0
                own[split] = 0.0 if deployed.on_edge[row, block] else min(max(rejected - running[cell], 0.0), own[cell])
                own[cell] -= own[split]
