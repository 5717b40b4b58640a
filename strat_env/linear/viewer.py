"""Draws an episode of Linear-v0."""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.canvas import Canvas
from strat_env.linear.problem import LinearProblem


class LinearViewer(Canvas):
    def start(self) -> None:
        self._rule: Array | None = None
        self._risks = []

    def record(self, rule: Array, risk: float) -> None:
        self._rule = rule
        self._risks.append(risk)

    def _draw_scores(self, axes: Any, subject: LinearProblem) -> float:
        """The scores of a sample of its own, once everyone has answered the last rule."""
        rng, rule = np.random.default_rng(0), self._rule
        features, labels = subject.rows.sample(5000, rng)
        if rule is not None:
            leverage = float(subject.mobility.leverage(rule))
            base = features @ rule[:-1] + rule[-1]
            reported = base + leverage * subject.behaviour.draw_moves(base, leverage, rng)
            step = max(np.ptp(np.percentile(base, [0.5, 99.5])) / 50, 1e-3)
            edges = step * (np.round(np.median(base) / step) + np.arange(-32, 33))
            for label in (0, 1):
                shares = [np.histogram(scores[labels == label], edges)[0] / len(labels) for scores in (base, reported)]
                self._draw_label(axes, edges, shares[0], shares[1], label)
            axes.axvline(0, color="black", linewidth=1, label="boundary")
        return subject.reference.risk
