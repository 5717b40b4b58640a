"""What a fitted model gets wrong about each threshold's reward, learnt from the rewards that were seen.

The error is a Gaussian process over the edges. Its variance is the model's mean squared error beyond the sampling
noise, so a model that is right is left alone, and one that is wrong gives way to what was observed. An edge is
rated by an upper confidence bound, as in GP-UCB (Srinivas et al., 2010), so a wrong model also explores.
"""

import numpy as np

from strat_env.arrays import Array
from strat_env.model.loss import Loss

# The errors at two edges this far apart have a correlation of 1/e, and a round this old has a weight of 1/e.
_LENGTH, _MEMORY = 2.0, 40.0
# No model is trusted further than the mean reward of a sample of this many agents.
_MOST_TRUST = 10_000
# With this many rounds left, an edge gets a bonus of one standard deviation. Later there is less to gain from knowing.
_ROUNDS_FOR_A_DEVIATION = 100


def reward_correction(edges: Array, counts: Array, shares: Array, loss: Loss, rounds_left: int) -> Array:
    """Returns what to add to each edge's value, from the rounds' edges, their histograms and the model's of them."""
    every_edge = np.arange(counts.shape[1] - 1)
    is_known = counts[:, :, :2].any(axis=(1, 2)) & (edges < len(every_edge))
    if not is_known.any():
        return np.zeros(len(every_edge))
    ages = np.arange(len(edges))[::-1][is_known]
    edges, counts, shares = edges[is_known], counts[is_known], shares[is_known]
    agents, is_accepted = counts.sum(axis=(1, 2)), np.arange(counts.shape[1]) > edges[:, None]

    def mean_of(by_label: list[float], histograms: Array) -> Array:
        return np.asarray((histograms[..., :2] @ by_label * is_accepted).sum(axis=1))

    profits = [-loss.false_accept, loss.false_reject]
    errors = mean_of(profits, counts) / agents - mean_of(profits, shares)
    of_one_agent = mean_of([profit**2 for profit in profits], shares) - mean_of(profits, shares) ** 2
    of_one_agent = of_one_agent + 1e-3 * loss.false_accept * loss.false_reject
    variance = of_one_agent.mean() / _MOST_TRUST + max(np.mean(errors**2 - of_one_agent / agents), 0)

    kernel = variance * np.exp(-np.abs(every_edge[:, None] - every_edge) / _LENGTH)
    precisions = np.exp(-ages / _MEMORY) * agents / of_one_agent
    tried, which = np.unique(edges, return_inverse=True)
    pooled = np.bincount(which, precisions)
    weights = np.linalg.solve(kernel[np.ix_(tried, tried)] + np.diag(1 / pooled), kernel[tried])
    means = (np.bincount(which, precisions * errors) / pooled) @ weights
    deviations = np.sqrt(np.maximum(variance - (weights * kernel[tried]).sum(axis=0), 0))
    return np.asarray(means + np.sqrt(rounds_left / _ROUNDS_FOR_A_DEVIATION) * deviations)
