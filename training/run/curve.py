"""The picture of a learning curve."""

import math

from strat_env.model.fico import is_fico
from strat_env.training.report import style
from strat_env.training.report.solution_plots import FICO_CAPTION
from strat_env.training.rl.recipe import Curve, Recipe


def curve_picture(curve: Curve, recipe: Recipe) -> bytes:
    """Returns a PNG of the regret where that is all that the reward is about, and otherwise of the reward."""
    task = recipe.environment
    by_regret = task.is_plain and task.reference is None and "mean_regret" in curve[-1]
    key, label = ("mean_regret", "true mean regret") if by_regret else ("mean_reward", "mean reward")
    title = f"{recipe.algorithm} on {task.id}"
    if task.scenario and is_fico(task.scenario):
        title += f"\n{FICO_CAPTION}"
    with style.new_figure(5.5, 3.4) as figure:
        axes = figure.subplots()
        axes.plot([point["steps"] for point in curve], [point.get(key, math.nan) for point in curve], **style.line(0))
        if by_regret:
            axes.axhline(0, color=style.GREY, linewidth=0.8)
        axes.set(xlabel="training steps", ylabel=f"{label}, without exploration", title=title)
        return style.rendered(figure, "png")
