"""The best linear rule for a table, in money if there is any, and what to expect of it on new applicants.

A rule flatters the rows that chose it. So the expectation is cross-fitted: each person is judged by a rule that was
found without them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED
from strat_env.linear.problem import LinearProblem, Reference
from strat_env.model.loss import Loss

FOLDS = 5
# With this many people for each coefficient a rule cannot flatter them by much, and one search serves.
_PEOPLE_FOR_A_COEFFICIENT = 2000
_FEWEST_OF_A_LABEL = 10


class Interval(NamedTuple):
    """An estimate, with the ends of its 95% interval."""

    value: float
    low: float
    high: float


class Appraisal:
    """`gain` and `loss` are amounts, or the names of the columns that the problem read as `amounts`.

    Attributes:
        problem: The given problem, with the mean amounts as the weights of its errors.
    """

    def __init__(
        self, problem: LinearProblem, gain: float | str | None = None, loss: float | str | None = None
    ) -> None:
        self.table, self.problem = problem.table, problem
        self._objective = "profit" if problem.effects.any() else "error"
        # What an error on each row weighs, relative to the mean for its label. It is None where all are alike.
        self._relative_stakes: Array | None = None
        if gain is not None and loss is not None:
            self.problem = problem.with_behaviour(loss=Loss(self._mean("loss", loss, 0), self._mean("gain", gain, 1)))

    def _mean(self, role: str, amount: float | str, label: int) -> float:
        """Returns a label's mean amount, which also stands for that of a row without an outcome."""
        if not isinstance(amount, str):
            return amount
        amounts, rows = self.table.amounts[role], (self.table.labels == label) & ~self.table.is_inferred
        mean = float(np.average(amounts[rows], weights=self._weights[rows]))
        if not mean > 0:
            raise ValueError(f"the {role} is 0 for every row with label {label}, so there is nothing to weigh")
        self._relative_stakes = np.where(
            rows, amounts / mean, 1 if self._relative_stakes is None else self._relative_stakes
        )
        return mean

    @cached_property
    def _weights(self) -> Array:
        weights = np.ones(len(self.table.labels)) if self.table.weights is None else self.table.weights
        return np.asarray(weights / weights.sum())

    def _priced(self, weights: Array | None = None) -> LinearProblem:
        """Returns the problem whose risk and profit count each row's own amount."""
        if weights is None and self._relative_stakes is None:
            return self.problem
        stakes = 1 if self._relative_stakes is None else self._relative_stakes
        return self.problem.reweighted(stakes * (self._weights if weights is None else weights))

    @cached_property
    def best(self) -> Reference:
        return self._priced().best(self._objective)

    @cached_property
    def naive_rule(self) -> Array:
        """The best rule if nobody moved."""
        return self._priced().with_behaviour(mutable=[]).reference.rule

    def figures(self, rule: Array) -> dict[str, float]:
        """Returns the figures of info, with the risk and the profit in each row's own money."""
        figures = self.problem.figures(rule)
        if self._relative_stakes is None:
            return figures
        priced, groups = self._priced().figures(rule), enumerate(self.table.group_names)
        for suffix, rows in [
            ("", slice(None)),
            *((f"/{name}", self.table.groups == number) for number, name in groups),
        ]:
            mean_stake = np.average(self._relative_stakes[rows], weights=self._weights[rows])
            figures |= {key + suffix: float(mean_stake * priced[key + suffix]) for key in ("risk", "profit")}
        return figures

    @property
    def has_row_values(self) -> bool:
        """Whether each row's outcome can be told. A user's response changes it unseen."""
        problem = self.problem
        return self.table is not None and problem.scored is problem.sampled and not problem.own

    def _row_values(self, rule: Array) -> dict[str, Array]:
        chances, loss = self.problem.chances(rule), self.problem.loss
        stakes = 1 if self._relative_stakes is None else self._relative_stakes
        lost, forgone = loss.false_accept * chances[ACCEPTED, 0], loss.false_reject * chances[REJECTED, 1]
        return {
            "profit": stakes * (loss.false_reject * chances[ACCEPTED, 1] - lost),
            "risk": stakes * (forgone + lost),
            "acceptance_rate": chances[ACCEPTED].sum(axis=0),
        }

    def expected(self) -> dict[str, Interval]:
        """Returns the profit, the risk and the acceptance rate among new applicants; nothing on too few rows."""
        table, rng = self.table, np.random.default_rng(0)
        counts = table.counts[table.origins]
        by_label = np.bincount(table.labels[~table.is_inferred], counts[~table.is_inferred], 2)
        if by_label.min() < _FEWEST_OF_A_LABEL:
            return {}
        if by_label.sum() >= _PEOPLE_FOR_A_COEFFICIENT * (len(table.columns) + 1):
            folds, rules = self._weights[None], [self.best.rule]
        else:
            dealt = rng.multinomial(table.counts.astype(np.int64), np.full(FOLDS, 1 / FOLDS))
            folds = self._weights * dealt[table.origins].T / counts
            rules = [self._priced(folds.sum(axis=0) - fold).best(self._objective).rule for fold in folds]
        by_fold, intervals = [self._row_values(rule) for rule in rules], {}
        person_weights = np.bincount(table.origins, self._weights)[table.origins] / counts
        for key in by_fold[0]:
            values = np.array([fold[key] for fold in by_fold])
            mean = float(np.sum(folds * values))
            margin = 1.96 * float(np.sqrt(np.sum(folds * person_weights * (values - mean) ** 2)))
            low = mean - margin if key == "profit" else max(mean - margin, 0.0)
            intervals[key] = Interval(mean, low, min(mean + margin, 1.0) if key == "acceptance_rate" else mean + margin)
        return intervals

    def without_outcomes(self) -> dict[str, float]:
        """Returns how much of the best rule's result rests on the rows that have no outcome."""
        values, unknown = self._row_values(self.best.rule), self.table.is_inferred
        accepted = float(self._weights[unknown] @ values["acceptance_rate"][unknown])
        known_profit = float(self._weights[~unknown] @ values["profit"][~unknown])
        return {
            "share": float(self._weights[unknown].sum()),
            "accepted_share": accepted,
            "lowest_profit": known_profit - accepted * self.problem.loss.false_accept,
            "highest_profit": known_profit + accepted * self.problem.loss.false_reject,
        }
