"""The seeds of the episodes that learners are scored on. Training has a stream of its own, in `rl.seeds`."""

import numpy as np

_EVALUATION_STREAM = 0


def episode_seeds(seed: int, count: int) -> list[int]:
    """Returns seeds for `env.reset(seed=...)`. They have 48 bits, so that a spreadsheet keeps every digit."""
    words = np.random.SeedSequence(seed, spawn_key=(_EVALUATION_STREAM,)).generate_state(count, np.uint64)
    return [int(word >> 16) for word in words]
