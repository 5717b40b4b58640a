"""The network of `pretrained`. It uses only what numpy's arrays and torch's tensors share, so both can run it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from strat_env.agents.memory import EDGE_INPUTS, EPISODE_INPUTS, WINDOW
from strat_env.arrays import Array

_CHANNELS, _PATCH, _WIDTH, _HIDDEN, _BLOCKS = 32, 4, 128, 128, 2
# Each layer's numbers of inputs and outputs.
_LAYERS = {
    "edge": (EDGE_INPUTS, _CHANNELS),
    "patch": (_PATCH * _CHANNELS, _CHANNELS),
    "window": (WINDOW // _PATCH * _CHANNELS, _WIDTH),
    "episode": (EPISODE_INPUTS, _WIDTH),
    **{f"{part}{block}": (_WIDTH, _HIDDEN) for block in range(_BLOCKS) for part in ("gate", "value")},
    **{f"mix{block}": (_HIDDEN, _WIDTH) for block in range(_BLOCKS)},
    "query": (_WIDTH, 2 * _CHANNELS),
    "place": (_WIDTH, 2 * WINDOW),
}
SHAPES = _LAYERS | {f"{name}_bias": (outputs,) for name, (_, outputs) in _LAYERS.items()}


def initial_weights(rng: np.random.Generator) -> dict[str, Array]:
    """Returns weights under which every edge is about as likely as any other."""
    weights = {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}
    for name, shape in _LAYERS.items():
        scale = 0.1 if name.startswith(("mix", "query", "place")) else 1.0
        weights[name][:] = rng.normal(0, scale / np.sqrt(shape[0]), shape)
    return weights


def logits_of(weights: Mapping[str, Any], by_edge: Any, by_episode: Any, relu: Any = lambda x: x.clip(0)) -> Any:
    """Returns two logits for each place of the window: the policy's, and that of the teacher's choosing the place.

    Convolutions read the window, and gated residual blocks make of it one state for the episode. The state gives
    each place a logit, and also says what to look for in the place's own inputs.
    """

    def layer(name: str, inputs: Any) -> Any:
        return inputs @ weights[name] + weights[f"{name}_bias"]

    episodes = len(by_edge)
    edges = relu(layer("edge", by_edge.reshape(-1, EDGE_INPUTS)))
    patches = relu(layer("patch", edges.reshape(-1, _PATCH * _CHANNELS)))
    state = layer("window", patches.reshape(episodes, -1)) + layer("episode", by_episode)
    for block in range(_BLOCKS):
        normal = _normalised(state)
        state = state + layer(f"mix{block}", relu(layer(f"gate{block}", normal)) * layer(f"value{block}", normal))
    state = _normalised(state)
    queries, keys = layer("query", state).reshape(episodes, 2, -1), edges.reshape(episodes, WINDOW, -1)
    logits = queries @ keys.swapaxes(1, 2) + layer("place", state).reshape(episodes, 2, -1)
    return logits[:, 0] + logits[:, 1], logits[:, 1]


def _normalised(state: Any) -> Any:
    return state * ((state * state).mean(-1)[:, None] + 1e-6) ** -0.5
