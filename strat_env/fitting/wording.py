"""A fit in plain sentences, which are part of its result."""

import math

from strat_env.decision.result import Estimate
from strat_env.decision.wording import cutoff_text, figure_text, known_digits
from strat_env.fitting.history import History
from strat_env.fitting.outcomes import Reading
from strat_env.fitting.result import Fit, Gaming


def estimate_text(figure: Estimate, is_share: bool = False) -> tuple[str, str]:
    """Returns a figure and its interval, with no more digits than are known. What is above 0 is never written as 0."""
    figure, unit = (figure.times(100), "%") if is_share else (figure, "")
    decimals = known_digits(figure, 1 if is_share else 2 - math.floor(math.log10(figure.high or 1)))
    while figure.estimate and not round(figure.estimate, decimals):
        decimals += 1
    value, low, high = (f"{round(own, decimals):,.{max(decimals, 0)}f}{unit}" for own in vars(figure).values())
    return value, f"{low} to {high}"


def _full(figure: Estimate, is_share: bool = False) -> str:
    return "{} ({})".format(*estimate_text(figure, is_share))


def _chance(gaming: Gaming) -> str:
    return "p < 0.0001" if gaming.p_value < 1e-4 else f"p = {gaming.p_value:.2g}"


def _listed(scores: list[float]) -> str:
    *first, last = (f"{score:.10g}" for score in scores)
    return f"{', '.join(first)} and {last}" if first else last


def findings(fit: Fit) -> list[str]:
    """Returns what the history shows, with the verdict first."""
    where = f"the {'cut-offs' if len(fit.cutoffs) > 1 else 'cut-off'} {_listed(fit.cutoffs)}"
    if fit.gaming_detected and fit.reach:
        found = [
            f"Scores were gamed at {where} ({_chance(fit)}).",
            f"Of {fit.people:,} people, {_full(fit.crossed, True)} were accepted only because their score moved.",
            f"The median reach, which is how far a score can move, is {_full(fit.reach)}.",
            *_on_the_heap(fit),
        ]
    else:
        found = [
            f"No gaming was detected at {where} ({_chance(fit)}).",
            f"Among these {fit.people:,} people, up to about {fit.crossed.high:.1%} could have crossed unnoticed.",
        ]
    if fit.overdispersion > 0.05:
        found.append(
            f"Counts stray from the fit by about {fit.overdispersion:.0%} beyond chance, as when some scores are "
            "harder to get than their neighbours. The test and the intervals allow for that."
        )
    return found if fit.decision else [*found, "Without outcomes (--label), no cut-off is recommended."]


def _on_the_heap(fit: Fit) -> list[str]:
    heap = fit.heap
    if heap is None:
        return ["Without the outcomes of those in the heap, gaming cannot be told from real improvement."]
    rates = (
        f"Those who crossed have a bad rate of {1 - heap.observed:.0%}, against {1 - heap.of_origin:.0%} at the scores "
        f"that they came from and {1 - heap.if_real:.0%} where they landed."
    )
    if heap.improvement_detected:
        meaning = f"So {_full(heap.improvement, True)} of the moves are real improvement."
    elif (heap.improvement.high or 0) > 0.8:
        meaning = "The table cannot tell whether their moves were real, so the advice allows for either."
    else:
        meaning = f"So the moves are mere gaming, though up to {heap.improvement.high:.0%} of them could be real."
    if (heap.selection.low or 0) > 1 or (heap.selection.high or 0) < 1:
        who = "Good" if (heap.selection.low or 0) > 1 else "Bad"
        return [rates, meaning, f"{who} risks game more than others with the same score."]
    return [rates, meaning]


def provisional(fit: Fit) -> str:
    """Returns the warning that the table cannot tell the best cut-off."""
    assert fit.decision and fit.trial
    decision = fit.decision
    return (
        f"the table cannot tell the best cut-off: it lacks the outcomes of applicants who score "
        f"{'above' if decision.lower_is_better else 'below'} {cutoff_text(decision, fit.trial.best)}. Take "
        f"{cutoff_text(decision)} as provisional. {' '.join(on_the_trial(fit))}"
    )


def _seen(fit: Fit) -> str:
    assert fit.decision and fit.extrapolated_beyond is not None
    return f"{round(fit.extrapolated_beyond, fit.decision.decimals):.4g}"


def on_the_trial(fit: Fit) -> list[str]:
    """Returns what lies past the outcomes that were seen, and what trial would settle it."""
    trial, decision = fit.trial, fit.decision
    if trial is None or decision is None:
        return []
    worst, best, hopeful = (cutoff_text(decision, at) for at in (trial.worst, trial.best, trial.extrapolated_threshold))
    found = []
    if trial.extrapolated_threshold != decision.threshold.estimate:
        gain = figure_text(decision, "risk", trial.extrapolated_gain, like=decision.gain)
        what = f"earn {gain} more for each person" if decision.profit else f"lower the risk by another {gain}"
        found.append(f"If the trend of the odds holds where nobody saw it, a cut-off of {hopeful} would {what}.")
    found.append(
        f"To settle whether worse scores pay, accept about {trial.people:,} of those declined between {worst} and "
        f"{best}, drawn at random, and fit again with --experiment."
    )
    if decision.profit:
        amount = f"{float(f'{abs(trial.profit):.1g}'):,.0f}"
        found.append(f"On the trend, that trial {'earns' if trial.profit > 0 else 'costs'} roughly {amount} in all.")
    return found


def assumptions(fit: Fit, history: History, reading: Reading) -> list[str]:
    found = [
        "Without a cut-off, the number of people would change smoothly from score to score, apart from favourite "
        "and hard-to-get values. The table holds everyone who applied, the declined too."
    ]
    if len(fit.periods) > 1:
        found.append(
            "People game alike in all periods. Each period has its own scores and odds where the data show it."
        )
    if len(history.others):
        found.append(f"The surroundings of {_listed(list(map(history.own, history.others)))} are left out of the fit.")
    if fit.reach:
        found += [
            "The data cannot tell who moved a score: the one who was scored, or the one who did the scoring.",
            "People who misjudge the cut-off by much look like people who never move. So the share that crossed and "
            "the reach are better known than the shares of each kind.",
        ]
    return (
        [*found, *_on_the_outcomes(fit, history, reading), *_on_the_decision(fit, history)] if fit.decision else found
    )


def _on_the_outcomes(fit: Fit, history: History, reading: Reading) -> list[str]:
    overridden, young, unknown = (
        sum(getattr(vintage, name) for vintage in fit.vintages) for name in ("overridden", "young", "unknown")
    )
    if reading.matures_at is None:
        found = ["Every recorded outcome is final. If young loans count as good so far, give --age and --matures-at."]
    else:
        found = [
            f"Outcomes are final from an age of {reading.matures_at:g}, so {young:,.0f} younger ones are set aside."
        ]
    if overridden:
        found.append(
            f"The {overridden:,.0f} who were let in {history.worse} the cut-off were picked, so their outcomes are set "
            "aside. If they were drawn at random, give --experiment."
        )
    if reading.experiment:
        found.append(f"Those who were let in {history.worse} the cut-off were drawn at random.")
    if unknown and reading.unknown_outcomes == "random":
        found.append(f"The {unknown:,.0f} accepted who have no outcome are like the others.")
    elif unknown:
        found.append(
            f"The {unknown:,.0f} who met the cut-off and have no outcome may have been turned away for a reason. Their "
            "odds of a bad outcome are taken as twice the others', and the intervals allow for much more or less. The "
            "figures are for accepting all who meet the cut-off."
        )
    if fit.extrapolated_beyond is not None:
        found.append(
            f"No outcome was seen from scores {history.worse} about {_seen(fit)}. The figures extrapolate the odds "
            "there, and no such cut-off is advised unless a limit asks for it. Short of that, a cut-off that accepts "
            "new scores must gain more, the less sure its gain is."
        )
    return found


def _on_the_decision(fit: Fit, history: History) -> list[str]:
    decision, periods = fit.decision, history.periods
    assert decision is not None
    best = decision.threshold.estimate or 0.0
    nearest = min(fit.cutoffs, key=lambda cutoff: abs(cutoff - best))
    reaches = f", which is {abs(best - nearest) / (fit.reach.estimate or 1):.1f} times the reach" if fit.reach else ""
    found = [
        "People will respond to a new cut-off as they did to the old one. The recommendation differs from the nearest "
        f"observed cut-off, {nearest:.10g}, by {cutoff_text(decision, round(abs(best - nearest), decision.decimals))}"
        f"{reaches}."
    ]
    if len(set(periods.cutoffs[periods.latest])) > 1:
        found.append(
            "Several cut-offs are taken to be in use side by side. The advice is one cut-off for all their people, "
            f"beside {cutoff_text(decision, decision.terms.current)} for all."
        )
    if not periods.latest.all():
        name = periods.names[-1] or f"that of the cut-off {history.written(history.cutoffs[-1])}"
        found.append(f"The people to come are like those of the latest period, which is {name}.")
    if not fit.reach:
        found.append("Nobody was seen to move, so the scenario's reach is a stand-in, and sets only the burden's unit.")
    elif fit.heap and fit.heap.improvement_detected:
        found.append(
            "The recommendation counts the real improvement, and the scenario does not. To add it there, set "
            f"dynamics.improvement to {fit.heap.improvement.estimate:.2f} and choose a turnover."
        )
    return found
