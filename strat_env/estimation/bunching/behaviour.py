"""How people move between cells, with derivatives.

Someone at x who aims at z moves there if 0 < z − x ≤ their reach. With S(d) = E[min(reach, d)] over the nine
benefit classes, the share of the cell [a, b) that can afford z is (S(z − a) − S(z − b)) / (b − a).
The rational aim at the cut-off, and may land past it. The noisy aim where they perceive it to be.
"""

from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation.bunching.grid import Grid
from strat_env.model.costs import benefit_factors
from strat_env.model.responses.aim import Aim

_CLASSES = np.log(benefit_factors(1.0))
_AIMS_WITHIN = 4.5  # deviations
_LANDS_WITHIN = 9  # mean overshoots


class Behaviour(NamedTuple):
    """How people respond, in the coordinates that are fitted, where each has bounds of its own."""

    strategic: float = 0.0  # the share who are rational or noisy
    noisy_part: float = 0.0  # the part of those who are noisy
    log_reach: float = 0.0
    spread: float = 0.0
    log_blur: float = -1.2  # sigma over the reach
    caution: float = 0.0  # the margin over the reach
    excess: float = 0.0  # the overshoot over the reach

    @property
    def rational(self) -> float:
        return self.strategic * (1 - self.noisy_part)

    @property
    def noisy(self) -> float:
        return self.strategic * self.noisy_part

    @property
    def reach(self) -> float:
        return float(np.exp(self.log_reach))

    @property
    def reaches(self) -> Array:
        return np.exp(self.log_reach + self.spread * _CLASSES)

    @property
    def sigma(self) -> float:
        return float(np.exp(self.log_reach + self.log_blur))

    @property
    def margin(self) -> float:
        return self.caution * self.reach

    @property
    def aim(self) -> Aim:
        """Where the noisy aim."""
        return Aim(sigma=self.sigma, margin=self.margin)

    @property
    def overshoot(self) -> float:
        """The mean of the exponential distance by which the rational land past the cut-off."""
        return self.excess * self.reach

    @property
    def footprint(self) -> tuple[float, float]:
        """How far below and above a cut-off it changes the histogram by much."""
        noisy = self.margin + 2.5 * self.sigma if self.noisy else 0.0
        return float(self.reaches[-1]), max(noisy, 3 * self.overshoot)

    def crossing_chances(self, step: float) -> Array:
        """Returns, for each step below a cut-off, the share of its people who end up on or above it."""
        reaches = self.reaches[:, None]
        starts = step * np.arange(np.ceil(reaches.max() / step))
        affordable = np.clip((reaches - starts) / step, 0, 1)
        aiming_past = self.aim.cdf(reaches - starts - affordable * step / 2) - self.aim.cdf(0)
        return np.asarray((affordable * (self.rational + self.noisy * aiming_past)).mean(axis=0))


class Moves:
    """The moves under one cut-off, or under none if that is NaN.

    `aims` are the shares who aim at each of the cells `targets`, and last at the cut-off. `able` is, for each aim, the
    share of each of the cells `sources` that can afford it. The rational end in the cells `landings`.
    """

    def __init__(self, behaviour: Behaviour, cutoff: float, grid: Grid) -> None:
        edges, cells, reaches = grid.edges, len(grid.widths), behaviour.reaches
        self._has_cutoff = not np.isnan(cutoff)
        if not self._has_cutoff:
            behaviour, cutoff = behaviour._replace(strategic=0.0), edges[0]
        self.behaviour, self.cells = behaviour, cells
        self.landing = min(int(edges.searchsorted(cutoff)), cells - 1)
        overshoot = max(behaviour.overshoot, 1e-9 * grid.step)
        end = int(edges.searchsorted(cutoff + _LANDS_WITHIN * overshoot))
        self.landings = slice(self.landing, min(max(end, self.landing + 1), cells))
        self._past = (edges[self.landing : self.landings.stop + 1] - edges[self.landing]) / overshoot
        self._landing_shares = -_steps(np.exp(-self._past))

        centre, sigma = cutoff + behaviour.margin, behaviour.sigma
        self.targets = slice(self.landing, self.landing)
        if behaviour.noisy_part:
            first, last = edges.searchsorted([centre - _AIMS_WITHIN * sigma, centre + _AIMS_WITHIN * sigma])
            self.targets = slice(max(first - 1, 0), min(last, cells))
        self._offsets = edges[self.targets.start : self.targets.stop + 1] - cutoff
        self._noisy_shares = _steps(behaviour.aim.cdf(self._offsets))
        self.aims = np.append(behaviour.noisy * self._noisy_shares, behaviour.rational)

        points = np.append(grid.middles[self.targets], cutoff)
        start = max(edges.searchsorted(points.min() - reaches[-1]) - 1, 0)
        self.sources = slice(start, max(self.targets.stop, self.landing))
        distances = np.maximum(points[:, None] - edges[start : self.sources.stop + 1], 0)
        self._classes_short, self._widths = reaches.searchsorted(distances), grid.widths[self.sources]
        capped = _running_mean(reaches)[self._classes_short] + distances * (1 - self._classes_short / len(reaches))
        self.able = -_steps(capped) / self._widths
        self.staying = np.ones(cells)
        self.staying[self.sources] -= self.aims @ self.able

    def arriving(self, people: Array) -> Array:
        """Returns those who move into each cell. `people` is by true cell, and may have columns."""
        return self._placed((self.aims * (self.able @ people[self.sources]).T).T)

    def reported(self, people: Array) -> Array:
        """Returns those who end in each cell, whether they moved or not."""
        return (self.staying * people.T).T + self.arriving(people)

    def on_the_cutoff(self, people: Array) -> float:
        """Returns the number of the rational who land in the first accepted cell."""
        return float(self._landing_shares[0] * self.aims[-1] * self.able[-1] @ people[self.sources])

    def jacobian(self, people: Array) -> Array:
        """Returns the derivatives of `reported`, with a column for each field of the behaviour."""
        given, shares, reaches = self.behaviour, self._noisy_shares, self.behaviour.reaches
        if not self._has_cutoff:
            return np.zeros((self.cells, len(given)))
        by_sigma, by_margin = given.noisy * _steps(np.array(given.aim.jacobian(self._offsets)))
        by_blur, by_caution = by_sigma * given.sigma, by_margin * given.reach
        aims = np.zeros((len(self.aims), len(given)))
        aims[:-1, _STRATEGIC], aims[-1, _STRATEGIC] = given.noisy_part * shares, 1 - given.noisy_part
        aims[:-1, _NOISY_PART], aims[-1, _NOISY_PART] = given.strategic * shares, -given.strategic
        aims[:-1, _REACH] = by_blur + given.caution * by_caution
        aims[:-1, _BLUR], aims[:-1, _CAUTION] = by_blur, by_caution

        people = people[self.sources]
        affording = self.able @ people
        leaving, by_aim = self.able.T @ aims, affording[:, None] * aims
        for field, growth in ((_REACH, reaches), (_SPREAD, reaches * _CLASSES)):
            able = -_steps(_running_mean(growth)[self._classes_short]) / self._widths
            leaving[:, field] += self.aims @ able
            by_aim[:, field] += self.aims * (able @ people)
        jacobian = self._placed(by_aim)
        jacobian[self.sources] -= people[:, None] * leaving
        if given.excess:
            by_log_overshoot = -_steps(self._past * np.exp(-self._past)) * self.aims[-1] * affording[-1]
            jacobian[self.landings, _REACH] += by_log_overshoot
            jacobian[self.landings, _EXCESS] = by_log_overshoot / given.excess
        return jacobian

    def _placed(self, by_aim: Array) -> Array:
        by_cell = np.zeros((self.cells, *by_aim.shape[1:]))
        by_cell[self.targets] = by_aim[:-1]
        by_cell[self.landings] += np.multiply.outer(self._landing_shares, by_aim[-1])
        return by_cell


_STRATEGIC, _NOISY_PART, _REACH, _SPREAD, _BLUR, _CAUTION, _EXCESS = range(len(Behaviour._fields))


def _steps(values: Array) -> Array:
    """Is `np.diff`, without its overhead."""
    return values[..., 1:] - values[..., :-1]


def _running_mean(by_class: Array) -> Array:
    """Returns what the first 0, 1, … 9 classes add to a mean over all."""
    return np.concatenate([[0], by_class.cumsum()]) / len(by_class)
