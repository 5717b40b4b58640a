"""The online fit of a world in which decisions change people: the long-run model, with every number unknown.

The share who can afford a move is Φ(log(reach / distance) / spread). That is smooth in the reach, and tends to
one reach for all as the spread tends to 0. The shifts after a decision are whole levels, so they are searched for.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation import Point, Prediction, maximise
from strat_env.estimation.lag_fit import OrderedFit
from strat_env.estimation.online_fit import NUDGE, Brief
from strat_env.estimation.report_model import CELL, CENTRES, DESIGN, MIXTURE, NO_THRESHOLD, POPULATION, SIZE, masses_of
from strat_env.model.outcome import TOTALS
from strat_env.numerics import normal
from strat_env.numerics.compiled import compiled, compiled_allocating, directly
from strat_env.planning.lattice import Lattice, add_aim, level_width, set_dynamics, set_population
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner
from strat_env.planning.transition import add_reports, play_round, scratch_for

# The parameters from the reach on.
_REACH, _SIGMA, _RATIONAL, _NOISY, _SPREAD, _MARGIN, _IMPROVEMENT, _TURNOVER = range(8)
# A move that fewer can afford is left out, which keeps the band of moves narrow.
_TOO_FEW = 0.003
# What a shift other than 0 must add to the log likelihood.
_PRICE_OF_A_SHIFT = 4.0
# By how many levels a shift may change at once: in the first rounds, and when it is roughly known.
_EARLY_ROUNDS, _EARLY_JUMPS, _LATE_JUMPS = 10, (1, 2, 3, 5, 8), (1, 2)
# A mean surprise that noise seldom reaches.
_POOR_FIT = 0.7
_PLANNING_TRIALS = 4


class _Candidate(NamedTuple):
    """A fit, with its shifts in levels after a true accept, a false accept and a rejection."""

    shifts: Array
    point: Point[Prediction]

    def objective(self) -> float:
        return float(self.point.objective + _PRICE_OF_A_SHIFT * np.count_nonzero(self.shifts))


class LatticeFit(OrderedFit):
    # The logarithm of the spread, the margin in sigmas, and the logits of improvement and turnover.
    OWN_PRIOR: ClassVar = ((-2.0, 1.0), (0.0, 0.5), (-1.0, 2.0), (-2.5, 1.5))

    def __init__(self, brief: Brief, deployed: float, counts: Array) -> None:
        self._levels, self._width = len(brief.edges) - 1, brief.edges[1]
        self._lattice, self._scratch = (
            Lattice.empty(self._width * np.arange(self._levels + 1)),
            scratch_for(self._levels),
        )
        self._shifts = np.zeros(3)
        tops = np.append(brief.edges[1:-1], np.inf)
        self._to_levels = np.diff(np.clip((tops[:, None] - CENTRES) / CELL + 0.5, 0, 1), axis=0, prepend=0)
        super().__init__(brief, deployed, counts)

    @property
    def objective(self) -> float:
        return _Candidate(self._shifts, self._point).objective()

    def plan(self, rounds: int, earlier: Array) -> Array:
        starts = [np.resize(self._nearest_edges(earlier), rounds)] if len(earlier) else []
        schedule = self._planner(self._past).plan(rounds, starts=starts, trials=_PLANNING_TRIALS)
        return self._brief.edges[schedule[:, 0]]

    def best_to_hold(self, rounds: int) -> float:
        return float(self._brief.edges[self._planner([]).held(np.arange(self._levels + 1), rounds).argmax()])

    def refit(self) -> None:
        super().refit()
        for _ in range(3):
            if not self._change_a_shift():
                break
            self._climb(steps=2)
        if self._shifts.any() and self.misfits().mean() > _POOR_FIT:
            self._try_without_shifts()

    def _change_a_shift(self) -> bool:
        """Makes the best change of one shift, and says whether any helped."""
        held, linearised, problem = self._shifts, self._last_linearised, self._point.problem
        jumps = _EARLY_JUMPS if self.rounds <= _EARLY_ROUNDS else _LATE_JUMPS
        trials = [held]
        for shift, unit in zip(held, np.eye(3), strict=True):
            changes = {-shift, *jumps, *(-jump for jump in jumps)} - {0}
            trials += [held + change * unit for change in sorted(changes)]
        candidates, start = [_Candidate(held, self._point)], self._point.parameters
        # The last step's Jacobian and covariance serve again, with the pull of today's prior.
        prior_change = linearised.prior_residuals @ linearised.problem.prior.root
        prior_change -= self._point.prior_residuals @ problem.prior.root
        for shifts in trials:
            self._shifts = shifts
            # The other parameters make up for part of a wrong shift, so each trial has a scoring step of its own.
            step = linearised.step(linearised.score(problem.model(start).means) + prior_change)
            candidates.append(_Candidate(shifts, problem.at(start + step)))
        self._shifts, self._point = min(candidates, key=_Candidate.objective)
        return self._shifts is not held

    def _try_without_shifts(self) -> None:
        """Fits the dynamics anew, since they can bend so far around a wrong shift that no single step undoes it."""
        held, problem = _Candidate(self._shifts, self._point), self._point.problem
        self._shifts = np.zeros(3)
        start = problem.at(np.append(self._point.parameters[:SIZE], problem.prior.mean[SIZE:]))
        unshifted = _Candidate(self._shifts, maximise(start, tolerance=0, steps=4))
        self._shifts, self._point = min(held, unshifted, key=_Candidate.objective)

    def _planner(self, past: list[float]) -> Planner:
        state = self._play(*self._world(self._point.parameters), np.array(past))[1]
        return Planner(self._lattice, Payoffs.of(self._brief.loss, self._brief.objective), state / state.sum())

    def _nearest_edges(self, thresholds: Array) -> Array:
        """Returns each threshold's nearest edge, and one past the last for a sample of the base population."""
        edges = self._brief.edges
        return np.searchsorted(np.append(edges[1:] + edges[:-1], NO_THRESHOLD) / 2, thresholds)

    def _world(self, parameters: Array) -> tuple[Array, Array]:
        """Returns the masses by level and the parameters of the behaviour, as a batch of one variant."""
        return (self._to_levels @ masses_of(parameters))[None], parameters[None, MIXTURE.start :]

    def _play(self, masses: Array, behaviours: Array, deployed: Array) -> tuple[Array, Array]:
        """Returns each variant's histograms, and the final state of the last variant, which stays on the lattice."""
        shares = np.zeros((len(masses), len(deployed), self._levels + 2, 2 + self._hides_labels))
        state, edges = np.empty(self._levels), self._nearest_edges(deployed)
        masses, behaviours = np.array(masses, order="C"), np.array(behaviours, order="C")
        after = self._width * self._shifts
        _play_variants(self._lattice, masses, behaviours, after, edges, state, self._scratch, shares)
        return shares, state

    def _shares(self, parameters: Array, deployed: Array) -> Array:
        return np.asarray(self._play(*self._world(parameters), deployed)[0][0])

    def _jacobian(self, parameters: Array, deployed: Array, shares: Array) -> Array:
        masses, behaviours = (np.repeat(part, len(parameters), axis=0) for part in self._world(parameters))
        by_population = np.tensordot(self._to_levels, masses_of(parameters)[..., None] * DESIGN, 1)
        masses[POPULATION] += NUDGE * np.moveaxis(by_population, -1, 0)
        behaviours[MIXTURE.start :] += NUDGE * np.eye(len(parameters) - MIXTURE.start)
        return np.moveaxis(self._play(masses, behaviours, deployed)[0] - shares, 0, -1) / NUDGE


@directly
@compiled_allocating
def _play_variants(
    lattice: Lattice,
    masses: Array,
    behaviours: Array,
    after: Array,
    edges: Array,
    state: Array,
    scratch: Array,
    shares: Array,
) -> None:
    """Writes `shares`, with the axes (variants, rounds, cells, columns)."""
    levels = len(state)
    totals, reports, beliefs = np.empty(TOTALS), np.empty((2, levels)), np.zeros(levels + 1)
    for variant in range(len(masses)):
        _set_world(lattice, masses[variant], behaviours[variant], after)
        state[:] = lattice.base[0, 0]
        for now, edge in enumerate(edges):
            if edge > levels:
                reports[:] = masses[variant].T
            else:
                reports[:] = 0.0
                play_round(lattice, 0, 0, now, edge, state, beliefs, totals, scratch)
                add_reports(scratch, reports[0], reports[1])
            for level in range(levels):
                for label in range(2):
                    column = 2 if level < edge and shares.shape[3] == 3 else label
                    shares[variant, now, level + 1, column] += reports[label, level]


@compiled
def _set_world(lattice: Lattice, masses: Array, behaviour: Array, after: Array) -> None:
    rules, affords, levels = lattice.rules[0, 0], lattice.affords[0, 0, 0], len(masses)
    set_population(lattice, 0, 0, masses)
    improvement, turnover = 1 / (1 + np.exp(-behaviour[_IMPROVEMENT])), 1 / (1 + np.exp(-behaviour[_TURNOVER]))
    set_dynamics(lattice, 0, 0, improvement, turnover, after)
    rules["longest_move"] = rules["lowest_aim"] = rules["highest_aim"] = 0
    for distance in range(1, levels + 1):
        able = normal.cdf((behaviour[_REACH] - np.log(distance * level_width(lattice))) / np.exp(behaviour[_SPREAD]))
        affords[levels - distance] = max(able - _TOO_FEW, 0.0) / (1 - _TOO_FEW)
        rules["longest_move"] += able > _TOO_FEW
    sigma, rational, noisy = np.exp(behaviour[_SIGMA]), np.exp(behaviour[_RATIONAL]), np.exp(behaviour[_NOISY])
    lattice.aims[0, 0] = 0.0
    add_aim(lattice, 0, 0, 0, rational / (1 + rational + noisy), 0.0, 0.0)
    add_aim(lattice, 0, 0, 0, noisy / (1 + rational + noisy), sigma, sigma * behaviour[_MARGIN])
