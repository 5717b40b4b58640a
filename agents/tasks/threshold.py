"""The task of the threshold environments. For a learner, higher scores are always better."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from os import PathLike
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from strat_env.agents.protocol import NEEDS, THRESHOLD, Knowledge, Rules, learner_seed
from strat_env.agents.references import REFERENCE_LINES
from strat_env.agents.tasks import edits
from strat_env.agents.tasks.late_outcomes import WaitsForOutcomes
from strat_env.agents.tasks.per_group import OneForEachGroup
from strat_env.agents.tasks.rewards import Trials, maximise, mean_reward
from strat_env.agents.tasks.task import Backdrop, Task, as_keywords
from strat_env.arrays import Array
from strat_env.decision.cautions import warnings_of
from strat_env.envs.sources import as_scenario, is_drawn, settings_for
from strat_env.envs.threshold import ThresholdEnv
from strat_env.model.fico import NOTE, is_fico
from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.model.simulator import Oracle
from strat_env.planning.mechanisms import mechanisms
from strat_env.planning.schedules import best_fixed, best_schedule, evaluate_schedule, policies_of

_GIVE_LABELS_AWAY = ("population", "oracle")


class ThresholdTask(Task):
    serves, kind, offers = ThresholdEnv, THRESHOLD, NEEDS
    decision, decisions, decision_label = "a threshold", "thresholds", "threshold"

    def checked_keywords(self) -> dict[str, Any]:
        if not self.is_ours:  # a user's class or factory may take other keywords than ours
            return self._with_edits(dict(self.keywords))
        keywords = self._with_edits({"scenario": None} | self.keywords)
        scenario = keywords.pop("scenario")
        others = ["scenario", "share.rational", *edits.SHORTHANDS, *edits.SCENARIO_FIELDS]
        if not is_drawn(scenario):
            scenario = as_scenario(scenario)
        return {"scenario": scenario, **as_keywords(settings_for(scenario, keywords, others))}

    def _with_edits(self, keywords: dict[str, Any]) -> dict[str, Any]:
        names = [name for name in keywords if name not in self.own_keywords and _is_edit(name)]
        wanted = {name.removeprefix("scenario."): keywords.pop(name) for name in names}
        is_file = isinstance(keywords.get("scenario"), str | PathLike) and not is_drawn(keywords["scenario"])
        if not (wanted or is_file):  # a file is read now, since workers may not have it
            return keywords
        scenario = keywords["scenario"] if "scenario" in keywords else self.from_spec(self.spec, keywords).scenario
        if isinstance(scenario, Mapping) and is_drawn(scenario) and all(name.startswith("scenario.") for name in names):
            return keywords | {"scenario": edits.edit_generator(scenario, wanted)}
        if is_drawn(scenario) or (scenario is None and "scenario" not in keywords):
            raise ValueError(f"the scenario is drawn anew each episode, so {', '.join(wanted)} cannot be set")
        return keywords | {"scenario": edits.edit_scenario(as_scenario(scenario), wanted)}

    def for_policy(self, actions: str | None) -> Self:
        return self.with_settings(actions=actions)

    def mirrored(self, scores: Any) -> Any:
        return self.inner.sign * scores + 0.0

    @cached_property
    def rules(self) -> Rules:
        env, settings = self.inner, self.inner.settings
        shared: dict[str, Any] = Rules.shared_with(settings) | {"horizon": self.rounds(settings.horizon)}
        return Rules(
            (env.axis.low, env.axis.high),
            settings.bins,
            loss=env.loss,
            actions=settings.actions,
            groups=tuple(env.group_names) if settings.per_group else (),
            action_range=self.action_range(),
            **shared,
        )

    def signature(self) -> dict[str, Any]:
        rules = self.rules
        axis = {"bins": rules.bins, "range": sorted(map(self.mirrored, rules.range))}
        groups = {"groups": list(rules.groups)} if rules.groups else {}
        return super().signature() | axis | {"lower_is_better": self.mirrored(1) < 0} | rules.signature() | groups

    def refusal(self, learner: Any) -> str | None:
        for need in _GIVE_LABELS_AWAY:
            if need in learner.needs and self.rules.labels == "accepted":
                return f"it needs the {need}, which would give away the labels of the rejected"
        if self._is_copied(learner) and "oracle" in learner.needs:
            return "it needs the oracle, which answers for everybody and not for one group"
        return super().refusal(learner)

    def _is_copied(self, learner: Any) -> bool:
        return bool(self.rules.groups) and getattr(learner, "single_threshold", False)

    def seated(self, learner: Any) -> Any:
        player = OneForEachGroup(learner) if self._is_copied(learner) else learner
        must_wait = self.rules.outcome_delay and getattr(learner, "waits_for_outcomes", False)
        return WaitsForOutcomes(player) if must_wait else player

    def knowledge(self, needs: tuple[str, ...], seed: int) -> Knowledge:
        if not needs:
            return Knowledge()

        def about(game: Game) -> dict[str, Any]:
            return {
                "population": game.population if "population" in needs else None,
                "cost": game.mobility if "cost" in needs else None,
            }

        scenario = self.inner.scenario
        held = self._best_fixed(seed) if "truth" in needs else None
        return Knowledge(
            **about(scenario.game),
            oracle=Oracle(scenario, learner_seed(seed, "oracle")).upright() if "oracle" in needs else None,
            truth=held,
            plan=partial(self._best_schedule, held, seed) if "truth" in needs else None,
            groups=tuple(Knowledge(**about(scenario.game.of_group(group))) for group in range(len(self.rules.groups))),
        )

    def _best_fixed(self, seed: int) -> Any:
        best = self.mirrored(best_fixed(self.inner, self.horizon).thresholds[0])
        if not self.is_plain:
            trials = Trials(self, seed)
            best = maximise(lambda threshold: trials.of_holding(self._as_decision(threshold)), best, *self.rules.range)
        return self._as_decision(best)

    def _best_schedule(self, held: Any, seed: int) -> list[Any]:
        """Returns the plan for our reward, unless a user's reward pays more for holding a threshold."""
        plan = best_schedule(self.inner, self.horizon)
        if plan.bound is not None and not plan.exact:
            self.findings["bound"] = plan.bound
        planned = [self._as_decision(thresholds) for thresholds in self.mirrored(plan.thresholds)]
        return planned if self.is_plain else max(planned, [held] * len(planned), key=Trials(self, seed).of_schedule)

    def _as_decision(self, thresholds: Any) -> Any:
        return np.array(thresholds) if self.rules.groups else np.asarray(thresholds).item()

    def exact_reward(self, info: Mapping[str, Any]) -> float:
        return mean_reward(info, self.inner.settings)

    def sampled_reward(self, observation: Any, info: Mapping[str, Any]) -> float:
        cost = np.ravel(self.rules.view(observation).last_cost)[-1]
        return float(-cost - self.inner.settings.burden_weight * info["burden"])

    def score(self, decision: Any) -> tuple[float, float]:
        """With a threshold for each group, the number is their mean over the agents, as in info."""
        env, game = self.inner, self.inner.scenario.game
        deployed = env.deployed_by(env.axis.action_for(np.ravel(np.asarray(decision, dtype=float))))
        blocks = [(1.0, game)]
        if self.rules.groups:
            blocks = [(cohort.share, game.of_group(group)) for group, cohort in enumerate(game.cohorts)]
        shares, games = zip(*blocks, strict=True)
        threshold = self.mirrored(float(np.dot(shares, np.ravel(deployed))))
        if game.has_dynamics:
            self._find_what_holding_does(self.mirrored(deployed))
            return threshold, math.nan
        risks = [block.risk(np.array([own]))[0] for block, own in zip(games, np.ravel(deployed), strict=True)]
        return threshold, float(np.dot(shares, risks) - env.optimal_risk)

    def _find_what_holding_does(self, threshold: Any) -> None:
        """With dynamics the regret is against a plan, which is worked out once for all learners, and so not here."""
        held = evaluate_schedule(self.inner, [threshold] * self.horizon)
        self.findings["held"] = held.mean_reward
        if not self.inner.settings.change_rate:  # or else the people at the end are not those of the start
            self.findings |= {f"base_{key}": score for key, score in held.base_scores.items()}

    def histogram(self, observation: Any) -> Array | None:
        return self._reports(observation) if self.keeps_layout else None

    def _reports(self, observation: Any) -> Array:
        view = self.rules.view(observation)
        # Under a delay the labelled rows are of an earlier round, and the third has all of this round's reports.
        reports = view.unlabelled if self.rules.outcome_delay else view.negatives + view.positives + view.unlabelled
        return np.asarray(np.atleast_2d(reports).sum(axis=0))

    @cached_property
    def scenario(self) -> Scenario | None:
        if self.is_ours:  # without the cost of making the environment
            return None if is_drawn(self.keywords["scenario"]) else self.keywords["scenario"]
        try:
            return self.make().unwrapped.scenario  # type: ignore[attr-defined]
        except ResetNeeded:
            return None

    @property
    def draws_worlds(self) -> bool:
        return self.scenario is None

    def _scenario_of(self, seed: int) -> Scenario:
        self.env.reset(seed=seed)
        scenario: Scenario = self.inner.scenario
        return scenario

    @property
    def decision_keys(self) -> tuple[str, ...]:
        return tuple(f"threshold/{name}" for name in self.rules.groups) or ("threshold",)

    @property
    def _is_lagged(self) -> bool:
        return bool(self.settings["adaptation_rate"] < 1)

    @cached_property
    def _has_dynamics(self) -> bool:
        return (self.scenario or self._scenario_of(0)).game.has_dynamics

    @property
    def tuned_as(self) -> str:
        """Lag and dynamics call for a long view, whatever the population."""
        if self._has_dynamics or self._is_lagged:
            return "Climb-v0" if self._has_dynamics else "Lagged-v0"
        return self.id if self.scenario else "Unknown-v0"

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
        if self.settings["per_group"]:
            best += " for each group"
        return best if self.inner.exact else f"{best}, as estimated from a sample of agents"

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.settings["objective"] == "profit":
            notes.append("The reward is the profit: what the accepted of label 1 bring, less what those of 0 cost.")
        if self._is_lagged and not self._has_dynamics:
            notes.append(
                "Under lag, regret is against the threshold with the least risk once all have adapted. A moving "
                "threshold can beat it, and so can another fixed one while they adapt, so regret can be negative."
            )
        if self._has_dynamics and self.settings["objective"] == "error":
            notes.append(
                "Warning: with dynamics, the error rate rewards making people clearly unqualified, and the plan "
                "does so. To rank by profit, set objective=profit."
            )
        if self._has_dynamics:
            notes.append(
                "Decisions change people's true scores here. The plan knows how. "
                "It is the best schedule that a search found, and is not proved optimal."
            )
        if self.scenario and is_fico(self.scenario):
            notes.append(NOTE)
        return [*notes, *(f"Warning: {warning}" for warning in self._table_warnings)]

    @cached_property
    def _table_warnings(self) -> list[str]:
        return warnings_of(self.scenario) if self.scenario else []

    def backdrop(self, seed: int) -> Backdrop:
        solved = not (self._has_dynamics or self.settings["per_group"] or self.settings["change_rate"])
        edges = self.mirrored(self.rules.edges)
        return Backdrop(edges, self._scenario_of(seed), varies=self.draws_worlds, solved=solved)

    def schedules(self, seed: int) -> dict[str, Any]:
        if not self._has_dynamics:
            return {}
        self.env.reset(seed=seed)
        return policies_of(self.env)

    def populations(self, seed: int, decisions: Array) -> tuple[str, Array] | None:
        env = self.inner
        env.reset(seed=seed)
        if self._has_dynamics:
            return "true score", np.asarray(evaluate_schedule(env, decisions).distributions)
        observations = [env.step(env.action_for(thresholds))[0] for thresholds in decisions]
        return "reported score", np.array([self._reports(observation)[1:-1] for observation in observations])

    def mechanisms(self, seed: int) -> list[str]:
        self.env.reset(seed=seed)
        return mechanisms(self.env)


def _is_edit(name: str) -> bool:
    """Tells whether a keyword changes the scenario, and is not one of the environment's."""
    return edits.is_shorthand(name) or name.startswith("scenario.") or name.split(".")[0] in edits.SCENARIO_FIELDS
