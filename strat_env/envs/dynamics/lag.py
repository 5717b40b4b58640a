"""Thresholds under lag: D_t = (1 − δ)·D_(t−1) + δ·D(θ_t), from the base population.

The histogram and the spending are running averages. The risk is not: it depends on which side of θ_t each
earlier atom lies, also inside one bin. So the earlier thresholds are kept in a ring, with the weights of
`strat_env.model.lag`. The ring's length, and so the cost of a step, is fixed when the environment is made.
"""

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.dynamics.memoryless import Memoryless, write_outcome
from strat_env.envs.dynamics.protocol import Deployment, Outcome
from strat_env.envs.dynamics.reports import BASE, LANDERS_BASE, LANDERS_SPENT, UNABLE, Past, Reports, Respondents
from strat_env.envs.settings import EpisodeSettings
from strat_env.model import lag
from strat_env.model.game import SPENT, WASTED
from strat_env.numerics.compiled import compiled_sum, directly


class Lagged(Memoryless):
    """The dynamics of a world in which most agents repeat their last report."""

    def __init__(self, respondents: Respondents, settings: EpisodeSettings) -> None:
        super().__init__(respondents)
        cdf, (count, parts, _) = respondents.reports.cdf, respondents.reports.columns.shape
        ring = lag.rounds_remembered(settings.adaptation_rate, settings.horizon)
        name = "environments × groups × rounds that the lag remembers"
        checks.count(name, count * parts * ring, limit=limits.VECTOR_CELLS)
        self._past = Past(
            rate=float(settings.adaptation_rate),
            cdf=np.zeros_like(cdf),
            spent=np.zeros((count, parts)),
            next_slot=np.zeros(count, dtype=np.int64),
            weights=np.zeros((count, ring)),
            thresholds=np.zeros((count, cdf.shape[1], ring)),
            unable=np.zeros((count, parts, 2, ring)),
            landers_spent=np.zeros((count, parts, ring)),
        )
        self._trails = respondents.trails()

    def start(self, rows: Array, outcome: Outcome) -> None:
        super().start(rows, outcome)
        past = self._past
        past.cdf[rows] = self._respondents.reports.cdf[rows]
        past.spent[rows] = past.weights[rows] = past.next_slot[rows] = 0
        for trail in self._trails:
            trail.start(rows)

    def transition(self, rows: Array, deployed: Deployment, outcome: Outcome) -> None:
        reports = self._respondents.reports
        self._respondents.answer(rows, deployed)
        _advance(rows, self._past, deployed.thresholds, reports)
        for trail in self._trails:
            trail.follow(rows, self._past, deployed, reports)
        write_outcome(rows, deployed, reports, outcome)


@directly
@compiled_sum
def _advance(rows: Array, past: Past, thresholds: Array, reports: Reports) -> None:
    """Turns the reports of D(θ_t) into those of D_t, but for the trails."""
    for row in rows:
        for block in range(thresholds.shape[1]):
            for label in range(2):
                fresh, standing = reports.cdf[row, block, label], past.cdf[row, block, label]
                for edge in range(len(fresh)):
                    fresh[edge] = standing[edge] = lag.lagged(standing[edge], fresh[edge], past.rate)
        weights, slot = past.weights[row], past.next_slot[row]
        lag.adapt(weights, slot, past.rate)
        past.next_slot[row] = (slot + 1) % len(weights)
        for part in range(len(reports.blocks)):
            columns, threshold = reports.columns[row, part], thresholds[row, reports.blocks[part]]
            columns[SPENT] = past.spent[row, part] = lag.lagged(past.spent[row, part], columns[SPENT], past.rate)
            landed, paid = past.thresholds[row, reports.blocks[part]], past.landers_spent[row, part]
            landed[slot], paid[slot] = threshold, columns[LANDERS_SPENT]
            for label in range(2):
                unable, landers, crossed = past.unable[row, part, label], columns[LANDERS_BASE + label], 0.0
                unable[slot] = columns[UNABLE + label]
                for earlier in range(len(weights)):
                    able = max(landers - unable[earlier], 0.0)
                    crossed += weights[earlier] * able if landed[earlier] >= threshold else 0.0
                columns[label] = columns[BASE + label] - crossed
            wasted = 0.0
            for earlier in range(len(weights)):
                wasted += weights[earlier] * paid[earlier] if landed[earlier] < threshold else 0.0
            columns[WASTED] = wasted
