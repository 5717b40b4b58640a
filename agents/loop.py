"""The one run loop, for classical learners and trained policies, for thresholds and linear rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from strat_env.agents.arenas import arena_for, name_of, require_learner
from strat_env.agents.protocol import Learner
from strat_env.arrays import Array

_SNAPSHOTS = 50


@dataclass(frozen=True)
class Episode:
    """steps: each key of info, over the rounds.
    recommendation: the learner's own at the end; `final_threshold` and `final_regret` score it.
    observations: by round, the first (0) and up to 50 evenly spaced later ones."""

    steps: dict[str, Array]
    recommendation: Any
    final_threshold: float
    final_regret: float
    oracle_queries: int
    observations: dict[int, Any]


def run_episode(env: Any, learner: Learner, seed: int) -> Episode:
    """The learner sees observations and rewards, and what it lists in `needs`. It never sees info."""
    arena = arena_for(env)
    require_learner(learner, arena)
    observation, _ = env.reset(seed=seed)
    knowledge = arena.knowledge(tuple(learner.needs))
    # Its own stream: the episode's would give away a hidden population.
    learner.reset(arena.rules, knowledge, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2**31,))))
    every = -(-arena.rules.horizon // _SNAPSHOTS)
    infos: list[dict[str, float]] = []
    observations, ended = {0: observation.copy()}, False
    while not ended:
        decision = learner.act(observation)
        try:
            action = arena.rules.action_for(decision)
        except ValueError as error:
            raise ValueError(f"{name_of(learner)} chose {decision!r} in round {len(infos) + 1}: {error}") from None
        observation, reward, terminated, truncated, info = env.step(action)
        infos.append(info)
        if len(infos) % every == 0:
            observations[len(infos)] = observation.copy()
        learner.update(observation, reward)
        ended = terminated or truncated
    recommendation = learner.recommend()
    steps = {key: np.array([info[key] for info in infos]) for key in infos[0]}
    queries = 0 if knowledge.oracle is None else knowledge.oracle.queries
    return Episode(steps, recommendation, *arena.score(recommendation), queries, observations)
