"""What runs in a worker. It gets all that it needs in its arguments, and writes nothing that lasts."""

import tempfile
import traceback
import uuid
import warnings
from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from strat_env.agents import Episode, run_episode
from strat_env.arrays import Array
from strat_env.training.plan.plugins import import_user_module
from strat_env.training.plan.tasks import Task
from strat_env.training.run.repeatable import repeatable, seed_global_generators
from strat_env.training.store.parts import EXPECTED, REWARD, Part

# A key of info that has the name of one of our columns is recorded with "info." before it.
_OUR_COLUMNS = ("env", "learner", "seed", "step", "training_seed", REWARD, EXPECTED)


class PickledOnce:
    """A value that is pickled once, and unpickled once in each worker, so that its tables are built once."""

    def __init__(self, value: Any, plugins: Sequence[str]) -> None:
        self._value, self._plugins = value, tuple(plugins)
        self._key, self._packed = uuid.uuid4().hex, b""

    def __getstate__(self) -> dict[str, Any]:
        self._packed = self._packed or cloudpickle.dumps(self._value)
        return vars(self) | {"_value": None}

    def open(self) -> Any:
        return _unpacked(self) if self._value is None else self._value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PickledOnce) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@lru_cache(maxsize=8)
def _unpacked(once: PickledOnce) -> Any:
    for plugin in once._plugins:
        import_user_module(plugin)
    return cloudpickle.loads(once._packed)


def failure(seed: int | None, error: BaseException) -> dict[str, Any]:
    return {
        "seed": seed,
        "error": f"{type(error).__name__}: {error}",
        "traceback": "".join(traceback.format_exception(error)),
    }


def play(tag: Any, where: PickledOnce, who: PickledOnce, seeds: Sequence[int]) -> tuple[Any, bytes, bool]:
    """The part, and whether every episode of it finished."""
    task: Task = where.open()
    learner = who.open()
    env = task.make_for(learner)
    columns, episodes, failures, snapshots = [], [], [], {}
    with repeatable(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        for seed in seeds:
            seed_global_generators(seed)
            try:
                episode = run_episode(env, deepcopy(learner), seed)
            except (Exception, SystemExit) as error:
                failures.append(failure(seed, error))
                continue
            columns.append(_columns(episode))
            scored = ("final_threshold", "final_regret", "oracle_queries")
            episodes.append({"seed": seed} | {key: getattr(episode, key) for key in scored} | episode.findings)
            if seed == seeds[0]:
                snapshots = {number: task.arena.histogram(seen) for number, seen in episode.observations.items()}
    keys = list(dict.fromkeys(key for one in columns for key in one))
    # An episode may lack a key, or end early.
    steps = np.full((len(columns), task.horizon, len(keys)), np.nan)
    for row, one in zip(steps, columns, strict=True):
        row[: len(one[REWARD]), [keys.index(key) for key in one]] = np.column_stack(list(one.values()))
    histograms = {number: shares for number, shares in snapshots.items() if shares is not None}
    part = Part(
        keys=keys,
        steps=steps,
        episodes=episodes,
        failures=failures,
        warnings=sorted({str(one.message) for one in caught if one.category is UserWarning}),
        training_steps=int(getattr(learner, "training_steps", None) or 0),
        histograms=np.array(list(histograms.values())),
        histogram_rounds=list(histograms),
    )
    return tag, part.to_bytes(), not failures


def _columns(episode: Episode) -> dict[str, Array]:
    def recorded(key: str) -> str:
        return f"info.{key}" if key in _OUR_COLUMNS or key.startswith(("param.", "info.")) else key

    info = {recorded(key): values for key, values in episode.steps.items()}
    return info | {REWARD: episode.rewards, EXPECTED: episode.expected_rewards}


def train(tag: Any, recipe: PickledOnce, progress: bool) -> tuple[Any, dict[str, bytes], dict[str, Any] | None]:
    """The files of the policy's folder, or the failure."""
    with tempfile.TemporaryDirectory() as scratch, repeatable():
        try:
            recipe.open().train(Path(scratch), progress=progress, checkpoints=False)
        except Exception as error:
            return tag, {}, failure(None, error)
        return (
            tag,
            {path.name: path.read_bytes() for path in Path(scratch).iterdir() if path.name[0] != "."},
            None,
        )
