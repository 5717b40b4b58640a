"""The penalised likelihood at a vector of parameters, and its maximum by Fisher scoring within bounds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation.observations import Observations
from strat_env.estimation.prior import Prior

_STEP_LENGTHS = 0.4 ** np.arange(7)


class Linearisable(Protocol):
    """What a model gives for one vector of parameters. The Jacobian is asked for only where a step starts."""

    @property
    def means(self) -> Array:
        """Each cell's expected value, in the shape of the observations."""

    @property
    def jacobian(self) -> Callable[[], Array]:
        """A function that returns the derivatives of the means, with the parameters on a further, last axis."""


class Prediction(NamedTuple):
    """The plainest `Linearisable`."""

    means: Array
    jacobian: Callable[[], Array]


P = TypeVar("P", bound=Linearisable)


@dataclass(frozen=True)
class Problem(Generic[P]):
    """All that one maximisation holds fixed. The last four fields have an entry for each parameter, or one for all.

    Only the `free` parameters move. They stay from `lowest` to `highest`, and none moves by more than `max_step` at
    once.
    """

    model: Callable[[Array], P]
    observations: Observations
    prior: Prior
    free: Array | bool = True
    lowest: Array | float = -np.inf
    highest: Array | float = np.inf
    max_step: Array | float = np.inf

    def at(self, parameters: Array) -> "Point[P]":
        """Returns the point with these parameters, the free ones being moved within their bounds."""
        inside = np.where(self.free, np.clip(parameters, self.lowest, self.highest), parameters)
        return Point(self, inside, self.model(inside))


class Point(Generic[P]):
    """One vector of parameters, with what it predicts. `objective` is minus its penalised log likelihood."""

    def __init__(self, problem: Problem[P], parameters: Array, prediction: P) -> None:
        self.problem, self.parameters, self.prediction = problem, parameters, prediction
        self.prior_residuals = problem.prior.residuals(parameters)
        deviance = problem.observations.deviances(prediction.means).sum()
        self.objective = float(deviance + self.prior_residuals @ self.prior_residuals) / 2

    def given(self, **changes: Any) -> "Point[P]":
        """Returns the same parameters in a problem with these fields changed."""
        return replace(self.problem, **changes).at(self.parameters)

    @property
    def residuals(self) -> Array:
        return self.problem.observations.residuals(self.prediction.means)

    @cached_property
    def jacobian(self) -> Array:
        """The derivatives of the means, with a row for each cell."""
        return self.prediction.jacobian().reshape(-1, len(self.parameters))

    @cached_property
    def whitened(self) -> Array:
        """The Jacobian with each row over its cell's deviation."""
        return self.jacobian * np.sqrt(self.problem.observations.curvatures(self.prediction.means)).reshape(-1, 1)

    @cached_property
    def covariance(self) -> Array:
        """The inverse of the penalised information. It is 0 for the parameters that are not free."""
        information = self.whitened.T @ self.whitened + self.problem.prior.precision
        free = np.flatnonzero(np.broadcast_to(self.problem.free, len(information)))
        covariance = np.zeros_like(information)
        covariance[free[:, None], free] = np.linalg.inv(information[free[:, None], free])
        return covariance

    @property
    def log_evidence(self) -> float:
        """Laplace's approximation to the log marginal likelihood, if this is the best fit. Constants are left out."""
        free = np.flatnonzero(np.broadcast_to(self.problem.free, len(self.parameters)))
        posterior, prior = (matrix[free[:, None], free] for matrix in (self.covariance, self.problem.prior.precision))
        return float((np.linalg.slogdet(posterior)[1] + np.linalg.slogdet(prior)[1]) / 2 - self.objective)

    @property
    def leverages(self) -> Array:
        """The share of each cell's fitted value that its own observation decides."""
        return ((self.whitened @ self.covariance) * self.whitened).sum(axis=1).reshape(self.prediction.means.shape)

    def score(self, means: Array | None = None) -> Array:
        """Returns minus the gradient of the objective. With `means`, it is that of a like model that predicts them."""
        observations, means = self.problem.observations, self.prediction.means if means is None else means
        errors = (observations.values - means) * observations.precisions(means)
        return errors.ravel() @ self.jacobian - self.prior_residuals @ self.problem.prior.root

    def step(self, score: Array) -> Array:
        """Returns the scoring step. A parameter that would pass a bound stops there, and the others allow for that."""
        problem, covariance = self.problem, self.covariance
        least, most = problem.lowest - self.parameters, problem.highest - self.parameters
        held = problem.free & (((least >= 0) & (score < 0)) | ((most <= 0) & (score > 0)))
        unbounded, stops = covariance @ score, np.zeros(len(score))
        while True:
            step = unbounded.copy()
            if held.any():
                step += covariance[:, held] @ np.linalg.solve(covariance[held][:, held], (stops - unbounded)[held])
                step[held] = stops[held]
            past = np.flatnonzero(problem.free & ((step < least) | (step > most)))
            if not len(past):
                return step / max(1, np.max(np.abs(step) / problem.max_step))
            bounds = np.clip(step[past], least[past], most[past])
            soonest = np.argmin(bounds / step[past])
            stops[past[soonest]], held[past[soonest]] = bounds[soonest], True

    def refitted(self, values: Array, rng: np.random.Generator) -> "Point[P]":
        """Returns the fit to other `values`, which were drawn around this point's means.

        The prior is redrawn too, or a curve would seem certain where the data are few. All steps use this point's
        Jacobian, so that hundreds of refits cost little.
        """
        observations = replace(self.problem.observations, values=values)
        problem = replace(
            self.problem, observations=observations, prior=self.problem.prior.redrawn(self.parameters, rng)
        )
        return maximise(Point(problem, self.parameters, self.prediction), tolerance=0.1, steps=5, like=self)

    def adapted(self, max_factor: float = 1e6) -> "Point[P]":
        """Returns the same parameters under the prior whose roughness is learnt from them."""
        prior = self.problem.prior.adapted(self.parameters, self.covariance, max_factor)
        return Point(replace(self.problem, prior=prior), self.parameters, self.prediction)


def maximise(point: Point[P], *, tolerance: float = 0.01, steps: int = 40, like: Point[P] | None = None) -> Point[P]:
    """Climbs until a step promises, or brings, less than `tolerance` of log likelihood.

    With `like`, every step borrows that point's Jacobian and covariance.
    """
    for _ in range(steps):
        if like is not None:
            point.jacobian, point.covariance = like.jacobian, like.covariance
        score = point.score()
        step = point.step(score)
        if step @ score < 2 * tolerance:
            break
        start = point
        tries = (start.problem.at(start.parameters + length * step) for length in _STEP_LENGTHS)
        point = next((tried for tried in tries if tried.objective < start.objective), start)
        if start.objective - point.objective < tolerance:
            break
    return point
