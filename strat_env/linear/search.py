"""The search for the linear rule that earns most, where no formula gives it."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

from strat_env.arrays import Array

Reward = Callable[[Array], float]

CLOSED_FORM = "the optimum, in closed form"
SEARCH = (
    "the best rule that a search found, not a proven optimum: BFGS from fits on all features and on those that "
    "cannot be gamed, each with its best intercept"
)
# How much stricter than its fit a start may be, in units of its weights' length.
_STRICTER = np.concatenate([np.linspace(-1, 2, 13), 2 * 1.3 ** np.arange(1, 9)])
# On rows the reward is a step function, and differences over these steps smooth it, ever less.
_STEPS_ON_ROWS = (0.08, 0.025)


def best_rule(reward: Reward, starts: Sequence[Array], is_smooth: bool, scale_matters: bool) -> Array:
    """Returns the best of the climbs from these rules, of accepting everyone and of accepting nobody."""

    def cost(rule: Array) -> float:
        # Rounded, so that naming groups, which changes the order of a sum, cannot change the course of the search.
        return -reward(rule) if is_smooth else -round(reward(rule), 10)

    placed = [_with_best_intercept(start, cost, scale_matters) for start in starts if start[:-1].any()]
    constants = [np.append(np.zeros(len(starts[0]) - 1), intercept) for intercept in (-1.0, 1.0)]
    if is_smooth:
        found = [
            optimize.minimize(cost, start, method="BFGS", options={"gtol": 1e-5, "eps": 1e-6}).x for start in placed
        ]
    else:
        found = [_climbed(start, cost, _STEPS_ON_ROWS[0]) for start in sorted(placed, key=cost)[:2]]
        found = [_polished(_climbed(min(found, key=cost), cost, _STEPS_ON_ROWS[1]), cost)] if found else []
    if scale_matters:  # under the logistic loss a constant score has a best size
        size = optimize.minimize_scalar(lambda size: cost(size * constants[1]), bounds=(-30, 30), method="bounded").x
        constants.append(size * constants[1])
    return min([*constants, *found], key=cost)


def _with_best_intercept(rule: Array, cost: Reward, scale_matters: bool) -> Array:
    rule = rule if scale_matters else rule / np.linalg.norm(rule[:-1])
    scales = (1.0, 0.3, 0.1, 0.01) if scale_matters else (1.0,)
    moved = [np.append(rule[:-1], rule[-1] - step) for step in np.linalg.norm(rule[:-1]) * _STRICTER]
    return min((scale * own for scale in scales for own in moved), key=cost)


def _climbed(start: Array, cost: Reward, step: float) -> Array:
    size = np.linalg.norm(start[:-1]) or 1.0

    def slopes(rule: Array) -> Array:
        return np.array([cost(size * (rule + nudge)) - cost(size * (rule - nudge)) for nudge in nudges]) / (2 * step)

    nudges, options = step * np.eye(len(start)), {"maxiter": 25, "gtol": 3e-4, "hess_inv0": 3 * np.eye(len(start))}
    return (
        size
        * optimize.minimize(lambda rule: cost(size * rule), start / size, jac=slopes, method="BFGS", options=options).x
    )


def _polished(start: Array, cost: Reward) -> Array:
    simplex = [start, *(start + 0.1 * np.linalg.norm(start[:-1]) * np.eye(len(start)))]
    options = {"initial_simplex": simplex, "maxfev": min(60 * len(start), 1500), "adaptive": True}
    return np.asarray(optimize.minimize(cost, start, method="Nelder-Mead", options=options).x)
