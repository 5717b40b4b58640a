"""From a part's recorded steps to each episode's scores.

What a learner *earned* is the reward without its sampling noise where that is known, and otherwise the reward as
paid. Rounds after an early end earn nothing, so its mean over the horizon orders learners as their returns do.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from strat_env.agents.tasks import Task
from strat_env.arrays import Array
from strat_env.training.store.parts import EXPECTED, REWARD, Part

EARNED, SHORTFALL, SCORE_GAIN = "earned", "shortfall", "score_gain"
# The scores in episodes.csv and summary.csv. The budgets' columns stand between the two sets.
RISK_SCORES = (
    "mean_risk",
    "mean_regret",
    "final_threshold",
    "final_regret",
    "mean_burden",
    "mean_spent",
    "mean_wasted",
)
REWARD_SCORES = ("mean_reward", EXPECTED, "reference_reward", SHORTFALL)
SCORES = (*RISK_SCORES, *REWARD_SCORES)


def mean_where_known(values: Array, axis: int = -1) -> Array:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


@dataclass(frozen=True)
class Scored:
    """A part, beside the reference's part for the same seeds if the task has one. Columns are (episodes, rounds).

    `is_exact` says whether every episode of the cell has expected rewards, since all learners go by one measure.
    """

    part: Part
    is_exact: bool
    reference: "Scored | None" = None

    @property
    def seeds(self) -> list[int]:
        return [episode["seed"] for episode in self.part.episodes]

    @property
    def keys(self) -> list[str]:
        """The columns of steps.csv."""
        return step_keys(self.part, self.reference is not None)

    def _recorded(self, key: str) -> Array:
        return self.part.column(key) if key in self.part.keys else np.full(self.part.steps.shape[:2], np.nan)

    def column(self, key: str) -> Array:
        """Returns a figure of each step. Where info has no regret, as in a world with a future, it is the shortfall."""
        return self.shortfall if key == "regret" and key not in self.part.keys else self._recorded(key)

    def finding(self, key: str) -> Array:
        holds = self.is_exact or key not in _OF_OUR_REWARD
        return np.array([episode.get(key) if holds else None for episode in self.part.episodes], dtype=float)

    @cached_property
    def played(self) -> Array:
        return ~np.isnan(self._recorded(REWARD))

    @cached_property
    def earned(self) -> Array:
        return np.nan_to_num(self._recorded(EXPECTED if self.is_exact else REWARD))

    @cached_property
    def shortfall(self) -> Array:
        """What the reference earned, less what the learner did."""
        if self.reference is None:
            return np.where(self.is_exact, self._recorded("regret"), np.nan)
        theirs: dict[int, Any] = dict(zip(self.reference.seeds, self.reference.earned, strict=True))
        return np.array([theirs.get(seed, np.nan) - own for seed, own in zip(self.seeds, self.earned, strict=True)])

    def score_gains(self, task: Task) -> dict[str, Array]:
        """Returns how far the mean true score, and each group's, has improved on the base, if decisions change it."""
        return {
            SCORE_GAIN + key.removeprefix(_SCORE): task.mirrored(
                self.column(key) - self.finding(f"base_{key}")[:, None]
            )
            for key in self.keys
            if key.partition("/")[0] == _SCORE and f"base_{key}" in self.part.episodes[0]
        }

    @cached_property
    def scores(self) -> dict[str, Array]:
        found = {f"mean_{key}": mean_where_known(self.column(key)) for key in _MEANS}
        earned, shortfall = self.earned.mean(axis=1), self.shortfall.mean(axis=1)
        final_regret = self.finding("final_regret")
        return found | {
            "final_threshold": self.finding("final_threshold"),
            "final_regret": np.where(np.isnan(final_regret), earned + shortfall - self.finding("held"), final_regret),
            "oracle_queries": self.finding("oracle_queries"),
            EXPECTED: np.where(self.is_exact, mean_where_known(self._recorded(EXPECTED)), np.nan),
            "reference_reward": earned + shortfall,
            SHORTFALL: shortfall,
            EARNED: earned,
        }


# Findings that say nothing of a reward that a user's code has changed.
_OF_OUR_REWARD = ("held", "bound")
_SCORE = "mean_score"
_MEANS = ("risk", "regret", "burden", "spent", "wasted", REWARD)


def has_expected_rewards(part: Part) -> bool:
    return not part.episodes or np.array_equal(np.isnan(part.column(EXPECTED)), np.isnan(part.column(REWARD)))


def step_keys(part: Part, has_reference: bool) -> list[str]:
    keys = [key for key in part.keys if key != EXPECTED]
    return [*keys, "regret"] if has_reference and keys and "regret" not in keys else keys
