"""Regularised logistic regression, with the two errors weighted as the loss weighs them."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from strat_env.arrays import Array
from strat_env.model.loss import Loss


def logistic_loss(rule: Array, features: Array, labels: Array, loss: Loss, penalty: float) -> tuple[float, Array]:
    """The value and its gradient. The intercept is not penalised."""
    weights, scores = rule[:-1], features @ rule[:-1] + rule[-1]
    stakes = np.where(labels == 1, loss.false_reject, loss.false_accept)
    stakes = stakes / stakes.sum()
    value = stakes @ (np.logaddexp(0, scores) - labels * scores) + penalty / 2 * weights @ weights
    residuals = stakes * (expit(scores) - labels)
    return float(value), np.append(residuals @ features + penalty * weights, residuals.sum())


def fit_logistic(features: Array, labels: Array, loss: Loss, penalty: float) -> Array:
    start = np.zeros(features.shape[1] + 1)
    return np.asarray(minimize(logistic_loss, start, (features, labels, loss, penalty), "L-BFGS-B", jac=True).x)
