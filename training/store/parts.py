"""A part is a few episodes of one entrant. It is the unit of parallel work and of finished work."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from strat_env.arrays import Array

# The columns of a round's reward, as it was paid and without its sampling noise.
REWARD, EXPECTED = "reward", "expected_reward"


@dataclass(frozen=True)
class Part:
    """What a few episodes gave.

    Attributes:
        keys: The names of the figures of a round.
        steps: Those figures, by finished episode, round and key.
        episodes: For each finished episode its seed, final_threshold, final_regret, oracle_queries and any linear rule.
        failures: For each episode that did not finish, the seed, the error and its traceback.
        warnings: The messages that the learner and the environment gave.
        training_steps: How long the learner had been trained.
        histograms: The reports of the first episode, by snapshot and cell.
        histogram_rounds: The round of each snapshot.
        late_files: The digests of users' files that ran although no import statement names them, by path.
    """

    keys: list[str] = field(default_factory=list)
    steps: Array = field(default_factory=lambda: np.empty(0))
    episodes: list[dict[str, Any]] = field(default_factory=list)
    failures: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    training_steps: int = 0
    histograms: Array = field(default_factory=lambda: np.empty(0))
    histogram_rounds: list[int] = field(default_factory=list)
    late_files: dict[str, str | None] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        rest = json.dumps({key: value for key, value in vars(self).items() if key not in ("steps", "histograms")})
        stream = io.BytesIO()
        np.savez(stream, steps=self.steps, histograms=self.histograms, rest=np.frombuffer(rest.encode(), np.uint8))
        return stream.getvalue()

    @classmethod
    def read(cls, source: Path | IO[bytes]) -> Self:
        with np.load(source) as stored:
            return cls(steps=stored["steps"], histograms=stored["histograms"], **json.loads(stored["rest"].tobytes()))

    def column(self, key: str) -> Array:
        """Returns one figure, by finished episode and round."""
        return self.steps[:, :, self.keys.index(key)]
