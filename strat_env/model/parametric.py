"""Distributions that are given by a formula: the normal one, and any continuous one of `scipy.stats`."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # it loads `stats` at the first use, which the presets never make
from scipy.special import ndtr, ndtri

from strat_env import checks
from strat_env.arrays import Array, floats
from strat_env.model.distributions import FAR_TAIL, Continuous, Distribution
from strat_env.numerics import normal
from strat_env.numerics.quadrature import WEIGHTS, nodes_of

_TAIL_LEVELS = np.array([FAR_TAIL, 1e-8, 1e-4, 0.02, 0.2])


class Parametric(Continuous):
    """A distribution whose two tails are each known to their last digits."""

    support: Array

    @abstractmethod
    def above(self, points: Array) -> Array:
        """Returns P(x ≥ point)."""

    @abstractmethod
    def upper_quantile(self, levels: Array) -> Array:
        """Returns the points that have these shares above them."""

    @abstractmethod
    def arguments(self) -> dict[str, Any] | None:
        """Returns its name in `scipy.stats` and its arguments, if those are enough to build it again."""

    @cached_property
    def knots(self) -> Array:
        lower, upper = self.quantile(np.append(_TAIL_LEVELS, 0.5)), self.upper_quantile(_TAIL_LEVELS)
        lower[0], upper[0] = np.where(np.isfinite(self.support), self.support, [lower[0], upper[0]])
        centre, spread = lower[-1], upper[-1] - lower[-2]
        knots = np.concatenate([lower, upper])
        knots = np.unique(knots[np.isfinite(knots)])
        found, starts, ends = [knots], knots[:-1], knots[1:]
        # Halve a panel until the rule reproduces its mass. Far to the left a cost multiplies the error.
        for _ in range(60):
            mass = self.mass(starts, ends)
            error = np.abs(self.density(nodes_of(starts, ends)) @ WEIGHTS * (ends - starts) - mass)
            leverage = 1 + (np.maximum(centre - starts, 0) / spread) ** 3
            middles = (starts + ends) / 2
            split = (error * leverage > 1e-10) & (error > 1e-9 * mass) & (starts < middles) & (middles < ends)
            split &= mass * (ends - starts) / spread * leverage > 1e-12
            if not split.any() or sum(map(len, found)) > 4000:
                break
            found.append(middles[split])
            starts, ends = np.append(starts[split], middles[split]), np.append(middles[split], ends[split])
        return np.sort(np.concatenate(found))

    def mass(self, low: Array, high: Array) -> Array:
        # In the upper tail the difference of two numbers near 1 would lose every digit.
        start = self.below(low)
        return np.where(start > 0.5, self.above(low) - self.above(high), self.below(high) - start)

    def underflows(self, low: Array, high: Array) -> Array:
        return (high > self.support[0]) & (low < self.support[1])

    def far_lower_tail(self) -> Array | None:
        return self.quantile(np.array([1000 * FAR_TAIL, FAR_TAIL])) if np.isinf(self.support[0]) else None


class Normal(Parametric):
    """The normal distribution, which is many times quicker to make and to ask than scipy's."""

    support = np.array([-np.inf, np.inf])

    def __init__(self, loc: float = 0.0, scale: float = 1.0) -> None:
        self.mean = checks.number("the loc of a normal distribution", loc)
        self.deviation = checks.number("the scale of a normal distribution", scale, above=0)

    def arguments(self) -> dict[str, Any]:
        return {"distribution": "norm", "loc": self.mean, "scale": self.deviation}

    def below(self, points: Array) -> Array:
        return floats(ndtr((points - self.mean) / self.deviation))

    def above(self, points: Array) -> Array:
        return floats(ndtr((self.mean - points) / self.deviation))

    def density(self, points: Array) -> Array:
        return floats(normal.density(np.clip((points - self.mean) / self.deviation, -99, 99)) / self.deviation)

    def quantile(self, levels: Array) -> Array:
        return floats(self.mean + self.deviation * ndtri(levels))

    def upper_quantile(self, levels: Array) -> Array:
        return floats(self.mean - self.deviation * ndtri(levels))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.normal(self.mean, self.deviation, count)


class FromScipy(Parametric):
    """A frozen `scipy.stats` distribution, or one of the newer kind such as `scipy.stats.Normal`."""

    def __init__(self, name: str, source: Any) -> None:
        if isinstance(source, scipy.stats.rv_continuous) and not source.shapes:
            source = source()
        self.is_frozen = isinstance(getattr(source, "dist", None), scipy.stats.rv_continuous)
        if not self.is_frozen and (not hasattr(source, "icdf") or "Discrete" in str(type(source).__mro__)):
            raise ValueError(
                f"{name} must be a continuous scipy.stats distribution with its arguments, "
                f"such as scipy.stats.norm(0, 1), not {source!r}"
            )
        self.source = source
        with np.errstate(all="ignore"):
            self.support = floats(source.support())
        if self.support.shape != (2,) or not self.support[0] < self.support[1]:
            raise ValueError(f"{name}: scipy.stats does not accept these arguments: {self.arguments() or source}")

    def arguments(self) -> dict[str, Any] | None:
        if not self.is_frozen:
            return None
        family = self.source.dist
        known = getattr(scipy.stats, family.name, None)
        if known is None or type(family) is not type(known):
            return None
        names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given = dict(zip(names, self.source.args, strict=False)) | self.source.kwds
        return {"distribution": family.name} | {key: floats(value).tolist() for key, value in given.items()}

    def below(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return floats(self.source.cdf(points))

    def above(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return floats((self.source.sf if self.is_frozen else self.source.ccdf)(points))

    def density(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.fmin(np.fmax(self.source.pdf(points), 0), 1e300)

    def quantile(self, levels: Array) -> Array:
        return floats((self.source.ppf if self.is_frozen else self.source.icdf)(levels))

    def upper_quantile(self, levels: Array) -> Array:
        return floats((self.source.isf if self.is_frozen else self.source.iccdf)(levels))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        if self.is_frozen:
            return floats(self.source.rvs(size=count, random_state=rng))
        return floats(self.source.sample(count, rng=rng))

    def underflows(self, low: Array, high: Array) -> Array:
        if np.isinf(self.support).any():
            return super().underflows(low, high)
        with np.errstate(all="ignore"):
            return np.isfinite(self.source.logpdf(low)) | np.isfinite(self.source.logpdf(high))


def as_distribution(name: str, given: Any) -> Distribution:
    """Returns the library's form of one label's distribution, or refuses it under this name."""
    if isinstance(given, Distribution):
        return given
    wrapped = FromScipy(name, given)
    arguments = wrapped.arguments() or {}
    return Normal(**arguments) if arguments.pop("distribution", None) == "norm" else wrapped
