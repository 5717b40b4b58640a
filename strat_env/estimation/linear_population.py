"""Learns the base population, and the log odds of its label, from samples of agents who answer linear rules.

Agents who move end up near the boundary. The others report their true features, and selection by the features does
not bias a regression on them, so every round adds to the logistic fit.
"""

import numpy as np
from scipy import stats
from scipy.special import expit

from strat_env.arrays import Array
from strat_env.estimation import Prediction, Prior, Problem, Proportions, maximise

_MOST_ROWS = 1024
# Half-widths of the band around the boundary that may hold movers, in deviations of the score.
_BANDS = np.array([0.01, 0.15, 0.3, 0.5, 0.8, 1.2])
# The prior deviation of the log odds over the population.
_USUAL_SPREAD_OF_ODDS = 4.0


def are_accepted(rule: Array, features: Array) -> Array:
    """Returns which reports a rule accepted. Movers stand on its boundary, which the action's rounding has shifted."""
    return np.asarray(features @ rule[:-1] + rule[-1] >= -1e-5 * np.abs(rule).sum())


class BasePopulation:
    """An estimate that starts from a sample of standardised features that nobody has gamed.

    Attributes:
        rows: Equally likely agents who stand for the population. They are the sample's own, unless it passes for
            normal: then they are quasi-random normal points, whose covariance later rounds refine.
        odds: The weights and the intercept of the label's log odds.
    """

    def __init__(self, features: Array, rng: np.random.Generator) -> None:
        size = features.shape[1]
        self.odds = np.zeros(size + 1)
        self._precision = np.diag(np.append(np.full(size, size / _USUAL_SPREAD_OF_ODDS**2), 0.1))
        self._scatter = features.T @ features + size * np.eye(size)
        self._normal_points = _normal_points(size, rng) if _looks_normal(features) else None
        self.rows = features[:_MOST_ROWS] - features[:_MOST_ROWS].mean(axis=0)
        self._place_normal_points()

    @property
    def covariance(self) -> Array:
        return np.asarray(self.rows.T @ self.rows / len(self.rows))

    def add(self, rule: Array, features: Array, labels: Array) -> None:
        """Learns from those reports under a rule that cannot be a mover's. A hidden label is negative."""
        if rule[:-1].any():
            unmoved = self._are_unmoved(rule, features)
            features, labels = features[unmoved], labels[unmoved]
            self._refine_covariance(rule[:-1], features)
        if (shown := labels >= 0).any():
            self._refine_odds(np.column_stack([features[shown], np.ones(shown.sum())]), labels[shown])

    def _are_unmoved(self, rule: Array, features: Array) -> Array:
        """Returns the rows outside the narrowest band past which no more are accepted than would be anyway."""
        base, scores = self.rows @ rule[:-1] + rule[-1], features @ rule[:-1] + rule[-1]
        bands = base.std() * _BANDS
        expected, seen = (base > bands[:, None]).mean(axis=1), (scores > bands[:, None]).mean(axis=1)
        is_ordinary = seen <= 1.1 * expected + 1.5 * np.sqrt(expected * (1 / len(base) + 1 / len(scores)))
        return np.asarray(np.abs(scores) > bands[np.append(is_ordinary[:-1], True).argmax()])

    def _refine_odds(self, design: Array, labels: Array) -> None:
        """Updates a normal approximation to the posterior, so that no row has to be kept."""

        def predict(odds: Array) -> Prediction:
            chances = expit(np.clip(design @ odds, -25, 25))
            return Prediction(chances, lambda: (chances * (1 - chances))[:, None] * design)

        prior = Prior(self.odds, np.linalg.cholesky(self._precision).T)
        point = maximise(Problem(predict, Proportions(labels.astype(float)), prior).at(self.odds), tolerance=0.1)
        self.odds, self._precision = point.parameters, self._precision + point.whitened.T @ point.whitened

    def _refine_covariance(self, weights: Array, features: Array) -> None:
        """Adds rows that were selected by their score, which leaves a normal regression on the score as it is."""
        if self._normal_points is None or len(features) < 20:
            return
        centred = features - features.mean(axis=0)
        scores = centred @ weights
        slopes = scores @ centred / (scores @ scores)
        lost = len(scores) * (weights @ self.covariance @ weights) - scores @ scores
        self._scatter = self._scatter + centred.T @ centred + max(lost, 0) * np.outer(slopes, slopes)
        self._place_normal_points()

    def _place_normal_points(self) -> None:
        if self._normal_points is not None:
            deviations = np.sqrt(self._scatter.diagonal())
            variances, axes = np.linalg.eigh(self._scatter / np.outer(deviations, deviations))
            # The most even coordinates of a Sobol' sequence are its first, so they get the longest axes.
            self.rows = self._normal_points @ (axes * np.sqrt(variances)).T[::-1]


def _looks_normal(features: Array) -> bool:
    """Says whether every column's third and fourth moments are within sampling error of a standard normal's."""
    skews, kurtoses = (features**3 - 3 * features).mean(axis=0), (features**4 - 6 * features**2 + 3).mean(axis=0)
    return bool(np.max(len(features) * (skews**2 / 6 + kurtoses**2 / 24)) < 60)


def _normal_points(size: int, rng: np.random.Generator) -> Array:
    """Returns points with a mean of exactly 0 and the identity as their covariance."""
    points = stats.qmc.MultivariateNormalQMC(np.zeros(size), seed=rng).random(_MOST_ROWS)
    points -= points.mean(axis=0)
    return np.asarray(points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / len(points))).T)
