"""Thresholds as a task."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

from gymnasium.error import ResetNeeded

from strat_env.agents.references import REFERENCE_LINES
from strat_env.agents.threshold_arena import ThresholdArena
from strat_env.envs.settings import Settings
from strat_env.envs.sources import as_scenario, is_drawn
from strat_env.model.fico import NOTE, is_fico
from strat_env.model.scenario import Scenario
from strat_env.planning.schedules import Schedule, policies_of
from strat_env.training.plan import edits
from strat_env.training.plan.tasks import Backdrop, Task, as_keywords

_LIKE_UNKNOWN = ("StratEnv/Selective-v0", "StratEnv/Shifting-v0")


class ThresholdTask(Task):
    arena_class, decision_label = ThresholdArena, "threshold"

    def _completed(self) -> dict[str, Any]:
        given = replace(self, keywords={"scenario": None} | self.keywords)._edited()
        scenario = given.pop("scenario")
        settings = Settings.from_keywords(
            given, ["scenario", "share.rational", *edits.SHORTHANDS, *edits.SCENARIO_FIELDS]
        )
        return {"scenario": scenario if is_drawn(scenario) else as_scenario(scenario), **as_keywords(settings)}

    def _edited(self) -> dict[str, Any]:
        given = dict(self.keywords)
        wanted = {
            name.removeprefix("scenario."): given.pop(name)
            for name in self.keywords
            if name not in self.own_keywords
            and (
                edits.is_shorthand(name) or name.startswith("scenario.") or name.split(".")[0] in edits.SCENARIO_FIELDS
            )
        }
        is_file = isinstance(given.get("scenario"), str | PathLike) and not is_drawn(given["scenario"])
        if not (wanted or is_file):  # a file is read now, since workers may not have it
            return given
        scenario = given["scenario"] if "scenario" in given else replace(self, keywords=given).scenario
        if is_drawn(scenario) or (scenario is None and "scenario" not in given):
            raise ValueError(f"the scenario is drawn anew each episode, so {', '.join(wanted)} cannot be set")
        return given | {"scenario": edits.edit_scenario(as_scenario(scenario), wanted)}

    def for_policy(self, actions: str | None) -> Self:
        return self._with(actions=actions)

    @cached_property
    def scenario(self) -> Scenario | None:
        if self.is_ours:  # without the cost of making it
            return None if is_drawn(self.keywords["scenario"]) else self.keywords["scenario"]
        try:
            return self.make().unwrapped.scenario  # type: ignore[attr-defined]
        except ResetNeeded:
            return None

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.arena.inner.group_names)

    @property
    def sign(self) -> float:
        return float(self.arena.inner.sign)

    @property
    def decision_keys(self) -> tuple[str, ...]:
        return tuple(f"threshold/{name}" for name in self.arena.rules.groups) or ("threshold",)

    @property
    def _is_lagged(self) -> bool:
        return bool(self.settings["adaptation_rate"] < 1)

    @cached_property
    def _has_dynamics(self) -> bool:
        if self.scenario:  # without the cost of making it
            return self.scenario.game.has_dynamics
        self.example.reset(seed=0)
        return bool(self.arena.inner.scenario.game.has_dynamics)

    @property
    def tuned_as(self) -> str:
        """Lag and dynamics call for a long view, whatever the population."""
        if self._has_dynamics or self._is_lagged:
            return "Climb-v0" if self._has_dynamics else "Lagged-v0"
        return "Unknown-v0" if self.id in _LIKE_UNKNOWN else self.id

    @property
    def reference_lines(self) -> tuple[str, ...]:
        moving_pays = self._is_lagged or self._has_dynamics or self.settings["change_rate"]
        return REFERENCE_LINES if moving_pays else REFERENCE_LINES[:1]

    @property
    def reference(self) -> str | None:
        is_the_optimum = len(self.reference_lines) == 1 and not self.settings["burden_weight"]
        return None if is_the_optimum else self.reference_lines[-1]

    @property
    def regret_against(self) -> str:
        whose = "the" if self.scenario else "each episode's own"
        if self._has_dynamics:
            return f"{whose} plan, best-schedule"
        best = f"{whose} best fixed threshold"
        if self.settings["change_rate"]:
            best = "the best fixed threshold of the scenario in force"
        best += " for each group" * self.settings["per_group"]
        return best if self.arena.inner.exact else f"{best}, as estimated from a sample of agents"

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.settings["objective"] == "profit":
            notes.append("The reward is the profit: what the accepted of label 1 bring, less what those of 0 cost.")
        if self._is_lagged:
            notes.append(
                "Under lag, regret is against the threshold with the least risk once all have adapted. A moving "
                "threshold can beat it, and so can another fixed one while they adapt, so regret can be negative."
            )
        if self._has_dynamics and self.settings["objective"] == "error":
            notes.append(
                "Warning: with dynamics, the error rate rewards making people clearly unqualified, and the plan "
                "does so. `solve` plans for profit: to rank by that, set objective=profit."
            )
        if self._has_dynamics:
            notes.append(
                "Decisions change people's true scores here. The plan knows how. "
                "It is the best schedule that a search found, and is not proved optimal."
            )
        return [*notes, NOTE] if self.scenario and is_fico(self.scenario) else notes

    def backdrop(self, seed: int) -> Backdrop:
        solved = not (self._has_dynamics or self.settings["per_group"] or self.settings["change_rate"])
        self.example.reset(seed=seed)
        env = self.arena.inner
        return Backdrop(env.sign * env.axis.edges, env.scenario, varies=self.scenario is None, solved=solved)

    def schedules(self, seed: int) -> dict[str, Schedule]:
        if not self._has_dynamics:
            return {}
        self.example.reset(seed=seed)
        return policies_of(self.example)
