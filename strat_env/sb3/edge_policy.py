"""An actor-critic policy with convolutions along the score axis, and an output for each edge."""

from typing import Any

import torch
from gymnasium.spaces import Space
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from strat_env.agents.memory import EDGE_INPUTS, EPISODE_INPUTS, FLAT_PARTS, OFFSETS, WINDOW

_KERNEL = 5
# Before training, the moves of the threshold have about this spread, in cells.
_FIRST_SPREAD = 2.5
# These factors make the few weights of an edge's own merit learn faster than the rest, and those of the bump slower.
_MERIT, _MOVE = 5.0, 0.3
_CELLS_OF_A_MOVE = 4.0
_FORBIDDEN = -1e4


class _Network(BaseFeaturesExtractor):
    """Returns a logit for each place of the window, followed by the state from which the critic reads.

    A logit has three parts: the merit of the place's own inputs, their match with the state, and a bump around the
    move that the state asks for. The bump lets what is learnt of one place carry over to its neighbours.
    """

    offsets: Tensor

    def __init__(self, observation_space: Space[Any], channels: int = 8, width: int = 64) -> None:
        super().__init__(observation_space, WINDOW + width + EPISODE_INPUTS)
        self.edge = nn.Linear(EDGE_INPUTS, channels)
        self.neighbours = nn.Conv2d(channels, channels, (1, _KERNEL), padding=(0, _KERNEL // 2))
        self.window = nn.Linear(WINDOW * channels, width)
        self.episode = nn.Linear(EPISODE_INPUTS, width)
        self.state = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.query, self.move = nn.Linear(width, channels), nn.Linear(width, 2)
        self.merit = nn.Linear(EDGE_INPUTS, 1, bias=False)
        for parameter in (self.merit.weight, *self.query.parameters(), *self.move.parameters(), self.episode.weight):
            nn.init.zeros_(parameter)
        self.register_buffer("offsets", torch.tensor(OFFSETS, dtype=torch.float32))

    def forward(self, observations: Tensor) -> Tensor:
        by_edge, by_episode, is_allowed = observations.split(list(FLAT_PARTS), dim=1)
        by_edge = by_edge.reshape(-1, WINDOW, EDGE_INPUTS)
        edges = self.edge(by_edge).relu()
        # As an image one pixel high whose channels come last, the window is convolved without being copied.
        edges = edges + self.neighbours(edges[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0].relu()
        state = self.state(self.window(edges.flatten(1)) + self.episode(by_episode))
        centre, log_spread = (self.move(state) * _MOVE).split(1, dim=1)
        distances = (self.offsets - _CELLS_OF_A_MOVE * centre) * (-log_spread.clamp(-2, 3)).exp() / _FIRST_SPREAD
        merits = self.merit(by_edge)[..., 0] * _MERIT + (edges * self.query(state)[:, None]).sum(2)
        logits = merits - (1 + distances.square()).sqrt()
        # The critic also reads the recent profits directly, since worlds differ far more than actions do.
        return torch.cat([logits + _FORBIDDEN * (1 - is_allowed), state, by_episode], dim=1)


class _Split(nn.Module):
    """Hands the logits to the actor, and the state to the critic."""

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        return features[:, :WINDOW]

    def forward_critic(self, features: Tensor) -> Tensor:
        return features[:, WINDOW:]


class EdgePolicy(ActorCriticPolicy):
    """The policy for PPO or A2C on a `VecEdgeMemory`. Its `features_extractor_kwargs` are `channels` and `width`."""

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], lr_schedule: Schedule, **keywords: Any
    ) -> None:
        if observation_space.shape != (sum(FLAT_PARTS),):
            raise ValueError("EdgePolicy reads the observations of VecEdgeMemory: wrap the environments in that")
        keywords["features_extractor_class"] = _Network
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = _Split()  # type: ignore[assignment]
        self.action_net, self.value_net = nn.Identity(), nn.Linear(self.features_dim - WINDOW, 1)
        options: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
