"""The Bellman equation of the long-run model: a round read backward, for one group.

Under a given schedule a round is linear in the shares. So the value function is shares · v, up to a constant for the
newcomers, where v is the value to go of an agent at each level. A round is also linear in the beliefs, but not in both
together, so the value of a belief is a derivative. A test holds all of these functions to `play_round`.
"""

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.transition import AIMED, clear, dot, reports_under, write_aims

# The rows of `decided`: the value of an agent at each true level who is rejected, and who is accepted.
REJECTED, ACCEPTED = range(2)


@compiled
def value_decisions(
    lattice: Lattice, world: int, group: int, payoffs: Payoffs, chances: Array, value_to_go: Array, decided: Array
) -> None:
    """Writes `decided`, given the value of each level in the next round. The burden is left out."""
    rules, top = lattice.rules[world, group], len(value_to_go) - 1
    stays = 1 - rules["turnover"]
    for level in range(len(value_to_go)):
        repaid = payoffs.true_accept + stays * value_to_go[min(max(level + rules["after_true_accept"], 0), top)]
        failed = payoffs.false_accept + stays * value_to_go[min(max(level + rules["after_false_accept"], 0), top)]
        turned_away = stays * value_to_go[min(max(level + rules["after_reject"], 0), top)]
        decided[ACCEPTED, level] = chances[level] * repaid + (1 - chances[level]) * failed
        decided[REJECTED, level] = chances[level] * payoffs.false_reject + turned_away


@compiled
def _origins_of(lattice: Lattice, world: int, group: int, report: int) -> tuple[int, Array]:
    """Returns the lowest level from which a report is affordable, and from there up the share who can afford it."""
    first = max(report - lattice.rules[world, group]["longest_move"], 0)
    row, column = min(report, lattice.affords.shape[2] - 1), first - report + len(lattice.edges) - 1
    return first, lattice.affords[world, group, row, column:]


@compiled
def _gain(decided: Array, real: float, edge: int, origin: int, report: int) -> float:
    """Returns how much an agent's value rises with this move, under the deployed edge."""
    decision = ACCEPTED if report >= edge else REJECTED
    moved = real * decided[decision, report] + (1 - real) * decided[decision, origin]
    return moved - decided[ACCEPTED if origin >= edge else REJECTED, origin]


@compiled_sum
def value_state(
    lattice: Lattice,
    world: int,
    group: int,
    edge: int,
    shares: Array,
    beliefs: Array,
    decided: Array,
    of_levels: Array,
    of_beliefs: Array,
    scratch: Array,
) -> None:
    """Writes the value of an agent who starts the round at each level, and adds this round's value of each belief.

    `beliefs` are those of the round, when word of its edge has spread.
    """
    rules, levels = lattice.rules[world, group], len(shares)
    real, remembers = rules["improvement"], rules["adaptation_rate"] < 1
    listed, aimed, of_aims = lattice.listed[world, group], scratch[AIMED], scratch[0]
    for level in range(levels):
        of_levels[level] = decided[ACCEPTED if level >= edge else REJECTED, level]
    for kind in range(lattice.aims.shape[2]):
        write_aims(lattice, world, group, kind, beliefs, aimed)
        for report in range(levels):
            if not (aimed[report] or remembers):
                continue
            first, affords = _origins_of(lattice, world, group, report)
            of_kind, agents = lattice.shares[world, group, kind, first:report], shares[first:report]
            staying = decided[ACCEPTED, first:report], decided[REJECTED, first:report]
            gaming = decided[ACCEPTED if report >= edge else REJECTED, first:report]
            improved, values = decided[ACCEPTED if report >= edge else REJECTED, report], of_levels[first:report]
            aim, of_aim = aimed[report], 0.0
            for origin in range(len(agents)):
                stayed = staying[0][origin] if first + origin >= edge else staying[1][origin]
                gain = of_kind[origin] * affords[origin] * (real * improved + (1 - real) * gaming[origin] - stayed)
                values[origin] += aim * gain
                of_aim += agents[origin] * gain
            of_aims[report] = of_aim
        if remembers:
            for believed in range(levels + 1):
                first, end = reports_under(lattice, world, group, believed)
                aims = lattice.aims[world, group, kind, first - believed + levels :]
                of_beliefs[believed] += dot(of_aims[first:end], aims)
    for believed in range(levels + 1):
        if beliefs[believed] or remembers:
            for move in lattice.moves[listed[believed] : listed[believed + 1]]:
                gain = move["chance"] * _gain(decided, real, edge, move["origin"], move["report"])
                of_levels[move["origin"]] += beliefs[believed] * gain
                of_beliefs[believed] += shares[move["origin"]] * gain


@compiled
def value_edges(
    lattice: Lattice,
    world: int,
    group: int,
    shares: Array,
    beliefs: Array,
    decided: Array,
    values: Array,
    steps: Array,
    scratch: Array,
) -> None:
    """Adds the value of the state under each edge to `values`, in the time of a few rounds.

    `beliefs` are those before the round. `steps` is scratch space for the difference from one edge to the next.
    """
    rules, levels = lattice.rules[world, group], len(shares)
    real, rate, listed = rules["improvement"], rules["adaptation_rate"], lattice.listed[world, group]
    clear(steps)
    steps[0] = dot(shares, decided[ACCEPTED])
    for level in range(levels):
        steps[level + 1] = shares[level] * (decided[REJECTED, level] - decided[ACCEPTED, level])
    for kind in range(lattice.aims.shape[2]):
        _value_informed_moves(lattice, world, group, kind, shares, decided, values, scratch)
        if rate < 1:
            _value_uninformed_moves(lattice, world, group, kind, shares, beliefs, decided, steps, scratch)
    for believed in range(levels + 1):
        for move in lattice.moves[listed[believed] : listed[believed + 1]]:
            origin, report = move["origin"], move["report"]
            movers = shares[origin] * move["chance"]
            values[believed] += rate * movers * _gain(decided, real, believed, origin, report)
            uninformed, before = (1 - rate) * beliefs[believed] * movers, 0.0
            if uninformed:
                # The gain of a move changes only where the deployed edge passes one of its ends.
                for edge in (0, min(origin, report) + 1, max(origin, report) + 1):
                    gain = uninformed * _gain(decided, real, edge, origin, report)
                    steps[edge] += gain - before
                    before = gain
    value = 0.0
    for edge in range(levels + 1):
        value += steps[edge]
        values[edge] += value


@compiled_sum
def _value_informed_moves(
    lattice: Lattice, world: int, group: int, kind: int, shares: Array, decided: Array, values: Array, scratch: Array
) -> None:
    """Adds the gains of those who hear of this round's edge, and aim by it.

    A move gains its real part under every edge, and the change of decision under the edges that it crosses.
    """
    rules, aims, levels = lattice.rules[world, group], lattice.aims[world, group, kind], len(shares)
    informed, backward = scratch[0], aims[::-1]
    for level in range(levels):
        informed[level] = rules["adaptation_rate"] * shares[level] * lattice.shares[world, group, kind, level]
    for report in range(1, levels):
        first, affords = _origins_of(lattice, world, group, report)
        under_edge = backward[levels - report :]  # the chance of aiming at this report
        agents, rejected, accepted = informed[first:report], decided[REJECTED, first:], decided[ACCEPTED, first:]
        crossed, aim_across = values[first + 1 :], under_edge[first + 1 :]
        if_rejected = if_accepted = crossing = 0.0
        for origin in range(len(agents)):
            movers = agents[origin] * affords[origin]
            if_rejected += movers * (decided[REJECTED, report] - rejected[origin])
            if_accepted += movers * (decided[ACCEPTED, report] - accepted[origin])
            crossing += movers * (accepted[origin] - rejected[origin])
            crossed[origin] += aim_across[origin] * crossing
        if rules["improvement"]:
            lowest, end = max(report - rules["highest_aim"], 0), min(report - rules["lowest_aim"], levels) + 1
            near, aim_near = values[lowest:end], under_edge[lowest:end]
            if_rejected, if_accepted = rules["improvement"] * if_rejected, rules["improvement"] * if_accepted
            for edge in range(len(near)):
                near[edge] += aim_near[edge] * (if_accepted if lowest + edge <= report else if_rejected)


@compiled_sum
def _value_uninformed_moves(
    lattice: Lattice,
    world: int,
    group: int,
    kind: int,
    shares: Array,
    beliefs: Array,
    decided: Array,
    steps: Array,
    scratch: Array,
) -> None:
    """Adds the gains of those who still aim by an earlier edge. Their moves are the same under every edge."""
    rules, aimed = lattice.rules[world, group], scratch[AIMED]
    write_aims(lattice, world, group, kind, beliefs, aimed)
    for report in range(len(aimed)):
        if not aimed[report]:
            continue
        first, affords = _origins_of(lattice, world, group, report)
        of_kind, agents = lattice.shares[world, group, kind, first:report], shares[first:report]
        rejected, accepted, crossed = decided[REJECTED, first:], decided[ACCEPTED, first:], steps[first + 1 :]
        aim, if_rejected, if_accepted, crossing = (1 - rules["adaptation_rate"]) * aimed[report], 0.0, 0.0, 0.0
        for origin in range(len(agents)):
            movers = aim * agents[origin] * of_kind[origin] * affords[origin]
            if_rejected += movers * (decided[REJECTED, report] - rejected[origin])
            if_accepted += movers * (decided[ACCEPTED, report] - accepted[origin])
            crossed[origin] += movers * (accepted[origin] - rejected[origin])
            crossing += movers * (accepted[origin] - rejected[origin])
        steps[0] += rules["improvement"] * if_accepted
        steps[report + 1] += rules["improvement"] * (if_rejected - if_accepted) - crossing
