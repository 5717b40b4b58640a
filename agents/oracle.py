"""The oracle-query learner of Jagadeesan, Mendler-Dünner and Hardt (2021), Proposition 19.

It is within ε of the optimum with probability 1 − failure_rate; docs/oracle.md derives the constants.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from strat_env import checks, limits
from strat_env.agents.protocol import BuiltIn
from strat_env.arrays import Array
from strat_env.model.costs import PooledMobility
from strat_env.numerics.piecewise import knots_within
from strat_env.numerics.search import TIE, lowest_minimum
from strat_env.theory.salient import SalientSet, default_thresholds, salient_of

_BATCH = 50_000
_LARGEST_NET = 1_000_000


class OracleLearner(BuiltIn):
    """Estimates the risk at every point of a net over Θ₀, and deploys the best.

    After its first `act`, `guaranteed` is False if a budget cut the queries short.
    """

    name = "oracle"
    needs = ("population", "cost", "oracle")

    @dataclass(frozen=True)
    class Settings:
        """The settings of `oracle`.

        Attributes:
            epsilon, failure_rate: It ends within `epsilon` of the optimal risk, but for a chance of `failure_rate`.
            thresholds: Θ₀, which must hold the optimum. By default it runs from the naive threshold to its reach.
            lipschitz: A bound on the slope of the risk. By default it is the largest |f₁ − f₀| on the salient set.
            budget: The most queries to make.
        """

        epsilon: float = 0.01
        failure_rate: float = 0.1
        thresholds: tuple[float, float] | None = None
        lipschitz: float | None = None
        budget: int | None = None

        def __post_init__(self) -> None:
            checks.number("epsilon", self.epsilon, above=0)
            checks.number("failure_rate", self.failure_rate, above=0, below=1)
            if self.thresholds is not None:
                checks.interval("thresholds", self.thresholds, may_be_a_point=True)
            if self.lipschitz is not None:
                checks.number("lipschitz", self.lipschitz, above=0)
            if self.budget is not None:
                checks.count("budget", self.budget, at_least=0)

    def _start(self, observation: Array) -> float:
        knowledge, rules, settings = self._knowledge, self._rules, self.settings
        assert knowledge.population and knowledge.oracle and isinstance(knowledge.cost, PooledMobility)
        self._population, self._mobility, self._oracle = knowledge.population, knowledge.cost, knowledge.oracle
        self._weights = np.array([rules.loss.false_accept, rules.loss.false_reject])
        self._budget = min(self._oracle.remaining, np.inf if settings.budget is None else settings.budget)
        if settings.thresholds is None:
            thresholds = default_thresholds(self._naive_threshold(), self._mobility, rules.range[1])
        else:
            thresholds = rules.clip(settings.thresholds[0]), rules.clip(settings.thresholds[1])
        salient = salient_of(self._population, self._mobility, thresholds)
        self.guaranteed = True
        best = self._search(salient, settings.lipschitz or self._largest_slope(salient))
        if not self.guaranteed:
            warnings.warn(
                f"the budget of {self._budget:,.0f} queries ran out: the answer is the best so far, and the "
                f"guarantee of ε = {settings.epsilon:g} is off",
                stacklevel=2,
            )
        return best

    def _base_risk(self, thresholds: Array) -> Array:
        return np.asarray(self._rules.loss.risk(self._population.below(thresholds), self._population.label_shares))

    def _naive_threshold(self) -> float:
        rules = self._rules
        grid = knots_within(rules.range[0], rules.range[1], 2000, self._population.knots)
        lowest, least = lowest_minimum(self._base_risk, grid, 1e-6 * rules.width)
        if not self._population.has_atoms:
            return lowest
        # The middle of a table's best interval: from its lower end, Θ₀ would only touch the optimum.
        later = np.append(lowest, grid[grid > lowest])
        as_good = np.cumprod(self._base_risk(later) <= least + TIE).sum()
        return float(lowest + later[as_good - 1]) / 2

    def _largest_slope(self, salient: SalientSet) -> float:
        knots = self._population.knots
        low, high = max(salient.low, knots[0]), min(salient.high, knots[-1])
        if low >= high:
            return 0.0
        # A table has no density: its slope is that of a histogram.
        points = np.linspace(low, high, 33) if self._population.has_atoms else knots_within(low, high, 4000, knots)
        return float(np.max(np.abs(np.diff(self._base_risk(points))) / np.diff(points)))

    def _batches(self, label: int, low: float, high: float, count: int) -> Iterator[Array]:
        for done in range(0, count, _BATCH):
            size = min(_BATCH, count - done)
            yield self._population.sample_between(label, low, np.nextafter(high, np.inf), size, self._rng)

    def _errors(self, features: Array, label: int, threshold: float) -> int:
        accepted = int(np.count_nonzero(self._oracle.query(features, threshold, label) >= threshold))
        return len(features) - accepted if label else accepted

    def _risk_outside(self, low: Array | float, high: Array | float) -> Array:
        """Returns the risk of the agents below `low`, who are rejected, and above `high`, who are accepted."""
        below, up_to = self._population.below(low), self._population.below(np.nextafter(high, np.inf))
        accepted = self._population.label_shares[0] - up_to[..., 0]
        return self._weights[0] * accepted + self._weights[1] * below[..., 1]

    def _plan(self, salient: SalientSet, lipschitz: float, epsilon: float) -> tuple[int, Array]:
        """Returns the size of the net, and the queries per point and label. Each error gets a third of ε."""
        low, high = salient.thresholds
        points = max(1, math.ceil((high - low) * lipschitz / (2 * epsilon / 3)))
        stakes = self._weights * salient.label_masses
        per_stake = stakes.sum() * math.log((points + 1) / self.settings.failure_rate) / (2 * (epsilon / 3) ** 2)
        return points, np.ceil(stakes * per_stake)

    def _search(self, salient: SalientSet, lipschitz: float) -> float:
        epsilon = self.settings.epsilon
        points, counts = self._plan(salient, lipschitz, epsilon)
        # On a budget, a coarser look at all of Θ₀ is a better answer than a fine look at its start.
        while points * counts.sum() > self._budget and points > 1:
            self.guaranteed, epsilon = False, epsilon * 1.05
            points, counts = self._plan(salient, lipschitz, epsilon)
        low, high = salient.thresholds
        if points == 1:
            return (low + high) / 2
        checks.count(f"the net for ε = {epsilon:g}", points, limit=_LARGEST_NET)
        checks.count(
            f"the number of queries for ε = {epsilon:g}",
            points * counts.sum(),
            at_least=0,
            limit=limits.ORACLE_QUERIES,
        )
        net = low + (high - low) * (np.arange(points) + 0.5) / points
        risks = np.zeros(points)  # less the risk off the salient set, which is the same at every point
        for label, count in enumerate(counts.astype(int).tolist()):
            # The same features serve every point: the union bound does not need them independent.
            for features in self._batches(label, salient.low, salient.high, count):
                errors = np.array([self._errors(features, label, threshold) for threshold in net.tolist()])
                risks += self._weights[label] * salient.label_masses[label] * errors / count
        return float(net[np.argmin(risks)])
