"""Schedules of thresholds for an environment's episode, with their exact rewards. See docs/long-run.md."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from strat_env import checks
from strat_env.arrays import Array, ratio
from strat_env.model.scenario import Scenario

if TYPE_CHECKING:
    from strat_env.planning.episodes import Episode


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
    """

    thresholds: Array
    rewards: Array
    mean_reward: float
    exact: bool = False
    bound: float | None = None
    mean_scores: dict[str, Array] = field(default_factory=dict)
    base_scores: dict[str, float] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """As plain data, for JSON."""
        lists = {"thresholds": self.thresholds.tolist(), "rewards": self.rewards.tolist()}
        return vars(self) | lists | {"mean_scores": {key: one.tolist() for key, one in self.mean_scores.items()}}


def best_schedule(env: gym.Env[Any, Any], rounds: int | None = None) -> Schedule:
    """The schedule with the highest expected reward that can be found for the episode which `reset` began.

    It is told the truth, also of changes to come, so it is a reference and not a learner. Without a state it is the
    optimum. With dynamics it is a local optimum, and under lag the best of a search, with a proved `bound`.
    The episode and its random numbers are left as they are. `rounds` plans for an episode that is cut short.
    """
    episode = _episode(env, rounds)
    return _described(episode, *episode.plan())


def best_fixed(env: gym.Env[Any, Any], rounds: int | None = None) -> Schedule:
    """The best threshold to hold for the whole episode; with `per_group`, one for each group."""
    episode = _episode(env, rounds)
    return _described(episode, episode.fixed())


def myopic_schedule(env: gym.Env[Any, Any], rounds: int | None = None) -> Schedule:
    """In each round, the threshold with the best expected reward in that round, whatever it does to later ones."""
    episode = _episode(env, rounds)
    return _described(episode, episode.myopic())


def evaluate_schedule(env: gym.Env[Any, Any], thresholds: ArrayLike) -> Schedule:
    """What these thresholds lead to from the episode's first round on: one a round, or with `per_group` a row.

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
    return _described(episode, episode.allowed(episode.env.sign * upright))


def policies_of(env: gym.Env[Any, Any]) -> dict[str, Schedule]:
    """What `solve` gives for a scenario with dynamics."""
    return {"myopic": myopic_schedule(env), "best_fixed": best_fixed(env), "planned": best_schedule(env)}


def policies_for(scenario: Scenario) -> dict[str, Schedule]:
    """`policies_of` an environment with the profit objective and otherwise the default keywords."""
    from strat_env.envs.threshold import ThresholdEnv
    from strat_env.planning.scenarios import warn_of_rounding

    env = ThresholdEnv(scenario, objective="profit")
    env.reset(seed=0)
    warn_of_rounding(scenario, env.settings.bins)
    return policies_of(env)


def score_changes(schedule: Schedule) -> dict[str, Array]:
    """In each round, the mean true score less the base population's: of each group, or without groups of everyone."""
    keys = [key for key in schedule.mean_scores if "/" in key] or schedule.mean_scores
    return {key.partition("/")[2] or "everyone": schedule.mean_scores[key] - schedule.base_scores[key] for key in keys}


def _episode(env: gym.Env[Any, Any], rounds: int | None) -> "Episode":
    # Imported here, so that importing the package does not load the compiler.
    from strat_env.envs.threshold import ThresholdEnv
    from strat_env.planning.episodes import Episode

    bare = getattr(env, "unwrapped", env)
    if not isinstance(bare, ThresholdEnv):
        raise ValueError(
            f"a schedule is for one environment whose actions are thresholds, such as "
            f"gym.make('StratEnv/Climb-v0'), not for {type(bare).__name__}"
        )
    horizon = min(bare.settings.horizon, (env.spec and env.spec.max_episode_steps) or bare.settings.horizon)
    return Episode(bare, horizon if rounds is None else checks.count("the number of rounds", rounds, limit=horizon))


def _described(episode: "Episode", thresholds: Array, exact: bool = False, bound: float | None = None) -> Schedule:
    bare, rewards, scores = episode.env, episode.rewards(thresholds), episode.scores(thresholds)
    means = {}
    if scores is not None:
        sums = {"mean_score": scores.sum(axis=1)}
        sums |= {f"mean_score/{name}": scores[:, group] for group, name in enumerate(bare.group_names)}
        means = {key: bare.sign * ratio(*one.T) for key, one in sums.items()}
    mean_reward = float(rewards.mean())
    return Schedule(
        thresholds=bare.sign * (thresholds if bare.settings.per_group else thresholds[:, 0]) + 0.0,
        rewards=rewards,
        mean_reward=mean_reward,
        exact=exact,
        bound=mean_reward if exact else bound,
        mean_scores={key: values[1:] for key, values in means.items()},
        base_scores={key: float(values[0]) for key, values in means.items()},
    )
