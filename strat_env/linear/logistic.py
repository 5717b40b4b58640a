"""Regularised logistic regression, with the two errors weighted as the loss weighs them."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from strat_env.arrays import Array
from strat_env.model.loss import Loss


def logistic_loss(
    rule: Array, features: Array, labels: Array, loss: Loss, penalty: float, masses: Array | float = 1.0
) -> tuple[float, Array]:
    """Returns the loss and its gradient. `masses` weigh the rows. The intercept is not penalised."""
    weights, scores = rule[:-1], features @ rule[:-1] + rule[-1]
    stakes = masses * np.where(labels == 1, loss.false_reject, loss.false_accept)
    stakes = stakes / stakes.sum()
    value = stakes @ (np.logaddexp(0, scores) - labels * scores) + penalty / 2 * weights @ weights
    residuals = stakes * (expit(scores) - labels)
    return float(value), np.append(residuals @ features + penalty * weights, residuals.sum())


def fit_logistic(features: Array, labels: Array, loss: Loss, penalty: float, masses: Array | float = 1.0) -> Array:
    start, given = np.zeros(features.shape[1] + 1), (features, labels, loss, penalty, masses)
    return np.asarray(minimize(logistic_loss, start, given, "L-BFGS-B", jac=True).x)
