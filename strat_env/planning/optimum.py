"""The naive threshold and the performative (Stackelberg) optimum, where higher scores are better."""

from weakref import WeakKeyDictionary

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game, total
from strat_env.numerics.piecewise import PiecewiseCubic, knots_within
from strat_env.numerics.search import TIE, Function, boundary, lowest_minimum, runs

_PRECISION = 1e-7
_BATCH = 20_000
_optima: WeakKeyDictionary[Game, tuple[float, float]] = WeakKeyDictionary()


def search_grid(game: Game, pieces: int = 400, every_class: bool = True) -> Array:
    """Returns thresholds that are even over the range, and denser where the population is, however narrow."""
    marks = [mark for mark in game.landmarks(every_class) if len(mark) > 1]
    spaced = [
        np.interp(np.arange(3 * len(mark) - 2) / 3, np.arange(len(mark)), mark) for mark in marks if len(mark) < 100
    ]
    return knots_within(game.low, game.high, pieces, *marks, *(points[np.isfinite(points)] for points in spaced))


def naive_threshold(game: Game) -> float:
    if _all_atoms(game):
        return _lowest_interval(game, game.base_risk)
    grid = np.union1d(search_grid(game), around_steps(game))
    lowest, _ = lowest_minimum(_in_batches(game.base_risk), grid, _PRECISION * game.width)
    return _down_the_slope(game, lowest, game.population.slope)


def optimum(game: Game) -> tuple[float, float]:
    """Returns the optimal threshold and its risk."""
    if game not in _optima:
        threshold = _optimal_threshold(game)
        _optima[game] = threshold, float(game.risk(np.array([threshold]))[0])
    return _optima[game]


def _optimal_threshold(game: Game) -> float:
    if game.width <= game.rounding:
        return game.low
    if not game.exact:
        return _by_sampling(game)
    if _all_atoms(game) and all(segment.law.keeps_steps for segment in game.segments):
        return _lowest_interval(game, game.risk)
    return _among_steps(game) if len(game.steps) else _where_smooth(game)


def _by_sampling(game: Game) -> float:
    """Searches coarsely: past this precision the sampling error decides, and every threshold costs a simulation."""
    grid = np.linspace(game.low, game.high, 161)
    risks = game.risk(grid)
    lowest, least = lowest_minimum(game.risk, grid, game.width / 500, risks, candidates=2)
    return _middle_of_least(game, grid, risks) if len(game.steps) and risks.min() <= least + TIE else lowest


def _where_smooth(game: Game) -> float:
    def newly_rejected(thresholds: Array) -> Array:
        return total(part.weight * part.law.newly_rejected(thresholds, part.context) for part in game.segments)

    lowest, _ = lowest_minimum(game.risk, search_grid(game), _PRECISION * game.width)
    return _down_the_slope(game, lowest, newly_rejected)


def _among_steps(game: Game) -> float:
    """Searches where the risk jumps at a table's rows, and may also change between them."""
    if not all(segment.aim for segment in game.segments):  # the sizes of the jumps are not known
        steps = around_steps(game)
        candidates = np.union1d(search_grid(game, 1000), steps[:: max(1, len(steps) // 2000)])
        return _middle_of_least(game, candidates, game.condensed.risk(candidates))
    candidates = np.union1d(np.linspace(game.low, game.high, 20_001), around_steps(game))
    estimates = tabulated_risk(game)(candidates)
    shortlist = np.sort(candidates[np.argpartition(estimates, 8)[:8]])
    return float(shortlist[np.argmin(game.risk(shortlist))])


def _down_the_slope(game: Game, threshold: float, newly_rejected: Function) -> float:
    """Follows the risk's slope from a threshold, for as long as it falls.

    Where the labels lie far apart, risks are tied to rounding over a wide gap, but densities are not. A slope that is
    not known is NaN, and leaves the threshold where it is.
    """

    def falls(thresholds: Array) -> Array:
        return game.loss.of_rejecting(newly_rejected(thresholds)) < 0

    start = threshold + 1e-5 * game.width
    if start >= game.high or not falls(np.array([start]))[0]:
        return threshold
    grid = search_grid(game)
    ahead = np.append(start, grid[grid > start])
    last = np.cumprod(falls(ahead)).sum() - 1
    return float(boundary(falls, ahead[[last]], ahead[[min(last + 1, len(ahead) - 1)]])[0])


def _middle_of_least(game: Game, thresholds: Array, risks: Array) -> float:
    """Returns the middle of the lowest run of thresholds with the least risk, unless the risk rises between them."""
    first, last = (ends[0] for ends in runs(risks <= risks.min() + 1e-12))
    middle = (thresholds[first] + thresholds[last]) / 2
    return float(middle if game.condensed.risk(np.array([middle]))[0] <= risks[first] + 1e-12 else thresholds[first])


def tabulated_risk(game: Game) -> Function:
    """Returns a table's risk under responses with an aim, to about 1e-6, at a cost that the rows do not decide."""
    condensed = game.condensed

    def jumps(at: Array) -> Array:
        return total(segment.rejected_jumps(at) for segment in condensed.segments)

    remainder = PiecewiseCubic.fit(
        lambda at: condensed.below(at, at) - jumps(at),
        knots_within(game.low, game.high, 64, *condensed.landmarks()),
        5e-7,
    )

    return _in_batches(lambda at: game.loss.risk(remainder(at) + jumps(at), game.label_shares))


def _in_batches(function: Function) -> Function:
    """A table has a threshold for each row, and all at once they would take memory for groups × rows."""
    return lambda at: np.concatenate([function(batch) for batch in np.array_split(at, len(at) // _BATCH + 1)])


def _all_atoms(game: Game) -> bool:
    return all(cohort.context.population.has_atoms for cohort in game.cohorts)


def around_steps(game: Game) -> Array:
    """Returns each step, and a point above it by more than a float32 action can miss."""
    steps = game.steps
    room = np.diff(steps, append=game.high)
    return np.clip(np.concatenate([steps, steps + np.minimum(room / 2, 2e-7 * game.width)]), game.low, game.high)


def _lowest_interval(game: Game, risk: Function) -> float:
    """Returns the midpoint of the lowest interval on which a step function is least."""
    bounds = np.clip(np.concatenate([[game.low], game.steps, [game.high]]), game.low, game.high)
    risks = _in_batches(risk)((bounds[:-1] + bounds[1:]) / 2)
    first, last = runs(risks <= risks.min() + 1e-12)
    return float(bounds[first[0]] + bounds[last[0] + 1]) / 2
