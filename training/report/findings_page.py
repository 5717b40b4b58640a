"""Findings on one self-contained page, for a committee to read and print."""

import base64

import strat_env
from strat_env.findings import Findings, Plot, as_sentence
from strat_env.training.report.pages import render


def findings_page(findings: Findings, source: str, command: str = "") -> str:
    """Returns the HTML. `source` names the table or the scenario, and `command` repeats the run."""
    return render(
        "findings.html.jinja",
        findings=findings,
        title=findings.headline.removesuffix("."),
        warnings=[as_sentence(text) for text in findings.warnings],
        address=_address,
        source=source,
        command=command,
        version=strat_env.__version__,
    )


def _address(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plot.draw()).decode()
