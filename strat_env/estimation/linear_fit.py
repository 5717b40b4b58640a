"""Estimates how far agents can move each feature, and what a move does to the label, from the rules deployed so far.

With A = diag(reach²), agents move along A·w, can raise the score w·x by about √(wᵀAw), and each unit of it adds
effects·Aw / wᵀAw to their log odds (Shavit, Edelman and Axelrod, 2020). A share of them is strategic, their reaches
differ by a log-logistic factor, they may aim past the boundary, and they may adapt with a lag. The model is fitted to
each round's mean report, acceptance rate and true acceptances, by the method of moments.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from strat_env.arrays import Array
from strat_env.estimation import Measurements, Prediction, Prior, Problem, maximise
from strat_env.estimation.linear_population import BasePopulation, are_accepted
from strat_env.estimation.report_model import lag_weights
from strat_env.model.loss import Loss

# A rule's inputs to the threshold game on its score. The last four are parameters too, as is the lag after them.
_LOG_REACH, _EFFECT, _STRATEGIC, _LOG_SPREAD, _MARGIN, _CALIBRATION = range(6)
# The prior means and deviations of the logit of the strategic share, the log of the reaches' spread, the margin, a
# correction of the log odds and the logit of the adaptation rate.
_SHARED_PRIOR = np.array([(0.7, 1.0), (-1.0, 0.4), (0.0, 0.2), (0.0, 0.15), (2.0, 2.5)]).T
_LOG_REACH_PRIOR = 0.5, 1.2
# The boundary is blurred over this many deviations of the score, so that a sum over rows is smooth in the rule.
_BLUR = 0.04
_NUDGE = 1e-5
# The model is an approximation, so a round counts as no more agents than this, and the mean move errs by this share.
_MOST_AGENTS, _MISFIT = 2000, 0.1
_MOST_ROUNDS = 100
_RECENCY = 0.5


class _Round(NamedTuple):
    """A rule, the moments that it drew, and the matrix that makes their errors standard normal."""

    rule: Array
    moments: Array
    whitener: Array


class LinearFit:
    """The parameters are each feature's log reach, each feature's effect, and five that all features share."""

    def __init__(self, population: BasePopulation) -> None:
        self._population, self._size = population, population.rows.shape[1]
        self._rounds: list[_Round] = []
        self._trust = np.ones(2 + self._size)
        self.parameters = self._prior().mean
        self._covariance = np.linalg.inv(self._prior().precision)

    @property
    def reaches(self) -> Array:
        """How far a typical strategic agent can move each feature alone."""
        return np.exp(self.parameters[: self._size])

    @property
    def effects(self) -> Array:
        """What a move of 1 in each feature adds to the log odds of label 1."""
        return self.parameters[self._size : 2 * self._size]

    def add(self, rule: Array, features: Array, labels: Array) -> None:
        """Records the reports under a rule, which the next `refit` takes in."""
        accepted = are_accepted(rule, features)
        by_agent = np.column_stack([accepted, accepted & (labels == 1), features])
        moments = by_agent.mean(axis=0)
        centred, agents = by_agent - moments, min(len(labels), _MOST_AGENTS)
        covariance = centred.T @ centred / len(labels)
        # Shrunk, since a few rows in many dimensions make some directions seem certain.
        shrinkage = len(moments) / (len(moments) + len(labels) / 4)
        covariance[2:] *= 1 - shrinkage
        covariance[:2, 2:] *= 1 - shrinkage
        floor = np.append([0.02, 0.02], shrinkage * centred[:, 2:].var(axis=0) + 0.02) / agents
        floor[2:] += _MISFIT**2 * np.mean(moments[2:] ** 2)
        whitener = np.linalg.inv(np.linalg.cholesky(covariance / agents + np.diag(floor)))
        self._rounds = [*self._rounds[1 - _MOST_ROUNDS :], _Round(rule, moments, whitener)]

    def refit(self, steps: int) -> None:
        """Climbs from the last fit. Later rounds count for more, so that a wrong model is right near today's rule."""
        rules, moments, whiteners = map(np.array, zip(*self._rounds, strict=True))
        recency = (np.arange(1, len(rules) + 1) / len(rules)) ** _RECENCY
        seen = Measurements(np.einsum("tij,tj->ti", whiteners, moments), recency[:, None] * self._trust)
        problem = Problem(partial(self._predict, self._scaled(rules), whiteners), seen, self._prior(), max_step=1.5)
        start = problem.at(self.parameters)
        fitted = maximise(start, tolerance=0.3, steps=steps)
        self.parameters, self._covariance = fitted.parameters, start.covariance
        # Where the model cannot explain the moves, they must not outvote the acceptances, which make the profit.
        misfit = np.average((seen.values - fitted.prediction.means)[:, 2:] ** 2, axis=0, weights=recency).mean()
        self._trust[2:] = 1 / max(misfit, 1) ** 2

    def drawn(self, temperature: float, rng: np.random.Generator) -> Array:
        """Returns parameters from the posterior, with its deviations multiplied by `temperature`."""
        noise = np.linalg.cholesky(self._covariance) @ rng.standard_normal(len(self.parameters))
        return np.asarray(self.parameters + temperature * noise)

    def best_rule(self, parameters: Array, loss: Loss, starts: list[Array], steps: int = 25) -> Array:
        """Returns the most profitable of the climbs from these rules. Its score has a deviation of 1."""
        cost = partial(self._cost, parameters, loss)
        options = {"maxiter": steps, "ftol": 1e-5}
        climb = partial(optimize.minimize, cost, jac=True, method="L-BFGS-B", options=options)
        climbs = [climb(self._scaled(start)) for start in starts]
        return self._scaled(min(climbs, key=lambda result: result.fun).x)

    def likely_starts(self) -> list[Array]:
        """Returns rules that predict the label, that shun what is cheap to change, and that reward real gains."""
        weights = self._population.odds[:-1]
        directions = [weights, weights / (0.1 + self.reaches**2), self.effects / (1 + self.reaches**2)]
        rules = self._scaled(np.column_stack([directions, np.zeros(3)]))
        rules[:, -1] = -1.0
        return list(rules)

    def _scaled(self, rules: Array) -> Array:
        """Returns the same rules with scores whose deviation is 1. A rule without weights is far from everybody."""
        deviations = (rules[..., :-1] @ self._population.rows.T).std(axis=-1, keepdims=True)
        return np.asarray(rules / np.maximum(deviations, 1e-6))

    def _prior(self) -> Prior:
        """Returns a prior in which a move does anything from nothing to what the label's regression suggests."""
        weights, ones = self._population.odds[:-1], np.ones(self._size)
        means = np.concatenate([_LOG_REACH_PRIOR[0] * ones, 0.4 * weights, _SHARED_PRIOR[0]])
        deviations = np.concatenate([_LOG_REACH_PRIOR[1] * ones, 0.5 * np.abs(weights) + 0.2, _SHARED_PRIOR[1]])
        return Prior.independent(means, deviations)

    def _games(self, parameters: Array, rules: Array) -> tuple[Array, Array]:
        """Returns each rule's inputs to the game on its score, and the move that raises the score by 1."""
        moves = np.exp(2 * parameters[: self._size]) * rules[:, :-1]
        squares = (moves * rules[:, :-1]).sum(axis=1, keepdims=True) + 1e-12
        directions, shared = moves / squares, np.tile(parameters[2 * self._size : -1], (len(rules), 1))
        effects = directions @ parameters[self._size : 2 * self._size]
        return np.column_stack([np.log(squares) / 2, effects, shared]), directions

    def _scores_and_odds(self, rules: Array) -> tuple[Array, Array]:
        rows, odds = self._population.rows, self._population.odds
        return rules[:, :-1] @ rows.T + rules[:, -1:], rows @ odds[:-1] + odds[-1]

    def _predict(self, rules: Array, whiteners: Array, parameters: Array) -> Prediction:
        """Returns each round's whitened moments. Their Jacobian goes by way of the few inputs of each round's game."""
        (scores, odds), games = self._scores_and_odds(rules), self._games(parameters, rules)[0]
        totals = _play(scores, odds, games).mean(axis=-1)

        def moments(totals: Array, parameters: Array, directions: Array) -> Array:
            moved = np.column_stack([totals[:, 1, :2], totals[:, 1, 2:] * directions])
            lagged = lag_weights(expit(parameters[-1]), len(rules))[:, 1:] @ moved
            lagged[:, :2] += totals[:, 0, :2]
            return np.asarray((whiteners @ lagged[..., None])[..., 0])

        def jacobian() -> Array:
            nudged = [_play(scores, odds, games + nudge).mean(axis=-1) for nudge in _NUDGE * np.eye(games.shape[1])]
            by_input, columns = (np.stack(nudged, axis=-1) - totals[..., None]) / _NUDGE, []
            for other in parameters + _NUDGE * np.eye(len(parameters)):
                other_games, directions = self._games(other, rules)
                change = np.einsum("tabi,ti->tab", by_input, other_games - games)
                columns.append(moments(totals + change, other, directions) - means)
            return np.stack(columns, axis=-1) / _NUDGE

        means = moments(totals, parameters, self._games(parameters, rules)[1])
        return Prediction(means, jacobian)

    def _cost(self, parameters: Array, loss: Loss, rule: Array) -> tuple[float, Array]:
        """Returns minus the profit of holding a rule, for errors that weigh 1 together, and its gradient."""
        rules = self._scaled(rule[None])
        (scores, odds), (games, directions) = self._scores_and_odds(rules), self._games(parameters, rules)
        # The rule as it is, and then with its scores, its reach and its effect nudged.
        nudges = _NUDGE * np.eye(4, 1 + games.shape[1], k=-1)
        accepted, positives, _ = _play(scores + nudges[:, :1], odds, games + nudges[:, 1:]).sum(axis=1).swapaxes(0, 1)
        profits = (positives - accepted * loss.false_accept / (loss.false_accept + loss.false_reject)) / len(odds)
        by_score, by_reach, by_effect = (profits[1:] - profits[0]) / _NUDGE
        rows, weights, direction, effect = self._population.rows, rules[0, :-1], directions[0], games[0, _EFFECT]
        metric = np.exp(2 * parameters[: self._size] - 2 * games[0, _LOG_REACH])
        effect_slope = metric * parameters[self._size : 2 * self._size] - 2 * effect * direction
        slope = np.append(by_score @ rows + by_reach.sum() * direction + by_effect.sum() * effect_slope, by_score.sum())
        # The rule was scaled to a unit deviation, so a change along itself has no effect.
        slope[:-1] -= (slope @ rules[0]) * (rows @ weights @ rows) / len(rows)
        return -float(profits[0].sum()), -slope * np.linalg.norm(rules[0]) / np.linalg.norm(rule)


def _play(scores: Array, odds: Array, games: Array) -> Array:
    """Returns each row's chance of acceptance, its chance of a true acceptance, and its mean rise in score.

    The axes are (games, 2, these three, rows). The second tells those who need not move from those who do.
    """
    log_reach, effect, strategic, log_spread, margin, calibration = games.T[..., None]
    gaps, above = np.maximum(-scores, 1e-3), expit(scores / _BLUR)
    moving = (1 - above) * expit(strategic) * expit((log_reach - np.log(gaps)) / np.exp(log_spread))
    rises, odds = gaps + margin, odds + calibration
    staying = [above, above * expit(odds), 0 * above]
    return np.array([staying, [moving, moving * expit(odds + effect * rises), moving * rises]]).transpose(2, 0, 1, 3)
