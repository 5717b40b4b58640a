"""What `solve` finds of a single cut-off: the decision first, then what lies behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.decision import Decision, Evidence, Terms, lattice
from strat_env.decision.search import best_cutoff, exposures
from strat_env.decision.solver import Solution, written_naive
from strat_env.decision.wording import cutoff_text
from strat_env.findings import Findings, Section, Table, number
from strat_env.model.outcome import GROUP_KEYS
from strat_env.model.scenario import Scenario
from strat_env.planning.tradeoff import best_under_burden_cap
from strat_env.training.cli import premises
from strat_env.training.report.decision_findings import decision_findings

_OF_A_THRESHOLD = {"risk": "Risk", "burden": "Burden", "spent": "Spent", "wasted": "Wasted"}
_OF_A_GROUP = {
    "risk": "Risk",
    "false_accept_rate": "Label 0 accepted",
    "false_reject_rate": "Label 1 rejected",
    "spent": "Spent",
    "wasted": "Wasted",
}
_BY_ROW = "The recommendation uses each row's own gain or loss. The other figures use their means."


@dataclass(frozen=True)
class SolvedCutoff:
    """A scenario's solution and the decision on it. Every cut-off that it prints gives the figures beside it."""

    evidence: Evidence
    solution: Solution
    decision: Decision

    @property
    def scenario(self) -> Scenario:
        return self.evidence.scenario

    def findings(self, score: str, remarks: Sequence[str]) -> Findings:
        """`score` names the plot's axis, and the `remarks` say what the figures leave out."""
        if self.evidence.priced is not self.scenario:
            remarks = [*remarks, _BY_ROW]
        assumptions = [*premises.in_plain_words(self.scenario), *remarks]
        if self._ranges:
            assumptions.append(f"The figures are for the middle of the assumed ranges ({_spans(self._ranges)}).")
        sections = [self._over_ranges(), self._thresholds(), self._retraining(), self._trade_off(), self._who_pays()]
        return decision_findings(self.decision, score).extended(
            sections=filter(None, sections), assumptions=assumptions, data=self._data() | {"remarks": list(remarks)}
        )

    def _data(self) -> dict[str, Any]:
        scenario, solution, decision = self.scenario, self.solution, self.decision.to_dict()
        data = {"recommended_threshold": decision["threshold"], "gain": decision["gain"]} | solution.to_dict()
        between = np.linspace(solution.naive_threshold, solution.optimal_threshold, 5)
        data["lower_is_better"] = scenario.lower_is_better
        data["trade_off"] = [
            dict(zip(("threshold", "risk", "burden"), row, strict=True)) for row in self._risks_and_burdens(between)
        ]
        if names := scenario.game.group_names:
            outcome = scenario.outcome(solution.optimal_threshold)
            data["groups"] = {name: {key: outcome[f"{key}/{name}"] for key in GROUP_KEYS} for name in names}
        if self.decision.terms.max_burden is not None:
            capped = best_under_burden_cap(scenario, self.decision.terms.max_burden)
            outcome = {"threshold": capped} | scenario.outcome(capped)
            data["capped"] = {key: value for key, value in outcome.items() if "/" not in key}
        if self.evidence.robust:
            data["robust"] = asdict(self.evidence.robust) | {"ranges": self._ranges}
        premised = {"measured": premises.measured(scenario), "assumed": premises.assumed(scenario)}
        return data | {"decision": decision} | premised

    @property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        ranges = self.evidence.ranges
        return {name: span for name, span in ranges.items() if name != "shares"} | ranges.get("shares", {})

    def _risks_and_burdens(self, thresholds: Array) -> list[list[float]]:
        """Returns each threshold with its risk and burden, from the most lenient to the strictest."""
        scenario = self.scenario
        ordered = scenario.mirror(np.unique(scenario.mirror(thresholds)))
        return np.column_stack([ordered, scenario.risk(ordered), scenario.burden(ordered)]).tolist()

    def _text(self, cutoff: float) -> str:
        return cutoff_text(self.decision, cutoff)

    @cached_property
    def named(self) -> dict[str, float]:
        """The written cut-offs by name. The optimal one knows no terms or ranges, so another may be recommended."""
        scenario, evidence = self.scenario, self.evidence
        optimal = recommended = self.decision.threshold.estimate or 0.0
        if self.decision.terms.limits or evidence.ranges or evidence.priced is not scenario:
            optimal = scenario.mirror(best_cutoff(Evidence(scenario, decimals=evidence.decimals), Terms()).cutoff)
        naive = written_naive(scenario.game, scenario.mirror(self.solution.naive_threshold), self.decision.decimals)
        named = {"naive": scenario.mirror(naive), "optimal": optimal}
        return named if recommended == optimal else named | {"recommended": recommended}

    def _thresholds(self) -> Section:
        rows = [
            [name, self._text(cutoff), *_figures(self.scenario.outcome(cutoff), _OF_A_THRESHOLD)]
            for name, cutoff in self.named.items()
        ]
        return Section(
            "If gaming were ignored",
            ["The naive threshold would be the best if nobody moved. These figures are after people respond."],
            Table(["", "Threshold", *_OF_A_THRESHOLD.values()], rows),
            technical=True,
        )

    def _trade_off(self) -> Section | None:
        between = np.linspace(self.named["naive"], self.named["optimal"], 5).round(self.decision.decimals) + 0.0
        rows = [
            [self._text(cutoff), number(risk, 5), number(burden, 5)]
            for cutoff, risk, burden in self._risks_and_burdens(between)
        ]
        title = "Risk against burden, between the naive and the optimal threshold"
        return Section(title, table=Table(["Threshold", "Risk", "Burden"], rows), technical=True) if rows[1:] else None

    def _retraining(self) -> Section:
        solution = self.solution
        if solution.stable is None or solution.retraining_risk is None or solution.retraining_burden is None:
            unknown = (
                f"A response is sampled, so risks have a standard error of about {solution.standard_error:.2g}, "
                "and stability and retraining are not judged."
            )
            return Section("Retraining", [unknown], technical=True)
        if solution.retraining_cycle:
            low, high = (self._text(self._written(end)) for end in solution.retraining_cycle)
            course = f"Retraining never settles: it cycles between {low} and {high}. Over the cycle its"
            there = {"risk": solution.retraining_risk, "burden": solution.retraining_burden}
        else:
            limit = self._written(solution.retraining_limit or 0.0)
            course, there = f"Retraining settles at {self._text(limit)}. There its", self.scenario.outcome(limit)
        optimum = self.scenario.outcome(self.named["optimal"])
        risk, burden = (_against_optimum(there[key], optimum[key]) for key in ("risk", "burden"))
        sentences = [f"{course} risk is {risk}, and its burden is {burden}.", self._stability(solution.stable)]
        return Section("Retraining", list(filter(None, sentences)), technical=True)

    def _written(self, threshold: float) -> float:
        """Rounds a threshold of retraining. On a table, retraining chooses written cut-offs already."""
        return round(threshold, self.decision.decimals) + 0.0 if self.solution.grid_step is None else threshold

    def _stability(self, stable: list[tuple[float, float]]) -> str:
        step = self.solution.grid_step
        if step is None:
            places = [" to ".join(dict.fromkeys(self._text(self._written(end)) for end in ends)) for ends in stable]
            return f"Locally stable: {', '.join(places)}." if places else "No threshold is locally stable."
        # On a table, which points are stable is sampling noise.
        if step <= 10.0**-self.decision.decimals * (1 + 1e-9):
            return ""
        is_coarse = step > min(cohort.context.reach or np.inf for cohort in self.scenario.game.cohorts) / 4
        coarse = ", coarse beside the reach" if is_coarse else ""
        return f"On a table, this is judged on a grid with steps of about {step:.3g}{coarse}."

    def _over_ranges(self) -> Section | None:
        robust, own, decimals = self.evidence.robust, self.decision.exposure, self.decision.decimals
        if robust is None or own is None:
            return None
        scenario, game = self.scenario, self.evidence.priced.game
        naive = written_naive(game, scenario.mirror(robust.naive.threshold), decimals)
        # The upper neighbour rejects those whom the unrounded threshold does.
        rational = lattice.around(scenario.mirror(np.array([robust.all_rational.threshold])), decimals)[-1]
        rivals = np.array([naive, rational])
        rows = [["recommended", cutoff_text(self.decision), *_figures(own, own)]]
        for name, cutoff, exposure in zip(
            ("naive", "all-rational"), scenario.mirror(rivals), exposures(self.evidence, rivals, decimals), strict=True
        ):
            rows.append([name, self._text(float(cutoff)), *_figures(exposure, own)])
        sentences = [f"These figures are over all {robust.models} models in the ranges ({_spans(self._ranges)})."]
        if self.decision.terms.limits:
            sentences.append("The recommendation's regret is against the cut-offs within the limits.")
        header = ["", "Threshold", "Worst regret", "Best risk", "Worst risk"]
        return Section("Where behaviour is unknown", sentences, Table(header, rows), technical=True)

    def _who_pays(self) -> Section | None:
        names = self.scenario.game.group_names
        if not names:
            return None
        outcome = self.scenario.outcome(self.decision.threshold.estimate or 0.0)
        rows = [[name, *(number(outcome[f"{key}/{name}"]) for key in _OF_A_GROUP)] for name in names]
        table = Table(["Group", *_OF_A_GROUP.values()], rows)
        return Section("Who pays at the recommended cut-off", table=table, technical=True)


def _figures(values: Mapping[str, float], keys: Mapping[str, Any]) -> list[str]:
    return [number(values[key], 5) for key in keys]


def _against_optimum(value: float, optimum: float) -> str:
    gap = round(value - optimum, 5)
    relation = f"which is {number(abs(gap), 5)} {'above' if gap > 0 else 'below'}" if gap else "the same as"
    return f"{number(value, 5)}, {relation} the optimum's"


def _spans(ranges: Mapping[str, tuple[float, float]]) -> str:
    return ", ".join(
        f"{name.replace('_', '-')} {low:g}" + (f" to {high:g}" if low < high else "")
        for name, (low, high) in ranges.items()
    )
