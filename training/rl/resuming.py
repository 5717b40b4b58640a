"""The state from which an interrupted training goes on.

The environments are stored as the actions that they were given: with the recipe's seed, those decide their state.
"""

import io
import pickle
import random
import warnings
from typing import Any

import cloudpickle
import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from strat_env.arrays import Array
from strat_env.training.rl.models import make_model
from strat_env.training.rl.policy import RESUME
from strat_env.training.rl.recipe import Curve
from strat_env.training.rl.sb3_recipe import Sb3Recipe
from strat_env.training.store.outputs import OutputFolder
from strat_env.training.store.sources import are_unchanged, late_files


class _Recorded(VecEnvWrapper):
    """A wrapper that remembers every action since its reset."""

    def __init__(self, envs: VecEnv) -> None:
        super().__init__(envs)
        self.actions_taken: list[Array] = []

    def reset(self) -> Any:
        self.actions_taken = []
        return self.venv.reset()

    def step_async(self, actions: Array) -> None:
        self.actions_taken.append(np.array(actions))
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        return self.venv.step_wait()


def zipped(model: Any) -> bytes:
    stream = io.BytesIO()
    model.save(stream)
    return stream.getvalue()


def save(model: Any, curve: Curve, folder: OutputFolder) -> None:
    normaliser = model.get_vec_normalize_env()
    state = {
        "model": zipped(model),
        "replay_buffer": getattr(model, "replay_buffer", None),
        "lstm_states": getattr(model, "_last_lstm_states", None),  # loading a model zeroes them
        "normaliser": normaliser,  # it leaves out the environments that it wraps
        "returns": normaliser.returns,
        "actions": np.array(normaliser.venv.actions_taken),
        "curve": curve,
        "late_files": late_files.beyond(()),
        # Stable-Baselines3 draws from all of these.
        "generators": (random.getstate(), np.random.get_state(), torch.get_rng_state()),  # noqa: NPY002
    }
    with folder.open(RESUME) as stream:
        cloudpickle.dump(state, stream)


def model_so_far(recipe: Sb3Recipe, folder: OutputFolder) -> tuple[Any, Curve]:
    """Returns the model and the learning curve at the last checkpoint, or else at the start."""
    path = folder.path / RESUME
    if path.exists():
        try:
            if folder.has_changed(RESUME):
                raise ValueError("it is not as it was written")
            with path.open("rb") as stream:
                return _restored(_new_model(recipe), pickle.load(stream))
        except Exception as error:  # a damaged pickle can raise anything
            warnings.warn(f"{path} is damaged or outdated ({error!s:.100}), so training starts again", stacklevel=2)
    return _new_model(recipe), []


def _new_model(recipe: Sb3Recipe) -> Any:
    model = make_model(recipe)
    normaliser = model.get_vec_normalize_env()
    normaliser.venv = _Recorded(normaliser.venv)
    return model


def _restored(new: Any, state: dict[str, Any]) -> tuple[Any, Curve]:
    if not are_unchanged(state["late_files"]):
        raise ValueError("a file of yours has changed since")
    envs, normaliser = new.get_vec_normalize_env().venv, state["normaliser"]
    observations = envs.reset()
    for actions in state["actions"]:
        observations, *_ = envs.step(actions)
    normaliser.set_venv(envs)
    # The schedule is ours, so it is the recipe's and not the file's.
    unstored = {"seed": None, "learning_rate": new.learning_rate, "lr_schedule": None}
    # Where a user's environment does not repeat itself, the episodes that were under way give way to new ones.
    repeats = np.array_equal(observations, normaliser.old_obs)
    model = type(new).load(
        io.BytesIO(state["model"]), normaliser, device="cpu", force_reset=not repeats, custom_objects=unstored
    )
    if state["replay_buffer"] is not None:
        model.replay_buffer = state["replay_buffer"]
    if repeats:
        normaliser.returns = state["returns"]
        if state["lstm_states"] is not None:
            model._last_lstm_states = state["lstm_states"]
    python_state, numpy_state, torch_state = state["generators"]
    random.setstate(python_state)
    np.random.set_state(numpy_state)  # noqa: NPY002
    torch.set_rng_state(torch_state)
    return model, state["curve"]
