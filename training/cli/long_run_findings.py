"""What `solve` finds of a scenario with dynamics: the myopic, best fixed and planned policies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, islice
from typing import Any

from strat_env.arrays import Array
from strat_env.decision import lattice
from strat_env.findings import Findings, KeyFigure, Plot, Section, Table, number
from strat_env.model.scenario import Scenario
from strat_env.planning.mechanisms import mechanisms
from strat_env.planning.schedules import Schedule, score_changes
from strat_env.training.cli import premises
from strat_env.training.report.schedule_plots import schedules_plot

_STEPS_SHOWN = 12
_MEANINGS = (
    "The myopic policy takes the best threshold for each round alone. The best fixed one holds a single threshold. "
    "The planned one looks to the end; it is a local optimum, so a better schedule may exist."
)


@dataclass(frozen=True)
class SolvedLongRun:
    """An environment that has been reset, with its policies by name."""

    env: Any
    policies: dict[str, Schedule]

    @cached_property
    def scenario(self) -> Scenario:
        return self.env.scenario

    @property
    def _reward(self) -> str:
        settings = self.env.settings
        return "profit" if settings.objective == "profit" and not settings.burden_weight else "reward"

    def plot(self, file_format: str) -> bytes:
        return schedules_plot(self.policies, self.scenario, file_format, self._reward)

    def findings(self, remarks: Sequence[str]) -> Findings:
        """The `remarks` say what the figures leave out."""
        settings, assumed, at_work = self.env.settings, self._assumed(), mechanisms(self.env)
        planned, fixed, myopic = (self.policies[name].mean_reward for name in ("planned", "best_fixed", "myopic"))
        picture = Plot("Each policy's thresholds, rewards and true scores by round", partial(self.plot, "svg"))
        return Findings(
            headline=f"The planned schedule has a mean {self._reward} of {number(planned)} for each person and round.",
            summary=[
                f"Decisions change these people, and the plan looks ahead to round {settings.horizon:,}.",
                f"It earns {number(planned - fixed)} more than the best fixed threshold, and "
                f"{number(planned - myopic)} more than the myopic policy.",
                f"At work here: {'; '.join(at_work)}.",
            ],
            key_figures=[
                KeyFigure(title, number(policy.mean_reward), f"mean {self._reward}")
                for title, policy in zip(self._titles, self.policies.values(), strict=True)
            ],
            sections=[self._comparison(), self._plan(), self._scores(), Section("Round by round", plots=[picture])],
            assumptions=[*premises.as_sentences(premises.measured(self.scenario), assumed), *remarks],
            data={
                "long_run": {name: schedule.to_dict() for name, schedule in self.policies.items()},
                **{
                    key: getattr(settings, key)
                    for key in ("objective", "horizon", "bins", "per_group", "burden_weight")
                },
                "lower_is_better": self.scenario.lower_is_better,
                "groups": list(self.scenario.game.group_names),
                "measured": premises.measured(self.scenario),
                "assumed": assumed,
                "mechanisms": at_work,
                "remarks": list(remarks),
            },
        )

    def _score(self, value: float) -> str:
        return number(value, lattice.decimals_for(self.scenario.game))

    def _cutoff(self, threshold: float) -> str:
        """Writes a threshold. The end levels hold the tails, so an end of the range decides for those beyond it too."""
        game = self.scenario.game
        whom = {game.low: " (everyone)", game.high: " (nobody)"}.get(self.scenario.mirror(threshold), "")
        return self._score(threshold) + whom

    def _span(self, thresholds: Array) -> str:
        return " to ".join(dict.fromkeys(map(self._cutoff, (thresholds.min(), thresholds.max()))))

    @property
    def _titles(self) -> list[str]:
        return [name.replace("_", " ").capitalize() for name in self.policies]

    @property
    def _threshold_titles(self) -> list[str]:
        return [f"Threshold, {name}" for name in self.env.group_names] if self.env.settings.per_group else ["Threshold"]

    def _comparison(self) -> Section:
        settings, loss, policies = self.env.settings, self.scenario.loss, self.policies.values()
        rows = [
            [f"Mean {self._reward}", *(number(policy.mean_reward) for policy in policies)],
            ["In the first round", *(number(policy.rewards[0]) for policy in policies)],
            ["In the last round", *(number(policy.rewards[-1]) for policy in policies)],
        ]
        by_round = [policy.thresholds.reshape(settings.horizon, -1) for policy in policies]
        for column, title in enumerate(self._threshold_titles):
            rows.append([title, *(self._span(thresholds[:, column]) for thresholds in by_round)])
        earned = "minus the error rate"
        if settings.objective == "profit":
            earned = f"{loss.false_reject:g} for accepting label 1 and -{loss.false_accept:g} for accepting label 0"
        if settings.burden_weight:
            earned += f", less {settings.burden_weight:g} times the burden"
        return Section(
            "The policies", [_MEANINGS, f"The {self._reward} is {earned}."], Table(["", *self._titles], rows)
        )

    def _plan(self) -> Section:
        planned = self.policies["planned"].thresholds.reshape(self.env.settings.horizon, -1)
        rows, played = [], 0
        for thresholds, run in islice(groupby(planned.tolist()), _STEPS_SHOWN):
            first, played = played + 1, played + len(list(run))
            rows.append([f"{first} to {played}" if played > first else str(first), *map(self._cutoff, thresholds)])
        sentences = [f"It accepts reports at or {'below' if self.scenario.lower_is_better else 'above'} the threshold."]
        if played < len(planned):
            sentences.append("--json and --plot give the later rounds.")
        return Section("The plan", sentences, Table(["Rounds", *self._threshold_titles], rows))

    def _scores(self) -> Section:
        """Averages over all rounds, since a plan has no reason to look after anybody in its last few."""
        changes = [score_changes(schedule) for schedule in self.policies.values()]
        base, rows = self.policies["planned"].base_scores, []
        for name in changes[0]:
            means = [self._score(change[name].mean()) for change in changes]
            start = self._score(base.get(f"mean_score/{name}", base["mean_score"]))
            rows.append([name, start, *(mean if mean.startswith("-") else f"+{mean}" for mean in means)])
        sentences = [
            "These are the mean true score at the start, and its change under each policy, as a mean over rounds."
        ]
        if self.scenario.lower_is_better:
            sentences.append("Lower is better.")
        return Section("True scores", sentences, Table(["Group", "Start", *self._titles], rows))

    def _assumed(self) -> list[str]:
        game, bins = self.scenario.game, self.env.settings.bins
        by_group = {}
        has_cycle = any(cohort.dynamics and cohort.dynamics.cycle for cohort in game.cohorts)
        for cohort in game.cohorts:
            dynamics = self.scenario.mirror(cohort.dynamics)
            assert dynamics is not None
            text = f"{dynamics.improvement:.1%} of moves real, {dynamics.turnover:.1%} replaced each round"
            by_group[cohort.name] = text.replace(".0%", "%") + "".join(
                f", a change of {change:+g} after a {decision.replace('_', ' ')}"
                for decision, change in vars(dynamics.after).items()
                if change
            )
        return [
            *premises.assumed(self.scenario),
            *premises.for_groups(by_group),
            f"the chance of label 1 at a true score {'changes only with the cycle' if has_cycle else 'never changes'}",
            f"scores and their changes are rounded to {bins:,} levels of width {game.width / bins:.4g}",
        ]
