"""The training of `pretrained`, which is policy iteration on exact action values. See docs/pretrained.md.

The network plays a few hundred episodes, a teacher who knows each world marks every edge in every state that it met,
and it learns from those marks. That is DAgger with costs (Ross and Bagnell, 2014, "Reinforcement and imitation
learning via interactive no-regret learning").
"""

import io
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from strat_env import checks
from strat_env.agents.pretrained import WEIGHTS, Network, Pretrained, shipped_network
from strat_env.agents.pretrained_network import initial_weights
from strat_env.agents.protocol import THRESHOLD
from strat_env.agents.tasks import Refused, Task, misfit
from strat_env.arrays import Array
from strat_env.training.extras import from_extra
from strat_env.training.progress import Advance
from strat_env.training.repeatable import repeatable
from strat_env.training.rl.policy import CHECKPOINTS, RESUME, StoredPolicy, reading
from strat_env.training.rl.pretrain_lessons import Batch, task_from_mixture
from strat_env.training.rl.recipe import Curve, Recipe
from strat_env.training.rl.seeds import seeds_for_training
from strat_env.training.store.fingerprints import digest
from strat_env.training.store.outputs import OutputFolder

_STEPS = 5_000_000
_DEFAULTS = {"start": "scratch", "mixture": 0.0, "learning_rate": 0.01, "passes": 1, "sweeps": 1}
# A network that has been trained already loses what it knows at the default learning rate.
_GENTLE_LEARNING_RATE = 0.002
# Each iteration plays so many rounds, in batches of so many episodes, and then learns from them.
_ITERATION_STEPS, _BATCH_EPISODES = 25_600, 32
_CURVE_POINTS, _CURVE_EPISODES = 10, 64
# The temperature of each episode's choices. Most play as the finished learner does.
_NOISE = np.resize([0, 0, 0.5, 1], _BATCH_EPISODES)


def _read(file: Path) -> Network:
    with reading(file):
        return Network.from_bytes(file.read_bytes())


class OwnPretrained(StoredPolicy, Pretrained):
    """The learner in a folder of `pretrain`. Like the shipped one, it plays on any range and number of bins."""

    def __init__(self, folder: Path) -> None:
        StoredPolicy.__init__(self, folder)
        self.network = _read(folder / WEIGHTS)
        self.settings, self.digest = self.Settings(), digest((folder / WEIGHTS).read_bytes())
        self.training_steps = self.network.steps
        self._warn_if_changed(WEIGHTS)

    def require_fit(self, signature: dict[str, Any]) -> None:
        """Leaves it to `refusal`, since the network knows which rules it has met."""


@dataclass
class _State:
    """All that a training goes on from. The `steps` of its network include those of the one that it started from."""

    network: Network
    momenta: dict[str, Array]
    curve: Curve
    steps: int = 0

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        momenta: dict[str, Any] = {f"{name} momentum": values for name, values in self.momenta.items()}
        curve = [(point["steps"], point["mean_reward"]) for point in self.curve]
        np.savez(stream, played=self.steps, curve=curve, **self.network.arrays(np.float32), **momenta)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        network = Network.from_bytes(content)
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            momenta = {name: stored[f"{name} momentum"] for name in network.weights}
            curve = [{"steps": int(steps), "mean_reward": reward} for steps, reward in stored["curve"].tolist()]
            return cls(network, momenta, curve, int(stored["played"]))


class Pretraining(Recipe):
    """The training of a network like that of `pretrained`."""

    method = "the network of pretrained, from exact action values (the rl extra)"

    @classmethod
    def tuned(cls, task: Task, algorithm: str, steps: int | None, seed: int, overrides: Mapping[str, Any]) -> Self:
        if task.kind != THRESHOLD:
            raise misfit(algorithm, task.kind, cls.kinds(algorithm))
        if reason := _refusal(task):
            raise Refused(algorithm, reason, task.id)
        checks.keys(f"hyperparameter of {algorithm}:", overrides, _DEFAULTS)
        goes_on = overrides.get("start", "scratch") != "scratch"
        given = _DEFAULTS | ({"learning_rate": _GENTLE_LEARNING_RATE} if goes_on else {}) | dict(overrides)
        values = {
            "start": str(given["start"]),
            "mixture": checks.number("mixture", given["mixture"], at_least=0, at_most=1),
            "learning_rate": checks.number("learning_rate", given["learning_rate"], at_least=0, at_most=1),
            "passes": checks.count("passes", given["passes"]),
            "sweeps": checks.count("sweeps", given["sweeps"], at_least=0),
        }
        if goes_on:  # so that a training does not go on, and is not reused, after its start has changed
            values["start_digest"] = digest(_trained_network(str(given["start"])).to_bytes())
        return cls(task.for_policy("discrete"), algorithm, _STEPS if steps is None else steps, seed, values)

    @classmethod
    def kinds(cls, algorithm: str) -> tuple[str, ...]:
        return (THRESHOLD,)

    @classmethod
    def load(cls, folder: Path) -> OwnPretrained:
        return OwnPretrained(folder)

    def check(self) -> None:
        self._descend()

    def _descend(self) -> Any:
        return from_extra("strat_env.training.rl.pretrain_descent:descend", "rl", self.algorithm)

    def train_into(self, folder: OutputFolder, advance: Advance, *, checkpoints: bool) -> Curve:
        self.check()  # torch is loaded before its threads are limited
        with repeatable():
            state = self._state_so_far(folder)
            advance(min(state.steps, self.steps))
            while state.steps < self.steps:
                self._iterate(state, advance)
                if state.steps >= min(len(state.curve) / _CURVE_POINTS, 1) * self.steps:
                    self._measure(state)
                    if checkpoints and state.steps < self.steps:
                        folder.write(f"{CHECKPOINTS}/{state.steps}/{WEIGHTS}", state.network.to_bytes())
                        folder.write_table("curve.csv", state.curve)
                if checkpoints:
                    folder.write(RESUME, state.to_bytes())
        folder.write(WEIGHTS, state.network.to_bytes())
        return state.curve

    def _state_so_far(self, folder: OutputFolder) -> _State:
        """Returns the state after the last iteration that was finished, or else at the start."""
        if folder.is_as_written(RESUME):
            return _State.from_bytes((folder.path / RESUME).read_bytes())
        if (folder.path / RESUME).exists():
            warnings.warn(f"{folder.path / RESUME} is damaged, so training starts again", stacklevel=2)
        if self.hyperparameters["start"] == "scratch":
            network = Network.untrained(initial_weights(np.random.default_rng(seeds_for_training(self.seed).algorithm)))
        else:
            network = _trained_network(self.hyperparameters["start"])
            network = replace(network, weights={name: values.copy() for name, values in network.weights.items()})
        state = _State(network, {name: np.zeros_like(values) for name, values in network.weights.items()}, [])
        self._measure(state)
        return state

    def _iterate(self, state: _State, advance: Advance) -> None:
        """Plays new episodes and learns from them. Its random numbers depend only on the seed and the steps so far."""
        values, seeds, first = self.hyperparameters, seeds_for_training(self.seed), state.steps
        rng, lessons = np.random.default_rng([seeds.algorithm, first]), []
        while state.steps < min(first + _ITERATION_STEPS, self.steps):
            task = task_from_mixture(rng) if rng.random() < values["mixture"] else self.environment
            steps_left = min(self.steps, first + 2 * _ITERATION_STEPS) - state.steps
            episodes = min(math.ceil(steps_left / task.horizon), _BATCH_EPISODES)
            batch = Batch(task, state.network.weights, seeds.episodes + state.steps, _NOISE[:episodes])
            lessons.append(batch.lessons(values["sweeps"]))
            steps = episodes * task.horizon
            advance(min(steps, self.steps - state.steps))
            state.network, state.steps = state.network.having_met(batch.rule_numbers, steps), state.steps + steps
        # The learning rate falls linearly, to 0 at the end of the budget.
        rates = [values["learning_rate"] * max(1 - steps / self.steps, 0) for steps in (first, state.steps)]
        self._descend()(state.network.weights, state.momenta, lessons, values["passes"], rates, rng)

    def _measure(self, state: _State) -> None:
        """Adds a point to the curve, from the same episodes every time, played without exploration."""
        seed, noise = seeds_for_training(self.seed).curve, np.zeros(_CURVE_EPISODES)
        reward = Batch(self.environment, state.network.weights, seed, noise).mean_reward
        state.curve.append({"steps": state.steps, "mean_reward": reward})


def _refusal(task: Task) -> str | None:
    """Returns why the teacher's values would be wrong in this task, or None."""
    if not (task.is_ours and task.is_plain) or task.vector_spec.vector_entry_point is None:
        return "its teacher knows only the built-in rewards, and not those of a subclass, a factory or a wrapper"
    if task.rules.groups:
        return "it learns one threshold for all. Train without per_group, and it will play one copy for each group"
    if task.settings["change_rate"]:
        return "its teacher plans for one world an episode, so change_rate must be 0"
    return None


def _trained_network(start: str) -> Network:
    if start == Pretrained.name:
        return shipped_network()
    if not Path(start, WEIGHTS).is_file():
        raise ValueError(f"start must be scratch, pretrained or a folder that pretrain wrote, not {start!r}")
    return _read(Path(start, WEIGHTS))
