"""Fits the model of the reports to a learner's histograms as they arrive, for a world in which nothing carries over.

The penalties pull each label towards a normal density, the log odds towards a line and the lumps towards 0, each as
hard as the data allow. Counts are by cell and column: label 0, label 1 and, where the rejected show no label, the
unlabelled. Lengths are shares of the range.
"""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from strat_env.arrays import Array
from strat_env.estimation import Counts, Point, Prediction, Prior, Problem, Roughness, maximise
from strat_env.estimation import report_model as model
from strat_env.estimation.report_model import CELL, CENTRES, MIXTURE, NO_THRESHOLD, ODDS, SIZE, Mixture, masses_of
from strat_env.model.loss import Loss

# These bound the work on a long horizon: only the first rounds are fitted, and the state comes from the last ones.
MOST_FITTED, _MOST_REPLAYED = 200, 400
# The least share that a cell is expected to hold, and the step of a finite difference.
FLOOR, NUDGE = 1e-7, 1e-5
# A histogram is judged as if it held no more agents than this, so that the model's own misfit is no surprise.
_MOST_AGENTS_JUDGED = 1000
# Before any label is seen, the log odds are taken to rise by about this much for each deviation of the scores.
_USUAL_SLOPE = 2.5
# Only with the threshold on a bin edge does a histogram tell rational agents from those who just miss it.
_ROUNDS_ON_AN_EDGE = 3
_REACHES, _SIGMAS = np.geomspace(0.1, 4, 20), np.geomspace(0.05, 1.3, 5)
_TO_COEFFICIENTS = np.linalg.pinv(model.BASIS)
_ROUGHNESS = (
    Roughness(model.SHAPE, model.SPLINE.contrasts(3), sd=0.1, least=0.003, most=10.0),
    Roughness(ODDS, model.SPLINE.contrasts(2), sd=0.18, least=0.01, most=10.0),
    Roughness(model.LUMPS, np.eye(66)[1:-1], sd=0.03, least=0.01, most=1.8),
)


class Brief(NamedTuple):
    """What a fit is told: the `edges` of its histograms, and what a plan may deploy and is paid."""

    edges: Array
    thresholds: Array
    is_continuous: bool
    loss: Loss
    objective: str


class OnlineFit:
    """A fit that starts from one histogram. A subclass with a state overrides `_shares`, `_jacobian` and `plan`."""

    # The mean and the deviation of the prior, for each parameter that a subclass adds.
    OWN_PRIOR: ClassVar[tuple[tuple[float, float], ...]] = ()
    # Reach and sigma have several local optima, so a grid is searched when this many thresholds have been answered.
    SEARCH_AT: ClassVar[tuple[int, ...]] = (1, 2, 4, 11)
    # The model is given up when its log likelihood is this far behind another's.
    HOPELESS: ClassVar[float] = 30
    # It takes this many times the usual surprise to show that the world has changed.
    TOLERANCE: ClassVar[float] = 1

    def __init__(self, brief: Brief, deployed: float, counts: Array) -> None:
        self.rounds = 0
        self._brief, self._hides_labels = brief, counts.shape[1] == 3
        self._past, self._deployed, self._counts = [deployed], [deployed], [counts]
        self._midpoints = np.concatenate([[-0.03], (brief.edges[1:] + brief.edges[:-1]) / 2, [1.03]])
        self._mean, self.deviation = self._moments(counts.sum(axis=1))
        prior = self._first_prior()
        self._point = self._problem(prior).at(self._normal_start(counts, prior))

    def add(self, deployed: float, counts: Array) -> None:
        """Records a round, which the next `refit` takes in."""
        self.rounds += 1
        self._past = [*self._past[-_MOST_REPLAYED:], deployed]
        if len(self._counts) <= MOST_FITTED:
            self._deployed.append(deployed)
            self._counts.append(counts)

    def add_labels(self, age: int, labelled: Array) -> None:
        """Gives their labels to the accepted of `age` rounds ago, unless that round is not fitted."""
        if 0 <= self.rounds - age < len(self._counts):
            unlabelled = self._counts[self.rounds - age].sum(axis=1) - labelled.sum(axis=1)
            self._counts[self.rounds - age] = np.column_stack([labelled, np.maximum(unlabelled, 0)])

    def refit(self) -> None:
        """Climbs the penalised likelihood of the rounds so far, from the last fit."""
        self._point = self._problem(self._point.problem.prior).at(self._point.parameters)
        is_searched = self._responses in self.SEARCH_AT
        if is_searched:
            self._keep_best(self._point, self._point.problem.at(self._searched()))
        self._climb(steps=6 if is_searched or self.rounds < 4 else 2)

    @property
    def objective(self) -> float:
        """Minus the penalised log likelihood, by which models of the same history are compared."""
        return self._point.objective

    def misfits(self) -> Array:
        """Returns the surprise of each round that is fitted."""
        return surprise(np.array(self._counts), self._shares(self._point.parameters, np.array(self._deployed)))

    def forecast(self, thresholds: Array) -> Array:
        """Returns the histogram that each of the next rounds would show."""
        return self._shares(self._point.parameters, np.concatenate([self._past, thresholds]))[len(self._past) :]

    def naive_edge(self, loss: Loss) -> float:
        """Returns the best bin edge if nobody moved."""
        return self._least_risky(self._brief.edges, Mixture(), loss)

    def best_to_hold(self, rounds: int) -> float:
        """Returns the best threshold to hold for an episode of this many rounds."""
        return self._least_risky(self._brief.thresholds, Mixture.of(self._point.parameters), self._brief.loss)

    def plan(self, rounds: int, earlier: Array) -> Array:
        """Returns thresholds for the next rounds. `earlier` is what remains of the last plan."""
        best, edges = self.best_to_hold(rounds), self._brief.edges
        return np.full(rounds, edges[np.abs(edges - best).argmin()] if self._responses < _ROUNDS_ON_AN_EDGE else best)

    def choose(self, plan: Array) -> float:
        """Returns the threshold to deploy now, given what remains of the last plan."""
        return float(plan[0])

    @property
    def _responses(self) -> int:
        """The number of histograms that answer a threshold."""
        return self.rounds + (self._deployed[0] != NO_THRESHOLD)

    def _least_risky(self, thresholds: Array, mixture: Mixture, loss: Loss) -> float:
        masses = masses_of(self._point.parameters)
        rejected = model.reports_cdf(masses, thresholds, np.empty(0), mixture)[:, 0]
        return float(thresholds[loss.risk(rejected, masses.sum(axis=0)).argmin()])

    def _adaptation_rate(self, parameters: Array) -> float:
        return 1.0

    def _histograms(self, masses: Array, deployed: Array, *variants: Array) -> Array:
        """Returns the histograms under each variant of the parameters. They share the first's adaptation rate."""
        mixtures, rate = [Mixture.of(variant) for variant in variants], self._adaptation_rate(variants[0])
        return model.histograms(masses, deployed, mixtures, self._brief.edges, self._hides_labels, rate)

    def _shares(self, parameters: Array, deployed: Array) -> Array:
        """Returns the histograms that these thresholds draw from the base population: (rounds, cells, columns)."""
        return self._histograms(masses_of(parameters), deployed, parameters)[..., 0]

    def _jacobian(self, parameters: Array, deployed: Array, shares: Array) -> Array:
        """Returns the derivatives of `shares`, with the parameters on a last axis."""
        masses, nudged = masses_of(parameters), parameters + NUDGE * np.eye(len(parameters))
        by_population = self._histograms(masses[..., None] * model.DESIGN, deployed, parameters)
        others = [self._histograms(masses, deployed, *nudged[MIXTURE])]
        others += [self._histograms(masses, deployed, variant) for variant in nudged[SIZE:]]
        return np.concatenate([by_population, *((other - shares[..., None]) / NUDGE for other in others)], axis=-1)

    def _evidence(self) -> tuple[Array, Array]:
        """Returns the thresholds and the counts to fit. Without a state, rounds of one threshold are pooled."""
        rounds = np.column_stack([self._deployed, _lack_labels(np.array(self._counts))])
        kinds, positions = np.unique(rounds, axis=0, return_inverse=True)
        return kinds[:, 0], np.tensordot(np.eye(len(kinds))[positions.ravel()].T, self._counts, 1)

    def _problem(self, prior: Prior) -> Problem[Prediction]:
        deployed, counts = self._evidence()
        predict = partial(self._predict, deployed, counts)
        max_step = np.where(np.arange(len(prior.mean)) < MIXTURE.start, np.inf, 1.0)
        return Problem(predict, Counts(counts, damped=True), prior, max_step=max_step)

    def _predict(self, deployed: Array, counts: Array, parameters: Array) -> Prediction:
        shares, totals = self._shares(parameters, deployed), counts.sum(axis=(1, 2), keepdims=True)
        means = totals * (as_shown(np.maximum(shares, 0), counts) + FLOOR)
        return Prediction(
            means, lambda: as_shown(totals[..., None] * self._jacobian(parameters, deployed, shares), counts)
        )

    def _climb(self, steps: int) -> None:
        """Takes steps of Fisher scoring, and learns the roughness after each, until both have settled."""
        for _ in range(steps):
            self._last_linearised = start = self._point
            stepped, before = maximise(start, tolerance=0, steps=1), start.problem.prior
            prior = before.adapted(stepped.parameters, start.covariance, max_factor=10**0.5)
            self._point = Point(replace(start.problem, prior=prior), stepped.parameters, stepped.prediction)
            factors = np.array([new.sd / old.sd for new, old in zip(prior.roughness, before.roughness, strict=True)])
            if np.abs(np.log(factors)).max() < 0.25 and start.objective - stepped.objective < 0.3:
                break

    def _keep_best(self, *points: Point[Prediction]) -> None:
        self._point = min(points, key=lambda point: point.objective)

    def _searched(self) -> Array:
        """Returns the parameters with the best reach and sigma of a grid, and shares by expectation-maximisation."""
        parameters, (deployed, counts) = self._point.parameters.copy(), self._evidence()
        seen, reaches = counts[counts > 0], (self.deviation * _REACHES).tolist()
        grid = list(product(reaches, (self.deviation * _SIGMAS).tolist()))

        def chances_under(mixtures: list[Mixture]) -> Array:
            shares = model.histograms(masses_of(parameters), deployed, mixtures, self._brief.edges, self._hides_labels)
            return np.maximum(as_shown(shares, counts)[counts > 0].T, 0) + FLOOR

        rational = chances_under([Mixture(reach, rational=1.0) for reach in reaches]).repeat(len(_SIGMAS), axis=0)
        noisy = chances_under([Mixture(reach, sigma, noisy=1.0) for reach, sigma in grid])
        chances = np.stack(np.broadcast_arrays(chances_under([Mixture()]), rational, noisy), axis=1)
        shares = np.full((len(grid), 1, 3), 1 / 3)
        for _ in range(15):
            shares *= (seen / (shares @ chances)) @ chances.swapaxes(1, 2) / seen.sum()
        best = np.argmax(np.log(shares @ chances)[:, 0] @ seen)
        logits = np.log(shares[best, 0] + 0.01)
        parameters[MIXTURE] = *np.log(grid[best]), *(logits[1:] - logits[0])
        return parameters

    def _moments(self, counts: Array) -> tuple[float, float]:
        """Returns the mean and the deviation of a histogram."""
        counts = counts + 0.01 / len(counts)
        mean = np.average(self._midpoints, weights=counts)
        return mean, np.sqrt(np.average((self._midpoints - mean) ** 2, weights=counts) + CELL**2)

    def _first_prior(self) -> Prior:
        """Returns a vague prior, in the scores' own deviation so that their units do not matter."""
        mean, ridge = np.zeros(SIZE), np.full(SIZE, 1e-6)
        mean[ODDS] = _TO_COEFFICIENTS @ (_USUAL_SLOPE * (CENTRES - self._mean) / self.deviation)
        mean[MIXTURE] = np.log([self.deviation, self.deviation / 3, 1, 1])
        ridge[[model.LUMPS.start, model.LUMPS.stop - 1]], ridge[MIXTURE] = 0.2, 0.4
        odds_on_either_side = model.SPLINE.basis(self._mean + np.array([-1, 1]) * self.deviation) @ np.eye(SIZE)[ODDS]
        vague = np.vstack([np.diag(np.sqrt(ridge)), np.sqrt(0.2) * odds_on_either_side])
        own_means, own_deviations = np.reshape(self.OWN_PRIOR, (-1, 2)).T
        return Prior(np.append(mean, own_means), block_diag(vague, np.diag(1 / own_deviations)), _ROUGHNESS)

    def _normal_start(self, counts: Array, prior: Prior) -> Array:
        """Returns the parameters of a normal density for each label."""
        usual = expit(np.outer((self._midpoints - self._mean) / self.deviation, [-_USUAL_SLOPE, _USUAL_SLOPE]))
        by_label = counts[:, :2] + usual * counts[:, 2:].sum(axis=1, keepdims=True)
        shares = (by_label.sum(axis=0) + 0.5) / (by_label.sum() + 1)
        means, deviations = np.array([self._moments(column) for column in by_label.T]).T
        variance = 1.5 * shares @ deviations**2
        logs = np.log(shares * CELL / np.sqrt(2 * np.pi * variance)) - (CENTRES[:, None] - means) ** 2 / (2 * variance)
        start = prior.mean.copy()
        start[model.SHAPE] = _TO_COEFFICIENTS @ logs.mean(axis=1)
        start[ODDS] = _TO_COEFFICIENTS @ (logs[:, 1] - logs[:, 0])
        return start


def as_shown(shares: Array, counts: Array) -> Array:
    """Makes everybody unlabelled, in place, in the rounds whose counts have no label, such as those that await them."""
    waiting = np.flatnonzero(_lack_labels(counts))
    if len(waiting):
        shares[waiting, :, 2] = shares[waiting].sum(axis=2)
        shares[waiting, :, :2] = 0
    return shares


def _lack_labels(counts: Array) -> Array:
    return np.asarray(~counts[:, :, :2].any(axis=(1, 2)))


def surprise(counts: Array, shares: Array) -> Array:
    """Returns Pearson's statistic of each histogram (rounds, cells, columns), in standard deviations above its mean."""
    shares, totals = as_shown(np.maximum(shares, FLOOR), counts), counts.sum(axis=(-2, -1), keepdims=True)
    agents = np.minimum(totals, _MOST_AGENTS_JUDGED)
    # The 1 keeps a stray agent in an empty cell from counting for much.
    variances = agents * shares + 1
    pearson = np.sum((agents * (counts / totals - shares)) ** 2 / variances, axis=(-2, -1))
    freedom = np.sum(agents * shares / variances, axis=(-2, -1))
    return np.asarray((pearson - freedom) / np.sqrt(2 * freedom))
