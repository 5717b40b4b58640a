"""Where each episode's scenario comes from: it is fixed, drawn from the preset prior, or drawn by a user."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from strat_env import checks
from strat_env.analysis.optimum import optimum
from strat_env.arrays import Array
from strat_env.envs.axis import Axis
from strat_env.envs.gaussian_kernel import GaussianKernel
from strat_env.envs.kernel import Kernel, Rows, ScenarioKernel, base_shares
from strat_env.envs.presets import GAUSSIAN_PRIOR, GAUSSIAN_RANGE
from strat_env.envs.settings import Settings
from strat_env.envs.streams import Streams
from strat_env.model.curves import column_count
from strat_env.model.game import Game
from strat_env.model.gaussian import Gaussians
from strat_env.model.scenario import Scenario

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
    return callable(given) or (isinstance(given, str) and given == GAUSSIAN_PRIOR)


def source_for(given: Any, count: int, settings: Settings) -> "Source":
    if not is_drawn(given):
        return FixedSource(as_scenario(given), count, settings)
    return DrawnSource(given, count, settings) if callable(given) else PriorSource(count, settings)


class Source:
    """The range, the loss and the groups' names are those of `example`, in every episode."""

    kernel: Kernel

    def __init__(self, example: Scenario, count: int, settings: Settings) -> None:
        game = example.game
        self.sign, self.loss, self.group_names = example.sign, game.loss, game.group_names
        self.axis = Axis(game.low, game.high, settings.bins, settings.actions == "discrete")
        self.lagged = settings.adaptation_rate < 1
        self.group_shares = np.tile(game.group_shares, (count, 1, 1))
        self.optimal_risk = np.zeros(count)
        self.exact = game.exact

    def draw(self, rows: Array, streams: Streams) -> None:
        """Gives these environments their next episode's scenario."""

    def scenario(self, row: int) -> Scenario:
        raise NotImplementedError

    def standard_error(self, rows: Array, thresholds: Array) -> Array:
        games = [self.scenario(row).game for row in rows]
        return np.concatenate([game.standard_error(at[None]) for game, at in zip(games, thresholds, strict=True)])


@lru_cache(maxsize=4)
def _shared_kernel(game: Game, bins: int, lagged: bool) -> ScenarioKernel:
    """Environments that are made from one Scenario object share its tables."""
    return ScenarioKernel(game, Axis(game.low, game.high, bins, discrete=False), lagged)


class FixedSource(Source):
    def __init__(self, scenario: Scenario, count: int, settings: Settings) -> None:
        super().__init__(scenario, count, settings)
        self._scenario = scenario
        self.kernel = _shared_kernel(scenario.game, settings.bins, self.lagged)
        self.optimal_risk[:] = optimum(scenario.game)[1]

    def scenario(self, row: int) -> Scenario:
        return self._scenario


def _from_the_prior(uniforms: Array) -> Gaussians:
    shift, deviation, reach, sigma = ([-0.5, 0.25, 0.3, 0.05] + uniforms[:, :4] * [1, 0.25, 0.9, 0.45]).T
    # The gaps between two sorted uniform numbers are Dirichlet(1, 1, 1).
    first, second = np.sort(uniforms[:, 4:], axis=1).T
    return Gaussians.of(
        len(uniforms),
        mean=np.column_stack([shift, shift + 1]),
        deviation=np.column_stack([deviation, deviation]),
        label_share=np.full((len(uniforms), 2), 0.5),
        reach=reach,
        price=1 / reach,
        sigma=sigma,
        rational=first,
        noisy=second - first,
    )


class PriorSource(Source):
    """The populations of Unknown-v0. They stay arrays; a Scenario is built only for whoever asks."""

    kernel: GaussianKernel

    def __init__(self, count: int, settings: Settings) -> None:
        super().__init__(_from_the_prior(np.full((1, 6), 0.5)).scenario(0, GAUSSIAN_RANGE), count, settings)
        self.kernel = GaussianKernel(count, self.axis, self.lagged)
        self._asked_for: dict[int, Scenario] = {}

    def draw(self, rows: Array, streams: Streams) -> None:
        populations = _from_the_prior(streams.uniforms(rows, 6))
        self.kernel.assign(rows, populations)
        self.optimal_risk[rows] = populations.optimal_risk(*GAUSSIAN_RANGE, self.loss)
        self._asked_for.clear()

    def scenario(self, row: int) -> Scenario:
        if row not in self._asked_for:
            self._asked_for[row] = self.kernel.populations.scenario(row, GAUSSIAN_RANGE)
        return self._asked_for[row]


class DrawnSource(Source):
    """A user's function. Normal populations step as one batch; any other has a kernel of its own."""

    def __init__(self, function: Callable[[np.random.Generator], Any], count: int, settings: Settings) -> None:
        self._function = function
        with checks.users_code("a scenario function must take a random generator and return a scenario"):
            self._example = as_scenario(function(np.random.default_rng(0)))
        super().__init__(self._example, count, settings)
        self._scenarios = [self._example] * count
        self._tabulate = settings.horizon >= _STEPS_THAT_REPAY_A_TABLE
        self._normal = GaussianKernel(count, self.axis, self.lagged)
        self._is_normal = np.zeros(count, dtype=bool)
        self._own: dict[int, ScenarioKernel] = {}
        self._all = np.arange(count)
        self.kernel = self

    def draw(self, rows: Array, streams: Streams) -> None:
        for row in rows:
            self._scenarios[row] = scenario = self._checked(as_scenario(self._function(streams.generator(row))))
            game = scenario.game
            self._own.pop(row, None)
            self.group_shares[row] = game.group_shares
            population = Gaussians.from_game(game)
            self._is_normal[row] = population is not None
            if population is None:
                self.optimal_risk[row] = optimum(game)[1]
            else:
                self._normal.populations[np.array([row])] = population
        normal = rows[self._is_normal[rows]]
        if len(normal):
            populations = self._normal.populations[normal]
            self._normal.assign(normal, populations)
            self.optimal_risk[normal] = populations.optimal_risk(self.axis.low, self.axis.high, self.loss)

    def _checked(self, scenario: Scenario) -> Scenario:
        def fixed_parts(one: Scenario) -> dict[str, Any]:
            return {
                "range of thresholds": one.thresholds,
                "loss": one.loss,
                "groups": one.game.group_names,
                "direction": one.sign,
                "exactness": one.game.exact,
            }

        for (name, first), now in zip(fixed_parts(self._example).items(), fixed_parts(scenario).values(), strict=True):
            if first != now:
                raise ValueError(f"a scenario function must always give the same {name}: {first}, then {now}")
        return scenario

    def scenario(self, row: int) -> Scenario:
        return self._scenarios[row]

    def _parts(self, rows: Rows) -> Iterator[tuple[Kernel, Array, Array]]:
        """Each kernel, with its environments and their positions among `rows`."""
        chosen = self._all[rows]
        normal = np.flatnonzero(self._is_normal[chosen])
        if len(normal):
            yield self._normal, chosen[normal], normal
        for position in np.flatnonzero(~self._is_normal[chosen]):
            row = chosen[position]
            if row not in self._own:  # built by the first step, so that a reset stays cheap
                self._own[row] = ScenarioKernel(self._scenarios[row].game, self.axis, self.lagged, self._tabulate)
            yield self._own[row], np.array([row]), np.array([position])

    def base(self, rows: Rows) -> Array:
        found = self._normal.base(self._all[rows])
        for position, row in enumerate(self._all[rows]):
            if not self._is_normal[row]:
                found[position] = base_shares(self._scenarios[row].game, self.axis)
        return found

    def snap(self, rows: Rows, thresholds: Array, on_edge: Array) -> Array:
        found = thresholds.copy()
        for kernel, own, at in self._parts(rows):
            found[at] = kernel.snap(own, thresholds[at], on_edge[at])
        return found

    def deploy(self, rows: Rows, thresholds: Array, cells: Array) -> tuple[Array, Array]:
        below = np.empty((len(thresholds), 2, self.axis.bins + 3))
        columns = np.empty((len(thresholds), self.group_shares.shape[1], column_count(self.lagged)))
        for kernel, own, at in self._parts(rows):
            below[at], columns[at] = kernel.deploy(own, thresholds[at], cells[at])
        return below, columns

    def displaced(self, rows: Rows, deployed: Array, weights: Array, evaluated: Array) -> Array | float:
        found = np.empty((len(evaluated), self.group_shares.shape[1], 3))
        for kernel, own, at in self._parts(rows):
            found[at] = kernel.displaced(own, deployed[at], weights[at], evaluated[at])
        return found
