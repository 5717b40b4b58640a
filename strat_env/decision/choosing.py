"""From evidence and terms to a decision."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.decision import lattice
from strat_env.decision.cautions import warn_of
from strat_env.decision.curves import Curves
from strat_env.decision.evidence import Evidence, Prospects
from strat_env.decision.result import Band, Decision, Estimate, Figures, known
from strat_env.decision.sampling import Sampled
from strat_env.decision.search import GRID, Choice, best_cutoff, excess
from strat_env.decision.stakes import mean_stakes
from strat_env.decision.terms import Terms
from strat_env.decision.uncertainty import LEVELS, Scatter, errors_of, scatter
from strat_env.model.scenario import Scenario
from strat_env.model.table import TablePopulation
from strat_env.planning.robust import Range

# The least and the most that a figure can be, where it is not a share.
_LIMITS = {"risk": (0, np.inf), "burden": (0, np.inf), "profit": (-np.inf, np.inf)}


def decide(
    scenario: Scenario,
    *,
    current: float | None = None,
    min_acceptance: float = 0.0,
    max_acceptance: float = 1.0,
    max_burden: float | None = None,
    gain: float | None = None,
    loss: float | None = None,
    reach: Range | None = None,
    sigma: Range | None = None,
    shares: Mapping[str, Range] | None = None,
) -> Decision:
    """Returns the cut-off to deploy, with what it comes to beside the `current` one.

    The quota on acceptance holds after people respond. `gain` and `loss` are the money earned by accepting label 1
    and lost by accepting label 0; a table can have its own for each row. `reach`, `sigma` and `shares` are ranges,
    as in `robust_threshold`. A table is taken as a sample, so its figures get intervals.
    """
    if not isinstance(scenario, Scenario):
        raise ValueError(f"decide needs a Scenario, not {type(scenario).__name__}: see Scenario.from_dict")
    terms = Terms(current, min_acceptance, max_acceptance, max_burden)
    given = {"reach": reach, "sigma": sigma, "shares": shares}
    ranges = {name: span for name, span in given.items() if span is not None}
    evidence = evidence_of(scenario, gain, loss, ranges)
    warn_of(evidence.priced)
    return choose(evidence, terms)


def evidence_of(
    scenario: Scenario, gain: float | None, loss: float | None, ranges: Mapping[str, Any], anywhere: bool = False
) -> Evidence:
    """With `anywhere`, a table's cut-off need not lie in the scenario's range."""
    table = scenario.population if isinstance(scenario.population, TablePopulation) else None
    stakes = mean_stakes(table.records if table else None, gain, loss)
    if stakes not in (None, scenario.loss):
        scenario = replace(scenario, loss=stakes)
    about: dict[str, Any] = {"ranges": ranges, "in_money": stakes is not None}
    if table is not None and (table.groups or not scenario.groups):
        return Sampled(scenario, table, anywhere=anywhere, **about)
    tables = [table.records.scores for table in scenario.populations if isinstance(table, TablePopulation)]
    all_tables = len(tables) == len(scenario.populations)
    return Evidence(scenario, decimals=lattice.decimals_of(np.concatenate(tables)) if all_tables else None, **about)


def choose(evidence: Evidence, terms: Terms) -> Decision:
    sign, game = evidence.scenario.sign, evidence.scenario.game
    choice = best_cutoff(evidence, terms)
    named = [choice.cutoff] if terms.current is None else [choice.cutoff, sign * terms.current]
    marks = lattice.around(np.clip(evidence.landmarks(), *evidence.bounds), choice.decimals)
    cutoffs = np.unique(np.concatenate([lattice.between(game.low, game.high, choice.decimals, GRID), marks, named]))
    spread = scatter(evidence, terms, cutoffs, choice.decimals)
    cutoffs = cutoffs if spread is None else spread.cutoffs
    curves, places = evidence.curves(cutoffs), np.searchsorted(cutoffs, named)
    recommended, current, difference = (
        _with_totals(figures, evidence) for figures in _compared(curves, places, spread)
    )
    # By how much the risk on these rows flatters the cut-off that was chosen on them.
    optimism = -float(spread.errors_of_choice("risk", places[0]).mean()) if spread and evidence.overfits else 0.0
    gain = None
    if difference:
        gain = difference["risk"].times(-1).plus(-optimism * (places[0] != places[1]))
    return Decision(
        threshold=_threshold(choice, spread, sign),
        decimals=choice.decimals,
        lower_is_better=sign < 0,
        terms=terms,
        stakes=evidence.scenario.loss,
        risk=recommended["risk"].plus(optimism),
        gain=gain,
        profit=recommended["profit"].plus(-optimism) if evidence.in_money else None,
        recommended=recommended,
        current=current or None,
        difference=difference or None,
        groups=_groups(evidence.scenario, curves, places),
        exposure=_exposure(choice) if evidence.ranges else None,
        corrected=evidence.overfits,
        people=evidence.people,
        band=_band(cutoffs, curves, spread, terms, sign, [*game.thresholds, *named]),
    )


def figures_at(evidence: Evidence, cutoffs: Array, current: float) -> list[tuple[Estimate, Estimate, Estimate]]:
    """Returns each cut-off's acceptance rate, bad rate and gain over the `current` one, which is among them."""
    curves, resampled = evidence.curves(cutoffs), evidence.resampled(cutoffs)
    assert resampled is not None
    figures, errors, today = curves.figures(), errors_of(*resampled, evidence.overfits), cutoffs.searchsorted(current)
    gains, gain_errors = (risks[..., [today]] - risks for risks in (figures["risk"], errors["risk"]))
    return [
        (
            _estimate(figures["acceptance_rate"][place], errors["acceptance_rate"][:, place], (0, 1)),
            _estimate(figures["bad_rate"][place], errors["bad_rate"][:, place], (0, 1)),
            _estimate(gains[place], gain_errors[:, place], (-np.inf, np.inf)),
        )
        for place in range(len(cutoffs))
    ]


def _threshold(choice: Choice, spread: Scatter | None, sign: int) -> Estimate:
    cutoff = sign * choice.cutoff + 0.0
    if spread is None:
        return Estimate(cutoff)
    ends = [cutoff, *(sign * end + 0.0 for end in spread.interval)]
    return Estimate(cutoff, min(ends), max(ends))


def _compared(curves: Curves, places: Array, spread: Scatter | None) -> tuple[Figures, Figures, Figures]:
    """Returns the recommended cut-off's figures, the current one's and their difference. The last two may be empty."""
    recommended, current, difference = {}, {}, {}
    for name, values in curves.figures().items():
        limits, new = _LIMITS.get(name, (0, 1)), values[places[0]]
        chosen = spread.errors_of_choice(name, places[0]) if spread else None
        recommended[name] = _estimate(new, chosen, limits)
        for place in places[1:]:
            fixed = spread.errors[name][:, place] if spread else None
            current[name] = _estimate(values[place], fixed, limits)
            # Keeping the cut-off changes nothing, whatever another sample would have chosen.
            errors = None if chosen is None or fixed is None else (chosen - fixed) * (place != places[0])
            difference[name] = _estimate(new - values[place], errors, (-np.inf, np.inf))
    return recommended, current, difference


def _estimate(value: float, errors: Array | None, limits: tuple[float, float]) -> Estimate:
    if errors is None or np.isnan(value) or np.isnan(errors).all():
        return Estimate(known(value))
    high, low = np.clip(value - np.nanquantile(errors, LEVELS), *limits)
    return Estimate(known(value), known(min(low, value)), known(max(high, value)))


def _with_totals(figures: Figures, evidence: Evidence) -> Figures:
    if not evidence.in_money:
        return {name: figure for name, figure in figures.items() if name != "profit"}
    return (
        figures | {"total_profit": figures["profit"].times(evidence.people)} if figures and evidence.people else figures
    )


def _groups(scenario: Scenario, curves: Curves, places: Array) -> dict[str, dict[str, Any]]:
    figures, found = curves.by_group(), {}
    for at, cohort in enumerate(scenario.game.cohorts):
        if cohort.name:
            found[cohort.name] = {"share": float(curves.shares[at].sum()), "reach": cohort.context.reach} | {
                which: {name: known(values[place, at]) for name, values in figures.items()}
                for which, place in zip(("recommended", "current"), places, strict=False)
            }
    return found


def _exposure(choice: Choice) -> dict[str, float]:
    best, worst = float(choice.risks.min()), float(choice.risks.max())
    return {"worst_regret": choice.worst_regret, "best_risk": best, "worst_risk": worst}


def _band(cutoffs: Array, curves: Curves, spread: Scatter | None, terms: Terms, sign: int, shown: list[float]) -> Band:
    """The band runs from the lowest to the highest of `shown`."""
    kept = np.flatnonzero((cutoffs >= min(shown)) & (cutoffs <= max(shown)))[::sign]
    risk, outlook = curves.risk, Prospects.of(curves)
    high, low = (risk, risk) if spread is None else risk - np.quantile(spread.errors["risk"], LEVELS, axis=0)
    allowed = excess(terms, outlook.acceptance, outlook.burden) == 0
    return Band(*(values[kept] for values in (sign * cutoffs, risk, np.maximum(low, 0), high, allowed)))
