"""What was seen in each cell, and how it scatters around what a model expects."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from strat_env.arrays import Array


@dataclass(frozen=True)
class Observations(ABC):
    """A value for each cell, in any shape. A cell counts `weights` times, so a weight of 0 leaves it out."""

    values: Array
    weights: Array | float = 1.0

    @abstractmethod
    def deviances(self, means: Array) -> Array:
        """Returns twice the log likelihood that each cell loses against a perfect fit."""

    @abstractmethod
    def precisions(self, means: Array) -> Array:
        """Returns one over each cell's variance."""

    def curvatures(self, means: Array) -> Array:
        """Returns each cell's weight in the information matrix."""
        return self.precisions(means)

    def residuals(self, means: Array) -> Array:
        """Returns the deviance residuals, which are nearly standard normal if the model is right."""
        return np.sign(self.values - means) * np.sqrt(np.maximum(self.deviances(means), 0))


@dataclass(frozen=True)
class Counts(Observations):
    """Negative binomial counts, with the variance μ + dispersion·μ². Without dispersion they are Poisson.

    With `damped`, a cell that holds more than is expected has its observed curvature, which is the larger. That keeps
    the steps short when people turn up where the model expects next to nobody.
    """

    dispersion: Array | float = 0.0
    damped: bool = False

    def deviances(self, means: Array) -> Array:
        seen, dispersion = self.values, self.dispersion + 1e-14
        excess = (seen + 1 / dispersion) * (np.log1p(dispersion * seen) - np.log1p(dispersion * means))
        return 2 * self.weights * (xlogy(seen, seen / means) - excess)

    def precisions(self, means: Array) -> Array:
        return self.weights / (means * (1 + self.dispersion * means))

    def curvatures(self, means: Array) -> Array:
        return self.precisions(means) * (np.maximum(self.values / means, 1) if self.damped else 1)


@dataclass(frozen=True)
class Proportions(Observations):
    """Binomial shares, whose `weights` are the numbers of trials."""

    def deviances(self, means: Array) -> Array:
        seen = self.values
        return 2 * self.weights * (xlogy(seen, seen / means) + xlogy(1 - seen, (1 - seen) / (1 - means)))

    def precisions(self, means: Array) -> Array:
        return self.weights / (means * (1 - means))


@dataclass(frozen=True)
class Measurements(Observations):
    """Normal values, whose `weights` are their precisions."""

    def deviances(self, means: Array) -> Array:
        return self.weights * (self.values - means) ** 2

    def precisions(self, means: Array) -> Array:
        return np.broadcast_to(self.weights, means.shape)
