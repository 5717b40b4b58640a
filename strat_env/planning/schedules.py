"""Schedules of thresholds for an environment's episode, with their exact rewards. See docs/long-run.md."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from strat_env import checks
from strat_env.arrays import Array
from strat_env.model.scenario import Scenario
from strat_env.planning.episodes import EpisodeOutlooks, threshold_env
from strat_env.planning.levels import USUAL_ROUNDS, default_setup
from strat_env.planning.outlook import Setup, TrueScores


@dataclass(frozen=True, eq=False)
class Schedule:
    """Thresholds for a whole episode, in the score's own units, and what they lead to.

    Attributes:
        thresholds: One for each round, or with `per_group` a row of one for each group.
        rewards: The exact expected reward of each round.
        mean_reward: Their mean.
        exact: Whether it is proved that no policy earns more.
        bound: A proved limit on any policy's mean reward, or None.
        mean_scores: With dynamics, the mean true score in each round, under the keys of a step's info:
            `mean_score` and `mean_score/<group>`.
        base_scores: The same of the base population.
        distributions: With dynamics, everybody's shares by true level as each round begins, with the shape
            (rounds, bins) and the most lenient level first. `to_dict` leaves them out.
    """

    thresholds: Array
    rewards: Array
    mean_reward: float
    exact: bool = False
    bound: float | None = None
    mean_scores: dict[str, Array] = field(default_factory=dict)
    base_scores: dict[str, float] = field(default_factory=dict)
    distributions: Array | None = None

    def to_dict(self) -> dict[str, Any]:
        """Returns it as plain data, for JSON."""
        data = {key: value for key, value in vars(self).items() if key != "distributions"}
        data |= {"thresholds": self.thresholds.tolist(), "rewards": self.rewards.tolist()}
        return data | {"mean_scores": {key: scores.tolist() for key, scores in self.mean_scores.items()}}


def best_schedule(env: gym.Env[Any, Any], rounds: int | None = None) -> Schedule:
    """Returns the schedule with the highest expected reward that can be found for the episode that `reset` began.

    It is told the truth, also of changes to come, so it is a reference and not a learner. Without a state it is the
    optimum. With dynamics it is a local optimum, and under lag the best of a search, with a proved `bound`.
    The episode and its random numbers are left as they are. `rounds` plans for an episode that is cut short.
    """
    episode = _episode(env, rounds)
    return _described(episode, *episode.plan())


def best_fixed(env: gym.Env[Any, Any], rounds: int | None = None) -> Schedule:
    """Returns the best threshold to hold for the whole episode, or with `per_group` one for each group."""
    episode = _episode(env, rounds)
    return _described(episode, episode.fixed())


def myopic_schedule(env: gym.Env[Any, Any], rounds: int | None = None) -> Schedule:
    """Returns each round's best threshold for that round's expected reward, whatever it does to later ones."""
    episode = _episode(env, rounds)
    return _described(episode, episode.myopic())


def evaluate_schedule(env: gym.Env[Any, Any], thresholds: ArrayLike) -> Schedule:
    """Returns what thresholds lead to from the episode's first round on: one a round, or with `per_group` a row.

    The result has them as they are deployed: within the range, and on an edge if actions go to one.
    """
    try:
        given = np.array(thresholds, dtype=float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"thresholds must be an array of numbers: {error}") from None
    episode = _episode(env, len(given))
    if given.shape[1:] not in ((), (1,), (episode.blocks,)):
        raise ValueError(f"thresholds must have the shape (rounds,) or (rounds, {episode.blocks}), not {given.shape}")
    if not np.isfinite(given).all():
        raise ValueError("a threshold must be finite, not NaN or infinite")
    upright = np.broadcast_to(given.reshape(len(given), -1), (len(given), episode.blocks))
    return _described(episode, episode.allowed(episode.sign * upright))


def policies_of(env: gym.Env[Any, Any]) -> dict[str, Schedule]:
    """Returns the myopic, the best fixed and the planned schedule of the episode that `reset` began."""
    return _policies(_episode(env, None))


def policies_for(scenario: Scenario) -> dict[str, Schedule]:
    """Returns `policies_of` an environment that has this scenario with dynamics, and no other keyword."""
    return _policies(
        EpisodeOutlooks([(0, scenario)], Setup(**default_setup(scenario)), USUAL_ROUNDS, scenario.game.group_names)
    )


def score_changes(schedule: Schedule) -> dict[str, Array]:
    """Returns each round's mean true score less the base population's, by group or else for "everyone"."""
    keys = [key for key in schedule.mean_scores if "/" in key] or schedule.mean_scores
    return {key.partition("/")[2] or "everyone": schedule.mean_scores[key] - schedule.base_scores[key] for key in keys}


def _policies(episode: EpisodeOutlooks) -> dict[str, Schedule]:
    return {
        "myopic": _described(episode, episode.myopic()),
        "best_fixed": _described(episode, episode.fixed()),
        "planned": _described(episode, *episode.plan()),
    }


def _episode(env: gym.Env[Any, Any], rounds: int | None) -> EpisodeOutlooks:
    bare = threshold_env(env)
    horizon = bare.settings.horizon
    if env.spec and env.spec.max_episode_steps:
        horizon = min(horizon, env.spec.max_episode_steps)
    rounds = horizon if rounds is None else checks.count("the number of rounds", rounds, limit=horizon)
    return EpisodeOutlooks(bare.scenarios_ahead(), Setup.of(bare.settings), rounds, bare.group_names)


def _described(
    episode: EpisodeOutlooks, thresholds: Array, exact: bool = False, bound: float | None = None
) -> Schedule:
    rewards, stretches = episode.play(thresholds)
    mean_reward = float(rewards.mean())
    return Schedule(
        thresholds=episode.sign * (thresholds if episode.setup.per_group else thresholds[:, 0]) + 0.0,
        rewards=rewards,
        mean_reward=mean_reward,
        exact=exact,
        bound=mean_reward if exact else bound,
        **(_true_scores(episode, stretches) if stretches else {}),
    )


def _true_scores(episode: EpisodeOutlooks, stretches: list[TrueScores]) -> dict[str, Any]:
    """Returns the fields of a Schedule that describe true scores. The base is that of the first stretch."""
    selections = {"mean_score": slice(None)}
    selections |= {f"mean_score/{name}": slice(group, group + 1) for group, name in enumerate(episode.group_names)}
    first, mean_scores, base_scores = stretches[0], {}, {}
    for key, groups in selections.items():
        means = [stretch.sums[:, groups].sum(axis=1) / stretch.sizes[groups].sum() for stretch in stretches]
        mean_scores[key] = episode.sign * np.concatenate(means)
        base_scores[key] = episode.sign * float(first.base_sums[groups].sum() / first.sizes[groups].sum())
    distributions = np.vstack([stretch.distributions for stretch in stretches])
    return {"mean_scores": mean_scores, "base_scores": base_scores, "distributions": distributions}
