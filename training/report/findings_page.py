"""Findings on one self-contained page, for a committee to read and print."""

import strat_env
from strat_env.findings import Findings, as_sentence
from strat_env.training.report.pages import render, svg_address


def findings_page(findings: Findings, source: str, command: str = "") -> str:
    """Returns the HTML. `source` names the table or the scenario, and `command` repeats the run."""
    return render(
        "findings.html.jinja",
        findings=findings,
        title=findings.headline.removesuffix("."),
        warnings=[as_sentence(text) for text in findings.warnings],
        address=svg_address,
        source=source,
        command=command,
        version=strat_env.__version__,
    )
