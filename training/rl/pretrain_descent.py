"""The gradient steps of `pretrain`. This is its only part that needs torch."""

from collections.abc import Sequence

import numpy as np
import torch

from strat_env.agents.pretrained_network import logits_of
from strat_env.arrays import Array
from strat_env.training.rl.pretrain_lessons import Lessons

_MINIBATCH, _MOMENTUM, _WEIGHT_DECAY = 512, 0.9, 0.03
# A regret of this size weighs as much as one nat in the loss.
_REGRET_UNIT = 0.01
_IMITATION, _ENTROPY = 0.5, 0.15


def descend(
    weights: dict[str, Array],
    momenta: dict[str, Array],
    batches: Sequence[Lessons],
    passes: int,
    learning_rates: Sequence[float],
    rng: np.random.Generator,
) -> None:
    """Changes the weights and their momenta in place, while the learning rate goes from its first to its last."""
    lessons = [torch.from_numpy(np.concatenate(parts)) for parts in zip(*batches, strict=True)]
    tensors = {name: torch.from_numpy(values).requires_grad_() for name, values in weights.items()}
    count = len(lessons[0])
    order = torch.from_numpy(np.concatenate([rng.permutation(count) for _ in range(passes)]))
    minibatches = order.tensor_split(passes * max(count // _MINIBATCH, 1))
    first, last = learning_rates
    for rows, rate in zip(minibatches, np.linspace(first, last, len(minibatches), endpoint=False), strict=True):
        loss = _loss(tensors, *(part.index_select(0, rows) for part in lessons))
        gradients = torch.autograd.grad(loss, list(tensors.values()))
        with torch.no_grad():
            for (name, weight), gradient in zip(tensors.items(), gradients, strict=True):
                momentum = torch.from_numpy(momenta[name]).lerp_(gradient, 1 - _MOMENTUM)
                step = _whitened(gradient.lerp(momentum, _MOMENTUM))
                weight.mul_(1 - rate * _WEIGHT_DECAY).sub_(step, alpha=rate)


def _loss(
    weights: dict[str, torch.Tensor],
    by_edge: torch.Tensor,
    by_episode: torch.Tensor,
    regrets: torch.Tensor,
    is_allowed: torch.Tensor,
) -> torch.Tensor:
    """Returns the policy's expected regret less a bonus for its entropy, and the cost of guessing the teacher's choice.

    The first is least for the edge that is best on average over the worlds which look like this one. The second keeps
    a gradient on edges that the policy has stopped trying.
    """
    policy, guess = (_log_chances(logits, is_allowed) for logits in logits_of(weights, by_edge, by_episode, torch.relu))
    regrets = regrets / _REGRET_UNIT
    teacher = _log_chances(-regrets, is_allowed).exp()
    return (policy.exp() * (regrets + _ENTROPY * policy) - _IMITATION * teacher * guess).sum(dim=1).mean()


def _log_chances(logits: torch.Tensor, is_allowed: torch.Tensor) -> torch.Tensor:
    """Returns the log softmax over the allowed places. Its floor keeps out subnormal numbers, which are slow."""
    logits = logits.masked_fill(~is_allowed, -1e4)
    floor = logits.detach().amax(dim=1, keepdim=True) - 30
    return logits.clamp(min=floor).log_softmax(dim=1)


def _whitened(direction: torch.Tensor) -> torch.Tensor:
    """Brings a matrix's singular values near 1 by the Newton-Schulz iteration of Muon, and a vector's length to 1."""
    direction = direction / (direction.norm() + 1e-12)
    if direction.ndim == 1:
        return direction
    is_tall = len(direction) > direction.shape[1]
    wide = direction.T if is_tall else direction
    for _ in range(4):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.T if is_tall else wide
