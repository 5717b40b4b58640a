"""The online fit of a world in which people stay as they are, but answer with an unknown lag.

An adaptation rate of 1 is a world without a state. Those who last moved exactly onto a threshold are rejected by one
a hair higher, so a plan may creep up.
"""

from typing import ClassVar

import numpy as np
from scipy.special import expit

from strat_env.arrays import Array
from strat_env.estimation import maximise
from strat_env.estimation.online_fit import OnlineFit
from strat_env.estimation.report_model import (
    CREEP,
    MIXTURE,
    NO_THRESHOLD,
    SIZE,
    Mixture,
    lag_weights,
    masses_of,
    reports_cdf,
)
from strat_env.model.lag import unaware_shares, weights_by_age
from strat_env.planning.lag_search import descend, sawteeth, total_cost

_LONGEST_CREEP = 1000
# Past this adaptation rate the lag is not worth a plan, and cannot be told from none.
NO_LAG = 0.95
_OTHER_REACHES, _RESPONSES_WITH_RESTARTS = (0.6, 1.4, 2.0), 20
_FORGOTTEN = 1e-3


class OrderedFit(OnlineFit):
    """A fit of a world with a state, in which the order of the rounds matters."""

    SEARCH_AT = (1, 2)

    def _evidence(self) -> tuple[Array, Array]:
        return np.array(self._deployed), np.array(self._counts)


class LagFit(OrderedFit):
    OWN_PRIOR: ClassVar = ((2.0, 3.0),)  # the logit of the adaptation rate

    def refit(self) -> None:
        """Also tries other reaches. Under lag the gap below a threshold is faint, and a wrong reach can fit it."""
        super().refit()
        problem, start = self._point.problem, self._point.parameters
        if self._adaptation_rate(start) <= NO_LAG and 1 < self._responses <= _RESPONSES_WITH_RESTARTS:
            others = start + np.outer(np.log(_OTHER_REACHES), np.eye(len(start))[MIXTURE.start])
            self._keep_best(self._point, *(maximise(problem.at(other), tolerance=0, steps=2) for other in others))

    def plan(self, rounds: int, earlier: Array) -> Array:
        rate, steady = self._adaptation_rate(self._point.parameters), super().plan(rounds, earlier)
        if rate > NO_LAG:
            return steady
        grid, unmoved = np.union1d(self._brief.edges, steady), unaware_shares(rate, rounds)
        weights = weights_by_age(rate, 2 + int(np.sum(unmoved[1:] > _FORGOTTEN)))[1:]
        past, standing = np.append(NO_THRESHOLD, self._past), lag_weights(rate, len(self._past))[-1]
        fresh_risks, candidates = np.diag(self._decoupled_risks(grid, grid)), []
        for creep in (0.0, CREEP) if self._brief.is_continuous else (0.0,):
            offsets = creep * ((self.rounds + np.arange(rounds)) % _LONGEST_CREEP)
            own = rate * fresh_risks + np.outer(unmoved, standing @ self._decoupled_risks(past, grid + offsets[0]))
            table = self._decoupled_risks(grid, grid + creep)
            starts = [np.full(rounds, np.argmin(own.sum(axis=0) + rounds * (1 - rate) * np.diag(table)))]
            if len(earlier):
                starts.append(np.resize(np.abs(earlier[:, None] - grid).argmin(axis=1), rounds))
            for start in starts + sawteeth(own, table, weights):
                schedule = descend(start, own, table, weights)
                candidates.append((total_cost(schedule, own, table, weights), grid[schedule] + offsets))
        return np.minimum(min(candidates, key=lambda candidate: candidate[0])[1], 1)

    def _adaptation_rate(self, parameters: Array) -> float:
        return float(expit(parameters[SIZE]))

    def _decoupled_risks(self, answered: Array, judging: Array) -> Array:
        """Returns the risk of each judging threshold on the reports that each answered one draws."""
        masses = masses_of(self._point.parameters)
        rejected = reports_cdf(masses, answered, judging, Mixture.of(self._point.parameters))[:, :-1]
        return np.ascontiguousarray(self._brief.loss.risk(rejected, masses.sum(axis=0)))
