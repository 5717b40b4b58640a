"""What several learners read off an observed histogram."""

import numpy as np

from strat_env.agents.protocol import Rules
from strat_env.arrays import Array
from strat_env.envs.observation import ObservationView

# Observations are float32, so error rates closer than this are tied.
TIE = 2e-7


def best_edge(observation: Array, rules: Rules, keep: float | None = None, tie: float = TIE) -> float:
    """The bin edge with the fewest errors on this sample: `keep` on a tie, else the lowest."""
    errors = ObservationView.of(observation).errors_at_edges(rules.loss)
    tied = rules.edges[errors <= errors.min() + tie * max(rules.loss.false_accept, rules.loss.false_reject)]
    return keep if keep is not None and keep in tied else float(tied[0])


def centres(rules: Rules) -> Array:
    """Of all cells; the two outside the range count as one more bin each."""
    return rules.range[0] + rules.width * (np.arange(rules.bins + 2) - 0.5) / rules.bins


def spread(observation: Array, rules: Rules) -> float:
    """The deviation of the scores: the unit that makes settings independent of the score's own."""
    shares, points = ObservationView.of(observation).shares.sum(axis=0), centres(rules)
    deviation = np.sqrt(shares @ (points - shares @ points / shares.sum()) ** 2)
    return max(float(deviation), rules.width / rules.bins)
