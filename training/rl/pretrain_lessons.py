"""What `pretrain` learns from: episodes that the network plays itself, marked by a teacher who knows the world."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from strat_env.agents.memory import Memory
from strat_env.agents.pretrained import rule_numbers
from strat_env.agents.pretrained_network import logits_of
from strat_env.agents.tasks import Task
from strat_env.agents.tasks.threshold import ThresholdTask
from strat_env.arrays import Array
from strat_env.envs.dynamics.long_run import LongRun
from strat_env.envs.presets import OPEN_PRESETS
from strat_env.model.loss import Loss
from strat_env.model.open_worlds import OpenWorlds
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner
from strat_env.planning.scenarios import lattice_of
from strat_env.planning.sweeps import go_backward, value_choices

_WIDE = {"segments": (1, 4), "centre": (-0.5, 0.8), "deviation": (0.12, 0.65), "separation": (0.3, 1.5)}
_WIDE |= {"reach": (0.1, 1.8), "sigma": (0.04, 0.5), "turnover": (0.02, 0.2)}
_EVEN = _WIDE | {"positive_rate": (0.1, 0.7), "loss.false_accept": (0.5, 2)}
_DEAR = _WIDE | {"positive_rate": (0.6, 0.97), "loss.false_accept": (2, 30)}
_CHEAP = _WIDE | {"positive_rate": (0.05, 0.5), "loss.false_accept": (0.1, 0.7)}
_STATIC = dict.fromkeys(["improvement", "after.true_accept", "after.false_accept", "after.reject", "cycle"], 0.0)
_STATIC |= {"word_of_mouth": 0.25}
_AT_TIMES = {"word_of_mouth": 0.4, "cycle": 0.4}
# The mixture's generators, each with its share of the episodes.
_GENERATORS = [
    (0.55, OpenWorlds(mechanisms=_AT_TIMES)),
    (0.09, OpenWorlds.from_dict(OPEN_PRESETS["CreditScores-v0"][1]["scenario"])),
    (0.19, OpenWorlds(mechanisms=_AT_TIMES, ranges=_EVEN)),
    (0.02, OpenWorlds(mechanisms=_AT_TIMES, ranges=_DEAR)),
    (0.08, OpenWorlds(mechanisms=_STATIC, ranges=_EVEN)),
    (0.04, OpenWorlds(mechanisms=_STATIC, ranges=_DEAR)),
    (0.03, OpenWorlds(mechanisms=_STATIC, ranges=_CHEAP)),
]
# The mixture's keywords, each with the odds of its values.
_KEYWORDS: dict[str, dict[Any, int]] = {
    "labels": {"all": 4, "accepted": 5},
    "outcome_delay": {0: 12, 1: 1, 3: 4, 6: 1, 10: 3, 20: 1},
    "sample_size": {1: 1, 8: 1, 25: 2, 50: 8, 120: 4, 300: 12, 1000: 28, 10_000: 4},
    "horizon": {25: 2, 100: 17, 200: 1},
    "bins": {10: 1, 20: 1, 32: 1, 45: 1, 64: 35, 90: 1},
}


def task_from_mixture(rng: np.random.Generator) -> Task:
    """Draws a generator of worlds, and rules under which to play them."""
    generator = _GENERATORS[rng.choice(len(_GENERATORS), p=[share for share, _ in _GENERATORS])][1]
    keywords: dict[str, Any] = {"actions": "discrete"}
    for keyword, odds in _KEYWORDS.items():
        keywords[keyword] = rng.choice(list(odds), p=np.divide(list(odds.values()), sum(odds.values()))).item()
    if keywords["labels"] == "all":
        keywords["outcome_delay"] = 0
        # With dynamics, the error rate would teach it to make people clearly unqualified.
        if generator.mechanisms == _STATIC and rng.random() < 0.8:
            keywords["objective"] = "error"
    return ThresholdTask.changed_from(gym.spec("StratEnv/Segments-v0"), {"scenario": generator, **keywords})


class Lessons(NamedTuple):
    """For each round: the network's inputs, and for each place of its window the regret and whether it is allowed."""

    by_edge: Array
    by_episode: Array
    regrets: Array
    is_allowed: Array


class Batch:
    """Episodes that a network has played. `noise` is the temperature of each one's choices, and 0 takes the best."""

    def __init__(self, task: Task, weights: dict[str, Array], seed: int, noise: Array) -> None:
        self._task, rules, rows = task, task.rules, np.arange(len(noise))
        envs: Any = gym.make_vec(task.vector_spec, len(rows), **task.keywords)
        observations, _ = envs.reset(seed=seed)
        self._source = envs.worlds.source
        prices = np.divide(*self._source.losses.T)
        self.rule_numbers = np.array([rule_numbers(rules, price) for price in prices])
        memory, rng = Memory(rules, observations, prices), np.random.default_rng([seed, 1])
        self._rounds, self.mean_reward = [], 0.0
        for _ in range(rules.horizon):
            inputs, (edges, is_allowed) = memory.inputs(), memory.window()
            logits = logits_of(weights, *inputs)[0] + noise[:, None] * rng.gumbel(size=edges.shape)
            places = np.where(is_allowed, logits, -np.inf).argmax(axis=1)
            observations, rewards, *_ = envs.step(edges[rows, places])
            memory.add(places, observations)
            self._rounds.append((*inputs, edges, is_allowed, edges[rows, places]))
            self.mean_reward += rewards.mean() / rules.horizon
        envs.close()

    def lessons(self, sweeps: int) -> Lessons:
        """Returns the rounds of all episodes, with the teacher's marks."""
        by_edge, by_episode, edges, is_allowed, schedules = map(np.array, zip(*self._rounds, strict=True))
        values = [self._values(row, schedule, sweeps) for row, schedule in enumerate(schedules.T)]
        in_window = np.take_along_axis(np.stack(values, axis=1), edges, axis=2)
        regrets = (in_window.max(axis=2, keepdims=True) - in_window).astype(np.float32)
        return Lessons(*(part.reshape(-1, *part.shape[2:]) for part in (by_edge, by_episode, regrets, is_allowed)))

    def _values(self, row: int, schedule: Array, sweeps: int) -> Array:
        """Returns the exact value of every edge in each state of an episode, in the geometric mean of the stakes.

        The rounds to come are those of the network's own schedule, after a few of the planner's sweeps.
        """
        settings, dynamics, loss = self._task.settings, self._source.dynamics, Loss(*self._source.losses[row])
        if isinstance(dynamics, LongRun):  # its lattice is at hand, and building one takes a fifth of the training
            lattice, world = dynamics.lattice, min(row, len(dynamics.lattice.base) - 1)
        else:
            game = self._source.scenario(row).game
            lattice, world = lattice_of(game, self._task.rules.edges, settings["adaptation_rate"]), 0
        teacher = Teacher(lattice, Payoffs.of(loss, settings["objective"], settings["burden_weight"]), world=world)
        return teacher.marks(schedule[:, None], sweeps) / math.sqrt(loss.false_accept * loss.false_reject)


class Teacher(Planner):
    """A planner that marks every edge in the states which another's schedule leads to."""

    def marks(self, schedule: Array, sweeps: int) -> Array:
        """Returns the action values (rounds, edges) in the states of a schedule, if a better one is followed after."""
        value_to_go = self._no_value(len(schedule))
        played = best = self._follow(schedule, value_to_go)
        go_backward(self._problem, played, value_to_go)
        for _ in range(sweeps):
            trial = self._forward(best.schedule, value_to_go, np.ones(len(schedule), bool))
            if self._payoffs.rewards(trial.totals).sum() <= self._payoffs.rewards(best.totals).sum():
                break
            best = trial
            go_backward(self._problem, best, value_to_go)
        values = np.empty((len(schedule), 1, self._levels + 1))
        for now, row in enumerate(values):
            value_choices(self._problem, value_to_go, now, played.shares[now], played.beliefs[now], row)
        return values[:, 0]
