"""The passes of dynamic programming over a whole schedule. Call them through `Planner`, which fixes their types."""

from typing import NamedTuple, Self

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import BURDEN
from strat_env.model.outcome import SHARE_1, TOTALS
from strat_env.numerics.compiled import compiled, directly
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.transition import (
    CHANCES,
    add,
    burden_at,
    clear,
    dot,
    play_round,
    price_to,
    scratch_for,
    write_chances,
)
from strat_env.planning.values import value_decisions, value_edges, value_state

# Values that differ by less than this share of their size are tied.
_TIE = 1e-12


class Problem(NamedTuple):
    """One world of a lattice and what it pays, from some round on, with the scratch arrays of a sweep."""

    lattice: Lattice
    world: int
    payoffs: Payoffs
    first_round: int
    scratch: Array
    decided: Array
    steps: Array
    totals: Array

    @classmethod
    def of(cls, lattice: Lattice, world: int, payoffs: Payoffs, first_round: int) -> Self:
        levels = lattice.levels
        arrays = scratch_for(levels), np.zeros((2, levels)), np.zeros(levels + 1), np.zeros(TOTALS)
        return cls(lattice, int(world), Payoffs(*map(float, payoffs)), int(first_round), *arrays)


class Trajectory(NamedTuple):
    """A schedule (rounds, blocks), and what it leads to.

    shares, beliefs: (rounds + 1, groups, …), the state before each round and after the last.
    totals: (rounds, TOTALS), everybody's.
    """

    schedule: Array
    shares: Array
    beliefs: Array
    totals: Array


class ValueFunction(NamedTuple):
    """The value to go after each round of a schedule.

    of_levels: (rounds, groups, levels), of an agent at each level.
    of_beliefs: (rounds, groups, levels + 1), of the whole group's believing in each edge, to first order.
    """

    of_levels: Array
    of_beliefs: Array


@directly
@compiled
def play_schedule(
    problem: Problem, group: int, edges: Array, shares: Array, beliefs: Array, totals: Array, distributions: Array
) -> None:
    """Advances one group's state through these edges, and writes its totals (rounds, TOTALS).

    Its shares as each round begins are added to the rows of `distributions`, for as many rounds as that has.
    """
    for now in range(len(edges)):
        if now < len(distributions):
            add(distributions[now], shares, 1.0)
        _play(problem, group, now, edges[now], shares, beliefs, totals[now])


@directly
@compiled
def go_backward(problem: Problem, trajectory: Trajectory, value_to_go: ValueFunction) -> None:
    """Writes the value function of a trajectory's schedule. This is the policy evaluation."""
    lattice, world, scratch = problem.lattice, problem.world, problem.scratch
    schedule, (rounds, groups, _) = trajectory.schedule, value_to_go.of_levels.shape
    for group in range(groups):
        still_believe = 1 - lattice.rules[world, group]["adaptation_rate"]
        for now in range(rounds - 1, 0, -1):
            edge, this_round = schedule[now, group % schedule.shape[1]], problem.steps
            of_levels, of_beliefs = value_to_go.of_levels[now - 1, group], value_to_go.of_beliefs[now - 1, group]
            shares, beliefs = trajectory.shares[now, group], trajectory.beliefs[now + 1, group]
            _value_decisions(problem, group, now, value_to_go)
            clear(this_round)
            value_state(lattice, world, group, edge, shares, beliefs, problem.decided, of_levels, this_round, scratch)
            for believed in range(len(of_beliefs)):
                later = value_to_go.of_beliefs[now, group, believed]
                of_beliefs[believed] = still_believe * (this_round[believed] + later)
            if problem.payoffs.burden_weight and trajectory.totals[now, SHARE_1]:
                _charge_levels(problem, group, edge, trajectory.totals[now], of_levels)


@directly
@compiled
def go_forward(
    problem: Problem, trajectory: Trajectory, value_to_go: ValueFunction, free: Array, values: Array
) -> None:
    """Plays a trajectory from its first state, with the best edges in each `free` round. This is the improvement.

    `values` (blocks, levels + 1) is scratch space.
    """
    schedule, shares, beliefs, totals = trajectory
    (rounds, blocks), groups = schedule.shape, shares.shape[1]
    for now in range(rounds):
        if free[now]:
            value_choices(problem, value_to_go, now, shares[now], beliefs[now], values)
            for block in range(blocks):
                schedule[now, block] = _best_edge(values[block], schedule[now, block])
        clear(totals[now])
        for group in range(groups):
            next_shares, next_beliefs = shares[now + 1, group], beliefs[now + 1, group]
            _copy(next_shares, shares[now, group])
            _copy(next_beliefs, beliefs[now, group])
            _play(problem, group, now, schedule[now, group % blocks], next_shares, next_beliefs, problem.totals)
            add(totals[now], problem.totals, 1.0)


@directly
@compiled
def value_choices(
    problem: Problem, value_to_go: ValueFunction, now: int, shares: Array, beliefs: Array, values: Array
) -> None:
    """Writes the action values (blocks, levels + 1) of a state: each edge's reward and its value to go."""
    lattice, world, decided, scratch = problem.lattice, problem.world, problem.decided, problem.scratch
    for block in range(len(values)):
        clear(values[block])
    for group in range(len(shares)):
        own = values[group % len(values)]
        _value_decisions(problem, group, now, value_to_go)
        value_edges(lattice, world, group, shares[group], beliefs[group], decided, own, problem.steps, scratch)
        add(own, value_to_go.of_beliefs[now, group], lattice.rules[world, group]["adaptation_rate"])
    if problem.payoffs.burden_weight:
        _charge_edges(problem, now, shares, values)


@compiled
def _play(problem: Problem, group: int, now: int, edge: int, shares: Array, beliefs: Array, totals: Array) -> None:
    lattice, world = problem.lattice, problem.world
    play_round(lattice, world, group, problem.first_round + now, edge, shares, beliefs, totals, problem.scratch)


@compiled
def _write_chances(problem: Problem, group: int, now: int) -> None:
    write_chances(problem.lattice, problem.world, group, problem.first_round + now, problem.scratch[CHANCES])


@compiled
def _value_decisions(problem: Problem, group: int, now: int, value_to_go: ValueFunction) -> None:
    """Writes the problem's `decided` for a round, and leaves that round's chances of label 1 in its scratch."""
    chances, later = problem.scratch[CHANCES], value_to_go.of_levels[now, group]
    _write_chances(problem, group, now)
    value_decisions(problem.lattice, problem.world, group, problem.payoffs, chances, later, problem.decided)


@compiled
def _charge_levels(problem: Problem, group: int, edge: int, totals: Array, values: Array) -> None:
    """Takes from each level's value its effect on the burden, which is a ratio and so is linearised about `totals`."""
    chances, positives = problem.scratch[CHANCES], totals[SHARE_1]
    for level in range(len(values)):
        price = price_to(problem.lattice, problem.world, group, edge, level) if level < edge else 0.0
        excess = price - totals[BURDEN] / positives
        values[level] -= problem.payoffs.burden_weight * chances[level] * excess / positives


@compiled
def _charge_edges(problem: Problem, now: int, shares: Array, values: Array) -> None:
    """Takes this round's burden from each edge's value."""
    chances, everyone = problem.scratch[CHANCES], 0.0
    for group in range(len(shares)):
        _write_chances(problem, group, now)
        everyone += dot(shares[group], chances)
    if not everyone:
        return
    for group in range(len(shares)):
        _write_chances(problem, group, now)
        weight = problem.payoffs.burden_weight * dot(shares[group], chances) / everyone
        for edge in range(values.shape[1]):
            burden = burden_at(problem.lattice, problem.world, group, edge, shares[group], chances)
            values[group % len(values), edge] -= weight * burden


@compiled
def _copy(targets: Array, values: Array) -> None:
    for index in range(len(targets)):
        targets[index] = values[index]


@compiled
def _best_edge(values: Array, old: int) -> int:
    """Returns the edge with the highest value, or the old one on a tie."""
    best = old
    for edge in range(len(values)):
        if values[edge] > values[best] + _TIE * abs(values[best]):
            best = edge
    return best
