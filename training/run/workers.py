"""What runs in a worker. It gets all that it needs in its arguments, and writes nothing that lasts."""

import tempfile
import traceback
import warnings
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from strat_env.agents import Episode, run_episode
from strat_env.agents.protocol import learner_seed
from strat_env.agents.tasks import Task
from strat_env.arrays import Array
from strat_env.training.repeatable import ONE_AT_A_TIME, repeatable, seed_global_generators
from strat_env.training.run.parcels import Parcel
from strat_env.training.run.training import run_recipe
from strat_env.training.store.parts import EXPECTED, REWARD, Part
from strat_env.training.store.sources import late_files

# A key of info that has the name of one of our columns is recorded with "info." before it.
_OUR_COLUMNS = ("env", "learner", "seed", "step", "training_seed", REWARD, EXPECTED)
_SCORES = ("final_threshold", "final_regret", "oracle_queries")


def _failure(seed: int | None, error: BaseException) -> dict[str, Any]:
    return {
        "seed": seed,
        "error": f"{type(error).__name__}: {error}",
        "traceback": "".join(traceback.format_exception(error)),
    }


def play(name: str, where: Parcel, who: Parcel, seeds: Sequence[int]) -> tuple[str, Part]:
    """Plays a learner on these episodes of a task, and returns the part with the name that it was given."""
    with ONE_AT_A_TIME:
        task, learner = where.open(), who.open()
        with repeatable():
            part = play_episodes(task, learner, seeds)
        if where.code.has_users_code or who.code.has_users_code:
            part.late_files.update(late_files.beyond([*where.code.sources.values(), *who.code.sources.values()]))
    return name, part


def play_episodes(task: Task, learner: Any, seeds: Sequence[int]) -> Part:
    env = task.for_learner(learner).make()
    columns, episodes, failures = [], [], []
    histograms: dict[int, Array] = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        for seed in seeds:
            seed_global_generators(learner_seed(seed, "global generators"))
            try:
                episode = run_episode(env, deepcopy(learner), seed)
            except (Exception, SystemExit) as error:
                failures.append(_failure(seed, error))
                continue
            columns.append(_columns(episode))
            episodes.append({"seed": seed} | {key: getattr(episode, key) for key in _SCORES} | episode.findings)
            if seed == seeds[0]:
                histograms = _histograms(task, episode)
    keys = list(dict.fromkeys(key for figures in columns for key in figures))
    steps = np.full((len(columns), task.horizon, len(keys)), np.nan)  # an episode may lack a key, or end early
    for rounds, figures in zip(steps, columns, strict=True):
        for key, values in figures.items():
            rounds[: len(values), keys.index(key)] = values
    return Part(
        keys=keys,
        steps=steps,
        episodes=episodes,
        failures=failures,
        warnings=sorted({str(warning.message) for warning in caught if warning.category is UserWarning}),
        training_steps=int(getattr(learner, "training_steps", None) or 0),
        histograms=np.array(list(histograms.values())),
        histogram_rounds=list(histograms),
    )


def _histograms(task: Task, episode: Episode) -> dict[int, Array]:
    by_round = {number: task.histogram(observation) for number, observation in episode.observations.items()}
    return {number: shares for number, shares in by_round.items() if shares is not None}


def _columns(episode: Episode) -> dict[str, Array]:
    def column_for(key: str) -> str:
        return f"info.{key}" if key in _OUR_COLUMNS or key.startswith(("param.", "info.")) else key

    from_info = {column_for(key): values for key, values in episode.steps.items()}
    return from_info | {REWARD: episode.rewards, EXPECTED: episode.expected_rewards}


def train(name: str, recipe: Parcel, progress: bool) -> tuple[str, dict[str, bytes], dict[str, Any] | None]:
    """Trains a policy, and returns the name that it was given, the files of its folder, and any failure."""
    with tempfile.TemporaryDirectory() as scratch, repeatable():
        try:
            run_recipe(recipe.open(), recipe.code, Path(scratch), progress=progress, command=None, checkpoints=False)
        except Exception as error:
            return name, {}, _failure(None, error)
        return name, read_policy_files(Path(scratch)), None


def read_policy_files(folder: Path) -> dict[str, bytes]:
    """Returns the content of a policy's files by name, without its checkpoints, its ledger and its lock."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name[0] != "."}
