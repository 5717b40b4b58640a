"""A decision in words and in rows of text, for a terminal and a page alike."""

import math

from strat_env.decision.result import Decision, Estimate
from strat_env.findings import KeyFigure, Table

_TITLES = {
    "acceptance_rate": "Acceptance rate",
    "bad_rate": "Bad rate among the accepted",
    "false_accepts": "Wrongly accepted, of everyone",
    "false_rejects": "Wrongly rejected, of everyone",
    "risk": "Risk",
    "burden": "Burden",
    "adverse_impact_ratio": "Adverse-impact ratio",
    "profit": "Profit for each person",
    "total_profit": "Total profit",
}
_RATES = ("acceptance_rate", "bad_rate", "false_accepts", "false_rejects")
# The four-fifths rule of the US Uniform Guidelines on Employee Selection Procedures.
_FOUR_FIFTHS = 0.8


def cutoff_text(decision: Decision, cutoff: float | None = None) -> str:
    """Writes a cut-off, by default the recommended one."""
    value = decision.threshold.estimate if cutoff is None else cutoff
    return f"{value:.{decision.decimals}f}" if round(value or 0, decision.decimals) == value else f"{value:.15g}"


def known_digits(figure: Estimate | None, most: int) -> int:
    """Returns the decimals at which a figure's interval is 5 to 50 units wide. Tens are −1, and so on."""
    if figure is None or figure.low is None or figure.high is None or figure.high - figure.low < 10.0**-most:
        return most
    return min(-math.floor(math.log10((figure.high - figure.low) / 5)), most)


def figure_text(
    decision: Decision, name: str, value: float | None, *, signed: bool = False, like: Estimate | None = None
) -> str:
    """Money and the burden get no more digits than are known of the figure `like`."""
    if value is None:
        return "–"
    unit, decimals = "", 3 if name == "adverse_impact_ratio" else 4
    if name in _RATES:
        value, unit, decimals = 100 * value, " points" if signed else "%", 1
    elif name == "burden":
        decimals = known_digits(like, 3)
    elif decision.profit and name in ("risk", "profit", "total_profit"):
        # At most to about four figures of the money at stake.
        size = float(decision.band.risk.max()) * ((decision.people or 1) if name == "total_profit" else 1)
        decimals = known_digits(like, min(max(3 - math.floor(math.log10(size or 1)), 0), 12))
    return f"{round(value, decimals) + 0.0:{'+' if signed else ''},.{max(decimals, 0)}f}{unit}"


def value_text(decision: Decision, name: str, figure: Estimate, signed: bool = False) -> str:
    return figure_text(decision, name, figure.estimate, signed=signed, like=figure)


def interval_text(decision: Decision, name: str, figure: Estimate, signed: bool = False) -> str:
    if figure.low is None:
        return ""
    low, high = (figure_text(decision, name, end, signed=signed, like=figure) for end in (figure.low, figure.high))
    return f"{low} to {high}".replace(" points", "")


def _with_interval(decision: Decision, name: str, figure: Estimate) -> str:
    interval = interval_text(decision, name, figure)
    return value_text(decision, name, figure) + (f" (95% interval {interval})" if interval else "")


def headline(decision: Decision) -> list[str]:
    """Returns the recommendation, and then a sentence each on how sure it is and what it gains."""
    threshold, rate = decision.threshold, decision.recommended["acceptance_rate"].estimate or 0.0
    share = "everyone" if rate > 1 - 1e-9 else "nobody" if rate < 1e-9 else figure_text(decision, _RATES[0], rate)
    side = "below" if decision.lower_is_better else "above"
    found = [
        f"Recommended cut-off: {cutoff_text(decision)}.",
        f"Scores at or {side} it are accepted: {share}, after people respond.",
    ]
    if decision.terms.limits:
        found.append(f"It is the best cut-off that {' and '.join(decision.terms.limits)}.{_price_of_limits(decision)}")
    if decision.exposure:
        found.append("It has the least worst-case regret over the assumed ranges of behaviour.")
    if threshold.low is not None:
        low, high = (cutoff_text(decision, end) for end in (threshold.low, threshold.high))
        where = f"at {low}" if low == high else f"between {low} and {high}"
        cause = "Sampling leaves" if decision.corrected else "The data leave"
        found.append(f"{cause} the best cut-off {where} (95% interval).")
    return [*found, _expectation(decision), *_against_current(decision), *_on_impact(decision)]


def _price_of_limits(decision: Decision) -> str:
    """Over ranges of behaviour it is left unsaid, because the band is that of one behaviour."""
    if decision.exposure:
        return ""
    band = decision.band
    price = figure_text(decision, "risk", band.risk[band.allowed].min(initial=band.risk.max()) - band.risk.min())
    if price == figure_text(decision, "risk", 0):
        return " That condition costs nothing."
    return f" That condition costs about {price} in {'profit for each person' if decision.profit else 'risk'}."


def _expectation(decision: Decision) -> str:
    name, figure = ("profit", decision.profit) if decision.profit else ("risk", decision.risk)
    what = "profit for each person" if decision.profit else "risk"
    if not decision.corrected:
        return f"Its {what} is {_with_interval(decision, name, figure)}."
    here = figure_text(decision, name, decision.recommended[name].estimate, like=figure)
    return (
        f"On new people expect a {what} of {_with_interval(decision, name, figure)}, against {here} on the rows "
        "on which it was chosen."
    )


def _against_current(decision: Decision) -> list[str]:
    current, gain = decision.terms.current, decision.gain
    if current is None or gain is None:
        return []
    if current == decision.threshold.estimate:
        return ["That is the current cut-off.", *_if_extreme(decision)]
    verb, change = _change(decision, gain)
    found = [
        f"Against the current cut-off of {cutoff_text(decision, current)}, expect the "
        f"{'profit for each person' if decision.profit else 'risk'} to {verb} by "
        f"{_with_interval(decision, 'risk', change)}."
    ]
    if decision.profit and decision.people:
        total = _with_interval(decision, "total_profit", change.times(decision.people))
        found[0] += f" Over {decision.people:,.0f} people that is {total}."
    found += _if_extreme(decision)
    if not decision.band.allowed[decision.band.cutoffs == current].all():
        found.append("The current cut-off is ruled out by the limits that were set.")
    elif gain.low is not None and gain.low <= 0:
        found.append("So the data does not show that a change would help: keeping it is a sound choice too.")
    return found


def _if_extreme(decision: Decision) -> list[str]:
    """A current cut-off that decides nothing is mistyped, or else it chose the table's rows."""
    accepted = (decision.current or decision.recommended)["acceptance_rate"].estimate or 0.0
    if accepted < 1e-9:
        return ["The current cut-off accepts nobody here."]
    if accepted < 1 - 1e-9:
        return []
    only = " If the table holds only the accepted, give all applicants to `strat-env fit`."
    return [f"The current cut-off accepts everyone here.{only if decision.corrected else ''}"]


def _change(decision: Decision, gain: Estimate) -> tuple[str, Estimate]:
    """Returns whether the profit or else the risk is to "rise" or "fall", and by how much. Limits can cost."""
    is_gain = (gain.estimate or 0.0) >= 0
    return "rise" if is_gain == bool(decision.profit) else "fall", gain.times(1 if is_gain else -1)


def _on_impact(decision: Decision) -> list[str]:
    ratio = decision.adverse_impact_ratio
    if ratio is None or ratio.estimate is None or ratio.estimate >= _FOUR_FIFTHS:
        return []
    rates = {name: group["recommended"]["acceptance_rate"] for name, group in decision.groups.items()}
    least, most = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    return [f"Group {least!r} is accepted at {ratio.estimate:.1%} of the rate of {most!r}, which is under four fifths."]


def _best_known(decision: Decision, name: str) -> Estimate:
    change = (decision.difference or decision.recommended)[name]
    return change if change.low != change.high else decision.recommended[name]


def comparison(decision: Decision) -> Table:
    """Returns the recommendation's figures, beside the current cut-off's if there is one."""
    names, new = [name for name in _TITLES if name in decision.recommended], decision.recommended
    titles = _TITLES | ({"risk": "Risk: money forgone for each person"} if decision.profit else {})
    columns = {"": ["Cut-off", *(titles[name] for name in names)]}

    def figures(of: dict[str, Estimate], signed: bool = False) -> list[str]:
        """A row has one number of digits, so that its difference can be checked."""
        return [
            figure_text(decision, name, of[name].estimate, signed=signed, like=_best_known(decision, name))
            for name in names
        ]

    if decision.current:
        columns["Current"] = [cutoff_text(decision, decision.terms.current), *figures(decision.current)]
    columns["Recommended"] = [cutoff_text(decision), *figures(new)]
    if decision.difference:
        columns["Difference"] = ["", *figures(decision.difference, signed=True)]
    if decision.threshold.low is not None:
        last, signed = decision.difference or new, bool(decision.difference)
        columns["95% interval"] = ["", *(interval_text(decision, name, last[name], signed) for name in names)]
    return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def by_group(decision: Decision) -> Table:
    """Returns each group's figures at the recommended cut-off. It has no rows if there are no groups."""
    before = ["Accepted now", "Burden now"] if decision.current else []
    header = ["Group", "Share", "Reach", *before, "Accepted", "Impact ratio", "Bad rate", "Burden"]
    shown = [("current", "acceptance_rate"), ("current", "burden")] if before else []
    shown += [("recommended", name) for name in ("acceptance_rate", "impact_ratio", "bad_rate", "burden")]
    rows = [
        [
            name,
            f"{group['share']:.1%}",
            "varies" if group["reach"] is None else f"{group['reach']:.3g}",
            *(figure_text(decision, key.replace("impact", "adverse_impact"), group[at][key]) for at, key in shown),
        ]
        for name, group in decision.groups.items()
    ]
    return Table(header, rows)


def key_figures(decision: Decision) -> list[KeyFigure]:
    """Returns the few figures that a reader should take away."""
    threshold, gain, current = decision.threshold, decision.gain, decision.current

    def of(name: str, title: str, figure: Estimate) -> KeyFigure:
        interval = interval_text(decision, name, figure)
        return KeyFigure(title, value_text(decision, name, figure), interval and f"interval {interval}")

    notes = [f"today {cutoff_text(decision, decision.terms.current)}"] if current else []
    if threshold.low is not None:
        notes.append(f"interval {cutoff_text(decision, threshold.low)} to {cutoff_text(decision, threshold.high)}")
    found = [KeyFigure("Cut-off", cutoff_text(decision), "; ".join(notes))]
    name = "risk" if not decision.profit else "total_profit" if decision.people else "profit"
    scale = (decision.people or 1) if decision.profit else 1
    if gain:
        verb, change = _change(decision, gain)
        found.append(of(name, f"{_TITLES[name]} {verb}s by", change.times(scale)))
    else:
        found.append(of(name, _TITLES[name], (decision.profit or decision.risk).times(scale)))
    for name in _RATES[:2]:
        title, value, note = of(name, _TITLES[name], decision.recommended[name])
        found.append(
            KeyFigure(title, value, f"today {figure_text(decision, name, current[name].estimate)}" if current else note)
        )
    return found


def stakes_text(decision: Decision) -> str:
    loss, gain = decision.stakes.false_accept, decision.stakes.false_reject
    if decision.profit:
        earned, lost = (figure_text(decision, "profit", amount) for amount in (gain, loss))
        return f"On average, accepting a good outcome earns {earned}, and accepting a bad one loses {lost}."
    if loss == gain == 1:
        return "A wrong acceptance and a wrong rejection count alike."
    return f"A wrong acceptance has a weight of {loss:g}, and a wrong rejection one of {gain:g}."


def glossary(decision: Decision) -> dict[str, str]:
    """Each meaning carries on from its term."""
    risk = (
        "is the money forgone for each person, against accepting exactly those with a good outcome."
        if decision.profit
        else "is the share of people who are wrongly accepted or wrongly rejected, each error counted by its weight."
    )
    found = {
        "Wrongly": "means accepted with a bad outcome, or rejected with a good one.",
        "Risk": risk,
        "Reach": "is the furthest that a typical person would move their score to be accepted.",
        "Burden": "is what it would cost a person with a good outcome to reach the cut-off, on average. "
        "At 1 it is as much as acceptance is worth to them.",
    }
    if decision.groups:
        found["Impact ratio"] = (
            "is a group's acceptance rate over the highest group's. The lowest is the adverse-impact ratio, "
            f"and one under {_FOUR_FIFTHS} is commonly taken to call for review."
        )
    return found
