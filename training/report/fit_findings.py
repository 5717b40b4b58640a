"""The findings of `fit`: the advice, how it moves, and the table's own figures beside the model's."""

from dataclasses import replace
from functools import partial

from strat_env.decision import Decision
from strat_env.decision.wording import cutoff_text, figure_text, interval_text, value_text
from strat_env.findings import Findings, Plot, Section, Table
from strat_env.fitting.result import BadRate, Fit
from strat_env.fitting.wording import estimate_text, on_the_trial
from strat_env.training.report.committee_plots import bad_rate_plot, history_plot
from strat_env.training.report.decision_findings import decision_findings

_PERIODS_DRAWN = 3
# Each figure's title, and whether it is a share.
_BEHAVIOUR = {
    "crossed": ("Accepted only because they moved", True),
    "reach": ("Reach, at the median", False),
    "rational_share": ("Know the cut-off, and move to it if they can", True),
    "overshoot": ("How far past it they land", False),
    "noisy_share": ("Misjudge the cut-off", True),
    "sigma": ("Their error, as a deviation", False),
    "margin": ("How far past it they aim", False),
    "benefit_spread": ("Spread of the reach, as a log deviation", False),
}
_TODAY = {"acceptance_rate": "Acceptance rate", "bad_rate": "Bad rate", "profit": "Profit for each person"}
_ON_THE_HISTOGRAMS = (
    "Gaming leaves a hole on the declined side of a cut-off, and a heap on the accepted side. The misfit is the "
    "observed count less the fitted one, in standard errors: in a good fit, about 19 dots in 20 lie in the grey band, "
    "with no pattern. Scores that the fit leaves out have none."
)


def fit_findings(fit: Fit, score: str) -> Findings:
    """`score` names the plots' axis. Without outcomes, the verdict on gaming is the headline."""
    decision = fit.decision
    if decision is None:
        findings = Findings(headline=fit.findings[0], sections=[_history(fit, score, fit.findings[1:])])
    else:
        sections = [
            _alternatives(fit, decision),
            _sensitivities(fit, decision),
            _today(fit, decision),
            _vintages(fit),
            _bands(fit, score),
            _history(fit, score, fit.findings),
        ]
        findings = decision_findings(decision, score, fit.extrapolated_beyond).extended(
            sections=[section for section in sections if section.table and section.table.rows],
            summary=[] if fit.trial and fit.trial.is_needed else on_the_trial(fit),
        )
    return replace(
        findings, assumptions=[*findings.assumptions, *fit.assumptions], warnings=fit.warnings, data=fit.to_dict()
    )


def _gain_title(decision: Decision) -> str:
    return "Gain for each person" if decision.profit else "Fall in risk"


def _alternatives(fit: Fit, decision: Decision) -> Section:
    notes, rows = {decision.terms.current: " (today)", decision.threshold.estimate: " (recommended)"}, []
    for other in fit.alternatives:
        is_today = other.cutoff == decision.terms.current
        gain = [text(decision, "risk", other.gain, signed=True) for text in (value_text, interval_text)]
        rows.append(
            [
                cutoff_text(decision, other.cutoff)
                + notes.get(other.cutoff, " (unseen)" if other.is_extrapolated else ""),
                value_text(decision, "acceptance_rate", other.acceptance_rate),
                value_text(decision, "bad_rate", other.bad_rate),
                *(["–", "–"] if is_today else gain),
            ]
        )
    header = ["Cut-off", "Accepted", "Bad rate", _gain_title(decision), "95% interval"]
    unseen = any(other.is_extrapolated for other in fit.alternatives)
    caption = "An unseen cut-off accepts scores whose outcomes nobody saw, so its figures are extrapolated."
    return Section("Other cut-offs", table=Table(header, rows), caption=caption if unseen else "")


def _sensitivities(fit: Fit, decision: Decision) -> Section:
    ours, like = cutoff_text(decision), max((other.gain for other in fit.alternatives), key=lambda gain: gain.high or 0)
    rows = [
        [
            case.assumption,
            cutoff_text(decision, case.cutoff),
            figure_text(decision, "risk", case.gain, signed=True, like=like),
            figure_text(decision, "risk", case.regret, like=like),
        ]
        for case in fit.sensitivities
    ]
    header = ["If", "Advice", f"Gain at {ours}", "Given up"]
    caption = (
        f"The gain is that of {ours} over today's cut-off, for each person. What is given up is how much more the "
        "row's own advice would gain."
    )
    return Section("How the advice moves with each assumption", table=Table(header, rows), caption=caption)


def _today(fit: Fit, decision: Decision) -> Section:
    rows = [
        [title, *(figure_text(decision, name, own[name], like=decision.profit) for own in (fit.actual, fit.modelled))]
        for name, title in _TODAY.items()
        if name in fit.actual and name in decision.recommended
    ]
    caption = (
        "The actual figures are those of the latest period, with the outcomes that are known and final. The model also "
        "learns from other periods, and counts the accepted whose outcome is unknown."
    )
    return Section("Today, actual and modelled", table=Table(["", "Actual", "Modelled"], rows), caption=caption)


def _rates(rate: BadRate) -> list[str]:
    shares = ("–" if share is None else f"{share:.1%}" for share in (rate.observed, rate.fitted))
    return [f"{rate.outcomes:,.0f}", *shares]


def _vintages(fit: Fit) -> Section:
    counted = {"declined": "Declined", "overridden": "Overridden", "accepted": "Accepted", "unknown": "No outcome"}
    if any(vintage.young for vintage in fit.vintages):
        counted["young"] = "Too young"
    rows = [
        [
            vintage.name or (f"Period {number}" if len(fit.vintages) > 1 else "All"),
            "none" if vintage.cutoff is None else f"{vintage.cutoff:.10g}",
            *(f"{getattr(vintage, name):,.0f}" for name in counted),
            *_rates(vintage),
        ]
        for number, vintage in enumerate(fit.vintages, 1)
    ]
    header = ["Period", "Cut-off", *counted.values(), "Outcomes", "Bad rate", "Fitted"]
    caption = (
        "The accepted met the cut-off, and the declined did not. The overridden are those of the declined who were let "
        "in all the same. The outcomes and the bad rates are those of the accepted."
    )
    return Section("The table, by period", table=Table(header, rows), caption=caption)


def _bands(fit: Fit, score: str) -> Section:
    names = [" to ".join(dict.fromkeys(f"{end:.6g}" for end in (band.low, band.high))) for band in fit.bands]
    rows = [[name, *_rates(band)] for name, band in zip(names, fit.bands, strict=True)]
    plot = Plot("The observed and the fitted bad rate of each band", partial(bad_rate_plot, fit.bands, names, score))
    table, caption = (
        Table(["Scores", "Outcomes", "Bad rate", "Fitted"], rows),
        "The bars show how far chance alone goes.",
    )
    return Section("Bad rates, by score", table=table, plots=[plot], caption=f"{caption} All periods are counted.")


def _history(fit: Fit, score: str, sentences: list[str]) -> Section:
    """With groups, a column for each would be too wide, so they are further rows."""
    shown = [(title, getattr(fit, name), is_share) for name, (title, is_share) in _BEHAVIOUR.items()]
    for group, gaming in fit.groups.items():
        for name in ("crossed", "reach"):
            title, is_share = _BEHAVIOUR[name]
            shown.append((f"{group}: {title.lower()}", getattr(gaming, name), is_share))
    rows = [[title, *estimate_text(figure, is_share)] for title, figure, is_share in shown if figure]
    description = "The observed scores, the fitted ones and those if nobody moved, with the misfit below"
    plots = [Plot(description, partial(history_plot, period, score)) for period in fit.periods[-_PERIODS_DRAWN:]]
    caption = _ON_THE_HISTOGRAMS
    if len(fit.periods) > _PERIODS_DRAWN:
        caption += f" Only the last {_PERIODS_DRAWN} of the {len(fit.periods)} periods are drawn."
    return Section("What the history shows", sentences, Table(["", "Estimate", "95% interval"], rows), plots, caption)
