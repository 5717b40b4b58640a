"""Arrays of uniform and normal numbers from a stream, for compiled code.

Here a stream is an array that holds one counter of `streams`, which each call advances. The normal numbers come
from the ziggurat method (Marsaglia and Tsang, 2000).
"""

import math

import numpy as np

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled
from strat_env.numerics.streams import advanced, random_bits, uniform

# The density exp(−x²/2) is covered by layers of equal area. The lowest holds the tail beyond `_TAIL_START`.
_LAYERS, _TAIL_START = 256, 3.6541528853610088


def _layer_widths() -> Array:
    height = math.exp(-(_TAIL_START**2) / 2)
    area = _TAIL_START * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL_START / math.sqrt(2))
    widths = [area / height, _TAIL_START]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


# Rounded, so that the last bit of a platform's logarithm cannot change a draw.
_WIDTHS = _layer_widths().round(10)
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


@compiled
def fill_uniform(stream: Array, numbers: Array) -> None:
    """Fills an array with numbers that are strictly between 0 and 1."""
    counter = stream[0]
    for place in range(len(numbers)):
        counter = advanced(counter)
        numbers[place] = uniform(counter)
    stream[0] = counter


@compiled
def fill_normal(stream: Array, numbers: Array) -> None:
    """Fills an array with standard normal numbers."""
    counter = stream[0]
    for place in range(len(numbers)):
        counter = advanced(counter)
        bits = random_bits(counter)
        layer, number = _candidate(bits)
        numbers[place] = number if abs(number) < _WIDTHS[layer + np.uint64(1)] else _at_the_edge(bits)
    stream[0] = counter


@compiled
def _candidate(bits: np.uint64) -> tuple[np.uint64, float]:
    """Returns a random layer, and a random point across it."""
    layer = bits & np.uint64(_LAYERS - 1)
    return layer, (np.int64(bits >> np.uint64(11)) * 2.0**-52 - 1) * _WIDTHS[layer]


@compiled
def _at_the_edge(bits: np.uint64) -> float:
    """Finishes a draw whose point may lie above the density. The bits start a stream of its own."""
    counter = bits
    while True:
        layer, number = _candidate(bits)
        above = layer + np.uint64(1)
        if abs(number) < _WIDTHS[above]:
            return number
        if layer == 0:
            return math.copysign(_in_the_tail(counter), number)
        counter = advanced(counter)
        if _HEIGHTS[layer] + uniform(counter) * (_HEIGHTS[above] - _HEIGHTS[layer]) < math.exp(-number * number / 2):
            return number
        counter = advanced(counter)
        bits = random_bits(counter)


@compiled
def _in_the_tail(counter: np.uint64) -> float:
    while True:
        excess = -math.log(uniform(advanced(counter))) / _TAIL_START
        counter = advanced(advanced(counter))
        if excess * excess < -2 * math.log(uniform(counter)):
            return _TAIL_START + excess
