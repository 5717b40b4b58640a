"""The preset priors. A world is a row of uniform numbers, and a Scenario is built only for whoever asks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.changes import Generators
from strat_env.envs.dynamics.long_run import LongRun
from strat_env.envs.dynamics.normals import Normals
from strat_env.envs.presets import GAUSSIAN_PRIOR, GAUSSIAN_RANGE, LONG_RUN_PRIOR
from strat_env.envs.settings import Settings
from strat_env.envs.sources import Source
from strat_env.model.dynamics import Dynamics
from strat_env.model.gaussian import GAUSSIAN, scenario_of
from strat_env.model.scenario import Scenario
from strat_env.planning.gaussian import fill_gaussian
from strat_env.planning.lattice import Lattice


class Prior(Source):
    uniforms: ClassVar[int]

    def __init__(self, count: int, settings: Settings) -> None:
        super().__init__(self._scenario([0.5] * self.uniforms), count, settings)
        self._worlds: list[list[float]] = [[]] * count
        self._asked_for: dict[int, Scenario] = {}

    def draw(self, rows: Array, generators: Generators) -> None:
        worlds = [generator.random(self.uniforms).tolist() for generator in generators]
        for row, world in zip(rows.tolist(), worlds, strict=True):
            self._worlds[row] = world
            self._asked_for.pop(row, None)
        self._install(rows, worlds)

    def scenario(self, row: int) -> Scenario:
        row = range(len(self._worlds))[row]
        if row not in self._asked_for:
            self._asked_for[row] = self._scenario(self._worlds[row])
        return self._asked_for[row]

    def kept(self, row: int) -> Callable[[], Scenario]:
        return partial(self._scenario, self._worlds[row])

    def sample(self, generator: np.random.Generator) -> Scenario:
        return self._scenario(generator.random(self.uniforms).tolist())

    def _scenario(self, world: list[float]) -> Scenario:
        raise NotImplementedError

    def _install(self, rows: Array, worlds: list[list[float]]) -> None:
        raise NotImplementedError


def _population(
    shift: float, deviation: float, positive_rate: float, reach: float, sigma: float, cuts: list[float]
) -> tuple[Any, ...]:
    """The fields of a GAUSSIAN record. `cuts` divide [0, 1] into the rational, noisy and non-strategic shares."""
    labels = (shift, shift + 1), (deviation, deviation), (1 - positive_rate, positive_rate)
    return *labels, reach, 1 / reach, sigma, cuts[0], cuts[1] - cuts[0]


class GaussianPrior(Prior):
    """Of Unknown-v0, Selective-v0 and Shifting-v0."""

    uniforms = 6

    def __init__(self, count: int, settings: Settings) -> None:
        super().__init__(count, settings)
        self._normals = Normals(count, self.axis.edges)
        self.dynamics = self._responding(self._normals)

    @staticmethod
    def _record(world: list[float]) -> tuple[Any, ...]:
        shift, deviation, reach, sigma, *cuts = world
        # The gaps between two sorted uniform numbers are Dirichlet(1, 1, 1).
        return _population(
            shift - 0.5, 0.25 + 0.25 * deviation, 0.5, 0.3 + 0.9 * reach, 0.05 + 0.45 * sigma, sorted(cuts)
        )

    def _scenario(self, world: list[float]) -> Scenario:
        return scenario_of(self._record(world), GAUSSIAN_RANGE)

    def _install(self, rows: Array, worlds: list[list[float]]) -> None:
        for row, world in zip(rows.tolist(), worlds, strict=True):
            self._normals.populations[row] = self._record(world)
        self._normals.prepare(rows, self.example.loss, self.optimal_risks)


class LongRunPrior(Prior):
    """Of Wild-v0."""

    uniforms = 13

    def __init__(self, count: int, settings: Settings) -> None:
        super().__init__(count, settings)
        self._lattice = Lattice.empty(self.axis.edges, count)
        self.dynamics = LongRun(self._lattice, count)

    @staticmethod
    def _parts(world: list[float]) -> tuple[tuple[Any, ...], tuple[float, ...]]:
        """The population; and the spread, the improvement, the turnover and the change after a false accept."""
        shift, deviation, rate, reach, sigma, spread, improvement, turnover, fall, *cuts = world
        # The second and the last of four sorted uniform numbers leave gaps that are Dirichlet(2, 2, 1).
        sizes = 0.6 * shift - 0.3, 0.35 + 0.25 * deviation, 0.1 + 0.3 * rate, 0.2 + 0.4 * reach, 0.05 + 0.25 * sigma
        return _population(*sizes, sorted(cuts)[1::2]), (
            0.3 * spread,
            0.8 * improvement,
            0.02 + 0.08 * turnover,
            -0.2 * fall,
        )

    def _scenario(self, world: list[float]) -> Scenario:
        population, (spread, improvement, turnover, fall) = self._parts(world)
        dynamics = Dynamics(improvement, turnover, after={"false_accept": fall})
        return replace(scenario_of(population, GAUSSIAN_RANGE), benefit_spread=spread, dynamics=dynamics)

    def _install(self, rows: Array, worlds: list[list[float]]) -> None:
        records, rest = zip(*map(self._parts, worlds), strict=True)
        populations, (spread, improvement, turnover, fall) = np.array(list(records), GAUSSIAN), np.array(rest).T
        fill_gaussian(
            self._lattice,
            rows,
            means=populations["mean"],
            deviations=populations["deviation"],
            positive_rate=populations["label_share"][:, 1],
            **{name: populations[name] for name in ("reach", "rational", "noisy", "sigma")},
            spread=spread,
            improvement=improvement,
            turnover=turnover,
            after=fall[:, None] * [0, 1, 0],
        )


PRIORS: dict[str, type[Prior]] = {GAUSSIAN_PRIOR: GaussianPrior, LONG_RUN_PRIOR: LongRunPrior}
