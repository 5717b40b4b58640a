"""The one run loop, for classical learners and trained policies, in every kind of environment."""

import math
from copy import copy
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from strat_env.agents.protocol import Learner, learner_seed
from strat_env.agents.tasks import name_of, task_for
from strat_env.arrays import Array

_SNAPSHOTS = 50


@dataclass(frozen=True)
class Episode:
    """The record of one episode.

    Attributes:
        steps: Each numeric key of info, over the rounds. It is NaN in a round that lacks the key.
        recommendation: The learner's own at the end, which `final_threshold` and `final_regret` score.
        observations: By round, the first observation (round 0) and up to 50 evenly spaced later ones.
        rewards: The reward of each round, as paid.
        expected_rewards: The exact mean of what each round's decision earned. It is NaN where that is not known,
            as for a reward that a subclass or a wrapper has changed.
        findings: Anything else that scoring found, such as the recommended linear rule in original units.
    """

    steps: dict[str, Array]
    recommendation: Any
    final_threshold: float
    final_regret: float
    oracle_queries: int
    observations: dict[int, Any]
    rewards: Array = field(default_factory=lambda: np.empty(0))
    expected_rewards: Array = field(default_factory=lambda: np.empty(0))
    findings: dict[str, Any] = field(default_factory=dict)


def run_episode(env: Any, learner: Learner, seed: int) -> Episode:
    """Plays one episode. The learner sees observations, rewards and what it lists in `needs`, and never info."""
    task = task_for(env)
    observation, _ = env.reset(seed=seed)  # before the rules are read, since a world may draw its own loss
    task.require_learner(learner)
    player, horizon = task.seated(learner), task.horizon
    knowledge = task.knowledge(tuple(learner.needs), seed)
    player.reset(task.rules, knowledge, np.random.default_rng(learner_seed(seed)))
    every = math.ceil(horizon / _SNAPSHOTS)
    infos, rewards, observations = [], [], {0: copy(observation)}
    for number in range(1, horizon + 1):
        decision = player.act(observation)
        try:
            action = task.rules.action_for(decision)
        except ValueError as error:
            raise ValueError(f"{name_of(learner)} chose {decision!r} in round {number}: {error}") from None
        observation, reward, terminated, truncated, info = env.step(action)
        reward = _number(reward)
        if not math.isfinite(reward):
            raise ValueError(f"the environment's reward in round {number} is not a finite number")
        infos.append(task.recorded(action) | info)
        rewards.append((reward, task.expected_reward(observation, reward, info)))
        if number % every == 0:
            observations[number] = copy(observation)
        player.update(observation, reward)
        if terminated or truncated:
            break
    recommendation = player.recommend()
    queries = 0 if knowledge.oracle is None else knowledge.oracle.queries
    paid, expected = np.transpose(rewards)
    scores = task.score(recommendation)
    return Episode(_numeric(infos), recommendation, *scores, queries, observations, paid, expected, task.findings)


def _number(value: Any) -> float:
    if type(value) is float:
        return value
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    return float(value) if isinstance(value, Real) else math.nan


def _numeric(infos: list[dict[str, Any]]) -> dict[str, Array]:
    keys = dict.fromkeys(key for info in infos for key in info)
    columns = {str(key): np.array([_number(info.get(key)) for info in infos]) for key in keys}
    return {key: values for key, values in columns.items() if not np.isnan(values).all()}
