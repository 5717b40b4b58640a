"""Lets a learner of single thresholds play where each group has its own."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from strat_env.agents.protocol import Knowledge, Rules
from strat_env.arrays import Array

_AFTER_THE_SHARES = 3  # the last action, the cost and the progress


class OneForEachGroup:
    """Each copy sees its group as if it were everybody, and is paid the reward of the whole sample."""

    def __init__(self, learner: Any) -> None:
        self._learner, self.needs = learner, learner.needs

    def reset(self, rules: Rules, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self._rules, self._knowledge, self._rng = rules, knowledge, rng
        self._copies: list[Any] = []

    def _start(self, observation: Array) -> None:
        """Makes the copies. The groups' sample sizes are not known before the first observation."""
        rules, count = self._rules, len(self._rules.groups)
        sizes = observation.reshape(count, -1)[:, :-_AFTER_THE_SHARES].sum(axis=1)
        self._blocks = np.zeros((count, len(observation) // count), observation.dtype)
        self._blocks[:, :-_AFTER_THE_SHARES] = 1 / (self._blocks.shape[1] - _AFTER_THE_SHARES)
        told = self._knowledge.groups or [self._knowledge] * count
        for size, knowledge, rng in zip(sizes.tolist(), told, self._rng.spawn(count), strict=True):
            sample_size = rules.sample_size and max(1, round(rules.sample_size * size))
            self._copies.append(deepcopy(self._learner))
            self._copies[-1].reset(replace(rules, groups=(), sample_size=sample_size), knowledge, rng)

    def _split(self, observation: Array) -> Array:
        """Returns each group's own observation. An empty group shows its last histogram again, or an even one."""
        blocks = observation.reshape(self._blocks.shape).copy()
        shares = blocks[:, :-_AFTER_THE_SHARES]
        sizes = shares.sum(axis=1, keepdims=True)
        shares[:] = np.divide(shares, sizes, out=self._blocks[:, :-_AFTER_THE_SHARES].copy(), where=sizes > 0)
        self._blocks = blocks
        return blocks

    def act(self, observation: Array) -> list[Any]:
        if not self._copies:
            self._start(observation)
        return [learner.act(block) for learner, block in zip(self._copies, self._split(observation), strict=True)]

    def update(self, observation: Array, reward: float) -> None:
        for learner, block in zip(self._copies, self._split(observation), strict=True):
            learner.update(block, reward)

    def recommend(self) -> list[Any]:
        return [learner.recommend() for learner in self._copies]
