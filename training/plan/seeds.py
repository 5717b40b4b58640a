"""Evaluation and training draw from separate streams, and adjacent seeds share nothing."""

from typing import NamedTuple

import numpy as np

_EVALUATION, _TRAINING = range(2)


class TrainingSeeds(NamedTuple):
    """The seeds of a training. Those of episodes are above 2**62, where no evaluation episode's seed is."""

    algorithm: int
    episodes: int
    curve: int


def episode_seeds(seed: int, count: int) -> list[int]:
    """Returns seeds for `env.reset(seed=...)`. They have 48 bits, so that a spreadsheet keeps every digit."""
    words = np.random.SeedSequence(seed, spawn_key=(_EVALUATION,)).generate_state(count, np.uint64)
    return [int(word >> 16) for word in words]


def seeds_for_training(seed: int) -> TrainingSeeds:
    words = np.random.SeedSequence(seed, spawn_key=(_TRAINING,)).generate_state(3, np.uint64).tolist()
    return TrainingSeeds(algorithm=words[0] >> 33, episodes=(words[1] >> 3) + 2**62, curve=(words[2] >> 3) + 2**62)
