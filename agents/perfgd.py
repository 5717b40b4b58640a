"""Performative gradient descent. Izzo, Ying and Zou, "How to Learn when Data Reacts to Your Model", ICML 2021.

If reports follow a known family with parameters f(θ), the risk R(θ, f(θ)) has the slope ∂R/∂θ + ∂R/∂f · df/dθ.
Retraining sees only the first term. This learner takes df/dθ from finite differences of its past estimates of f.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.optimize import approx_fprime
from scipy.special import expit, ndtr, ndtri

from strat_env import checks
from strat_env.agents.histograms import best_edge, deviation, nearest_edge, score_deviation
from strat_env.agents.starts import LinearLearner, Regression, Sample, StartsFromLabels, equally_likely
from strat_env.arrays import Array, ratio
from strat_env.estimation.linear_population import are_accepted
from strat_env.numerics.normal import density

_LONGEST_MOVE = 0.5
# A label that is accepted always, or never, would put its mean at infinity.
_RAREST = 0.002
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(16)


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


class LinearPerfGd(LinearLearner):
    """The family is a normal distribution of the features for each label. f is their means and the share of label 1.

    It descends the logistic loss where that is the objective, as in the paper. Otherwise it descends the error rate,
    and corrects each mean so that it gives the label's observed acceptance rate, as it does for thresholds.
    """

    name = "perfgd"

    @dataclass(frozen=True)
    class Settings(Regression):
        """The settings of `perfgd` for linear rules, with those of `naive`.

        Where a multiple of a rule is the same game, the weights are kept at a length of 1.

        Attributes:
            step, decay: The k-th move is step / k ** decay times the gradient, and no longer than ½.
            history: The number of past rounds that the finite differences use.
            radius: It deploys at this distance in a random direction, so that the rules differ.
        """

        step: float = 2.0
        decay: float = 0.3
        history: int = 30
        radius: float = 0.2

        def __post_init__(self) -> None:
            super().__post_init__()
            PerfGd.Settings(self.step, self.decay, self.history, self.radius)
            object.__setattr__(self, "history", int(self.history))

    def _start(self, observation: Sample) -> Array:
        self._first_fit, self._rounds = super()._start(observation), 0
        self._past: deque[tuple[Array, Array]] = deque(maxlen=self.settings.history)
        return self._normalised(self._first_fit)

    def _normalised(self, rule: Array) -> Array:
        return rule if self._rules.scale_matters else rule / (np.linalg.norm(rule[:-1]) or 1)

    def _choose(self) -> Array:
        direction = self._rng.standard_normal(len(self._decision))
        self._deployed: Array = self._decision + self.settings.radius * direction / np.linalg.norm(direction)
        return self._deployed

    def _learn(self, observation: Sample, reward: float) -> None:
        self._past.append((self._deployed, self._estimate_family(*equally_likely(observation, self._rng))))
        self._rounds += 1
        rules, families = (np.array(column) for column in zip(*self._past, strict=True))
        # df/dθ by ridge regression, which keeps it near 0 in the directions that have not been tried.
        moves = rules - rules.mean(axis=0)
        ridge = (self.settings.radius**2 / len(self._decision) + 1e-9) * np.eye(len(self._decision))
        drift = np.linalg.solve(moves.T @ moves + ridge, moves.T @ families)

        def modelled_risk(rule: Array) -> float:
            return self._risk(rule, families.mean(axis=0) + (rule - rules.mean(axis=0)) @ drift)

        move = self.settings.step / self._rounds**self.settings.decay * approx_fprime(self._decision, modelled_risk)
        self._decision = self._normalised(self._decision - move / max(1, np.linalg.norm(move) / _LONGEST_MOVE))

    def _estimate_family(self, features: Array, labels: Array) -> Array:
        """Returns f, and keeps each label's covariance. The first fit gives the chances of the hidden labels."""
        chances = np.where(labels < 0, expit(features @ self._first_fit[:-1] + self._first_fit[-1]), labels)
        members = np.array([1 - chances, chances]) + 1e-9
        members /= members.sum(axis=1, keepdims=True)
        means, weights = members @ features, self._deployed[:-1]
        centred = features - means[:, None]
        self._covariances = (members[..., None] * centred).swapaxes(1, 2) @ centred + 1e-3 * np.eye(len(weights))
        if self._rules.objective != "logistic" and weights.any():
            rates = np.clip(members @ are_accepted(self._deployed, features), _RAREST, 1 - _RAREST)
            wanted = np.sqrt(self._covariances @ weights @ weights) * ndtri(rates)
            means += np.outer(wanted - means @ weights - self._deployed[-1], weights / (weights @ weights))
        return np.append(means, chances.mean())

    def _risk(self, rule: Array, family: Array) -> float:
        """Returns what the objective loses if the reports follow the family, for errors that weigh 1 on average."""
        weights, shares = rule[:-1], np.array([1 - family[-1], family[-1]])
        scores = family[:-1].reshape(2, -1) @ weights + rule[-1]
        deviations = np.sqrt(self._covariances @ weights @ weights + 1e-12)
        if self._rules.objective == "logistic":
            losses = np.logaddexp(0, [[1], [-1]] * (scores[:, None] + deviations[:, None] * _NODES))
            return float(
                shares @ losses @ _WEIGHTS / _WEIGHTS.sum() + (self.settings.penalty or 0) / 2 * weights @ weights
            )
        loss = self._rules.loss
        risk = loss.risk(shares * ndtr(-scores / deviations), shares)
        # Moves can change labels, so profit is no constant less the risk.
        attainable = loss.false_reject * shares[1] if self._rules.objective == "profit" else 0.0
        return float((risk - attainable) * 2 / (loss.false_accept + loss.false_reject))
