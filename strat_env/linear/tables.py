"""A table as a population. Its sums are over rows, with each row's noise integrated out.

A move that adds δ to the index of a logistic fit raises a row's odds of label 1 by the factor exp(δ). The row keeps
its own label unless that change of its chance reaches it: with the chances p before and p′ after, a row of label 0
turns to 1 with the chance (p′ − p) / (1 − p), and a row of label 1 turns to 0 with the chance (p − p′) / p.
"""

import hashlib
import math
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED
from strat_env.linear.logistic import fit_logistic
from strat_env.linear.moves import OVERSHOOT, Deployed, Move, add_multiple, fill, inner, raised, write_scores
from strat_env.linear.population import (
    PAID,
    REPORTS,
    SHARE,
    Agents,
    Population,
    Sums,
    clear,
    logistic_loss_of,
)
from strat_env.model.loss import Loss
from strat_env.model.responses.aim import aim_density, aim_span, move_moment
from strat_env.numerics.compiled import compiled, compiled_sum, directly
from strat_env.numerics.condense import condense
from strat_env.numerics.quadrature import NODES, WEIGHTS
from strat_env.numerics.variates import fill_uniform

_PANEL_SIZE = 2**14
_PENALTY = 1e-4


class _Table(NamedTuple):
    """The rows, sorted by label and then by group, so that each label of a group is a slice."""

    features: Array  # (features, rows)
    masses: Array  # they sum to 1
    starts: Array  # (labels, groups + 1)
    odds: Array  # each row's fitted odds of the label that it does not have; empty where no move changes a label


class _Urn(NamedTuple):
    """The rows in their given order, so that naming groups changes no sample."""

    places: Array  # where each is in the table
    ends: Array  # the running sum of the masses; empty if they are equal
    guide: Array  # for each of as many equal parts of that sum, a row at or before its start


class _Rows(NamedTuple):
    """The rows of one label in one group, as a move meets them."""

    label: int
    masses: Array
    scores: Array
    answered_scores: Array
    odds: Array
    first: int  # their place in the table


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
        fitted_on: Any = None,
    ) -> None:
        """The index of the labels is fitted on these rows, or on those of `fitted_on`."""
        count = len(labels)
        self.count = self.scratch_size = count
        self.is_weighted, self._fitted_on = weights is not None, fitted_on
        masses = np.ones(count) if weights is None else weights
        cells = labels.astype(np.int64) * group_count + groups
        order = np.argsort(cells, kind="stable")
        bounds = np.searchsorted(cells[order], np.arange(2 * group_count + 1))
        starts = np.array([bounds[: group_count + 1], bounds[group_count:]])
        self._table = _Table(np.ascontiguousarray(features[order].T), masses[order] / masses.sum(), starts, np.empty(0))
        ends = np.cumsum(masses) if self.is_weighted else np.empty(0)
        guide = np.searchsorted(ends, np.arange(len(ends)) * (masses.sum() / count * (1 - 1e-12)), side="right")
        self._urn = _Urn(np.argsort(order), ends, guide)
        self._labels = labels[order].astype(float)
        self.group_shares = np.bincount(groups, masses, group_count) / masses.sum()
        self._fits: dict[tuple[Loss, bytes], Array] = {}

    def measure(self, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
        _measure(self._table, shares, deployed, sums, scratch)

    def draw(self, stream: Array, agents: Agents) -> None:
        _draw(self._table, self._urn, stream, agents)

    def list_rows(self, stream: Array, agents: Agents, shuffled: bool) -> None:
        """Puts every row in the sample once. Where labels are hidden, a row's place must not tell its label."""
        agents.choices[:] = self._urn.places
        if shuffled:
            agents.choices[:] = agents.choices[np.argsort(_lots(stream, agents.scratch[0]))]
        agents.masses[:] = self._table.masses[agents.choices]
        _fetch(self._table, stream, agents)

    @cached_property
    def panel(self) -> Agents:
        copies = max(_PANEL_SIZE // len(self._labels), 1)
        agents = Agents.empty(copies * len(self._labels), len(self._table.features))
        agents.choices[:] = np.tile(self._urn.places, copies)
        agents.masses[:] = self._table.masses[agents.choices] / copies
        _fetch(self._table, np.zeros(1, np.uint64), agents)
        return agents

    def with_effects(self) -> "TablePopulation":
        return self._with_odds

    @cached_property
    def _with_odds(self) -> "TablePopulation":
        fit = (self._fitted_on or self).fit(Loss(), np.ones(len(self._table.features)))
        index = np.clip(fit[:-1] @ self._table.features + fit[-1], -30, 30)
        ready = copy(self)
        vars(ready).pop("panel", None)
        ready._table = self._table._replace(odds=np.exp(np.where(self._labels == 1, -index, index)))
        return ready

    def fit(self, loss: Loss, mask: Array) -> Array:
        key = loss, mask.tobytes()
        if key not in self._fits:
            if len(self._fits) > 8:  # worlds that are drawn on one table ask for ever new masks
                self._fits.clear()
            features, labels, masses = self._in_given_order()
            self._fits[key] = fit_logistic(features * mask, labels, loss, _PENALTY, masses)
        return self._fits[key].copy()

    def _in_given_order(self) -> tuple[Array, Array, Array]:
        places = self._urn.places
        return self._table.features.T[places], self._labels[places], self._table.masses[places]

    def acceptance(self, shares: Array, deployed: Deployed) -> Array:
        """Returns each row's chance of acceptance, in the given order."""
        sums, scratch = Sums.empty(len(shares), len(self._table.features)), np.empty((6, self.scratch_size))
        self.measure(shares, deployed, sums, scratch)
        return np.asarray((scratch[4:].sum(axis=0) / self._table.masses)[self._urn.places])

    def identity(self) -> dict[str, Any]:
        parts = (*self._in_given_order(), self._urn.places, self._table.starts)
        return {"rows": hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()}


@directly
@compiled
def _lots(stream: Array, lots: Array) -> Array:
    fill_uniform(stream, lots)
    return lots


@directly
@compiled
def _draw(table: _Table, urn: _Urn, stream: Array, agents: Agents) -> None:
    lots, count = agents.scratch[0], len(urn.places)
    fill_uniform(stream, lots)
    for agent in range(len(lots)):
        row = int(lots[agent] * count)
        if len(urn.ends):
            row, drawn = urn.guide[row], lots[agent] * urn.ends[-1]
            while urn.ends[row] <= drawn and row < count - 1:
                row += 1
        agents.choices[agent] = urn.places[row]
    _fetch(table, stream, agents)


@directly
@compiled
def _fetch(table: _Table, stream: Array, agents: Agents) -> None:
    """Copies the rows that `agents.choices` names, and draws an index that agrees with each one's label."""
    rows, first_positive = agents.choices, table.starts[1, 0]
    for feature in range(len(table.features)):
        column, values = table.features[feature], agents.features[feature]
        for agent in range(len(rows)):
            values[agent] = column[np.uint64(rows[agent])]
    for agent in range(len(rows)):
        agents.indices[agent], agents.groups[agent] = 1.0 if rows[agent] >= first_positive else -1.0, 0
    for group in range(1, table.starts.shape[1] - 1):
        among_negatives, among_positives = table.starts[0, group], table.starts[1, group]
        for agent in range(len(rows)):
            agents.groups[agent] += rows[agent] >= (
                among_positives if rows[agent] >= first_positive else among_negatives
            )
    if len(table.odds):
        lots = agents.scratch[0]
        fill_uniform(stream, lots)
        for agent in range(len(rows)):
            # This inverts `_chance_to_turn`: it is the push that would just turn the label.
            odds = table.odds[rows[agent]]
            agents.indices[agent] *= math.log1p(lots[agent] / (1 - lots[agent]) * (1 + odds) / odds)


@directly
@compiled
def _measure(table: _Table, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
    """Where reports are wanted, the last four rows of `scratch` get each row's mass by decision and label."""
    clear(sums)
    count, wants_reports = len(table.masses), sums.cells.shape[-1] > REPORTS
    scores, answered_scores = scratch[0, :count], scratch[0, :count]
    write_scores(table.features, deployed.rule, scores)
    if wants_reports:
        fill(scratch[2:].reshape(-1), 0.0)
    for group in range(len(shares)):
        for label in range(2):
            rows = _rows_of(table, label, group, scores, scores)
            _add_stayers(rows, shares[group], deployed.moves[group, -1], group, sums, scratch)

    segments = (deployed.moves.shape[1] - 1) // len(deployed.past)
    for slot in range(len(deployed.past)):
        if _total(deployed.weights[:, slot]) == 0:
            continue
        is_in_force = _are_equal(deployed.past[slot], deployed.rule)
        answered_scores = scores if is_in_force else scratch[1, :count]
        if not is_in_force:
            write_scores(table.features, deployed.past[slot], answered_scores)
        for group in range(len(shares)):
            for column in range(slot * segments, (slot + 1) * segments):
                move, direction = deployed.moves[group, column], deployed.directions[group, column]
                if move["share"] > 0 and move["top"] > 0:
                    for label in range(2):
                        rows = _rows_of(table, label, group, scores, answered_scores)
                        _add_movers(
                            rows, shares[group] * move["share"], move, direction, is_in_force, group, sums, scratch
                        )

    for feature in range(sums.cells.shape[-1] - REPORTS):
        for cell in range(4):
            sums.cells[0, cell // 2, cell % 2, REPORTS + feature] += inner(table.features[feature], scratch[2 + cell])


@compiled
def _total(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@compiled
def _are_equal(first: Array, second: Array) -> bool:
    differences = 0
    for at in range(len(first)):
        differences += first[at] != second[at]
    return differences == 0


@compiled
def _rows_of(table: _Table, label: int, group: int, scores: Array, answered_scores: Array) -> _Rows:
    """A group that the rows do not name has a share of every row."""
    part = min(group, table.starts.shape[1] - 2)
    first, end = table.starts[label, part], table.starts[label, part + 1]
    return _Rows(
        label, table.masses[first:end], scores[first:end], answered_scores[first:end], table.odds[first:end], first
    )


@compiled_sum
def _add_stayers(rows: _Rows, share: float, way: Move, group: int, sums: Sums, scratch: Array) -> None:
    """Adds the rows as they are if nobody moves, and their burden along the `way` to the boundary."""
    masses, scores, label, per_score = rows.masses, rows.scores, rows.label, way["per_score"]
    rejected = accepted = distances = squares = 0.0
    for row in range(len(masses)):
        short, distance = masses[row] if scores[row] < 0 else 0.0, per_score * scores[row]
        rejected, accepted = rejected + short, accepted + (masses[row] - short)
        distances, squares = distances + short * distance, squares + short * distance * distance
    sums.cells[group, REJECTED, label, SHARE] += share * rejected
    sums.cells[group, ACCEPTED, label, SHARE] += share * accepted
    if label == 1:
        burden = distances if way["exponent"] == 1 else squares
        if way["exponent"] != 1 and way["exponent"] != 2:
            burden = 0.0
            for row in range(len(masses)):
                burden += masses[row] * raised(per_score * scores[row], way["exponent"]) if scores[row] < 0 else 0.0
        sums.burdens[group] = way["scale"] * burden / (rejected + accepted) if len(masses) else 0.0
    if len(sums.logistic_loss):
        for row in range(len(masses)):
            sums.logistic_loss[0] += share * masses[row] * logistic_loss_of(scores[row], label)
    if sums.cells.shape[-1] > REPORTS:
        for row in range(len(masses)):
            scratch[2 + 2 * int(scores[row] >= 0) + label, rows.first + row] += share * masses[row]


@compiled
def _add_movers(
    rows: _Rows, share: float, move: Move, direction: Array, is_in_force: bool, group: int, sums: Sums, scratch: Array
) -> None:
    """Adds what a move changes, by the quickest way that gives all that is wanted."""
    cells = sums.cells[group]
    turns_labels = move["effect"] * (1 - 2 * rows.label) > 0
    if not (len(sums.logistic_loss) or cells.shape[-1] > REPORTS):
        if move["sigma"] == 0 and (move["exponent"] == 1 or move["exponent"] == 2):
            _add_exact_movers(rows, share, move, cells)
            if turns_labels:
                _turn_exact_movers(rows, share, move, cells, scratch[2])
            return
        if move["sigma"] > 0 and is_in_force and not turns_labels:
            rows = _condensed(rows, move, scratch)
    lowest, highest = aim_span(move["sigma"], 0.0)
    is_curved = turns_labels or len(sums.logistic_loss) > 0
    for row in range(len(rows.masses)):
        centre, mass = move["per_score"] * rows.answered_scores[row] + move["offset"], share * rows.masses[row]
        low, top = max(centre + lowest, 0.0), min(centre + highest, move["top"])
        if move["sigma"] == 0:
            if 0 < centre <= move["top"]:
                _add_mover(
                    rows, row, mass, centre, raised(centre, move["exponent"]), move, direction, cells, sums, scratch
                )
            continue
        crossing = -rows.scores[row] / move["gain"] if move["gain"] != 0 else np.inf
        while low < top:
            high = crossing if low < crossing < top else top
            if is_curved:
                steepest = max(1 / move["sigma"], abs(move["effect"]), abs(move["gain"]) * len(sums.logistic_loss))
                high = min(high, low + max(2.5 / steepest, move["sigma"] / 20))
            for node in range(len(NODES) if is_curved else 1):
                chance, length, price = (
                    _node(centre, move, low, high, node) if is_curved else _piece(centre, move, low, high)
                )
                _add_mover(rows, row, mass * chance, length, price, move, direction, cells, sums, scratch)
            low = high if high > low else top


@compiled
def _piece(centre: float, move: Move, low: float, high: float) -> tuple[float, float, float]:
    """Returns the chance of a move between two lengths, and the means of its length and of that to the exponent."""
    chance = move_moment(centre, move["sigma"], low, high, 0.0)
    if chance < 1e-12:
        return 0.0, low, 0.0
    length = move_moment(centre, move["sigma"], low, high, 1.0) / chance
    if move["exponent"] == 1:
        return chance, length, length
    return chance, length, move_moment(centre, move["sigma"], low, high, move["exponent"]) / chance


@compiled
def _node(centre: float, move: Move, low: float, high: float, node: int) -> tuple[float, float, float]:
    """Returns the same for one node of a quadrature. From 0 it runs over the root, in which a power is smoother."""
    place, weight = NODES[node], WEIGHTS[node] * (high - low)
    if low == 0:
        place, weight = place * place, 2 * place * weight
    length = low + (high - low) * place
    return weight * aim_density(length, move["sigma"], centre), length, raised(length, move["exponent"])


@compiled
def _add_mover(
    rows: _Rows,
    row: int,
    mass: float,
    length: float,
    power: float,
    move: Move,
    direction: Array,
    cells: Array,
    sums: Sums,
    scratch: Array,
) -> None:
    """Takes a mass of one row from where it began to where a move of this length ends."""
    label, before = rows.label, rows.scores[row]
    after, push = before + move["gain"] * (length + OVERSHOOT), move["effect"] * length * (1 - 2 * label)
    turned = mass * _chance_to_turn(rows.odds[row], push) if push > 0 else 0.0
    start, end, wants_reports = int(before >= 0), int(after >= 0), cells.shape[-1] > REPORTS
    cells[start, label, SHARE] -= mass
    for own_label, own_mass in ((label, mass - turned), (1 - label, turned)):
        cells[end, own_label, SHARE] += own_mass
        cells[end, own_label, PAID] += own_mass * move["scale"] * power
        if wants_reports:
            scratch[2 + 2 * end + own_label, rows.first + row] += own_mass
            add_multiple(cells[end, own_label, REPORTS:], own_mass * length, direction)
    if wants_reports:
        scratch[2 + 2 * start + label, rows.first + row] -= mass
    if len(sums.logistic_loss):
        change = logistic_loss_of(after, label) - logistic_loss_of(before, label)
        sums.logistic_loss[0] += mass * change - turned * (1 - 2 * label) * after


@compiled
def _chance_to_turn(odds: float, push: float) -> float:
    """Returns the chance that a label turns when the logarithm of the other label's odds rises by `push`."""
    return 1 - (1 + odds) / (1 + odds * math.exp(min(push, 100.0)))


@compiled_sum
def _add_exact_movers(rows: _Rows, share: float, move: Move, cells: Array) -> None:
    """Does what `_add_mover` does for every row, several at once, for moves without noise. It turns no label."""
    per_score, offset, top, gain = move["per_score"], move["offset"], move["top"], move["gain"]
    masses, scores, answered_scores, is_linear = rows.masses, rows.scores, rows.answered_scores, move["exponent"] == 1
    helped = paid = wasted = 0.0
    for row in range(len(masses)):
        length, mass, before = per_score * answered_scores[row] + offset, masses[row], scores[row]
        mass = mass if (length > 0) & (length <= top) else 0.0
        price, is_short = mass * (length if is_linear else length * length), before + gain * (length + OVERSHOOT) < 0
        helped += (mass if before < 0 else 0.0) - (mass if is_short else 0.0)
        paid, wasted = paid + price, wasted + (price if is_short else 0.0)
    cells[REJECTED, rows.label, SHARE] -= share * helped
    cells[ACCEPTED, rows.label, SHARE] += share * helped
    cells[REJECTED, rows.label, PAID] += share * move["scale"] * wasted
    cells[ACCEPTED, rows.label, PAID] += share * move["scale"] * (paid - wasted)


@compiled
def _turn_exact_movers(rows: _Rows, share: float, move: Move, cells: Array, scratch: Array) -> None:
    """Turns the labels that those moves turn. The movers are listed first, so that no branch is mispredicted."""
    per_score, offset, top, gain = move["per_score"], move["offset"], move["top"], move["gain"]
    movers, count = scratch.view(np.uint64), np.uint64(0)
    for row in range(len(rows.masses)):
        length, movers[count] = per_score * rows.answered_scores[row] + offset, row
        count += np.uint64((length > 0) & (length <= top))
    turned, accepted, push = 0.0, 0.0, abs(move["effect"])
    for row in movers[:count]:
        length = per_score * rows.answered_scores[row] + offset
        mass = rows.masses[row] * _chance_to_turn(rows.odds[row], push * length)
        turned, accepted = turned + mass, accepted + mass * (rows.scores[row] + gain * (length + OVERSHOOT) >= 0)
    for decision, mass in ((REJECTED, turned - accepted), (ACCEPTED, accepted)):
        cells[decision, rows.label, SHARE] -= share * mass
        cells[decision, 1 - rows.label, SHARE] += share * mass


@compiled
def _condensed(rows: _Rows, move: Move, scratch: Array) -> _Rows:
    """Returns a few rows that stand for many whose noisy moves depend on their scores alone.

    What a move changes is smooth but at the boundary and a reach below it, so the bins have edges there.
    """
    width = move["top"] / math.ceil(4 * move["top"] / move["sigma"])
    lowest, highest = aim_span(move["sigma"], move["offset"])
    first, end = (lowest - move["top"]) / width - 1, highest / width + 1
    if not 8 * (end - first) < len(rows.masses):
        return rows
    bins = math.ceil(end) - math.floor(first)
    scores, masses = scratch[3, : 2 * bins], scratch[4, : 2 * bins]
    condense(rows.scores, rows.masses, width / -move["per_score"], math.floor(first), scratch[2], scores, masses)
    return _Rows(rows.label, masses, scores, scores, rows.odds, 0)
