"""Draws an episode. Until it is asked for a picture it only takes notes, and matplotlib stays unloaded."""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.observation import ObservationView
from strat_env.envs.sources import Source
from strat_env.model.fico import is_fico

LABEL_COLOURS = ("#D55E00", "#0072B2")


class Viewer:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._window: Any = None
        self.start(np.empty(0))

    def start(self, observation: Array) -> None:
        self._observation = observation.copy()
        self._threshold: float | None = None
        self._risks: list[float] = []

    def record(self, observation: Array, threshold: float, risk: float) -> None:
        self._observation, self._threshold = observation.copy(), threshold
        self._risks.append(risk)

    def picture(self, row: int) -> Array:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 3.2), dpi=100)
        canvas = FigureCanvasAgg(figure)
        self._draw(figure, row)
        canvas.draw()
        return np.array(canvas.buffer_rgba())[..., :3].copy()

    def show(self, row: int) -> None:
        from matplotlib import pyplot

        self._window = self._window or pyplot.figure("strat-env", figsize=(8, 3.2))
        self._window.clear()
        self._draw(self._window, row)
        if self._window.canvas.required_interactive_framework:
            pyplot.pause(0.05)
        else:
            self._window.canvas.draw()

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window)
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}

    def _draw(self, figure: Any, row: int) -> None:
        source = self._source
        scores, risks = figure.subplots(1, 2, width_ratios=[3, 2])
        figure.subplots_adjust(left=0.08, right=0.98, bottom=0.16, top=0.88, wspace=0.28)
        edges = source.sign * source.axis.edges
        base = np.diff(source.kernel.base(np.array([row]))[0])
        reported = ObservationView.of(self._observation).shares
        for label, colour in enumerate(LABEL_COLOURS):
            scores.stairs(reported[label, 1:-1], edges, fill=True, alpha=0.45, color=colour, label=f"label {label}, reported")
            scores.stairs(base[label, 1:-1], edges, color=colour, label=f"label {label}, base")
        if self._threshold is not None:
            scores.axvline(self._threshold, color="black", linewidth=1, label="threshold")
        scores.set(xlabel="score", ylabel="share of agents")
        scores.legend(fontsize=7)
        if is_fico(source.scenario(row)):
            scores.set_title("Real FICO scores, assumed behaviour", fontsize=9)
        risks.plot(np.arange(1, len(self._risks) + 1), self._risks, ".-", color="black", markersize=3)
        risks.axhline(source.optimal_risk[row], color="grey", linestyle="--", label="best fixed threshold")
        risks.set(xlabel="round", ylabel="risk", xlim=(0, max(len(self._risks), 10)))
        risks.legend(fontsize=7)
