"""Penalised maximum likelihood for a base population and a mixture of responses, from histograms.

Lengths are shares of the range. Each label's log density is a cubic spline, whose third differences are
penalised as far as the data allow (Fellner-Schall): it tends to a normal density if that fits, and
otherwise follows the data. Behaviour is four numbers: log reach, log sigma and two logits of the shares.
"""

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import block_diag
from scipy.special import ndtr, softmax

from strat_env.arrays import Array
from strat_env.model.loss import Loss

# True features live on these cells, which reach past the range because agents move in from there.
_CELL, _MARGIN = 1 / 128, 0.25
_STARTS = np.arange(-_MARGIN, 1 + _MARGIN, _CELL)
_CENTRES = _STARTS + _CELL / 2
_SPLINES = BSpline.design_matrix(_CENTRES, -_MARGIN + np.arange(-3, 40) / 24, 3).toarray()
# Two more columns let the density drop at the ends of the range, as that of a bounded score does.
_BASIS = np.column_stack([_SPLINES, _CENTRES < 0, _CENTRES > 1])
_SIZE = _BASIS.shape[1]
_DIFFERENCES = np.diff(np.eye(_SIZE)[:-2], 3, axis=0)
_ROUGHNESS = _DIFFERENCES.T @ _DIFFERENCES
_RIDGE = np.diag(np.append(np.full(_SIZE - 2, 1e-7), [0.2, 0.2]))
_VAGUE = 0.4 * np.eye(4)
_FLOOR = 1e-7


def _cells_below(points: Array) -> Array:
    return np.clip((points[..., None] - _STARTS) / _CELL, 0, 1)


def _moved_by_rational(deployed: Array, evaluated: Array, reach: float) -> Array:
    """The share of each cell that moves from below `evaluated` to it or above."""
    able = np.maximum(_cells_below(evaluated) - _cells_below(deployed - reach), 0)
    return able * (evaluated <= deployed + 1e-6)[..., None]


def _moved_by_noisy(deployed: Array, evaluated: Array, reach: float, sigma: float) -> Array:
    affordable = ndtr((_CENTRES + reach - deployed[..., None]) / sigma)
    return _cells_below(evaluated) * np.maximum(affordable - ndtr((evaluated - deployed) / sigma)[..., None], 0)


def _to_histogram(below_edges: Array, whole: Array | float = 0.0) -> Array:
    """From shares below the edges, on axis 1, to shares by cell."""
    shape = (len(below_edges), 1, *below_edges.shape[2:])
    return np.diff(below_edges, axis=1, prepend=np.zeros(shape), append=np.broadcast_to(whole, shape))


class ResponseFit:
    def __init__(self, edges: Array, base_counts: Array, unit: float) -> None:
        self._edges = edges
        # The base sample counts as the response to a threshold so low that nobody moves.
        self._counts = {-10.0: base_counts}
        self._prior = np.append(np.zeros(2 * _SIZE), [np.log(unit), np.log(unit / 3), 0, 0])
        self._smoothing = np.array([100.0, 100.0])
        self._parameters = np.concatenate([*map(self._normal_start, base_counts), self._prior[-4:]])
        self._improve(12)

    def _normal_start(self, counts: Array) -> Array:
        points = np.concatenate([[-0.03], (self._edges[1:] + self._edges[:-1]) / 2, [1.03]])
        counts = counts + 0.01 / len(counts)
        mean = np.average(points, weights=counts)
        variance = 2 * np.average((points - mean) ** 2, weights=counts) + _CELL**2
        log_density = -((_CENTRES - mean) ** 2) / (2 * variance)
        log_density += np.log(counts.sum() / self._counts[-10.0].sum() / np.exp(log_density).sum())
        return np.append(np.linalg.lstsq(_SPLINES, log_density)[0], [0, 0])

    def add(self, deployed: float, counts: Array) -> None:
        self._counts[deployed] = self._counts.get(deployed, 0) + counts

    def refit(self, search: bool) -> None:
        if search:
            found = np.append(self._parameters[:-4], self._search())
            self._parameters = min(self._parameters, found, key=self._objective)
        self._improve(6 if search else 3)

    def base_risk(self, thresholds: Array, loss: Loss) -> Array:
        masses = _masses(self._parameters)
        return loss.risk(_cells_below(thresholds) @ masses, masses.sum(axis=0))

    def risk(self, thresholds: Array, loss: Loss) -> Array:
        masses = _masses(self._parameters)
        reach, sigma, shares = _behaviour(self._parameters)
        moved = shares[1] * _moved_by_rational(thresholds, thresholds, reach)
        moved += shares[2] * _moved_by_noisy(thresholds, thresholds, reach, sigma)
        return loss.risk((_cells_below(thresholds) - moved) @ masses, masses.sum(axis=0))

    def _data(self) -> tuple[Array, Array, Array]:
        """Thresholds as a column; counts by threshold, cell and label; and each threshold's total."""
        counts = np.array(list(self._counts.values())).swapaxes(1, 2)
        return np.array(list(self._counts))[:, None], counts, counts.sum(axis=(1, 2), keepdims=True)

    def _predict(self, parameters: Array, masses: Array | None = None) -> Array:
        """Shares by threshold, cell and label. It is linear in the masses, so it serves their Jacobian too."""
        deployed, (reach, sigma, shares) = self._data()[0], _behaviour(parameters)
        masses = _masses(parameters) if masses is None else masses
        moved = shares[1] * _moved_by_rational(deployed, self._edges, reach)
        moved += shares[2] * _moved_by_noisy(deployed, self._edges, reach, sigma)
        return _to_histogram((_cells_below(self._edges) - moved) @ masses, masses.sum(axis=0))

    def _penalty(self) -> Array:
        return np.asarray(block_diag(*(weight * _ROUGHNESS + _RIDGE for weight in self._smoothing), _VAGUE))

    def _objective(self, parameters: Array) -> float:
        _, counts, totals = self._data()
        expected = totals * (np.maximum(self._predict(parameters), 0) + _FLOOR)
        offset = parameters - self._prior
        return float((expected - counts * np.log(expected)).sum() + offset @ self._penalty() @ offset / 2)

    def _search(self) -> Array:
        """The best behaviour on a grid of reach and sigma, with the shares by expectation-maximisation."""
        deployed, counts, _ = self._data()
        masses = _masses(self._parameters)
        base = _to_histogram((_cells_below(self._edges) @ masses)[None], masses.sum(axis=0))
        grid, by_type = [], []
        for reach in np.exp(self._prior[-4]) * np.geomspace(0.1, 4, 20):
            rational = base - _to_histogram(_moved_by_rational(deployed, self._edges, reach) @ masses)
            for sigma in np.exp(self._prior[-3]) * np.geomspace(0.15, 4, 5):
                noisy = base - _to_histogram(_moved_by_noisy(deployed, self._edges, reach, sigma) @ masses)
                grid.append(np.log([reach, sigma]))
                by_type.append(
                    [np.broadcast_to(one, counts.shape)[1:][counts[1:] > 0] for one in (base, rational, noisy)]
                )
        chances, seen = np.maximum(by_type, 0) + _FLOOR, counts[1:][counts[1:] > 0]
        shares = np.full((len(grid), 1, 3), 1 / 3)
        for _ in range(25):
            shares *= (seen / (shares @ chances)) @ chances.swapaxes(1, 2) / seen.sum()
        best = np.argmax(np.log(shares @ chances)[:, 0] @ seen)
        logits = np.log(shares[best, 0] + 0.01)
        return np.append(grid[best], logits[1:] - logits[0])

    def _improve(self, rounds: int) -> None:
        """Fisher scoring, with the step halved until it helps."""
        _, counts, totals = self._data()
        for _ in range(rounds):
            start, masses = self._parameters, _masses(self._parameters)
            by_basis = self._predict(start, (masses[:, :, None] * _BASIS[:, None]).reshape(len(masses), -1))
            by_basis = by_basis.reshape(*counts.shape, _SIZE)
            predicted = by_basis[..., :-2].sum(axis=-1)  # the splines sum to 1
            jacobian = np.zeros((*counts.shape, len(start)))
            jacobian[:, :, 0, :_SIZE], jacobian[:, :, 1, _SIZE:-4] = by_basis[:, :, 0], by_basis[:, :, 1]
            for index in range(-4, 0):
                nudged = start + 1e-4 * (np.arange(-len(start), 0) == index)
                jacobian[..., index] = (self._predict(nudged) - predicted) / 1e-4
            predicted = np.maximum(predicted, 0) + _FLOOR
            jacobian, penalty = jacobian.reshape(-1, len(start)), self._penalty()
            # Where agents turn up that the model hardly expects, the observed curvature is the larger.
            weights = np.maximum(totals / predicted, counts / predicted**2).reshape(-1, 1)
            covariance = np.linalg.inv(jacobian.T @ (weights * jacobian) + penalty + 1e-6 * np.eye(len(start)))
            step = covariance @ ((counts / predicted - totals).ravel() @ jacobian - penalty @ (start - self._prior))
            step /= max(1, np.abs(step[-4:]).max())
            before, gain = self._objective(start), 0.0
            for length in 0.5 ** np.arange(6):
                gain = before - self._objective(start + length * step)
                if gain > 0:
                    self._parameters = start + length * step
                    break
            change = self._adapt_smoothing(covariance)
            if gain < 0.05 and change < 0.3:
                return

    def _adapt_smoothing(self, covariance: Array) -> float:
        before = self._smoothing.copy()
        for label, weight in enumerate(before):
            own = slice(label * _SIZE, (label + 1) * _SIZE)
            freedom = len(_DIFFERENCES) - weight * np.sum(covariance[own, own] * _ROUGHNESS)
            roughness = np.sum((_DIFFERENCES @ self._parameters[own]) ** 2)
            self._smoothing[label] = np.clip(max(freedom, 1e-3) / (roughness + 1e-12), weight / 10, weight * 10)
        self._smoothing = np.clip(self._smoothing, 0.01, 1e5)
        return float(np.abs(np.log(self._smoothing / before)).max())


def _masses(parameters: Array) -> Array:
    """By cell and label."""
    return np.exp(np.clip(_BASIS @ parameters[:-4].reshape(2, _SIZE).T, -60, 3))


def _behaviour(parameters: Array) -> tuple[float, float, Array]:
    """Reach, sigma, and the shares of non-strategic, rational and noisy agents."""
    return np.exp(parameters[-4]), np.exp(parameters[-3]), softmax(np.append(0, parameters[-2:]))
