"""The native vector environment behind every id with a linear rule."""

from typing import Any

from strat_env.envs.batch import StrategicVectorEnv
from strat_env.linear.env import AboutRules
from strat_env.linear.problem import LinearProblem
from strat_env.linear.worlds import LinearWorlds


class LinearVectorEnv(AboutRules, StrategicVectorEnv):
    """A batch of linear environments. Unless worlds are drawn, they share one problem and one reference."""

    worlds: LinearWorlds

    def make_worlds(self, count: int, keywords: dict[str, Any]) -> LinearWorlds:
        return LinearWorlds(count, keywords)

    @property
    def problem(self) -> LinearProblem:
        """The world that all environments share."""
        if self.varies:
            raise ValueError("each environment draws a world of its own: ask problems[index]")
        return self.worlds.example

    @property
    def problems(self) -> tuple[LinearProblem, ...]:
        """The world in force in each environment."""
        if self.varies:
            self._require_episode()
        return tuple(self.worlds.problems)
