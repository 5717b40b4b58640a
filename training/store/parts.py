"""A part: a few episodes of one entrant. Parts are the unit of parallel work and of finished work."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from strat_env.arrays import Array

# The columns of a round's reward, as it was paid and without its sampling noise.
REWARD, EXPECTED = "reward", "expected_reward"


@dataclass(frozen=True)
class Part:
    """steps: (finished episodes, rounds, keys of info).
    episodes: for each of those its seed, final_threshold, final_regret, oracle_queries and any linear rule.
    failures: the seed, the error and its traceback, for each episode that did not finish.
    histograms: of the first episode, (snapshots, cells), with the rounds that they are from."""

    keys: list[str]
    steps: Array
    episodes: list[dict[str, Any]]
    failures: list[dict[str, Any]]
    warnings: list[str]
    training_steps: int
    histograms: Array
    histogram_rounds: list[int]

    @classmethod
    def unplayed(cls, failures: list[dict[str, Any]]) -> "Part":
        empty = np.empty(0)
        return cls(
            keys=[],
            steps=empty,
            episodes=[],
            failures=failures,
            warnings=[],
            training_steps=0,
            histograms=empty,
            histogram_rounds=[],
        )

    def to_bytes(self) -> bytes:
        arrays = {"steps": self.steps, "histograms": self.histograms}
        rest = json.dumps({key: value for key, value in vars(self).items() if key not in arrays})
        stream = io.BytesIO()
        np.savez(stream, steps=self.steps, histograms=self.histograms, rest=np.frombuffer(rest.encode(), np.uint8))
        return stream.getvalue()

    @classmethod
    def read(cls, source: Path | IO[bytes]) -> "Part":
        with np.load(source) as stored:
            return cls(steps=stored["steps"], histograms=stored["histograms"], **json.loads(stored["rest"].tobytes()))

    def column(self, key: str) -> Array:
        return self.steps[:, :, self.keys.index(key)]
