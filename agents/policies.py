"""Between learners and the policies of RL libraries, in both directions."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Dict

from strat_env import checks
from strat_env.agents.protocol import Knowledge, Learner, learner_seed
from strat_env.agents.tasks import task_for
from strat_env.arrays import Array


class PolicyLearner:
    """Deploys what a trained policy says. Its recommendation is the last thing that it deployed."""

    needs = ()

    def __init__(
        self, function: Callable[[Any], Any], name: str, training_steps: int | None, training_seed: int | None
    ) -> None:
        self.function, self.name = function, name
        self.training_steps, self.training_seed = training_steps, training_seed

    def reset(self, rules: Any, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self._rules = rules

    def act(self, observation: Any) -> Any:
        self._decision = self._rules.decision_for(self.function(observation))
        return self._decision

    def update(self, observation: Any, reward: float) -> None:
        """It learned before the episode."""

    def recommend(self) -> Any:
        return self._decision

    def __deepcopy__(self, memo: Any) -> "PolicyLearner":
        return copy(self)  # each episode gets a copy of the learner, and all can share the network


def from_policy(
    function: Callable[[Any], Any], name: str, training_steps: int | None = None, training_seed: int | None = None
) -> Learner:
    """Returns a learner from any function from an observation to an action of the environment.

    All episodes share the function, in no fixed order, so it must carry nothing from one to the next.
    Policies with one name and different training seeds count as one learner in a comparison. On the benchmark,
    `training_steps` decides the track: 0 is `untrained`, more is `trained`, and None is `undeclared`.
    """
    if not callable(function):
        raise ValueError(f"from_policy needs a function from an observation to an action, not {function!r}")
    seed = None if training_seed is None else checks.count("training_seed", training_seed, at_least=0)
    steps = None if training_steps is None else checks.count("training_steps", training_steps, at_least=0)
    return PolicyLearner(function, str(name), steps, seed)


class LearnerPolicy:
    """Gives a learner without needs the `predict` that Stable-Baselines3's `evaluate_policy` calls.

    `env` is a Gymnasium environment like those that will be played. `predict` is not told the reward, so
    the learner gets minus the observation's cost, which leaves out any `burden_weight`.
    """

    def __init__(self, learner: Learner, env: Any, seed: int = 0) -> None:
        if isinstance(env.observation_space, Dict):
            raise ValueError('a learner can act as a policy only on flat observations, not with observation="sample"')
        task = task_for(env)
        task.require_learner(learner)
        if not task.keeps_layout:
            raise ValueError(
                "a learner acts as a policy by the observation's cost and progress, which a wrapper has moved"
            )
        if learner.needs:
            raise ValueError(f"only a learner without needs can act as a policy; this one needs {list(learner.needs)}")
        self._learner, self._rules = task.seated(learner), task.rules
        self._rng = np.random.default_rng(learner_seed(seed))

    def predict(
        self,
        observation: Array,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = True,
    ) -> tuple[Array, Any]:
        """Returns the actions and the state, which holds a copy of the learner for each environment."""
        batch = np.atleast_2d(observation)
        learners = state or [deepcopy(self._learner) for _ in batch]
        actions = []
        for learner, seen in zip(learners, batch, strict=True):
            cost, progress = seen[-2:]  # every kind of environment ends its observation with these
            if not state or progress == 0:
                learner.reset(self._rules, Knowledge(), self._rng.spawn(1)[0])
            else:
                learner.update(seen, -float(cost))
            actions.append(self._rules.action_for(learner.act(seen)))
        return np.array(actions if np.ndim(observation) > 1 else actions[0]), learners
