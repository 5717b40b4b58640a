"""The search for the linear rule that earns most, where no formula gives it."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

from strat_env.arrays import Array

Reward = Callable[[Array], float]

CLOSED_FORM = "the optimum, in closed form"
SEARCH = (
    "the best rule that a search found, not a proven optimum: BFGS from fits on all features and on those that "
    "cannot be gamed, and on rows then differential evolution"
)
# How much stricter than its fit a start may be, in units of its weights' length.
_STRICTER = np.concatenate([np.linspace(-1, 2, 13), 2 * 1.3 ** np.arange(1, 9)])
# On rows the reward is a step function, and differences over this step smooth it.
_STEP_ON_ROWS = 0.06
# How far from the best rule so far each member of an evolving population begins.
_SPREADS = np.append(0, np.geomspace(0.02, 0.15, 19))


def best_rule(reward: Reward, starts: Sequence[Array], is_smooth: bool, scale_matters: bool) -> Array:
    """Returns the best of the climbs from these rules, of accepting everyone and of accepting nobody."""

    def cost(rule: Array) -> float:
        # Rounded, so that naming a table's groups, which changes the order of a sum, cannot change the search.
        return -reward(rule) if is_smooth else -round(reward(rule), 10)

    placed = [_with_best_intercept(start, cost, scale_matters) for start in starts if start[:-1].any()]
    found = [np.append(np.zeros(len(starts[0]) - 1), intercept) for intercept in (-1.0, 1.0)]
    if scale_matters:  # under the logistic loss a constant score has a best size
        everyone = found[1]
        found.append(optimize.minimize_scalar(lambda size: cost(size * everyone), bounds=(-30, 30)).x * everyone)
    if is_smooth:
        found += [optimize.minimize(cost, start, method="BFGS", options={"eps": 1e-6}).x for start in placed]
    elif placed:
        climbed = [_climbed(start, cost) for start in sorted(placed, key=cost)[:2]]
        found.append(_evolved(min(climbed, key=cost), cost))
    return min(found, key=cost)


def _with_best_intercept(rule: Array, cost: Reward, scale_matters: bool) -> Array:
    rule = rule if scale_matters else rule / np.linalg.norm(rule[:-1])
    scales = (1.0, 0.3, 0.1, 0.01) if scale_matters else (1.0,)
    moved = [np.append(rule[:-1], rule[-1] - step) for step in np.linalg.norm(rule[:-1]) * _STRICTER]
    return min((scale * own for scale in scales for own in moved), key=cost)


def _climbed(start: Array, cost: Reward) -> Array:
    size, nudges = np.linalg.norm(start[:-1]), _STEP_ON_ROWS * np.eye(len(start))

    def scaled_cost(rule: Array) -> float:
        return cost(size * rule)

    def slopes(rule: Array) -> Array:
        return np.array([scaled_cost(rule + nudge) - scaled_cost(rule - nudge) for nudge in nudges]) / _STEP_ON_ROWS / 2

    options = {"maxiter": 15, "gtol": 3e-4, "hess_inv0": 3 * np.eye(len(start))}
    return np.asarray(size * optimize.minimize(scaled_cost, start / size, jac=slopes, method="BFGS", options=options).x)


def _evolved(start: Array, cost: Reward) -> Array:
    size, rng = np.linalg.norm(start[:-1]), np.random.default_rng(0)
    found = optimize.differential_evolution(
        cost,
        optimize.Bounds(start - size, start + size),
        init=start + size * _SPREADS[:, None] * rng.standard_normal((len(_SPREADS), len(start))),
        strategy="currenttobest1bin",
        mutation=(0.5, 0.9),
        recombination=0.9,
        maxiter=min(10 * len(start), 120),
        tol=0,
        polish=False,
        seed=rng,
    )
    return np.asarray(found.x)
