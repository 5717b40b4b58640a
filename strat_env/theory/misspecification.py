"""What it costs to optimise under one model while another is true, and the two bounds on that."""

from dataclasses import dataclass, replace

import numpy as np

from strat_env.arrays import Array
from strat_env.model.context import Share
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.planning.optimum import optimum, search_grid
from strat_env.theory.diagnostics import check_expenditure_constraint
from strat_env.theory.salient import upright_salient

_THRESHOLDS = 17


@dataclass(frozen=True)
class Misspecification:
    """The cost of a wrong model, and its bounds.

    threshold, loss: the assumed model's optimum, and its regret under the true one.
    total_variation_bound: Lemma 18's bound on `loss`.
    salient_loss: the regret when the assumed model is optimised over Θ₀ alone.
    salient_bound: Lemma 20's bound on that; None if its conditions fail, and then `why_not` says which.

    The largest distances are taken over a grid of thresholds that holds both optima, as the lemmas need.
    """

    threshold: float
    loss: float
    total_variation_bound: float
    salient_loss: float
    salient_bound: float | None
    why_not: str | None


def misspecification(
    assumed: Scenario, true: Scenario, thresholds: tuple[float, float] | None = None
) -> Misspecification:
    """Returns what it costs to optimise under the `assumed` scenario while the other is `true`.

    `thresholds` is Θ₀, by default from the true naive threshold to its reach.
    """
    if (assumed.thresholds, assumed.loss, assumed.lower_is_better) != (
        true.thresholds,
        true.loss,
        true.lower_is_better,
    ):
        raise ValueError("the two scenarios must have the same range of thresholds, loss and direction of the score")
    model, truth = assumed.game, true.game
    weights = np.array([truth.loss.false_accept, truth.loss.false_reject])
    salient = upright_salient(true, thresholds)
    low, high = max(salient.thresholds[0], truth.low), min(salient.thresholds[1], truth.high)
    if low > high:
        raise ValueError(f"thresholds {thresholds} lies outside the allowed range {true.thresholds}")
    best, least = optimum(truth)
    chosen, chosen_within = optimum(model)[0], optimum(model.over(low, high))[0]
    loss, salient_loss = np.maximum(truth.risk(np.array([chosen, chosen_within])) - least, 0)

    distances = []
    for gap in _gaps(model, truth, np.append(np.linspace(truth.low, truth.high, _THRESHOLDS), [best, chosen])):
        masses = np.diff(gap, axis=0, prepend=0, append=[model.label_shares - truth.label_shares])
        distances.append(np.abs(masses).sum() / 2)

    holds_the_optimum = low - 1e-6 * truth.width <= best <= high + 1e-6 * truth.width
    why_not, bound = _why_lemma_20_fails(assumed, true, holds_the_optimum), None
    if why_not is None:
        span = (
            min(salient.low, float(model.mobility.lowest(low))),
            max(salient.high, float(model.mobility.farthest(high))),
        )
        gaps = _gaps(
            _salient_only(model, *span),
            _salient_only(truth, *span),
            np.append(np.linspace(low, high, _THRESHOLDS), [best, chosen_within]),
        )
        bound = 2 * max(float(np.abs(gap).max(axis=0) @ weights) for gap in gaps)
    return Misspecification(
        true.mirror(chosen),
        float(loss),
        float(2 * weights.max() * max(distances)),
        float(salient_loss),
        bound,
        why_not,
    )


def _gaps(first: Game, second: Game, thresholds: Array) -> list[Array]:
    """Returns, for each threshold, the difference between the two distribution functions of reports, by label."""
    knots = np.union1d(first.population.knots, second.population.knots)
    beyond = np.interp(np.linspace(0, len(knots) - 1, 100), np.arange(len(knots)), knots)
    grid = np.union1d(search_grid(second, 256, every_class=False), beyond)
    gaps = []
    for threshold in thresholds:
        points = np.union1d(grid, [threshold, threshold + 10 * second.rounding])
        deployed = np.full(len(points), threshold)
        gaps.append(first.condensed.below(deployed, points) - second.condensed.below(deployed, points))
    return gaps


def _why_lemma_20_fails(assumed: Scenario, true: Scenario, holds_the_optimum: bool) -> str | None:
    points = np.linspace(*true.game.thresholds, 101)
    first, second = (
        np.vstack([game.population.below(points), game.label_shares]) for game in (assumed.game, true.game)
    )
    if not np.allclose(first, second):
        return "the two base populations differ"
    if not holds_the_optimum:
        return "the true optimum is outside the thresholds that were searched"
    for name, scenario in (("assumed", assumed), ("true", true)):
        if not (check := check_expenditure_constraint(scenario)):
            return f"in the {name} model, {check.counterexample}"
    return None


def _salient_only(game: Game, low: float, high: float) -> Game:
    def inside(share: Share) -> Share:
        return lambda x, y: ((x >= low) & (x <= high)) * (share(x, y) if callable(share) else share)

    cohorts = [
        replace(cohort, responses=tuple((law.for_any_part(), inside(share)) for law, share in cohort.laws))
        for cohort in game.cohorts
    ]
    return Game(cohorts, game.thresholds, game.loss)
