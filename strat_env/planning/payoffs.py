"""What an environment rewards, as the value of each kind of decision."""

from typing import NamedTuple, Self

from strat_env.arrays import Array, ratio
from strat_env.model.game import BURDEN, REJECTED_0, REJECTED_1
from strat_env.model.loss import Loss
from strat_env.model.outcome import SHARE_0, SHARE_1


class Payoffs(NamedTuple):
    """A round's reward is the sum of the first three over the agents, less `burden_weight` times the burden."""

    true_accept: float
    false_accept: float
    false_reject: float
    burden_weight: float

    @classmethod
    def of(cls, loss: Loss, objective: str = "profit", burden_weight: float = 0.0) -> Self:
        """Returns those of an objective. Profit counts an agent of label 1 if accepted, and the error if rejected."""
        if objective == "profit":
            return cls(float(loss.false_reject), -float(loss.false_accept), 0.0, float(burden_weight))
        return cls(0.0, -float(loss.false_accept), -float(loss.false_reject), float(burden_weight))

    def rewards(self, totals: Array) -> Array:
        """Returns the reward of each row of everybody's totals, which have the columns of `model.outcome`."""
        rewards = (
            self.true_accept * (totals[..., SHARE_1] - totals[..., REJECTED_1])
            + self.false_accept * (totals[..., SHARE_0] - totals[..., REJECTED_0])
            + self.false_reject * totals[..., REJECTED_1]
        )
        if self.burden_weight:
            rewards = rewards - self.burden_weight * ratio(totals[..., BURDEN], totals[..., SHARE_1])
        return rewards
