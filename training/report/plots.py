"""Plots that set learners side by side. Each is as wide as a phone, and returns a file's bytes."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from strat_env.decision.solver import Solution
from strat_env.model.scenario import Scenario
from strat_env.training.report import style
from strat_env.training.report.fates import gain_keys
from strat_env.training.report.solution_plots import draw_risk, draw_trade_off
from strat_env.training.results.cells import CellRanking, CellStanding
from strat_env.training.results.scoring import EARNED
from strat_env.training.results.statistics import Estimate, estimate
from strat_env.training.results.tally import Tally

Looks = Mapping[str, dict[str, Any]]
WIDTH = 4.0
LINES_IN_A_PANEL = 4
REFERENCE_LOOK: dict[str, Any] = {"color": style.BLACK, "linestyle": "--", "linewidth": 1}


@contextmanager
def _panels(names: Sequence[str], looks: Looks, draw: Callable[[Any, int, dict[str, Any]], Any]) -> Iterator[Any]:
    """Draws a few learners to a panel, on shared axes. `draw(axes, index, look)` returns the legend's handle."""
    panels = np.array_split(np.arange(len(names)), math.ceil(len(names) / LINES_IN_A_PANEL))
    with style.new_figure(WIDTH, 3.2 if len(panels) == 1 else 0.4 + 1.9 * len(panels)) as figure:
        every = figure.subplots(len(panels), sharex=True, sharey=True, squeeze=False)[:, 0]
        for axes, indices in zip(every, panels, strict=True):
            handles = [draw(axes, index, looks[names[index]]) for index in indices]
            legend_above(axes, handles, [names[index] for index in indices])
        yield figure


def legend_above(axes: Any, handles: Sequence[Any], names: Sequence[str], columns: int = 2) -> None:
    labels = [style.short(name, 44 // columns) for name in names]
    axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0)


def _labelled(figure: Any, across: str, up: str) -> bytes:
    figure.axes[-1].set_xlabel(across)
    figure.supylabel(up, fontsize="medium")
    return style.rendered(figure, "svg")


def band(axes: Any, tally: Tally, key: str, look: Mapping[str, Any]) -> Any:
    rounds, (mean, half) = tally.rounds + 1, tally.curve(key)
    axes.fill_between(rounds, mean - half, mean + half, color=look["color"], alpha=0.18, linewidth=0)
    return axes.plot(rounds, mean, markevery=max(1, len(rounds) // 6), **{"linewidth": 1.2, **look})[0]


def curves(
    standings: Sequence[CellStanding], looks: Looks, key: str, label: str, *, spans_magnitudes: bool = False
) -> bytes:
    names = [standing.name for standing in standings]
    with _panels(names, looks, lambda axes, index, look: band(axes, standings[index].tally, key, look)) as figure:
        if spans_magnitudes:
            axes = figure.axes[0]
            axes.set_yscale("symlog", linthresh=1e-3, linscale=0.6)
            axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
            means, halves = np.array([standing.tally.curve(key) for standing in standings]).swapaxes(0, 1)
            axes.set_ylim(min(1.5 * np.nanmin(means), -1e-4), max(1.5 * np.nanmax(means + halves), 1e-3))
        return _labelled(figure, "round", label)


def _error_bars(estimates: Sequence[Estimate]) -> Any:
    """Returns the lengths of error bars, below and above."""
    return np.nan_to_num([(mean.value - mean.low, mean.high - mean.value) for mean in estimates]).T.clip(0)


def risk_against_burden(standings: Sequence[CellStanding], looks: Looks, scenario: Scenario | None) -> bytes:
    def draw(axes: Any, index: int, look: dict[str, Any]) -> Any:
        burden, risk = (standings[index].estimates[key] for key in ("mean_burden", "mean_risk"))
        look = look | {"linestyle": "none", "markersize": 6, "elinewidth": 0.8}
        return axes.errorbar(burden.value, risk.value, xerr=_error_bars([burden]), yerr=_error_bars([risk]), **look)[0]

    with _panels([standing.name for standing in standings], looks, draw) as figure:
        for axes in figure.axes:
            axes.margins(0.15)
        limits = {"xlim": figure.axes[0].get_xlim(), "ylim": figure.axes[0].get_ylim()}
        if scenario:
            for axes in figure.axes:
                draw_trade_off(axes, scenario)
                axes.set(**limits)
        return _labelled(figure, "mean burden", "mean risk")


@contextmanager
def _rows(standings: Sequence[CellStanding], height: float) -> Iterator[Any]:
    """Yields axes with a row for each learner, the best at the top."""
    with style.new_figure(WIDTH, 1.2 + height * len(standings)) as figure:
        axes = figure.subplots()
        axes.set_yticks(range(len(standings)), [style.short(standing.name, 20) for standing in standings])
        axes.set_ylim(len(standings) - 0.5, -0.5)
        axes.locator_params(axis="x", nbins=4)  # the names leave little room
        for row in range(0, len(standings), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
        yield axes


def rewards(ranking: CellRanking, looks: Looks) -> bytes:
    """Draws the mean rewards. Against a reference, the intervals are those of the paired difference."""
    standings, reference = ranking.finished, ranking.scored_against
    best = reference.scores[EARNED].mean() if reference else 0.0
    found = [
        estimate(best - standing.tally.scores["shortfall"]) if reference else standing.estimates[EARNED]
        for standing in standings
    ]
    with _rows(standings, 0.24) as axes:
        for row, (standing, mean) in enumerate(zip(standings, found, strict=True)):
            look = looks[standing.name] | {"markersize": 6}
            axes.errorbar(mean.value, row, xerr=_error_bars([mean]), elinewidth=0.8, **look)
            if reference:
                axes.hlines(row, mean.value, best, color=look["color"], linewidth=4, alpha=0.2)
        lines = {}
        if reference:
            lines[reference.entry.name] = axes.axvline(best, **REFERENCE_LOOK)
        if not np.isnan(ranking.bound):
            lines["proved bound"] = axes.axvline(ranking.bound, color=style.ORANGE, linestyle=":")
        if lines:
            legend_above(axes, list(lines.values()), list(lines))
        axes.set_xlabel("mean reward")
        return style.rendered(axes.figure, "svg")


def helped_or_harmed(ranking: CellRanking) -> bytes:
    standings, keys = ranking.finished, gain_keys(ranking.task)
    with _rows(standings, 0.14 + 0.08 * len(keys)) as axes:
        handles, thickness = [], 0.8 / len(keys)
        for group, key in enumerate(keys.values()):
            found = [estimate(standing.tally.scores[key]) for standing in standings]
            rows = np.arange(len(found)) - 0.4 + (group + 0.5) * thickness
            look = {"color": style.line(group)["color"], "error_kw": {"elinewidth": 0.6}}
            handles.append(axes.barh(rows, [gain.value for gain in found], thickness, xerr=_error_bars(found), **look))
        axes.axvline(0, color=style.BLACK, linewidth=0.8)
        legend_above(axes, handles, list(keys))
        axes.set_xlabel("gain in mean true score\n(below 0: harmed)")
        return style.rendered(axes.figure, "svg")


def risk_curve(scenario: Scenario, solution: Solution) -> bytes:
    with style.new_figure(WIDTH, 3.5) as figure:
        draw_risk(figure.subplots(), scenario, solution)
        figure.legend(loc="outside lower center", ncols=2)
        return style.rendered(figure, "svg")


def sweep_plot(rankings: Sequence[CellRanking], looks: Looks, parameter: str, key: str, label: str) -> bytes:
    """Draws a score against one swept value, for cells that differ in nothing else."""
    values = [ranking.cell.parameters[parameter] for ranking in rankings]
    numeric = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
    positions = np.array(values, dtype=float) if numeric else np.arange(len(values))
    names = list(dict.fromkeys(entry.name for ranking in rankings for entry in ranking.cell.listed))

    def draw(axes: Any, index: int, look: dict[str, Any]) -> Any:
        found = [
            (positions[cell], standing.estimates[key].value, standing.estimates[key].low, standing.estimates[key].high)
            for cell in np.argsort(positions)
            for standing in rankings[cell].standings
            if standing.name == names[index]
        ]
        across, mean, low, high = np.transpose(found)
        axes.fill_between(across, low, high, color=look["color"], alpha=0.18, linewidth=0)
        return axes.plot(across, mean, linewidth=1.2, **look)[0]

    with _panels(names, looks, draw) as figure:
        axes = figure.axes[-1]
        if not numeric:
            axes.set_xticks(positions, [style.short(str(value), 14) for value in values])
        elif positions.min() > 0 and positions.max() >= 30 * positions.min():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
            axes.xaxis.set_minor_formatter(lambda value, _: "")
        return _labelled(figure, style.short(parameter, 50), label)
