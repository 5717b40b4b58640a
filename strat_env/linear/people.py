"""Who the agents are before any move: the keywords that give a population, and its standardisation."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import resources
from typing import Any

import lazy_loader
import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.linear.columns import FeatureColumns
from strat_env.linear.gaussian import NormalPopulation, TwoClasses
from strat_env.linear.population import FeaturePopulation
from strat_env.linear.tables import RowPopulation
from strat_env.model.loss import Loss

# The reader of tables loads pandas, which a normal population does not need.
_linear = lazy_loader.attach("strat_env.linear", submodules=["data"])[0]

_ROLES = ("label", "group", "weight", "count")
_READING = ("positive_label", "decimal", "missing", "real", "amounts")
KEYWORDS = ("features", "file", "dataset", "ignore", *_ROLES, *_READING, "held_out", "gaussian")
_CREDIT = {"label": "default payment next month", "positive_label": 0}
# So many rows are enough to tell in which units a rule makes sense.
_ROWS_FOR_UNITS = 4000


@dataclass(frozen=True, eq=False)
class People:
    """The base population.

    Attributes:
        sampled: The agents from whom samples and rewards come.
        scored: The agents of every exact figure. They are the same, unless some rows are held out.
        table: The rows as they were read, if there are any, and `is_held_out` says which of them are held out.
        dataset: The name of the bundled table that they come from, if they do.
    """

    columns: FeatureColumns
    sampled: FeaturePopulation
    scored: FeaturePopulation
    table: Any = None
    is_held_out: Array | None = None
    dataset: str | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "People":
        """Returns the people that some of the `KEYWORDS` describe."""
        given = {name: value for name, value in keywords.items() if value is not None}
        if "ignore" in given and not np.size(given["ignore"]):
            del given["ignore"]
        if "gaussian" in given:
            if others := [name for name in given if name != "gaussian"]:
                raise ValueError(f"gaussian stands in place of a table: leave out {', '.join(others)}")
            normal = NormalPopulation.of(given["gaussian"])
            return cls(FeatureColumns.standard(np.ones(normal.features, bool)), normal, normal)
        if given.keys() & {"features", "file", "dataset", "label"}:
            held_out = checks.number("held_out", given.pop("held_out", 0), at_least=0, below=1)
            return replace(cls._of_table(_read(given), held_out), dataset=keywords.get("dataset"))
        if given:
            raise ValueError(f"without a table there is no use for {', '.join(given)}: give features, or a file")
        built_in = TwoClasses()
        return cls(FeatureColumns.standard(TwoClasses.MUTABLE), built_in, built_in)

    @classmethod
    def _of_table(cls, table: Any, held_out: float) -> "People":
        is_held_out = _split(table, held_out) if held_out else None
        seen = slice(None) if is_held_out is None else ~is_held_out
        values, weights = table.features[seen], None if table.weights is None else table.weights[seen]
        constant = np.ptp(values, axis=0) == 0
        if constant.any():
            names = ", ".join(np.array(table.columns)[constant])
            warnings.warn(f"constant columns count as 0 and cannot be gamed: {names}", stacklevel=2)
        centres = np.average(values, axis=0, weights=weights)
        deviations = np.sqrt(np.average(np.square(values - centres), axis=0, weights=weights))
        can_change = table.can_change
        columns = FeatureColumns(
            list(table.columns), centres, np.where(constant, np.inf, deviations), can_change, can_change
        )
        return cls(columns, *_populations(table, columns, table.weights, is_held_out), table, is_held_out)

    def reweighted(self, weights: Array) -> "People":
        """Returns the table's rows with these weights, which may be 0, in the same standardisation."""
        sampled, scored = _populations(self.table, self.columns, np.asarray(weights, float), self.is_held_out)
        return replace(self, sampled=sampled, scored=scored)

    def identity(self) -> dict[str, Any]:
        """Returns plain data that is equal for equal people."""
        held_out = {} if self.scored is self.sampled else {"held_out": self.scored.identity()}
        return {**self.sampled.identity(), "columns": self.columns.names, **held_out}

    def is_in_original_units(self, rule: Array) -> bool:
        """Says whether a rule makes sense of the table in its original units, and does not on standardised features.

        It makes sense if it is nearly as good a logistic model as the fitted one, or if it beats every constant
        decision while the other reading decides alike for all rows.
        """
        if self.table is None or np.abs(rule).max() > 1e12:
            return False
        rows = slice(None, None, len(self.table.labels) // _ROWS_FOR_UNITS + 1)
        values, labels = self.table.features[rows], self.table.labels[rows]
        standardised, rate = (values - self.columns.centres) / self.columns.scales, labels.mean()
        if not 0 < rate < 1:
            return False
        as_original, as_standardised = values @ rule[:-1] + rule[-1], standardised @ rule[:-1] + rule[-1]
        if np.ptp(1 * (as_standardised >= 0)) == 0 and np.mean((as_original >= 0) != labels) < 0.9 * min(
            rate, 1 - rate
        ):
            return True

        def gain(scores: Any) -> float:
            entropy = -rate * np.log(rate) - (1 - rate) * np.log1p(-rate)
            return float(entropy - np.mean(np.logaddexp(0, scores) - labels * scores))

        if gain(as_original) <= max(2 * gain(as_standardised), 1e-3):
            return False
        fit = self.sampled.fit(Loss(), np.ones(len(rule) - 1))
        return gain(as_original) > 0.7 * gain(standardised @ fit[:-1] + fit[-1])


def _read(given: dict[str, Any]) -> Any:
    if "dataset" not in given:
        return _load(given)
    checks.choice("dataset", given.pop("dataset"), ["credit"])
    if taken := [name for name in ("file", "label", "positive_label") if name in given]:
        raise ValueError(f"the dataset has its own {' and '.join(taken)}")
    if given.keys() == {"features"} and isinstance(given["features"], list | tuple):
        return _credit_columns(tuple(given["features"]))
    return _credit(given)


def _credit(given: dict[str, Any]) -> Any:
    with resources.as_file(resources.files("strat_env.data") / "credit.csv.xz") as path:
        ignore = [*np.atleast_1d(given.get("ignore", [])).tolist(), *([] if "features" in given else ["SEX"])]
        return _load(_CREDIT | given | {"file": path, "ignore": ignore})


@lru_cache(maxsize=2)
def _credit_columns(features: tuple[str, ...]) -> Any:
    return _credit({"features": list(features)})


def _load(given: dict[str, Any]) -> Any:
    roles = {role: given.get(role) for role in _ROLES}
    options = {name: given.get(name) for name in _READING}
    return _linear("data").load(given.get("features"), given.get("file"), given.get("ignore", ()), roles, **options)


def _split(table: Any, held_out: float) -> Array:
    """Picks that share of the rows of each label in each group at random, but the same in every run."""
    is_held_out, rng = np.zeros(len(table.labels), bool), np.random.default_rng(0)
    cells = 2 * table.groups + table.labels
    for cell in np.unique(cells):
        rows = np.flatnonzero(cells == cell)
        is_held_out[rng.permutation(rows)[: round(held_out * len(rows))]] = True
    # A row without an outcome stands in the table twice, and both of its halves follow the first.
    _, first, source = np.unique(table.origins, return_index=True, return_inverse=True)
    is_held_out = is_held_out[first][source]
    for part in (is_held_out, ~is_held_out):
        if len(set(table.labels[part])) < 2 or set(table.groups[part]) != set(table.groups):
            raise ValueError(f"held_out={held_out:g} leaves a part of the table without a label or a group")
    return is_held_out


def _populations(
    table: Any, columns: FeatureColumns, weights: Array | None, is_held_out: Array | None
) -> tuple[FeaturePopulation, FeaturePopulation]:
    """Returns the sampled rows and the scored ones."""
    counts = np.ones(len(table.labels), bool) if weights is None else weights > 0

    def population(rows: Array, fitted_on: RowPopulation | None) -> RowPopulation:
        features, groups = (table.features[rows] - columns.centres) / columns.scales, table.groups[rows]
        own_weights = None if weights is None else weights[rows]
        return RowPopulation(features, table.labels[rows], own_weights, groups, len(table.group_names) or 1, fitted_on)

    sampled = population(counts if is_held_out is None else counts & ~is_held_out, None)
    return sampled, sampled if is_held_out is None else population(counts & is_held_out, sampled)
