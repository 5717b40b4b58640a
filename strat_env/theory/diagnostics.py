"""Whether a scenario keeps the theory's assumptions.

Each check searches for a counterexample. One that it names is real; finding none is evidence, not proof.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from strat_env.arrays import Array
from strat_env.model.context import Context
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.model.simulator import respond_in
from strat_env.numerics.search import Function

_AGENTS_PER_LABEL, _THRESHOLDS = 2000, 81


@dataclass(frozen=True)
class Check:
    """The verdict on one assumption.

    `holds` is None where sampling cannot tell. `values` are the numbers that `counterexample` names.
    """

    name: str
    holds: bool | None
    counterexample: str | None = None
    values: dict[str, float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.holds is True

    def __str__(self) -> str:
        verdict = {True: "holds", False: f"fails: {self.counterexample}", None: "cannot be told from samples"}
        return f"{self.name} {verdict[self.holds]}"


def _failed(name: str, scenario: Scenario, template: str, scores: dict[str, float], **others: float) -> Check:
    """Returns a failed check, whose `scores` are put into the score's own units."""
    values = scenario.mirror({key: float(value) for key, value in scores.items()})
    values |= {key: float(value) for key, value in others.items()}
    return Check(name, False, template.format(**{key: f"{value:.6g}" for key, value in values.items()}), values)


def diagnose(scenario: Scenario) -> list[Check]:
    """Checks each of the four assumptions of the theory."""
    checks = (
        check_valid_cost,
        check_expenditure_constraint,
        check_expenditure_monotonicity,
        check_aggregate_smoothness,
    )
    return [check(scenario) for check in checks]


def check_valid_cost(scenario: Scenario) -> Check:
    """Checks that the cost is continuous, zero only for staying put, and grows with a move's length at either end."""
    for cohort in scenario.game.cohorts:
        if cohort.context.reach is None:
            for template, scores, others in _cost_faults(cohort.context):
                return _failed("valid cost", scenario, template, scores, **others)
    return Check("valid cost", True)


def _cost_faults(context: Context) -> Iterator[tuple[str, dict[str, float], dict[str, float]]]:
    bulk = [label.quantile(np.array([0.001, 0.999])) for label in context.population.distributions]
    points = np.linspace(np.min([*bulk, context.thresholds]), np.max([*bulk, context.thresholds]), 121)
    costs = context.price(points[:, None], points)
    stays = np.eye(len(points), dtype=bool)
    for start, end in np.argwhere(np.where(stays, costs != 0, ~(costs > 0))):
        template = (
            "staying at {feature} costs {cost}" if start == end else "moving from {feature} to {report} costs {cost}"
        )
        yield template, {"feature": points[start], "report": points[end]}, {"cost": costs[start, end]}
    for by_report, table in ((True, costs), (False, costs.T)):
        outward = np.where(np.arange(len(points) - 1) >= np.arange(len(points))[:, None], 1, -1)
        with np.errstate(invalid="ignore"):
            growth = np.diff(table) * outward
        for fixed, at in np.argwhere(~(growth > 0)):
            near, far = (at, at + 1)[:: outward[fixed, at]]
            moves = ("from {feature} to {far}", "to {near}") if by_report else ("from {far} to {report}", "from {near}")
            yield (
                f"moving {moves[0]} costs {{far_cost}}, no more than the {{near_cost}} of the shorter move {moves[1]}",
                {
                    "feature" if by_report else "report": points[fixed],
                    "near": points[near],
                    "far": points[far],
                },
                {"near_cost": table[fixed, near], "far_cost": table[fixed, far]},
            )
    for fixed in points[::15]:
        for template, along in (
            (
                "from {fixed}, the cost jumps by {jump} at the report {at}",
                lambda at, x=fixed: context.price(x, at),
            ),
            (
                "to {fixed}, the cost jumps by {jump} at the feature {at}",
                lambda at, t=fixed: context.price(at, t),
            ),
        ):
            found = _discontinuity(along, points, zooms=12, order=0, smallest=1e-7 * context.benefit)
            if found:
                yield template, {"fixed": fixed, "at": found[0]}, {"jump": found[1]}


def _discontinuity(
    function: Function, grid: Array, zooms: int, order: int, smallest: float
) -> tuple[float, float] | None:
    """Returns where, and by how much, a function (order 0) or its slope (order 1) jumps.

    It zooms in on the roughest places. A smooth bend's second difference dwindles there, and a jump's stays.
    """
    roughness = np.nan_to_num(np.abs(np.diff(function(grid), 4)))
    centres, step = grid[2:-2][np.argsort(-roughness, kind="stable")[:8]], grid[1] - grid[0]
    rows, sizes = np.arange(len(centres)), []
    for _ in range(zooms):
        step /= 4
        trials = centres[:, None] + step * np.arange(-12, 13)
        trials -= np.maximum(trials[:, -1:] - grid[-1], 0) + np.minimum(trials[:, :1] - grid[0], 0)
        values = function(trials.ravel()).reshape(trials.shape)
        at = np.abs(np.diff(values, 4)).argmax(axis=1)
        centres = trials[rows, at + 2]
        slopes = np.diff(values)
        if order:
            sizes.append(np.abs(slopes[rows, at + 3] - slopes[rows, at]) / step)
        else:
            sizes.append(np.abs(np.diff(slopes)).max(axis=1))
    stays = (sizes[-1] > smallest) & (sizes[-1] > 0.7 * sizes[-2])
    best = np.argmax(sizes[-1] * stays)
    return (float(centres[best]), float(sizes[-1][best])) if stays.any() else None


def _panels(game: Game) -> Iterator[tuple[Context, Array, Array, Array]]:
    """Yields thresholds, features and reports for each group and benefit class. Agents keep their random numbers."""
    thresholds = np.linspace(game.low, game.high, _THRESHOLDS)
    levels = (np.arange(_AGENTS_PER_LABEL) + 0.5) / _AGENTS_PER_LABEL
    for cohort in game.cohorts:
        population = cohort.context.population
        present = np.flatnonzero(population.label_shares)
        features = np.concatenate([population.distributions[label].quantile(levels) for label in present])
        labels = np.repeat(present, len(levels))
        for context in cohort.classes:
            reports = [
                respond_in(context, cohort, features, labels, at, np.random.default_rng(0))
                for at in thresholds.tolist()
            ]
            yield context, thresholds, features, np.array(reports)


def check_expenditure_constraint(scenario: Scenario) -> Check:
    """Checks that no agent pays more than its benefit."""
    for context, thresholds, features, reports in _panels(scenario.game):
        costs = context.price(features, reports)
        at, agent = np.unravel_index(np.argmax(costs), costs.shape)
        if costs[at, agent] > context.benefit * (1 + 1e-9):
            return _failed(
                "expenditure constraint",
                scenario,
                "under the threshold {threshold} an agent at {feature} reports {report} and pays {cost}, "
                "more than the benefit of {benefit}",
                {"threshold": thresholds[at], "feature": features[agent], "report": reports[at, agent]},
                cost=costs[at, agent],
                benefit=context.benefit,
            )
    return Check("expenditure constraint", True)


def check_expenditure_monotonicity(scenario: Scenario) -> Check:
    """Checks the expenditure constraint, and that whoever is accepted under a threshold is under every laxer one.

    An agent is known by its position in the arrays, so a random response must draw in the same order
    whatever the threshold.
    """
    name, constraint = "expenditure monotonicity", check_expenditure_constraint(scenario)
    if not constraint:
        return Check(name, False, constraint.counterexample, constraint.values)
    for _, thresholds, features, reports in _panels(scenario.game):
        accepted = reports >= thresholds[:, None]
        reversals = np.argwhere(accepted[1:] & ~accepted[:-1])
        if len(reversals):
            at, agent = reversals[0]
            template = "an agent at {feature} is accepted under the threshold {strict} but rejected under {lax}"
            scores = {"feature": features[agent], "strict": thresholds[at + 1], "lax": thresholds[at]}
            return _failed(name, scenario, template, scores)
    return Check(name, True)


def check_aggregate_smoothness(scenario: Scenario) -> Check:
    """Checks that the slope of the decoupled risk in the evaluated threshold exists, and is continuous in both."""
    name, game = "aggregate smoothness", scenario.game.condensed
    for template, scores, size in _rough_places(game):
        return _failed(name, scenario, template, scores, size=size)
    return Check(name, True if game.exact else None)


def _rough_places(game: Game) -> Iterator[tuple[str, dict[str, float], float]]:
    inner = np.linspace(game.low, game.high, 11)[1:-1]
    # An atom: at the threshold itself, at a table's row, or wherever simulated agents gather.
    deployed, evaluated = [*inner], [*inner]
    for _, thresholds, _, reports in _panels(game):
        for threshold, own in zip(thresholds[5::10], reports[5::10], strict=True):
            values, counts = np.unique(own[(own >= game.low) & (own < game.high)], return_counts=True)
            for value in values[np.argsort(-counts)[:3]]:
                deployed.append(threshold)
                evaluated.append(value)
    at, gaps = np.array(evaluated), game.rounding * np.array([1, 100])
    jumps = [
        game.decoupled_risk(np.array(deployed), at + gap) - game.decoupled_risk(np.array(deployed), at) for gap in gaps
    ]
    sizes = np.abs(jumps[0]) * (np.abs(jumps[0]) > 0.9 * np.abs(jumps[1]))
    worst = int(np.argmax(sizes))
    if sizes[worst] > (1e-9 if game.exact else 1e-3):
        template = (
            "under the threshold {deployed}, reports gather at {evaluated}, where the decoupled risk jumps by {size}"
        )
        yield template, {"deployed": deployed[worst], "evaluated": evaluated[worst]}, sizes[worst]
    if not game.exact:
        return
    grid, nudge, smallest = np.linspace(game.low, game.high, 601), 1e-7 * game.width, 1e-3 / game.width
    for fixed in inner:

        def risk(at: Array, threshold: float = fixed) -> Array:
            return game.decoupled_risk(np.full(len(at), threshold), at)

        def slope(at: Array, point: float = fixed) -> Array:
            before, after = (game.decoupled_risk(at, np.full(len(at), point + side * nudge)) for side in (-1, 1))
            return (after - before) / (2 * nudge)

        if found := _discontinuity(risk, grid, zooms=5, order=1, smallest=smallest):
            template = "under the threshold {deployed}, the decoupled risk's slope jumps by {size} at {evaluated}"
            yield template, {"deployed": fixed, "evaluated": found[0]}, found[1]
        if found := _discontinuity(slope, grid[::6], zooms=5, order=0, smallest=smallest):
            template = "the decoupled risk's slope at {evaluated} jumps by {size} as the threshold passes {deployed}"
            yield template, {"deployed": found[0], "evaluated": fixed}, found[1]
