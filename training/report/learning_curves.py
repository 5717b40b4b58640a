"""The learning curves that a leaderboard keeps of its trained baselines."""

import math

from matplotlib.ticker import EngFormatter

from strat_env.training.report import style
from strat_env.training.report.colours import looks_of
from strat_env.training.results.board import Board

CAPTION = (
    "Each line is one training. Its rewards are of that training's own worlds, and not of the suite's, so compare the "
    "shapes of the lines and not their heights."
)
_COLUMNS = 2


def learning_curves(board: Board, file_format: str) -> bytes | None:
    """Draws a panel for each learner that has curves. It returns None if none has."""
    rows = [row for row in board.rows if row.learner.curves]
    if not rows:
        return None
    looks, height, width = looks_of(row.name for row in rows), math.ceil(len(rows) / _COLUMNS), min(len(rows), _COLUMNS)
    with style.new_figure(3.6 * width, 2.6 * height) as figure:
        for place, row in enumerate(rows, 1):
            axes = figure.add_subplot(height, width, place)
            for curve in row.learner.curves:
                axes.plot(curve.steps, curve.rewards, color=looks[row.name]["color"], linewidth=1, alpha=0.8)
            envs = {curve.env.rpartition("/")[2] for curve in row.learner.curves}
            where = "each task" if len(envs) > 2 else " and ".join(sorted(envs))
            axes.set(title=f"{style.short(row.name)},\non {where}", xlabel="training steps", ylabel="mean reward")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        return style.rendered(figure, file_format)
