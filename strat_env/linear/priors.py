"""The worlds that the registered ids draw for each episode. Each function takes a generator and returns keywords."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.model.responses import Noisy, NonStrategic, Rational

Keywords = dict[str, Any]
GROUPS = ("a", "b", "c")
_UNSEEN_ROWS, _UNSEEN_FEATURES = 4000, 8


def causal(rng: np.random.Generator, features: int = 8) -> Keywords:
    """Draws a normal population in which a few features cause the outcome, and the others are cheap to game."""
    covariance = _correlation(rng, features)
    weights = rng.standard_normal(features)
    weights /= np.sqrt(weights @ covariance @ weights)
    intercept, noise = rng.uniform(-1, -0.2), rng.uniform(0.3, 0.7)
    is_causal = rng.permutation(features) < rng.integers(2, 5) * max(features // 16, 1)
    return {
        "gaussian": {"covariance": covariance, "weights": weights, "intercept": intercept, "noise": noise},
        "effects": weights * is_causal,
        "groups": _groups(rng, _typical_reaches(rng, is_causal)),
    }


def causal_wide(rng: np.random.Generator) -> Keywords:
    """Draws such a world with 32 features."""
    return causal(rng, 32)


def causal_lagged(rng: np.random.Generator) -> Keywords:
    """Draws such a world with coupled costs, whose groups misjudge the boundary, aim past it and adapt slowly."""
    world = causal(rng)
    world["groups"] = _coupled(rng, world["groups"])
    for group in world["groups"]:
        (_, moving), staying = group["responses"]
        group["responses"] = [(Noisy(rng.uniform(0.3, 1.2), rng.uniform(0, 1)), moving), staying]
        group["adaptation_rate"] = rng.uniform(0.15, 0.5)
    return world


def causal_costly(rng: np.random.Generator) -> Keywords:
    """Draws such a world with coupled costs, in which gaming a feature that is no cause harms the outcome."""
    world = causal(rng)
    weights, effects = world["gaussian"]["weights"], world["effects"]
    harms = -weights * rng.uniform(0, 0.5, len(weights))
    return world | {"effects": np.where(effects != 0, effects, harms), "groups": _coupled(rng, world["groups"])}


def credit(rng: np.random.Generator) -> Keywords:
    """Draws how the holders of Credit-v0's cards behave. The columns are those of its preset, in their order."""
    can_change = np.array([1, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1], bool)  # all but education and age
    # A higher limit and larger payments are good signs, and delays and bills are bad ones.
    sign = np.array([1, 0, 0, -1, -1, -1, -1, -1, 1, 1, 1])
    is_causal = np.isin(np.arange(len(sign)), rng.choice(np.flatnonzero(can_change), rng.integers(2, 5), replace=False))
    reaches = np.where(is_causal, rng.uniform(0.5, 2, len(sign)), rng.uniform(2, 6, len(sign))) * can_change
    effects = is_causal * sign * rng.uniform(0.2, 0.6, len(sign))
    return {"effects": effects, "groups": _coupled(rng, _groups(rng, reaches))}


def unseen(rng: np.random.Generator) -> Keywords:
    """Draws a table with skewed features and an outcome that is not linear in them, and costs that couple them."""
    size = _UNSEEN_FEATURES
    normals = rng.standard_normal((_UNSEEN_ROWS, size)) @ np.linalg.cholesky(_correlation(rng, size)).T
    skews = rng.uniform(0.3, 0.9, size) * rng.choice([-1, 1], size)
    features = _standardised(np.expm1(skews * normals) / skews)
    weights, (first, second, third) = rng.standard_normal(size), rng.choice(size, 3, replace=False)
    saturating = _standardised(np.tanh(features + rng.uniform(-0.5, 0.5, size)) @ weights)
    bends = _standardised(rng.choice([-1, 1]) * normals[:, first] * normals[:, second] - np.abs(normals[:, third]))
    index = saturating + rng.uniform(0.3, 0.7) * bends + rng.uniform(-0.9, -0.2)
    labels = index + rng.uniform(0.15, 0.35) * rng.logistic(size=_UNSEEN_ROWS) >= 0

    # A feature's effect need not be its weight, and can even have the other sign.
    is_causal = rng.permutation(size) < rng.integers(2, 5)
    effects = is_causal * np.sign(weights) * rng.uniform(-0.3, 1.2, size)
    groups = _coupled(rng, _groups(rng, _typical_reaches(rng, is_causal)))
    return {"features": features, "label": labels.astype(int), "effects": effects, "groups": groups}


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


def _correlation(rng: np.random.Generator, size: int, factors: int = 3, own_variance: float = 1.0) -> Array:
    """Returns L·Lᵀ + own_variance·I, scaled to a unit diagonal, for standard normal loadings L."""
    loadings = rng.standard_normal((size, factors))
    covariance = loadings @ loadings.T + own_variance * np.eye(size)
    deviations = np.sqrt(covariance.diagonal())
    return np.asarray(covariance / np.outer(deviations, deviations))


def _typical_reaches(rng: np.random.Generator, is_causal: Array) -> Array:
    size = len(is_causal)
    gamed = rng.uniform(2, 6, size) * (rng.random(size) >= 0.25)
    return np.where(is_causal, rng.uniform(0.5, 2, size), gamed)


def _groups(rng: np.random.Generator, typical: Array) -> list[Keywords]:
    """Returns three groups, each with its own reaches and its own share of rational agents."""
    count = len(GROUPS)
    shares, moving = rng.dirichlet(np.full(count, 2.0)).tolist(), rng.uniform(0.4, 0.9, count).tolist()
    reaches = typical * rng.lognormal(0, 0.6, (count, 1)) * rng.lognormal(0, 0.4, (count, len(typical)))
    return [
        {
            "name": name,
            "share": shares[at],
            "cost": {"reach": reaches[at]},
            "responses": [(Rational(), moving[at]), (NonStrategic(), 1 - moving[at])],
        }
        for at, name in enumerate(GROUPS)
    ]


def _coupled(rng: np.random.Generator, groups: list[Keywords]) -> list[Keywords]:
    """Returns the groups with one coupling of their costs, under which two kinds of effort move most features."""
    coupling = _correlation(rng, len(groups[0]["cost"]["reach"]), factors=2, own_variance=0.15)
    return [group | {"cost": group["cost"] | {"coupling": coupling}} for group in groups]


PRIORS: dict[str, Callable[[np.random.Generator], Keywords]] = {
    "<causal>": causal,
    "<causal, selective>": causal,
    "<causal, wide>": causal_wide,
    "<causal, lagged>": causal_lagged,
    "<causal, costly>": causal_costly,
    "<credit>": credit,
    "<unseen>": unseen,
}


def draw_from(prior: str, rng: np.random.Generator) -> Keywords:
    """Draws from one of `PRIORS`. The name salts the generator, so that one seed gives each prior other worlds."""
    return PRIORS[prior](np.random.default_rng([int(rng.integers(2**63)), zlib.crc32(prior.encode())]))
