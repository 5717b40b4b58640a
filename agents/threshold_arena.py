"""The arena of the threshold environments. For a learner, higher scores are always better."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from strat_env.agents.arenas import Arena
from strat_env.agents.per_group import OneForEachGroup
from strat_env.agents.protocol import NEEDS, THRESHOLD, Knowledge, Rules
from strat_env.agents.search import Trials, climb
from strat_env.arrays import Array
from strat_env.envs.observation import layout_in_play
from strat_env.envs.threshold import ThresholdEnv
from strat_env.model.game import Game
from strat_env.planning.schedules import best_fixed, best_schedule, evaluate_schedule

_GIVE_LABELS_AWAY = ("population", "oracle")


class ThresholdArena(Arena):
    serves, kind = ThresholdEnv, THRESHOLD
    decision, decisions = "a threshold", "thresholds"
    offers = NEEDS
    rules: Rules

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        inner, settings = self.inner, self.inner.settings
        self.rules = Rules(
            range=(inner.axis.low, inner.axis.high),
            bins=settings.bins,
            horizon=self.rounds(settings.horizon),
            sample_size=settings.sample_size,
            loss=inner.loss,
            actions=settings.actions,
            objective=settings.objective,
            labels=settings.labels,
            groups=tuple(inner.group_names) if settings.per_group else (),
            action_range=self.action_range(),
        )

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
        return OneForEachGroup(learner) if self._is_copied(learner) else learner

    def playing(self) -> AbstractContextManager[None]:
        return layout_in_play(self.rules.labels, len(self.rules.groups) or None, self.rules.bins)

    def knowledge(self, needs: tuple[str, ...], seed: int) -> Knowledge:
        if not needs:
            return Knowledge()

        def of(game: Game) -> dict[str, Any]:
            return {
                "population": game.population if "population" in needs else None,
                "cost": game.mobility if "cost" in needs else None,
            }

        game = self.inner.scenario.game
        held = self._best_fixed(seed) if "truth" in needs else None
        return Knowledge(
            **of(game),
            oracle=self.inner.oracle.upright() if "oracle" in needs else None,
            truth=held,
            plan=partial(self._best_schedule, held, seed) if "truth" in needs else None,
            groups=tuple(Knowledge(**of(game.of_group(at))) for at in range(len(self.rules.groups))),
        )

    def _best_fixed(self, seed: int) -> Any:
        best = self.inner.sign * best_fixed(self.inner, self.rules.horizon).thresholds[0]
        if not self.is_plain:
            trials = Trials(self, seed)
            best = climb(lambda at: trials.of_holding(self._as_decision(at)), best, *self.rules.range)
        return self._as_decision(best)

    def _best_schedule(self, held: Any, seed: int) -> list[Any]:
        """The plan is made for our reward. Under a user's, holding a threshold may earn more."""
        plan = best_schedule(self.inner, self.rules.horizon)
        if plan.bound is not None and not plan.exact:
            self.findings["bound"] = plan.bound
        planned = [self._as_decision(one) for one in self.inner.sign * plan.thresholds]
        return planned if self.is_plain else max(planned, [held] * len(planned), key=Trials(self, seed).of_schedule)

    def _as_decision(self, thresholds: Any) -> Any:
        return np.array(thresholds) if self.rules.groups else np.asarray(thresholds).item()

    def exact_reward(self, info: Mapping[str, Any]) -> float:
        gain = info["profit"] if self.rules.objective == "profit" else -info["risk"]
        return float(gain - self.inner.settings.burden_weight * info["burden"])

    def sampled_reward(self, observation: Any, info: Mapping[str, Any]) -> float:
        return float(-observation[-2] - self.inner.settings.burden_weight * info["burden"])

    def score(self, decision: Any) -> tuple[float, float]:
        """With a threshold for each group, the number is their mean over the agents, as in info."""
        env, game = self.inner, self.inner.scenario.game
        deployed = env.deployed_by(env.action_for(env.sign * np.ravel(np.asarray(decision, dtype=float))))
        groups = [(one.share, game.of_group(at)) for at, one in enumerate(game.cohorts) if self.rules.groups]
        shares, games = zip(*groups or [(1.0, game)], strict=True)
        threshold = env.sign * float(np.dot(shares, np.ravel(deployed)))
        if game.has_dynamics:
            self._find_what_holding_does(env.sign * deployed)
            return threshold, math.nan
        risks = [one.risk(np.array([at]))[0] for one, at in zip(games, np.ravel(deployed), strict=True)]
        return threshold, float(np.dot(shares, risks) - env.optimal_risk)

    def _find_what_holding_does(self, threshold: Any) -> None:
        """With dynamics the regret is against a plan, which is worked out once for all learners, and so not here."""
        held = evaluate_schedule(self.inner, [threshold] * self.rules.horizon)
        self.findings["held"] = held.mean_reward
        if not self.inner.settings.change_rate:  # or else the people at the end are not those of the start
            self.findings |= {f"base_{key}": score for key, score in held.base_scores.items()}

    def histogram(self, observation: Any) -> Array | None:
        if not self.keeps_layout:
            return None
        blocks = np.reshape(observation, (len(self.rules.groups) or 1, -1))
        return np.asarray(blocks[:, :-3].reshape(-1, self.rules.bins + 2).sum(axis=0))

    def signature(self) -> dict[str, Any]:
        rules, sign = self.rules, self.inner.sign
        found = {"bins": rules.bins, "range": sorted(sign * end + 0.0 for end in rules.range)}
        # Left out where they are as in 0.1, whose policies do not state them.
        newer = {"labels": rules.labels, "objective": rules.objective, "groups": list(rules.groups)}
        newer = {key: value for key, value in newer.items() if value and value != getattr(Rules, key)}
        return super().signature() | found | {"lower_is_better": sign < 0} | newer
