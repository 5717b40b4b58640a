"""From the fitted people to the advice: the next cut-off, its alternatives, what moves it, and what is still open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from strat_env.arrays import Array
from strat_env.decision import Decision, Terms, choose, decimals_of, lattice
from strat_env.decision.choosing import figures_at
from strat_env.decision.search import best_cutoff
from strat_env.estimation.bunching.grid import round_step
from strat_env.fitting.cohorts import Cohort, FittedPart
from strat_env.fitting.export import scenario_of
from strat_env.fitting.forecast import Forecast, World
from strat_env.fitting.history import History
from strat_env.fitting.odds import ALL_REAL, NONE_REAL
from strat_env.fitting.outcomes import Unseen
from strat_env.fitting.result import Alternative, Sensitivity, Trial
from strat_env.model.loss import Loss
from strat_env.model.scenario import Scenario

# An account of the moves with less weight than this is ruled out by the outcomes.
_LEAST_WEIGHT = 0.01
_FEWEST_SEEN = 10
# A trial is sized to tell the bad rate within this share of the rate at which a loan breaks even.
_TRIAL_PRECISION = 0.2
# The advice is provisional if, with this chance, scores that were never accepted would add this share to the profit.
_CHANCE_OF_MORE, _WORTH_A_TRIAL = 0.2, 0.02


class Advice:
    """`groups` has each group's part. A table without groups has one, named ""."""

    def __init__(
        self,
        history: History,
        whole: FittedPart,
        groups: dict[str, FittedPart],
        terms: Terms,
        loss: Loss,
        in_money: bool,
    ) -> None:
        assert whole.odds is not None
        self.history, self.whole, self.groups, self.weights = history, whole, groups, whole.odds.weights
        self.terms = terms if terms.current is not None else replace(terms, current=history.own(history.cutoffs[-1]))
        lowest_accepted, self.floor = _lowest_seen(whole)
        self.worlds = self._worlds()
        self.scenario, latest = self._scenario(loss), history.periods.latest
        people = float(history.records.masses[latest[history.records.periods]].sum())
        about = {"in_money": in_money, "people": people, "decimals": decimals_of(history.records.scores)}
        refits = [self._held(world) for world in zip(*(part.refits for part in groups.values()), strict=True)]
        self.forecast = Forecast(
            self.scenario, history.grid, self.worlds, self.weights, refits, lowest_accepted, self.floor, **about
        )
        self.decision: Decision = choose(self.forecast, self.terms)
        # The recommended and the current cut-off, on the axis where higher is better.
        self._named = history.sign * np.array([self.decision.threshold.estimate, self.terms.current])

    def alternatives(self) -> list[Alternative]:
        """Returns round cut-offs around the current and the recommended one, and those two."""
        grid, named = self.history.grid, self._named
        step = round_step(max(grid.bulk / 30, np.ptp(named) / 4), 10.0**-self.decision.decimals)
        rounds = step * np.arange(np.ceil(named.min() / step) - 2, np.floor(named.max() / step) + 3)
        rounds = rounds[(rounds >= self.forecast.bounds[0]) & (rounds <= self.forecast.bounds[1])]
        cutoffs = np.union1d(rounds.round(self.decision.decimals), named)
        found = [
            Alternative(self.history.own(cutoff), *figures, is_extrapolated=self._is_unseen(cutoff))
            for cutoff, figures in zip(cutoffs, figures_at(self.forecast, cutoffs, named[1]), strict=True)
        ]
        return sorted(found, key=lambda alternative: alternative.cutoff)

    def sensitivities(self) -> list[Sensitivity]:
        found = []
        for assumption, worlds, weights in self._assumptions():
            forecast = self.forecast.under(worlds, weights)
            try:
                cutoff = best_cutoff(forecast, self.terms).cutoff
            except ValueError:  # no cut-off meets the terms under this assumption
                continue
            best, recommended, current = forecast.curves(np.append(cutoff, self._named)).risk.tolist()
            found.append(Sensitivity(assumption, self.history.own(cutoff), current - recommended, recommended - best))
        return found

    def trial(self) -> Trial | None:
        """Returns what would settle whether to accept worse scores, if the best cut-off may lie among them."""
        history, decision = self.history, self.decision
        ends = history.sign * np.array([decision.threshold.low, decision.threshold.high])
        top = history.cutoffs.min()
        if self.floor is None or ends.min() >= top:
            return None
        hopeful = best_cutoff(self.forecast.incautious(), self.terms).cutoff
        curves = self.forecast.curves(np.array([hopeful, self._named[0]]))
        regret = np.quantile(self.forecast.regrets_below(top, self._named[0], self.terms), 1 - _CHANCE_OF_MORE)
        grid, world = history.grid, self.worlds[int(np.argmax(self.weights))]
        # A trial need not go far past the likely best, nor to scores that next to nobody has.
        lowest = max(min(ends.min(), hopeful), min(hopeful, top) - grid.bulk / 6, grid.edges[0])
        lowest = lattice.around(np.array([min(lowest, top - 2 * grid.step)]), decision.decimals)[0]
        band = (grid.all_edges[1:] > lowest) & (grid.all_edges[:-1] < top)
        lost, earned = np.sum([(cohort.by_outcome * cohort.stakes)[band] for cohort in world], axis=(0, 1))
        stakes = decision.stakes
        even = stakes.false_reject / (stakes.false_accept + stakes.false_reject)
        people = int(np.ceil(1.96**2 * (1 - even) / (even * _TRIAL_PRECISION**2) / 50) * 50)
        return Trial(
            worst=history.own(lowest),
            best=history.own(top),
            people=people,
            profit=float(people * (earned - lost) / sum(cohort.people[band].sum() for cohort in world)),
            extrapolated_threshold=history.own(hopeful),
            extrapolated_gain=float(curves.risk[1] - curves.risk[0]),
            is_needed=self._is_unseen(self._named[0]) or bool(regret > _WORTH_A_TRIAL * abs(curves.profit[0])),
        )

    def _scenario(self, loss: Loss) -> Scenario:
        """A scenario has no real moves. It tells good risks from bad ones among the gamers only if the data do."""
        history = self.history

        def cohort_of(part: FittedPart) -> Cohort:
            assert part.odds is not None
            account = int(np.argmax(self.weights)) if part.odds.improvement_detected else NONE_REAL
            cohort = part.cohort(account, history.periods.latest).worsened(history.unseen.shift(Unseen.MEAN))
            return cohort if part.odds.shows_selection(account) else replace(cohort, selection=0.0)

        cohorts = {name: cohort_of(part) for name, part in self.groups.items()}
        return scenario_of(cohort_of(self.whole), cohorts, history.grid, history.sign, loss)

    def _is_unseen(self, cutoff: float) -> bool:
        return bool(self.floor is not None and self.history.grid.possible(np.array(cutoff)) < self.floor)

    def _worlds(self, periods: Array | None = None, unseen: float = Unseen.MEAN) -> list[World]:
        """Returns a world for each account of the moves."""
        periods, shift = self.history.periods.latest if periods is None else periods, self.history.unseen.shift(unseen)
        return [
            self._held([part.cohort(account, periods).worsened(shift) for part in self.groups.values()])
            for account in range(len(self.weights))
        ]

    def _held(self, world: World) -> World:
        floor = self.floor
        return world if floor is None else [cohort.falling_below(floor, self.history.grid) for cohort in world]

    def _assumptions(self) -> Iterator[tuple[str, Sequence[World], Array]]:
        """Yields each assumption in words, with the worlds that it leads to and their weights."""
        history, weights = self.history, self.weights

        def changed(change: Callable[[Cohort], Cohort]) -> list[World]:
            return [[change(cohort) for cohort in world] for world in self.worlds]

        yield "As fitted", self.worlds, weights
        if any(part.bunching.family for part in self.groups.values()):
            for account, words in ((NONE_REAL, "No move"), (ALL_REAL, "Every move")):
                if weights[account] > _LEAST_WEIGHT:
                    yield f"{words} is a real improvement", [self.worlds[account]], np.ones(1)
            for factor, words in ((0.75, "People move a quarter less far"), (1.25, "People move a quarter further")):
                yield words, changed(partial(_with_reach, factor)), weights
        for factor, words in ((0.8, "a fifth less"), (1.2, "a fifth more")):
            yield f"A bad outcome costs {words}", changed(partial(_with_losses, factor)), weights
        if history.unseen.share > 0.005:
            for odds_ratio, words in ((1, "are like the others"), (5, "have five times the bad odds")):
                yield f"Loans with no outcome {words}", self._worlds(unseen=np.log(odds_ratio)), weights
        if not history.periods.latest.all():
            everyone = np.ones_like(history.periods.latest)
            yield "People to come are like those of all periods", self._worlds(everyone), weights


def _with_reach(factor: float, cohort: Cohort) -> Cohort:
    return replace(cohort, behaviour=cohort.behaviour._replace(log_reach=cohort.behaviour.log_reach + np.log(factor)))


def _with_losses(factor: float, cohort: Cohort) -> Cohort:
    return replace(cohort, stakes=cohort.stakes * [factor, 1])


def _lowest_seen(whole: FittedPart) -> tuple[float | None, float | None]:
    """Returns the lowest reported score and the lowest true one with known outcomes, unless those reach all the way."""
    counts = whole.bunching.best.prediction
    data, edges = counts.data, counts.grid.edges
    known = data.known / data.design_effects
    running = known.sum(axis=0).cumsum()
    first = int(np.searchsorted(running, min(_FEWEST_SEEN, running[-1] / 2)))
    if data.observed[:, :first].sum() < max(20, 5 * running[first - 1]):
        return None, None
    moved = (known * (1 - counts.people / counts.reported).clip(0) * data.accepted).sum(axis=1)
    lowest = np.where(moved >= _FEWEST_SEEN, data.cutoffs - counts.behaviour.reach, data.cutoffs)
    return float(edges[first]), float(np.nanmin([edges[first], *lowest[known.any(axis=1)]]))
