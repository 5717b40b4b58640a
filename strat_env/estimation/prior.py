"""The penalty of a penalised likelihood, written as a normal prior (Eilers and Marx, 1996)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from strat_env.arrays import Array


@dataclass(frozen=True)
class Roughness:
    """Each entry of `contrasts` @ parameters[`block`] is normal around 0, with a deviation `sd` that is learnt.

    The deviation stays from `least` to `most`: data that show no bend cannot rule one out where there are no data.
    All contrasts share one deviation, unless `pooling` has a row for each, of the weights with which it learns from
    the others. A curve can then be rough in one place and smooth in another.
    """

    block: slice
    contrasts: Array
    sd: Array | float
    least: float
    most: float = 10.0
    pooling: Array | None = None

    @classmethod
    def of_each(cls, block: slice, sd: float, least: float) -> "Roughness":
        """Returns the penalty that draws each parameter of a block towards 0."""
        return cls(block, np.eye(block.stop - block.start), sd, least)

    @cached_property
    def root(self) -> Array:
        return self.contrasts / np.reshape(self.sd, (-1, 1))

    def adapted(self, parameters: Array, covariance: Array, max_factor: float) -> "Roughness":
        """Takes one Fellner-Schall step towards the greatest marginal likelihood (Wood and Fasiolo, 2017)."""
        freedom = 1 - ((self.root @ covariance[self.block, self.block]) * self.root).sum(axis=1)
        squares = (self.contrasts @ parameters[self.block]) ** 2
        pooling = np.ones(len(freedom)) if self.pooling is None else self.pooling
        learnt = pooling @ freedom
        wanted = np.where(learnt > 1e-6, np.sqrt(pooling @ squares / np.maximum(learnt, 1e-6)), self.sd)
        wanted = np.clip(wanted, self.sd / max_factor, self.sd * max_factor)
        return replace(self, sd=np.clip(wanted, self.least, self.most))


@dataclass(frozen=True)
class Prior:
    """Each entry of `vague` @ (parameters − `mean`) is standard normal, and each `roughness` adds its own penalty.

    `offset` is subtracted from the residuals. Only a redrawn prior has one.
    """

    mean: Array
    vague: Array
    roughness: tuple[Roughness, ...] = ()
    offset: Array | float = 0.0

    @classmethod
    def independent(cls, mean: Array, sd: Array, roughness: tuple[Roughness, ...] = ()) -> "Prior":
        """Returns the prior in which each parameter lies within about `sd` of its `mean`."""
        return cls(mean, np.diag(1 / sd), roughness)

    @cached_property
    def root(self) -> Array:
        """The matrix whose square is the precision. It has the vague rows first."""
        rows = [self.vague]
        for roughness in self.roughness:
            rows.append(np.zeros((len(roughness.contrasts), len(self.mean))))
            rows[-1][:, roughness.block] = roughness.root
        return np.vstack(rows)

    @cached_property
    def precision(self) -> Array:
        return self.root.T @ self.root

    @cached_property
    def _target(self) -> Array:
        return np.pad(self.vague @ self.mean, (0, len(self.root) - len(self.vague))) + self.offset

    def residuals(self, parameters: Array) -> Array:
        """Returns a value for each row of `root`. The penalty is half the sum of their squares."""
        return self.root @ parameters - self._target

    def redrawn(self, parameters: Array, rng: np.random.Generator) -> "Prior":
        """Returns the prior whose residuals at these parameters are standard normal draws."""
        return replace(self, offset=self.offset + self.residuals(parameters) + rng.standard_normal(len(self.root)))

    def adapted(self, parameters: Array, covariance: Array, max_factor: float = 1e6) -> "Prior":
        """Returns the prior with each roughness learnt from a fit. No deviation changes by more than `max_factor`."""
        return replace(self, roughness=tuple(old.adapted(parameters, covariance, max_factor) for old in self.roughness))
