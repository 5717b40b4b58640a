"""What a report costs, and how far an agent can therefore move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from strat_env import checks
from strat_env.arrays import Array, floats

# cost(features, reports), over arrays that broadcast.
Cost = Callable[[Array, Array], Array]

# A move that costs exactly the benefit is affordable, also when rounding makes it a shade longer.
_SLACK = 8 * float(np.finfo(float).eps)
# At this spread the highest benefit is 8 million times the lowest.
_WIDEST_SPREAD = 5


@dataclass(frozen=True)
class PowerCost:
    """scale · |report − feature| ** exponent."""

    scale: float = 1.0
    exponent: float = 1.0

    def __post_init__(self) -> None:
        checks.number("the cost's scale", self.scale, above=0)
        checks.number("the cost's exponent", self.exponent, above=0)

    @classmethod
    def with_reach(cls, reach: float, exponent: float = 1.0, benefit: float = 1.0) -> "PowerCost":
        checks.number("reach", reach, above=0)
        checks.number("the cost's exponent", exponent, above=0)
        with np.errstate(all="ignore"):
            return cls(float(benefit / np.float64(reach) ** exponent), exponent)

    def reach(self, benefit: float = 1.0) -> float:
        with np.errstate(over="ignore"):
            reach = float(np.float64(benefit / self.scale) ** (1 / self.exponent))
        return checks.number("the reach, (benefit / scale) ** (1 / exponent),", reach, above=0)

    def __call__(self, features: Array, reports: Array) -> Array:
        distance = np.abs(reports - features)
        return self.scale * (distance if self.exponent == 1 else distance**self.exponent)


def checked_spread(name: str, spread: object) -> float:
    return checks.number(name, spread, at_least=0, at_most=_WIDEST_SPREAD)


def benefit_factors(spread: float) -> Array:
    """Returns what the benefit is multiplied by in each of the nine equally likely benefit classes."""
    return np.exp(spread * ndtri((np.arange(9) + 0.5) / 9))


def is_power(cost: object) -> TypeGuard[PowerCost]:
    """Says whether it is the built-in cost. A subclass may charge otherwise, so it counts as a user's."""
    return type(cost) is PowerCost


@dataclass(frozen=True, eq=False)
class Mobility:
    """A cost together with the benefit that caps what anyone pays."""

    cost: Cost
    benefit: float

    @property
    def reach(self) -> float | None:
        """The longest affordable move, if it is the same everywhere."""
        return self.cost.reach(self.benefit) if is_power(self.cost) else None

    def price(self, features: ArrayLike, reports: ArrayLike) -> Array:
        if is_power(self.cost):
            return self.cost(floats(features), floats(reports))
        start, end = np.broadcast_arrays(floats(features), floats(reports))
        with np.errstate(all="ignore"):
            return np.broadcast_to(floats(self.cost(start, end)), start.shape)

    def highest(self, features: ArrayLike) -> Array:
        """Returns u(x), the highest report that each feature can afford."""
        return self._limit(floats(features), 1, self.price)

    def lowest(self, reports: ArrayLike) -> Array:
        """Returns l(t), the lowest feature from which each report is affordable."""
        return self._limit(floats(reports), -1, lambda report, feature: self.price(feature, report))

    def farthest(self, reports: ArrayLike) -> Array:
        """Returns d(t), the highest feature from which each report is affordable."""
        return self._limit(floats(reports), 1, lambda report, feature: self.price(feature, report))

    def _limit(self, origins: Array, direction: int, price: Cost) -> Array:
        reach = self.reach
        if reach is not None:
            return origins + direction * (reach + _SLACK * (np.minimum(np.abs(origins), 1e300) + reach))
        # Bisection on the logarithm of the distance, then on the distance, so that no unit is assumed.
        budget = self.benefit * (1 + _SLACK)
        near, far = np.full(origins.shape, -64.0), np.full(origins.shape, 64.0)
        for _ in range(7):
            middle = (near + far) / 2
            affordable = price(origins, origins + direction * 2**middle) <= budget
            near, far = np.where(affordable, middle, near), np.where(affordable, far, middle)
        distance = step = 2**near
        for _ in range(48):
            step = step / 2
            distance = distance + step * (price(origins, origins + direction * (distance + step)) <= budget)
        return origins + direction * np.where(far == 64, np.inf, distance * (1 + 2.0**-46))


class PooledMobility:
    """The furthest moves that any agent can afford: what a learner that knows the cost is told."""

    def __init__(self, groups: Sequence[Sequence[Mobility]]) -> None:
        """Takes each group's benefit classes, in order."""
        # A subclass, as a response's context is, would hand the learner the population and its labels too.
        self._groups = [[Mobility(mobility.cost, mobility.benefit) for mobility in classes] for classes in groups]
        self._mobility = [classes[-1] for classes in self._groups]

    @property
    def typical(self) -> "PooledMobility":
        """The moves of the agents with the median benefit, which is the scenario's `benefit`."""
        return PooledMobility([[classes[len(classes) // 2]] for classes in self._groups])

    def highest(self, features: ArrayLike) -> Array:
        return np.max([mobility.highest(features) for mobility in self._mobility], axis=0)

    def lowest(self, reports: ArrayLike) -> Array:
        return np.min([mobility.lowest(reports) for mobility in self._mobility], axis=0)

    def farthest(self, reports: ArrayLike) -> Array:
        return np.max([mobility.farthest(reports) for mobility in self._mobility], axis=0)
