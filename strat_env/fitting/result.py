"""What `fit` returns."""

from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Any

from strat_env.arrays import Array
from strat_env.decision.result import Decision, Estimate
from strat_env.model.scenario import Scenario


@dataclass(frozen=True)
class Period:
    """The people of one period, by cell. `edges` ascend in the score's own units.

    `ungamed` is what the fit expects if nobody moves. `residuals` are in deviations, and NaN where left out.
    """

    name: str
    cutoff: float | None
    edges: Array
    observed: Array
    ungamed: Array
    fitted: Array
    residuals: Array


@dataclass(frozen=True)
class Gaming:
    """How some people responded. Each figure has its 95% interval, and is None where the data do not show it.

    crossed: the share of all people who were accepted only because they moved.
    reach: the median of how far people can move.
    rational_share, noisy_share: those who know the cut-off and move to it, and those who misjudge it.
    overshoot: how far past the cut-off the rational land, on average.
    sigma, margin: the deviation of the noisy agents' error, and how far past the cut-off they aim.
    benefit_spread: the deviation of the log of the reach.
    """

    gaming_detected: bool
    p_value: float
    crossed: Estimate
    reach: Estimate | None
    rational_share: Estimate | None
    noisy_share: Estimate | None
    sigma: Estimate | None
    margin: Estimate | None
    benefit_spread: Estimate | None
    overshoot: Estimate | None


@dataclass(frozen=True)
class HeapOutcomes:
    """The share of good outcomes: among those who crossed, at the scores that they left, and where they landed.

    improvement: the share of moves that are real. It is `improvement_detected` if the outcomes rule out that none is.
    selection: how many times as often a good risk games as a bad one with the same true score.
    """

    observed: float
    of_origin: float
    if_real: float
    improvement: Estimate
    improvement_detected: bool
    selection: Estimate


@dataclass(frozen=True)
class Trial:
    """An experiment that would show the outcomes of scores that were never accepted.

    worst, best: accept `people` at random from the first of these scores up to the second, which is the old cut-off.
    profit: what the trial itself should earn in all, if the trend of the odds holds.
    extrapolated_threshold, extrapolated_gain: the best cut-off if it holds, and its gain over the recommendation.
    is_needed: whether the table cannot tell the best cut-off without the trial.
    """

    worst: float
    best: float
    people: int
    profit: float
    extrapolated_threshold: float
    extrapolated_gain: float
    is_needed: bool


@dataclass(frozen=True)
class Alternative:
    """What another cut-off would come to. `gain` is over the current one."""

    cutoff: float
    acceptance_rate: Estimate
    bad_rate: Estimate
    gain: Estimate
    is_extrapolated: bool


@dataclass(frozen=True)
class Sensitivity:
    """Under one assumption: the cut-off to advise, the recommendation's `gain`, and its `regret` against that."""

    assumption: str
    cutoff: float
    gain: float
    regret: float


@dataclass(frozen=True)
class BadRate:
    """The bad rate among the `outcomes` that count, as observed and as fitted. Both are None if there is none."""

    outcomes: float
    observed: float | None
    fitted: float | None


@dataclass(frozen=True)
class ScoreBand(BadRate):
    """The reported scores from `low` to `high`."""

    low: float
    high: float


@dataclass(frozen=True)
class Vintage(BadRate):
    """One period. The `accepted` met its cut-off, and the `declined` did not.

    overridden: those of the declined whose outcomes show that they were let in, and which are set aside.
    young, unknown: those of the accepted whose outcome is not final, and those who have none for another reason.
    """

    name: str
    cutoff: float | None
    accepted: float
    declined: float
    overridden: float
    young: float
    unknown: float


@dataclass(frozen=True)
class Fit(Gaming):
    """The behaviour that a history shows and, if it has outcomes, the next cut-off. Scores are in their own units.

    groups: each group's own behaviour.
    decision: the recommendation beside the last cut-off. Like `scenario`, it is None without outcomes.
    scenario: the ungamed population with the fitted behaviour, which every environment takes.
    trial: what would settle the matter, if the best cut-off may lie among scores that were never accepted.
    alternatives, sensitivities: other cut-offs, and the advice under other assumptions.
    vintages, bands: the table's counts and bad rates, by period and by score.
    actual: the latest period's own acceptance_rate, bad_rate and profit, to set beside the `modelled` ones.
    extrapolated_beyond: the score past which no outcome was seen, not even in the heap.
    overdispersion: by what share a typical cell's count differs from its neighbours', beyond chance.
    findings, assumptions, warnings: in plain sentences.
    """

    people: int
    cutoffs: list[float]
    groups: dict[str, Gaming]
    overdispersion: float
    periods: list[Period] = field(repr=False, compare=False)
    heap: HeapOutcomes | None = None
    extrapolated_beyond: float | None = None
    trial: Trial | None = None
    decision: Decision | None = field(repr=False, default=None)
    scenario: Scenario | None = field(repr=False, compare=False, default=None)
    alternatives: list[Alternative] = field(repr=False, default_factory=list)
    sensitivities: list[Sensitivity] = field(repr=False, default_factory=list)
    vintages: list[Vintage] = field(repr=False, default_factory=list)
    bands: list[ScoreBand] = field(repr=False, default_factory=list)
    actual: dict[str, float] = field(repr=False, default_factory=dict)
    modelled: dict[str, float] = field(repr=False, default_factory=dict)
    findings: list[str] = field(repr=False, default_factory=list)
    assumptions: list[str] = field(repr=False, default_factory=list)
    warnings: list[str] = field(repr=False, default_factory=list)

    @property
    def recommended_threshold(self) -> Estimate | None:
        """The cut-off with the least mean risk over the accounts of the moves, among those that outcomes support."""
        return self.decision.threshold if self.decision else None

    @property
    def gain(self) -> Estimate | None:
        """The risk of keeping the last cut-off, less that of the recommendation."""
        return self.decision.gain if self.decision else None

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data, without the scenario and the histograms."""
        found = {"recommended_threshold": self.recommended_threshold, "gain": self.gain} | vars(self)
        found |= {"decision": self.decision and self.decision.to_dict()}
        return {name: _plain(value) for name, value in found.items() if name not in ("scenario", "periods")}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, list):
        return [_plain(entry) for entry in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
