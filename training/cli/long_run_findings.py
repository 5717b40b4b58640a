"""`solve` on a scenario with dynamics: the myopic, best fixed and planned policies, in plain words and as JSON."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from strat_env import Check, Scenario, Schedule, diagnose, evaluate_schedule
from strat_env.arrays import Array
from strat_env.decision import Terms, lattice
from strat_env.decision.cautions import warn_of
from strat_env.planning.scenarios import warn_of_rounding
from strat_env.planning.schedules import policies_of, score_changes
from strat_env.training.cli import premises
from strat_env.training.cli.narration import noting_warnings, say
from strat_env.training.cli.options import print_table
from strat_env.training.cli.solve_flags import SolveFlags
from strat_env.training.plan.tasks import Task
from strat_env.training.report import style
from strat_env.training.report.schedule_plots import schedules_plot
from strat_env.training.report.tables import number
from strat_env.training.store import outputs

_STEPS_SHOWN = 12
_MEANINGS = (
    "The myopic policy takes the best threshold for each round alone. The best fixed one holds a single threshold. "
    "The planned one looks to the end; it is a local optimum, so a better schedule may exist."
)


def solve_long_run(
    flags: SolveFlags,
    task: Task,
    terms: Terms,
    remarks: list[str],
    *,
    seed: int,
    diagnostics: bool,
    plot: Path | None,
    as_json: bool,
) -> None:
    if terms.limits or flags.has_ranges or flags.money_columns:
        raise ValueError(
            "a quota, --max-burden, a range for the behaviour and --gain or --loss as a column are for a single "
            "cut-off on people who do not change, and this scenario has dynamics: leave out one or the other"
        )
    # Under the error rate, the default of most ids, a plan would gain by making people clearly unqualified.
    changes: dict[str, Any] = {"objective": flags.edits.get("objective", "profit")}
    if flags.gain is not None:
        if task.scenario is None:
            raise ValueError("--gain and --loss need a fixed scenario, and this one is drawn anew each episode")
        changes["scenario"] = replace(task.scenario, loss=flags.weights())
    with noting_warnings() as noted:
        env: Any = task.make(**changes).unwrapped
        env.reset(seed=seed)
        warn_of(env.scenario)
        warn_of_rounding(env.scenario, env.settings.bins)
        policies = policies_of(env)
        if terms.current is not None:
            policies["current"] = evaluate_schedule(env, np.full(env.settings.horizon, terms.current))
    flags.save(task.scenario and env.scenario)
    findings = LongRunFindings(env, policies, diagnose(env.scenario) if diagnostics else [], remarks, noted)
    if plot:
        outputs.write_file(plot, schedules_plot(policies, env.scenario, style.format_of(plot), findings.reward))
    if as_json:
        print(json.dumps(findings.to_dict(), indent=1))
    else:
        findings.tell()


@dataclass(frozen=True)
class LongRunFindings:
    env: Any
    policies: dict[str, Schedule]
    checks: list[Check]
    remarks: list[str]
    warnings: list[str]

    @cached_property
    def scenario(self) -> Scenario:
        return self.env.scenario

    @property
    def reward(self) -> str:
        settings = self.env.settings
        return "profit" if settings.objective == "profit" and not settings.burden_weight else "reward"

    def to_dict(self) -> dict[str, Any]:
        settings = self.env.settings
        return {
            "long_run": {name: schedule.to_dict() for name, schedule in self.policies.items()},
            **{key: getattr(settings, key) for key in ("objective", "horizon", "bins", "per_group", "burden_weight")},
            "lower_is_better": self.scenario.sign < 0,
            "groups": list(self.scenario.game.group_names),
            **({"diagnostics": [vars(check) for check in self.checks]} if self.checks else {}),
            "measured": premises.measured(self.scenario),
            "assumed": self._assumed,
            "remarks": self.remarks,
            "warnings": self.warnings,
        }

    def tell(self) -> None:
        planned, fixed, myopic = (self.policies[name].mean_reward for name in ("planned", "best_fixed", "myopic"))
        say(
            f"Decisions change these people. Up to round {self.env.settings.horizon:,}, the planned schedule has a",
            f"mean {self.reward} of {number(planned)} for each person and round: {number(planned - fixed)} more than",
            f"the best fixed threshold, and {number(planned - myopic)} more than the myopic policy.",
        )
        print()
        self._tell_policies()
        print()
        say(_MEANINGS, self._about_rewards, *self.remarks)
        self._tell_plan()
        self._tell_scores()
        print()
        say("Measured:", "; ".join(premises.measured(self.scenario) or ["nothing"]) + ".")
        say("Assumed:", "; ".join(self._assumed) + ".")
        if self.checks:
            print("", *self.checks, sep="\n")

    @property
    def _about_rewards(self) -> str:
        settings, loss = self.env.settings, self.scenario.loss
        profit = f"{loss.false_reject:g} for accepting label 1 and -{loss.false_accept:g} for accepting label 0"
        earned = profit if settings.objective == "profit" else "minus the error rate"
        burden = f", less {settings.burden_weight:g} times the burden" * bool(settings.burden_weight)
        return f"The {self.reward} is {earned}{burden}."

    def _score(self, value: float) -> str:
        return number(value, lattice.decimals_for(self.scenario.game))

    def _cutoff(self, threshold: float) -> str:
        """The end levels hold the tails, so an end of the range decides for those beyond it too."""
        game = self.scenario.game
        whom = {game.low: " (everyone)", game.high: " (nobody)"}.get(self.scenario.sign * threshold, "")
        return self._score(threshold) + whom

    def _span(self, thresholds: Array) -> str:
        return " to ".join(dict.fromkeys(map(self._cutoff, (thresholds.min(), thresholds.max()))))

    @property
    def _titles(self) -> list[str]:
        return [name.replace("_", " ").capitalize() for name in self.policies]

    def _tell_policies(self) -> None:
        rows = [[f"Mean {self.reward}", *(number(one.mean_reward) for one in self.policies.values())]]
        for name, now in (("In the first round", 0), ("In the last round", -1)):
            rows.append([name, *(number(one.rewards[now]) for one in self.policies.values())])
        for block, name in enumerate(self._blocks):
            spans = (
                self._span(one.thresholds.reshape(len(one.rewards), -1)[:, block]) for one in self.policies.values()
            )
            rows.append([name, *spans])
        print_table(["", *self._titles], rows)

    @property
    def _blocks(self) -> list[str]:
        return [f"Threshold, {name}" for name in self.env.group_names] if self.env.settings.per_group else ["Threshold"]

    def _tell_plan(self) -> None:
        planned = self.policies["planned"].thresholds.reshape(self.env.settings.horizon, -1)
        rows, played = [], 0
        for thresholds, run in islice(groupby(planned.tolist()), _STEPS_SHOWN):
            first, played = played + 1, played + len(list(run))
            rows.append([f"{first} to {played}" if played > first else str(first), *map(self._cutoff, thresholds)])
        print(f"\nThe plan accepts reports at or {'below' if self.scenario.sign < 0 else 'above'}:")
        print_table(["Rounds", *self._blocks], rows, ())
        if played < len(planned):
            print("--json and --plot give the later rounds.")

    def _tell_scores(self) -> None:
        """Over all rounds, since a plan has no reason to look after anybody in its last few."""
        changes = [score_changes(schedule) for schedule in self.policies.values()]
        base, rows = self.policies["planned"].base_scores, []
        for name in changes[0]:
            means = (self._score(one[name].mean()) for one in changes)
            start = self._score(base.get(f"mean_score/{name}", base["mean_score"]))
            rows.append([name, start, *(mean if mean[0] == "-" else f"+{mean}" for mean in means)])
        print()
        say(
            "The mean true score at the start, and its change under each policy, as a mean over rounds.",
            "Lower is better." * (self.scenario.sign < 0),
        )
        print_table(["Group", "Start", *self._titles], rows)

    @property
    def _assumed(self) -> list[str]:
        game, bins = self.scenario.game, self.env.settings.bins
        groups: dict[str, list[str]] = {}
        for cohort in game.cohorts:
            dynamics = self.scenario.mirror(cohort.dynamics)
            assert dynamics is not None
            after = [
                f", a change of {change:+g} after a {decision.replace('_', ' ')}"
                for decision, change in vars(dynamics.after).items()
                if change
            ]
            text = f"{dynamics.improvement:.1%} of moves real, {dynamics.turnover:.1%} replaced each round"
            groups.setdefault(text.replace(".0%", "%") + "".join(after), []).append(cohort.name)
        return [
            *premises.assumed(self.scenario),
            *(text if len(groups) == 1 else f"for {', '.join(names)}: {text}" for text, names in groups.items()),
            "the chance of label 1 at a true score never changes",
            f"scores and their changes are rounded to {bins:,} levels of width {game.width / bins:.4g}",
        ]
