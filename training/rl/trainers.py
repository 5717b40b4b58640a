"""Every learner that is trained before it plays, by name."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from strat_env import checks
from strat_env.agents.tasks import Refused, Task
from strat_env.training.rl.algorithms import ALGORITHMS
from strat_env.training.rl.blind import BlindSearch
from strat_env.training.rl.edge_recipe import EdgeRecipe
from strat_env.training.rl.policy import FINISHED, root_of
from strat_env.training.rl.pretrain import Pretraining
from strat_env.training.rl.recipe import Recipe
from strat_env.training.rl.sb3_recipe import Sb3Recipe
from strat_env.training.rl.schedule_search import ScheduleSearch
from strat_env.training.store import folders

TRAINERS: dict[str, type[Recipe]] = {
    **dict.fromkeys(ALGORITHMS, Sb3Recipe),
    "edge-ppo": EdgeRecipe,
    "schedule-search": ScheduleSearch,
    "blind": BlindSearch,
    "pretrain": Pretraining,
}


def recipe_for(task: Task, algorithm: str, steps: int | None, seed: int, overrides: Mapping[str, Any]) -> Recipe:
    """Returns the algorithm's tuned recipe for this task, or raises `Refused`."""
    trainer = TRAINERS[checks.choice("algorithm", algorithm, TRAINERS)]
    if task.is_held_out:
        reason = "its worlds are held out, so nothing is trained on them. Train on another, and compare the policy here"
        raise Refused(algorithm, reason, task.id)
    return trainer.tuned(task, algorithm, steps, seed, overrides)


def load_policy(folder: str | Path) -> Any:
    """Returns the learner in a folder that `train` wrote, or in one of its checkpoints."""
    path = Path(folder)
    root = root_of(path)
    record = folders.read_record(root, "policy")
    if root == path and not (path / FINISHED).exists():
        raise ValueError(f"the training in {path} has not finished: run its command again to go on")
    return TRAINERS[checks.choice("algorithm", record["settings"].get("algorithm"), TRAINERS)].load(path)


def load_or_warn(folder: Path, consequence: str) -> Any:
    """Returns the policy, or else None after a warning that names the damage and says what follows from it."""
    try:
        return load_policy(folder)
    except ValueError as error:
        warnings.warn(f"{error} {consequence}", stacklevel=2)
        return None
