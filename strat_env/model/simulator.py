"""The agent-by-agent route to every number, and the oracle that is built on it."""

from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from strat_env import checks, limits
from strat_env.arrays import Array, floats
from strat_env.model.context import Context
from strat_env.model.direction import mirrored
from strat_env.model.game import Cohort, Game
from strat_env.model.scenario import Scenario


@dataclass(frozen=True)
class Agents:
    """One entry per agent. `groups` index the scenario's groups, in order."""

    SCORES = ("features", "reports")

    features: Array
    labels: Array
    groups: Array
    reports: Array
    costs: Array


def simulate(scenario: Scenario, threshold: float, count: int, rng: np.random.Generator | int) -> Agents:
    """Draws agents from the base population and lets each respond to the threshold."""
    count = checks.count("count", count, limit=10 * limits.ROWS)
    upright = scenario.mirror(checks.number("the threshold", threshold))
    generator, game = np.random.default_rng(rng), scenario.game
    groups = generator.choice(len(game.cohorts), count, p=[cohort.share for cohort in game.cohorts])
    features, reports, costs = np.empty((3, count))
    labels = np.empty(count, dtype=np.int8)
    for group, cohort in enumerate(game.cohorts):
        own = groups == group
        features[own], labels[own] = cohort.context.population.sample(int(own.sum()), generator)
        reports[own] = respond(cohort, features[own], labels[own], upright, generator)
        costs[own] = cohort.context.price(features[own], reports[own])
    return scenario.mirror(Agents(features, labels, groups, reports, costs))


def respond(cohort: Cohort, features: Array, labels: Array, threshold: float, rng: np.random.Generator) -> Array:
    """Gives each agent a benefit class, and returns the reports."""
    if len(cohort.classes) == 1:
        return respond_in(cohort.context, cohort, features, labels, threshold, rng)
    ranks, reports = rng.integers(len(cohort.classes), size=len(features)), np.empty(len(features))
    for rank, context in enumerate(cohort.classes):
        own = ranks == rank
        reports[own] = respond_in(context, cohort, features[own], labels[own], threshold, rng)
    return reports


def respond_in(
    context: Context, cohort: Cohort, features: Array, labels: Array, threshold: float, rng: np.random.Generator
) -> Array:
    """Gives each agent of one benefit class a type, by the shares, and returns the reports."""
    reports = features.copy()
    lots = rng.random(len(features)) if len(cohort.laws) > 1 else np.zeros(len(features))
    reached: float | Array = 0.0
    for law, share in cohort.laws:
        start, reached = reached, reached + (share(features, labels) if callable(share) else share)
        own = np.flatnonzero((lots >= start) & (lots < reached))
        if len(own):
            reports[own] = law.reports(features[own], labels[own], threshold, rng, context)
    return reports


class BudgetExhausted(ValueError):
    """A query would take the oracle past its budget. None of it was answered or counted."""


class Oracle:
    """Answers with the report of one random agent who has the given true feature.

    `queries` counts the answers so far, and `budget` (None for no limit) caps that count.
    """

    def __init__(self, scenario: Scenario, rng: np.random.Generator | int, budget: int | None = None) -> None:
        self._game, self._sign = scenario.game, scenario.sign
        self._rng = np.random.default_rng(rng)
        self.queries = 0
        self.budget = None if budget is None else checks.count("budget", budget, at_least=0)

    @property
    def remaining(self) -> float:
        return np.inf if self.budget is None else max(self.budget - self.queries, 0)

    def upright(self) -> "Oracle":
        """Returns the oracle as learners see it, which is for minus the score where lower is better. It is internal."""
        if self._sign > 0:
            return self
        upright = copy(self)
        upright._sign = 1
        return upright

    def query(self, features: ArrayLike, threshold: float, labels: ArrayLike | None = None) -> Array:
        """Returns a report for each feature. A group, and a label that is not given, are drawn as they occur there."""
        given = np.asarray(mirrored(floats(features), self._sign))
        upright = mirrored(checks.number("the threshold", threshold), self._sign)
        if not np.isfinite(given).all():
            raise ValueError("the oracle needs finite features, not NaN or infinite ones")
        if labels is not None and np.shape(labels) not in ((), given.shape):
            raise ValueError(f"the oracle needs one label, or one for each of {given.shape} features")
        if not given.size:
            return given
        known = None if labels is None else np.broadcast_to(labels, given.shape).ravel()
        if known is not None and not ((known == 0) | (known == 1)).all():
            raise ValueError("the oracle's labels must be 0 or 1")
        if given.size > self.remaining:
            raise BudgetExhausted(
                f"{given.size:,} queries are past the oracle's budget: {self.remaining:,} of {self.budget:,} remain"
            )
        flat = given.ravel()
        groups, drawn = _draw_kinds(self._game, flat, known, self._rng)
        reports = np.empty(len(flat))
        for group, cohort in enumerate(self._game.cohorts):
            own = slice(None) if groups is None else groups == group
            reports[own] = respond(cohort, flat[own], drawn[own], upright, self._rng)
        self.queries += given.size
        return mirrored(reports.reshape(given.shape), self._sign)[()]


def _draw_kinds(
    game: Game, features: Array, labels: Array | None, rng: np.random.Generator
) -> tuple[Array | None, Array]:
    """Returns each agent's group (None if there is only one) and label, given what is known of the agent."""
    if len(game.cohorts) == 1:
        if labels is not None:
            return None, labels.astype(np.int8)
        if not any(callable(share) or (share and law.reads_labels) for law, share in game.cohorts[0].laws):
            return None, np.zeros(len(features), dtype=np.int8)  # nothing reads them
    odds = np.stack([cohort.share * cohort.context.population.density(features) for cohort in game.cohorts], axis=1)
    rows = np.stack(
        [cohort.share * cohort.context.population.atoms.density(features) for cohort in game.cohorts], axis=1
    )
    odds = np.where(rows.any(axis=(1, 2), keepdims=True), rows, odds)  # an atom outweighs any density
    possible = np.ones((len(features), 1, 2)) if labels is None else (labels[:, None, None] == np.arange(2))
    odds *= possible
    odds = np.where(odds.any(axis=(1, 2), keepdims=True), odds, game.group_shares * possible)
    running = odds.reshape(len(features), -1).cumsum(axis=1)
    kinds = (running[:, :-1] <= rng.random((len(features), 1)) * running[:, -1:]).sum(axis=1)
    return kinds // 2, (kinds % 2).astype(np.int8)
