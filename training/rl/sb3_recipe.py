"""The recipe of Stable-Baselines3's algorithms, with their hyperparameters."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from gymnasium.spaces import Box, Dict, Discrete

from strat_env import checks, limits
from strat_env.agents.catalogue import tuned_values
from strat_env.agents.protocol import LINEAR, THRESHOLD
from strat_env.agents.tasks import Refused, Task
from strat_env.training import rl
from strat_env.training.extras import from_extra
from strat_env.training.progress import Advance
from strat_env.training.repeatable import repeatable
from strat_env.training.rl.algorithms import OWN_KEYS, algorithm_class
from strat_env.training.rl.network import TrainedPolicy
from strat_env.training.rl.policy import StoredPolicy
from strat_env.training.rl.recipe import Curve, Recipe
from strat_env.training.store.outputs import OutputFolder

# The other algorithms take any actions.
_ACTIONS = {"dqn": ("discrete", Discrete), "sac": ("continuous", Box), "td3": ("continuous", Box)}
_NOT_SETTABLE = ("self", "policy", "env", "seed", "verbose", "tensorboard_log", "action_noise", "_init_setup_model")
_MOST_STACKED = 100
_LEAST_COUNTS = {"learning_starts": 0, "gradient_steps": -1, "sde_sample_freq": -1}


class Sb3Recipe(Recipe):
    """The training of one of Stable-Baselines3's algorithms."""

    method = "Stable-Baselines3 (the rl extra)"
    normalises_observations: ClassVar[bool] = True
    # A budget counts the environment's rounds, of which a step of the algorithm may take several.
    rounds_a_step: ClassVar[int] = 1

    @classmethod
    def tuned(cls, task: Task, algorithm: str, steps: int | None, seed: int, overrides: Mapping[str, Any]) -> Self:
        parameters = inspect.signature(algorithm_class(algorithm).__init__).parameters
        values = tuned_values("strat_env.training.rl", "hyperparameters.toml", algorithm, task.tuned_as)
        known = [*OWN_KEYS, *(name for name in parameters if name not in _NOT_SETTABLE)]
        checks.keys(f"hyperparameter of {algorithm}:", overrides, known)
        default_steps = values.pop("steps")
        values |= {key: _checked(key, value, parameters.get(key)) for key, value in overrides.items()}
        return cls(_playable(task, algorithm), algorithm, default_steps if steps is None else steps, seed, values)

    @classmethod
    def kinds(cls, algorithm: str) -> tuple[str, ...]:
        return (THRESHOLD,) if algorithm == "dqn" else (THRESHOLD, LINEAR)

    @property
    def policy(self) -> Any:
        """The class of the policy, or Stable-Baselines3's name for it."""
        return "MlpLstmPolicy" if self.algorithm == "recurrent-ppo" else "MlpPolicy"

    def wrapped(self, envs: Any) -> Any:
        """Returns the environments with the observations that the policy reads."""
        stacked = self.hyperparameters.get("n_stack", 1)
        stack = from_extra("stable_baselines3.common.vec_env:VecFrameStack", "rl", self.algorithm)
        return stack(envs, stacked) if stacked > 1 else envs

    def check(self) -> None:
        with repeatable():
            rl.models.make_model(self)

    def train_into(self, folder: OutputFolder, advance: Advance, *, checkpoints: bool) -> Curve:
        curve: Curve = rl.run.train_into(self, folder, advance, checkpoints=checkpoints)
        return curve

    @classmethod
    def load(cls, folder: Path) -> StoredPolicy:
        return TrainedPolicy(folder)


def _checked(key: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """Checks an override. Stable-Baselines3 takes most on trust, and would fail only once training is under way."""
    default, annotation = (parameter.default, str(parameter.annotation)) if parameter else (None, "")
    if key in ("decay_learning_rate", "normalize_reward", "centre_reward") or isinstance(default, bool):
        return checks.boolean(key, value)
    if key == "net_arch" and not isinstance(value, dict):
        if not isinstance(value, list | tuple):
            raise ValueError(f"net_arch must be a list of layer sizes, such as [64, 64], not {value!r}")
        return [checks.count("a layer of net_arch", size) for size in value]
    if key.endswith("_kwargs") and not isinstance(value, dict):
        raise ValueError(f"{key} must be a table of keywords, not {value!r}")
    if key == "n_envs":
        return checks.count(key, value, limit=limits.ENVIRONMENTS)
    if key == "n_stack":
        return checks.count(key, value, limit=_MOST_STACKED)
    is_count = type(default) is int and "float" not in annotation and not isinstance(value, list | tuple)
    if is_count or key == "lstm_hidden_size":
        return checks.count(key, value, at_least=_LEAST_COUNTS.get(key, 1))
    if key == "log_std_init":
        return checks.number(key, value)
    is_optional_number = default is None and "float" in annotation and value is not None
    if key == "noise_std" or is_optional_number or ("float" in annotation and type(default) in (int, float)):
        return checks.number(key, value, at_least=0, at_most=1 if key in ("gamma", "gae_lambda", "tau") else None)
    return value


def _playable(task: Task, algorithm: str) -> Task:
    """Returns the task with the kind of actions and observations that the algorithm takes."""
    actions, space = _ACTIONS.get(algorithm, (None, object))
    playable = task.for_policy(actions)
    env = playable.env
    if not isinstance(env.action_space, space):
        raise Refused(
            algorithm, f"{algorithm} takes only {actions} actions, of a {space.__name__}, not {env.action_space}"
        )
    if isinstance(env.action_space, Box) and not env.action_space.is_bounded():
        raise Refused(algorithm, "it takes only bounded actions, and clips them itself: leave out ClipAction")
    if isinstance(env.observation_space, Dict):
        raise Refused(algorithm, "it takes only flat observations")
    return playable
