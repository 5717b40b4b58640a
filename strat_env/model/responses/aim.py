"""Where agents aim: at the threshold plus a margin plus a normal error, θ + margin + σ·η.

An agent moves to its aim if that is upward and its cost can afford it. A rational agent has no margin and no error.
Thresholds, the lattice, linear rules and the estimators all ask this module. An *offset* is an aim less θ.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from strat_env.arrays import Array, floats
from strat_env.numerics import normal
from strat_env.numerics.compiled import compiled
from strat_env.numerics.quadrature import gauss_legendre

_NODES, _WEIGHTS = gauss_legendre(32)


@dataclass(frozen=True)
class Aim:
    """The law of an agent's offset, over arrays. Compiled code hands its numbers to the functions below."""

    moves: bool = True
    sigma: float = 0.0
    margin: float = 0.0

    @property
    def is_exact(self) -> bool:
        """Says whether agents land on the threshold itself, which leaves an atom there and a gap below."""
        return self.moves and not self.sigma and not self.margin

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest offset that matter."""
        return aim_span(self.sigma, self.margin)

    @property
    def cuts(self) -> Array:
        """The offsets between which a quadrature panel integrates `cdf` or `density`."""
        return self.margin + self.sigma * normal.CUTS

    def cdf(self, offsets: ArrayLike) -> Array:
        """Returns the chance of aiming below each offset."""
        past = floats(offsets) - self.margin
        return floats(ndtr(past / self.sigma) if self.sigma else past > 0)

    def density(self, offsets: ArrayLike) -> Array:
        """Returns the derivative of `cdf`, for a sigma above 0."""
        return floats(aim_density(floats(offsets), self.sigma, self.margin))

    def jacobian(self, offsets: ArrayLike) -> tuple[Array, Array]:
        """Returns the derivatives of `cdf` by sigma and by the margin, for a sigma above 0."""
        density = self.density(offsets)
        return -density * (floats(offsets) - self.margin) / self.sigma, -density

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draws an offset for each of so many agents."""
        return floats(aim_offset(rng.standard_normal(count), self.sigma, self.margin))


@compiled
def aim_offset(error: Array, sigma: float, margin: float) -> Array:
    """Returns the offset of an agent with this standard normal error, or of an array of them."""
    return margin + sigma * error


@compiled
def aim_span(sigma: float, margin: float) -> tuple[float, float]:
    """Returns the lowest and the highest offset that matter."""
    return margin - normal.TAIL * sigma, margin + normal.TAIL * sigma


@compiled
def aim_cdf(offset: float, sigma: float, margin: float) -> float:
    """Returns the chance of aiming below an offset."""
    if sigma == 0:
        return 1.0 if offset > margin else 0.0
    return normal.cdf((offset - margin) / sigma)


@compiled
def aim_density(offset: Array, sigma: float, margin: float) -> Array:
    """Returns the density at an offset, or at an array of them, for a sigma above 0."""
    return normal.density((offset - margin) / sigma) / sigma


@compiled
def move_moment(centre: float, sigma: float, low: float, high: float, power: float) -> float:
    """Returns E[m ** power; low < m ≤ high] for an intended move m ~ N(centre, sigma²), with 0 ≤ low ≤ high.

    For one agent the centre is its distance to the threshold plus its margin. For a normal population it is the mean
    of that, and the variance of the scores adds to sigma².
    """
    if sigma == 0:
        return float(centre**power) if low < centre <= high else 0.0
    start, end = (low - centre) / sigma, (high - centre) / sigma
    if start > normal.TAIL or end < -normal.TAIL or low == high:
        return 0.0
    if power == 0:
        return normal.cdf(end) - normal.cdf(start)
    if power == 1 or power == 2:
        mass, at_start, at_end = normal.cdf(end) - normal.cdf(start), normal.density(start), normal.density(end)
        first = centre * mass + sigma * (at_start - at_end)
        edges = low * at_start - (high * at_end if at_end > 0 else 0.0)
        return float(first if power == 1 else centre * first + sigma * (sigma * mass + edges))
    # The rule runs over the root of the length, in which a power such as 0.5 is smooth enough at 0.
    bottom = math.sqrt(max(centre - normal.TAIL * sigma, low))
    top = math.sqrt(min(centre + normal.TAIL * sigma, high))
    total = 0.0
    for node in range(len(_NODES)):
        root = bottom + (top - bottom) * _NODES[node]
        total += 2 * root ** (2 * power + 1) * normal.density((root * root - centre) / sigma) * _WEIGHTS[node]
    return total * (top - bottom) / sigma
