"""Everything that the solver, the simulator and the environments ask of a response."""

from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.model.context import Context, Response, Share
from strat_env.model.population import Population
from strat_env.model.responses.aim import Aim


class LocalShape(NamedTuple):
    """The reports around the threshold that is deployed: the density on either side, and the atom on it."""

    left: Array
    atom: Array
    right: Array


class Law:  # not an ABC, which would change the metaclass of users' subclasses
    """The law of one response's reports.

    A response needs `__call__`, `below` and `paid`. The rest have general answers, which it may sharpen.
    Arguments are one-dimensional arrays of equal length, and shares have the labels on their last axis.
    """

    # Whether `below` and `paid` are closed forms, not estimates.
    exact = True
    # Whether the reports depend on `context.labels`, and on `context.benefit`.
    reads_labels = False
    reads_benefit = True
    # Whether, on a table, the same rows are rejected all the way from one step of the game to the next.
    keeps_steps = False
    # The share of the range below which `local_shape` sees nothing.
    resolution = 1e-6

    @property
    def aim(self) -> Aim | None:
        """The aim, if it says all that there is to say. A response with one also has `rejected_jumps`."""
        return None

    def __call__(self, features: Array, threshold: float, rng: np.random.Generator, context: Context) -> Array:
        """Returns the reports, agent by agent."""
        raise NotImplementedError

    def below(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        """Returns G_y(θ, t)."""
        raise NotImplementedError

    def paid(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        """Returns E[cost · 1{report < t}]: what is wasted at t = θ, and all that is spent at t = ∞."""
        raise NotImplementedError

    def reports(
        self, features: Array, labels: Array, threshold: float, rng: np.random.Generator, context: Context
    ) -> Array:
        """Returns the reports of agents with these labels."""
        return self(features, threshold, rng, context.with_labels(labels) if self.reads_labels else context)

    def for_segment(self, whole: Population, share: Share, context: Context, rank: int, classes: int) -> "Law":
        """Returns the law for this share of a group, in the benefit class of this rank among so many."""
        return self

    def for_any_part(self) -> Response:
        """Returns the response for a part of the population that its author did not have in mind."""
        return self

    def variance(self, thresholds: Array, context: Context) -> Array:
        """Returns the variance of G_y(θ, θ) as an estimate."""
        return np.zeros((len(thresholds), 2))

    def local_shape(self, thresholds: Array, context: Context) -> LocalShape:
        """Returns the shape on a smooth population. In general it is read from differences of `below`."""
        step = self.resolution * context.width
        evaluated = thresholds[:, None] + step * np.array([-1, 0, 1, 2])
        shares = self.below(np.repeat(thresholds, 4), evaluated.ravel(), context).reshape(-1, 4, 2)
        masses = np.diff(shares, axis=1).swapaxes(0, 1)
        left, first, second = np.where(masses < 1e-14, 0, masses)
        atom = np.where(first > 3 * np.maximum(left, second) + 1e-12, first - second, 0)
        return LocalShape(left / step, atom, np.where(atom > 0, second, first) / step)

    def lowest_origin(self, thresholds: Array, context: Context) -> Array:
        """Returns the lowest feature whose agents are known to report around the threshold."""
        return thresholds

    def gathering(self) -> Array:
        """Returns distances from the threshold at which a search should look, because reports gather there."""
        return np.empty(0)

    def newly_rejected(self, thresholds: Array, context: Context) -> Array:
        """Returns the derivative of G_y(θ, θ), or NaN where it is not known."""
        return np.full((len(thresholds), 2), np.nan)

    def rejected_jumps(self, thresholds: Array, context: Context, weight: float) -> Array:
        """Returns the part of weight · G_y(θ, θ) that is a step function."""
        raise NotImplementedError
