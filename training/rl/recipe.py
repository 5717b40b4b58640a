"""A recipe is all that decides a training run. A new trainer is a subclass of `Recipe`, and a line in `trainers`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from strat_env import checks
from strat_env.agents.tasks import Task
from strat_env.training.progress import Advance
from strat_env.training.rl.policy import StoredPolicy
from strat_env.training.store.descriptions import describe, describe_task
from strat_env.training.store.fingerprints import Fingerprint, environment_parts, fingerprint
from strat_env.training.store.outputs import OutputFolder

# A learning curve: each point has the "steps" taken so far, and figures such as "mean_reward".
Curve = list[dict[str, float]]


@dataclass(frozen=True)
class Recipe:
    """A training run. It must play only episodes whose seeds come from `seeds_for_training`."""

    environment: Task
    algorithm: str
    steps: int
    seed: int
    hyperparameters: dict[str, Any]

    # What `strat-env list` says of it.
    method: ClassVar[str]

    def __post_init__(self) -> None:
        for name in ("steps", "seed"):
            object.__setattr__(self, name, checks.count(name, getattr(self, name), at_least=0))

    @classmethod
    def tuned(cls, task: Task, algorithm: str, steps: int | None, seed: int, overrides: Mapping[str, Any]) -> Self:
        """Returns the recipe with its own hyperparameters but for the overrides, and its own budget if `steps` is None.

        It raises `Refused` if the algorithm cannot play this task.
        """
        raise NotImplementedError

    @classmethod
    def kinds(cls, algorithm: str) -> tuple[str, ...]:
        """Returns the built-in kinds of environment that the algorithm fits."""
        raise NotImplementedError

    def check(self) -> None:
        """Raises now, as a ValueError, what would otherwise fail once training is under way."""

    def train_into(self, folder: OutputFolder, advance: Advance, *, checkpoints: bool) -> Curve:
        """Writes the policy's own files, and returns a curve whose last point is that of the finished policy."""
        raise NotImplementedError

    @classmethod
    def load(cls, folder: Path) -> StoredPolicy:
        """Returns the learner in a finished folder."""
        raise NotImplementedError

    def identity(self) -> dict[str, Any]:
        """Returns the description that the policy's folder records."""
        return {
            "env": describe_task(self.environment),
            "algorithm": self.algorithm,
            "steps": self.steps,
            "seed": self.seed,
            "hyperparameters": describe(self.hyperparameters),
        }

    def fingerprint(self, plugins: Iterable[str] = ()) -> Fingerprint:
        environment = environment_parts(self.environment.spec, self.environment.keywords)
        return fingerprint([environment, self.algorithm, self.steps, self.seed, self.hyperparameters], plugins)
