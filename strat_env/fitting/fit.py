"""`fit`: from a history of scores under a cut-off to the behaviour that it shows, and to the next cut-off."""

import warnings
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from strat_env import checks
from strat_env.decision import Terms
from strat_env.decision.stakes import mean_stakes
from strat_env.files.row_reader import read_rows
from strat_env.findings import recorded_warnings
from strat_env.fitting import examples, summary, wording
from strat_env.fitting.advice import Advice
from strat_env.fitting.backtest import Backtest
from strat_env.fitting.cautions import check_odds, checked_bunching
from strat_env.fitting.cohorts import FittedPart, Fitting
from strat_env.fitting.history import History
from strat_env.fitting.outcomes import Reading
from strat_env.fitting.result import Fit
from strat_env.model.loss import Loss

RESAMPLES, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 200, 20, 2000
_OF_THE_TABLE = ("count", "weight", "group", "period", "age", "positive_label", "missing", "real", "decimal")
_OF_THE_TERMS, _OF_THE_OUTCOMES, _OF_THE_ERRORS = (
    [own.name for own in fields(kind)] for kind in (Terms, Reading, Loss)
)
_MONEY = ("gain", "loss")
_OF_THE_ADVICE = (*_OF_THE_TERMS, *_OF_THE_OUTCOMES, *_OF_THE_ERRORS, *_MONEY)
NO_OWN_RESPONSE = (
    "fit cannot estimate a response of your own: it knows rational, noisy and non-strategic people. Put yours into "
    "the `responses` of the scenario that it writes (--out), and give that to `strat-env solve --scenario`."
)


def fit(
    frame: Any,
    *,
    score: str,
    cutoff: float | str,
    label: str | None = None,
    lower_is_better: bool = False,
    also_cutoff: float | Iterable[float] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
    progress: bool = False,
    **options: Any,
) -> Fit:
    """Reads how people gamed a cut-off from the hole and the heap that they left, and recommends the next one.

    `frame` is a data frame, a file, or "nyc-restaurants". `cutoff` is a number, or a column that is empty where there
    was none. An empty `label` is an unknown outcome. The surroundings of each `also_cutoff` are left out. The options:

    count, weight, group, positive_label, missing, real, decimal: as in `TablePopulation.from_frame`.
    period: a column of dates or labels. The advice is for the latest period.
    age, matures_at: a column of the loans' ages, and the age from which an outcome is final.
    unknown_outcomes: why many of the accepted have no outcome, which is "random" or "overridden".
    experiment: whether those who were accepted below the cut-off were drawn at random.
    all_applicants: whether the table is known to hold every declined applicant, though it looks as if it did not.
    current, min_acceptance, max_acceptance, max_burden: as in `decide`. By default the last cut-off is the current one.
    gain, loss: money, each an amount or a column. Or false_accept, false_reject: the weights of the errors.
    """
    given = _checked(options, label)
    table, terms, of_outcomes, errors = (
        {name: value for name, value in (examples.options(frame) | given).items() if name in names}
        for names in (_OF_THE_TABLE, _OF_THE_TERMS, _OF_THE_OUTCOMES, _OF_THE_ERRORS)
    )
    limits, reading = Terms(**terms), Reading(**of_outcomes)
    resamples = checks.count("resamples", resamples, at_least=_FEWEST_RESAMPLES, limit=_MOST_RESAMPLES)
    seed, sign = checks.count("seed", seed, at_least=0), -1 if checks.boolean("lower_is_better", lower_is_better) else 1
    value = None if isinstance(cutoff, str) else checks.number("cutoff", cutoff)
    others = [checks.number("also_cutoff", other) for other in np.atleast_1d(np.array(also_cutoff, dtype=object))]
    named = {"cutoff": cutoff} | {name: given.get(name) for name in _MONEY}
    columns: dict[str, Any] = {name: column for name, column in named.items() if isinstance(column, str)}

    bar = Progress(console=Console(stderr=True), disable=not progress, redirect_stdout=False)
    with recorded_warnings() as warned:
        rows = read_rows(examples.resolved(frame), score, label, **(table | columns))
        money = mean_stakes(rows, *(None if name in columns else given.get(name) for name in _MONEY))
        history, loss = History.of(rows, value, others, limits.current, sign, reading), money or Loss(**errors)
        with bar:
            task = bar.add_task("Fitting", total=resamples * (1 + len(history.groups)))
            fitting = Fitting(history, loss, resamples, seed, lambda: bar.advance(task))
            whole = fitting.part(checked_bunching(history, reading.all_applicants))
            if whole.odds:
                check_odds(history, whole.odds)
            groups = {name: fitting.group(members, whole) for name, members in history.groups.items()} or {"": whole}
        result = _behaviour(history, whole, groups)
        if whole.odds:
            result = _with_advice(result, Advice(history, whole, groups, limits, loss, in_money=money is not None))
    assumptions = [*wording.assumptions(result, history, reading), *examples.credit(frame)]
    return replace(result, findings=wording.findings(result), assumptions=assumptions, warnings=warned)


def _checked(options: dict[str, Any], label: str | None) -> dict[str, Any]:
    """Returns the options that were given, if they go together."""
    if options.keys() & {"response", "responses"}:
        raise ValueError(NO_OWN_RESPONSE)
    checks.keys("option of fit", options, (*_OF_THE_TABLE, *_OF_THE_ADVICE))
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    for name in given:
        if label is None and name in _OF_THE_ADVICE:
            flag = "--" + name.replace("_", "-")
            raise ValueError(f"{name} ({flag}) is for a recommendation, which needs outcomes: add label (--label)")
    if given.keys() & _MONEY and given.keys() & _OF_THE_ERRORS:
        raise ValueError("gain and loss weigh the errors already: leave out false_accept and false_reject")
    if ("age" in given) != ("matures_at" in given):
        raise ValueError(
            "age (--age) and matures_at (--matures-at) go together: the column of the loans' ages, and the age from "
            "which an outcome is final, in the same unit"
        )
    return given


def _behaviour(history: History, whole: FittedPart, groups: dict[str, FittedPart]) -> Fit:
    best = whole.bunching.best
    return Fit(
        **vars(summary.gaming_of(whole, list(groups.values()))),
        people=int(history.records.counts.sum()),
        cutoffs=sorted(set(map(history.own, history.cutoffs))),
        groups={name: summary.gaming_of(part) for name, part in groups.items() if name},
        overdispersion=summary.overdispersion(best),
        periods=summary.periods_of(history, best, [part.bunching.best for part in groups.values()]),
    )


def _with_advice(result: Fit, advice: Advice) -> Fit:
    history, backtest = advice.history, Backtest(advice.history, advice.groups.values())
    actual, modelled = backtest.today(advice.forecast.curves(history.cutoffs[-1:]), advice.decision.stakes)
    result = replace(
        result,
        heap=summary.heap_outcomes(advice.whole),
        extrapolated_beyond=None if advice.floor is None else history.own(advice.floor),
        trial=advice.trial(),
        decision=advice.decision,
        scenario=advice.scenario,
        alternatives=advice.alternatives(),
        sensitivities=advice.sensitivities(),
        vintages=backtest.vintages(),
        bands=backtest.bands(),
        actual=actual,
        modelled=modelled,
    )
    if result.trial and result.trial.is_needed:
        warnings.warn(wording.provisional(result), stacklevel=3)
    return result
