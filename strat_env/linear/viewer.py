"""Draws an episode with a linear rule."""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.canvas import Canvas, widen
from strat_env.envs.readout import Readout
from strat_env.linear.population import Agents
from strat_env.linear.sampling import respond
from strat_env.linear.worlds import LinearWorlds

_AGENTS = 10_000
# For each objective, the key of info that is drawn, and the sign that turns a reward into it.
_DRAWN = {"error": ("risk", -1), "profit": ("profit", 1), "logistic": ("logistic_loss", -1)}


class LinearViewer(Canvas):
    """Draws one environment of a batch. It shows the truth, hidden labels too, so it is not for a learner's eyes."""

    size = (11, 3.2)

    def __init__(self, worlds: LinearWorlds, readout: Readout, row: int) -> None:
        super().__init__()
        self._worlds, self._readout, self._row = worlds, readout, row
        self._key, self._sign = _DRAWN[worlds.settings.objective]

    def start(self) -> None:
        self._risks = []

    def record(self) -> None:
        self._risks.append(self._readout.info[self._row, self._readout.keys.index(self._key)])

    def _draw(self, figure: Any) -> None:
        scores, weights, history = figure.subplots(1, 3, width_ratios=[3, 2.5, 2])
        figure.subplots_adjust(left=0.07, right=0.98, bottom=0.24, top=0.92, wspace=0.32)
        best = self._worlds.problems[self._row].best(self._worlds.settings.objective)
        if self._risks:
            self._draw_agents(scores)
            self._draw_weights(weights, best.rule)
        scores.set(xlabel="score", ylabel="share of agents")
        self._draw_history(history, self._sign * best.reward)
        history.set(ylabel=self._key.replace("_", " "))
        widen(history)

    def _draw_agents(self, axes: Any) -> None:
        """Draws the scores of a sample of its own, before and after its moves."""
        problem, deployed = self._worlds.problems[self._row], self._worlds.deployed[self._row]
        agents, stream = Agents.empty(_AGENTS, len(problem.columns)), np.zeros(1, np.uint64)

        def scores_and_labels() -> tuple[Array, Array]:
            return deployed.rule[:-1] @ agents.features + deployed.rule[-1], agents.indices >= 0

        problem.sampled.draw(stream, agents)
        before = scores_and_labels()
        respond(deployed, problem.shares, stream, agents)
        if problem.own:
            problem.own.respond(deployed, agents, np.random.default_rng(0))
        after = scores_and_labels()
        low, high = np.percentile(np.append(before[0], after[0]), [0.5, 99.5])
        step = max((high - low) / 50, 1e-3)
        edges = step * (np.floor(low / step) + np.arange(-3, 56))
        for label in (0, 1):
            base, reported = (np.histogram(own[labels == label], edges)[0] / _AGENTS for own, labels in (before, after))
            self._draw_label(axes, edges, base, reported, label)
        axes.axvline(0, color="black", linewidth=1, label="boundary")
        axes.legend(fontsize=7)

    def _draw_weights(self, axes: Any, best: Array) -> None:
        """Draws the weights in force beside the best rule's, each scaled to a length of 1."""
        names, rule = self._worlds.problems[self._row].columns, self._worlds.deployed[self._row].rule
        own, best = (weights / (np.linalg.norm(weights) or 1) for weights in (rule[:-1], best[:-1]))
        axes.bar(range(len(names)), own, color="silver", label="deployed")
        axes.plot(best, "D", color="black", markersize=3, label="best fixed")
        if len(names) <= 16:
            axes.set_xticks(range(len(names)), names, rotation=60, ha="right", fontsize=7, parse_math=False)
        axes.axhline(0, color="black", linewidth=0.5)
        axes.set(ylabel="weight")
        axes.legend(fontsize=7)
