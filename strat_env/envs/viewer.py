"""Draws an episode of a threshold environment."""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.canvas import Canvas, widen
from strat_env.envs.readout import Readout
from strat_env.envs.threshold_worlds import ThresholdWorlds
from strat_env.model.fico import is_fico

_GROUP_COLOURS = ("#000000", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999")
_LONGEST_NAME = 18


def viewer_for(worlds: ThresholdWorlds, readout: Readout, row: int) -> "Viewer":
    """Returns the viewer that suits one environment of a batch."""
    return (LongRunViewer if worlds.source.example.game.has_dynamics else Viewer)(worlds, readout, row)


class Viewer(Canvas):
    """Draws the base and the reported scores of one environment of a batch, and its risk so far."""

    def __init__(self, worlds: ThresholdWorlds, readout: Readout, row: int) -> None:
        super().__init__()
        self._worlds, self._readout, self._row = worlds, readout, row
        self._edges = worlds.source.example.sign * worlds.axis.edges

    def start(self) -> None:
        self._info: dict[str, float] = {}
        self._optimal_risks: list[float] = []
        self._risks = []

    def record(self) -> None:
        readout = self._readout
        self._info = dict(zip(readout.keys, readout.info[self._row].tolist(), strict=True))
        self._risks.append(self._info["risk"])
        self._optimal_risks.append(self._worlds.source.optimal_risks.item(self._row))

    def _draw_scores(self, axes: Any) -> list[float]:
        worlds, scenario = self._worlds, self._worlds.source.scenario(self._row)
        base = np.diff(scenario.game.population.below(worlds.axis.edges), axis=0).T
        seen, cells = worlds.view(self._readout.shown[self._row]), worlds.axis.bins + 2
        reported, unlabelled = (
            seen.shares.reshape(-1, 2, cells).sum(axis=0),
            seen.unlabelled.reshape(-1, cells).sum(axis=0),
        )
        if unlabelled.any():
            axes.stairs(unlabelled[1:-1], self._edges, fill=True, alpha=0.35, color="grey", label="no label shown")
        for label in (0, 1):
            self._draw_label(axes, self._edges, base[label], reported[label, 1:-1], label)
        by_group = [value for key, value in self._info.items() if key.startswith("threshold/")]
        for at, threshold in enumerate(by_group or [self._info["threshold"]] if self._info else []):
            axes.axvline(threshold, color=_colour(at), linewidth=1, label=None if at else "threshold")
        if is_fico(scenario):
            axes.set_title("Real FICO scores, assumed behaviour", fontsize=9)
        return self._optimal_risks


class LongRunViewer(Viewer):
    """Also draws each group's true scores: now against the start, and their mean over the rounds."""

    size = (8, 6.0)

    def __init__(self, worlds: ThresholdWorlds, readout: Readout, row: int) -> None:
        super().__init__(worlds, readout, row)
        self._names = worlds.source.example.game.group_names

    def start(self) -> None:
        super().start()
        self._first = self._true_cdf()
        self._history: list[list[float]] = []

    def record(self) -> None:
        super().record()
        scores = [f"mean_score/{name}" for name in self._names] or ["mean_score"]
        self._history.append([self._info[key] for key in ("profit", *scores)])

    def _true_cdf(self) -> Array:
        """Returns running sums, since a pile at the end of the range would flatten a histogram."""
        cdf = self._worlds.source.true_shares(self._row).cumsum(axis=1)
        return cdf / cdf[:, -1:]

    def _draw(self, figure: Any) -> None:
        (reports, profits), (true, means) = figure.subplots(2, 2, width_ratios=[3, 2])
        figure.subplots_adjust(left=0.1, right=0.98, bottom=0.09, top=0.94, wspace=0.3, hspace=0.3)
        self._draw_scores(reports)
        history = np.reshape(self._history, (-1, len(self._first) + 1))
        rounds = np.arange(1, len(history) + 1)
        profits.plot(rounds, history[:, 0], ".-", color="black", markersize=3)
        for at, (first, now) in enumerate(zip(self._first, self._true_cdf(), strict=True)):
            name = self._names[at][:_LONGEST_NAME].replace("$", r"\$") if self._names else "everybody"
            true.stairs(first, self._edges, color=_colour(at), linestyle=":", linewidth=0.8, baseline=None)
            label = f" {name}" if at < len(_GROUP_COLOURS) else None
            true.stairs(now, self._edges, color=_colour(at), label=label, baseline=None)
            means.plot(rounds, history[:, at + 1], color=_colour(at))
        reports.set(xlabel="reported score", ylabel="share of agents")
        true.set(xlabel="true score (dotted: at the start)", ylabel="share of the group up to it")
        for axes, name in ((profits, "profit"), (means, "mean true score")):
            axes.set(xlabel="round", ylabel=name, xlim=(0, max(len(rounds), 10)))
            widen(axes)
        for axes in (reports, true):
            axes.legend(fontsize=7)


def _colour(group: int) -> str:
    return _GROUP_COLOURS[min(group, len(_GROUP_COLOURS) - 1)]
