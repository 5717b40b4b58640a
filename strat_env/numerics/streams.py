"""The random numbers of every sample, for compiled code. They are the same on every processor.

They are SplitMix64's (Steele, Lea and Flood, 2014): a stream is one uint64 counter, and a number is its hash. So
it stays in a register, where a numpy bit generator costs a call for every number. A loop reads

    counter = advanced(counter)
    lot = uniform(counter)
"""

import numpy as np

from strat_env.numerics.compiled import compiled

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR, _SECOND_FACTOR = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def stream_from(generator: np.random.Generator) -> int:
    """Returns a counter to start from. It leaves the generator as it was, so that a seed draws the same worlds."""
    bit_generator = generator.bit_generator
    state = bit_generator.state
    counter = int(bit_generator.random_raw())
    bit_generator.state = state
    return counter


@compiled
def advanced(counter: np.uint64) -> np.uint64:
    """Returns the counter of the stream's next number."""
    return counter + _STRIDE


@compiled
def random_bits(counter: np.uint64) -> np.uint64:
    """Returns 64 random bits. They also serve as the counter of a new, independent stream."""
    bits = (counter ^ (counter >> np.uint64(30))) * _FIRST_FACTOR
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_FACTOR
    return bits ^ (bits >> np.uint64(31))


@compiled
def uniform(counter: np.uint64) -> float:
    """Returns a number strictly between 0 and 1."""
    return float((np.int64(random_bits(counter) >> np.uint64(12)) + 0.5) * 2.0**-52)
