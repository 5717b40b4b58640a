"""One self-contained page, from the ranking down to single seeds, and the same figures and tables as files."""

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from strat_env.agents.tasks import Backdrop
from strat_env.decision.solver import Solution, solve
from strat_env.training.report import fates, plots, tables
from strat_env.training.report.colours import looks_of
from strat_env.training.report.pages import render, svg_address
from strat_env.training.report.panels import LearnerPanels
from strat_env.training.report.plots import Looks
from strat_env.training.report.schedule_plots import schedules_plot
from strat_env.training.report.world_plot import worst_world
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.scoring import EARNED, SHORTFALL
from strat_env.training.results.tally import SHORTFALL_SO_FAR
from strat_env.training.store import folders
from strat_env.training.store.outputs import OutputFolder

# So that the page stays small. The CSV files have everything.
_DETAILED_CELLS, _SWEEP_PLOTS = 8, 24


class _Figures:
    """Writes each figure as a file, and gives it back as an address that holds it."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder = folder
        self.files: list[str] = []

    def add(self, name: str, caption: str, content: bytes) -> dict[str, str]:
        plain = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
        self.files.append(f"figures/{len(self.files) + 1:02}-{plain}.svg")
        self._folder.write(self.files[-1], content)
        return {"caption": caption, "source": svg_address(content)}


def write_report(rankings: Sequence[CellRanking], folder: OutputFolder, command: str) -> None:
    folder.write("summary.md", tables.as_markdown(rankings))
    folder.write("summary.tex", tables.as_latex(rankings))
    figures = _Figures(folder)
    looks = looks_of(standing.name for ranking in rankings for standing in ranking.standings)
    sweeps = [figures.add(*sweep) for sweep in islice(_sweeps(rankings, looks), _SWEEP_PLOTS)]
    cells = [_cell(ranking, looks, place < _DETAILED_CELLS, figures) for place, ranking in enumerate(rankings)]
    folder.remove_all("figures", but=figures.files)
    about = {"episodes": len(rankings[0].seeds), "command": command, "versions": folders.versions()}
    folder.write("report.html", render("report.html.jinja", cells=cells, sweeps=sweeps, looks=looks, **about))


def _sweeps(rankings: Sequence[CellRanking], looks: Looks) -> Iterator[tuple[str, str, bytes]]:
    """Yields, for each swept setting, a plot of each run of cells that differ in it alone."""
    for name in rankings[0].cell.parameters:
        lines: dict[str, list[CellRanking]] = {}
        for ranking in rankings:
            others = [f"{key} = {value}" for key, value in ranking.cell.parameters.items() if key != name]
            lines.setdefault(", ".join([ranking.task.id, *others]), []).append(ranking)
        for where, line in lines.items():
            key, label = EARNED, "mean reward"
            if all(ranking.all_have(SHORTFALL) for ranking in line):
                is_regret = all(ranking.shortfall_is_regret for ranking in line)
                key, label = SHORTFALL, "mean regret" if is_regret else "shortfall"
            if len(line) > 1:
                caption = f"{label.capitalize()} against {name}: {where}."
                yield f"sweep {name}", caption, plots.sweep_plot(line, looks, name, key, label)


def _cell(ranking: CellRanking, looks: Looks, detailed: bool, figures: _Figures) -> dict[str, Any]:
    task, finished = ranking.task, ranking.finished
    found = {"ranking": ranking, "table": tables.ranked(ranking), "detailed": detailed and bool(finished)}
    if not found["detailed"]:
        return found
    backdrop = task.backdrop(ranking.seeds[0])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # they are among the ranking's notes
        solution = solve(backdrop.scenario) if backdrop.scenario and backdrop.solved else None
    overview = [
        figures.add(f"{task.spec.name} {name}", caption, content)
        for name, caption, content in _overview(ranking, looks, backdrop, solution)
    ]
    panels = LearnerPanels(ranking, looks, backdrop, solution)
    learners = [
        {
            "name": standing.name,
            "in_brief": fates.in_brief(ranking, standing),
            "figure": figures.add(f"{task.spec.name} {standing.name}", panels.caption, panels.of(standing.tally)),
            "episodes": tables.episodes(ranking, standing),
            "total": standing.tally.scores[EARNED].size,
            "rule": tables.rule(standing),
            "world": worst_world(standing.tally, looks[standing.name]) if task.draws_worlds and standing.rank else None,
        }
        for standing in finished
    ]
    return found | {
        "overview": overview,
        "schedules": [figures.add(f"{task.spec.name} schedules", *plot) for plot in _schedules(ranking, backdrop)],
        "learners": learners,
        "pairs": tables.pairs(ranking),
        "groups": tables.groups(ranking),
    }


def _schedules(ranking: CellRanking, backdrop: Backdrop) -> Iterator[tuple[str, bytes]]:
    if backdrop.scenario and (schedules := ranking.task.schedules(ranking.seeds[0])):
        caption = (
            f"Three schedules that know {'the first episode’s' if backdrop.varies else 'the'} world. The myopic one "
            "earns the most in each round, whatever follows. The best fixed one holds one threshold. The planned one "
            "looks ahead. The last row shows what each does to people’s true scores."
        )
        yield caption, schedules_plot(schedules, backdrop.scenario, "svg")


def _overview(
    ranking: CellRanking, looks: Looks, backdrop: Backdrop, solution: Solution | None
) -> Iterator[tuple[str, str, bytes]]:
    """Yields the name, caption and content of each figure for which there are data."""
    finished, reference = ranking.finished, ranking.scored_against
    if reference or not ranking.rewards_low_risk:
        gap = f" The bar is the distance to {reference.entry.name}, on the same episodes." if reference else ""
        yield "reward", f"Mean reward, with 95% intervals.{gap}", plots.rewards(ranking, looks)
    if fates.changes_people(ranking):
        caption = "Who was helped or harmed: the mean true score in the last round against the base population's."
        yield "scores", caption, plots.helped_or_harmed(ranking)
    if reference:
        caption = f"Reward lost against {reference.entry.name}, summed over the rounds so far, with 95% bands."
        yield "shortfall", caption, plots.curves(finished, looks, SHORTFALL_SO_FAR, "reward lost so far")
    elif ranking.all_have(SHORTFALL):
        content = plots.curves(finished, looks, "regret", "regret (linear within ±0.001)", spans_magnitudes=True)
        yield "regret", "Regret by round, with 95% bands.", content
    else:
        yield "reward by round", "Reward by round, with 95% bands.", plots.curves(finished, looks, EARNED, "reward")
    if ranking.all_have("mean_risk") and ranking.all_have("mean_burden") and not fates.changes_people(ranking):
        fixed = backdrop.scenario if backdrop.solved and not backdrop.varies else None
        line = " Fixed thresholds lie on the grey line." if fixed else ""
        caption = f"Risk against burden, with 95% intervals.{line}"
        yield "burden", caption, plots.risk_against_burden(finished, looks, fixed)
    if backdrop.scenario and solution:
        whose = ", for the first episode's population" if backdrop.varies else ""
        caption = f"The true risk of each fixed threshold{whose}."
        yield "risk curve", caption, plots.risk_curve(backdrop.scenario, solution)
