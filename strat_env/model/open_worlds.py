"""A generator of long-run worlds with hidden segments, drawn from parts. See docs/open-worlds.md.

A world is an array of standard normal numbers, with a row of its own and one for each segment. Every quantity has
its own column, so a seed draws the same world whichever mechanisms are on, apart from those mechanisms.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from strat_env import checks
from strat_env.arrays import Array
from strat_env.model.costs import PowerCost
from strat_env.model.dynamics import After, Cycle, Dynamics
from strat_env.model.fico import FicoPopulation
from strat_env.model.group import Group
from strat_env.model.histogram import HistogramPopulation
from strat_env.model.loss import Loss
from strat_env.model.population import Population
from strat_env.model.presets import FICO_RANGE, GAUSSIAN_RANGE, GENERATOR
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.scenario import Scenario
from strat_env.model.shapes import SEGMENT_COLUMNS, SHAPES, segment_masses

LEVELS = 64
MOST_SEGMENTS = 16
# Lengths are in quarters of the range of thresholds, so this is the width of a level.
_LEVEL = 4 / LEVELS

# For each quantity: its default range, and the lowest and highest value that a range may hold.
_QUANTITIES: dict[str, tuple[tuple[float, float], tuple[float, float]]] = {
    "segments": ((2, 4), (1, MOST_SEGMENTS)),
    "centre": ((-0.05, 0.1), GAUSSIAN_RANGE),
    "offset": ((-0.4, 0.4), (-4, 4)),
    "deviation": ((0.2, 0.45), (_LEVEL / 2, 4)),
    "separation": ((0.5, 1.2), (0, 4)),
    "positive_rate": ((0.2, 0.5), (0.001, 0.999)),
    "reach": ((0.25, 2.2), (_LEVEL, 4)),
    "sigma": ((0.04, 0.3), (0.001, 4)),
    "margin": ((0.0, 0.5), (-4, 4)),
    "turnover": ((0.02, 0.1), (0, 1)),
    "improvement": ((0.1, 0.9), (0, 1)),
    "after.true_accept": ((0.0, 0.12), (-4, 4)),
    "after.false_accept": ((-0.25, 0.0), (-4, 4)),
    "after.reject": ((-0.08, 0.0), (-4, 4)),
    "adaptation_rate": ((0.1, 1.0), (0.001, 1)),
    "cycle.amplitude": ((0.5, 1.5), (0, 20)),
    "cycle.period": ((20.0, 60.0), (2, 1e6)),
    "loss.false_accept": ((1.0, 1.0), (0.001, 1000)),
}
# For each mechanism: the default chance that it is on, and the quantity that is 0 (or unset) where it is off.
_MECHANISMS = {
    "margin": (0.5, "margin"),
    "improvement": (0.6, "improvement"),
    "after.true_accept": (0.4, "after.true_accept"),
    "after.false_accept": (0.5, "after.false_accept"),
    "after.reject": (0.3, "after.reject"),
    "word_of_mouth": (0.5, "adaptation_rate"),
    "cycle": (0.5, "cycle.amplitude"),
}
_AFTER = [f"after.{key}" for key in After.SCORES]
_LOG_UNIFORM = ("reach", "loss.false_accept")
_LENGTHS = ("reach", "sigma", "margin")
_OF_THE_POPULATION = ("segments", "centre", "offset", "deviation", "separation", "positive_rate")
_SWITCHES = [f"{name} is on" for name in _MECHANISMS]
# The columns of a world. Changing their order changes the worlds that a seed draws.
_COLUMNS = [*_QUANTITIES, *_SWITCHES, "cycle.phase", "cut 1", "cut 2", "size 1", "size 2", "shape 0", "shape 1"]
_AFTER_COLUMNS = np.array([_COLUMNS.index(name) for name in _AFTER])
_SWITCH_COLUMNS = np.array([_COLUMNS.index(name) for name in _SWITCHES])
_SWITCHED_COLUMNS = np.array([_COLUMNS.index(quantity) for _, quantity in _MECHANISMS.values()])
# These columns are drawn once for the world, and these by each segment alone. The rest have a bit of both.
_SHARED = ("segments", "centre", "cycle.amplitude", "cycle.period", "cycle.phase", "loss.false_accept")
_SHARED_SWITCHES = ("word_of_mouth is on", "cycle is on")
_OWN = ("offset", "deviation", "separation", "positive_rate", "size 1", "size 2", "shape 0", "shape 1")


class _Columns(NamedTuple):
    """For each column of a world: the weights of the world's number and the segment's, and the range of its value."""

    of_world: Array
    of_segment: Array
    low: Array
    width: Array
    is_logarithm: Array
    unit: Array


@dataclass(frozen=True, kw_only=True)
class OpenWorlds:
    """Draws worlds whose segments a learner cannot tell apart. Pass it as an environment's `scenario`.

    Called with a random generator, it returns one world as a Scenario, with the segments as its groups.

    Attributes:
        mechanisms: For any mechanism, True, False or the chance that it is on.
        ranges: For any quantity, a number or the range (low, high) from which it is drawn.
        shapes: The shapes from which each label of each segment takes one.
        population: "drawn", or "fico" for the four FICO groups as the segments.
        similarity: How much of a segment's behaviour and dynamics it shares with its world, from 0 to 1.
        stream: Generators that differ in this number draw unrelated worlds from the same seed.
    """

    mechanisms: Mapping[str, float] = field(default_factory=dict)
    ranges: Mapping[str, Any] = field(default_factory=dict)
    shapes: Sequence[str] = tuple(SHAPES)
    population: str = "drawn"
    similarity: float = 0.25
    stream: int = 0

    def __post_init__(self) -> None:
        shapes = tuple(checks.choice("shape", shape, SHAPES) for shape in checks.listed("shapes", self.shapes))
        if not shapes:
            raise ValueError(f"shapes is empty: name at least one of {', '.join(SHAPES)}")
        checked = {
            "mechanisms": {name: _chance(name, on) for name, on in _table("mechanism", self.mechanisms, _MECHANISMS)},
            "ranges": {name: _range(name, ends) for name, ends in _table("range", self.ranges, _QUANTITIES)},
            "shapes": shapes,
            "population": checks.choice("population", self.population, ["drawn", "fico"]),
            "similarity": checks.number("similarity", self.similarity, at_least=0, at_most=1),
            "stream": checks.count("stream", self.stream, at_least=0),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        for name in self.ranges:
            if self.population == "fico" and name in _OF_THE_POPULATION:
                raise ValueError(f'the range of {name} describes a drawn population, not population="fico"')

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Builds one from plain data, such as the `scenario` keyword of `StratEnv/Open-v0`."""
        keywords = dict(data)
        checks.choice("generator", keywords.pop("generator", GENERATOR), [GENERATOR])
        checks.keys("key of the generator:", keywords, [known.name for known in fields(cls)])
        return cls(**keywords)

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data that `from_dict` reads, and that an environment takes as its `scenario`."""
        ranges = {name: list(ends) for name, ends in self.ranges.items()}
        return {"generator": GENERATOR, **asdict(self), "ranges": ranges, "shapes": list(self.shapes)}

    def __hash__(self) -> int:
        return hash((self.population, self.stream))

    def __call__(self, rng: np.random.Generator) -> Scenario:
        return self.scenario_of(self.draw(rng))

    def range_of(self, quantity: str) -> tuple[float, float]:
        """Returns the range from which a quantity is drawn, whether it was given or is the default."""
        if self.population == "fico" and quantity == "segments":
            return len(_fico_groups()), len(_fico_groups())
        return self.ranges.get(quantity) or _QUANTITIES[checks.choice("range", quantity, _QUANTITIES)][0]

    @property
    def thresholds(self) -> tuple[float, float]:
        """The range of thresholds, which is the same in every world."""
        return FICO_RANGE if self.population == "fico" else GAUSSIAN_RANGE

    @property
    def populations(self) -> list[Population]:
        """The population of each segment if those are given, and nothing if they are drawn."""
        return [population for _, population in _fico_groups().values()] if self.population == "fico" else []

    @cached_property
    def edges(self) -> Array:
        """The edges of the levels on which `masses` lie."""
        return np.linspace(*self.thresholds, LEVELS + 1)

    def draw(self, rng: np.random.Generator) -> Array:
        """Draws one world's random numbers. It takes a single number from the generator."""
        own = np.random.default_rng([int(rng.integers(2**63)), self.stream])
        return own.standard_normal((1 + int(self.range_of("segments")[1]), len(_COLUMNS)))

    def quantities(self, worlds: Array) -> dict[str, Array]:
        """Returns each quantity for a stack of drawn worlds, with the shape (worlds, segments), in the score's units.

        A segment that a world lacks has a `size` of 0. An `adaptation_rate` of 0 means no word of mouth.
        """
        columns = self._columns
        uniforms = special.ndtr(columns.of_world * worlds[:, :1] + columns.of_segment * worlds[:, 1:])
        values = columns.low + columns.width * uniforms
        np.exp(values, out=values, where=columns.is_logarithm)
        values[..., _SWITCHED_COLUMNS] *= 1 - values[..., _SWITCH_COLUMNS] < self._chances
        after = np.rint(values[..., _AFTER_COLUMNS] / _LEVEL) * (self.edges[1] - self.edges[0]) + 0.0
        found = dict(zip(_COLUMNS, (values * columns.unit).transpose(2, 0, 1), strict=True), after=after)
        # The gaps between two uniform numbers are Dirichlet(1, 1, 1), and the logarithm of their product is gamma(2).
        found["rational"] = np.minimum(found["cut 1"], found["cut 2"])
        found["noisy"] = np.abs(found["cut 1"] - found["cut 2"])
        if self.population == "fico":
            found["size"] = np.broadcast_to([size for size, _ in _fico_groups().values()], found["noisy"].shape)
        else:
            is_present = np.arange(1, values.shape[1] + 1) <= found["segments"]
            sizes = -np.log(found["size 1"] * found["size 2"]) * is_present
            found["size"] = sizes / sizes.sum(axis=1, keepdims=True)
        return found

    @cached_property
    def _columns(self) -> _Columns:
        shares = dict.fromkeys((*_SHARED, *_SHARED_SWITCHES), 1.0) | dict.fromkeys(_OWN, 0.0)
        shared = np.array([shares.get(name, self.similarity) for name in _COLUMNS])
        ends = {name: self.range_of(name) for name in _QUANTITIES}
        ends["segments"] = ends["segments"][0], ends["segments"][1] + 1
        ends["shape 0"] = ends["shape 1"] = 0, len(self.shapes)
        low, high = np.array([ends.get(name, (0, 1)) for name in _COLUMNS], float).T
        is_logarithm = np.isin(_COLUMNS, _LOG_UNIFORM) & (low < high)
        low[is_logarithm], high[is_logarithm] = np.log(low[is_logarithm]), np.log(high[is_logarithm])
        unit = np.where(np.isin(_COLUMNS, _LENGTHS), (self.thresholds[1] - self.thresholds[0]) / 4, 1)
        return _Columns(np.sqrt(shared), np.sqrt(1 - shared), low, high - low, is_logarithm, unit)

    @cached_property
    def _chances(self) -> Array:
        return np.array([self.mechanisms.get(name, chance) for name, (chance, _) in _MECHANISMS.items()])

    def masses(self, quantities: Mapping[str, Array]) -> Array:
        """Returns a drawn population's shares of each segment, with the shape (worlds, segments, levels, label)."""
        segments = np.array([quantities[name].ravel() for name in SEGMENT_COLUMNS]).T
        return segment_masses(segments, tuple(self.shapes), self.edges).reshape(*quantities["size"].shape, LEVELS, 2)

    def scenario_of(self, world: Array) -> Scenario:
        """Returns a drawn world as a Scenario."""
        quantities = self.quantities(world[None])
        segments = [
            {name: values[0, segment].tolist() for name, values in quantities.items()}
            for segment in np.flatnonzero(quantities["size"][0])
        ]
        loss = Loss(false_accept=segments[0]["loss.false_accept"])
        if self.population == "fico":
            groups = [_group(name, segment) for name, segment in zip(_fico_groups(), segments, strict=True)]
            return Scenario(thresholds=self.thresholds, population=_fico(), groups=groups, loss=loss)
        populations = [HistogramPopulation(self.edges, *masses.T) for masses in self.masses(quantities)[0]]
        groups = [
            _group(f"segment {index + 1}", segment, segment["size"], populations[index])
            for index, segment in enumerate(segments)
        ]
        return Scenario(thresholds=self.thresholds, groups=groups, loss=loss)


def _table(kind: str, given: Any, known: Mapping[str, Any]) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        raise ValueError(f"{kind}s must be a dict with any of the keys {', '.join(known)}, not {given!r}")
    checks.keys(kind, given, known)
    return sorted(given.items())


def _chance(mechanism: str, given: Any) -> float:
    if isinstance(given, bool | np.bool_):
        return float(given)
    return checks.number(f"the chance of {mechanism} (or True or False)", given, at_least=0, at_most=1)


def _range(quantity: str, given: Any) -> tuple[float, float]:
    name, (lowest, highest) = f"the range of {quantity}", _QUANTITIES[quantity][1]
    low, high = checks.interval(name, given if np.iterable(given) else (given, given), may_be_a_point=True)
    for end in (low, high):
        checks.number(name, end, at_least=lowest, at_most=highest)
        if quantity == "segments":
            checks.count(name, end)
    if quantity in _AFTER and 0 < max(abs(low), abs(high)) <= _LEVEL / 2:
        raise ValueError(f"{name} rounds to nothing: a score changes by whole levels of {_LEVEL:g}")
    return low, high


def _group(name: str, drawn: dict[str, Any], share: float | None = None, population: Population | None = None) -> Group:
    rational, noisy, amplitude = drawn["rational"], drawn["noisy"], drawn["cycle.amplitude"]
    responses = [
        (Rational(), rational),
        (Noisy(drawn["sigma"], drawn["margin"]), noisy),
        (NonStrategic(), max(1 - rational - noisy, 0)),
    ]
    dynamics = Dynamics(
        drawn["improvement"],
        drawn["turnover"],
        After(*drawn["after"]),
        adaptation_rate=drawn["adaptation_rate"] or None,
        cycle=Cycle(amplitude, drawn["cycle.period"], drawn["cycle.phase"]) if amplitude else None,
    )
    return Group(name, share, population, PowerCost.with_reach(drawn["reach"]), responses, dynamics)


@cache
def _fico() -> FicoPopulation:
    return FicoPopulation(by_group=True)


def _fico_groups() -> dict[str, tuple[float, Population]]:
    return _fico().groups
