"""Performative confidence bounds.

Jagadeesan, Zrnic and Mendler-Dünner, "Regret Minimization with Performative Feedback", ICML 2022. The histogram
that θ draws gives the decoupled risk DPR(θ, t) of every threshold t, and if the agents' response changes no
faster than L, then PR(t) ≥ DPR(θ, t) − L·|t − θ|. So one deployment can rule out thresholds that were never tried.
"""

from dataclasses import dataclass

import numpy as np

from strat_env import checks
from strat_env.agents.histograms import best_edge, largest_noise, nearest_edge, score_deviation
from strat_env.agents.starts import StartsFromLabels
from strat_env.arrays import Array


class ConfidenceBounds(StartsFromLabels):
    """Deploys the bin edge with the lowest bound, and so never one that is ruled out.

    The paper instead tries all that remain in phases, the first few of which would outlast a hundred rounds.
    """

    name = "confidence-bounds"

    @dataclass(frozen=True)
    class Settings:
        """The settings of `confidence-bounds`.

        Attributes:
            sensitivity: L, for a move of one deviation of the scores and with errors that weigh 1 on average.
            exploration: The allowance for noise, in standard errors of a histogram's risk times √ln(rounds).
        """

        sensitivity: float = 0.65
        exploration: float = 0.2

        def __post_init__(self) -> None:
            checks.number("sensitivity", self.sensitivity, at_least=0)
            checks.number("exploration", self.exploration, at_least=0)

    def _start(self, observation: Array) -> float:
        rules, naive = self._rules, best_edge(observation, self._rules)
        mean_weight = (rules.loss.false_accept + rules.loss.false_reject) / 2
        self._lipschitz = self.settings.sensitivity * mean_weight / score_deviation(observation, rules)
        self._naive_edge = self._edge = nearest_edge(naive, rules)
        # By deployed edge: its rounds, the sum of its histograms, and the bounds that their mean gives.
        self._pulls: dict[int, int] = {}
        self._sums: dict[int, Array] = {}
        self._bounds: dict[int, Array] = {}
        return naive

    def _choose(self) -> float:
        return float(self._rules.edges[self._edge])

    def _learn(self, observation: Array, reward: float) -> None:
        edge = self._edge
        self._pulls[edge] = self._pulls.get(edge, 0) + 1
        self._sums[edge] = self._sums.get(edge, 0) + self._imputed_shares(observation)
        self._bounds[edge] = self._bounds_from(edge, self._sums[edge] / self._pulls[edge])

        tried, pulls = np.array(list(self._pulls.items())).T
        bounds, noise = np.array(list(self._bounds.values())), largest_noise(self._rules) / np.sqrt(pulls)
        lower = (bounds - self.settings.exploration * np.sqrt(np.log(1 + pulls.sum())) * noise[:, None]).max(axis=0)
        # Gaming only raises scores, so nothing below the naive threshold is worth a try.
        self._edge = self._naive_edge + int(np.argmin(lower[self._naive_edge :]))
        risks = bounds[np.arange(len(tried)), tried]
        self._decision = float(self._rules.edges[tried[np.argmin(risks + noise)]])

    def _bounds_from(self, edge: int, shares: Array) -> Array:
        """Returns the least risk that each edge can have, given the histogram that this one drew."""
        loss, edges = self._rules.loss, self._rules.edges
        stricter, label_shares = edges > edges[edge], shares.sum(axis=1)
        rejected = shares.T.cumsum(axis=0)[:-1]
        # Those who land on a threshold would follow it up. Counting them as rejected would make DPR jump.
        decoupled = loss.risk(rejected - np.outer(stricter, shares[:, edge + 1]), label_shares)
        # Whatever L is, a stricter threshold keeps this one's false rejections, and a laxer one its false acceptances.
        false_rejects = loss.false_reject * rejected[edge, 1]
        kept = np.where(stricter, false_rejects, decoupled[edge] - false_rejects)
        return np.maximum(decoupled - self._lipschitz * np.abs(edges - edges[edge]), kept)
