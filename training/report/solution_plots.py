"""Plots of a solved scenario."""

from typing import Any

import numpy as np

from strat_env.decision import Decision, Evidence, wording
from strat_env.decision.lattice import around, decimals_in
from strat_env.decision.result import Figures
from strat_env.decision.solver import Solution, written_naive
from strat_env.model.fico import is_fico
from strat_env.model.scenario import Scenario
from strat_env.planning.tradeoff import trade_off
from strat_env.training.report import style

FICO_CAPTION = "Real FICO scores, assumed behaviour"
_INTERVAL = "the best cut-off's 95% interval"
_NAIVE = {"marker": "s", "linestyle": "", "color": style.ORANGE}
_OPTIMAL = {"marker": "*", "linestyle": "", "color": style.BLACK, "markersize": 10}
_MARKS: dict[str, dict[str, Any]] = {
    "recommended": {"marker": "o", "linestyle": "", "color": style.BLACK, "markersize": 11, "fillstyle": "none"},
    "current": {"marker": "D", "linestyle": "", "color": style.PINK},
}


def mark_stable(axes: Any, solution: Solution, *, horizontal: bool = False) -> None:
    """Marks the stable thresholds, but not on a table, where which points are stable is sampling noise."""
    line, span = (axes.axhline, axes.axhspan) if horizontal else (axes.axvline, axes.axvspan)
    if solution.grid_step is not None:
        return
    for at, (low, high) in enumerate(solution.stable or []):
        label = None if at else "stable"
        if low == high:
            line(low, color=style.GREEN, linestyle="-.", linewidth=1, label=label)
        else:
            span(low, high, color=style.GREEN, alpha=0.15, linewidth=0, label=label)


def draw_risk(axes: Any, scenario: Scenario, solution: Solution) -> None:
    curve = trade_off(scenario)
    axes.plot(curve.thresholds, curve.risks, color=style.BLUE, label="true risk")
    _draw_theory(axes, scenario, solution)
    _mark_optimum(axes, scenario, solution)
    axes.set(xlabel="threshold", ylabel="risk")


def _written_naive(scenario: Scenario, solution: Solution) -> float:
    game = scenario.game
    return scenario.mirror(written_naive(game, scenario.mirror(solution.naive_threshold), decimals_in(game)))


def _draw_theory(axes: Any, scenario: Scenario, solution: Solution) -> None:
    thresholds, naive = np.linspace(*scenario.thresholds, 321), _written_naive(scenario, solution)
    base = scenario.game.base_risk(scenario.mirror(thresholds))
    axes.plot(thresholds, base, color=style.GREY, linestyle=":", label="if nobody moved")
    mark_stable(axes, solution)
    if solution.retraining_cycle:
        hatched = {"facecolor": "none", "edgecolor": style.YELLOW, "hatch": "///", "linewidth": 0}
        axes.axvspan(*solution.retraining_cycle, label="retraining cycle", **hatched)
    axes.plot(naive, scenario.risk(naive), **_NAIVE, label=f"naive ({naive:.15g})")
    axes.set(title=FICO_CAPTION if is_fico(scenario) else "")


def _mark_optimum(axes: Any, scenario: Scenario, solution: Solution) -> None:
    beside = around(np.array([solution.optimal_threshold]), decimals_in(scenario.game))
    risks = scenario.risk(beside)
    axes.plot(beside[risks.argmin()], risks.min(), **_OPTIMAL, label=f"optimal ({beside[risks.argmin()]:.15g})")


def draw_decision(axes: Any, decision: Decision) -> None:
    """Draws the risk curve with its band, what the terms rule out, and the recommended and the current cut-off."""
    band, threshold = decision.band, decision.threshold
    axes.plot(band.cutoffs, band.risk, color=style.BLUE, label="after people respond")
    if threshold.low is not None:
        axes.fill_between(band.cutoffs, band.low, band.high, color=style.BLUE, alpha=0.2, lw=0, label="95% band")
        ends = threshold.low, threshold.high
        axes.plot(ends, [0.02] * 2, "|-", color=style.BLACK, transform=axes.get_xaxis_transform(), label=_INTERVAL)
    if not band.allowed.all():
        # Up to the last cut-off that is allowed, on either side.
        ruled_out = np.convolve(~band.allowed, [1, 1, 1], "same") > 0
        shade = {"color": style.GREY, "alpha": 0.12, "lw": 0, "transform": axes.get_xaxis_transform()}
        axes.fill_between(band.cutoffs, 0, 1, where=ruled_out, label="ruled out by the limits", **shade)
    for name, cutoff, figures in _marked(decision):
        axes.axvline(cutoff, color=_MARKS[name]["color"], linewidth=0.6)
        label = f"{name} ({wording.cutoff_text(decision, cutoff)})"
        axes.plot(cutoff, figures["risk"].estimate, **_MARKS[name], label=label)
    axes.set(xlabel="cut-off", ylabel="money forgone for each person" if decision.profit else "risk")


def _marked(decision: Decision) -> list[tuple[str, float, Figures]]:
    named = [
        ("current", decision.terms.current, decision.current),
        ("recommended", decision.threshold.estimate, decision.recommended),
    ]
    return [(name, cutoff, figures) for name, cutoff, figures in named if cutoff is not None and figures]


def draw_trade_off(axes: Any, scenario: Scenario) -> Any:
    curve = trade_off(scenario)
    return axes.plot(curve.burdens, curve.risks, color=style.GREY, linewidth=1, zorder=0)[0]


def solution_plot(evidence: Evidence, solution: Solution, decision: Decision, file_format: str) -> bytes:
    scenario, cap = evidence.scenario, decision.terms.max_burden
    naive = _written_naive(scenario, solution)
    with style.new_figure(9, 4.2) as figure:
        risks, trade = figure.subplots(1, 2)
        draw_decision(risks, decision)
        _draw_theory(risks, evidence.priced, solution)
        burdens = trade_off(scenario).burdens
        trade.plot(burdens, trade_off(evidence.priced).risks, color=style.GREY, linewidth=1)
        trade.plot(scenario.burden(naive), evidence.priced.risk(naive), **_NAIVE)
        if solution.grid_step is None:
            _mark_optimum(risks, scenario, solution)
            trade.plot(solution.optimal_burden, solution.optimal_risk, **_OPTIMAL)
        marked = {name: (at["burden"].estimate or 0.0, at["risk"].estimate) for name, _, at in _marked(decision)}
        for name, point in marked.items():
            trade.plot(*point, **_MARKS[name])
        widest = 2 * max(solution.optimal_burden, solution.naive_burden, *(burden for burden, _ in marked.values()))
        if cap is not None and cap < widest:
            trade.axvline(cap, color=style.PINK, linestyle="--", label="cap on burden")
        if widest > 0:
            trade.set_xlim(-0.03 * widest, widest)
        trade.set(xlabel="burden on label 1", ylabel=risks.get_ylabel(), title="Each point is a cut-off")
        figure.legend(loc="outside lower center", ncols=4)
        return style.rendered(figure, file_format)
