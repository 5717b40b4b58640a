"""The best schedule that can be chosen from the rules and the first observation. It ignores all feedback.

A schedule is a shape, such as a sawtooth, that is set at a level. A regression predicts the mean reward of every shape
at every level from the first histogram, as seen from that level, and an episode follows the best prediction. Training
has three stages: it fits the regression for a constant, races shapes at the levels that this chooses, and fits the
regression again with the winners.

A task on which this learner scores well does not test learning within an episode.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from strat_env.agents.protocol import THRESHOLD, Knowledge, Rules
from strat_env.agents.tasks import Refused
from strat_env.arrays import Array
from strat_env.training.progress import Advance
from strat_env.training.rl.policy import StoredPolicy, reading
from strat_env.training.rl.races import ScheduleRecipe, Track, random_teeth, thresholds_of, variations
from strat_env.training.rl.recipe import Curve
from strat_env.training.store.fingerprints import digest
from strat_env.training.store.outputs import OutputFolder

MODEL = "blind.json"
# Levels, and all other distances here, are shares of the range.
_LEVELS = np.linspace(0, 1, 65)
# From a level to the scores whose tails matter. Most are below it, since people move up.
_OFFSETS = np.array([-0.3, -0.2, -0.14, -0.09, -0.05, -0.025, 0, 0.025, 0.06, 0.12])
_BATCHES, _LARGEST_BATCH = 40, 512
_RACES, _MOST_CANDIDATES = 3, 64
_SHAPES = 1 + _RACES
_TRIALS_PER_WORLD = 4
_RIDGE, _SHAPE_RIDGE = 0.3, 5.0
_POSITION_KNOTS, _Z_SCORE_KNOTS = 17, 15
_FEATURES = 3 * 3 * len(_OFFSETS) + _Z_SCORE_KNOTS + 4 * _POSITION_KNOTS


def _hats(values: Array, low: float, high: float, count: int) -> Array:
    """Returns the basis of piecewise linear functions on even knots, in a new last axis."""
    position = (np.clip(values, low, high) - low) / (high - low) * (count - 1)
    return np.maximum(1 - np.abs(position[..., None] - np.arange(count)), 0)


def _features(rules: Rules, observations: Array) -> Array:
    """Returns what the regression knows, by episode, level and feature."""
    view = rules.view(observations)
    # By episode, kind of person and cell. Groups with thresholds of their own are pooled.
    cells = np.stack([view.negatives, view.positives, view.unlabelled], axis=-2)
    cells = cells.reshape(len(observations), -1, 3, rules.bins + 2).sum(axis=1)
    cells = cells / np.maximum(cells.sum(axis=(1, 2), keepdims=True), 1e-12)
    bottoms = np.arange(-1, rules.bins + 1) / rules.bins
    # The part of each cell that lies above each level plus each offset.
    above = np.clip((bottoms - (_LEVELS[:, None] + _OFFSETS)[..., None]) * rules.bins + 1, 0, 1)
    tails = np.einsum("ekc,loc->elko", cells, above, optimize=True).reshape(len(cells), len(_LEVELS), -1)

    everyone, middles = cells.sum(axis=1), bottoms + 0.5 / rules.bins
    mean = everyone @ middles
    deviation = np.sqrt(np.maximum(everyone @ middles**2 - mean**2, 1e-4))
    summaries = np.column_stack([np.ones(len(cells)), mean - 0.5, deviation, cells[:, 1].sum(axis=1)])
    by_level = summaries[:, None, :, None] * _hats(_LEVELS, 0, 1, _POSITION_KNOTS)[:, None, :]
    by_z_score = _hats((_LEVELS - mean[:, None]) / deviation[:, None], -3, 4, _Z_SCORE_KNOTS)
    blocks = [tails, tails**2, tails * (_LEVELS[:, None] - 0.5), by_z_score, by_level.reshape(*tails.shape[:2], -1)]
    return np.concatenate(blocks, axis=-1)


@dataclass(frozen=True)
class _Model:
    """The shapes, by shape and round, and the regression's weights, by shape and feature."""

    shapes: Array
    weights: Array

    def best(self, features: Array) -> tuple[Array, Array]:
        """Returns for each episode the indices of the level and of the shape that are predicted to earn most."""
        predictions = features @ self.weights.T
        level, shape = np.divmod(predictions.reshape(len(features), -1).argmax(axis=1), len(self.shapes))
        return level, shape


class Blind(StoredPolicy):
    """The learner of `blind`. Where each group has a threshold of its own, all follow the one schedule."""

    needs = ()
    fits = (THRESHOLD,)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with reading(folder / MODEL):
            stored = json.loads((folder / MODEL).read_bytes())
            shapes, weights = (np.asarray_chkfinite(stored[key], float) for key in ("shapes", "weights"))
            if not (shapes.ndim == 2 and shapes.size and weights.shape == (len(shapes), _FEATURES)):
                raise ValueError("it does not have a row of weights for each shape")
        self._model, self.digest = _Model(shapes, weights), digest(stored)
        self._warn_if_changed(MODEL)

    def reset(self, rules: Rules, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self._rules, self._round = rules, 0

    def act(self, observation: Any) -> float:
        rules = self._rules
        if self._round == 0:
            (level,), (shape,) = self._model.best(_features(rules, np.asarray(observation)[None]))
            shares = np.clip(_LEVELS[level] + self._model.shapes[shape], 0, 1)
            self._schedule = rules.range[0] + rules.width * shares
        return float(self._schedule[self._round % len(self._schedule)])

    def update(self, observation: Any, reward: float) -> None:
        self._round += 1

    def recommend(self) -> float:
        return float(self._schedule.mean())


class _Search:
    """The state of a training: the sums over the trials so far, and the model that was fitted to them."""

    def __init__(self, track: Track) -> None:
        self._track, self._rng, self._rules = track, track.rng, track.rules
        self.model = _Model(np.zeros((1, self._rules.horizon)), np.zeros((1, _FEATURES)))
        self._tooth = np.array([0.0, 0, 1])
        # The normal equations. All shapes share the first block of weights, and each has a smaller one of its own.
        self._gram = np.diag(np.repeat([_RIDGE] + [_SHAPE_RIDGE] * _SHAPES, _FEATURES))
        self._moments = np.zeros(len(self._gram))

    def try_levels(self) -> float:
        """Plays a few schedules in each of many worlds, and returns the mean reward of those that the model chose."""
        size, worlds = self._track.size, self._track.size // _TRIALS_PER_WORLD
        tried: list[Array] = []

        def schedules(observations: Array) -> Array:
            features = _features(self._rules, observations)
            level, shape = self.model.best(features)
            # The first trial in each world is the model's choice. Most others are near it, and the rest anywhere.
            is_anywhere = self._rng.random(size) < (0.25 if self._track.steps else 1)
            near = np.clip(level + np.rint(self._rng.normal(0, 6, size)), 0, len(_LEVELS) - 1)
            level[worlds:] = np.where(is_anywhere, self._rng.integers(len(_LEVELS), size=size), near)[worlds:]
            shape[worlds:] = self._rng.integers(len(self.model.shapes), size=size - worlds)
            tried.extend([features[np.arange(size), level], shape])
            return _LEVELS[level, None] + self.model.shapes[shape]

        rewards = self._track.mean_rewards(schedules, worlds)
        self._add_trials(tried[0], tried[1], rewards)
        self._refit(self.model.shapes)
        return float(rewards[:worlds].mean())

    def _add_trials(self, features: Array, shape: Array, rewards: Array) -> None:
        blocks = np.column_stack([np.ones(len(shape)), np.eye(_SHAPES)[shape]])
        design = (blocks[:, :, None] * features[:, None, :]).reshape(_TRIALS_PER_WORLD, -1, len(self._gram))
        # Only differences within a world count. What it pays under every schedule would be noise.
        design = (design - design.mean(axis=0)).reshape(len(rewards), -1)
        self._gram += design.T @ design
        self._moments += design.T @ rewards

    def _refit(self, shapes: Array) -> None:
        weights = np.linalg.solve(self._gram, self._moments).reshape(-1, _FEATURES)
        self.model = _Model(shapes, weights[0] + weights[1 : 1 + len(shapes)])

    def race_shapes(self, candidates: int) -> float:
        """Adds the winner of a race between shapes to the model, and returns its mean reward."""
        horizon, rng = self._rules.horizon, self._rng
        is_first = len(self.model.shapes) == 1
        teeth = variations(self._tooth, candidates, horizon, rng)
        if is_first:
            teeth[1:, 1:] = random_teeth(candidates - 1, horizon, rng)[:, 1:]
        shapes = thresholds_of(teeth, horizon)
        constant = _Model(self.model.shapes[:1], self.model.weights[:1])
        winner, reward = self._track.race(shapes, lambda seen: _LEVELS[constant.best(_features(self._rules, seen))[0]])
        self._tooth = teeth[winner]
        self._refit(np.vstack([self.model.shapes, shapes[winner]]))
        return reward


class BlindSearch(ScheduleRecipe):
    """The training of `blind`."""

    method = "the best schedule for the first observation"
    default_steps = 1_536_000

    @classmethod
    def load(cls, folder: Path) -> Blind:
        return Blind(folder)

    def check(self) -> None:
        if not self.environment.keeps_layout:
            raise Refused(self.algorithm, "its wrappers change the layout of the observation", self.environment.id)

    def train_into(self, folder: OutputFolder, advance: Advance, *, checkpoints: bool) -> Curve:
        horizon = self.environment.horizon
        # A small budget goes to smaller batches. Their size is a power of two, for the races.
        episodes = min(max(self.steps // (_BATCHES * horizon), _TRIALS_PER_WORLD), _LARGEST_BATCH)
        track = Track(self, 2 ** int(math.log2(episodes)))
        batch_steps = track.size * horizon
        candidates = min(_MOST_CANDIDATES, track.size // 2)
        search, curve = _Search(track), [{"steps": 0, "mean_reward": math.nan}]

        def record(reward: float) -> None:
            advance(track.steps - int(curve[-1]["steps"]))
            curve.append({"steps": track.steps, "mean_reward": reward})

        while track.steps + batch_steps <= self.steps // 5:
            record(search.try_levels())
        for _ in range(_RACES):
            if track.steps and track.steps + math.log2(candidates) * batch_steps <= self.steps * 3 // 4:
                record(search.race_shapes(candidates))
        while track.steps + batch_steps <= self.steps:
            record(search.try_levels())
        track.envs.close()
        folder.write_json(MODEL, {"shapes": search.model.shapes.tolist(), "weights": search.model.weights.tolist()})
        return curve
