"""One world in detail, so that a person can see why a learner fell short of the plan there."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.colors import PowerNorm

from strat_env.agents.tasks import Task
from strat_env.arrays import Array
from strat_env.decision.solver import solve
from strat_env.training.report import style
from strat_env.training.report.pages import svg_address
from strat_env.training.report.plots import REFERENCE_LOOK, legend_above
from strat_env.training.results.tally import Tally, Trace

_WIDTH = 6.4
# Shades are scaled to this quantile of the shares, so that a heap at one score does not wash out the rest.
_DARKEST = 0.97
_HALO = [patheffects.withStroke(linewidth=2.8, foreground="white")]


def worst_world(tally: Tally, look: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns what a page shows of the episode in which the learner fell furthest short, if that is known."""
    if tally.worst is None:
        return None
    task, trace = tally.task, tally.worst
    earned, shortfall = trace.earned.mean(), trace.shortfall.mean()
    caption = (
        f"Its worst world, of seed {trace.seed}. It earned {earned:.4f} a round, and the reference "
        f"{earned + shortfall:.4f}."
    )
    source = svg_address(world_plot(task, trace, tally.entry.name, look["color"]))
    return {"source": source, "caption": caption, "mechanisms": task.mechanisms(trace.seed)}


def world_plot(task: Task, trace: Trace, name: str, colour: str) -> bytes:
    """Draws the population under the learner and under the reference, with their decisions, and then their rewards."""
    backdrop, planned = task.backdrop(trace.seed), trace.reference_decisions
    if planned is None and backdrop.scenario and backdrop.solved:
        planned = np.full_like(trace.decisions, solve(backdrop.scenario).optimal_threshold)
    schedules = [decisions for decisions in (trace.decisions, planned) if decisions is not None]
    shown = [] if backdrop.edges is None else [task.populations(trace.seed, own) for own in schedules]
    populations = [population for population in shown if population]
    rounds = np.arange(1, len(trace.earned) + 1)
    looks = [{"color": colour, "linewidth": 1.5}, REFERENCE_LOOK]
    with style.new_figure(_WIDTH, 1.6 + 1.8 * len(populations)) as figure:
        heights = [1.4] * len(populations) + [1]
        *above, below = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        most = max((np.quantile(shares[shares > 1e-4], _DARKEST) for _, shares in populations), default=0)
        for axes, (scores, shares), who in zip(above, populations, ("the learner", "the reference"), strict=False):
            draw_population(axes, shares, rounds, backdrop.edges, most)
            axes.set_ylabel(f"{scores} under\n{who}")
            for decisions, look in zip(schedules, looks, strict=False):
                axes.plot(rounds, decisions, path_effects=_HALO, **look)
        rewards = trace.earned, trace.earned + trace.shortfall
        handles = [below.plot(rounds, own, **look)[0] for own, look in zip(rewards, looks, strict=True)]
        below.fill_between(rounds, *rewards, color=colour, alpha=0.15, linewidth=0)
        below.set(xlabel="round", ylabel="reward")
        legend_above(figure.axes[0], handles, [name, "the reference"])
        return style.rendered(figure, "svg")


def draw_population(axes: Any, shares: Array, rounds: Any, edges: Any, most: float) -> Any:
    """Shades shares of shape (rounds, bins), darker where there are more agents."""
    return axes.imshow(
        shares.T,
        origin="lower",
        aspect="auto",
        extent=(rounds[0] - 0.5, rounds[-1] + 0.5, edges[0], edges[-1]),
        cmap="Greys",
        norm=PowerNorm(0.6, vmin=0, vmax=1.5 * most),
        interpolation="none",
    )
