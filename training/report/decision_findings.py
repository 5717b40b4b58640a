"""The findings that `solve` and `fit` share: a recommended cut-off, and what it comes to."""

from functools import partial

from strat_env.decision import Decision, wording
from strat_env.findings import Findings, Plot, Section
from strat_env.training.report.committee_plots import risk_plot

_CORRECTED = (
    "The table has the figures of the rows themselves. The risk, profit and gain at the top are corrected for having "
    "chosen the cut-off on those rows."
)


def decision_findings(decision: Decision, score: str, extrapolated_beyond: float | None = None) -> Findings:
    """`score` names the plot's axis, which is hatched past `extrapolated_beyond`."""
    headline, *summary = wording.headline(decision)
    risks = Plot(
        "The risk of each cut-off, with the recommended one marked",
        partial(risk_plot, decision, score, extrapolated_beyond),
    )
    sections = [
        Section(
            "What it comes to, after people respond",
            table=wording.comparison(decision),
            plots=[risks],
            caption=_CORRECTED if decision.corrected else "",
        )
    ]
    if decision.groups:
        sections.append(Section("Groups", table=wording.by_group(decision)))
    return Findings(
        headline=headline,
        summary=summary,
        key_figures=wording.key_figures(decision),
        sections=sections,
        assumptions=[wording.stakes_text(decision)],
        glossary=wording.glossary(decision),
    )
