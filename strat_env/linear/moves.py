"""The projection of a linear rule onto the threshold game.

With the cost's matrix A, the cheapest move is along u = A·w / ‖A·w‖. A move of one standard deviation along u gains
w·u in score, so an agent is at the distance −score / w·u from the boundary, and can afford ‖A·w‖ / √(wᵀAw). On that
line its response is that of the threshold game. A `MOVE` says all this for some agents who answer one rule.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from strat_env.arrays import Array
from strat_env.linear.behaviour import FeatureBehaviour, Shift, answers_a_rule, is_own
from strat_env.model.context import Response
from strat_env.model.costs import benefit_factors
from strat_env.model.lag import adapt
from strat_env.model.responses import law_of
from strat_env.numerics.compiled import compiled, compiled_sum, directly

# Whoever moves goes this much further, so that rounding cannot undo a landing on the boundary.
OVERSHOOT = 1e-9

# The agents of a group who have one response and one benefit. Their reach is the group's times `stretch`. The
# compiled code moves nobody who has neither an epsilon nor a stretch, as under a user's response.
SEGMENT = np.dtype([(name, float) for name in ("share", "sigma", "margin", "epsilon", "stretch")])

# A `share` of a group answers the rule in `slot`. An agent with the score s under that rule intends to move by
# N(per_score · s + offset, sigma²), and does if that is above 0 and at most `top`. A move of length m costs
# scale · m ** exponent, gains gain · m under the rule in force, and adds effect · m to the label's index.
MOVE = np.dtype(
    [("slot", np.int64)]
    + [
        (name, float)
        for name in ("share", "per_score", "offset", "sigma", "top", "scale", "exponent", "gain", "effect")
    ]
)
Move: TypeAlias = Any


class Responders(NamedTuple):
    """The groups' behaviours as arrays, with a row for each group."""

    segments: Array  # (groups, segments), padded with shares of 0
    reaches: Array
    couplings: Array  # (groups, features, features), or without features if no group has one
    exponents: Array
    effects: Array
    benefit: float

    @classmethod
    def of(cls, behaviours: Sequence[FeatureBehaviour], effects: Array) -> "Responders":
        by_group = [[fields for _, _, fields in segments_of(behaviour)] for behaviour in behaviours]
        segments = np.zeros((len(by_group), max(map(len, by_group))), SEGMENT)
        for group, own in enumerate(by_group):
            segments[group, : len(own)] = own
        couplings = np.zeros((len(behaviours), 0, 0))
        if any(behaviour.coupling is not None for behaviour in behaviours):
            uncoupled = np.eye(len(effects))
            couplings = np.array([uncoupled if own.coupling is None else own.coupling for own in behaviours])
        reaches = np.array([behaviour.reaches for behaviour in behaviours])
        exponents = np.array([behaviour.exponent for behaviour in behaviours], dtype=float)
        return cls(segments, reaches, couplings, exponents, effects, behaviours[0].benefit)


def segments_of(behaviour: FeatureBehaviour) -> Iterator[tuple[Response, float, tuple[float, ...]]]:
    """Yields the response, the factor of the benefit and the fields of each segment that may move."""
    factors = benefit_factors(behaviour.benefit_spread).tolist() if behaviour.benefit_spread else [1.0]
    for response, share in behaviour.responses:
        if isinstance(response, Shift):
            yield response, 1.0, (share, 0, 0, response.epsilon, 0)
        elif is_own(response):
            classes = [1.0] if answers_a_rule(response) else factors
            for factor in classes:
                yield response, factor, (share / len(classes), 0, 0, 0, 0)
        elif (aim := law_of(response).aim) and aim.moves:
            for factor in factors:
                stretch = factor ** (1 / behaviour.exponent)
                yield response, factor, (share / len(factors), aim.sigma, aim.margin, 0, stretch)


class Deployed(NamedTuple):
    """One environment's rules, and the moves that answer them.

    `moves` has a row for each group, and a column for each slot and segment. A last column is for the rest, who stay.
    It describes the way to the boundary of the rule in force, whose cost is the burden.
    """

    rule: Array
    past: Array  # a ring of the rules that some agents still answer, the one in force among them
    rates: Array  # each group's adaptation rate
    weights: Array  # (groups, slots): the share of each group that last answered each rule
    moves: Array
    directions: Array  # (groups, columns of moves, features)

    @classmethod
    def empty(cls, responders: Responders, rates: Array, slots: int) -> "Deployed":
        """Returns the state before any rule, in which nobody moves."""
        (groups, segments), features = responders.segments.shape, len(responders.effects)
        shape = (groups, slots * segments + 1)
        rule, past = np.zeros(features + 1), np.zeros((slots, features + 1))
        return cls(rule, past, rates, np.zeros((groups, slots)), np.zeros(shape, MOVE), np.zeros((*shape, features)))


@directly
@compiled
def answer(responders: Responders, deployed: Deployed, slot: int) -> None:
    """Keeps the rule in force in a slot of the ring, turns some agents to it, and works out every move."""
    rule, segments = deployed.rule, responders.segments
    for at in range(len(rule)):
        deployed.past[slot, at] = rule[at]
    for group in range(len(segments)):
        weights, moves, directions = deployed.weights[group], deployed.moves[group], deployed.directions[group]
        weights[slot] = 0.0
        adapt(weights, slot, deployed.rates[group])
        for column in range(len(moves) - 1):
            answered, segment = column // segments.shape[1], segments[group, column % segments.shape[1]]
            move, direction = moves[column], directions[column]
            reach = _project(responders, group, deployed.past[answered], segment["epsilon"], move, direction)
            move["slot"], move["share"], move["sigma"] = (
                answered,
                weights[answered] * segment["share"],
                segment["sigma"],
            )
            move["gain"], move["effect"] = inner(direction, rule), inner(direction, responders.effects)
            if segment["epsilon"] == 0:
                move["offset"], move["top"] = segment["margin"], reach * segment["stretch"]
        _project(responders, group, rule, 0.0, moves[-1], directions[-1])


@compiled
def _project(responders: Responders, group: int, rule: Array, epsilon: float, move: Move, direction: Array) -> float:
    """Writes the direction and the price of a move, and returns the reach along it. With an epsilon it is a shift."""
    reaches, coupling = responders.reaches[group], responders.couplings[group]
    for feature in range(len(reaches)):
        pull = reaches[feature] * rule[feature] if len(coupling) == 0 else 0.0
        for other in range(len(coupling)):
            pull += coupling[feature, other] * reaches[other] * rule[other]
        direction[feature] = rule[feature] if epsilon > 0 and reaches[feature] > 0 else reaches[feature] * pull
    length = math.sqrt(inner(direction, direction))
    move["per_score"] = move["offset"] = move["top"] = move["scale"] = 0.0
    move["exponent"] = responders.exponents[group]
    if length == 0:
        return 0.0
    in_reaches = 0.0
    for feature in range(len(reaches)):
        direction[feature] /= length
        in_reaches += (direction[feature] / reaches[feature]) ** 2 if reaches[feature] > 0 else 0.0
    if epsilon > 0:
        reach = 1 / math.sqrt(in_reaches)
        move["offset"], move["top"] = epsilon * length, np.inf
    else:
        leverage = inner(direction, rule)
        reach = math.sqrt(length / leverage)
        move["per_score"] = -1 / leverage
    move["scale"] = responders.benefit / raised(reach, move["exponent"])
    return reach


@compiled
def raised(length: float, exponent: float) -> float:
    """Returns length ** exponent, quickly for the usual exponents."""
    if exponent == 1:
        return length
    return length * length if exponent == 2 else math.pow(length, exponent)


@compiled_sum
def inner(first: Array, second: Array) -> float:
    """Returns the inner product over the length of the first array, so a rule's intercept can be left out."""
    total = 0.0
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@compiled_sum
def write_scores(features: Array, first: int, rule: Array, scores: Array) -> None:
    """Writes the scores of the agents from `first` on. The features have a column for each agent."""
    # Several features in one pass read a large table about as fast as memory gives it.
    in_fives, intercept = len(features) - len(features) % 5, rule[-1]
    if not in_fives:
        fill(scores, intercept)
    for at in range(0, in_fives, 5):
        a, b, c = features[at, first:], features[at + 1, first:], features[at + 2, first:]
        d, e = features[at + 3, first:], features[at + 4, first:]
        u, v, w, x, y = rule[at], rule[at + 1], rule[at + 2], rule[at + 3], rule[at + 4]
        for agent in range(len(scores)):
            so_far = scores[agent] if at else intercept
            scores[agent] = so_far + u * a[agent] + v * b[agent] + w * c[agent] + x * d[agent] + y * e[agent]
    for feature in range(in_fives, len(features)):
        add_multiple(scores, rule[feature], features[feature, first:])


@compiled
def add_multiple(totals: Array, factor: float, values: Array) -> None:
    """Adds a multiple of an array to another."""
    for at in range(len(totals)):
        totals[at] += factor * values[at]


@compiled
def fill(values: Array, value: float) -> None:
    """Sets every number of an array."""
    for at in range(len(values)):
        values[at] = value
