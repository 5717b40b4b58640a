"""The base of the learners whose network reads a `Memory` of the episode."""

from typing import Any, ClassVar

import numpy as np

from strat_env.agents.memory import HOLD, Memory, price_of
from strat_env.agents.protocol import THRESHOLD, Knowledge, Rules
from strat_env.arrays import Array


class MemoryLearner:
    """Deploys the edge that a network ranks first. The weights stay as they are, and only their inputs learn."""

    needs: ClassVar[tuple[str, ...]] = ()
    fits: ClassVar[tuple[str, ...]] = (THRESHOLD,)
    single_threshold: ClassVar[bool] = True
    # The network is asked once in so many rounds.
    held_rounds = 1
    accepted_only = False

    def reset(self, rules: Rules, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self._rules = rules
        self._thresholds: list[float] = []

    def act(self, observation: Array) -> float:
        if not self._thresholds:
            first, prices = np.asarray(observation)[None], np.array([price_of(self._rules)])
            self._memory = Memory(self._rules, first, prices, self.accepted_only)
            self._choose()
        return self._thresholds[-1]

    def update(self, observation: Array, reward: float) -> None:
        self._memory.add(self._places, np.asarray(observation)[None])
        self._choose()

    def recommend(self) -> float:
        """Returns the median threshold of the later half of the rounds so far."""
        if not self._thresholds:
            raise ValueError("the learner has seen nothing yet: call act() before recommend()")
        return float(np.quantile(self._thresholds[len(self._thresholds) // 2 :], 0.5, method="lower"))

    def _choose(self) -> None:
        is_due = len(self._thresholds) % self.held_rounds == 0
        self._places = self._best_places(self._memory) if is_due else np.array([HOLD])
        edges, _ = self._memory.window()
        self._thresholds.append(float(self._rules.edges[edges[0, self._places[0]]]))

    def _best_places(self, memory: Memory) -> Array:
        """Returns the place of the window that the network prefers, for each episode in the memory."""
        raise NotImplementedError


class EdgePolicyLearner(MemoryLearner):
    """Plays a Stable-Baselines3 model whose policy is `strat_env.sb3.EdgePolicy`. A subclass has the `model`."""

    # The effect of a single round is lost in the noise of its sample.
    held_rounds = 5
    # So a policy that was trained where they are hidden can play where they are not.
    accepted_only = True

    @property
    def model(self) -> Any:
        raise NotImplementedError

    def _best_places(self, memory: Memory) -> Array:
        places: Array = self.model.predict(memory.flat_inputs(), deterministic=True)[0]
        return places
