"""What several learners of a threshold read off an observed histogram."""

import numpy as np

from strat_env.agents.protocol import Rules
from strat_env.arrays import Array, ratio

# Observations are float32, so error rates closer than this are tied.
TIE = 2e-7


def best_edge(observation: Array, rules: Rules, keep: float | None = None, tie: float = TIE) -> float:
    """Returns the bin edge with the fewest errors on this sample: `keep` on a tie, and otherwise the lowest."""
    errors = rules.view(observation).errors_at_edges(rules.loss)
    tied = rules.edges[errors <= errors.min() + tie * max(rules.loss.false_accept, rules.loss.false_reject)]
    return keep if keep is not None and keep in tied else float(tied[0])


def centres(rules: Rules) -> Array:
    """Returns the centre of each cell. The two outside the range count as one more bin each."""
    return rules.range[0] + rules.width * (np.arange(rules.bins + 2) - 0.5) / rules.bins


def score_deviation(observation: Array, rules: Rules) -> float:
    """Returns the deviation of the reports, which is the unit that makes settings independent of the score's own."""
    seen = rules.view(observation)
    return deviation(seen.shares.sum(axis=0) + seen.unlabelled, rules)


def deviation(shares: Array, rules: Rules) -> float:
    """Returns the deviation of shares by cell that sum to 1. It is at least a bin, the least that a histogram shows."""
    points = centres(rules)
    mean = ratio(shares @ points, shares.sum())
    return max(float(np.sqrt(shares @ (points - mean) ** 2)), rules.width / rules.bins)


def largest_noise(rules: Rules) -> float:
    """Returns the largest deviation that a round's reward can have."""
    stakes = rules.loss.false_accept, rules.loss.false_reject
    span = sum(stakes) if rules.objective == "profit" else max(stakes)
    return float(span / 2 / np.sqrt(rules.sample_size or np.inf))


def nearest_edge(threshold: float, rules: Rules) -> int:
    """Returns the index of the nearest edge. Only for a threshold on an edge does a histogram tell who was accepted."""
    return int(np.argmin(np.abs(rules.edges - threshold)))
