"""What `solve` found of a linear rule."""

import itertools
from dataclasses import asdict
from typing import Any

import numpy as np

from strat_env.findings import Findings, KeyFigure, Section, Table, number
from strat_env.linear.appraisal import Appraisal, Interval
from strat_env.linear.problem import LinearProblem
from strat_env.model.outcome import GROUP_KEYS, WHOLE_KEYS

_TITLES = {"profit": "Profit per applicant", "risk": "Risk", "acceptance_rate": "Accepted", "burden": "Burden"}
_GLOSSARY = {
    "Risk": "is the share of wrong decisions, each weighted by what it costs.",
    "Burden": "is what those with the good outcome would have to spend, on average, to be accepted.",
    "Reach": "is the longest change of the features that is worth its cost to an applicant.",
}


def linear_findings(
    problem: LinearProblem, gain: float | str | None = None, loss: float | str | None = None
) -> Findings:
    """Returns the best rule and what it does. `gain` and `loss` are amounts of money, or columns of them."""
    appraisal = Appraisal(problem, gain, loss)
    best, figures = appraisal.best, appraisal.figures(appraisal.best.rule)
    rule = problem.in_original_units(best.rule)
    expected = appraisal.expected() if appraisal.has_row_values else {}
    data: dict[str, Any] = asdict(best) | {"rule": best.rule.tolist()} | asdict(rule)
    data |= {key: figures[key] for key in WHOLE_KEYS} | {"rows_left_out": problem.rows_left_out}
    data["expected"] = {key: interval._asdict() for key, interval in expected.items()}
    findings = Findings(
        headline=f"The best rule that was found earns {_shown('profit', figures)} per applicant once people respond.",
        summary=[
            f"It has a risk of {_shown('risk', figures)}, accepts {_shown('acceptance_rate', figures)}, and puts a "
            f"burden of {_shown('burden', figures)} on label 1.",
            *_on_new_applicants(appraisal, expected),
        ],
        key_figures=[_key_figure(key, interval) for key, interval in expected.items()],
        sections=[_rule_section(problem, appraisal), _rivals_section(appraisal)],
        assumptions=_assumptions(problem),
        glossary=_GLOSSARY,
        data=data,
    )
    if problem.groups:
        rows = [[name, *(_shown(key, figures, f"/{name}") for key in _TITLES)] for name in problem.groups]
        groups = {name: {key: figures[f"{key}/{name}"] for key in (*GROUP_KEYS, "profit")} for name in problem.groups}
        section = Section("By group", table=Table(["Group", *_TITLES.values()], rows))
        findings = findings.extended(sections=[section], data={"groups": groups})
    if appraisal.has_row_values and problem.table.is_inferred.any():
        unknown = appraisal.without_outcomes()
        findings = findings.extended(summary=[_about_unknown_outcomes(unknown)], data={"without_outcome": unknown})
    return findings


def _written(key: str, value: float) -> str:
    return f"{value:.1%}" if key == "acceptance_rate" else number(value, 2 if abs(value) >= 10 else 4)


def _shown(key: str, figures: dict[str, float], whose: str = "") -> str:
    return _written(key, figures[key + whose])


def _span(key: str, interval: Interval) -> str:
    return f"{_written(key, interval.low)} to {_written(key, interval.high)}"


def _key_figure(key: str, interval: Interval) -> KeyFigure:
    return KeyFigure(_TITLES[key], _written(key, interval.value), f"on new applicants; {_span(key, interval)}")


def _on_new_applicants(appraisal: Appraisal, expected: dict[str, Interval]) -> list[str]:
    if not expected:
        return (
            ["These figures have no interval, and flatter a rule on the rows that chose it."] if appraisal.table else []
        )
    profit, risk, accepted = (f"{_written(key, found.value)} ({_span(key, found)})" for key, found in expected.items())
    return [
        f"On new applicants, with 95% intervals, expect a profit of {profit}, a risk of {risk}, and {accepted} "
        "accepted."
    ]


def _about_unknown_outcomes(unknown: dict[str, float]) -> str:
    return (
        f"The outcomes of {unknown['share']:.1%} of the applicants are unknown and extrapolated, which the intervals "
        f"do not allow for. Those of them whom the rule accepts are {unknown['accepted_share']:.1%} of all. If they "
        f"all turn out badly the profit is {_written('profit', unknown['lowest_profit'])}, and if they all turn out "
        f"well it is {_written('profit', unknown['highest_profit'])}."
    )


def _rule_section(problem: LinearProblem, appraisal: Appraisal) -> Section:
    best = appraisal.best
    rule, shares = problem.in_original_units(best.rule), np.abs(best.rule[:-1]) / (np.abs(best.rule[:-1]).sum() or 1)
    rows = [
        [name, f"{weight:+.10g}", f"{share:.0%}", "yes" if is_mutable else "no"]
        for (name, weight), share, is_mutable in zip(
            rule.weights.items(), shares, problem.mobility.mutable, strict=True
        )
    ]
    sentences = [f"Accept if the sum of each weight times its feature is at least {-rule.intercept:.10g}."]
    if problem.table is not None:
        for name in problem.table.cells:
            if name in problem.columns and f"{name} is empty" in problem.columns:
                is_empty = problem.table.features[:, problem.columns.index(f"{name} is empty")] == 1
                fillings = problem.table.features[is_empty, problem.columns.index(name)]
                sentences += [f"An empty {name} counts as {filling:.10g}." for filling in fillings[:1]]
        if not problem.table.can_change.all():
            sentences.append("A feature that names a text, or says 'is empty', is 1 where that holds and 0 elsewhere.")
    table = Table(["Feature", "Weight", "Share of the standardised weights", "Can be gamed"], rows)
    return Section("The rule", [*sentences, f"This is {best.method}."], table)


def _rivals_section(appraisal: Appraisal) -> Section:
    everyone = np.append(np.zeros(len(appraisal.problem.columns)), 1.0)
    rules = {"This rule": appraisal.best.rule, "The best if nobody moved": appraisal.naive_rule, "Accept all": everyone}
    figures = {name: appraisal.figures(rule) for name, rule in rules.items()}
    rows = [[name, *(_shown(key, found) for key in _TITLES)] for name, found in figures.items()]
    return Section("Beside other rules, once people respond", table=Table(["Rule", *_TITLES.values()], rows))


def _assumptions(problem: LinearProblem) -> list[str]:
    mutable = ", ".join(itertools.compress(problem.columns, problem.mobility.mutable)) or "no column"
    sentences = [f"People can game {mutable}, with {problem.behaviour.description()}."]
    for name, behaviour in zip(problem.groups, problem.behaviours, strict=False):
        if behaviour.identity() != problem.behaviour.identity():
            sentences.append(f"The group {name} has {behaviour.description()}.")
    if problem.rows_left_out:
        sentences.append(f"Rows left out for a missing weight or count: {problem.rows_left_out:,}.")
    return sentences
