"""Whether the allowed range of thresholds holds the best rule."""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import optimum

_TAILS = np.geomspace(1e-7, 0.5, 60)
# As a share of the larger weight of the loss. Less may be the error of a large table's integrals.
_WORTH_TELLING = 5e-6


def _scores(game: Game) -> Array:
    """Returns scores that are spread over the population, and closer together in its tails."""
    levels = np.concatenate([_TAILS, np.linspace(0.01, 0.99, 50), 1 - _TAILS])
    found = [game.population.knots if game.has_atoms else np.empty(0)]
    for cohort in game.cohorts:
        population = cohort.context.population
        pairs = zip(population.distributions, population.label_shares, strict=True)
        found += [distribution.quantile(levels) for distribution, share in pairs if share]
    scores = np.unique(np.concatenate(found))
    return scores[np.isfinite(scores)]


def widest_range(game: Game) -> tuple[float, float]:
    """Returns the range from accepting everyone to accepting nobody, or to the top if every report is affordable."""
    scores = _scores(game)
    top = float(game.mobility.highest(scores[-1]))
    return float(scores[0]), top + 1e-3 * game.width if np.isfinite(top) else game.high


def better_outside(game: Game) -> float | None:
    """Returns a threshold outside the range with less risk than any inside, if there is one.

    Users' own responses and costs are not asked about thresholds that the range does not allow.
    """
    if not (all(segment.aim and segment.context.reach for segment in game.segments)):
        return None
    scores = _scores(game)
    scores = scores[:: len(scores) // 300 + 1]
    points = np.concatenate([scores, game.mobility.highest(scores), widest_range(game)])
    points = np.unique(np.append(points, points + 1e-6 * game.width))
    is_outside = (points < game.low) | (points > game.high)
    if not is_outside.any():
        return None
    outside, every = points[is_outside], game.condensed.risk(points)
    risks = every[is_outside]
    to_beat = risks.min() + _WORTH_TELLING * max(game.loss.false_accept, game.loss.false_reject)
    if to_beat >= every[~is_outside].min(initial=np.inf) or to_beat >= optimum(game)[1]:
        return None
    best = outside[risks <= risks.min() + 1e-12]
    return float(best[np.argmin(np.abs(best - game.low))])


def range_with_best_rule(scenario: Scenario) -> tuple[float, float]:
    """Returns the scenario's range, widened only if it cuts off the best rule."""
    game, better = scenario.game, better_outside(scenario.game)
    if better is None:
        return scenario.thresholds
    first, last = widest_range(game)
    beyond = game.width / 10  # the best rule is only near the one that was found
    low = max(better - beyond, first) if better < game.low else game.low
    high = min(better + beyond, max(last, better)) if better > game.high else game.high
    return scenario.mirror((low, high))
