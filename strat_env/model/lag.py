"""Lag, as weights over past decisions (Brown, Hod and Kalemaj, 2022; Ray et al., 2022).

In each round a share δ of the agents, the adaptation rate, turns to the decision that was just made. So the share
that follows the decision of k rounds ago is δ·(1 − δ)ᵏ, and the rest have not yet heard of any.
"""

import math

import numpy as np

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled

# A decision that fewer agents than this still follow is forgotten.
FORGOTTEN = 1e-7


def rounds_remembered(rate: float, horizon: int) -> int:
    """Returns how many of the latest decisions have a weight worth keeping."""
    return 1 if rate == 1 else math.ceil(min(horizon, math.log(FORGOTTEN) / math.log1p(-rate)))


def weights_by_age(rate: float, rounds: int) -> Array:
    """Returns the share of agents who follow the decision of 0, 1, … rounds ago."""
    return rate * (1 - rate) ** np.arange(rounds)


def unaware_shares(rate: float, rounds: int) -> Array:
    """Returns, for each round, the share of agents who have not yet followed any decision."""
    return (1 - rate) ** np.arange(1, rounds + 1)


@compiled
def adapt(weights: Array, slot: int, rate: float) -> None:
    """Turns a share `rate` of the agents to the decision in `slot`, which is an edge or a place in a ring."""
    for other in range(len(weights)):
        # A weight near underflow would slow down every sum.
        weights[other] = (1 - rate) * weights[other] if weights[other] > 1e-30 else 0.0
    weights[slot] += rate


@compiled
def lagged(standing: float, fresh: float, rate: float) -> float:
    """Returns a mean over the agents, after a share `rate` of them has gone from the standing value to a fresh one."""
    return rate * fresh + (1 - rate) * standing
