"""Schedules side by side: their thresholds, what they earn, and what they do to each group's true scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from strat_env.arrays import Array
from strat_env.model.fico import is_fico
from strat_env.model.scenario import Scenario
from strat_env.planning.schedules import Schedule, score_changes
from strat_env.training.report import style
from strat_env.training.report.solution_plots import FICO_CAPTION

# More lines than this cannot be told apart, so only the largest groups are drawn.
_MOST_GROUPS = 12


def schedules_plot(
    schedules: Mapping[str, Schedule], scenario: Scenario, file_format: str, reward: str = "reward"
) -> bytes:
    """Draws a column for each schedule, all on the same axes. `reward` says what the rewards are."""
    # The schedules say which groups are told apart, since hidden segments are groups of the scenario alone.
    of_scenario = {cohort.name: cohort.share for cohort in scenario.game.cohorts}
    groups = [name for name in score_changes(next(iter(schedules.values()))) if name in of_scenario]
    shares = {name: of_scenario[name] for name in groups} or {"everyone": 1.0}
    largest = sorted(shares, key=lambda name: -shares[name])[:_MOST_GROUPS]
    looks = {name: style.line(at) | {"marker": ""} for at, name in enumerate(sorted(largest, key=list(shares).index))}
    with style.new_figure(0.8 + 2.7 * len(schedules), 6.2) as figure:
        grid = figure.subplots(3, len(schedules), sharex=True, sharey="row", squeeze=False)
        for (thresholds, rewards, scores), (name, schedule) in zip(grid.T, schedules.items(), strict=True):
            thresholds.set_title(f"{name.replace('_', ' ')}\nmean {reward} {schedule.mean_reward:.4f}")
            if schedule.thresholds.ndim > 1:
                _by_group(thresholds, dict(zip(shares, schedule.thresholds.T, strict=True)), looks)
            else:
                _by_round(thresholds, schedule.thresholds, color=style.BLACK)
            _by_round(rewards, schedule.rewards, color=style.BLACK)
            scores.axhline(0, color=style.GREY, linewidth=0.6)
            # So that rounding error does not fill the axis where nobody changes.
            scores.update_datalim([(1, way * scenario.game.width / 1000) for way in (-1, 1)])
            lines = _by_group(scores, score_changes(schedule), looks)
            scores.set_xlabel("round")
        grid[0, 0].xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        change = "change of\nmean true score" + ("\n(lower is better)" if scenario.lower_is_better else "")
        for axes, label in zip(grid[:, 0], ("threshold", reward, change), strict=True):
            axes.set_ylabel(label)
            axes.ticklabel_format(axis="y", useOffset=False)
        if groups:
            title = f"The {len(looks)} largest of {len(shares)} groups" if len(looks) < len(shares) else None
            figure.legend(lines, list(map(style.short, looks)), loc="outside lower center", ncols=4, title=title)
        if is_fico(scenario):
            figure.suptitle(FICO_CAPTION, fontsize="medium")
        return style.rendered(figure, file_format)


def _by_round(axes: Any, values: Array, **look: Any) -> Any:
    """Draws each value as held for its round, so that even a single round shows."""
    ends = np.arange(len(values) + 1) + 0.5
    return axes.plot(ends, np.append(values, values[-1]), drawstyle="steps-post", linewidth=1.1, **look)[0]


def _by_group(axes: Any, values: Mapping[str, Array], looks: Mapping[str, Any]) -> list[Any]:
    return [_by_round(axes, values[name], **look) for name, look in looks.items()]
