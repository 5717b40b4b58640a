"""The one immutable value that says who the agents are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from strat_env import checks, limits
from strat_env.arrays import Array, flatten
from strat_env.files.text import read_toml
from strat_env.model.context import Context
from strat_env.model.costs import Cost, PowerCost, checked_spread
from strat_env.model.direction import Scores, mirrored
from strat_env.model.dynamics import Dynamics
from strat_env.model.game import Cohort, Game
from strat_env.model.group import Group
from strat_env.model.loss import Loss
from strat_env.model.outcome import named_figures
from strat_env.model.population import Population
from strat_env.model.responses import Rational
from strat_env.model.scenario_files import data_from_fields, fields_from_data
from strat_env.model.shares import Responses, constant_shares, normalised, require_whole, with_shares

__all__ = ["Group", "Scenario", "constant_shares", "with_shares"]


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A base population, what moving costs, how agents respond, and the allowed range of thresholds.

    Every threshold that goes in or comes out is in the score's own units, also where lower is better.
    With a `benefit_spread`, agents fall into nine equally likely classes, whose benefits are spread
    log-normally about `benefit`. With `dynamics`, an environment is the long-run model; the methods
    here describe one round on the base population.
    """

    thresholds: tuple[float, float]
    population: Population | None = None
    responses: Responses = (Rational(),)
    cost: Cost = PowerCost()  # noqa: RUF009 (it is immutable)
    benefit: float = 1.0
    loss: Loss = Loss()  # noqa: RUF009
    groups: Sequence[Group] = ()
    benefit_spread: float = 0.0
    dynamics: Dynamics | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "thresholds", checks.interval("thresholds", self.thresholds))
        object.__setattr__(self, "benefit", checks.number("benefit", self.benefit, above=0))
        object.__setattr__(self, "benefit_spread", checked_spread("benefit_spread", self.benefit_spread))
        object.__setattr__(self, "responses", with_shares(self.responses))
        object.__setattr__(self, "groups", tuple(checks.listed("groups", self.groups)))
        _require_type("loss", self.loss, Loss)
        for group in self.groups:
            _require_type("each group", group, Group)
        if self.game.width < 1e-7 * max(map(abs, self.thresholds)):
            raise ValueError(f"thresholds {self.thresholds} is too narrow for its size: shift the score")
        if not self.game.label_shares.all():
            raise ValueError("the population has one label only: positive_rate must be between 0 and 1")
        for cohort in self.game.cohorts:
            for context in cohort.classes:
                _require_cost(context)
            cohort.require_finite_burden()
            for margin in (law.aim.margin for law, _ in cohort.laws if law.aim):
                if abs(margin) > 1e6 * self.game.width:
                    raise ValueError(f"margin, {margin:g}, is over a million times the range: check its units")

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Scenario":
        """Makes a scenario from plain data, laid out as a scenario file is."""
        return cls(**fields_from_data(data, Path()))

    @classmethod
    def from_file(cls, path: str | Path) -> "Scenario":
        """Reads a TOML file. A table that it names is found relative to it."""
        data = read_toml(Path(path))
        try:
            return cls(**fields_from_data(data, Path(path).parent))
        except ValueError as error:
            raise ValueError(f"{Path(path)}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        """Raises a ValueError if a part of the scenario is a Python object without a registered name."""
        return data_from_fields(self.__getstate__())

    def risk(self, theta: ArrayLike) -> Array:
        """Returns the error rate of a threshold on the distribution that it induces."""
        return self._broadcast(self.game.risk, theta)

    def decoupled_risk(self, deployed: ArrayLike, evaluated: ArrayLike) -> Array:
        """Returns the error rate of one threshold on the distribution that another induces."""
        return self._broadcast(self.game.decoupled_risk, deployed, evaluated)

    def burden(self, theta: ArrayLike) -> Array:
        """Returns the mean cost of reaching the threshold for agents with label 1, whether or not they pay it."""
        return self._broadcast(self.game.burden, theta)

    def standard_error(self, theta: ArrayLike) -> Array:
        """Returns the standard error of `risk`. It is 0 unless a user's response has to be sampled."""
        return self._broadcast(self.game.standard_error, theta)

    def outcome(self, theta: float) -> dict[str, float]:
        """Returns risk, burden, spent and wasted, and each group's figures, under the keys of a step's info."""
        game = self.game.condensed
        totals = game.totals(np.array([self.mirror(checks.number("the threshold", theta))]))
        named = named_figures(totals, game.group_shares, game.loss, game.group_names)
        return {key: float(values[0]) for key, values in named.items()}

    def _broadcast(self, method: Callable[..., Array], *thresholds: ArrayLike) -> Array:
        shape, flat = flatten(*thresholds)
        if not np.isfinite(flat).all():
            raise ValueError("a threshold must be finite, not NaN or infinite")
        return method(*map(self.mirror, flat)).reshape(shape)[()]

    @property
    def populations(self) -> list[Population]:
        given = [self.population, *(group.population for group in self.groups)]
        return [population for population in given if population is not None]

    @cached_property
    def sign(self) -> int:
        """The direction of the score, which is -1 if lower scores are better and otherwise 1."""
        for population in self.populations:
            _require_type("population", population, Population)
        signs = {population.sign for population in self.populations}
        if not signs:
            raise ValueError("a scenario needs a population")
        if len(signs) > 1:
            raise ValueError("lower_is_better must be the same for every group")
        return signs.pop()

    @property
    def lower_is_better(self) -> bool:
        """Says whether a lower score is the better one."""
        return self.sign < 0

    def mirror(self, scores: Scores) -> Scores:
        """Converts between the score's own units and the game's axis, on which higher is better. It is internal."""
        return mirrored(scores, self.sign)

    @cached_property
    def game(self) -> Game:
        """The form that the solver and the environments compute with. It is internal."""
        thresholds, groups = self.mirror(self.thresholds), self._all_groups()
        checks.count("the number of groups", len(groups), limit=limits.GROUPS)
        whole = require_whole("groups", [share for _, share, _, _ in groups])
        given = [
            dynamics for dynamics in (self.dynamics, *(group.dynamics for group in self.groups)) if dynamics is not None
        ]
        for dynamics in given:
            _require_type("dynamics", dynamics, Dynamics)

        def setting(group: Group | None, key: str) -> Any:
            own = getattr(group, key, None)
            return getattr(self, key) if own is None else own

        cohorts = []
        for name, share, population, group in groups:
            if population is None:
                raise ValueError(f"group {name!r} has no population, and neither has the scenario")
            context = Context(setting(group, "cost"), self.benefit, population, thresholds)
            responses = normalised(setting(group, "responses"), population)
            changes = self.mirror(setting(group, "dynamics") or Dynamics()) if given else None
            cohorts.append(Cohort(name, share / whole, context, responses, setting(group, "benefit_spread"), changes))
        return Game(cohorts, thresholds, self.loss)

    def _all_groups(self) -> list[tuple[str, float, Population | None, Group | None]]:
        listed = {group.name: group for group in self.groups}
        if len(listed) < len(self.groups):
            raise ValueError(f"two groups have the same name: {[group.name for group in self.groups]}")
        in_data = self.population.groups if self.population else {}
        if in_data:
            for group in self.groups:
                checks.choice("group", group.name, in_data)
                if group.share is not None or group.population is not None:
                    raise ValueError(f"group {group.name!r} takes its share and population from the data")
            return [(name, share, part, listed.get(name)) for name, (share, part) in in_data.items()]
        found: list[tuple[str, float, Population | None, Group | None]] = []
        for group in self.groups:
            if group.share is None:
                raise ValueError(f"group {group.name!r} needs a share")
            if group.population and group.population.groups:
                raise ValueError(f"the population of group {group.name!r} cannot have groups of its own")
            found.append((group.name, group.share, group.population or self.population, group))
        return found or [("", 1.0, self.population, None)]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __deepcopy__(self, memo: Any) -> "Scenario":
        return self  # Gymnasium copies keywords, and an immutable value can share its tables


def _require_type(name: str, value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise ValueError(f"{name} must be a {expected.__name__}, not {value!r}; plain data goes to from_dict")


def _require_cost(context: Context) -> None:
    if not callable(context.cost):
        raise ValueError(f"cost must be a PowerCost or a function of features and reports, not {context.cost!r}")
    if context.reach is None:
        points = np.linspace(*context.thresholds, 5)
        with checks.users_code("a cost must take arrays of features and reports"):
            prices = context.price(points[:, None], points)
        if np.isnan(prices).any():
            raise ValueError("the cost is NaN for some moves within the range of thresholds")
        if (np.triu(prices) < -1e-12).any():
            raise ValueError("the cost is negative for some upward moves: it is cost(features, reports), in that order")
