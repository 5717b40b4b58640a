"""The seeds of a training, which shares no episode with an evaluation."""

from typing import NamedTuple

import numpy as np

_TRAINING_STREAM = 1


class TrainingSeeds(NamedTuple):
    """The seeds of the algorithm, its episodes and its curve's. The last two are above any evaluation's, at 2**62."""

    algorithm: int
    episodes: int
    curve: int


def seeds_for_training(seed: int) -> TrainingSeeds:
    words = np.random.SeedSequence(seed, spawn_key=(_TRAINING_STREAM,)).generate_state(3, np.uint64).tolist()
    return TrainingSeeds(algorithm=words[0] >> 33, episodes=(words[1] >> 3) + 2**62, curve=(words[2] >> 3) + 2**62)
