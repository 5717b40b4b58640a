"""Estimates with 95% intervals, as pure functions of scores of shape (training seeds, episodes).

Training seeds and episodes are crossed: every policy meets every episode. Each is a source of variation
with a Student interval of its own, and their half-widths add in quadrature (Banerjee, 1961). Unlike a
percentile bootstrap or Welch's pooled degrees of freedom, that keeps its coverage with three seeds.
On the side of a long tail the interval reaches further, by Hall's (1992) transformation for skewness.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from strat_env.arrays import Array, floats

FEW_TRAINING_SEEDS, FEW_EPISODES = 3, 10
# Where each episode has a world of its own, a learner may fail in one world of a hundred. Fewer episodes than
# this often lack such a world, and nothing in their scores shows it.
FEW_DRAWN_WORLDS = 300
_MISSED = 0.05
# Fewer values say nothing of their skewness.
_FEWEST_FOR_SKEWNESS = 5
# That of an exponential law, which the intervals cover from ten episodes on.
_SKEWNESS_ALLOWED_FOR = 2
# Scores that differ by less are equal: a float32 action moves a risk by about this much.
EQUAL_WITHIN = 1e-8


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. The bounds are NaN where there is only one episode."""

    value: float
    low: float
    high: float

    @property
    def includes_zero(self) -> bool:
        return not (self.low > EQUAL_WITHIN or self.high < -EQUAL_WITHIN)


def student_half_width(variance: Array | float, count: Array | int) -> Array:
    return floats(special.stdtrit(count - 1, 1 - _MISSED / 2) * np.sqrt(variance / count))


def _skewness(values: Array) -> float:
    centred = values - values.mean()
    if len(values) < _FEWEST_FOR_SKEWNESS or not centred.std() > EQUAL_WITHIN:
        return 0.0
    return float(np.mean(centred**3) / centred.std() ** 3)


def _half_widths(values: Array, quantile: float) -> Array:
    """Returns how far below and above these values' mean the true one may lie, and never less than Student does."""
    count = len(values)
    bend, widths = _skewness(values) / (3 * np.sqrt(count)), np.full(2, quantile)
    if abs(bend) > 1e-6:
        tail = (1 - np.cbrt(1 - 3 * abs(bend) * (quantile + abs(bend) / 2))) / abs(bend)
        widths[int(bend > 0)] = max(quantile, tail)
    return floats(widths * np.sqrt(values.var(ddof=1) / count))


def _mean_of(by_episode: Array, *by_training_seed: Array, missed: float = _MISSED, pooled: bool = False) -> Estimate:
    """Returns a mean from its sources of variation. If `pooled`, they share Satterthwaite's degrees of freedom."""
    mean = float(by_episode.mean())
    if len(by_episode) < 2:
        return Estimate(mean, np.nan, np.nan)
    sources = [means for means in (by_episode, *by_training_seed) if len(means) > 1]
    freedom = floats([len(means) - 1 for means in sources])
    variances = floats([means.var(ddof=1) / len(means) for means in sources])
    if pooled and variances.any():
        shares = variances / variances.sum()
        freedom[:] = 1 / np.sum(shares**2 / freedom)
    quantiles = special.stdtrit(freedom, 1 - missed / 2)
    below, above = np.linalg.norm(list(map(_half_widths, sources, quantiles)), axis=0).tolist()
    return Estimate(mean, mean - below, mean + above)


def _scores(scores: ArrayLike) -> Array:
    found = np.atleast_2d(floats(scores))
    if found.ndim != 2 or not found.size:
        raise ValueError(f"scores must have the shape (episodes,) or (training seeds, episodes), not {found.shape}")
    return found


def _paired(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    ours, theirs = _scores(first), _scores(second)
    if ours.shape[1] != theirs.shape[1]:
        raise ValueError(f"paired scores need the same episodes, not {ours.shape[1]} and {theirs.shape[1]}")
    return ours, theirs


def estimate(scores: ArrayLike) -> Estimate:
    """Returns the mean of scores of shape (episodes,) or (training seeds, episodes), with its interval."""
    found = _scores(scores)
    return _mean_of(found.mean(axis=0), found.mean(axis=1))


def paired_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Returns the first less the second, on the same episodes. The learners' training seeds count as independent."""
    return _mean_of(*_sources_of_difference(first, second))


def _sources_of_difference(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array, Array]:
    ours, theirs = _paired(first, second)
    return ours.mean(axis=0) - theirs.mean(axis=0), ours.mean(axis=1), -theirs.mean(axis=1)


def ties(pairs: Sequence[tuple[ArrayLike, ArrayLike]]) -> list[bool]:
    """Returns whether each pair of scores cannot be told apart, with about a 5% chance of any false difference at all.

    A pair comes apart if its own interval leaves out 0, and it passes Holm's (1979) method: the 5% is shared among the
    pairs that are still tied, until no more come apart. That far in the tail, three training seeds alone would need
    20 standard errors, so there the degrees of freedom are pooled.
    """
    sources = [_sources_of_difference(*pair) for pair in pairs]
    candidates = {pair for pair, own in enumerate(sources) if not _mean_of(*own).includes_zero}
    tied = set(range(len(pairs)))
    while True:
        missed = _MISSED / max(len(tied), 1)
        apart = {
            pair for pair in tied & candidates if not _mean_of(*sources[pair], missed=missed, pooled=True).includes_zero
        }
        if not apart:
            return [pair in tied for pair in range(len(pairs))]
        tied -= apart


def is_too_skewed(scores: ArrayLike) -> bool:
    """Tells whether a few episodes decide the mean, by Cochran's rule: it takes 25 times the squared skewness."""
    by_episode = _scores(scores).mean(axis=0)
    skewness = abs(_skewness(by_episode))
    return skewness > _SKEWNESS_ALLOWED_FOR and len(by_episode) < 25 * skewness**2


def probability_of_improvement(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Returns the chance that the first scores lower in a random episode and training seed. A tie counts half.

    The interval is Clopper and Pearson's, for as many trials as the Student interval is worth (Korn and
    Graubard, 1998), so it does not shrink to a point when every comparison goes one way.
    """
    ours, theirs = _paired(first, second)
    by_episode, by_pair = np.zeros(ours.shape[1]), np.empty((len(ours), len(theirs)))
    for row, own in enumerate(ours):
        wins = np.where(np.abs(own - theirs) <= EQUAL_WITHIN, 0.5, own < theirs)
        by_episode += wins.mean(axis=0) / len(ours)
        by_pair[row] = wins.mean(axis=1)
    chance = float(by_pair.mean())
    if len(by_episode) < 2:
        return Estimate(chance, np.nan, np.nan)
    sources = [means for means in (by_episode, by_pair.mean(axis=1), by_pair.mean(axis=0)) if len(means) > 1]
    half = float(np.linalg.norm([student_half_width(means.var(ddof=1), len(means)) for means in sources]))
    fewest = min(map(len, sources))
    trials = chance * (1 - chance) * (1.96 / half) ** 2 if half > 1e-12 else fewest
    trials = min(max(trials, fewest), len(by_episode))
    low = stats.beta.ppf(_MISSED / 2, trials * chance, trials * (1 - chance) + 1) if chance > 0 else 0.0
    high = stats.beta.ppf(1 - _MISSED / 2, trials * chance + 1, trials * (1 - chance)) if chance < 1 else 1.0
    return Estimate(chance, float(low), float(high))
