"""`strat-env solve`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from strat_env import checks
from strat_env.agents.protocol import LINEAR, THRESHOLD
from strat_env.agents.tasks import Task
from strat_env.decision import Evidence, Terms, choose, evidence_of
from strat_env.decision.cautions import warn_of
from strat_env.decision.solver import solve
from strat_env.findings import Findings, Section, as_sentence, with_warnings
from strat_env.model.loss import Loss
from strat_env.model.scenario import Scenario
from strat_env.model.table import TablePopulation
from strat_env.planning.levels import warn_of_rounding
from strat_env.planning.schedules import evaluate_schedule, policies_of
from strat_env.theory.diagnostics import diagnose
from strat_env.training.cli.cutoff_findings import SolvedCutoff
from strat_env.training.cli.decision_flags import DecisionFlags
from strat_env.training.cli.linear_findings import linear_findings
from strat_env.training.cli.long_run_findings import SolvedLongRun
from strat_env.training.cli.narration import print_findings
from strat_env.training.cli.options import command_line, require_writable, with_flags
from strat_env.training.cli.scenario_flags import ScenarioFlags
from strat_env.training.plan.tasks import task_of
from strat_env.training.report import style
from strat_env.training.report.findings_page import findings_page
from strat_env.training.report.solution_plots import solution_plot
from strat_env.training.store import outputs

# Settings of an environment that a single cut-off, judged by its risk, knows nothing of.
_LEFT_OUT = {
    "change_rate": "The scenario may change during an episode. These figures are for the first one.",
    "per_group": "These figures are for one threshold for all groups. One for each can do better.",
    "burden_weight": "The risk here leaves out burden_weight: to limit the burden, use --max-burden.",
}
_UNDER_LAG = (
    "These are figures for a threshold that is held until all have adapted. Under lag, moving it can do better."
)
_DRAWN = "The scenario is drawn anew each episode. This is the one of seed {}."
_OF_A_CUTOFF = ("current", "min_acceptance", "max_acceptance", "max_burden", "plot", "diagnose")


@dataclass(frozen=True)
class SolveFlags(DecisionFlags, ScenarioFlags):
    """Who the agents are, what the cut-off has to meet, and what to draw."""

    max_burden: Annotated[float | None, typer.Option(help="Keep the burden on label 1 within this cap.")] = None
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it, as .png, .svg or .pdf.")] = None
    diagnose: Annotated[bool, typer.Option("--diagnose", help="Check the theory's assumptions.")] = False
    seed: Annotated[int, typer.Option(help="For a scenario that is drawn: the episode to solve.")] = 0

    @property
    def terms(self) -> Terms:
        return replace(super().terms, max_burden=self.max_burden)

    @property
    def amount_columns(self) -> dict[str, str]:
        return self.money_columns

    def loss_of(self, table: TablePopulation, edits: dict[str, Any]) -> Loss:
        return super().loss_of(table, edits) if self.gain is None else self.weights(table.records)

    def evidence(self, scenario: Scenario) -> Evidence:
        spans = {"reach": self.span("reach"), "sigma": self.span("sigma"), "shares": self.shares}
        ranges = {name: span for name, span in spans.items() if span} if self.has_ranges else {}
        # A default range is for grids and bins. It does not bind the decision, as the user's own does.
        is_free = self.data is not None and self.thresholds is None and "thresholds" not in self.edits
        evidence = evidence_of(scenario, *self.constants, ranges, anywhere=is_free)
        if self.gain is not None and not evidence.in_money:
            raise ValueError("--gain and --loss as columns do not go with --set on the scenario: use its flags")
        return evidence


@with_flags(SolveFlags)
def solve_command(
    context: typer.Context,
    flags: SolveFlags,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page for a committee.")] = None,
) -> None:
    """Recommend a cut-off, and say how sure it is, who pays, and whether retraining settles.

    With dynamics, give the myopic, best fixed and planned policies instead.
    """
    for path in (flags.plot, report):
        require_writable(path, is_folder=False)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes a web page, so its name must end in .html, and {report} does not")
    checks.count("--seed", flags.seed, at_least=0)
    if flags.plot:
        style.format_of(flags.plot)
    findings = with_warnings(partial(_findings, flags, flags.terms))
    if report:
        source = Path(flags.data or flags.scenario or flags.env or "the given scenario").name
        command = command_line(context).removesuffix(" --out FOLDER")
        outputs.write_file(report, findings_page(findings, source, command))
    print_findings(findings, as_json)


def _findings(flags: SolveFlags, terms: Terms) -> Findings:
    ids, keywords = flags.resolve(None, ranges=True)
    if len(ids) > 1:
        raise ValueError(f"solve takes one environment, not {len(ids)}")
    task = task_of(ids[0], keywords)
    if task.kind == LINEAR:
        return _linear_rule(flags, task)
    if task.kind != THRESHOLD:
        raise ValueError(f"{task.id} is not built on one of strat-env's environments, so it has no scenario to solve")
    scenario, remarks = task.scenario, []
    if scenario is None:
        task.inner.reset(seed=flags.seed)
        scenario = task.inner.scenario
        remarks.append(_DRAWN.format(flags.seed))
    if scenario.game.has_dynamics:
        findings = _long_run(flags, task, terms, remarks)
    else:
        findings = _single_cutoff(flags, task, scenario, terms, remarks)
    if not flags.diagnose:
        return findings
    diagnostics = diagnose(scenario)
    section = Section("The theory's assumptions", [as_sentence(f"{check}.") for check in diagnostics], technical=True)
    return findings.extended(sections=[section], data={"diagnostics": list(map(asdict, diagnostics))})


def _linear_rule(flags: SolveFlags, task: Task) -> Findings:
    flags.refuse(_OF_A_CUTOFF, "is not for linear rules")
    if "problem" in task.keywords:  # making the environment would tabulate it for nothing
        return linear_findings(task.keywords["problem"], *flags.amounts)
    task.inner.reset(seed=flags.seed)
    return linear_findings(task.inner.problem, *flags.amounts).extended(assumptions=[_DRAWN.format(flags.seed)])


def _single_cutoff(flags: SolveFlags, task: Task, scenario: Scenario, terms: Terms, remarks: list[str]) -> Findings:
    settings = task.keywords if task.is_ours else task.settings
    if settings["adaptation_rate"] < 1:
        remarks = [*remarks, _UNDER_LAG]
    evidence = flags.evidence(scenario)
    solved = SolvedCutoff(evidence, solve(evidence.scenario), choose(evidence, terms))
    _write(flags, task, evidence.scenario, partial(solution_plot, evidence, solved.solution, solved.decision))
    left_out = [text for name, text in _LEFT_OUT.items() if settings[name]]
    return solved.findings(flags.score or "the score", [*remarks, *left_out])


def _long_run(flags: SolveFlags, task: Task, terms: Terms, remarks: list[str]) -> Findings:
    if terms.limits or flags.has_ranges or flags.money_columns:
        raise ValueError(
            "a quota, --max-burden, a range for the behaviour and --gain or --loss as a column are for a single "
            "cut-off on people who do not change, and this scenario has dynamics: leave out one or the other"
        )
    changes = {}
    if flags.gain is not None:
        if task.scenario is None:
            raise ValueError("--gain and --loss need a fixed scenario, and this one is drawn anew each episode")
        changes["scenario"] = replace(task.scenario, loss=flags.weights())
    env: Any = task.make(**changes).unwrapped
    env.reset(seed=flags.seed)
    warn_of(env.scenario)
    warn_of_rounding(env.scenario, env.settings.bins)
    policies = policies_of(env)
    if terms.current is not None:
        policies["current"] = evaluate_schedule(env, np.full(env.settings.horizon, terms.current))
    solved = SolvedLongRun(env, policies)
    _write(flags, task, env.scenario, solved.plot)
    return solved.findings(remarks)


def _write(flags: SolveFlags, task: Task, scenario: Scenario, plot: Callable[[str], bytes]) -> None:
    """Writes the scenario and the plot, if the flags ask for them. `plot` takes the picture's format."""
    flags.save(None if task.scenario is None else scenario)
    if flags.plot:
        outputs.write_file(flags.plot, plot(style.format_of(flags.plot)))
