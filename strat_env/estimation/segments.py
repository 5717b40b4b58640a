"""The long-run model with hidden segments and unknown numbers, played for many variants of them at once.

The share who can afford a move is Φ(log(reach / distance) / spread). That is smooth in the reach, and tends to
one reach for all as the spread tends to 0. Lengths are shares of the range.
"""

from typing import Any, NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.model.outcome import TOTALS
from strat_env.numerics import normal
from strat_env.numerics.compiled import compiled, compiled_allocating, directly
from strat_env.planning.lattice import Lattice, add_aim, level_width, set_dynamics, set_population
from strat_env.planning.transition import add_reports, play_round, scratch_for

# The numbers of a segment's behaviour. After them come its shifts: for a true accept, a false accept and a rejection.
REACH, SIGMA, RATIONAL, NOISY, SPREAD, MARGIN, IMPROVEMENT, TURNOVER, RATE, AMPLITUDE, PHASE, PERIOD, AFTER = range(13)
# A move that fewer can afford, or that fewer aim at, is left out. That keeps the band of moves narrow.
_TOO_FEW_AFFORD, _TOO_FEW_AIM = 0.003, 1e-4


class World(NamedTuple):
    """`masses` (…, segments, levels, label) are shares of everybody, and `behaviours` is (…, segments, numbers)."""

    masses: Array
    behaviours: Array


class Deployments(NamedTuple):
    """The `edges` that were deployed from `first_round` on. One past the last edge is a sample of the base population.

    `outside` has the parts of the lowest and the highest level that a histogram shows beyond the range.
    """

    edges: Array
    first_round: int
    outside: Array
    hides_labels: bool


class SegmentRuns:
    """Plays segments from their base populations. Each one's last run stays in `lattice`, `shares` and `beliefs`."""

    def __init__(self, edges: Array, segments: int) -> None:
        self.lattice = Lattice.empty(edges, groups=segments)
        self.shares, self.beliefs = np.zeros((segments, len(edges) - 1)), np.zeros((segments, len(edges)))
        self._scratch = scratch_for(len(edges) - 1)

    def histograms(self, world: World, history: Deployments) -> Array:
        """Returns what each segment adds to the histograms: (segments, rounds, cells, columns)."""
        segments = np.arange(len(self.shares))
        return self._played(world, segments, segments, len(segments), history)

    def changes(self, world: World, variants: World, history: Deployments) -> Array:
        """Returns what each variant changes in the world's histograms. Only segments that differ are played."""
        differs = (variants.masses != world.masses).any(axis=(2, 3))
        differs |= (variants.behaviours != world.behaviours).any(axis=2)
        rows, segments = np.nonzero(differs)
        runs = World(variants.masses[differs], variants.behaviours[differs])
        changes = self._played(runs, segments, rows, len(differs), history)
        changes -= np.tensordot(differs.astype(float), self.histograms(world, history), 1)
        return changes

    def _played(self, runs: World, segments: Array, rows: Array, count: int, history: Deployments) -> Array:
        """Returns `count` series of histograms. Each run is of one segment, and is added to its row."""
        shown = np.zeros((count, len(history.edges), self.lattice.levels + 2, 2 + history.hides_labels))
        given = [np.array(part, order="C") for part in (*runs, segments, rows, history.edges)]
        arguments: list[Any] = [*given, history.first_round, self.shares, self.beliefs, self._scratch, shown]
        _play(self.lattice, *arguments)
        for beyond, end, part in zip((0, -1), (1, -2), history.outside, strict=True):
            if part:
                shown[:, :, beyond] = part * shown[:, :, end]
                shown[:, :, end] *= 1 - part
        return shown


@directly
@compiled_allocating
def _play(
    lattice: Lattice,
    masses: Array,
    behaviours: Array,
    segments: Array,
    rows: Array,
    edges: Array,
    first_round: int,
    shares: Array,
    beliefs: Array,
    scratch: Array,
    shown: Array,
) -> None:
    levels = shares.shape[1]
    totals, reports = np.empty(TOTALS), np.empty((2, levels))
    for run, segment in enumerate(segments):
        _set_segment(lattice, segment, masses[run], behaviours[run])
        for level in range(levels):
            shares[segment, level] = lattice.base[0, segment, level]
        beliefs[segment] = 0.0
        for now, edge in enumerate(edges):
            for level in range(levels):
                for label in range(2):
                    reports[label, level] = masses[run, level, label] if edge > levels else 0.0
            if edge <= levels:
                play_round(
                    lattice, 0, segment, first_round + now, edge, shares[segment], beliefs[segment], totals, scratch
                )
                add_reports(scratch, reports[0], reports[1])
            histogram, hidden = shown[rows[run], now], min(edge, levels) if shown.shape[3] == 3 else 0
            for level in range(hidden):
                histogram[level + 1, 2] += reports[0, level] + reports[1, level]
            for level in range(hidden, levels):
                histogram[level + 1, 0] += reports[0, level]
                histogram[level + 1, 1] += reports[1, level]


@compiled
def _set_segment(lattice: Lattice, segment: int, masses: Array, behaviour: Array) -> None:
    rules, levels = lattice.rules[0, segment], len(masses)
    affords, aims = lattice.affords[0, segment, 0], lattice.aims[0, segment, 0]
    set_population(lattice, 0, segment, masses)
    set_dynamics(lattice, 0, segment, behaviour[IMPROVEMENT], behaviour[TURNOVER], behaviour[AFTER:])
    rules["adaptation_rate"], rules["cycle_amplitude"] = behaviour[RATE], behaviour[AMPLITUDE]
    rules["cycle_period"], rules["cycle_phase"] = behaviour[PERIOD], behaviour[PHASE]
    rules["longest_move"] = 0
    for distance in range(1, levels + 1):
        able = normal.cdf(np.log(behaviour[REACH] / (distance * level_width(lattice))) / behaviour[SPREAD])
        affords[levels - distance] = max(able - _TOO_FEW_AFFORD, 0.0) / (1 - _TOO_FEW_AFFORD)
        rules["longest_move"] += able > _TOO_FEW_AFFORD
    aims[:] = 0.0
    add_aim(lattice, 0, segment, 0, behaviour[RATIONAL], 0.0, 0.0)
    add_aim(lattice, 0, segment, 0, behaviour[NOISY], behaviour[SIGMA], behaviour[MARGIN])
    rules["lowest_aim"] = rules["highest_aim"] = 0
    for index in range(len(aims)):
        aims[index] = max(aims[index] - _TOO_FEW_AIM, 0.0)
        if aims[index]:
            rules["lowest_aim"] = min(rules["lowest_aim"], index - levels)
            rules["highest_aim"] = max(rules["highest_aim"], index - levels)
