"""The online fit of a world in which decisions change people: hidden segments of the long-run model.

The shifts after a decision are whole levels, so they are searched for. The fit's plan is corrected, round by round,
by what its thresholds really earned.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation import Point, Prediction, Prior, Problem, maximise
from strat_env.estimation.correction import reward_correction
from strat_env.estimation.lag_fit import NO_LAG, OrderedFit
from strat_env.estimation.online_fit import NUDGE, Brief, as_shown
from strat_env.estimation.report_model import CELL, CENTRES, DESIGN, LUMPS, NO_THRESHOLD, ODDS, POPULATION, masses_of
from strat_env.estimation.segment_parameters import (
    COMMON,
    NOT_PLAIN,
    SEGMENTS,
    SHIFTS,
    fresh_starts,
    jumps_from,
    price_of_shifts,
    with_segments,
    worlds_of,
)
from strat_env.estimation.segments import RATE, Deployments, SegmentRuns, World
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner

# By how many levels a shift may change at once: in the first rounds, and when it is roughly known.
_EARLY_ROUNDS, _EARLY_JUMPS, _LATE_JUMPS = 10, (1, 2, 3, 5, 8), (1, 2)
_MOST_JUMPS, _JUMPS_TRIED = 3, 4
# A plain model's dynamics are fitted anew at the first fit after each of these rounds.
_RESTARTS = (4, 10)
# One threshold cannot tell the dynamics apart. In these rounds it deploys this share of the range above the plan.
_PROBES = {3: 0.045, 7: 0.045, 10: -0.03}
# A plan goes on from the last one, so it needs few trials and sweeps.
_PLANNING_TRIALS, _PLANNING_SWEEPS = 2, 4
# No derivative is taken for a piece of the density, or for a lump, that holds a smaller share of the agents.
_FAINT_PIECE, _FAINT_LUMP = 3e-5, 5e-4


class LatticeFit(OrderedFit):
    """Its segments may differ in all but the cycle."""

    IS_PLAIN: ClassVar[bool] = False
    # What it must add to the log likelihood of a simpler model, for its many parameters: an amount, and a share of
    # the misfit, since no model is quite right and the richer one always mends a little of that.
    PRICE: ClassVar[tuple[float, float]] = (6.0, 0.05)
    # It is slow to find its feet and never quite right, and a new start would lose the sample of the base population.
    HOPELESS, TOLERANCE = 60, 3

    def __init__(self, brief: Brief, deployed: float, counts: Array) -> None:
        self._levels, self._width = len(brief.edges) - 1, brief.edges[1]
        self._runs = SegmentRuns(self._width * np.arange(self._levels + 1), SEGMENTS)
        tops = np.append(brief.edges[1:-1], np.inf)
        self._to_levels = np.diff(np.clip((tops[:, None] - CENTRES) / CELL + 0.5, 0, 1), axis=0, prepend=0)
        self._restarts = list(_RESTARTS if self.IS_PLAIN else ())
        super().__init__(brief, deployed, counts)

    @property
    def objective(self) -> float:
        amount, share = self.PRICE
        return amount + (1 + share) * _priced(self._point)

    def refit(self) -> None:
        super().refit()
        if self._restarts and self._responses >= self._restarts[0]:
            self._restarts.pop(0)
            self._start_afresh()
        most_jumps = _MOST_JUMPS if self.rounds <= _EARLY_ROUNDS else 1
        for _ in range(most_jumps if self._responses else 0):
            if not self._jump():
                break
            self._climb(steps=1)

    def plan(self, rounds: int, earlier: Array) -> Array:
        starts = [np.resize(self._nearest_edges(earlier), rounds)] if len(earlier) else []
        self._last_planner = self._planner(self._past)
        schedule = self._last_planner.plan(rounds, starts=starts, trials=_PLANNING_TRIALS, sweeps=_PLANNING_SWEEPS)
        self._values = self._last_planner.value_function(schedule)
        return self._brief.edges[schedule[:, 0]]

    def choose(self, plan: Array) -> float:
        """Returns the edge that is best by the plan's values, once they are corrected by the rewards so far."""
        if self.rounds >= len(self._counts):  # past the rounds that are kept, nothing is left to correct by
            return float(plan[0])
        shares, now = self._replay(self._past), len(self._values.of_levels) - len(plan)
        values = self._last_planner.edge_values(self._values, now, self._runs.shares, self._runs.beliefs)
        deployed, counts = self._nearest_edges(np.array(self._deployed)), np.array(self._counts)
        values += reward_correction(deployed, counts, shares, self._brief.loss, len(plan))
        probe = round(_PROBES.get(self.rounds, 0) / self._width)
        return float(self._brief.edges[np.clip(values.argmax() + probe, 0, self._levels)])

    def best_to_hold(self, rounds: int) -> float:
        return float(self._brief.edges[self._planner([]).held(np.arange(self._levels + 1), rounds).argmax()])

    def forecast(self, thresholds: Array) -> Array:
        history = self._history(np.append(self._past, thresholds), self.rounds + 1 - len(self._past))
        shares = self._runs.histograms(self._world(self._point.parameters), history).sum(axis=0)
        return np.asarray(shares[len(self._past) :])

    def _first_prior(self) -> Prior:
        return with_segments(super()._first_prior(), self.IS_PLAIN)

    def _problem(self, prior: Prior) -> Problem[Prediction]:
        by_cell = np.sum(self._counts, axis=(0, 2))
        self._outside = by_cell[[0, -1]] / (by_cell[[0, -1]] + by_cell[[1, -2]] + 0.5)
        self._is_free = np.ones(len(prior.mean), bool)
        self._is_free[NOT_PLAIN] = not self.IS_PLAIN
        # The early rounds show the lumps, and later their derivatives would take most of the time.
        self._is_free[SHIFTS], self._is_free[LUMPS] = False, self.rounds <= _EARLY_ROUNDS
        return replace(super()._problem(prior), free=self._is_free)

    def _start_afresh(self) -> None:
        """Fits the dynamics anew, since they can bend so far around a wrong shift that no single jump undoes it."""
        problem = self._point.problem
        starts = fresh_starts(self._point.parameters, problem.prior.mean)
        best = min((maximise(problem.at(start), tolerance=0, steps=2) for start in starts), key=_priced)
        self._point = min(self._point, maximise(best, tolerance=0.3, steps=3), key=_priced)
        self._climb(steps=1)

    def _jump(self) -> bool:
        """Makes the best of the jumps, and says whether it helped by much."""
        held, sizes = self._point, _EARLY_JUMPS if self.rounds <= _EARLY_ROUNDS else _LATE_JUMPS
        trials = held.parameters + jumps_from(held.parameters, sizes if self._responses > 1 else (), self.IS_PLAIN)
        steps, objectives = self._steps_after(trials)
        steps /= np.maximum(np.abs(steps[:, COMMON.start :]).max(axis=1, keepdims=True), 1)
        best = np.argsort(objectives + price_of_shifts(trials))[:_JUMPS_TRIED]
        found = min((held.problem.at(trials[at] + part * steps[at]) for at in best for part in (1, 0.4)), key=_priced)
        self._point = min(held, found, key=_priced)
        return _priced(found) < _priced(held) - 2 - 0.003 * held.objective

    def _steps_after(self, trials: Array) -> tuple[Array, Array]:
        """Returns a scoring step from each trial, and the objective that it promises, by the last step's Jacobian.

        The other parameters make up for part of a wrong jump, so a trial cannot be judged without its step.
        """
        held, linearised, (deployed, counts) = self._point, self._last_linearised, self._evidence()
        prior, agents = held.problem.prior, counts.sum(axis=(1, 2))[:, None, None, None]
        changes = as_shown(agents * self._changes(held.parameters, trials, deployed), counts).reshape(-1, len(trials))
        weights = np.sqrt(held.problem.observations.curvatures(linearised.prediction.means)).reshape(-1, 1)
        errors = weights * ((counts - held.prediction.means).reshape(-1, 1) - changes)
        pulls = held.prior_residuals[:, None] + prior.root @ (trials - held.parameters).T
        scores = linearised.whitened.T @ errors - prior.root.T @ pulls
        steps = linearised.covariance @ scores
        return steps.T, ((errors**2).sum(axis=0) + (pulls**2).sum(axis=0) - (steps * scores).sum(axis=0)) / 2

    def _replay(self, past: list[float]) -> Array:
        """Returns the histograms of these rounds, and leaves the runs in the state after them."""
        world = self._world(self._point.parameters)
        world.behaviours[world.behaviours[:, RATE] > NO_LAG, RATE] = 1
        history = self._history(np.array(past), self.rounds + 1 - len(past))
        return np.asarray(self._runs.histograms(world, history).sum(axis=0))

    def _planner(self, past: list[float]) -> Planner:
        self._replay(past)
        runs, payoffs = self._runs, Payoffs.of(self._brief.loss, self._brief.objective)
        lattice = Lattice(*(part.copy() for part in runs.lattice))
        return Planner(lattice, payoffs, runs.shares, beliefs=runs.beliefs, first_round=self.rounds + 1)

    def _nearest_edges(self, thresholds: Array) -> Array:
        """Returns each threshold's nearest edge, and one past the last for a sample of the base population."""
        edges = self._brief.edges
        return np.searchsorted(np.append(edges[1:] + edges[:-1], NO_THRESHOLD) / 2, thresholds)

    def _history(self, deployed: Array, first_round: int = 0) -> Deployments:
        return Deployments(self._nearest_edges(deployed), first_round, self._outside, self._hides_labels)

    def _world(self, parameters: Array) -> World:
        masses, behaviours = self._worlds(parameters[None], (self._to_levels @ masses_of(parameters))[None])
        return World(masses[0], behaviours[0])

    def _worlds(self, variants: Array, masses: Array) -> World:
        standard_scores = (self._midpoints[1:-1] - self._mean) / self.deviation
        return worlds_of(variants, masses, standard_scores, self.deviation, self._width)

    def _shares(self, parameters: Array, deployed: Array) -> Array:
        return np.asarray(self._runs.histograms(self._world(parameters), self._history(deployed)).sum(axis=0))

    def _changes(self, parameters: Array, variants: Array, deployed: Array, more_masses: Array | float = 0.0) -> Array:
        """Returns what each variant changes in the histograms, with the variants on a last axis."""
        masses = np.repeat((self._to_levels @ masses_of(parameters))[None], len(variants), axis=0) + more_masses
        changes = self._runs.changes(self._world(parameters), self._worlds(variants, masses), self._history(deployed))
        return np.moveaxis(changes, 0, -1)

    def _jacobian(self, parameters: Array, deployed: Array, shares: Array) -> Array:
        by_population = np.tensordot(self._to_levels, masses_of(parameters)[..., None] * DESIGN, 1)
        more_masses, least = np.zeros((len(parameters), self._levels, 2)), np.full(len(parameters), _FAINT_PIECE)
        more_masses[POPULATION], least[LUMPS], least[ODDS] = np.moveaxis(by_population, -1, 0), _FAINT_LUMP, 0
        more_masses[(np.abs(more_masses).sum(axis=(1, 2)) < least) | ~self._is_free] = 0
        nudges = NUDGE * np.diag(self._is_free)
        return self._changes(parameters, parameters + nudges, deployed, NUDGE * more_masses) / NUDGE


class PlainFit(LatticeFit):
    """Everybody behaves alike, with no margin, word of mouth or cycle.

    Where that is so, a richer model can bend around a wrong shift, and stay there.
    """

    IS_PLAIN, PRICE, HOPELESS = True, (0.0, 0.0), 30


def _priced(point: Point[Prediction]) -> float:
    return float(point.objective + price_of_shifts(point.parameters))
