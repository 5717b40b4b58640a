"""Money: a gain from accepting label 1 and a loss from accepting label 0.

The most profit is the least risk, if a false rejection weighs the gain forgone and a false acceptance the loss.
"""

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.files.rows import Rows
from strat_env.model.loss import Loss


def mean_stakes(rows: Rows | None, gain: float | None, loss: float | None) -> Loss | None:
    """Returns the mean amounts as the weights of the errors, or None without money."""
    means = [_mean(rows, "loss", loss, 0), _mean(rows, "gain", gain, 1)]
    if means[0] is None and means[1] is None:
        return None
    if means[0] is None or means[1] is None:
        raise ValueError("a gain and a loss go together: give both, each as an amount or a column")
    return Loss(means[0], means[1])


def _mean(rows: Rows | None, name: str, constant: float | None, label: int) -> float | None:
    amounts = None if rows is None else (rows.losses, rows.gains)[label]
    if rows is None or amounts is None:
        return None if constant is None else checks.number(name, constant, above=0)
    if constant is not None:
        raise ValueError(f"the table has a {name} for each row already, so leave out the constant")
    own = rows.outcomes == label
    masses = (rows.weights * rows.counts)[own]
    if not masses @ amounts[own] > 0:
        raise ValueError(f"the {name} is 0 for every row with label {label}, so there is nothing to weigh")
    return float(masses @ amounts[own] / masses.sum())


def row_stakes(rows: Rows, otherwise: Loss) -> Array:
    """Returns what an error on each row weighs."""
    gains = otherwise.false_reject if rows.gains is None else rows.gains
    return np.where(rows.outcomes == 1, gains, otherwise.false_accept if rows.losses is None else rows.losses)
