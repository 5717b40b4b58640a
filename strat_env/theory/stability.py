"""The locally stable set: every θ that is a local minimum or a stationary point of t ↦ DPR(θ, t).

It follows from the shape of that function at t = θ: its slope on the left, its jump (an atom of reports
at θ), and its slope on the right. θ is stable if neither a step down nor a step up lowers the risk.
"""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game, total
from strat_env.model.responses.law import LocalShape
from strat_env.numerics.search import Function, boundary, runs
from strat_env.planning.optimum import search_grid

Intervals = list[tuple[float, float]]


def local_shape(game: Game, thresholds: Array) -> LocalShape:
    shapes = (part.weight * np.array(part.law.local_shape(thresholds, part.context)) for part in game.segments)
    return LocalShape(*total(shapes))


def _gains(game: Game, thresholds: Array) -> tuple[Array, Array]:
    """Says whether a step down, and whether a step up, lowers the risk: 1, 0, or NaN where floats cannot tell."""
    shape, loss = local_shape(game, thresholds), game.loss

    def direction(masses: Array) -> Array:
        net = loss.of_rejecting(masses)
        return np.where(np.abs(net) > 1e-11 * masses.sum(axis=-1), np.sign(net), 0)

    jump = direction(shape.atom)
    down, up = direction(shape.left) > 0, np.where(jump != 0, jump, direction(shape.right)) < 0
    seen = (shape.left + shape.atom + shape.right).sum(axis=-1) > 1e-280
    blind = np.zeros(len(thresholds), dtype=bool)
    blind[~seen] = _is_in_a_tail(game, thresholds[~seen])
    return np.where(blind, np.nan, down), np.where(blind, np.nan, up)


def _is_in_a_tail(game: Game, thresholds: Array) -> Array:
    """Says whether there may be reports here that are too few to show. A gap amid the population is real."""
    found = np.zeros(len(thresholds), dtype=bool)
    for segment in game.segments if len(thresholds) else []:
        population, low = segment.context.population, segment.law.lowest_origin(thresholds, segment.context)
        is_thin = population.density(thresholds).sum(axis=-1) * game.width <= 1e-6
        for distribution, share in zip(population.distributions, population.label_shares, strict=True):
            found |= is_thin & distribution.underflows(low, thresholds) & (share > 0)
    return found


def stable_set(game: Game) -> Intervals:
    """Returns the performatively stable thresholds of a game with smooth populations."""
    resolution = max(segment.law.resolution for segment in game.segments)
    grid = search_grid(game, 400 if resolution else 2000)
    down, up = _gains(game, grid)
    if np.isnan(down).all():
        # The whole range is far out in a tail: the slope is that of the nearest place where it shows.
        knots = game.population.knots
        nearest = knots[np.argsort(np.abs(knots - game.low))]
        down, up = (np.full(len(grid), gain[~np.isnan(gain)][0]) for gain in _gains(game, nearest))
    rests_left = [*_where_none(grid, down, lambda at: _gains(game, at)[0]), (game.low, game.low)]
    rests_right = [*_where_none(grid, up, lambda at: _gains(game, at)[1]), (game.high, game.high)]
    slack = max(1e-8, 4 * resolution) * game.width
    found = []
    for left_low, left_high in rests_left:
        for right_low, right_high in rests_right:
            low, high = max(left_low, right_low), min(left_high, right_high)
            if high - low > slack:
                found.append((low, high))
            elif high - low >= -slack:
                point = next((end for end in game.thresholds if end in (low, high)), (low + high) / 2)
                if right_high - left_low > slack or point in game.thresholds or not _is_peak(game, point, slack):
                    found.append((point, point))
    return _merged(found, slack)


def _where_none(grid: Array, gains: Array, gain_at: Function) -> Intervals:
    """Returns where there is no gain. Far out in a tail the slope is numerically zero, but keeps its last sign."""
    known = np.flatnonzero(~np.isnan(gains))
    none = np.interp(np.arange(len(grid)), known, gains[known]) < 0.5
    first, last = runs(none)
    inside = grid[np.concatenate([first, last])]
    outside = grid[np.concatenate([np.maximum(first - 1, 0), np.minimum(last + 1, len(grid) - 1)])]
    ends = boundary(lambda at: gain_at(at) != 1, inside, outside)
    return list(zip(ends[: len(first)].tolist(), ends[len(first) :].tolist(), strict=True))


def _is_peak(game: Game, point: float, slack: float) -> bool:
    """Says whether the slope jumps from rising to falling here. A smooth maximum is stationary; a kink is not."""
    shape = local_shape(game, point + slack * np.array([-2.0, 2.0]))
    masses = np.array([shape.left[0], shape.right[1]])
    slopes = np.abs(game.loss.of_rejecting(masses))
    return bool(shape.atom.any() or (slopes > 1e-3 * masses.sum(axis=-1)).any())


def _merged(intervals: Intervals, slack: float) -> Intervals:
    merged: Intervals = []
    for low, high in sorted(intervals):
        if merged and low <= merged[-1][1] + slack:
            merged[-1] = merged[-1][0], max(merged[-1][1], high)
        else:
            merged.append((low, high))
    return merged
