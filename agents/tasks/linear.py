"""The task of the environments whose decision is a linear rule."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from strat_env.agents.protocol import LINEAR, Knowledge, LinearBriefing
from strat_env.agents.tasks import edits
from strat_env.agents.tasks.rewards import Trials, maximise, mean_reward
from strat_env.agents.tasks.task import Backdrop, Task, as_keywords
from strat_env.arrays import Array
from strat_env.linear.behaviour import parsed_cost, parsed_responses
from strat_env.linear.env import LinearEnv
from strat_env.linear.problem import KEYWORDS, LinearProblem
from strat_env.linear.rules import offset_of
from strat_env.linear.sources import LinearEpisode, source_and_settings


class LinearTask(Task):
    serves, kind, offers = LinearEnv, LINEAR, ("cost", "truth")
    decision, decisions, decision_label = "a linear rule", "linear rules", "boundary's offset"

    def checked_keywords(self) -> dict[str, Any]:
        keywords = self._with_edits()
        if not self.is_ours:  # a user's class or factory may take other keywords than ours
            return keywords
        others = ["problem", "scenario", *KEYWORDS]
        rest = {name: value for name, value in keywords.items() if name not in others}
        settings = as_keywords(LinearEpisode.from_keywords(rest, [*others, *edits.SHORTHANDS]))
        source, _ = source_and_settings(keywords)
        return ({"problem": source} if isinstance(source, LinearProblem) else keywords) | settings

    def _with_edits(self) -> dict[str, Any]:
        """Returns the keywords with any paths, such as `cost.reach`, and shorthands, such as `sigma`, applied."""
        given = dict(self.keywords)
        names = [name for name in given if name not in self.own_keywords]
        shorthands = {name: given.pop(name) for name in names if edits.is_shorthand(name)}
        paths = {name: given.pop(name) for name in names if name in given and name.split(".")[0] in KEYWORDS}
        edited = [*shorthands, *(name for name in paths if "." in name)]
        if not (edited or "file" in paths):
            return dict(self.keywords)
        if given.get("problem") is not None:
            raise ValueError(f"a problem already says who the agents are: leave out {', '.join(paths | shorthands)}")
        if given.get("scenario") is not None:
            if shorthands:
                raise ValueError(f"{', '.join(shorthands)} cannot be set where a scenario says how the agents behave")
            return given | edits.with_paths({}, paths)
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
    def rules(self) -> LinearBriefing:
        env, settings = self.inner, self.inner.settings
        if self.action_range() != (-1, 1):
            raise ValueError(f"the action of a linear rule must stay within [-1, 1], not {self.env.action_space}")
        shared: dict[str, Any] = LinearBriefing.shared_with(settings) | {"horizon": self.rounds(settings.horizon)}
        return LinearBriefing(len(env.columns), env.scale_matters, loss=env.loss, **shared)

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
        best: Array = self.inner.best_fixed.rule.copy()
        if self.is_plain:
            return best
        bound = 2 * max(np.abs(best).max(), 1) if self.inner.scale_matters else 1
        return maximise(Trials(self, seed).of_holding, best, -bound, bound)

    def exact_reward(self, info: Mapping[str, Any]) -> float:
        settings = self.inner.settings
        if settings.objective == "logistic":
            return float(-info["logistic_loss"] - settings.burden_weight * info["burden"])
        return mean_reward(info, settings)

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
        if self.draws_worlds:  # the best rule is then found once for all learners, and so not here
            self.findings["held"] = self.inner.expected_reward(rule)
            return offset_of(rule), math.nan
        return offset_of(rule), self.inner.regret(rule)

    @property
    def draws_worlds(self) -> bool:
        """Tells whether each episode has a world of its own."""
        return bool(self.inner.varies)

    @property
    def tuned_as(self) -> str:
        if not self.draws_worlds:
            return "Linear-v0"
        return "Credit-v0" if self.inner.worlds.example.people.dataset else "Causal-v0"

    @property
    def reference_lines(self) -> tuple[str, ...]:
        return ("best-fixed",)

    @property
    def reference(self) -> str | None:
        return "best-fixed" if self.settings["burden_weight"] or self.draws_worlds else None

    @property
    def regret_against(self) -> str:
        if self.draws_worlds:
            return "the best fixed rule that a search found in each episode's own world"
        return str(self.inner.reference.method)

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.inner.worlds.example.people.dataset:
            notes.append("The rows are real (I-Cheng Yeh, UCI, CC BY 4.0), and the agents' behaviour is assumed.")
        return notes

    def backdrop(self, seed: int) -> Backdrop:
        return Backdrop(varies=self.draws_worlds)

    def mechanisms(self, seed: int) -> list[str]:
        self.env.reset(seed=seed)
        problem, settings = self.inner.problem, self.inner.settings
        behaviours, is_causal = problem.behaviours, problem.effects != 0
        is_mutable = problem.mobility.mutable > 0
        at_work = {
            "causal features": (is_causal & is_mutable).any(),
            "gamed features": (~is_causal & is_mutable).any(),
            "unequal costs": np.ptp(problem.responders.reaches, axis=0).any(),
            "coupled costs": any(behaviour.coupling is not None for behaviour in behaviours),
            "noisy agents": problem.responders.segments["sigma"].any(),
            "lag": any((behaviour.adaptation_rate or settings.adaptation_rate) < 1 for behaviour in behaviours),
            "hidden labels": settings.labels == "accepted",
        }
        return [phrase for phrase, holds in at_work.items() if holds]
