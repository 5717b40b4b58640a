"""Performative gradient descent. Izzo, Ying and Zou, "How to Learn when Data Reacts to Your Model", ICML 2021.

If reports follow a known family with parameters f(θ), the risk R(θ, f(θ)) has the slope ∂R/∂θ + ∂R/∂f · df/dθ.
Retraining sees only the first term. This learner takes df/dθ from finite differences of its past estimates of f.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from strat_env import checks
from strat_env.agents.histograms import best_edge, deviation, nearest_edge, score_deviation
from strat_env.agents.starts import StartsFromLabels
from strat_env.arrays import Array, ratio
from strat_env.numerics.normal import density

_LONGEST_MOVE = 0.5
# A label that is accepted always, or never, would put its mean at infinity.
_RAREST = 0.002


class PerfGd(StartsFromLabels):
    """The family is a normal distribution for each label, and f is their two means.

    Reports heap on the threshold and are far from normal. So a mean is estimated not as the average report, but
    as the one that gives the label's observed acceptance rate, which makes the family's risk the true one.
    """

    name = "perfgd"

    @dataclass(frozen=True)
    class Settings:
        """The settings of `perfgd`. Lengths are in deviations of the base population's scores.

        Attributes:
            step, decay: The k-th move is step / k ** decay times the slope, and no longer than ½.
            history: The number of past rounds that the finite differences use.
            radius: It deploys this far to either side by turns, and at least half a bin, so that thresholds differ.
        """

        step: float = 10.0
        decay: float = 0.7
        history: int = 8
        radius: float = 0.05

        def __post_init__(self) -> None:
            checks.number("step", self.step, above=0)
            checks.number("decay", self.decay, at_least=0)
            object.__setattr__(self, "history", checks.count("history", self.history, at_least=2))
            checks.number("radius", self.radius, at_least=0)

    def _start(self, observation: Array) -> float:
        rules = self._rules
        self._unit, self._rounds = score_deviation(observation, rules), 0
        by_label = rules.view(observation).shares
        self._deviations = np.array([deviation(ratio(shares, shares.sum()), rules) for shares in by_label])
        self._past: deque[tuple[float, Array]] = deque(maxlen=self.settings.history)
        return best_edge(observation, rules)

    def _choose(self) -> float:
        radius = max(self.settings.radius * self._unit, self._rules.width / self._rules.bins / 2)
        self._edge = nearest_edge(self._decision + (-1) ** self._rounds * radius, self._rules)
        return float(self._rules.edges[self._edge])

    def _learn(self, observation: Array, reward: float) -> None:
        shares, threshold = self._imputed_shares(observation), self._rules.edges[self._edge]
        label_shares = shares.sum(axis=1)
        acceptance_rates = ratio(shares[:, self._edge + 1 :].sum(axis=1), label_shares)
        means = threshold + self._deviations * ndtri(np.clip(acceptance_rates, _RAREST, 1 - _RAREST))
        self._past.append((threshold, means))
        self._rounds += 1
        move = self.settings.step / self._rounds**self.settings.decay * self._slope(label_shares)
        self._decision = self._rules.clip(self._decision - self._unit * np.clip(move, -_LONGEST_MOVE, _LONGEST_MOVE))

    def _slope(self, label_shares: Array) -> float:
        """Returns the slope of the risk, for a move of one deviation and with errors that weigh 1 on average."""
        thresholds, means = (np.array(column) for column in zip(*self._past, strict=True))
        # df/dθ by least squares; 0 until two thresholds have been tried.
        moves = thresholds - thresholds.mean()
        drift = moves @ means / (moves @ moves + 1e-6 * self._unit**2)
        means_here = means.mean(axis=0) + drift * (self._decision - thresholds.mean())
        at_threshold = label_shares * density((self._decision - means_here) / self._deviations) / self._deviations
        # A rise rejects those at the threshold (∂R/∂θ), and the drift of their mean brings some back (∂R/∂f · df/dθ).
        loss = self._rules.loss
        slope = loss.of_rejecting(at_threshold * (1 - drift))
        return float(slope * self._unit * 2 / (loss.false_accept + loss.false_reject))
