"""The task of the environments whose decision is a linear rule."""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Self

from strat_env.agents.protocol import LINEAR, Knowledge, LinearBriefing
from strat_env.agents.tasks import edits
from strat_env.agents.tasks.rewards import Trials, maximise, mean_reward
from strat_env.agents.tasks.task import Backdrop, Task, as_keywords
from strat_env.arrays import Array
from strat_env.linear.behaviour import parsed_cost, parsed_responses
from strat_env.linear.env import LinearEnv, LinearSettings
from strat_env.linear.problem import KEYWORDS, LinearProblem, is_about_agents
from strat_env.linear.rules import offset_of


class LinearTask(Task):
    serves, kind, offers = LinearEnv, LINEAR, ("cost", "truth")
    decision, decisions, decision_label = "a linear rule", "linear rules", "boundary's offset"

    def checked_keywords(self) -> dict[str, Any]:
        keywords = self._with_edits()
        if not self.is_ours:  # a user's class or factory may take other keywords than ours
            return keywords
        problem = keywords.pop("problem", None) or LinearProblem()
        settings = LinearSettings.from_keywords(keywords, [*KEYWORDS, "sigma", "reach"])
        return {"problem": problem, **as_keywords(settings)}

    def _with_edits(self) -> dict[str, Any]:
        given = dict(self.keywords)
        names = [name for name in given if name not in self.own_keywords]
        shorthands = {name: given.pop(name) for name in names if edits.is_shorthand(name)}
        paths = {name: given.pop(name) for name in names if name in given and is_about_agents(name, self.keywords)}
        needs_us = shorthands or any("." in name or name == "file" for name in paths)
        if not (needs_us or (paths and self.is_ours)):
            return dict(self.keywords)
        if given.get("problem") is not None:
            raise ValueError(f"a problem already says who the agents are: leave out {', '.join(paths | shorthands)}")
        about = edits.with_paths({"responses": [{"type": "rational"}]}, paths)
        benefit = about.get("benefit", 1.0)
        cost, responses = parsed_cost(about.get("cost") or {}, benefit), parsed_responses(about["responses"])
        about["cost"], about["responses"] = edits.with_shorthands(cost, benefit, responses, shorthands)
        return given | {"problem": LinearProblem(**about)}

    def for_learner(self, learner: Any) -> Self:
        return self.with_settings(observation=getattr(learner, "observation", None))

    def for_policy(self, actions: str | None) -> Self:
        return self.with_settings(observation="summary")

    @cached_property
    def rules(self) -> LinearBriefing:  # type: ignore[override]
        env, settings = self.inner, self.inner.settings
        if self.action_range() != (-1, 1):
            raise ValueError(f"the action of a linear rule must stay within [-1, 1], not {self.env.action_space}")
        shared = LinearBriefing.shared_with(settings) | {"horizon": self.rounds(settings.horizon)}
        return LinearBriefing(len(env.columns), loss=env.problem.loss, **shared)

    def signature(self) -> dict[str, Any]:
        return super().signature() | {"columns": list(self.inner.columns)} | self.rules.signature()

    def refusal(self, learner: Any) -> str | None:
        shown = self.inner.settings.observation
        if getattr(learner, "observation", shown) != shown:
            return f"it needs one that is made with observation={learner.observation!r}"
        return super().refusal(learner)

    def knowledge(self, needs: tuple[str, ...], seed: int) -> Knowledge:
        return Knowledge(
            cost=self.inner.problem.mobility if "cost" in needs else None,
            truth=self._best_fixed(seed) if "truth" in needs else None,
        )

    def _best_fixed(self, seed: int) -> Array:
        best = _least_costly(self.inner.problem, self.inner.settings.burden_weight).copy()
        return best if self.is_plain else maximise(Trials(self, seed).of_holding, best, -1, 1)

    def exact_reward(self, info: Mapping[str, Any]) -> float:
        return mean_reward(info, self.inner.settings)

    def sampled_reward(self, observation: Any, info: Mapping[str, Any]) -> float:
        if isinstance(observation, Mapping):  # a sample of rows does not say which of them were accepted
            return math.nan
        return float(-observation[-2] - self.inner.settings.burden_weight * info["burden"])

    def recorded(self, action: Any) -> dict[str, float]:
        rule = self.inner.in_original_units(action)
        return {f"weight.{column}": weight for column, weight in rule.weights.items()} | {"intercept": rule.intercept}

    def score(self, decision: Any) -> tuple[float, float]:
        rule = self.rules.action_for(decision).astype(float)
        readable = self.inner.in_original_units(rule)
        self.findings["rule"] = [*readable.weights.items(), ("(intercept)", readable.intercept)]
        return offset_of(rule), self.inner.risk(rule) - self.inner.reference.risk

    @property
    def tuned_as(self) -> str:
        return "Linear-v0"

    @property
    def reference_lines(self) -> tuple[str, ...]:
        return ("best-fixed",)

    @property
    def reference(self) -> str | None:
        return "best-fixed" if self.settings["burden_weight"] else None

    @property
    def regret_against(self) -> str:
        return str(self.inner.reference.method)

    def backdrop(self, seed: int) -> Backdrop:
        return Backdrop(varies=False)


@lru_cache(maxsize=4)
def _least_costly(problem: LinearProblem, burden_weight: float) -> Array:
    def earned(rule: Array) -> float:
        figures = problem.figures(rule)
        return -figures["risk"] - burden_weight * figures["burden"]

    return maximise(earned, problem.reference.rule, -1, 1) if burden_weight else problem.reference.rule
