"""The normal distribution in one and two dimensions."""

import numpy as np
from scipy.special import ndtr, owens_t

from strat_env.arrays import Array

# A normal variable is further than this many deviations above its mean with probability 4e-11.
TAIL = 6.5
# Cuts, in deviations, between which an eight-point rule integrates a normal density or its integral.
CUTS = np.linspace(-TAIL, TAIL, 8)


def density(z: Array) -> Array:
    return np.exp(-0.5 * z * z) * 0.3989422804014327


def joint_below(h: Array, k: Array, correlation: Array) -> Array:
    """P(X < h, Y < k) for standard normal X and Y, through Owen's T function."""
    # The formula divides by h and by k, and is continuous across 0.
    h, k = np.where(np.abs(h) < 1e-100, 1e-100, h), np.where(np.abs(k) < 1e-100, 1e-100, k)
    spread = np.sqrt(np.maximum(1 - correlation * correlation, 1e-30))
    return (
        0.5 * (ndtr(h) + ndtr(k) - (h * k < 0))
        - owens_t(h, (k / h - correlation) / spread)
        - owens_t(k, (h / k - correlation) / spread)
    )
