"""Mixtures of responses, and shares that have to make a whole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array, ratio
from strat_env.model.context import Response, Share
from strat_env.model.population import Population
from strat_env.model.registry import SHARES

# Each entry is a response with its share, or a lone response that everyone has.
Responses = Sequence[Response | tuple[Response, Share]]
_SHARE_TOLERANCE = 1e-6


@SHARES.add_built_in("by_label")
@dataclass(frozen=True)
class ByLabel:
    """A share of the agents that depends on the label alone: `negative` of label 0, and `positive` of label 1."""

    negative: float
    positive: float

    def __post_init__(self) -> None:
        checks.number("the share of label 0", self.negative, at_least=0, at_most=1)
        checks.number("the share of label 1", self.positive, at_least=0, at_most=1)

    def __call__(self, features: Array, labels: Array) -> Array:
        return np.where(labels == 1, self.positive, self.negative)

    def part_of(self, whole: Population) -> tuple[float, Population]:
        """Returns what `Population.part` does, exactly and with the distributions as they are."""
        masses = whole.label_shares * [self.negative, self.positive]
        return float(masses.sum()), Population(*whole.distributions, float(ratio(masses[1], masses.sum())))


def part_of(whole: Population, share: Share) -> tuple[float, Population]:
    """Returns the size and the population of the part that holds this share of the agents."""
    if isinstance(share, ByLabel):
        return share.part_of(whole)
    return whole.part(share) if callable(share) else (share, whole)


def with_shares(responses: Responses | Response) -> tuple[tuple[Response, Share], ...]:
    entries = [responses] if callable(responses) else checks.listed("responses", responses)
    checks.count("the number of responses", len(entries), limit=limits.RESPONSES)
    pairs = []
    for entry in entries:
        response, share = entry if isinstance(entry, tuple | list) and len(entry) == 2 else (entry, 1.0)
        if not callable(response) or isinstance(response, type):
            raise ValueError(f"a response is a function or an instance such as Rational(), not {response!r}")
        pairs.append((response, share if callable(share) else checks.number("a share", share, at_least=0)))
    return tuple(pairs)


def constant_shares(responses: Sequence[tuple[Response, Share]]) -> list[float] | None:
    """Returns the shares, scaled to sum to exactly 1, unless one of them is a function."""
    shares = [share for _, share in responses if not callable(share)]
    if len(shares) < len(responses):
        return None
    whole = require_whole("responses", shares)
    return [share / whole for share in shares]


def normalised(
    responses: tuple[tuple[Response, Share], ...], population: Population
) -> tuple[tuple[Response, Share], ...]:
    constant = constant_shares(responses)
    if constant is not None:
        return tuple((response, share) for (response, _), share in zip(responses, constant, strict=True))
    features = np.concatenate(
        [distribution.quantile(np.linspace(1e-4, 1 - 1e-4, 201)) for distribution in population.distributions]
    )
    labels = np.repeat([0, 1], 201)
    with checks.users_code("a share must take arrays of features and labels"):
        given = [share(features, labels) if callable(share) else share for _, share in responses]
        shares = np.array([np.broadcast_to(share, features.shape) for share in given], dtype=float)
    is_right = (np.abs(shares.sum(axis=0) - 1) <= _SHARE_TOLERANCE) & (shares >= 0).all(axis=0)
    if not is_right.all():
        at = np.argmin(is_right)
        raise ValueError(
            f"the shares of the responses must be at least 0 and sum to 1, but for the feature "
            f"{features[at]:g} and label {labels[at]} they are {shares[:, at].round(6).tolist()}"
        )
    return responses


def require_whole(kind: str, shares: Sequence[float]) -> float:
    whole = math.fsum(shares)
    if abs(whole - 1) > _SHARE_TOLERANCE:
        raise ValueError(f"the shares of the {kind} must sum to 1, but {list(shares)} sum to {whole:g}")
    return whole
