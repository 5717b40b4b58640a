"""Where each episode's scenario comes from, and the settings that suit it.

The keyword `scenario` is one scenario (a Scenario, a dict or a path), a user's function that draws one, an
`OpenWorlds` or its dict, or the name of a built-in family.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from strat_env import checks, limits
from strat_env.envs import presets
from strat_env.envs.settings import Settings
from strat_env.envs.sources.base import DrawnSource, Family, FixedSource, Source
from strat_env.envs.sources.priors import GaussianPrior, LongRunPrior, OpenPrior
from strat_env.model import families
from strat_env.model.dynamics import Dynamics
from strat_env.model.histogram import HistogramPopulation
from strat_env.model.loss import Loss
from strat_env.model.open_worlds import OpenWorlds
from strat_env.model.presets import GAUSSIAN_RANGE
from strat_env.model.scenario import Scenario
from strat_env.planning.levels import default_setup

__all__ = ["Source", "as_scenario", "is_drawn", "settings_for", "source_for"]

# The constructors' own keywords, which a misspelling may be nearest to.
_OTHER_KEYWORDS = ("scenario", "render_mode", "autoreset_mode")
# The levels for a user's function must suit this many of its scenarios.
_DRAWS_THAT_SET_THE_LEVELS = 4


class _Supply(NamedTuple):
    """What the keyword `scenario` stands for. `brought` gives some of the user's own scenarios, if there are any."""

    example: Scenario
    source: Callable[[Scenario, int, Settings], Source]
    brought: Callable[[], list[Scenario]] = list


def source_for(scenario: Any, count: int, keywords: Mapping[str, Any]) -> Source:
    """Returns the source for a batch of so many environments, with its `settings`."""
    supply = _supply_of(scenario)
    settings = _settings(supply, keywords, _OTHER_KEYWORDS)
    checks.count("num_envs × bins", count * settings.bins, limit=limits.VECTOR_CELLS)
    return supply.source(supply.example, count, settings)


def settings_for(scenario: Any, keywords: Mapping[str, Any], others: Sequence[str] = _OTHER_KEYWORDS) -> Settings:
    """Returns the settings that an environment would have, without making it.

    With dynamics the objective is profit unless it is stated, since under the error rate a policy gains by making
    people clearly unqualified. Unless `bins` is stated, a user's own dynamics get as many levels as they need.
    `others` are further keywords that a misspelling may be nearest to.
    """
    return _settings(_supply_of(scenario), keywords, others)


def as_scenario(given: Any) -> Scenario:
    """Returns the one scenario that a Scenario, a dict or a path stands for."""
    if isinstance(given, Scenario):
        return given
    if isinstance(given, Mapping):
        return Scenario.from_dict(given)
    if isinstance(given, str | os.PathLike):
        return Scenario.from_file(os.fspath(given))
    raise ValueError(f"scenario must be a Scenario, a dict, a path or a function that draws one, not {given!r}")


def is_drawn(given: Any) -> bool:
    """Says whether this value of the keyword `scenario` draws a scenario anew for each episode."""
    if isinstance(given, Mapping):
        return "generator" in given
    return callable(given) or (isinstance(given, str) and given in _FAMILIES)


def _settings(supply: _Supply, keywords: Mapping[str, Any], others: Sequence[str]) -> Settings:
    if not supply.example.game.has_dynamics:
        return Settings.from_keywords(dict(keywords), list(others))
    settings = Settings.from_keywords({"objective": "profit", **keywords}, list(others))
    brought = [] if "bins" in keywords else supply.brought()
    if not brought:
        return settings
    return replace(settings, **{key: value for key, value in default_setup(*brought).items() if key not in keywords})


def _supply_of(given: Any) -> _Supply:
    if not is_drawn(given):
        scenario = as_scenario(given)
        return _Supply(scenario, FixedSource, lambda: [scenario])
    if isinstance(given, str):
        return _FAMILIES[given]()
    if isinstance(given, Mapping | OpenWorlds):
        generator = given if isinstance(given, OpenWorlds) else OpenWorlds.from_dict(given)
        dearest = Loss(false_accept=generator.range_of("loss.false_accept")[1])
        return _Supply(_without_groups(generator.thresholds, dearest), partial(OpenPrior, generator))
    family = _UsersFamily(given)
    return _Supply(family.example, partial(DrawnSource, family), family.some)


def _without_groups(thresholds: tuple[float, float], loss: Loss) -> Scenario:
    """Returns the example for worlds with hidden segments, which holds only what a learner is told."""
    population = HistogramPopulation(thresholds, [1], [1])
    return Scenario(thresholds=thresholds, population=population, loss=loss, dynamics=Dynamics())


def _drawn_by(family: Family) -> _Supply:
    return _Supply(family(np.random.default_rng(0)), partial(DrawnSource, family))


_FAMILIES: dict[str, Callable[[], _Supply]] = {
    presets.GAUSSIAN_PRIOR: lambda: _Supply(GaussianPrior.scenario_of([0.5] * GaussianPrior.UNIFORMS), GaussianPrior),
    presets.LONG_RUN_PRIOR: lambda: _Supply(LongRunPrior.scenario_of([0.5] * LongRunPrior.UNIFORMS), LongRunPrior),
    presets.LIKE_CLIMB: lambda: _drawn_by(families.like_climb),
    presets.LIKE_LENDING: lambda: _drawn_by(families.like_lending),
    presets.UNSEEN: lambda: _Supply(_without_groups(GAUSSIAN_RANGE, Loss()), partial(DrawnSource, families.unseen)),
}


class _UsersFamily:
    """A user's scenario function, held to what may not change from one episode to the next."""

    def __init__(self, function: Callable[[np.random.Generator], Any]) -> None:
        self._function = function
        with checks.users_code("a scenario function must take a random generator and return a scenario"):
            self.example = as_scenario(function(np.random.default_rng(0)))

    def __call__(self, generator: np.random.Generator) -> Scenario:
        scenario = as_scenario(self._function(generator))
        first, now = _constants(self.example), _constants(scenario)
        for name in first:
            if first[name] != now[name]:
                raise ValueError(
                    f"a scenario function must always give the same {name}: {first[name]}, then {now[name]}"
                )
        return scenario

    def some(self) -> list[Scenario]:
        """Returns its first few scenarios, which are the same every time."""
        return [self.example, *(self(np.random.default_rng(seed)) for seed in range(1, _DRAWS_THAT_SET_THE_LEVELS))]


def _constants(scenario: Scenario) -> dict[str, Any]:
    return {
        "range of thresholds": scenario.thresholds,
        "loss": scenario.loss,
        "groups": scenario.game.group_names,
        "direction": scenario.sign,
        "exactness": scenario.game.exact,
        "presence of dynamics": scenario.game.has_dynamics,
    }
