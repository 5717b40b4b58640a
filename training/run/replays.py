"""Finds a user's learner that carries something from one episode to the next.

Each episode gets a copy of the learner, but a class, a module or a closure can hold what no copy forgets. Such a
learner trains on the worlds that it is scored on.
"""

from collections.abc import Sequence

import numpy as np

from strat_env.training.repeatable import repeatable
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.scoring import EARNED, Scored
from strat_env.training.results.tally import Tally
from strat_env.training.rl.recipe import Recipe
from strat_env.training.run.workers import play_episodes
from strat_env.training.store.fingerprints import fingerprint

_SAME_REWARD = 1e-6


def plays_the_same_again(name: str, rankings: Sequence[CellRanking]) -> bool:
    """Tells whether the learner earns the same again in the first and last episodes of its first and last tasks.

    Both ends are needed: this process may have met every episode already, or, if workers played them, none.
    """
    tallies = [standing.tally for ranking in rankings for standing in ranking.finished if standing.name == name]
    return all(map(_repeats, tallies[:1] + tallies[1:][-1:]))


def _repeats(tally: Tally) -> bool:
    learner, ends = tally.entry.entrants[0], [0, -1]
    if isinstance(learner, Recipe) or not fingerprint(learner).has_users_code:
        return True
    with repeatable():
        part = play_episodes(tally.task, learner, [tally.seeds[end] for end in ends])
    if part.failures:
        return False
    earned = Scored(part, is_exact=True).earned.mean(axis=1)
    return np.allclose(earned, tally.scores[EARNED][0, ends], rtol=0, atol=_SAME_REWARD)
