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
from strat_env.linear.population import Agents, Population, Sums
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled, directly
from strat_env.numerics.variates import fill_uniform

_PANEL_SIZE = 2**14
_PENALTY = 1e-4


class _Urn(NamedTuple):
    """The rows in their given order, so that naming groups changes no sample."""

    places: Array  # where each is among the sorted rows
    ends: Array  # the running sum of the weights, which is empty if there are none
    guide: Array  # for each of as many equal parts of that sum, a row at or before its start


class TablePopulation(Population):
    """Rows of standardised features, with their labels, positive weights and the numbers of their groups."""

    is_smooth = False

    def __init__(
        self,
        features: Array,
        labels: Array,
        weights: Array | None,
        groups: Array,
        group_count: int,
        fitted_on: "TablePopulation | None" = None,
    ) -> None:
        """The index of the labels is fitted on these rows, or on those of `fitted_on`."""
        self.count = self.scratch_size = count = len(labels)
        self.is_weighted, self._fitted_on = weights is not None, fitted_on
        ends = np.empty(0) if weights is None else np.cumsum(weights)
        guide = np.searchsorted(ends, np.arange(len(ends)) * ends[-1:] * (1 - 1e-12) / count, side="right")
        self._labels, self._masses = labels, np.full(count, 1 / count) if weights is None else weights / ends[-1]
        self._sorted, order = row_sums.sorted_rows(features, labels, self._masses, groups, group_count)
        self._urn = _Urn(np.argsort(order).astype(np.uint32), ends, guide.astype(np.uint32))
        self._precision = self._sorted.features.itemsize
        self.group_shares = np.bincount(groups, self._masses, group_count)
        self._fits: dict[tuple[Loss, bytes], Array] = {}

    def measure(self, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
        _MEASURE[self._precision](self._sorted, shares, deployed, sums, scratch)

    def acceptance(self, shares: Array, deployed: Deployed) -> Array:
        """Returns each row's chance of acceptance, in the given order."""
        sums, scratch = Sums.empty(len(shares), len(self._sorted.features)), np.empty((6, self.scratch_size))
        self.measure(shares, deployed, sums, scratch)
        return np.asarray(scratch[4:].sum(axis=0)[self._urn.places] / self._masses)

    def draw(self, stream: Array, agents: Agents) -> None:
        _DRAW[self._precision](self._sorted, self._urn, stream, agents)

    def list_rows(self, stream: Array, agents: Agents, shuffled: bool) -> None:
        """Puts every row in the sample once. Where labels are hidden, a row's place must not tell its label."""
        agents.choices[:] = np.arange(len(self._labels))
        if shuffled:
            _lots(stream, agents.scratch[0])
            agents.choices[:] = np.argsort(agents.scratch[0])
        agents.masses[:] = self._masses[agents.choices]
        _FETCH[self._precision](self._sorted, self._urn, stream, agents)

    @cached_property
    def panel(self) -> Agents:
        count, features = len(self._labels), len(self._sorted.features)
        copies = max(_PANEL_SIZE // count, 1)
        agents = Agents.empty(copies * count, features)
        agents.choices[:], agents.masses[:] = np.tile(np.arange(count), copies), np.tile(self._masses / copies, copies)
        _FETCH[self._precision](self._sorted, self._urn, np.zeros(1, np.uint64), agents)
        return agents

    def with_effects(self) -> "TablePopulation":
        return self._with_odds

    @cached_property
    def _with_odds(self) -> "TablePopulation":
        fit = (self._fitted_on or self).fit(Loss(), np.ones(len(self._sorted.features)))
        index = np.clip(fit[:-1] @ self._sorted.features + fit[-1], -30, 30)[: self.count]
        index[self._sorted.starts[1, 0] :] *= -1
        ready = copy(self)
        vars(ready).pop("panel", None)
        ready._sorted = self._sorted._replace(odds=np.exp(index))
        return ready

    def fit(self, loss: Loss, mask: Array) -> Array:
        key = loss, mask.tobytes()
        if key not in self._fits:
            if len(self._fits) > 8:  # worlds that are drawn on one table ask for ever new masks
                self._fits.clear()
            features = self._sorted.features.T[self._urn.places].astype(float)
            self._fits[key] = fit_logistic(features * mask, self._labels, loss, _PENALTY, self._masses)
        return self._fits[key].copy()

    def identity(self) -> dict[str, Any]:
        parts = self._sorted.features, self._sorted.starts, self._urn.places, self._masses
        return {"rows": hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()}


@compiled
def _draw(table: row_sums.SortedRows, urn: _Urn, stream: Array, agents: Agents) -> None:
    lots, rows, count = agents.scratch[0], agents.choices, len(urn.places)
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
    _fetch(table, urn, stream, agents)


@compiled
def _fetch(table: row_sums.SortedRows, urn: _Urn, stream: Array, agents: Agents) -> None:
    """Copies the rows that `agents.choices` names, and draws an index that agrees with each one's label."""
    rows, first_positive, last = agents.choices, table.starts[1, 0], len(table.features) - 1
    for agent in range(len(rows)):
        rows[agent] = urn.places[np.uint64(rows[agent])]
    for first in range(0, last + 1, 3):  # several features at once keep more reads from memory under way
        second, third = min(first + 1, last), min(first + 2, last)
        a, b, c = table.features[first], table.features[second], table.features[third]
        x, y, z = agents.features[first], agents.features[second], agents.features[third]
        for agent in range(len(rows)):
            row = np.uint64(rows[agent])
            x[agent], y[agent], z[agent] = a[row], b[row], c[row]
    for agent in range(len(rows)):
        agents.indices[agent], agents.groups[agent] = 1.0 if rows[agent] >= first_positive else -1.0, 0
    for group in range(1, len(table.positives)):
        of_negatives, of_positives = table.starts[0, group], table.starts[1, group]
        for agent in range(len(rows)):
            agents.groups[agent] += rows[agent] >= (of_positives if rows[agent] >= first_positive else of_negatives)
    if len(table.odds):
        lots = agents.scratch[0]
        fill_uniform(stream, lots)
        for agent in range(len(rows)):
            # This inverts the chance that a label turns: it is the push that would just turn it.
            odds = table.odds[rows[agent]]
            agents.indices[agent] *= math.log1p(lots[agent] / (1 - lots[agent]) * (1 + odds) / odds)


_lots = directly(fill_uniform)
# An entry point takes one set of types, so there is one for features of each size in bytes.
_MEASURE, _DRAW, _FETCH = ({size: directly(loop) for size in (4, 8)} for loop in (row_sums.measure, _draw, _fetch))
