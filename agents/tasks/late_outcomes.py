"""Lets a learner that expects each outcome at once play where outcomes come late."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from strat_env.agents.protocol import Knowledge, Rules
from strat_env.arrays import Array

_ROUNDING = 1e-7  # of shares in float32


class WaitsForOutcomes:
    """Holds each of the learner's decisions until its outcome has come, so that d + 1 rounds are one of the learner's.

    To accept everybody is a costly way to see labels, and one round of it is enough. So after such a round it waits
    at the middle of the range.
    """

    def __init__(self, learner: Any) -> None:
        self._learner, self.needs = learner, learner.needs

    def reset(self, rules: Rules, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self._rules, self._round, self._wait = rules, 0, rules.outcome_delay + 1
        prompt = replace(rules, outcome_delay=0, horizon=math.ceil(rules.horizon / self._wait))
        self._learner.reset(prompt, knowledge, rng)

    def act(self, observation: Array) -> Any:
        if self._round == 0:
            self._outcome = observation
        if self._round % self._wait == 0:
            self._decision = self._learner.act(self._outcome)
            return self._decision
        return np.where(np.less_equal(self._decision, self._rules.range[0]), np.mean(self._rules.range), self._decision)

    def update(self, observation: Array, reward: float) -> None:
        if self._round % self._wait == 0:
            self._reports = observation
        self._round += 1
        # The last round's reward also pays all that is outstanding, so it is no one decision's.
        if self._round % self._wait == 0 and self._round < self._rules.horizon:
            self._outcome = self._joined(self._reports, observation)
            self._learner.update(self._outcome, reward)

    def recommend(self) -> Any:
        return self._learner.recommend()

    def _joined(self, reports: Array, labels: Array) -> Array:
        """Returns a round's observation as it would be without a delay, from its reports and its late labels."""
        then, now = self._rules.view(reports), self._rules.view(labels)
        rejected = then.unlabelled - now.negatives - now.positives
        rejected[rejected < _ROUNDING] = 0
        scalars = np.stack([then.last_action, now.last_cost, now.progress], axis=-1)
        return np.concatenate([now.negatives, now.positives, rejected, scalars], axis=-1, dtype=np.float32).ravel()
