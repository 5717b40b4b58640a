"""A table as a population: its rows, their samples, and the logistic fit that is the index of their labels."""

import hashlib
import math
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.linear import row_sums
from strat_env.linear.logistic import fit_logistic
from strat_env.linear.moves import Deployed
from strat_env.linear.population import Agents, FeaturePopulation, Sums
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled, directly
from strat_env.numerics.variates import fill_uniform

_PANEL_SIZE = 2**14
_PENALTY = 1e-4


class _Urn(NamedTuple):
    """The rows in their given order, so that naming groups changes no sample."""

    features: Array  # (rows, features), since a drawn row is then one read from memory
    labels: Array
    groups: Array
    odds: Array  # as in the sorted rows
    ends: Array  # the running sum of the weights, which is empty if there are none
    guide: Array  # for each of as many equal parts of that sum, a row at or before its start


class RowPopulation(FeaturePopulation):
    """Rows of standardised features, with their labels, positive weights and the numbers of their groups."""

    is_smooth = False

    def __init__(
        self,
        features: Array,
        labels: Array,
        weights: Array | None,
        groups: Array,
        group_count: int,
        fitted_on: "RowPopulation | None" = None,
    ) -> None:
        """The index of the labels is fitted on these rows, or on those of `fitted_on`."""
        self.count = self.scratch_size = count = len(labels)
        self.is_weighted, self._fitted_on = weights is not None, fitted_on
        ends = np.empty(0) if weights is None else np.cumsum(weights)
        guide = np.searchsorted(ends, np.arange(len(ends)) * ends[-1:] * (1 - 1e-12) / count, side="right")
        self._masses = np.full(count, 1 / count) if weights is None else weights / ends[-1]
        self._sorted, self._order = row_sums.sorted_rows(features, labels, self._masses, groups, group_count)
        rows, self._precision = (
            np.array(features, self._sorted.features.dtype, order="C"),
            self._sorted.features.itemsize,
        )
        labels, groups, guide = labels.astype(np.int8), groups.astype(np.uint16), guide.astype(np.uint32)
        self._urn = _Urn(rows, labels, groups, np.empty(0), ends, guide)
        self.group_shares = np.bincount(groups, self._masses, group_count).astype(float)
        self._fits: dict[tuple[Loss, bytes], Array] = {}

    def measure(self, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
        _MEASURE[self._precision](self._sorted, shares, deployed, sums, scratch)

    def chances(self, shares: Array, deployed: Deployed) -> Array:
        """Returns the chance that each row ends with each decision and label, as (decision, label, row)."""
        sums, scratch = Sums.empty(len(shares), len(self._sorted.features)), np.empty((6, self.scratch_size))
        self.measure(shares, deployed, sums, scratch)
        return np.asarray(scratch[2:, np.argsort(self._order)] / self._masses).reshape(2, 2, -1)

    def draw(self, stream: Array, agents: Agents) -> None:
        _DRAW[self._precision](self._urn, stream, agents)

    def list_rows(self, stream: Array, agents: Agents, shuffled: bool) -> None:
        """Puts every row in the sample once. Where labels are hidden, a row's place must not tell its label."""
        agents.choices[:] = np.arange(len(self._masses))
        if shuffled:
            _lots(stream, agents.scratch[0])
            agents.choices[:] = np.argsort(agents.scratch[0])
        agents.masses[:] = self._masses[agents.choices]
        _FETCH[self._precision](self._urn, stream, agents)

    @cached_property
    def panel(self) -> Agents:
        count, features = self._urn.features.shape
        copies = max(_PANEL_SIZE // count, 1)
        agents = Agents.empty(copies * count, features)
        agents.choices[:], agents.masses[:] = np.tile(np.arange(count), copies), np.tile(self._masses / copies, copies)
        _FETCH[self._precision](self._urn, np.zeros(1, np.uint64), agents)
        return agents

    def with_effects(self) -> "RowPopulation":
        return self._with_odds

    @cached_property
    def _with_odds(self) -> "RowPopulation":
        fit = (self._fitted_on or self).fit(Loss(), np.ones(len(self._sorted.features)))
        odds = np.exp((1 - 2 * self._urn.labels) * np.clip(self._urn.features @ fit[:-1] + fit[-1], -30, 30))
        ready = copy(self)
        vars(ready).pop("panel", None)
        ready._urn, ready._sorted = self._urn._replace(odds=odds), self._sorted._replace(odds=odds[self._order])
        return ready

    def fit(self, loss: Loss, mask: Array) -> Array:
        key = loss, mask.tobytes()
        if key not in self._fits:
            if len(self._fits) > 8:  # worlds that are drawn on one table ask for ever new masks
                self._fits.clear()
            self._fits[key] = fit_logistic(self._urn.features * mask, self._urn.labels, loss, _PENALTY, self._masses)
        return self._fits[key].copy()

    def identity(self) -> dict[str, Any]:
        parts = self._urn.features, self._urn.labels, self._urn.groups, self._masses
        return {"rows": hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()}


@compiled
def _draw(urn: _Urn, stream: Array, agents: Agents) -> None:
    lots, rows, count = agents.scratch[0], agents.choices, len(urn.labels)
    fill_uniform(stream, lots)
    for agent in range(len(lots)):
        rows[agent] = int(lots[agent] * count)
    if len(urn.ends):
        for agent in range(len(lots)):
            rows[agent] = urn.guide[rows[agent]]
        for agent in range(len(lots)):
            row, drawn = rows[agent], lots[agent] * urn.ends[-1]
            for _ in range(2):  # this is mostly enough, and has no branch to mispredict
                row += (urn.ends[row] <= drawn) & (row < count - 1)
            while urn.ends[row] <= drawn and row < count - 1:
                row += 1
            rows[agent] = row
    _fetch(urn, stream, agents)


@compiled
def _fetch(urn: _Urn, stream: Array, agents: Agents) -> None:
    """Copies the rows that `agents.choices` names, and draws an index that agrees with each one's label."""
    rows, last = agents.choices.view(np.uint64), len(agents.features) - 1
    for first in range(0, last + 1, 2):  # two features at once halve the passes over the rows
        second = min(first + 1, last)
        firsts, seconds = agents.features[first], agents.features[second]
        for agent in range(len(rows)):
            firsts[agent], seconds[agent] = urn.features[rows[agent], first], urn.features[rows[agent], second]
    for agent in range(len(rows)):
        agents.indices[agent], agents.groups[agent] = 2.0 * urn.labels[rows[agent]] - 1, urn.groups[rows[agent]]
    if len(urn.odds):
        lots = agents.scratch[0]
        fill_uniform(stream, lots)
        for agent in range(len(rows)):
            # This inverts the chance that a label turns: it is the push that would just turn it.
            odds = urn.odds[rows[agent]]
            agents.indices[agent] *= math.log1p(lots[agent] / (1 - lots[agent]) * (1 + odds) / odds)


_lots = directly(fill_uniform)
# An entry point takes one set of types, so there is one for features of each size in bytes.
_MEASURE = {size: directly(row_sums.measure) for size in (4, 8)}
_DRAW = {size: directly(_draw) for size in (4, 8)}
_FETCH = {size: directly(_fetch) for size in (4, 8)}
