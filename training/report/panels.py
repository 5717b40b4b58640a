"""Each learner's own panels. All the learners of a cell get the same panels on the same axes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from strat_env.agents.tasks import Backdrop
from strat_env.decision.solver import Solution
from strat_env.training.report import style
from strat_env.training.report.fates import gain_keys
from strat_env.training.report.plots import REFERENCE_LOOK, WIDTH, Looks, band, legend_above
from strat_env.training.report.solution_plots import mark_stable
from strat_env.training.report.world_plot import draw_population
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.scoring import EARNED, SCORE_GAIN
from strat_env.training.results.tally import Tally

_QUIET_REFERENCE = REFERENCE_LOOK | {"color": style.GREY, "linewidth": 0.7}


def _limits(values: Iterable[Any], least_margin: float) -> tuple[float, float]:
    every = np.concatenate([np.ravel(part) for part in values])
    low, high = np.nanmin(every), np.nanmax(every)
    margin = max(0.05 * (high - low), least_margin)
    return low - margin, high + margin


class LearnerPanels:
    """Draws one figure for each learner of a ranking, with a row for each thing that all of them have."""

    def __init__(self, ranking: CellRanking, looks: Looks, backdrop: Backdrop, solution: Solution | None) -> None:
        self._looks = looks
        self._task, self._backdrop, self._reference = ranking.task, backdrop, ranking.scored_against
        # Where a reference has played, it is the line to beat, and not the solver's optimum.
        self._solution = solution if ranking.shortfall_is_regret and not self._reference else None
        self._has_optimum = ranking.shortfall_is_regret
        self._outcome = "risk" if ranking.rewards_low_risk else EARNED
        tallies = [standing.tally for standing in ranking.finished]
        self._tallies = [*tallies, self._reference] if self._reference else tallies
        rows: dict[str, tuple[Callable[[Any, Tally], None], bool]] = {
            f"its {self._task.decision_label}": (self._decisions, all(tally.paths for tally in tallies)),
            f"its mean {'risk' if ranking.rewards_low_risk else 'reward'}": (self._outcomes, True),
            "the gain in true scores": (self._scores, all(tally.has(SCORE_GAIN) for tally in tallies)),
            "the reports in the first episode": (
                self._reports,
                backdrop.edges is not None
                and all(tally.first and len(tally.first.histogram_rounds) > 1 for tally in tallies),
            ),
        }
        self._rows = {name: draw for name, (draw, has_data) in rows.items() if has_data}

    @property
    def caption(self) -> str:
        return f"By round: {', '.join(self._rows)}. Bands are 95%."

    def of(self, tally: Tally) -> bytes:
        with style.new_figure(WIDTH, 0.5 + 1.6 * len(self._rows)) as figure:
            every = figure.subplots(len(self._rows), sharex=True, squeeze=False)[:, 0]
            for axes, draw in zip(every, self._rows.values(), strict=True):
                draw(axes, tally)
            every[-1].set(xlabel="round", xlim=(0, self._task.horizon + 1))
            return style.rendered(figure, "svg")

    def _shown_paths(self, tally: Tally, key: str) -> list[Any]:
        """Returns the first episode's path alone if the others are of other worlds, and would only blur it."""
        return tally.paths[key][: 1 if self._backdrop.varies else None]

    def _decisions(self, axes: Any, tally: Tally) -> None:
        keys, rounds, lines = self._task.decision_keys, tally.rounds + 1, {}
        for group, key in enumerate(keys):
            colour = (style.line(group) if len(keys) > 1 else self._looks[tally.entry.name])["color"]
            first, *others = self._shown_paths(tally, key)
            for path in others:
                axes.plot(rounds, path, color=colour, alpha=0.18, linewidth=0.7)
            name = key.partition("/")[2] or "first episode"
            lines[name] = axes.plot(rounds, first, color=colour, linewidth=1.3, zorder=3)[0]
            if self._reference:
                look = REFERENCE_LOOK | {"color": colour} if len(keys) > 1 else _QUIET_REFERENCE
                (line,) = axes.plot(rounds, self._reference.paths[key][0], **look)
                lines.setdefault(self._reference.entry.name, line)
        values = [path for tally in self._tallies for key in keys for path in self._shown_paths(tally, key)]
        if solution := self._solution:
            lines["optimum"] = axes.axhline(solution.optimal_threshold, **REFERENCE_LOOK)
            lone = [start for start, end in solution.stable or [] if start == end and not solution.grid_step]
            values += [solution.optimal_threshold, lone]
            mark_stable(axes, solution, horizontal=True)
            lines |= {name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
        edges = self._backdrop.edges
        axes.set(ylabel=self._task.decision_label, ylim=_limits(values, 0.01 if edges is None else np.ptp(edges) / 50))
        legend_above(axes, list(lines.values()), list(lines), 3)

    def _extents(self, keys: Iterable[str]) -> list[Any]:
        curves = [tally.curve(key) for tally in self._tallies for key in keys]
        return [mean + way * half for mean, half in curves for way in (-1, 1)]

    def _outcomes(self, axes: Any, tally: Tally) -> None:
        key, values = self._outcome, self._extents([self._outcome])
        band(axes, tally, key, {"color": self._looks[tally.entry.name]["color"], "zorder": 3})
        if self._reference:
            axes.plot(tally.rounds + 1, self._reference.curve(key)[0], **_QUIET_REFERENCE)
        elif self._has_optimum:
            values.append(tally.curve(key)[0] + (-1 if key == "risk" else 1) * tally.curve("regret")[0])
            axes.plot(tally.rounds + 1, values[-1], **REFERENCE_LOOK)
        axes.set(ylabel="risk" if key == "risk" else "reward", ylim=_limits(values, 0.002))
        axes.ticklabel_format(useOffset=False)

    def _scores(self, axes: Any, tally: Tally) -> None:
        keys = gain_keys(self._task)
        handles = [band(axes, tally, key, style.line(group)) for group, key in enumerate(keys.values())]
        axes.axhline(0, color=style.BLACK, linewidth=0.6)
        axes.set(ylabel="gain in true score", ylim=_limits([0, *self._extents(keys.values())], 1e-6))
        if len(keys) > 1:
            legend_above(axes, handles, list(keys))

    def _reports(self, axes: Any, tally: Tally) -> None:
        first, edges = tally.first, self._backdrop.edges
        assert first is not None and edges is not None
        most = max(tally.first.histograms[:, 1:-1].max() for tally in self._tallies if tally.first)
        image = draw_population(axes, first.histograms[:, 1:-1], first.histogram_rounds, edges, most)
        axes.set_ylabel("reported score")
        axes.figure.colorbar(image, ax=axes, label="share of agents")
