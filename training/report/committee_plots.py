"""The committee's plots, as SVG that stays legible in a column of print and on a phone."""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.decision import Decision
from strat_env.fitting.result import Period, ScoreBand
from strat_env.training.report import style
from strat_env.training.report.solution_plots import draw_decision

_WIDTH = 4.6
_HATCHED: dict[str, Any] = {"facecolor": "none", "edgecolor": "#bbbbbb", "hatch": "//", "linewidth": 0, "zorder": 0}


def risk_plot(decision: Decision, score: str, extrapolated_beyond: float | None) -> bytes:
    with style.new_figure(_WIDTH, 3.2) as figure:
        axes = figure.subplots()
        draw_decision(axes, decision)
        (low, high), band = _valley(decision), decision.band
        shown = (band.cutoffs >= low) & (band.cutoffs <= high)
        least, most = band.low[shown].min(), band.high[shown].max()
        if low < high and least < most:
            axes.set(xlim=(low, high), ylim=(least - 0.12 * (most - least), most + 0.05 * (most - least)))
        if extrapolated_beyond is not None:
            edge, far = np.clip(extrapolated_beyond, low, high), high if decision.lower_is_better else low
            if edge != far:
                axes.axvspan(edge, far, label="outcomes extrapolated", **_HATCHED)
        axes.set(xlabel=f"cut-off on {style.short(score, 40)}", title="The risk of each cut-off: lower is better")
        figure.legend(loc="outside lower center", ncols=2)
        return style.rendered(figure, "svg")


def _valley(decision: Decision) -> tuple[float, float]:
    """Returns the cut-offs in question. The risks of absurd ones would flatten their differences."""
    band, threshold = decision.band, decision.threshold
    named = [cutoff for cutoff in (*vars(threshold).values(), decision.terms.current) if cutoff is not None]
    marked = np.append(band.cutoffs[band.risk <= band.risk.min() + np.ptp(band.risk) / 5], named)
    margin = np.ptp(marked) / 4 or np.ptp(band.cutoffs) / 10
    low, high = band.cutoffs.min() - margin / 4, band.cutoffs.max() + margin / 4
    return max(marked.min() - margin, low), min(marked.max() + margin, high)


def history_plot(period: Period, score: str) -> bytes:
    """Cells may differ in width, so heights are people in a cell of the usual width."""
    edges, widths = period.edges, np.diff(period.edges)
    usual = float(np.median(widths))
    scale, middles = usual / widths, edges[:-1] + widths / 2
    with style.new_figure(_WIDTH, 3.5) as figure:
        people, misfit = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        people.stairs(period.observed * scale, edges, fill=True, color=style.SKY, alpha=0.6, label="observed")
        people.stairs(period.fitted * scale, edges, baseline=None, color=style.BLUE, linewidth=0.7, label="fitted")
        people.plot(middles, period.ungamed * scale, "--", color=style.BLACK, linewidth=1.1, label="if nobody moved")
        misfit.axhspan(-2, 2, color=style.GREY, alpha=0.15, linewidth=0)
        misfit.plot(middles, period.residuals, ".", color=style.BLUE, markersize=3)
        reach = 1.1 * np.nanmax(np.abs(period.residuals), initial=3)
        if period.cutoff is not None:
            for axes, label in ((people, f"cut-off ({period.cutoff:.10g})"), (misfit, None)):
                axes.axvline(period.cutoff, color=style.ORANGE, linewidth=0.8, linestyle=":", label=label, zorder=0)
        people.set(ylabel="people at each score" if usual == 1 else f"people per {usual:.3g} points", ylim=(0, None))
        people.set_title(style.short(period.name, 40))
        _cut_spike(people, middles, period.observed * scale, float((period.ungamed * scale).max()))
        misfit.set(xlim=_bulk(period), xlabel=style.short(score, 40), ylabel="misfit", ylim=(-reach, reach))
        figure.legend(loc="outside lower center", ncols=4, columnspacing=0.7, handlelength=1.2, handletextpad=0.4)
        return style.rendered(figure, "svg")


def bad_rate_plot(bands: list[ScoreBand], names: list[str], score: str) -> bytes:
    """Draws each band's observed bad rate, with the 95% range of its chance error, and the fitted one."""
    observed, fitted, outcomes = np.array([(band.observed, band.fitted, band.outcomes) for band in bands]).T
    with style.new_figure(_WIDTH, 3.2) as figure:
        axes, errors = figure.subplots(), 1.96 * np.sqrt(fitted * (1 - fitted) / outcomes)
        axes.plot(100 * fitted, "-", color=style.BLUE, linewidth=1, label="fitted")
        axes.errorbar(
            range(len(bands)), 100 * observed, 100 * errors, fmt="o", color=style.BLACK, ms=3, label="observed"
        )
        axes.set_xticks(range(len(bands)), names, rotation=40, ha="right", rotation_mode="anchor")
        axes.set(xlabel=style.short(score, 40), ylabel="bad rate, in percent", ylim=(0, None))
        axes.legend()
        return style.rendered(figure, "svg")


def _cut_spike(axes: Any, middles: Array, heights: Array, usual_peak: float) -> None:
    """Drawn whole, a heap on a single score would flatten the hole beside it."""
    top = 1.25 * max(usual_peak, np.sort(heights)[-2])
    if heights.max() > 1.5 * top:
        axes.set(ylim=(0, top))
        place = middles[np.argmax(heights)], top
        axes.annotate(f"up to {heights.max():,.0f}", place, xytext=(4, -2), textcoords="offset points", va="top")


def _bulk(period: Period) -> tuple[float, float]:
    """Returns the scores to draw, which leave out the outermost people and hold the cut-off."""
    running = np.cumsum(period.observed)
    first, last = np.searchsorted(running, np.array([0.004, 0.996]) * running[-1])
    ends = [period.edges[first], period.edges[last + 1], *([] if period.cutoff is None else [period.cutoff])]
    return min(ends) - np.ptp(ends) / 50, max(ends) + np.ptp(ends) / 50
