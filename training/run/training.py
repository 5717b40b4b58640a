"""Trains a baseline into a folder."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from strat_env.decision.cautions import warn_of
from strat_env.model.scenario_files import scenario_text
from strat_env.training.plan.tasks import task_of
from strat_env.training.progress import progress_bar
from strat_env.training.rl.policy import CHECKPOINTS, FINISHED, RESUME
from strat_env.training.rl.recipe import Recipe
from strat_env.training.rl.trainers import load_or_warn, load_policy, recipe_for
from strat_env.training.run.curve import curve_picture
from strat_env.training.store import folders
from strat_env.training.store.fingerprints import Fingerprint
from strat_env.training.store.outputs import SETTINGS, OutputFolder
from strat_env.training.store.sources import are_unchanged, late_files

_NOT_NEEDED = "The finished policy does not need it."
_SCENARIO, _CURVE, _CURVE_PICTURE = "scenario.toml", "curve.csv", "curve.png"


def train(
    env: str,
    algorithm: str,
    *,
    out: str | Path,
    steps: int | None = None,
    seed: int = 0,
    keywords: Mapping[str, Any] | None = None,
    hyperparameters: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Any:
    """Trains a policy into the folder `out`, and returns it as a learner.

    If `out` holds the start of this same run, training goes on from there.
    """
    late_files.watch()
    recipe = recipe_for(task_of(env, keywords), algorithm, steps, seed, hyperparameters or {})
    train_or_resume(recipe, Path(out), progress=progress)
    return load_policy(out)


def train_or_resume(
    recipe: Recipe, folder: Path, *, progress: bool, command: str | None = None, plugins: Sequence[str] = ()
) -> None:
    """Finishes the recipe's policy in a folder of the user's, which may hold all or part of it already."""
    code = recipe.fingerprint(plugins)
    recipe.check()  # so that bad hyperparameters leave no folder behind that claims them
    if recipe.environment.scenario is not None:
        warn_of(recipe.environment.scenario)
    if (folder / SETTINGS).exists():
        folders.require_usable(folder, "policy", recipe.identity())
        if folders.read_record(folder, "policy").get("code") != code.digest:
            raise _trained_by_other_code(folder)
        if _is_trained(folder):
            return
    run_recipe(recipe, code, folder, progress=progress, command=command, checkpoints=True)


def run_recipe(
    recipe: Recipe, code: Fingerprint, folder: Path, *, progress: bool, command: str | None, checkpoints: bool
) -> None:
    """Claims the folder and trains into it. `code` is the recipe's fingerprint."""
    task = recipe.environment
    about = {"signature": task.signature(), "command": command, "code": code.digest}
    with folders.claimed(folder, "policy", recipe.identity(), about) as opened:
        opened.remove(FINISHED)
        if task.scenario is not None and checkpoints and not (folder / _SCENARIO).exists():
            with suppress(ValueError):  # it is made of Python objects, which the settings file describes
                opened.write(_SCENARIO, scenario_text(task.scenario, folder))
        with progress_bar(f"Training {recipe.algorithm} on {task.id}", recipe.steps, progress) as advance:
            curve = recipe.train_into(opened, advance, checkpoints=checkpoints)
        opened.write_table(_CURVE, curve, list(curve[-1]))
        opened.write(_CURVE_PICTURE, curve_picture(curve, recipe))
        late = late_files.beyond(code.sources.values()) if code.has_users_code else {}
        opened.write_json(FINISHED, {"training_steps": curve[-1]["steps"], "late_files": late})
        opened.remove(RESUME)


def _trained_by_other_code(folder: Path) -> ValueError:
    return ValueError(
        f"{folder} holds a policy that was trained before a change to your own code (a response, a cost or "
        "a scenario function) or to what that code holds. Choose another folder."
    )


def _is_trained(folder: Path) -> bool:
    """Tells whether the folder has a whole policy. Other damage is named, but is not worth a new training."""
    policy = load_or_warn(folder, "This policy is trained again.") if (folder / FINISHED).exists() else None
    if policy is None:
        return False
    if not are_unchanged(policy.late_files):
        raise _trained_by_other_code(folder)
    for checkpoint in folder.glob(f"{CHECKPOINTS}/*/"):
        if checkpoint.name.isdigit():
            load_or_warn(checkpoint, _NOT_NEEDED)
    for name in filter(OutputFolder(folder).has_changed, (_SCENARIO, _CURVE, _CURVE_PICTURE)):
        warnings.warn(f"{folder / name} is damaged or was edited. {_NOT_NEEDED}", stacklevel=2)
    return True
