"""Users' own responses, which are called on agents since nothing else is known of them.

A response to a rule is handed the features. A response to a threshold plays the threshold game on the agents' scores,
in standard deviations along the cheapest move, and what it moves them by is lifted back along that move.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.linear.behaviour import FeatureBehaviour, answers_a_rule, is_own
from strat_env.linear.moves import OVERSHOOT, Deployed, segments_of
from strat_env.linear.population import PAID, SHARE, Agents, FeaturePopulation, Sums
from strat_env.model import population as scores
from strat_env.model.atoms import Atoms
from strat_env.model.context import Context, Response
from strat_env.model.costs import PowerCost
from strat_env.model.loss import Loss
from strat_env.model.responses import law_of


class OwnResponses:
    """The segments of a problem that have a user's response. The compiled step leaves their agents where they are."""

    def __init__(self, behaviours: Sequence[FeatureBehaviour], effects: Array, sampled: FeaturePopulation) -> None:
        self._behaviours, self._effects, self._sampled = behaviours, effects, sampled
        self._segments = [
            (group, segment, response, factor)
            for group, behaviour in enumerate(behaviours)
            for segment, (response, factor, _) in enumerate(segments_of(behaviour))
            if is_own(response)
        ]

    @cached_property
    def _inverse_metrics(self) -> list[Array]:
        return [np.linalg.pinv(behaviour.metric, hermitian=True) for behaviour in self._behaviours]

    def _answers(self, deployed: Deployed) -> Iterator[tuple[int, int, Response, float]]:
        """Yields the group, the column of its move, the response and the factor of the benefit."""
        segments = (deployed.moves.shape[1] - 1) // len(deployed.past)
        for group, segment, response, factor in self._segments:
            for slot in np.flatnonzero(deployed.weights[group]).tolist():
                yield group, slot * segments + segment, response, factor

    def respond(self, deployed: Deployed, agents: Agents, rng: np.random.Generator) -> None:
        """Moves those agents of a sample who have these responses."""
        for answer in self._answers(deployed):
            members = np.flatnonzero(agents.choices == answer[0] * deployed.moves.shape[1] + answer[1])
            if len(members):
                moves = self._moves(deployed, *answer, agents.features[:, members], agents.indices[members], rng)
                agents.features[:, members] += moves
                agents.indices[members] += self._effects @ moves
                agents.scores[members] += deployed.rule[:-1] @ moves

    def measure(
        self, population: FeaturePopulation, shares: Array, deployed: Deployed, loss: Loss, sums: Sums
    ) -> float:
        """Adds what these responses change on the panel, and returns a bound on the standard error of the risk.

        The same agents and random numbers meet every rule, so that differences between rules are not noise.
        """
        panel, variance = population.panel, 0.0
        errors = np.array([0, loss.false_reject, loss.false_accept, 0])
        for group, column, response, factor in self._answers(deployed):
            # A group that the rows do not name has a share of every agent.
            members = slice(None) if shares[group] < 1 or len(shares) == 1 else panel.groups == group
            features, indices, rng = panel.features[:, members], panel.indices[members], np.random.default_rng(0)
            moves = self._moves(deployed, group, column, response, factor, features, indices, rng)
            masses = shares[group] * deployed.moves[group, column]["share"] * panel.masses[members]
            movers = np.flatnonzero(moves.any(axis=0))
            features, indices, moves, masses = (
                part.take(movers, axis=-1) for part in (features, indices, moves, masses)
            )
            behaviour, squares = self._behaviours[group], (self._inverse_metrics[group] @ moves * moves).sum(axis=0)
            prices = behaviour.benefit * np.maximum(squares, 0) ** (behaviour.exponent / 2)
            before = _add(sums, group, deployed.rule, features, indices, -masses, 0 * prices)
            after = _add(sums, group, deployed.rule, features + moves, indices + self._effects @ moves, masses, prices)
            variance += np.square(masses * (errors[after] - errors[before])).sum()
        return math.sqrt(variance)

    def _moves(
        self,
        deployed: Deployed,
        group: int,
        column: int,
        response: Response,
        factor: float,
        features: Array,
        indices: Array,
        rng: np.random.Generator,
    ) -> Array:
        """Returns the reports less the features. Both have a column for each agent."""
        move, direction = deployed.moves[group, column], deployed.directions[group, column]
        rule, labels = deployed.past[move["slot"]], (indices >= 0).astype(np.int8)
        if answers_a_rule(response):
            moves = _reports(response, features.T, labels, rule, rng).T - features
            return np.asarray(moves + OVERSHOOT * np.outer(direction, moves.any(axis=0)))
        if not direction.any():
            return np.zeros_like(features)
        weights, threshold = -move["per_score"] * rule[:-1], float(move["per_score"] * rule[-1])
        own, base = weights @ features, _Projected(self._sampled.panel, weights)
        cost, benefit = PowerCost(float(move["scale"]), float(move["exponent"])), self._behaviours[group].benefit
        context = Context(cost, factor * benefit, base, (float(base.values.min()), float(base.values.max())))
        lengths = law_of(response).reports(own, labels, threshold, rng, context) - own
        return np.outer(direction, lengths + OVERSHOOT * (lengths != 0))


class _Projected(scores.Population):
    """The panel's scores as the base population of a threshold game. They are sorted only if a response asks."""

    def __init__(self, panel: Agents, weights: Array) -> None:
        self.values, self._masses, self._is_positive = weights @ panel.features, panel.masses, panel.indices >= 0
        rate = self._masses @ self._is_positive
        self.label_shares = np.array([1 - rate, rate])

    @cached_property
    def distributions(self) -> Any:  # type: ignore[override]
        return tuple(Atoms.of(self.values[own], self._masses[own]) for own in (~self._is_positive, self._is_positive))


def _reports(response: Any, features: Array, labels: Array, rule: Array, rng: np.random.Generator) -> Array:
    """Hands a user's response to a rule its own copies, and checks what comes back."""
    function = getattr(response, "function", response)
    name = f"the response {getattr(function, '__name__', type(function).__name__)}"
    with checks.users_code(f"{name} must take features, labels, a rule and an rng"):
        reports = np.asarray(response(features.copy(order="K"), labels, rule.copy(), rng), dtype=float)
    if reports.shape != features.shape:
        raise ValueError(f"{name} gave reports of shape {reports.shape} for features of shape {features.shape}")
    if not np.isfinite(reports).all():
        raise ValueError(f"{name} reported {reports[~np.isfinite(reports)][0]} under the rule {rule.round(6).tolist()}")
    return reports


def _add(sums: Sums, group: int, rule: Array, reports: Array, indices: Array, masses: Array, prices: Array) -> Array:
    """Adds agents to the sums, and returns the cell of each."""
    own_scores, labels = rule[:-1] @ reports + rule[-1], indices >= 0
    cells, target = 2 * (own_scores >= 0) + labels, sums.cells[group].reshape(4, -1)
    target[:, SHARE] += np.bincount(cells, masses, 4)
    for column, values in zip(range(PAID, target.shape[1]), [prices, *reports], strict=False):
        target[:, column] += np.bincount(cells, masses * values, 4)
    if len(sums.logistic_loss):
        sums.logistic_loss[0] += masses @ (np.logaddexp(0, own_scores) - labels * own_scores)
    return np.asarray(cells)
