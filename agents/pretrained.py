"""One trained network for every threshold world, which learns within the episode. See docs/pretrained.md."""

import io
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from strat_env.agents.memory import MOST_AGENTS, Memory, price_of
from strat_env.agents.memory_learner import MemoryLearner
from strat_env.agents.pretrained_network import SHAPES, logits_of
from strat_env.agents.protocol import BuiltIn, Knowledge, Rules
from strat_env.arrays import Array

WEIGHTS = "pretrained.npz"
# It also plays a price or a sample size that is within this factor of one that it was trained on.
_SLACK = 1.25
_RULES = 5  # the length of `rule_numbers`


def rule_numbers(rules: Rules, price: float) -> list[float]:
    """Returns the rules that a network must have met in training, as numbers."""
    agents = min(rules.sample_size or MOST_AGENTS, MOST_AGENTS)
    return [price, agents, rules.outcome_delay, rules.labels == "accepted", rules.objective == "profit"]


@dataclass(frozen=True, eq=False)
class Network:
    """The weights, the lowest and the highest `rule_numbers` of its training, and how many rounds that played."""

    weights: dict[str, Array]
    lowest: Array
    highest: Array
    steps: int

    @classmethod
    def untrained(cls, weights: dict[str, Array]) -> Self:
        """Returns one that has met no rules."""
        return cls(weights, np.full(_RULES, np.inf), np.full(_RULES, -np.inf), 0)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Reads an npz file of plain arrays, which can run no code."""
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            weights = {name: np.asarray_chkfinite(stored[name], np.float32) for name in SHAPES}
            if {name: values.shape for name, values in weights.items()} != SHAPES:
                raise ValueError("its arrays do not have the shapes of this network")
            return cls(
                weights, stored["lowest"].reshape(_RULES), stored["highest"].reshape(_RULES), int(stored["steps"])
            )

    def arrays(self, precision: DTypeLike) -> dict[str, Any]:
        """Returns the arrays that `from_bytes` reads, with the weights in this precision."""
        weights = {name: values.astype(precision) for name, values in self.weights.items()}
        return weights | {"lowest": self.lowest, "highest": self.highest, "steps": self.steps}

    def to_bytes(self) -> bytes:
        """Returns an npz file, with the weights in half precision."""
        stream = io.BytesIO()
        np.savez(stream, **self.arrays(np.float16))
        return stream.getvalue()

    def having_met(self, numbers: Array, steps: int) -> Self:
        """Returns it after so many more rounds of training, in episodes with these rows of `rule_numbers`."""
        lowest, highest = np.minimum(self.lowest, numbers.min(axis=0)), np.maximum(self.highest, numbers.max(axis=0))
        return replace(self, lowest=lowest, highest=highest, steps=self.steps + steps)

    def refusal(self, rules: Rules) -> str | None:
        """Returns which of the rules lies outside its training, or None."""
        price, agents, delay, hides_labels, is_profit = rule_numbers(rules, price_of(rules))
        low, high = self.lowest, self.highest
        if not self.steps:
            return "it has not been trained"
        if not low[0] / _SLACK <= price <= high[0] * _SLACK:
            return f"it was trained where a false accept costs {low[0]:.2g} to {high[0]:.2g} true ones, not {price:g}"
        if not low[1] / _SLACK <= agents <= high[1] * _SLACK:
            return f"it was trained on samples of {low[1]:,.0f} to {high[1]:,.0f}, not sample_size={rules.sample_size}"
        if not low[2] <= delay <= high[2]:
            return f"it was trained on outcomes {low[2]:g} to {high[2]:g} rounds late, not outcome_delay={delay}"
        if not low[3] <= hides_labels <= high[3]:
            return f'it was not trained with labels="{rules.labels}"'
        if not low[4] <= is_profit <= high[4]:
            return f'it was not trained with objective="{rules.objective}"'
        return None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it is only ever read, and each episode copies its learner


@cache
def shipped_network() -> Network:
    """Returns the network that comes with the package."""
    return Network.from_bytes(resources.files(__package__).joinpath(WEIGHTS).read_bytes())


class Pretrained(MemoryLearner, BuiltIn):
    """The learner of the network that comes with the package."""

    name = "pretrained"
    waits_for_outcomes = False

    @dataclass(frozen=True)
    class Settings:
        """It has no settings."""

    def __init__(self, settings: Any = None, **changes: Any) -> None:
        super().__init__(settings, **changes)
        self.network = shipped_network()
        self.training_steps: int | None = self.network.steps

    def refusal(self, rules: Rules) -> str | None:
        return self.network.refusal(rules)

    def reset(self, rules: Rules, knowledge: Knowledge, rng: np.random.Generator) -> None:
        if reason := self.refusal(rules):
            raise ValueError(f"{self.name} cannot play under these rules: {reason}")
        super().reset(rules, knowledge, rng)

    def _best_places(self, memory: Memory) -> Array:
        logits, _ = logits_of(self.network.weights, *memory.inputs())
        return np.asarray(np.where(memory.window()[1], logits, -np.inf).argmax(axis=1))
