"""Sources whose worlds are a few random numbers each. A Scenario is built only for whoever asks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from strat_env.arrays import Array
from strat_env.envs.dynamics.long_run import LongRun
from strat_env.envs.dynamics.normals import Normals
from strat_env.envs.settings import Settings
from strat_env.envs.sources.base import Source
from strat_env.envs.worlds import Generators
from strat_env.model.dynamics import Dynamics
from strat_env.model.gaussian import GAUSSIAN, scenario_of
from strat_env.model.histogram import HistogramPopulation
from strat_env.model.open_worlds import LEVELS, OpenWorlds
from strat_env.model.presets import GAUSSIAN_RANGE
from strat_env.model.scenario import Scenario
from strat_env.planning.lattice import Lattice
from strat_env.planning.parametric import GROUP, fill_worlds
from strat_env.planning.scenarios import level_masses


class PriorSource(Source):
    """A subclass says how a world's numbers are drawn, what scenario they stand for, and how they are played."""

    def __init__(self, example: Scenario, count: int, settings: Settings) -> None:
        super().__init__(example, count, settings)
        self._worlds: list[Any] = [None] * count
        self._asked_for: dict[int, Scenario] = {}

    def draw(self, rows: Array, generators: Generators) -> None:
        worlds = [self._draw_world(generator) for generator in generators]
        for row, world in zip(rows.tolist(), worlds, strict=True):
            self._worlds[row] = world
            self._asked_for.pop(row, None)
        self._install(rows, worlds)

    def scenario(self, row: int) -> Scenario:
        row = range(len(self._worlds))[row]  # a negative index counts from the end
        if row not in self._asked_for:
            self._asked_for[row] = self.scenario_of(self._worlds[row])
        return self._asked_for[row]

    def kept(self, row: int) -> Callable[[], Scenario]:
        return partial(self._kept_scenario, row, self._worlds[row])

    def _kept_scenario(self, row: int, world: Any) -> Scenario:
        """Returns the same object for as long as the world is in force, so that its plan is worked out once."""
        return self.scenario(row) if world is self._worlds[row] else self.scenario_of(world)

    def sample(self, generator: np.random.Generator) -> Scenario:
        return self.scenario_of(self._draw_world(generator))

    def scenario_of(self, world: Any) -> Scenario:
        raise NotImplementedError

    def _draw_world(self, generator: np.random.Generator) -> Any:
        raise NotImplementedError

    def _install(self, rows: Array, worlds: list[Any]) -> None:
        raise NotImplementedError


def _gaussian(
    shift: float, deviation: float, positive_rate: float, reach: float, sigma: float, cuts: list[float]
) -> tuple[Any, ...]:
    """Returns the fields of a GAUSSIAN record. `cuts` divide [0, 1] into the rational, noisy and other shares."""
    labels = (shift, shift + 1), (deviation, deviation), (1 - positive_rate, positive_rate)
    return *labels, reach, 1 / reach, sigma, cuts[0], cuts[1] - cuts[0]


class GaussianPrior(PriorSource):
    """The worlds of Unknown-v0, Selective-v0 and Shifting-v0. Each is so many uniform numbers."""

    UNIFORMS = 6

    def __init__(self, example: Scenario, count: int, settings: Settings) -> None:
        super().__init__(example, count, settings)
        self._normals = Normals(count, self.axis.edges)
        self.dynamics = self._responding(self._normals)

    @staticmethod
    def _record(world: list[float]) -> tuple[Any, ...]:
        shift, deviation, reach, sigma, *cuts = world
        # The gaps between two sorted uniform numbers are Dirichlet(1, 1, 1).
        return _gaussian(
            shift - 0.5, 0.25 + 0.25 * deviation, 0.5, 0.3 + 0.9 * reach, 0.05 + 0.45 * sigma, sorted(cuts)
        )

    @classmethod
    def scenario_of(cls, world: list[float]) -> Scenario:
        return scenario_of(cls._record(world), GAUSSIAN_RANGE)

    def _draw_world(self, generator: np.random.Generator) -> Any:
        return generator.random(self.UNIFORMS).tolist()

    def _install(self, rows: Array, worlds: list[Any]) -> None:
        for row, world in zip(rows.tolist(), worlds, strict=True):
            self._normals.populations[row] = self._record(world)
        self._normals.prepare(rows, self.example.loss, self.optimal_risks)


class LongRunPrior(PriorSource):
    """The worlds of Wild-v0. Each is so many uniform numbers."""

    UNIFORMS = 13
    dynamics: LongRun

    def __init__(self, example: Scenario, count: int, settings: Settings) -> None:
        super().__init__(example, count, settings)
        self.dynamics = LongRun(Lattice.empty(self.axis.edges, count), count)

    @staticmethod
    def _parts(world: list[float]) -> tuple[tuple[Any, ...], tuple[float, ...]]:
        """Returns the population, and then the spread, improvement, turnover and change after a false accept."""
        shift, deviation, rate, reach, sigma, spread, improvement, turnover, fall, *cuts = world
        sizes = 0.6 * shift - 0.3, 0.35 + 0.25 * deviation, 0.1 + 0.3 * rate, 0.2 + 0.4 * reach, 0.05 + 0.25 * sigma
        # The second and the last of four sorted uniform numbers leave gaps that are Dirichlet(2, 2, 1).
        population = _gaussian(*sizes, sorted(cuts)[1::2])
        return population, (0.3 * spread, 0.8 * improvement, 0.02 + 0.08 * turnover, -0.2 * fall)

    @classmethod
    def scenario_of(cls, world: list[float]) -> Scenario:
        population, (spread, improvement, turnover, fall) = cls._parts(world)
        dynamics = Dynamics(improvement, turnover, after={"false_accept": fall})
        return replace(scenario_of(population, GAUSSIAN_RANGE), benefit_spread=spread, dynamics=dynamics)

    def _draw_world(self, generator: np.random.Generator) -> Any:
        return generator.random(self.UNIFORMS).tolist()

    def _install(self, rows: Array, worlds: list[Any]) -> None:
        records, rest = zip(*map(self._parts, worlds), strict=True)
        populations, groups = np.array(list(records), GAUSSIAN), np.zeros(len(rows), GROUP)
        for name in ("reach", "rational", "noisy", "sigma"):
            groups[name] = populations[name]
        groups["benefit_spread"], groups["improvement"], groups["turnover"], groups["after"][:, 1] = np.array(rest).T
        groups["adaptation_rate"] = self.settings.adaptation_rate
        fill_worlds(self.dynamics.lattice, rows, _normal_masses(populations, self.axis.edges)[:, None], groups[:, None])


def _normal_masses(populations: Array, edges: Array) -> Array:
    """Returns the shares of GAUSSIAN records by level and label. Those of the upper tail keep their digits too."""
    scores = (edges[:, None] - populations["mean"][:, None]) / populations["deviation"][:, None]
    scores[:, 0], scores[:, -1] = -np.inf, np.inf
    cdf, survival = ndtr(scores), ndtr(-scores)
    masses = np.where(scores[:, :-1] > 0, survival[:, :-1] - survival[:, 1:], cdf[:, 1:] - cdf[:, :-1])
    return np.asarray(masses * populations["label_share"][:, None])


class OpenPrior(PriorSource):
    """The worlds of an `OpenWorlds`. The lattice has room for the most segments, and a world may leave some empty."""

    dynamics: LongRun

    def __init__(self, generator: OpenWorlds, example: Scenario, count: int, settings: Settings) -> None:
        super().__init__(example, count, settings)
        self._generator, edges = generator, self.axis.edges
        self.dynamics = LongRun(Lattice.empty(edges, count, int(generator.range_of("segments")[1])), count)
        self._given_masses = np.array([level_masses(population, edges) for population in generator.populations])
        # Each of the generator's levels is spread evenly over the environment's, if those are others.
        bins = [HistogramPopulation(generator.edges, unit, unit) for unit in np.eye(LEVELS) if settings.bins != LEVELS]
        self._rebinning = np.array([level_masses(population, edges).sum(axis=1) for population in bins]).T

    def scenario_of(self, world: Array) -> Scenario:
        return self._generator.scenario_of(world)

    def _draw_world(self, generator: np.random.Generator) -> Any:
        return self._generator.draw(generator)

    def _install(self, rows: Array, worlds: list[Any]) -> None:
        drawn = self._generator.quantities(np.array(worlds))
        groups = np.zeros(drawn["size"].shape, GROUP)
        for name in ("reach", "rational", "noisy", "sigma", "margin", "improvement", "turnover", "after"):
            groups[name] = drawn[name]
        for name in ("amplitude", "period", "phase"):
            groups[f"cycle_{name}"] = drawn[f"cycle.{name}"]
        rates = drawn["adaptation_rate"]
        groups["adaptation_rate"] = np.where(rates, rates, self.settings.adaptation_rate)
        fill_worlds(self.dynamics.lattice, rows, drawn["size"][..., None, None] * self._masses(drawn), groups)
        self.losses[rows, 0] = drawn["loss.false_accept"][:, 0]

    def _masses(self, drawn: dict[str, Array]) -> Array:
        if len(self._given_masses):
            return self._given_masses
        masses = self._generator.masses(drawn)
        return np.asarray(self._rebinning @ masses) if self._rebinning.size else masses
