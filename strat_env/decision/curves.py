"""What each of a row of cut-offs comes to, after people have responded."""

from dataclasses import dataclass, fields

import numpy as np

from strat_env.arrays import Array, ratio
from strat_env.model.game import Game
from strat_env.model.loss import Loss


@dataclass(frozen=True)
class Curves:
    """What cut-offs come to, as means over all people. A last axis of 2 is the label, and resamples add a leading axis.

    accepted: (cut-offs, groups, 2), the share that is accepted.
    shares: (groups, 2), the share that there is.
    burden: (cut-offs, groups), E[cost of reaching the cut-off · 1{label 1, group}].
    stakes: (2,), E[loss · 1{label 0}] and E[gain · 1{label 1}]. Without money these are the errors' weights.
    accepted_stakes: (cut-offs, 2), the part of `stakes` that is accepted.
    """

    accepted: Array
    shares: Array
    burden: Array
    accepted_stakes: Array
    stakes: Array

    @classmethod
    def weighed(cls, accepted: Array, shares: Array, burden: Array, loss: Loss) -> "Curves":
        """Builds the curves where the same is at stake for everyone with a label."""
        weights = weights_of(loss)
        return cls(accepted, shares, burden, accepted.sum(axis=-2) * weights, shares.sum(axis=-2) * weights)

    @classmethod
    def of(cls, game: Game, cutoffs: Array) -> "Curves":
        burden = np.column_stack([cohort.burden(cutoffs) for cohort in game.cohorts])
        return cls.weighed(accepted_in(game, cutoffs), game.group_shares, burden, game.loss)

    def mean(self) -> "Curves":
        """Returns the mean over the resamples."""
        return Curves(*(getattr(self, field.name).mean(axis=0) for field in fields(self)))

    @property
    def profit(self) -> Array:
        return self.accepted_stakes[..., 1] - self.accepted_stakes[..., 0]

    @property
    def risk(self) -> Array:
        return self.stakes[..., 1:] - self.profit

    @property
    def acceptance_rate(self) -> Array:
        return self.accepted.sum(axis=(-2, -1))

    @property
    def mean_burden(self) -> Array:
        return self.burden.sum(axis=-1) / self.shares[..., 1:].sum(axis=-2)

    def by_group(self) -> dict[str, Array]:
        """Returns each figure of the groups, in an array of shape (cut-offs, groups)."""
        accepted, shares = self.accepted.sum(axis=-1), self.shares[..., None, :, :]
        rates = ratio(accepted, shares.sum(axis=-1))
        return {
            "acceptance_rate": rates,
            "impact_ratio": _share(rates, rates.max(axis=-1, keepdims=True)),
            "bad_rate": _share(self.accepted[..., 0], accepted),
            "burden": ratio(self.burden, shares[..., 1]),
        }

    def figures(self) -> dict[str, Array]:
        """Returns each figure of the whole population, in an array of shape (cut-offs,)."""
        bad, good = np.moveaxis(self.accepted.sum(axis=-2), -1, 0)
        found = {
            "acceptance_rate": bad + good,
            "bad_rate": _share(bad, bad + good),
            "false_accepts": bad,
            "false_rejects": np.maximum(self.shares[..., 1:].sum(axis=-2) - good, 0),
            "risk": np.maximum(self.risk, 0),
            "burden": self.mean_burden,
            "profit": self.profit,
        }
        if self.shares.shape[-2] > 1:
            # Group by group, as resamples × cut-offs × groups would take hundreds of megabytes.
            least, most = np.full_like(good, np.inf), np.full_like(good, -np.inf)
            for group in range(self.shares.shape[-2]):
                rates = ratio(self.accepted[..., group, :].sum(axis=-1), self.shares[..., group, :].sum(-1)[..., None])
                least, most = np.minimum(least, rates), np.maximum(most, rates)
            found["adverse_impact_ratio"] = _share(least, most)
        return found


def weights_of(loss: Loss) -> Array:
    return np.array([loss.false_accept, loss.false_reject])


def accepted_in(game: Game, cutoffs: Array) -> Array:
    accepted = np.tile(game.group_shares, (len(cutoffs), 1, 1))
    for segment in game.segments:
        accepted[:, segment.group] -= segment.below(cutoffs, cutoffs)
    return np.maximum(accepted, 0)


def _share(part: Array, whole: Array) -> Array:
    """Returns the ratio, or NaN where there is nobody to take a share of."""
    return np.where(whole > 1e-12, ratio(part, whole), np.nan)
