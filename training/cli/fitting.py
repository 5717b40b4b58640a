"""`strat-env fit`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from strat_env.fitting.fit import NO_OWN_RESPONSE, RESAMPLES, fit
from strat_env.fitting.result import Fit
from strat_env.model.scenario_files import scenario_text
from strat_env.training.cli.decision_flags import DecisionFlags, flag_number
from strat_env.training.cli.narration import print_findings
from strat_env.training.cli.options import Quiet, command_line, require_writable, with_flags
from strat_env.training.cli.table_flags import TableFlags, column
from strat_env.training.report.findings_page import findings_page
from strat_env.training.report.fit_findings import fit_findings
from strat_env.training.store.outputs import OutputFolder

_SCENARIO, _REPORT = "scenario.toml", "report.html"
_AS_THEY_ARE = (
    *("score", "label", "lower_is_better", "period", "age", "matures_at", "unknown_outcomes", "experiment"),
    *("all_applicants", "max_burden", "resamples", "seed"),
)


@dataclass(frozen=True)
class FitFlags(DecisionFlags, TableFlags):
    cutoff: Annotated[
        str | None,
        typer.Option(metavar="VALUE|COLUMN", help="The cut-off that the rows faced. An empty cell means none."),
    ] = None
    also_cutoff: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE…", help="Other cut-offs or favourite values, whose surroundings are left out."),
    ] = None
    period: Annotated[str | None, column("Each row's date, or the label of its period. Advice is for the latest.")] = (
        None
    )
    age: Annotated[str | None, column("How old each loan is. It goes with --matures-at.")] = None
    matures_at: Annotated[float | None, typer.Option(metavar="N", help="The age from which an outcome is final.")] = (
        None
    )
    unknown_outcomes: Annotated[
        str | None, typer.Option(metavar="random|overridden", help="Why many of the accepted have no outcome.")
    ] = None
    experiment: Annotated[
        bool, typer.Option("--experiment", help="Those who were accepted below the cut-off were drawn at random.")
    ] = False
    all_applicants: Annotated[
        bool, typer.Option("--all-applicants", help="No declined applicant is missing, though it looks so.")
    ] = False
    max_burden: Annotated[float | None, typer.Option(help="Keep the burden on good risks within this cap.")] = None
    resamples: Annotated[int, typer.Option(help="How many refits give the intervals.")] = RESAMPLES
    seed: Annotated[int, typer.Option(help="For the refits.")] = 0

    def keywords(self, more_cutoffs: list[str]) -> dict[str, Any]:
        """Returns the flags as keywords of `fit`."""
        for name in ("data", "score", "cutoff"):
            if getattr(self, name) is None:
                raise ValueError(f"fit needs --data, --score and --cutoff, and --{name} is missing")
        if more_cutoffs and not self.also_cutoff:
            raise ValueError(f"{more_cutoffs[0]!r} follows no flag. Only --also-cutoff takes several values.")
        others = [_number_or_name(text) for text in [*(self.also_cutoff or ()), *more_cutoffs]]
        for other in others:
            if isinstance(other, str):
                raise ValueError(f"--also-cutoff takes numbers, with spaces between them, not {other!r}")
        terms = {name: value for name, value in asdict(self.terms).items() if getattr(self, name) is not None}
        stakes = self.given_weights | dict(zip(("gain", "loss"), self.amounts, strict=True))
        cutoffs = {"cutoff": _number_or_name(self.cutoff or ""), "also_cutoff": others}
        return terms | {name: getattr(self, name) for name in _AS_THEY_ARE} | cutoffs | self.table_options | stakes


def _number_or_name(text: str) -> float | str:
    try:
        return flag_number(text)
    except ValueError:
        return text


@with_flags(FitFlags)
def fit_command(
    flags: FitFlags,
    context: typer.Context,
    more_cutoffs: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="ALSO-CUTOFF")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help=f"Write {_SCENARIO} and {_REPORT} here.")] = None,
    quiet: Quiet = False,
    plugin: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
) -> None:
    """Read how people gamed an old cut-off from their scores, and recommend the next one."""
    if plugin:
        raise ValueError(NO_OWN_RESPONSE)
    keywords = flags.keywords(more_cutoffs or [])
    require_writable(out, is_folder=True)
    if out:
        OutputFolder(out).require_free([_REPORT, _SCENARIO] if flags.label else [_REPORT])
    result = fit(flags.data, progress=not quiet, **keywords)
    findings = fit_findings(result, flags.score or "")
    # Before anything is printed, because a reader such as `head` may close the pipe.
    written = []
    if out:
        written = _write(result, findings_page(findings, Path(flags.data or "").name, command_line(context)), out)
    print_findings(findings, as_json)
    if written and not as_json:
        print(f"\nWrote {' and '.join(map(str, written))}.")


def _write(result: Fit, page: str, out: Path) -> list[Path]:
    with OutputFolder(out) as folder:
        written = [folder.write(_REPORT, page)]
        if result.scenario is None:
            folder.remove(_SCENARIO)  # an earlier fit's would not belong to this report
            return written
        return [folder.write(_SCENARIO, scenario_text(result.scenario, out)), *written]
