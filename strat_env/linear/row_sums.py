"""A rule's exact sums over the rows of a table, with each row's noise integrated out.

A move that adds δ to the index of a logistic fit raises a row's odds of label 1 by the factor exp(δ). The row keeps
its own label unless that change of its chance reaches it: with the chances p before and p′ after, a row of label 0
turns to 1 with the chance (p′ − p) / (1 − p), and a row of label 1 turns to 0 with the chance (p − p′) / p.
"""

import math
from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED
from strat_env.linear.moves import OVERSHOOT, Deployed, Move, add_multiple, fill, inner, raised, write_scores
from strat_env.linear.population import PAID, REPORTS, SHARE, Sums, clear, logistic_loss_of
from strat_env.model.responses.aim import aim_density, aim_span, move_moment
from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.numerics.condense import condense
from strat_env.numerics.quadrature import NODES, WEIGHTS

# The scores of so many rows stay in the processor's first cache while every move meets them.
_BLOCK = 2048
# A step's time on more cells than this is that of reading them, so they are kept in single precision.
_LARGE = 150_000


class SortedRows(NamedTuple):
    """The rows, sorted by label and then by group, so that each label of a group is a slice."""

    features: Array  # (features, rows), with zeros after the last row
    masses: Array  # they sum to 1
    are_equal: bool  # whether the masses are
    starts: Array  # (labels, groups + 1)
    positives: Array  # each group's mass of label 1
    odds: Array  # each row's fitted odds of the label that it does not have; empty where no move changes a label


class _Rows(NamedTuple):
    """Some rows of one label in one group, as a move meets them."""

    label: int
    masses: Array
    scores: Array
    answered_scores: Array
    odds: Array
    first: int  # their place in the table


def sorted_rows(
    features: Array, labels: Array, masses: Array, groups: Array, group_count: int
) -> tuple[SortedRows, Array]:
    """Returns the sorted rows, and the place of each in the given order."""
    cells = labels.astype(np.int64) * group_count + groups
    order = np.argsort(cells, kind="stable")
    bounds = np.searchsorted(cells[order], np.arange(2 * group_count + 1))
    starts = np.array([bounds[: group_count + 1], bounds[group_count:]])
    # Each feature begins a line of the processor's cache, so that no read of several numbers straddles two.
    shape = features.shape[1], len(order) + -len(order) % 16
    memory = np.zeros(math.prod(shape) + 16, np.float32 if features.size > _LARGE else np.float64)
    columns = memory[-memory.ctypes.data % 64 // memory.itemsize :][: math.prod(shape)].reshape(shape)
    columns[:, : len(order)] = features[order].T
    positives = np.bincount(groups, masses * labels, group_count)
    return SortedRows(columns, masses[order], bool(np.ptp(masses) == 0), starts, positives, np.empty(0)), order


@compiled
def measure(table: SortedRows, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
    """Writes the sums. Where reports are wanted, the last four rows of `scratch` get each row's mass in each cell."""
    clear(sums)
    count, is_noisy = len(table.masses), False
    for move in deployed.moves.reshape(-1):
        is_noisy |= move["sigma"] > 0
    if sums.cells.shape[-1] > REPORTS:
        fill(scratch[2:].reshape(-1), 0.0)
    size = count if is_noisy else _BLOCK  # noisy moves are summed over bins, which pay for many rows at once
    for first in range(0, count, size):
        _add_block(table, first, min(first + size, count), shares, deployed, sums, scratch)
    for feature in range(sums.cells.shape[-1] - REPORTS):
        for cell in range(4):
            reports = inner(scratch[2 + cell, :count], table.features[feature])
            sums.cells[0, cell // 2, cell % 2, REPORTS + feature] += reports


@compiled
def _add_block(
    table: SortedRows, first: int, end: int, shares: Array, deployed: Deployed, sums: Sums, scratch: Array
) -> None:
    scores, segments = scratch[0, : end - first], (deployed.moves.shape[1] - 1) // len(deployed.past)
    write_scores(table.features, first, deployed.rule, scores)
    for group in range(len(shares)):
        for label in range(2):
            rows = _rows_of(table, first, label, group, scores, scores)
            if len(rows.masses):
                burden = _add_stayers(rows, shares[group], deployed.moves[group, -1], sums.cells[group], sums, scratch)
                sums.burdens[group] += burden / table.positives[min(group, len(table.positives) - 1)] if label else 0.0

    for slot in range(len(deployed.past)):
        is_answered, is_in_force = False, True
        for group in range(len(shares)):
            is_answered |= deployed.weights[group, slot] > 0
        for at in range(len(deployed.rule)):
            is_in_force &= deployed.past[slot, at] == deployed.rule[at]
        answered_scores = scores if is_in_force else scratch[1, : end - first]
        if is_answered and not is_in_force:
            write_scores(table.features, first, deployed.past[slot], answered_scores)
        for group in range(len(shares)):
            for column in range(slot * segments, (slot + 1) * segments):
                move, direction = deployed.moves[group, column], deployed.directions[group, column]
                for label in range(2):
                    rows = _rows_of(table, first, label, group, scores, answered_scores)
                    if len(rows.masses) and move["share"] > 0 and move["top"] > 0:
                        share = shares[group] * move["share"]
                        _add_movers(rows, share, move, direction, is_in_force, group, sums, scratch)


@compiled
def _rows_of(table: SortedRows, first: int, label: int, group: int, scores: Array, answered_scores: Array) -> _Rows:
    """Returns those of a block, which begins at `first`. A group that the rows do not name has a share of each."""
    part = min(group, len(table.positives) - 1)
    start = max(table.starts[label, part], first)
    end = max(min(table.starts[label, part + 1], first + len(scores)), start)
    own = slice(start - first, end - first)
    masses = table.masses[: end - start] if table.are_equal else table.masses[start:end]  # the first stay in cache
    return _Rows(label, masses, scores[own], answered_scores[own], table.odds[start:end], start)


@compiled_sum
def _add_stayers(rows: _Rows, share: float, way: Move, cells: Array, sums: Sums, scratch: Array) -> float:
    """Adds the rows as they are if nobody moves. For label 1, returns their cost along the `way` to the boundary."""
    masses, scores, label, per_score = rows.masses, rows.scores, rows.label, way["per_score"]
    rejected = accepted = distances = squares = 0.0
    for row in range(len(masses)):
        short = masses[row] if scores[row] < 0 else 0.0
        rejected, accepted = rejected + short, accepted + (masses[row] - short)
        if label:
            distances, squares = distances + short * scores[row], squares + short * scores[row] * scores[row]
    cells[REJECTED, label, SHARE] += share * rejected
    cells[ACCEPTED, label, SHARE] += share * accepted
    if len(sums.logistic_loss):
        for row in range(len(masses)):
            sums.logistic_loss[0] += share * masses[row] * logistic_loss_of(scores[row], label)
    if cells.shape[-1] > REPORTS:
        for row in range(len(masses)):
            scratch[2 + 2 * int(scores[row] >= 0) + label, rows.first + row] += share * masses[row]
    if way["exponent"] == 1 or way["exponent"] == 2 or label == 0:
        return float(way["scale"] * (per_score * distances if way["exponent"] == 1 else per_score**2 * squares))
    burden, listed = 0.0, scratch[1].view(np.uint64)
    for row in listed[: _list_movers(scores, per_score, 0.0, np.inf, listed)]:
        burden += masses[row] * raised(per_score * scores[row], way["exponent"])
    return float(way["scale"] * burden)


@compiled
def _list_movers(scores: Array, per_score: float, offset: float, top: float, listed: Array) -> int:
    """Lists and counts the rows whose move is above 0 and at most `top`. A loop over them mispredicts no branch."""
    count = np.uint64(0)
    for row in range(len(scores)):
        length, listed[count] = per_score * scores[row] + offset, row
        count += np.uint64((length > 0) & (length <= top))
    return int(count)


@compiled
def _add_movers(
    rows: _Rows, share: float, move: Move, direction: Array, is_in_force: bool, group: int, sums: Sums, scratch: Array
) -> None:
    """Adds what a move changes, by the quickest way that gives all that is wanted."""
    cells = sums.cells[group]
    turns_labels = move["effect"] * (1 - 2 * rows.label) > 0
    if not (len(sums.logistic_loss) or cells.shape[-1] > REPORTS):
        if move["sigma"] == 0:
            _add_exact_movers(rows, share, move, is_in_force, cells)
            if turns_labels or not (move["exponent"] == 1 or move["exponent"] == 2):
                _finish_exact_movers(rows, share, move, cells, scratch[2])
            return
        if is_in_force and not turns_labels:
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
def _add_exact_movers(rows: _Rows, share: float, move: Move, is_in_force: bool, cells: Array) -> None:
    """Adds moves without noise for several rows at once, and leaves the rest to `_finish_exact_movers`."""
    per_score, offset, top, gain = move["per_score"], move["offset"], move["top"], move["gain"]
    masses, scores, answered_scores, is_linear = rows.masses, rows.scores, rows.answered_scores, move["exponent"] == 1
    scale = move["scale"] if is_linear or move["exponent"] == 2 else 0.0
    helped = paid = wasted = 0.0
    if is_in_force and offset == 0:  # whoever moves lands on the boundary, which halves the work
        for row in range(len(masses)):
            length, mass = per_score * scores[row], masses[row]
            mass = mass if (length > 0) & (length <= top) else 0.0
            helped, paid = helped + mass, paid + mass * (length if is_linear else length * length)
    else:
        for row in range(len(masses)):
            length, mass, before = per_score * answered_scores[row] + offset, masses[row], scores[row]
            mass = mass if (length > 0) & (length <= top) else 0.0
            price = mass * (length if is_linear else length * length)
            is_short = before + gain * (length + OVERSHOOT) < 0
            helped += (mass if before < 0 else 0.0) - (mass if is_short else 0.0)
            paid, wasted = paid + price, wasted + (price if is_short else 0.0)
    cells[REJECTED, rows.label, SHARE] -= share * helped
    cells[ACCEPTED, rows.label, SHARE] += share * helped
    cells[REJECTED, rows.label, PAID] += share * scale * wasted
    cells[ACCEPTED, rows.label, PAID] += share * scale * (paid - wasted)


@compiled
def _finish_exact_movers(rows: _Rows, share: float, move: Move, cells: Array, scratch: Array) -> None:
    """Adds what takes a logarithm or an exponential for each mover: labels that turn, and an unusual power."""
    push, exponent = move["effect"] * (1 - 2 * rows.label), move["exponent"]
    turned = turned_and_accepted = paid = paid_by_accepted = 0.0
    listed = scratch.view(np.uint64)
    for row in listed[: _list_movers(rows.answered_scores, move["per_score"], move["offset"], move["top"], listed)]:
        length, mass = move["per_score"] * rows.answered_scores[row] + move["offset"], rows.masses[row]
        is_accepted = rows.scores[row] + move["gain"] * (length + OVERSHOOT) >= 0
        turning = mass * _chance_to_turn(rows.odds[row], push * length) if push > 0 else 0.0
        price = 0.0 if exponent == 1 or exponent == 2 else mass * raised(length, exponent)
        turned, turned_and_accepted = turned + turning, turned_and_accepted + turning * is_accepted
        paid, paid_by_accepted = paid + price, paid_by_accepted + price * is_accepted
    for decision, mass, price in (
        (REJECTED, turned - turned_and_accepted, paid - paid_by_accepted),
        (ACCEPTED, turned_and_accepted, paid_by_accepted),
    ):
        cells[decision, rows.label, SHARE] -= share * mass
        cells[decision, 1 - rows.label, SHARE] += share * mass
        cells[decision, rows.label, PAID] += share * move["scale"] * price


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
