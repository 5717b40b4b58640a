"""Turns each group's totals into the named figures that users see."""

from collections.abc import Sequence

import numpy as np

from strat_env.arrays import Array
from strat_env.model.game import BURDEN, REJECTED_0, REJECTED_1, SPENT, WASTED
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled

# The totals after a game's five: each label's share, and the sum of true scores where those change.
SHARE_0, SHARE_1, SCORE = range(5, 8)
TOTALS = 8

FIGURES = (
    *("risk", "false_accept_rate", "false_reject_rate", "acceptance_rate", "burden", "spent", "wasted"),
    *("profit", "positive_rate", "mean_score"),
)
WHOLE_KEYS = ("risk", "burden", "spent", "wasted", "profit", "acceptance_rate", "positive_rate")
# Those that tables of groups show.
GROUP_KEYS = FIGURES[:7]


@compiled
def name_totals(totals: Array, false_accept: float, false_reject: float, figures: Array) -> None:
    """Writes the FIGURES of some agents, as means over them. A rate over a label that they lack is 0.

    The environments compile this, so it keeps to plain numbers.
    """
    negatives, positives = totals[SHARE_0], totals[SHARE_1]
    per_agent = 1 / (negatives + positives)
    per_negative, per_positive = 1 / negatives if negatives > 0 else 0.0, 1 / positives if positives > 0 else 0.0
    # Interpolation can leave a total that is truly 0 a shade below it.
    wrongly_accepted, wrongly_rejected = max(negatives - totals[REJECTED_0], 0.0), max(totals[REJECTED_1], 0.0)
    rightly_accepted = max(positives - wrongly_rejected, 0.0)
    figures[0] = (false_accept * wrongly_accepted + false_reject * wrongly_rejected) * per_agent
    figures[1] = wrongly_accepted * per_negative
    figures[2] = wrongly_rejected * per_positive
    figures[3] = (wrongly_accepted + rightly_accepted) * per_agent
    figures[4] = max(totals[BURDEN], 0.0) * per_positive
    figures[5] = max(totals[SPENT], 0.0) * per_agent
    figures[6] = max(totals[WASTED], 0.0) * per_agent
    figures[7] = (false_reject * rightly_accepted - false_accept * wrongly_accepted) * per_agent
    figures[8] = positives * per_agent
    figures[9] = totals[SCORE] * per_agent


def places(names: Sequence[str], more: Sequence[str] = ()) -> dict[str, tuple[int, int]]:
    """Returns each key of info, with whose figure it is (0 for everybody's, then the groups') and which."""
    found = {key: (0, FIGURES.index(key)) for key in (*WHOLE_KEYS, *more)}
    for group, name in enumerate(names, 1):
        found |= {
            f"{key}/{name}": (group, FIGURES.index(key)) for key in (*GROUP_KEYS, "profit", "positive_rate", *more)
        }
    return found


def named_figures(figures: Array, group_shares: Array, loss: Loss, names: Sequence[str]) -> dict[str, Array]:
    """Names totals of shape (n, groups, 5 or more). `group_shares` has the shape (groups, 2) or (n, groups, 2)."""
    totals = np.zeros((len(figures), figures.shape[1] + 1, TOTALS))
    totals[:, 1:, :SHARE_0], totals[:, 1:, SHARE_0:SCORE] = figures[..., :SHARE_0], group_shares
    totals[:, 0] = totals.sum(axis=1)
    named = np.empty((*totals.shape[:2], len(FIGURES)))
    for at in np.ndindex(totals.shape[:2]):
        name_totals(totals[at], loss.false_accept, loss.false_reject, named[at])
    return {key: named[:, whose, which] for key, (whose, which) in places(names).items()}
