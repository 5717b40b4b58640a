"""A fit as a scenario, with numbers that are short enough to read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation.bunching.grid import Grid
from strat_env.fitting.cohorts import Cohort
from strat_env.model.costs import PowerCost
from strat_env.model.direction import mirrored
from strat_env.model.group import Group
from strat_env.model.histogram import HistogramPopulation
from strat_env.model.loss import Loss
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.scenario import Scenario
from strat_env.model.shares import ByLabel

# By how much merging cells may change the share of a label that lies below any score.
_MERGING_ERROR = 5e-5


def scenario_of(pooled: Cohort, cohorts: Mapping[str, Cohort], grid: Grid, sign: int, loss: Loss) -> Scenario:
    """A table without groups has one cohort, named "". The range ends where nobody can reach a cut-off."""
    furthest = max((own.behaviour.footprint[0] for own in cohorts.values() if own.behaviour.strategic), default=0.0)
    ends = np.array([grid.tail_ends[0], grid.tail_ends[1] + min(furthest, grid.span)]) - grid.edges[0]
    low, high = grid.edges[0] + grid.step * np.array([np.floor(ends[0] / grid.step), np.ceil(ends[1] / grid.step)])
    whole: dict[str, Any] = {"thresholds": mirrored((short(low, 12), short(high, 12)), sign), "loss": loss}
    whole |= _behaviour(pooled)
    if "" in cohorts:
        return Scenario(**whole, population=_population(pooled, grid, sign))
    everybody = sum(cohort.people.sum() for cohort in cohorts.values())
    groups = [
        Group(name, float(own.people.sum() / everybody), population=_population(own, grid, sign), **_behaviour(own))
        for name, own in cohorts.items()
    ]
    return Scenario(**whole, groups=groups)


def _population(cohort: Cohort, grid: Grid, sign: int) -> HistogramPopulation:
    below = np.pad(cohort.by_outcome.cumsum(axis=0), [(1, 0), (0, 0)])
    kept = _bends(grid.all_edges, below / below[-1].sum())
    edges = [short(edge, 12) for edge in sign * grid.all_edges[kept][::sign]]
    masses = np.add.reduceat(cohort.by_outcome, kept[:-1])[::sign]
    return HistogramPopulation(edges, *([short(mass) for mass in own] for own in masses.T), lower_is_better=sign < 0)


def _bends(edges: Array, below: Array) -> list[int]:
    """Returns the edges that matter. The time to build an environment grows with the square of their number."""
    kept = [0]
    for end in range(2, len(edges)):
        span = slice(kept[-1], end + 1)
        along = (edges[span, None] - edges[kept[-1]]) / np.ptp(edges[span])
        if np.abs(below[span] - (1 - along) * below[kept[-1]] - along * below[end]).max() > _MERGING_ERROR:
            kept.append(end - 1)
    return [*kept, len(edges) - 1]


def _behaviour(cohort: Cohort) -> dict[str, Any]:
    given = cohort.behaviour
    rates = _rates(cohort) if cohort.selection else np.ones(1)
    rational, noisy = (np.floor(share * rates * 1e4) / 1e4 for share in (given.rational, given.noisy))
    responses = [
        (Rational(), rational),
        (Noisy(short(given.sigma), short(given.margin)), noisy),
        (NonStrategic(), np.round(1 - rational - noisy, 4)),
    ]
    return {
        "responses": [
            (response, ByLabel(*shares.tolist()) if cohort.selection else float(shares[0]))
            for response, shares in responses
            if shares.any()
        ],
        "cost": PowerCost.with_reach(short(given.reach)),
        "benefit_spread": short(given.spread),
    }


def _rates(cohort: Cohort) -> Array:
    """Returns how often bad and good risks game, over the behaviour's share. Each is the same at every score."""
    outcomes = np.stack([1 - cohort.chances, cohort.chances])
    rates = np.median(cohort.gamers * outcomes[..., 1] / outcomes[..., 0], axis=1)
    return np.minimum(rates, 1 / max(cohort.behaviour.strategic, 1e-9))


def short(value: float, figures: int = 5) -> float:
    return float(f"{value:.{figures}g}") + 0.0
