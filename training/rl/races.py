"""Races between schedules, which `schedule-search` and `blind` are trained by. They see only the rewards as paid.

Thresholds are shares of the range here. A tooth is a row (middle, swing, period), and repeats for ever: the swing is
from its first threshold to its last. Unlike a start and a rise, each can be varied without spoiling the others.

A race is successive halving (Karnin, Koren and Somekh, 2013, "Almost optimal exploration in multi-armed bandits"):
all candidates play the same episodes, the better half plays twice as many more, and so on.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from strat_env.agents.protocol import THRESHOLD
from strat_env.agents.tasks import Task, misfit
from strat_env.arrays import Array
from strat_env.training.rl.recipe import Recipe
from strat_env.training.rl.seeds import seeds_for_training

# From the first observation of each episode in a batch to its thresholds, by episode and round.
Schedules = Callable[[Array], Array]


class ScheduleRecipe(Recipe):
    """The training of a learner that follows a schedule of thresholds. Its only setting is its budget."""

    default_steps: ClassVar[int]

    @classmethod
    def tuned(cls, task: Task, algorithm: str, steps: int | None, seed: int, overrides: Mapping[str, Any]) -> Self:
        if task.kind != THRESHOLD:
            raise misfit(algorithm, task.kind, cls.kinds(algorithm))
        if overrides:
            raise ValueError(f"{algorithm} has no setting but its steps, so {', '.join(overrides)} cannot be set")
        return cls(task, algorithm, cls.default_steps if steps is None else steps, seed, {})

    @classmethod
    def kinds(cls, algorithm: str) -> tuple[str, ...]:
        return (THRESHOLD,)


class Track:
    """A batch of a recipe's environments, in which schedules are tried on worlds that are new each time."""

    def __init__(self, recipe: Recipe, size: int) -> None:
        task, seeds = recipe.environment, seeds_for_training(recipe.seed)
        self.rules, self.size, self.steps = task.rules, size, 0
        self.rng = np.random.default_rng(seeds.algorithm)
        self.envs: Any = gym.make_vec(task.vector_spec, size, **task.keywords)
        self._next_seed = seeds.episodes

    def mean_rewards(self, schedules: Schedules, worlds: int) -> Array:
        """Plays an episode in each environment. Row i meets world i mod `worlds`. Rounds after an early end earn 0."""
        seeds = [self._next_seed + row % worlds for row in range(self.size)]
        self._next_seed += worlds
        first_observations, _ = self.envs.reset(seed=seeds)
        totals, playing = np.zeros(self.size), np.ones(self.size, bool)
        for actions in self._actions(schedules(first_observations).T):
            _, rewards, terminated, truncated, _ = self.envs.step(actions)
            totals += np.where(playing, rewards, 0)
            playing &= ~(terminated | truncated)
        self.steps += self.size * self.rules.horizon
        return totals / self.rules.horizon

    def _actions(self, thresholds: Array) -> Array:
        """Returns the actions by round. Where each group has a threshold of its own, all get the same."""
        if self.rules.actions == "discrete":
            actions = np.rint(np.interp(thresholds, (0, 1), (0, self.rules.bins))).astype(np.int64)
        else:
            actions = np.interp(thresholds, (0, 1), self.rules.action_range).astype(np.float32)
        each_group = actions.repeat(len(self.rules.groups) or 1)
        return each_group.reshape(len(thresholds), *self.envs.action_space.shape)

    def race(self, schedules: Array, levels: Callable[[Array], Array] | None = None) -> tuple[int, float]:
        """Returns the index of the last schedule standing, and its mean reward. Every heat fills the whole batch.

        With `levels`, each schedule is shifted by what that function makes of the episode's first observation.
        """
        running, totals, episodes = np.arange(len(schedules)), np.zeros(len(schedules)), 0
        while len(running) > 1:
            worlds = self.size // len(running)
            rows = schedules[running].repeat(worlds, axis=0)

            def shifted(observations: Array, rows: Array = rows) -> Array:
                return rows if levels is None else rows + levels(observations)[:, None]

            totals += self.mean_rewards(shifted, worlds).reshape(-1, worlds).sum(axis=1)
            episodes += worlds
            better = np.argsort(-totals, kind="stable")[: len(running) // 2]
            running, totals = running[better], totals[better]
        return int(running[0]), float(totals[0] / episodes)


def start_and_rise(teeth: Array) -> tuple[Array, Array]:
    """Returns each tooth's first threshold, and what is added in each round."""
    middle, swing, period = teeth.T
    rise = np.where(period > 1, swing / np.maximum(period - 1, 1), 0)
    return middle - rise * (period - 1) / 2, rise


def thresholds_of(teeth: Array, horizon: int) -> Array:
    """Returns the thresholds by tooth and round."""
    start, rise = start_and_rise(teeth)
    return start[:, None] + rise[:, None] * (np.arange(horizon) % teeth[:, 2:])


def random_teeth(count: int, horizon: int, rng: np.random.Generator) -> Array:
    """Returns constants, ramps and sawteeth. Swings go down to a creep, which is what pays under lag."""
    short_periods = np.rint(max(horizon / 4, 2) ** rng.uniform(0.2, 1, count))
    kinds = rng.choice(3, count, p=(0.15, 0.25, 0.6))
    periods = np.select([kinds == 0, kinds == 1], [1, horizon], short_periods)
    sizes = np.where(rng.random(count) < 0.3, 10 ** rng.uniform(-4, -1, count), rng.uniform(0, 0.4, count))
    return np.column_stack([rng.random(count), rng.choice((1, -1), count, p=(0.85, 0.15)) * sizes, periods])


def variations(best: Array, count: int, horizon: int, rng: np.random.Generator) -> Array:
    """Returns `best` itself, then teeth near to it and far from it, a third of which have another shape."""
    distances = 10 ** rng.uniform(-1.3, 0, (count, 1)) * rng.standard_normal((count, 3))
    varied = np.column_stack(
        [
            best[0] + 0.06 * distances[:, 0],
            best[1] * np.exp(distances[:, 1]),
            np.clip(np.rint(best[2] * np.exp(distances[:, 2])), 1, horizon),
        ]
    )
    reshaped = rng.random(count) < 1 / 3
    varied[reshaped, 1:] = random_teeth(int(reshaped.sum()), horizon, rng)[:, 1:]
    varied[0] = best
    return varied
