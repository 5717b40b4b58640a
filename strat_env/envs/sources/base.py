"""Sources of any scenario: one that is fixed, and one that a function draws anew for each episode."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import cast

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.axis import Axis
from strat_env.envs.dynamics.lag import Lagged
from strat_env.envs.dynamics.long_run import LongRun
from strat_env.envs.dynamics.memoryless import Memoryless, Respondents
from strat_env.envs.dynamics.mixed import Mixed
from strat_env.envs.dynamics.normals import Normals
from strat_env.envs.dynamics.protocol import Transition
from strat_env.envs.dynamics.tables import Tabulation
from strat_env.envs.dynamics.tabulated import Tabulated
from strat_env.envs.settings import Settings
from strat_env.envs.worlds import Generators
from strat_env.model.game import Game
from strat_env.model.gaussian import gaussian_of
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import optimum
from strat_env.planning.scenarios import lattice_of

Family = Callable[[np.random.Generator], Scenario]

# A table in θ costs about as much to build as this many steps cost without one.
_STEPS_THAT_REPAY_A_TABLE = 40


class Source:
    """Gives each environment of a batch its scenario, and the dynamics that play it.

    What a learner may know comes from `example` alone: the range, the groups' names and whether there are dynamics.
    Where the scenarios have groups and the example has none, they are hidden segments.

    Attributes:
        losses: (environments, 2), the weights of a false accept and a false reject. The example's are the highest.
        optimal_risks: (environments,), the least risk of a threshold that is held, or NaN with dynamics.
    """

    dynamics: Transition
    varies = True

    def __init__(self, example: Scenario, count: int, settings: Settings) -> None:
        self.example, self.settings, game = example, settings, example.game
        if settings.change_rate and not self.varies:
            raise ValueError("change_rate needs a scenario function to draw from, and this scenario is fixed")
        if settings.per_group and not game.group_names:
            raise ValueError("per_group needs a scenario with groups that a learner can see, and this one has none")
        groups = len(game.cohorts) if settings.per_group else None
        self.axis = Axis(game.low, game.high, settings.bins, settings.actions == "discrete", groups)
        self.losses = np.tile([float(game.loss.false_accept), game.loss.false_reject], (count, 1))
        self.optimal_risks = np.full(count, np.nan)

    def draw(self, rows: Array, generators: Generators) -> None:
        """Gives these environments their next scenario."""

    def scenario(self, row: int) -> Scenario:
        """Returns the scenario that is in force in one environment."""
        return self.example

    def kept(self, row: int) -> Callable[[], Scenario]:
        """Returns a function that gives the scenario now in force, also after the next has been drawn."""
        return partial(_itself, self.scenario(row))

    def sample(self, generator: np.random.Generator) -> Scenario:
        """Returns what `draw` would give, with the same use of the generator."""
        return self.example

    def true_shares(self, row: int) -> Array:
        """Returns, with dynamics, the shares of the population by visible group and true level."""
        shares = self._true_shares(row)
        return shares if self.example.game.group_names else shares.sum(axis=0, keepdims=True)

    def _true_shares(self, row: int) -> Array:
        return np.asarray(cast(LongRun, self.dynamics).shares[row])

    def _responding(self, respondents: Respondents) -> Transition:
        return Lagged(respondents, self.settings) if self.settings.adaptation_rate < 1 else Memoryless(respondents)

    def _dynamics_of(self, game: Game, count: int, repays_tables: bool = True) -> Transition:
        settings = self.settings
        if game.has_dynamics:
            return LongRun(lattice_of(game, self.axis.edges, settings.adaptation_rate, settings.smooth_chances), count)
        shared = _tabulation(game, settings.bins, settings.adaptation_rate < 1, settings.per_group, repays_tables)
        return self._responding(Tabulated(shared, count))

    def _optimal_risk(self, game: Game) -> float:
        if game.has_dynamics:  # the best threshold depends on what is to come
            return np.nan
        if self.settings.per_group:
            return sum(cohort.share * optimum(game.of_group(group))[1] for group, cohort in enumerate(game.cohorts))
        return optimum(game)[1]


def _itself(scenario: Scenario) -> Scenario:
    """Stands in for a lambda, which an environment could not be pickled with."""
    return scenario


@lru_cache(maxsize=4)
def _tabulation(game: Game, bins: int, lagged: bool, per_group: bool, repays: bool) -> Tabulation:
    """Returns a game's tables, which all environments that are made from one Scenario object share."""
    return Tabulation(game, Axis(game.low, game.high, bins, discrete=False).edges, lagged, per_group, repays)


class FixedSource(Source):
    """Every episode has the example itself."""

    varies = False

    def __init__(self, example: Scenario, count: int, settings: Settings) -> None:
        super().__init__(example, count, settings)
        self.dynamics = self._dynamics_of(example.game, count)
        self.optimal_risks[:] = self._optimal_risk(example.game)


class DrawnSource(Source):
    """A function draws each scenario. Normal populations step as one batch, and any other has dynamics of its own."""

    dynamics: Mixed

    def __init__(self, family: Family, example: Scenario, count: int, settings: Settings) -> None:
        super().__init__(example, count, settings)
        self._family, self._scenarios = family, [example] * count
        self._normals = Normals(count, self.axis.edges)
        self.dynamics = Mixed(self._responding(self._normals))
        lifetime = min(settings.horizon, 1 / settings.change_rate) if settings.change_rate else settings.horizon
        self._repays_tables = lifetime >= _STEPS_THAT_REPAY_A_TABLE

    def draw(self, rows: Array, generators: Generators) -> None:
        for index, (row, generator) in enumerate(zip(rows.tolist(), generators, strict=True)):
            self._scenarios[row] = scenario = self.sample(generator)
            population = gaussian_of(scenario.game)
            if population is None:
                self.dynamics.own[row] = self._dynamics_of(scenario.game, 1, self._repays_tables)
                self.optimal_risks[row] = self._optimal_risk(scenario.game)
            else:
                self.dynamics.own.pop(row, None)
                self._normals.populations[row] = population
                self._normals.prepare(rows[index : index + 1], scenario.loss, self.optimal_risks)

    def scenario(self, row: int) -> Scenario:
        return self._scenarios[row]

    def sample(self, generator: np.random.Generator) -> Scenario:
        return self._family(generator)

    def _true_shares(self, row: int) -> Array:
        return np.asarray(cast(LongRun, self.dynamics.own[row]).shares[0])
