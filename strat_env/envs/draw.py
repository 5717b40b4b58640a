"""Draws the histogram, not the agents: n agents, binned, are one multinomial draw from the cells' shares.

The bin that holds the threshold is drawn as two cells, so that the histogram and the error rate describe
the same sample. Its part below the threshold is an extra last column of each label.
"""

import numpy as np

from strat_env.arrays import Array

_ZERO = np.zeros(())
_TICKS = 2**44
_ROWS_THAT_REPAY_PLACING = 32


def multinomial(size: int, shares: Array, rng: np.random.Generator) -> Array:
    """One draw for each row of shares. numpy pays by the cell, so few agents are cheaper placed one by one."""
    if size > shares.shape[1] or len(shares) < _ROWS_THAT_REPAY_PLACING:
        return rng.multinomial(size, shares)
    return placed(np.full(len(shares), size), shares, rng)


def placed(sizes: Array, shares: Array, rng: np.random.Generator) -> Array:
    """Counts of agents who each land on a random tick of their row, which its cells divide by their shares."""
    starts = np.arange(len(shares)) * _TICKS
    running = shares.cumsum(axis=1)
    ends = (running / running[:, -1:] * _TICKS).astype(np.int64) + starts[:, None]
    ticks = np.sort(rng.integers(_TICKS, size=sizes.sum()) + np.repeat(starts, sizes))
    return np.bincount(ends.ravel().searchsorted(ticks, side="right"), minlength=shares.size).reshape(shares.shape)


def draw(
    below: Array, rejected: Array, cells: Array, on_edge: Array, size: int | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The sample's shares by label and cell, and those of them that are rejected, by label."""
    count, each = len(below), np.arange(len(below))
    shares = np.empty(below.shape)
    np.subtract(below[..., 1:], below[..., :-1], out=shares[..., :-1])
    shares[..., -1] = np.where(on_edge[:, None], 0, rejected - below[each, :, cells])
    np.maximum(shares, 0, out=shares)  # interpolation can leave an empty cell a shade below 0
    if size is None:
        return np.minimum(shares[..., :-1], 1), rejected
    shares[..., -1] = split = np.minimum(shares[..., -1], shares[each, :, cells])
    shares[each, :, cells] -= split
    flat = shares.reshape(count, -1)
    flat /= flat.sum(axis=1, keepdims=True)
    drawn = multinomial(size, flat, rng).reshape(below.shape) / size
    is_rejected = (np.arange(below.shape[-1]) < cells[:, None]).astype(float)
    is_rejected[:, -1] = 1
    drawn_rejected = np.einsum("nlc,nc->nl", drawn, is_rejected)
    drawn[each, :, cells] += drawn[..., -1]
    return drawn[..., :-1], drawn_rejected


class LoneDraw:
    """`draw` for one environment, where the number of array calls is what a step costs."""

    def __init__(self, bins: int, size: int | None) -> None:
        self._size, self._width = size, bins + 3
        self._ones, self._size_32 = np.ones(2 * self._width), np.array(size or 1, dtype=np.float32)
        # The cells that an observation shows, and three more as room for its last numbers.
        self._shown = np.r_[0 : bins + 2, bins + 3 : 2 * bins + 5, 0, 0, 0]

    def __call__(
        self, below: Array, rejected: list[float], cell: int, on_edge: bool, rng: np.random.Generator
    ) -> tuple[Array, float, float]:
        """An observation whose last three numbers are unset, the accepted negatives and the rejected positives."""
        size, width, running = self._size, self._width, below.ravel()
        shares = np.zeros(2 * width)
        # Flat, so the difference across the two labels lands in label 0's extra column, clipped to 0.
        np.maximum(running[1:] - running[:-1], _ZERO, out=shares[:-1])
        if size is None:
            observation = np.minimum(shares[self._shown], 1).astype(np.float32)
            return observation, max(running.item(width - 1) - rejected[0], 0.0), max(rejected[1], 0.0)
        if not on_edge:
            for at, extra, total in ((cell, width - 1, rejected[0]), (width + cell, -1, rejected[1])):
                whole, part = shares.item(at), total - running.item(at)
                shares[extra] = part = 0.0 if part < 0 else whole if part > whole else part
                shares[at] = whole - part
        shares /= self._ones.dot(shares)
        counts = rng.multinomial(size, shares)
        listed = counts.tolist()
        counts[cell] = listed[cell] + listed[width - 1]
        counts[width + cell] = listed[width + cell] + listed[-1]
        observation = counts[self._shown].astype(np.float32)
        observation /= self._size_32
        return (
            observation,
            sum(listed[cell : width - 1]) / size,
            (sum(listed[width : width + cell]) + listed[-1]) / size,
        )
