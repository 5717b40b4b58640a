"""Reasons not to take a solution at its word: a range that cuts off the best rule, or a table that is a history."""

import warnings

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from strat_env.arrays import Array
from strat_env.decision import lattice
from strat_env.estimation.bunching.scan import find_heap
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.model.table import TablePopulation
from strat_env.planning.bounds import better_outside
from strat_env.planning.optimum import optimum

# Scales end at these by design, not by selection.
_ENDS_OF_SCALES = (0, 1, 100, 300)
# In log likelihood. Smooth outcomes reach it in well under one table in a hundred.
_BEYOND_CHANCE = 8
# A steep line fits a stray row or two at the end of the run perfectly, which would pass for a jump.
_MORE_THAN_STRAYS = 5


def warnings_of(scenario: Scenario) -> list[str]:
    """Returns every reason to doubt the figures that a scenario's tables give. It is empty without a table."""
    tables = _tables(scenario)
    return [*filter(None, (table.wrong_way for table in tables)), *_doubts(scenario)] if tables else []


def warn_of(scenario: Scenario) -> None:
    """Warns of each reason for doubt, but for those that a table gave when it was read."""
    for text in _doubts(scenario):
        warnings.warn(text, stacklevel=3)


def _tables(scenario: Scenario) -> list[TablePopulation]:
    return [population for population in scenario.populations if isinstance(population, TablePopulation)]


def _doubts(scenario: Scenario) -> list[str]:
    tables = _tables(scenario)
    found = [
        _range_cuts_off(scenario),
        *(_scale(scenario.game, table) for table in tables),
        *(_history(scenario, table) for table in tables),
    ]
    return [text for text in dict.fromkeys(found) if text]


def _range_cuts_off(scenario: Scenario) -> str | None:
    game, better = scenario.game, better_outside(scenario.game)
    if better is None:
        return None
    beside = lattice.around(np.array([better]), lattice.decimals_in(game))
    risks, (low, high) = game.condensed.risk(beside), scenario.thresholds
    if risks.min() >= optimum(game)[1]:  # only a cut-off that cannot be written would do better
        return None
    return (
        f"the range of thresholds, {low:g} to {high:g}, cuts off the best rule: "
        f"{scenario.mirror(beside[risks.argmin()]):.15g} lies outside it and has a risk of {risks.min():.5g}, "
        f"against {optimum(game)[1]:.5g} for the best inside. Give a wider range (--thresholds)."
    )


def _scale(game: Game, table: TablePopulation) -> str | None:
    """Tells of a reach that seems to be in other units than the scores, or of a range that is mostly empty."""
    reach, (lowest, highest) = max(cohort.context.reach or 0 for cohort in game.cohorts), table.knots[[0, -1]]
    if reach > highest - lowest:
        scores = table.records.scores
        return f"the reach, {reach:g}, spans all the scores ({scores.min():g} to {scores.max():g}): check its units"
    middle = np.ptp([distribution.quantile(np.array([0.25, 0.75])) for distribution in table.distributions])
    if 0 < middle < (min(highest, game.high) - max(lowest, game.low)) / 20:
        return (
            "most scores lie in a twentieth of their range, so bins and grids over it are coarse. Give a narrower "
            "range (--thresholds)."
        )
    return None


def _history(scenario: Scenario, table: TablePopulation) -> str | None:
    """Tells of a table that an earlier cut-off has shaped, by selection or by gaming (bunching)."""
    scores, people, good = _tallied(table)
    worse = "above" if scenario.lower_is_better else "below"

    def written(score: float) -> str:
        return f"{scenario.mirror(score):.10g}"

    def command(score: float) -> str:
        return f"`strat-env fit --cutoff {written(score)}` (or the cut-off that was then in use)"

    if (start := _start_of_outcomes(scores, people, good)) is not None:
        return (
            f"every row {worse} {written(start)} has the same outcome, and the rows next to them do not. If those "
            "were declined, their outcomes are unknown, and these figures are wrong. Give the table with those "
            f"outcomes empty to {command(start)}."
        )
    if scenario.mirror(scores[0]) not in _ENDS_OF_SCALES and _starts_with_a_cliff(scores, people, good):
        return (
            f"the table stops abruptly at {written(scores[0])}, so it has outcomes on one side of that score only. "
            f"If it holds only the accepted, these figures leave out those {worse} it who would move in. Give all "
            f"applicants, the declined with empty outcomes, to {command(scores[0])}."
        )
    if heap := find_heap(scores, people):
        return (
            f"the scores have a hole just {worse} about {written(heap.cutoff)} and a heap beside it, as gaming leaves "
            "at a cut-off. These figures take the scores as not yet gamed, so they game that heap a second time. "
            f"Read the behaviour from the table with {command(heap.cutoff)}."
        )
    return None


def _tallied(table: TablePopulation) -> tuple[Array, Array, Array]:
    """Returns each score from the worst up, with its people and those of them who have label 1."""
    rows = table.records
    counts = rows.counts * (rows.weights > 0)
    scores, position = np.unique(table.features[counts > 0], return_inverse=True)
    # Whole weights, on one row for each score, label and group, are counts by another name.
    most = np.bincount(2 * position + np.asarray(rows.outcomes, dtype=int)[counts > 0]).max()
    if most <= max(len(table.groups), 1) and len(position) > 1.2 * len(scores) and not (rows.weights % 1).any():
        counts = counts * rows.weights
    people, good = (np.bincount(position, amounts[counts > 0]) for amounts in (counts, counts * rows.outcomes))
    return scores, people, good


def _start_of_outcomes(scores: Array, people: Array, good: Array) -> float | None:
    """Returns where a run of one label ends, if a jump there explains the outcomes far better than a smooth rise."""
    others = good if good[0] == 0 else people - good
    start, running = int(np.argmax(others > 0)), np.cumsum(people)
    if not start:
        return None
    offsets = running - people / 2 - running[start - 1]
    for size in np.unique(np.minimum([150, 1500, 15_000], 2 * running[start - 1])):
        first, end = min(np.searchsorted(offsets, -size), start - 1), max(np.searchsorted(offsets, size), start + 3)
        after, both = ((scores[at:end], others[at:end], people[at:end]) for at in (start, first))
        if after[1].sum() >= _MORE_THAN_STRAYS and _logistic_fit(*after) - _logistic_fit(*both) >= _BEYOND_CHANCE:
            return float(scores[start])
    return None


def _logistic_fit(scores: Array, successes: Array, trials: Array) -> float:
    """Returns the log likelihood of the best logistic line."""
    design = np.column_stack([np.ones(len(scores)), (scores - np.median(scores)) / (np.ptp(scores) or 1)])

    def misfit(line: Array) -> tuple[float, Array]:
        logits = design @ line
        return trials @ np.logaddexp(0, logits) - successes @ logits, design.T @ (trials * expit(logits) - successes)

    return -float(minimize(misfit, np.zeros(2), jac=True).fun)


def _starts_with_a_cliff(scores: Array, people: Array, good: Array) -> bool:
    """Says whether the worst scores are nearly as crowded as the middle half, and often good, as at a cut-off."""
    running = np.cumsum(people)
    if running[-1] < 80 or len(scores) < 20:
        return False
    few = max(min(20, running[-1] / 10), running[-1] / 200)
    edge, lower, upper = np.searchsorted(running, [few, running[-1] / 4, running[-1] * 3 / 4])
    width = scores[min(edge + 1, len(scores) - 1)] - scores[0]
    needed = max(0.35, 9 / np.sqrt(running[-1]))  # a small table's tail can look crowded by chance
    is_crowded = running[edge] * (scores[upper] - scores[lower]) >= needed * width * running[-1] / 2
    first = np.searchsorted(running, max(min(running[-1] / 8, 100), running[-1] / 50))
    return bool(is_crowded and good[: first + 1].sum() >= 0.2 * running[first] + 0.6 * np.sqrt(running[first]))
