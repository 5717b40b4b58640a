"""The array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Shapes and dtypes are documented where they matter: numpy's own annotations cannot follow them.
Array: TypeAlias = NDArray[Any]


def floats(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=np.float64)


def flatten(*values: ArrayLike) -> tuple[tuple[int, ...], list[Array]]:
    """Returns the common shape of some arrays, and each of them broadcast to it and made one-dimensional."""
    broadcast = np.broadcast_arrays(*map(floats, values))
    return broadcast[0].shape, [array.ravel() for array in broadcast]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """Returns a share of a whole, which is 0 where the whole is empty."""
    top, bottom = np.broadcast_arrays(floats(numerator), floats(denominator))
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)
