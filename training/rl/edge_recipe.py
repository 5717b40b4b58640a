"""The recipe of `edge-ppo`, which is PPO with the policy that `strat_env.sb3` exports."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from strat_env.agents.memory_learner import EdgePolicyLearner
from strat_env.agents.protocol import THRESHOLD
from strat_env.agents.tasks import Refused, Task, misfit
from strat_env.training.extras import from_extra
from strat_env.training.rl.algorithms import NETWORK_KEYS
from strat_env.training.rl.network import MODEL, NORMALISER, StoredNetwork
from strat_env.training.rl.policy import StoredPolicy
from strat_env.training.rl.sb3_recipe import Sb3Recipe


class StoredEdgePolicy(StoredPolicy, EdgePolicyLearner):
    """The learner in a folder of `edge-ppo`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.network = StoredNetwork(folder, self.name)
        self.digest = self.network.digest
        _ = self.network.loaded  # a damaged file is refused now, not in the first episode
        self._warn_if_changed(MODEL, NORMALISER)

    def require_fit(self, signature: dict[str, Any]) -> None:
        """Its memory reads any threshold environment."""

    @property
    def model(self) -> Any:
        return self.network.loaded[0]


class EdgeRecipe(Sb3Recipe):
    """The training of `edge-ppo`."""

    method = "PPO with convolutions along the score axis, and a memory (the rl extra)"
    normalises_observations = False
    rounds_a_step = EdgePolicyLearner.held_rounds

    @classmethod
    def tuned(cls, task: Task, algorithm: str, steps: int | None, seed: int, overrides: Mapping[str, Any]) -> Self:
        if task.kind != THRESHOLD:
            raise misfit(algorithm, task.kind, cls.kinds(algorithm))
        if not (task.is_ours and task.is_plain) or task.rules.groups:
            reason = "it trains only on the built-in environments, without wrappers and with one threshold for all"
            raise Refused(algorithm, reason, task.id)
        if unused := [key for key in ("n_stack", "noise_std", *NETWORK_KEYS) if key in overrides]:
            raise ValueError(f"{algorithm} has a network and a memory of its own, so {unused[0]} has no meaning for it")
        return super().tuned(task, algorithm, steps, seed, overrides)

    @classmethod
    def kinds(cls, algorithm: str) -> tuple[str, ...]:
        return (THRESHOLD,)

    @classmethod
    def load(cls, folder: Path) -> StoredEdgePolicy:
        return StoredEdgePolicy(folder)

    @property
    def policy(self) -> Any:
        return from_extra("strat_env.sb3:EdgePolicy", "rl", self.algorithm)

    def wrapped(self, envs: Any) -> Any:
        return from_extra("strat_env.sb3:VecEdgeMemory", "rl", self.algorithm)(envs)
