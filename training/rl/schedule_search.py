"""The best that three numbers can do. In round t = 0, 1, … the threshold is

    start + rise · (t mod period)

which is a constant, a ramp or a sawtooth. It never looks at an observation, so a policy that does not beat it has
learned nothing that needs one. Each race after the first starts from variations on the winner, and some newcomers.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from strat_env import checks
from strat_env.agents.protocol import THRESHOLD, Knowledge, Rules
from strat_env.training.progress import Advance
from strat_env.training.rl.policy import StoredPolicy, reading
from strat_env.training.rl.races import ScheduleRecipe, Track, random_teeth, start_and_rise, thresholds_of, variations
from strat_env.training.rl.recipe import Curve
from strat_env.training.store.fingerprints import digest
from strat_env.training.store.outputs import OutputFolder

SCHEDULE = "schedule.json"
# A small budget goes to fewer candidates, and not to fewer races.
_MOST_HALVINGS, _FEWEST_RACES = 8, 4


class Sawtooth(StoredPolicy):
    """The learner of `schedule-search`. Where each group has a threshold of its own, all follow the one schedule."""

    needs = ()
    fits = (THRESHOLD,)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with reading(folder / SCHEDULE):
            stored = json.loads((folder / SCHEDULE).read_bytes())
            self.start, self.rise = (checks.number(key, stored[key]) for key in ("start", "rise"))
            self.period = checks.count("period", stored["period"])
        self.digest = digest(stored)
        self._warn_if_changed(SCHEDULE)

    def reset(self, rules: Rules, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self._round = 0

    def act(self, observation: Any) -> float:
        return self._threshold(self._round % self.period)

    def update(self, observation: Any, reward: float) -> None:
        self._round += 1

    def recommend(self) -> float:
        return self._threshold((self.period - 1) / 2)

    def _threshold(self, position: float) -> float:
        # The file is in the score's own units, and for a learner higher is always better.
        threshold = self.start + self.rise * position
        return -threshold if self.signature["lower_is_better"] else threshold


class ScheduleSearch(ScheduleRecipe):
    """The training of `schedule-search`."""

    method = "the best constant, ramp or sawtooth"
    default_steps = 1_000_000

    @classmethod
    def load(cls, folder: Path) -> Sawtooth:
        return Sawtooth(folder)

    def train_into(self, folder: OutputFolder, advance: Advance, *, checkpoints: bool) -> Curve:
        task, horizon = self.environment, self.environment.horizon
        costs = {halvings: halvings * 2**halvings * horizon for halvings in range(1, _MOST_HALVINGS + 1)}
        halvings = max((count for count, cost in costs.items() if _FEWEST_RACES * cost <= self.steps), default=1)
        track = Track(self, 2**halvings)
        best, curve = np.array([0.5, 0, 1]), [{"steps": 0, "mean_reward": math.nan}]
        for race in range(self.steps // costs[halvings]):
            varied = variations(best, track.size * 3 // 4 if race else 1, horizon, track.rng)
            teeth = np.vstack([varied, random_teeth(track.size - len(varied), horizon, track.rng)])
            teeth[:, 0] = teeth[:, 0].clip(0, 1)
            winner, reward = track.race(thresholds_of(teeth, horizon))
            best = teeth[winner]
            curve.append({"steps": track.steps, "mean_reward": reward})
            advance(costs[halvings])
        track.envs.close()
        start, rise = start_and_rise(best)
        stored = {
            "start": float(task.mirrored(task.rules.range[0] + task.rules.width * start)),
            "rise": float(task.mirrored(task.rules.width * rise)),
            "period": int(best[2]),
        }
        folder.write_json(SCHEDULE, stored)
        return curve
