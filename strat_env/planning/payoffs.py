"""What an environment rewards, as the worth of each kind of decision."""

from typing import NamedTuple, Self

from strat_env.arrays import Array
from strat_env.model.game import REJECTED_0, REJECTED_1
from strat_env.model.loss import Loss
from strat_env.model.outcome import SHARE_0, SHARE_1


class Payoffs(NamedTuple):
    """A round's reward is the sum of these three over the agents, less `burden_weight` times the burden."""

    true_accept: float
    false_accept: float
    false_reject: float
    burden_weight: float

    @classmethod
    def of(cls, loss: Loss, objective: str = "profit", burden_weight: float = 0.0) -> Self:
        gain, regret = (loss.false_reject, 0) if objective == "profit" else (0, loss.false_reject)
        return cls(float(gain), -float(loss.false_accept), -float(regret), float(burden_weight))

    def of_decisions(self, totals: Array) -> Array:
        """The reward before the burden, from totals with the columns of `strat_env.model.outcome`."""
        return (
            self.true_accept * (totals[..., SHARE_1] - totals[..., REJECTED_1])
            + self.false_accept * (totals[..., SHARE_0] - totals[..., REJECTED_0])
            + self.false_reject * totals[..., REJECTED_1]
        )
