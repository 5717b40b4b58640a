"""A scenario compiled for computing: higher scores are better, and everything is a sum over segments.

    DPR(θ, t) = false_reject · G_1(θ, t) + false_accept · (P(y = 0) − G_0(θ, t))

Methods take and return one-dimensional arrays. `Scenario` is the public face.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from strat_env.arrays import Array, ratio
from strat_env.model.context import Context, Response, Share, rounding_within
from strat_env.model.costs import PooledMobility, benefit_factors
from strat_env.model.distributions import FAR_TAIL
from strat_env.model.dynamics import Dynamics
from strat_env.model.loss import Loss
from strat_env.model.population import PooledPopulation
from strat_env.model.responses import Aim, Law, law_of
from strat_env.model.shares import part_of

# The columns of totals: sums over some agents, divided by the size of the whole population. So totals add up over
# segments and groups, and the figures that users see are ratios of them. Compiled code needs plain integers.
REJECTED_0, REJECTED_1, BURDEN, SPENT, WASTED = _COLUMNS = range(5)
REJECTED = slice(REJECTED_0, REJECTED_1 + 1)


@dataclass(frozen=True)
class Cohort:
    """One group, with nothing left to inherit from the scenario."""

    name: str
    share: float
    context: Context
    responses: tuple[tuple[Response, Share], ...]
    benefit_spread: float = 0.0
    dynamics: Dynamics | None = None

    @cached_property
    def classes(self) -> list[Context]:
        """The context of each of the equally likely benefit classes, from the lowest benefit up."""
        if not self.benefit_spread:
            return [self.context]
        benefits = self.context.benefit * benefit_factors(self.benefit_spread)
        return [replace(self.context, benefit=benefit) for benefit in benefits.tolist()]

    @cached_property
    def laws(self) -> list[tuple[Law, Share]]:
        return [(law_of(response), share) for response, share in self.responses]

    def segments(self, group: int) -> Iterator["Segment"]:
        whole = self.context.population
        for (response, share), (law, _) in zip(self.responses, self.laws, strict=True):
            size, population = part_of(whole, share)
            classes = self.classes if law.reads_benefit else [self.context]
            weight = size * self.share / len(classes)
            if weight == 0:
                continue
            for rank, of_class in enumerate(classes):
                context = replace(of_class, population=population)
                own = law.for_segment(whole, share, context, rank, len(classes))
                yield Segment(group, weight, response, own, context)

    def burden(self, thresholds: Array) -> Array:
        """Returns E[c(x, θ) · 1{x < θ, label 1, this group}]."""
        context = self.context
        total = context.cost_from(1, np.full(len(thresholds), -np.inf), thresholds)
        if self._tail is not None:
            point, growth = self._tail
            total += FAR_TAIL * context.price(point, thresholds) * (point < thresholds) / (1 - growth)
        return self.share * context.population.label_shares[1] * total

    @cached_property
    def _tail(self) -> tuple[float, float] | None:
        """The point where quadrature stops, and the power of 1/probability at which the cost grows beyond it."""
        points = self.context.population.distributions[1].far_lower_tail()
        if points is None or not self.context.population.label_shares[1]:
            return None
        # Measured to the median, so that a range far to the left does not look like a tail.
        median = float(self.context.population.distributions[1].quantile(np.array(0.5)))
        with np.errstate(all="ignore"):
            near, far = self.context.price(points, median)
            return float(points[1]), float(np.log(far / near) / np.log(1000))

    def require_finite_burden(self) -> None:
        if self._tail is not None and not self._tail[1] < 0.995:
            raise ValueError(
                "the burden is infinite: the lower tail of the positive distribution is too heavy for this "
                "cost. Use a lighter tail, a truncated distribution or a cost that grows more slowly."
            )


@dataclass(frozen=True)
class Segment:
    """The agents of one group who have one response and one benefit. `weight` is their share of everybody."""

    group: int
    weight: float
    response: Response
    law: Law
    context: Context

    @property
    def aim(self) -> Aim | None:
        return self.law.aim

    def below(self, deployed: Array, evaluated: Array) -> Array:
        return self.weight * self.law.below(deployed, evaluated, self.context)

    def paid(self, deployed: Array, evaluated: Array) -> Array:
        return self.weight * self.law.paid(deployed, evaluated, self.context)

    def totals(self, thresholds: Array) -> Array:
        """Returns the totals by threshold and column. The burden is the cohort's, and is left at 0."""
        totals = np.zeros((len(thresholds), len(_COLUMNS)))
        totals[:, REJECTED] = self.below(thresholds, thresholds)
        paid = self.paid(np.tile(thresholds, 2), np.append(np.full(len(thresholds), np.inf), thresholds))
        totals[:, SPENT], totals[:, WASTED] = paid.reshape(2, -1)
        return totals

    def base(self, points: Array) -> Array:
        return self.weight * self.context.population.below(points)

    def base_jumps(self, points: Array) -> Array:
        """Returns the part of `base` that is a step function."""
        return self.weight * self.context.population.atoms.below(points)

    def rejected_jumps(self, thresholds: Array) -> Array:
        """Returns the part of `below(θ, θ)` that is a step function, for a segment with an aim."""
        return self.law.rejected_jumps(thresholds, self.context, self.weight)


class Game:
    def __init__(self, cohorts: Sequence[Cohort], thresholds: tuple[float, float], loss: Loss) -> None:
        self.cohorts = list(cohorts)
        self.low, self.high = self.thresholds = thresholds
        self.width = self.high - self.low
        self.loss = loss
        self.group_names = tuple(cohort.name for cohort in cohorts if cohort.name)
        self.group_shares = np.array([cohort.share * cohort.context.population.label_shares for cohort in cohorts])
        self.label_shares = self.group_shares.sum(axis=0)
        self.population = PooledPopulation([(cohort.share, cohort.context.population) for cohort in cohorts])
        self.mobility = PooledMobility([cohort.classes for cohort in cohorts])
        self.exact = all(law.exact for cohort in cohorts for law, share in cohort.laws if share != 0)
        self.has_atoms = self.population.has_atoms
        self.has_dynamics = any(cohort.dynamics for cohort in cohorts)
        self.rounding = rounding_within(*thresholds)
        # A row this little below an edge counts as on it, and so belongs to the bin above.
        self.edge_slack = self.rounding if self.has_atoms else 0.0

    @cached_property
    def segments(self) -> list[Segment]:
        return [segment for group, cohort in enumerate(self.cohorts) for segment in cohort.segments(group)]

    def of_group(self, index: int) -> "Game":
        """Returns the game of one group alone, with the same range and loss. Its figures are means over that group."""
        return self._groups_alone[index]

    @cached_property
    def _groups_alone(self) -> list["Game"]:
        if len(self.cohorts) == 1:
            return [self]
        return [Game([replace(cohort, share=1.0)], self.thresholds, self.loss) for cohort in self.cohorts]

    @cached_property
    def condensed(self) -> "Game":
        """The game for work in bulk. On a large table its integrals are within about 1e-6, not exact."""
        populations = [cohort.context.population for cohort in self.cohorts]
        if all(population.condensed() is population for population in populations):
            return self

        def condensed(context: Context) -> Context:
            return replace(context, population=context.population.condensed())

        cohorts = [replace(cohort, context=condensed(cohort.context)) for cohort in self.cohorts]
        game = Game(cohorts, self.thresholds, self.loss)
        game.segments = [replace(segment, context=condensed(segment.context)) for segment in self.segments]
        return game

    def over(self, low: float, high: float) -> "Game":
        """Returns this game with a part of its range."""
        narrower = Game(self.cohorts, (low, high), self.loss)
        narrower.segments = self.segments
        return narrower

    def landmarks(self, every_class: bool = True) -> list[Array]:
        """Returns thresholds near which a figure may bend sharply: the knots, and where they come within reach.

        Without `every_class`, the median benefit stands for all.
        """
        contexts = [
            segment.context
            for segment in self.segments
            if every_class or segment.context.benefit == self.cohorts[segment.group].context.benefit
        ]
        return [points for context in contexts for points in with_reach(context, context.population.knots)]

    @cached_property
    def steps(self) -> Array:
        return self.steps_of(self.cohorts)

    def steps_of(self, cohorts: Sequence[Cohort]) -> Array:
        """Returns the thresholds in the range just above which a table's rows are rejected or fall out of reach."""
        found = [np.empty(0)]
        for cohort in cohorts:
            for distribution in cohort.context.population.distributions:
                rows = distribution.atom_values
                found += [rows, *(with_reach(context, rows)[1] for context in cohort.classes if len(rows))]
        steps = np.concatenate(found)
        steps = np.unique(steps[(steps >= self.low - self.rounding) & (steps <= self.high)])
        # Of steps that differ by rounding alone, the lowest stands for all.
        return steps[np.diff(steps, prepend=-np.inf) > self.rounding]

    def below(self, deployed: Array, evaluated: Array) -> Array:
        return total(segment.below(deployed, evaluated) for segment in self.segments)

    def decoupled_risk(self, deployed: Array, evaluated: Array) -> Array:
        return self.loss.risk(self.below(deployed, evaluated), self.label_shares)

    def risk(self, thresholds: Array) -> Array:
        return self.decoupled_risk(thresholds, thresholds)

    def base_risk(self, thresholds: Array) -> Array:
        return self.loss.risk(self.population.below(thresholds), self.label_shares)

    def burden(self, thresholds: Array) -> Array:
        return ratio(total(cohort.burden(thresholds) for cohort in self.cohorts), self.label_shares[1])

    def standard_error(self, thresholds: Array) -> Array:
        """Returns the standard error of the risk, which is 0 unless a response is sampled."""
        variance = total(
            segment.weight**2 * segment.law.variance(thresholds, segment.context) for segment in self.segments
        )
        return np.sqrt(variance @ np.square([self.loss.false_accept, self.loss.false_reject]))

    def totals(self, thresholds: Array) -> Array:
        """Returns the totals by threshold, group and column."""
        totals = np.zeros((len(thresholds), len(self.cohorts), len(_COLUMNS)))
        for group, cohort in enumerate(self.cohorts):
            totals[:, group, BURDEN] = cohort.burden(thresholds)
        for segment in self.segments:
            totals[:, segment.group] += segment.totals(thresholds)
        return totals


def with_reach(context: Context, features: Array) -> list[Array]:
    reach = context.reach
    return [features, context.highest(features) if reach is None else features + reach]


def total(terms: Iterable[Array]) -> Array:
    return reduce(np.add, terms)
