"""Base populations: the true feature x and the label y before anyone responds.

Methods return F_y(t) = P(x < t, label y) and its relatives, with the two labels on the last axis.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from strat_env import checks
from strat_env.arrays import Array, flatten, floats, ratio
from strat_env.model.atoms import Atoms
from strat_env.model.distributions import Distribution
from strat_env.model.parametric import Parametric, as_distribution
from strat_env.numerics.quadrature import Integrand


class Population:
    """A continuous `scipy.stats` distribution for each label, and the share of label 1."""

    # -1 where lower scores are better: the distributions are then those of minus the score.
    sign = 1

    def __init__(self, negative: Any, positive: Any, positive_rate: float = 0.5) -> None:
        checks.number("positive_rate", positive_rate, at_least=0, at_most=1)
        self.distributions = as_distribution("negative", negative), as_distribution("positive", positive)
        self.label_shares = np.array([1 - positive_rate, positive_rate], dtype=float)

    @property
    def groups(self) -> dict[str, tuple[float, "Population"]]:
        """The share and the population of each group that the data itself names."""
        return {}

    @property
    def has_atoms(self) -> bool:
        return bool(len(self.distributions[0].atom_values))

    @property
    def atoms(self) -> "Population":
        """The part of it that is made of rows: all of a table, and nobody in a smooth population."""
        return self if self.has_atoms else _NOBODY

    @property
    def table_tolerances(self) -> tuple[float, float]:
        return self.distributions[0].table_tolerances

    @property
    def knots(self) -> Array:
        return np.unique(np.concatenate([distribution.knots for distribution in self.distributions]))

    def _by_label(self, quantity: Callable[[Distribution], Array]) -> Array:
        return np.stack([quantity(distribution) for distribution in self.distributions], axis=-1) * self.label_shares

    def below(self, points: ArrayLike) -> Array:
        return self._by_label(lambda distribution: distribution.below(floats(points)))

    def mass(self, low: ArrayLike, high: ArrayLike) -> Array:
        """Returns P(low ≤ x < high, label y)."""
        return self._by_label(lambda distribution: distribution.mass(floats(low), floats(high)))

    def density(self, points: ArrayLike) -> Array:
        return self._by_label(lambda distribution: distribution.density(floats(points)))

    def slope(self, points: ArrayLike) -> Array:
        return self._by_label(lambda distribution: distribution.slope(floats(points)))

    def expect(self, integrand: Integrand, low: ArrayLike, high: ArrayLike, cuts: Array | None = None) -> Array:
        """Returns E[integrand(x, i) · 1{low ≤ x < high, label y}], where i indexes the flattened intervals."""
        shape, (start, end) = flatten(low, high)
        return self._by_label(lambda distribution: distribution.expect(integrand, start, end, cuts)).reshape(*shape, 2)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draws the features and the labels of so many agents."""
        labels = (rng.random(count) < self.label_shares[1]).astype(np.int8)
        features = np.empty(count)
        for label, distribution in enumerate(self.distributions):
            features[labels == label] = distribution.sample(int((labels == label).sum()), rng)
        return features, labels

    def part(self, share: Callable[[Array, Array], Array]) -> tuple[float, "Population"]:
        """Returns the size and the population of the part that holds `share(x, y)` of each kind of agent."""
        parts = [
            distribution.reweighted(_ShareOfLabel(share, label))
            for label, distribution in enumerate(self.distributions)
        ]
        masses = self.label_shares * [size for size, _ in parts]
        return float(masses.sum()), Population(parts[0][1], parts[1][1], float(ratio(masses[1], masses.sum())))

    def condensed(self) -> "Population":
        """Returns itself, unless it has so many rows that a stand-in integrates faster."""
        negative, positive = (distribution.condensed() for distribution in self.distributions)
        is_same = (negative, positive) == self.distributions
        return self if is_same else Population(negative, positive, float(self.label_shares[1]))

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {"positive_rate": float(self.label_shares[1])}
        for name, distribution in zip(("negative", "positive"), self.distributions, strict=True):
            data[name] = distribution.arguments() if isinstance(distribution, Parametric) else None
            if data[name] is None:
                raise ValueError(f"the {name} distribution has no scipy.stats name, so it is not plain data")
        return data

    def identity(self) -> Any:
        """Returns plain data that is equal for equal populations."""
        try:
            return self.to_dict()
        except ValueError:
            levels = np.linspace(0.01, 0.99, 15)
            return [
                float(self.label_shares[1]),
                *(distribution.quantile(levels).tolist() for distribution in self.distributions),
            ]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Population) and self.identity() == other.identity()

    def __hash__(self) -> int:
        return hash(float(self.label_shares[1]))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.identity()})"


# One row that no threshold reaches, and that has no mass.
_UNREACHED = Atoms(np.array([np.inf]), np.ones(1))
_NOBODY = Population(_UNREACHED, _UNREACHED)
_NOBODY.label_shares = np.zeros(2)


class _ShareOfLabel:
    def __init__(self, share: Callable[[Array, Array], Array], label: int) -> None:
        self._share, self._label = share, label

    def __call__(self, features: Array) -> Array:
        flat = np.ravel(features)
        shares = floats(self._share(flat, np.full(len(flat), self._label)))
        return np.broadcast_to(shares, flat.shape).reshape(np.shape(features))


class PooledPopulation:
    """Several groups' base populations as one: what a learner that knows the base population is told."""

    def __init__(self, parts: Sequence[tuple[float, Population]]) -> None:
        self._parts = list(parts)
        self.label_shares: Array = np.sum([share * part.label_shares for share, part in parts], axis=0)
        self.has_atoms = any(part.has_atoms for _, part in parts)

    @property
    def knots(self) -> Array:
        return np.unique(np.concatenate([part.knots for _, part in self._parts]))

    def below(self, points: ArrayLike) -> Array:
        return np.sum([share * part.below(points) for share, part in self._parts], axis=0)

    def slope(self, points: ArrayLike) -> Array:
        return np.sum([share * part.slope(points) for share, part in self._parts], axis=0)

    def sample_between(self, label: int, low: float, high: float, count: int, rng: np.random.Generator) -> Array:
        """Returns true features of agents with this label and low ≤ x < high."""
        distributions = [part.distributions[label] for _, part in self._parts]
        levels = np.array([distribution.below(np.array([low, high])) for distribution in distributions])
        masses = np.diff(levels)[:, 0] * [share * part.label_shares[label] for share, part in self._parts]
        counts = rng.multinomial(count, masses / masses.sum())
        drawn = [
            distribution.quantile(rng.uniform(start, end, size))
            for distribution, (start, end), size in zip(distributions, levels, counts, strict=True)
        ]
        return np.clip(np.concatenate(drawn), low, np.nextafter(high, -np.inf))
