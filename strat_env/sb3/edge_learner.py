"""The learner that plays a model whose policy is an `EdgePolicy`."""

from copy import copy
from typing import Any, Self

from strat_env.agents.memory_learner import EdgePolicyLearner


class EdgeLearner(EdgePolicyLearner):
    """Lets a trained model compete, on any range and number of bins. It deploys the likeliest edge.

    Learners with one name and different training seeds count as one in a comparison.
    """

    def __init__(self, model: Any, name: str = "edge-policy", training_seed: int | None = None) -> None:
        self._model, self.name = model, name
        self.training_steps, self.training_seed = model.num_timesteps * self.held_rounds, training_seed

    @property
    def model(self) -> Any:
        return self._model

    def __deepcopy__(self, memo: Any) -> Self:
        return copy(self)  # each episode gets a copy of the learner, and all can share the model
