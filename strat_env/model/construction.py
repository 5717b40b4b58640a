"""Proposition 15: any map θ ↦ D(θ) that keeps the label shares comes from two response types.

Each label has one, which sends an agent to the same quantile of that label's target distribution.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array
from strat_env.model.context import Context, Response, Share
from strat_env.model.distributions import Distribution
from strat_env.model.population import Population

_LEVELS = np.linspace(0, 1, 33)[1:-1]


@dataclass(frozen=True)
class _HasLabel:
    label: int

    def __call__(self, features: Array, labels: Array) -> Array:
        return (labels == self.label).astype(float)


class _SameQuantile:
    def __init__(self, base: Population, target: Callable[[float], Population], label: int) -> None:
        self._base, self._target, self._label = base, target, label

    def _destination(self, threshold: float) -> Distribution:
        population = self._target(threshold)
        if not isinstance(population, Population):
            raise ValueError(f"the target must return a Population, not {population!r}")
        if abs(population.label_shares[1] - self._base.label_shares[1]) > 1e-9:
            raise ValueError(
                f"no response changes a label, but at the threshold {threshold:g} the target's positive_rate "
                f"is {population.label_shares[1]:g} and the base population's {self._base.label_shares[1]:g}"
            )
        return population.distributions[self._label]

    def _move(self, features: Array, destination: Distribution) -> Array:
        levels = self._base.distributions[self._label].below(features)
        return destination.quantile(np.clip(levels, 1e-15, 1 - 1e-15))

    def __call__(self, features: Array, threshold: float, rng: np.random.Generator, context: Context) -> Array:
        return self._move(features, self._destination(threshold))

    def below(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        shares = np.zeros((len(deployed), 2))
        for threshold in np.unique(deployed):
            asked = deployed == threshold
            shares[asked, self._label] = self._destination(float(threshold)).below(evaluated[asked])
        return shares

    def paid(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        paid = np.empty(len(deployed))
        for threshold in np.unique(deployed):
            asked = deployed == threshold
            paid[asked] = self._paid_below(self._destination(float(threshold)), evaluated[asked], context)
        return paid

    def _paid_below(self, destination: Distribution, evaluated: Array, context: Context) -> Array:
        origin = self._base.distributions[self._label]
        return origin.expect(
            lambda features, _: context.price(features, self._move(features, destination)),
            np.full(len(evaluated), -np.inf),
            origin.quantile(destination.below(evaluated)),
            np.tile(origin.quantile(_LEVELS), (len(evaluated), 1)),
        )


def responses_for(population: Population, target: Callable[[float], Population]) -> list[tuple[Response, Share]]:
    """Returns the `responses` of a scenario in which a threshold θ turns `population` into `target(θ)`."""
    if population.has_atoms:
        raise ValueError("the base population must be continuous: tied rows have no quantile of their own")
    return [(_SameQuantile(population, target, label), _HasLabel(label)) for label in (0, 1)]
