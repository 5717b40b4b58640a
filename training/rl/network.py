"""The learner in a folder of Stable-Baselines3's. Its files hold pickles: load only your own."""

import io
import pickle
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from strat_env.agents.policies import PolicyLearner
from strat_env.agents.protocol import Knowledge, Rules
from strat_env.training.repeatable import repeatable
from strat_env.training.rl.algorithms import algorithm_class
from strat_env.training.rl.policy import StoredPolicy, reading
from strat_env.training.store.fingerprints import digest

MODEL, NORMALISER = "model.zip", "normalizer.pkl"


class StoredNetwork:
    """A model and its normaliser. It carries the files' bytes, so that a worker without this disk can load them."""

    def __init__(self, folder: Path, algorithm: str) -> None:
        self._algorithm, self._folder = algorithm, folder
        try:
            self._model_file = (folder / MODEL).read_bytes()
            self._normaliser_file = (folder / NORMALISER).read_bytes()
        except OSError as error:
            raise ValueError(f"{folder} is not a whole policy: {error.filename} cannot be read.") from None
        self.digest = digest(self._model_file + self._normaliser_file)

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        algorithm = algorithm_class(self._algorithm)
        # Nothing is trained here, so neither the seed nor a buffer is wanted.
        unneeded = {"seed": None, "buffer_size": 1, "learning_rate": 0.0, "lr_schedule": None}
        with repeatable(), reading(self._folder / MODEL):  # loading draws from the global generators
            model = algorithm.load(io.BytesIO(self._model_file), device="cpu", custom_objects=unneeded)
        with reading(self._folder / NORMALISER):
            normaliser = pickle.loads(self._normaliser_file)
            normaliser.normalize_obs(np.zeros(model.observation_space.shape))
        return model, normaliser

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "loaded"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _ = self.loaded  # now, so that torch is there when an episode limits its threads

    def __deepcopy__(self, memo: dict[int, Any]) -> "StoredNetwork":
        return self  # it is only ever read, and each episode copies its learner


class TrainedPolicy(StoredPolicy, PolicyLearner):
    """A network that acts without exploring, on observations that are normalised as at the end of its training."""

    observation = "summary"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.network, self.function = StoredNetwork(folder, self.name), self._action
        self.digest = self.network.digest
        _ = self.network.loaded  # a damaged file is refused now, not in the first episode
        self._warn_if_changed(MODEL, NORMALISER)

    def reset(self, rules: Any, knowledge: Knowledge, rng: np.random.Generator) -> None:
        if isinstance(rules, Rules):  # its actions mean what they meant in training
            rules = replace(rules, actions=self.recipe["env"]["actions"])
        super().reset(rules, knowledge, rng)
        model, _ = self.network.loaded
        self.function, self._memory = self._action, None
        self._stack = np.zeros(model.observation_space.shape, np.float32)

    def _action(self, observation: Any) -> Any:
        model, normaliser = self.network.loaded
        # As VecFrameStack does: the newest last, and zeros before the first. Without `n_stack` it holds just one.
        self._stack = np.concatenate([self._stack[..., np.shape(observation)[-1] :], observation], axis=-1)
        episode_start = np.array([self._memory is None])
        action, self._memory = model.predict(
            normaliser.normalize_obs(self._stack), self._memory, episode_start, deterministic=True
        )
        return action
