"""One training run of Stable-Baselines3's: its learning curve and its checkpoints."""

import math
import pickle
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from strat_env.training.progress import Advance
from strat_env.training.repeatable import repeatable
from strat_env.training.rl import resuming
from strat_env.training.rl.models import make_envs
from strat_env.training.rl.network import MODEL, NORMALISER
from strat_env.training.rl.policy import CHECKPOINTS
from strat_env.training.rl.recipe import Curve
from strat_env.training.rl.sb3_recipe import Sb3Recipe
from strat_env.training.rl.seeds import seeds_for_training
from strat_env.training.store.outputs import OutputFolder

_CURVE_POINTS, _POINTS_PER_CHECKPOINT = 20, 2
_CURVE_EPISODES, _LONGEST_CURVE_EPISODE = 8, 1000


def train_into(recipe: Sb3Recipe, folder: OutputFolder, advance: Advance, *, checkpoints: bool) -> Curve:
    """Trains, or goes on from a checkpoint. Either way it ends with the same policy."""
    with repeatable():
        model, curve = resuming.model_so_far(recipe, folder)
        writes_board = checkpoints and find_spec("tensorboard")
        model.set_logger(
            Logger(None, [TensorBoardOutputFormat(str(folder.path / "tensorboard"))] if writes_board else [])
        )
        checkpoint = (lambda: _checkpoint(model, curve, folder)) if checkpoints else None
        watcher = _Watcher(recipe, curve, advance, checkpoint)
        advance(model.num_timesteps * recipe.rounds_a_step)
        steps_left = math.ceil(recipe.steps / recipe.rounds_a_step) - model.num_timesteps
        model.learn(steps_left, callback=watcher, reset_num_timesteps=not model.num_timesteps)
        if not watcher.is_measured():
            watcher.measure()
        model.logger.close()
    _save_policy(model, folder)
    return curve


class _Watcher(BaseCallback):
    """A callback that measures the learning curve and saves checkpoints. The algorithm never sees what it measures."""

    def __init__(
        self, recipe: Sb3Recipe, curve: Curve, advance: Advance, checkpoint: Callable[[], None] | None
    ) -> None:
        super().__init__()
        self._recipe, self._curve, self._advance, self._checkpoint = recipe, curve, advance, checkpoint
        self._envs = make_envs(recipe, _CURVE_EPISODES)

    @property
    def _rounds(self) -> int:
        return self.model.num_timesteps * self._recipe.rounds_a_step

    def _on_step(self) -> bool:
        overshoot = max(self._rounds - self._recipe.steps, 0)  # a rollout may run past the budget
        self._advance(max(self.training_env.num_envs * self._recipe.rounds_a_step - overshoot, 0))
        return True

    def _on_rollout_start(self) -> None:
        # Between rollouts the last update is done, so the state can be saved whole.
        model: Any = self.model
        if self.is_measured() or self._rounds < len(self._curve) * self._recipe.steps / _CURVE_POINTS:
            return
        self.measure()
        if model.num_timesteps == 0 or len(self._curve) % _POINTS_PER_CHECKPOINT == 0:
            return
        if self._checkpoint:
            self._checkpoint()
        if model.use_sde:
            # A run that goes on from here begins by drawing its exploration noise, so this one draws it again too.
            getattr(model, "actor", model.policy).reset_noise(self.training_env.num_envs)

    def is_measured(self) -> bool:
        """Tells whether the curve has a point for the policy as it is now."""
        return bool(self._curve) and self._curve[-1]["steps"] == self._rounds

    def measure(self) -> None:
        """Adds a point to the curve, from the same few episodes every time, played without exploration."""
        model: Any = self.model
        normaliser = model.get_vec_normalize_env()
        self._envs.seed(seeds_for_training(self._recipe.seed).curve)
        observations: Any = self._envs.reset()
        memory, rounds = None, []
        held = self._recipe.rounds_a_step
        for _ in range(math.ceil(min(self._recipe.environment.horizon, _LONGEST_CURVE_EPISODE) / held)):
            actions, memory = model.predict(normaliser.normalize_obs(observations), memory, deterministic=True)
            observations, rewards, _, infos = self._envs.step(actions)
            rounds += [info | {"reward": reward / held} for info, reward in zip(infos, rewards.tolist(), strict=True)]
        point: dict[str, float] = {"steps": self._rounds}
        for key in ("risk", "regret", "reward"):
            values = [figures[key] for figures in rounds if key in figures]
            if values:
                point[f"mean_{key}"] = float(np.mean(values))
                self.logger.record(f"eval/mean_{key}", point[f"mean_{key}"])
        self._curve.append(point)
        self.logger.dump(self._rounds)


def _save_policy(model: Any, folder: OutputFolder, within: str = "") -> None:
    folder.write(within + MODEL, resuming.zipped(model))
    folder.write(within + NORMALISER, pickle.dumps(model.get_vec_normalize_env()))


def _checkpoint(model: Any, curve: Curve, folder: OutputFolder) -> None:
    _save_policy(model, folder, f"{CHECKPOINTS}/{curve[-1]['steps']}/")
    folder.write_table("curve.csv", curve, list(curve[-1]))
    resuming.save(model, curve, folder)
