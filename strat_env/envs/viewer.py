"""Draws an episode of a threshold environment."""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.canvas import Canvas
from strat_env.envs.observation import ObservationView
from strat_env.envs.sources import Source
from strat_env.model.fico import is_fico


class Viewer(Canvas):
    """Its subject is the environment's row in the source."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source

    def start(self, observation: Array) -> None:
        self._observation = observation.copy()
        self._threshold: float | None = None
        self._risks = []

    def record(self, observation: Array, threshold: float, risk: float) -> None:
        self._observation, self._threshold = observation.copy(), threshold
        self._risks.append(risk)

    def _draw_scores(self, axes: Any, subject: int) -> float:
        source = self._source
        base = np.diff(source.kernel.base(np.array([subject]))[0])
        reported = ObservationView.of(self._observation).shares
        for label in (0, 1):
            self._draw_label(axes, source.sign * source.axis.edges, base[label, 1:-1], reported[label, 1:-1], label)
        if self._threshold is not None:
            axes.axvline(self._threshold, color="black", linewidth=1, label="threshold")
        if is_fico(source.scenario(subject)):
            axes.set_title("Real FICO scores, assumed behaviour", fontsize=9)
        return float(source.optimal_risk[subject])
