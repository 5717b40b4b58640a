"""Cut-offs that can be written down: as many decimals as the scores have, and no more."""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import Game

_MOST_DECIMALS = 6


def decimals_of(scores: Array) -> int | None:
    """Returns how many decimals the scores have: 0 for whole ones, and None for continuous ones."""
    for decimals in range(_MOST_DECIMALS + 1):
        if all(np.allclose(part.round(decimals), part, rtol=1e-14, atol=0) for part in (scores[:100], scores)):
            return decimals
    return None


def decimals_for(game: Game) -> int:
    """Returns the decimals for continuous scores: to about a ten-thousandth of the range, or of ten reaches."""
    reach = min(cohort.context.reach or np.inf for cohort in game.cohorts)
    return int(np.clip(4 - np.floor(np.log10(min(game.width, 10 * reach))), 0, 15))


def decimals_in(game: Game) -> int:
    """Returns the decimals of a game's scores, unless they are continuous or its range has no two such cut-offs."""
    populations = [cohort.context.population for cohort in game.cohorts]
    if all(population.has_atoms for population in populations):
        scores = [label.atom_values for population in populations for label in population.distributions]
        decimals = decimals_of(np.concatenate(scores))
        if decimals is not None and len(between(game.low, game.high, decimals, 2)) == 2:
            return decimals
    return decimals_for(game)


def around(points: Array, decimals: int) -> Array:
    """Returns the written numbers on either side of each point."""
    scaled = np.round(np.asarray(points) * 10.0**decimals, 6)
    return np.union1d(np.floor(scaled), np.ceil(scaled)) / 10.0**decimals + 0.0


def between(low: float, high: float, decimals: int, most: int) -> Array:
    """Returns every written number from `low` to `high` or, if there are more than `most`, that many."""
    first, last = np.ceil(round(low * 10.0**decimals, 6)), np.floor(round(high * 10.0**decimals, 6))
    count = int(np.clip(last - first + 1, 0, most))
    return np.unique(np.linspace(first, last, count).round()) / 10.0**decimals + 0.0
