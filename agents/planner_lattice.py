"""`planner`'s model of a world in which decisions change people: the long-run model, with every number unknown.

The share who can afford a move is Φ(log(reach / distance) / spread). That is smooth in the reach, and tends to
one reach for all as the spread tends to 0. The shifts after a decision are whole levels, so they are searched for.
"""

from typing import ClassVar

import numpy as np

from strat_env.agents.planner_fit import NUDGE, HistoryFit
from strat_env.agents.protocol import Rules
from strat_env.agents.response_fit import FLOOR, NO_THRESHOLD
from strat_env.agents.response_model import BEHAVIOUR, CELL, CENTRES, DESIGN, POPULATION, SIZE, masses_of
from strat_env.arrays import Array
from strat_env.model.outcome import TOTALS
from strat_env.numerics.compiled import compiled, compiled_allocating, directly, dispatched
from strat_env.planning.lattice import Lattice, add_aim, level_width, normal_below, set_dynamics, set_population
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner
from strat_env.planning.rounds import add_reports, play_round, workspace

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
_TRIALS = 4


class LatticeFit(HistoryFit):
    # The logarithm of the spread, the margin in sigmas, and the logits of improvement and turnover.
    OWN_PRIOR: ClassVar = [(-2.0, 1.0), (0.0, 0.5), (-1.0, 2.0), (-2.5, 1.5)]

    def __init__(self, rules: Rules, edges: Array, deployed: float, counts: Array) -> None:
        self._levels, self._width = len(edges) - 1, edges[1]
        self._lattice, self._work = Lattice.empty(self._width * np.arange(len(edges))), workspace(self._levels)
        self._after = np.zeros(3)
        tops = np.append(edges[1:-1], np.inf)
        below = np.clip((tops[:, None] - CENTRES) / CELL + 0.5, 0, 1)
        self._to_levels = np.diff(below, axis=0, prepend=0)
        super().__init__(rules, edges, deployed, counts)

    def plan(self, rounds: int, earlier: Array) -> Array:
        starts = [np.resize(self._indices(earlier), rounds)] if len(earlier) else []
        planner = self._planner(self._past)
        return self._edges[planner.plan(rounds, starts=starts, trials=_TRIALS)[:, 0]]

    def best_to_hold(self, rounds: int) -> float:
        return float(self._edges[self._planner([]).held(np.arange(self._levels + 1), rounds).argmax()])

    def refit(self, steps: int, search: bool = False) -> None:
        super().refit(steps, search)
        for _ in range(3):
            if not self._shift():
                break
            super().refit(2)
        if self._after.any() and self.misfits().mean() > _POOR_FIT:
            self._try_without_shifts()

    def _try_without_shifts(self) -> None:
        """The other dynamics can bend so far around a wrong shift that no single step undoes it."""
        held = self.loss, self._after, self._parameters
        self._after, self._parameters = np.zeros(3), np.append(self._parameters[:SIZE], self._prior[SIZE:])
        for _ in range(4):
            self._improve()
        _, self._after, self._parameters = min(held, (self.loss, self._after, self._parameters), key=lambda one: one[0])

    def _planner(self, past: list[float]) -> Planner:
        state = self._play(*self._inputs(self._parameters), np.array(past))[1]
        return Planner(self._lattice, Payoffs.of(self._rules.loss, self._rules.objective), state / state.sum())

    def _indices(self, thresholds: Array) -> Array:
        """Of the nearest edges; past the last one for a sample of the base population."""
        return np.searchsorted(np.append(self._edges[1:] + self._edges[:-1], NO_THRESHOLD) / 2, thresholds)

    def _inputs(self, parameters: Array) -> tuple[Array, Array]:
        return (self._to_levels @ masses_of(parameters))[None], parameters[None, BEHAVIOUR.start :]

    def _play(self, masses: Array, behaviours: Array, deployed: Array) -> tuple[Array, Array]:
        """A row of shares for each variant of the world, and the last one's final state. It stays on the lattice."""
        shares = np.zeros((len(masses), len(deployed), self._levels + 2, 2 + self._hidden))
        state = np.empty(self._levels)
        masses, behaviours = np.array(masses, order="C"), np.array(behaviours, order="C")
        after = self._width * self._after
        _play_variants(self._lattice, masses, behaviours, after, self._indices(deployed), state, self._work, shares)
        return shares.reshape(len(masses), -1), state

    def _replay(self, parameters: Array, deployed: Array) -> Array:
        return np.asarray(self._play(*self._inputs(parameters), deployed)[0][0])

    def _linearised(self, deployed: Array) -> tuple[Array, Array]:
        size = len(self._parameters)
        masses, behaviours = (np.repeat(one, size + 1, axis=0) for one in self._inputs(self._parameters))
        slopes = np.tensordot(self._to_levels, masses_of(self._parameters)[..., None] * DESIGN, 1)
        masses[POPULATION] += NUDGE * np.moveaxis(slopes, -1, 0)
        behaviours[BEHAVIOUR.start : size] += NUDGE * np.eye(size - BEHAVIOUR.start)
        shares = self._play(masses, behaviours, deployed)[0]
        self._jacobian = (shares[:-1] - shares[-1]).T / NUDGE
        return shares[-1] + FLOOR, self._jacobian

    def _objective(self, parameters: Array) -> float:
        return super()._objective(parameters) + _PRICE_OF_A_SHIFT * np.count_nonzero(self._after)

    def _shift(self) -> bool:
        """Makes the best change of one shift, if any helps."""
        held, start, trials = self._after, self._parameters, []
        jumps = _EARLY_JUMPS if self.rounds <= _EARLY_ROUNDS else _LATE_JUMPS
        for shift, unit in zip(held, np.eye(3), strict=True):
            changes = {-shift, *jumps, *(-jump for jump in jumps)} - {0}
            trials += [held + change * unit for change in sorted(changes)]
        found = [(self.loss, held, start)]
        for self._after in [held, *trials]:
            # The other parameters make up for part of a wrong shift, so each trial has a scoring step of its own.
            residuals = self._seen / (self._shares(start) + FLOOR) - self._totals
            step = self._covariance @ (residuals @ self._jacobian - self._penalty @ (start - self._prior))
            stepped = start + step / max(1, np.abs(step[BEHAVIOUR.start :]).max())
            found.append((self._objective(stepped), self._after, stepped))
        _, self._after, self._parameters = min(found, key=lambda one: one[0])
        return self._after is not held


@directly
@compiled_allocating
def _play_variants(
    lattice: Lattice,
    masses: Array,
    behaviours: Array,
    after: Array,
    edges: Array,
    state: Array,
    work: Array,
    shares: Array,
) -> None:
    """Writes `shares`: (variants, rounds, cells, columns)."""
    levels = len(state)
    totals, reports = np.empty(TOTALS), np.empty((2, levels))
    for variant in range(len(masses)):
        _set_world(lattice, masses[variant], behaviours[variant], after)
        state[:] = lattice.base[0, 0]
        for now, edge in enumerate(edges):
            if edge > levels:
                reports[:] = masses[variant].T
            else:
                reports[:] = 0.0
                play_round(lattice, 0, 0, edge, state, totals, work)
                add_reports(work, reports[0], reports[1])
            for level in range(levels):
                for label in range(2):
                    column = 2 if level < edge and shares.shape[3] == 3 else label
                    shares[variant, now, level + 1, column] += reports[label, level]


@dispatched
@compiled
def _set_world(lattice: Lattice, masses: Array, behaviour: Array, after: Array) -> None:
    rules, affords, levels = lattice.rules[0, 0], lattice.affords[0, 0, 0], len(masses)
    set_population(lattice, 0, 0, masses)
    improvement, turnover = 1 / (1 + np.exp(-behaviour[_IMPROVEMENT])), 1 / (1 + np.exp(-behaviour[_TURNOVER]))
    set_dynamics(lattice, 0, 0, improvement, turnover, after)
    rules["longest_move"] = rules["lowest_aim"] = rules["highest_aim"] = 0
    for distance in range(1, levels + 1):
        able = normal_below(behaviour[_REACH] - np.log(distance * level_width(lattice)), np.exp(behaviour[_SPREAD]))
        affords[levels - distance] = max(able - _TOO_FEW, 0.0) / (1 - _TOO_FEW)
        rules["longest_move"] += able > _TOO_FEW
    sigma, rational, noisy = np.exp(behaviour[_SIGMA]), np.exp(behaviour[_RATIONAL]), np.exp(behaviour[_NOISY])
    lattice.aims[0, 0] = 0.0
    add_aim(lattice, 0, 0, 0, rational / (1 + rational + noisy), 0.0, 0.0)
    add_aim(lattice, 0, 0, 0, noisy / (1 + rational + noisy), sigma, sigma * behaviour[_MARGIN])
