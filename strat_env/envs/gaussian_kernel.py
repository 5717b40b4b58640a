"""The kernel for environments that each have a normal population of their own, for one episode only."""

import numpy as np
from scipy.special import ndtr

from strat_env.arrays import Array
from strat_env.envs.axis import Axis
from strat_env.envs.kernel import Rows, empty_the_gap
from strat_env.model.curves import BASE, RATIONAL_BASE, RATIONAL_SPENT, UNABLE, column_count
from strat_env.model.game import BURDEN, SPENT, WASTED
from strat_env.model.gaussian import Gaussians
from strat_env.numerics.quadrature import gauss_legendre

_NODES, _WEIGHTS = gauss_legendre(4)
# Up to this many sigmas or deviations in a bin, four nodes integrate it to 2e-6.
_WIDEST_BIN = 1.5
_BLOCK_CELLS = 16_384


class GaussianKernel:
    """A bivariate normal probability at every edge would cost many times the draw. But the noisy agents
    who cross t are F(t)·[Φ((t + r − θ)/σ) − Φ((t − θ)/σ)] − I(t), with I′(t) = φ_σ(t + r − θ)·F(t) −
    φ_σ(t − θ)·F(t − r). So I is summed bin by bin, from values of F that are kept from the reset.
    """

    def __init__(self, count: int, axis: Axis, lagged: bool) -> None:
        self.populations = Gaussians.placeholders(count)
        self._edges, self._columns = axis.edges, column_count(lagged)
        self._bin_width = (axis.high - axis.low) / axis.bins
        self._nodes = axis.edges[:-1] + self._bin_width * _NODES[:, None]
        self._base = np.zeros((count, 2, axis.bins + 3))
        self._integrands = np.zeros((count, 2, 2, *self._nodes.shape))

    def assign(self, rows: Array, populations: Gaussians) -> None:
        self.populations[rows] = populations
        self._base[rows, :, 1:] = populations.base(np.append(self._edges, np.inf))
        nodes, shape = self._nodes.ravel(), (len(rows), 2, *self._nodes.shape)
        scale = self._bin_width * _WEIGHTS[:, None] / (np.sqrt(2 * np.pi) * populations.sigma[..., None])
        self._integrands[rows, :, 0] = scale * populations.base(nodes).reshape(shape)
        self._integrands[rows, :, 1] = -scale * populations.base(nodes - populations.reach).reshape(shape)

    def base(self, rows: Rows) -> Array:
        return self._base[rows]

    def snap(self, rows: Rows, thresholds: Array, on_edge: Array) -> Array:
        return thresholds

    def deploy(self, rows: Rows, thresholds: Array, cells: Array) -> tuple[Array, Array]:
        own, base, deployed = self.populations[rows], self._base[rows], thresholds[:, None, None]
        rational, noisy = own.rational[:, 0], own.noisy[:, 0]
        evaluated = np.concatenate([deployed, np.full_like(deployed, self._edges[0])], axis=2)
        crossing, wasted = own.noisy_effect(deployed, evaluated)
        here, unable = own.base(deployed)[..., 0], own.base(deployed - own.reach)[..., 0]
        rational_spent = (rational * own.spent(deployed, 0.0))[:, 0]

        columns = np.empty((len(thresholds), column_count(lagged=True)))
        columns[:, :2] = here - rational * (here - unable) - noisy * crossing[..., 0]
        columns[:, BURDEN] = own.burden(deployed)[:, 0]
        columns[:, SPENT] = rational_spent + (noisy * own.spent(deployed, own.sigma))[:, 0]
        columns[:, WASTED] = noisy[:, 0] * wasted[:, 0]
        columns[:, UNABLE], columns[:, RATIONAL_SPENT] = rational * unable, rational_spent
        columns[:, BASE], columns[:, RATIONAL_BASE] = here, rational * here

        below = base.copy()
        below[..., 1:-1] -= own.noisy * self._crossing_edges(rows, own, deployed, crossing[..., 1:])
        empty_the_gap(below, own.rational * base, columns[:, UNABLE], cells)
        return below, columns[:, None, : self._columns]

    def _crossing_edges(self, rows: Rows, own: Gaussians, deployed: Array, at_first_edge: Array) -> Array:
        offsets = np.concatenate([own.reach - deployed, -deployed], axis=1)
        window = ndtr((self._edges + offsets) / own.sigma)
        crossing = self._base[rows, :, 1:-1] * (window[:, :1] - window[:, 1:])
        running = np.empty_like(crossing)
        running[..., :1] = crossing[..., :1] - at_first_edge
        integrands, size = self._integrands[rows], max(1, _BLOCK_CELLS // len(self._edges))
        for start in range(0, len(deployed), size):  # in blocks that stay in the cache
            block = slice(start, start + size)
            bell = np.square(self._nodes + offsets[block, :, :, None])
            bell *= -0.5 / own.sigma[block, None] ** 2
            np.exp(np.maximum(bell, -40, out=bell), out=bell)  # exp is slow where it underflows
            np.einsum("nkqb,nlkqb->nlb", bell, integrands[block], out=running[block, :, 1:])
        crossing -= running.cumsum(axis=-1)
        finest = np.minimum(own.sigma[:, 0, 0], own.deviation.min(axis=(1, 2)))
        sharp = np.flatnonzero(self._bin_width > _WIDEST_BIN * finest)
        if len(sharp):
            crossing[sharp] = own[sharp].noisy_effect(deployed[sharp], self._edges)[0]
        return crossing

    def displaced(self, rows: Rows, deployed: Array, weights: Array, evaluated: Array) -> Array | float:
        own = self.populations[rows]
        crossing, paid = own.noisy_effect(deployed[:, None], evaluated[:, None, None])
        by_past = np.concatenate([crossing, paid[:, None]], axis=1) * own.noisy
        return (by_past * weights[:, None]).sum(axis=-1)[:, None]
