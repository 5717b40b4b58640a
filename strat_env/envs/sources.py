"""Where each episode's scenario comes from: it is fixed, or drawn by a user's function or from a preset prior."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.envs.axis import Axis
from strat_env.envs.changes import Generators
from strat_env.envs.dynamics.lag import Lagged
from strat_env.envs.dynamics.long_run import LongRun
from strat_env.envs.dynamics.memoryless import Memoryless, Respondents
from strat_env.envs.dynamics.mixed import Mixed
from strat_env.envs.dynamics.normals import Normals
from strat_env.envs.dynamics.protocol import Dynamics
from strat_env.envs.dynamics.tables import Tabulation
from strat_env.envs.dynamics.tabulated import Tabulated
from strat_env.envs.presets import GAUSSIAN_PRIOR, LONG_RUN_PRIOR
from strat_env.envs.settings import Settings
from strat_env.model.game import Game
from strat_env.model.gaussian import gaussian_of
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import optimum

# A table in θ costs about as much to build as this many steps cost without one.
_STEPS_THAT_REPAY_A_TABLE = 40


def as_scenario(given: Any) -> Scenario:
    if isinstance(given, Scenario):
        return given
    if isinstance(given, Mapping):
        return Scenario.from_dict(given)
    if isinstance(given, str | os.PathLike):
        return Scenario.from_file(os.fspath(given))
    raise ValueError(f"scenario must be a Scenario, a dict, a path or a function that draws one, not {given!r}")


def is_drawn(given: Any) -> bool:
    return callable(given) or (isinstance(given, str) and given in (GAUSSIAN_PRIOR, LONG_RUN_PRIOR))


class Source:
    """The range, the loss, the groups' names and whether there are dynamics are those of `example`, always."""

    dynamics: Dynamics
    varies = True

    def __init__(self, example: Scenario, count: int, settings: Settings) -> None:
        self.example, self._settings, game = example, settings, example.game
        if settings.change_rate and not self.varies:
            raise ValueError("change_rate needs a scenario function to draw from, and this scenario is fixed")
        if settings.per_group and not game.group_names:
            raise ValueError("per_group needs a scenario with groups, and this one has none")
        if settings.adaptation_rate < 1 and game.has_dynamics:
            raise ValueError(
                "adaptation_rate must be 1 for a scenario with dynamics: lag repeats old reports, "
                "and those would no longer belong to anybody's true score"
            )
        groups = len(game.cohorts) if settings.per_group else None
        self.axis = Axis(game.low, game.high, settings.bins, settings.actions == "discrete", groups)
        self.optimal_risks = np.full(count, np.nan)

    def draw(self, rows: Array, generators: Generators) -> None:
        """Gives these environments their next scenario."""

    def scenario(self, row: int) -> Scenario:
        return self.example

    def kept(self, row: int) -> Callable[[], Scenario]:
        """Gives the scenario that is now in force, also after the next has been drawn."""
        return partial(as_scenario, self.scenario(row))

    def sample(self, generator: np.random.Generator) -> Scenario:
        """What `draw` would give, with the same use of the generator."""
        return self.example

    def true_shares(self, row: int) -> Array:
        """With dynamics: (groups, bins), the shares of the population by true score."""
        return cast(LongRun, self.dynamics).state[row]

    def _responding(self, respondents: Respondents) -> Dynamics:
        return Lagged(respondents, self._settings) if self._settings.adaptation_rate < 1 else Memoryless(respondents)

    def _dynamics_of(self, game: Game, count: int, repays_tables: bool = True) -> Dynamics:
        if game.has_dynamics:
            return LongRun.of(game, self.axis.edges, count)
        settings = self._settings
        shared = _tabulation(game, settings.bins, settings.adaptation_rate < 1, settings.per_group, repays_tables)
        return self._responding(Tabulated(shared, count))

    def _optimal_risk(self, game: Game) -> float:
        """With dynamics there is none: the best threshold depends on what is to come."""
        if game.has_dynamics:
            return np.nan
        if self._settings.per_group:
            return sum(one.share * optimum(game.of_group(at))[1] for at, one in enumerate(game.cohorts))
        return optimum(game)[1]


@lru_cache(maxsize=4)
def _tabulation(game: Game, bins: int, lagged: bool, per_group: bool, repays: bool) -> Tabulation:
    """Environments that are made from one Scenario object share its tables."""
    return Tabulation(game, Axis(game.low, game.high, bins, discrete=False).edges, lagged, per_group, repays)


class FixedSource(Source):
    varies = False

    def __init__(self, given: Any, count: int, settings: Settings) -> None:
        super().__init__(as_scenario(given), count, settings)
        self.dynamics = self._dynamics_of(self.example.game, count)
        self.optimal_risks[:] = self._optimal_risk(self.example.game)


class DrawnSource(Source):
    """A user's function. Normal populations step as one batch; any other has dynamics of its own."""

    dynamics: Mixed

    def __init__(self, function: Callable[[np.random.Generator], Any], count: int, settings: Settings) -> None:
        self._function = function
        with checks.users_code("a scenario function must take a random generator and return a scenario"):
            example = as_scenario(function(np.random.default_rng(0)))
        super().__init__(example, count, settings)
        self._scenarios = [example] * count
        self._normals = Normals(count, self.axis.edges)
        self.dynamics = Mixed(self._responding(self._normals))
        lifetime = min(settings.horizon, 1 / settings.change_rate) if settings.change_rate else settings.horizon
        self._repays_tables = lifetime >= _STEPS_THAT_REPAY_A_TABLE

    def draw(self, rows: Array, generators: Generators) -> None:
        for at, (row, generator) in enumerate(zip(rows.tolist(), generators, strict=True)):
            self._scenarios[row] = scenario = self.sample(generator)
            population = gaussian_of(scenario.game)
            if population is None:
                self.dynamics.own[row] = self._dynamics_of(scenario.game, 1, self._repays_tables)
                self.optimal_risks[row] = self._optimal_risk(scenario.game)
            else:
                self.dynamics.own.pop(row, None)
                self._normals.populations[row] = population
                self._normals.prepare(rows[at : at + 1], scenario.loss, self.optimal_risks)

    def scenario(self, row: int) -> Scenario:
        return self._scenarios[row]

    def true_shares(self, row: int) -> Array:
        return cast(LongRun, self.dynamics.own[row]).state[0]

    def sample(self, generator: np.random.Generator) -> Scenario:
        scenario = as_scenario(self._function(generator))
        for (name, first), now in zip(_constants(self.example).items(), _constants(scenario).values(), strict=True):
            if first != now:
                raise ValueError(f"a scenario function must always give the same {name}: {first}, then {now}")
        return scenario


def _constants(scenario: Scenario) -> dict[str, Any]:
    return {
        "range of thresholds": scenario.thresholds,
        "loss": scenario.loss,
        "groups": scenario.game.group_names,
        "direction": scenario.sign,
        "exactness": scenario.game.exact,
        "presence of dynamics": scenario.game.has_dynamics,
    }
