"""Closed forms for a batch of normal populations with a linear cost and the three built-in responses.

A noisy agent's intended move m = θ + η − x is normal, and jointly normal with x and with the perceived
threshold, so every figure is a bivariate normal probability or first moment. Nothing is tabulated.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtr

from strat_env.arrays import Array
from strat_env.model.costs import PowerCost, is_power
from strat_env.model.distributions import FromScipy
from strat_env.model.game import Game
from strat_env.model.loss import Loss
from strat_env.model.population import Population
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.scenario import Scenario
from strat_env.numerics.normal import density, joint_below

# Narrower populations than this share of the range need a finer search than `optimal_risk` makes.
_NARROWEST = 1 / 100


@dataclass(frozen=True)
class Gaussians:
    """Every field has shape (populations, labels or 1, 1), and thresholds (populations, 1, any)."""

    mean: Array
    deviation: Array
    label_share: Array
    reach: Array
    price: Array
    sigma: Array
    rational: Array
    noisy: Array

    @classmethod
    def of(cls, count: int, **values: Any) -> "Gaussians":
        """From one value, or one pair of values, per population."""
        return cls(**{key: np.array(value, dtype=float).reshape(count, -1, 1) for key, value in values.items()})

    @classmethod
    def placeholders(cls, count: int) -> "Gaussians":
        pairs = ("mean", "deviation", "label_share")
        return cls(**{f.name: np.ones((count, 2 if f.name in pairs else 1, 1)) for f in fields(cls)})

    @classmethod
    def from_game(cls, game: Game) -> "Gaussians | None":
        """None unless the game is of this kind."""
        cohort = game.cohorts[0]
        cost, population = cohort.context.cost, cohort.context.population
        if game.group_names or not game.is_built_in or not (is_power(cost) and cost.exponent == 1):
            return None
        normals = [one.normal_parameters() if isinstance(one, FromScipy) else None for one in population.distributions]
        if None in normals or any(callable(share) for _, share in cohort.responses):
            return None
        mean, deviation = np.array(normals).T
        sigmas = {one.response.sigma for one in game.segments if isinstance(one.response, Noisy)}
        if len(sigmas) > 1 or deviation.min() < _NARROWEST * game.width:
            return None
        return cls.of(
            1,
            mean=mean,
            deviation=deviation,
            label_share=population.label_shares,
            reach=cohort.context.reach,
            price=cost.scale,
            sigma=sigmas.pop() if sigmas else deviation.max(),
            rational=sum(one.weight for one in game.segments if isinstance(one.response, Rational)),
            noisy=sum(one.weight for one in game.segments if isinstance(one.response, Noisy)),
        )

    def scenario(self, index: int, thresholds: tuple[float, float]) -> Scenario:
        one = {field.name: getattr(self, field.name)[index, :, 0].tolist() for field in fields(self)}
        (rational,), (noisy,), (price,) = one["rational"], one["noisy"], one["price"]
        negative, positive = map(stats.norm, one["mean"], one["deviation"])
        return Scenario(
            thresholds=thresholds,
            population=Population(negative, positive, one["label_share"][1]),
            cost=PowerCost(price),
            benefit=round(price * one["reach"][0], 12),
            responses=[
                (NonStrategic(), max(1 - rational - noisy, 0)),
                (Rational(), rational),
                (Noisy(one["sigma"][0]), noisy),
            ],
        )

    def __getitem__(self, rows: Array | slice) -> "Gaussians":
        return Gaussians(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: Array, other: "Gaussians") -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)

    def base(self, points: Array) -> Array:
        return self.label_share * ndtr((points - self.mean) / self.deviation)

    def _moves(self, deployed: Array, sigma: Array | float) -> tuple[Array, Array, Array, Array]:
        """The mean and deviation of the intended move, and 0 and the reach in those units."""
        centre, spread = deployed - self.mean, np.hypot(self.deviation, sigma)
        return centre, spread, -centre / spread, (self.reach - centre) / spread

    def spent(self, deployed: Array, sigma: Array | float) -> Array:
        """If all agents were noisy with this sigma; with 0, rational."""
        centre, spread, start, end = self._moves(deployed, sigma)
        moved = centre * (ndtr(end) - ndtr(start)) + spread * (density(start) - density(end))
        return (self.price * self.label_share * moved).sum(axis=1)

    def burden(self, deployed: Array) -> Array:
        distance = (deployed - self.mean) / self.deviation
        short = self.deviation * (distance * ndtr(distance) + density(distance))
        return (self.price * self.label_share * short)[:, 1]

    def noisy_effect(self, deployed: Array, evaluated: Array) -> tuple[Array, Array]:
        """If all agents were noisy: those who cross `evaluated`, by label, and what those short of it paid."""
        centre, spread, start, end = self._moves(deployed, self.sigma)
        feature, aim = (evaluated - self.mean) / self.deviation, (evaluated - deployed) / self.sigma
        with_feature, with_aim = -self.deviation / spread, self.sigma / spread
        limits = np.array([end, start])  # in one call each, since a small batch pays by the call
        from_below = np.subtract(*joint_below(feature, limits, with_feature))
        fall_short = np.subtract(*joint_below(aim, limits, with_aim))

        def moment(limit: Array) -> Array:
            by_move = density(limit) * ndtr((with_aim * limit - aim) / with_feature)
            return -by_move - with_aim * density(aim) * ndtr((with_aim * aim - limit) / with_feature)

        moved = centre * fall_short + spread * np.subtract(*moment(limits))
        return self.label_share * (from_below - fall_short), (self.price * self.label_share * moved).sum(axis=1)

    def risk(self, deployed: Array, loss: Loss) -> Array:
        base = self.base(deployed)
        rejected = base - self.rational * (base - self.base(deployed - self.reach))
        if self.noisy.any():
            rejected -= self.noisy * self.noisy_effect(deployed, deployed)[0]
        return loss.risk(rejected.swapaxes(1, 2), self.label_share.swapaxes(1, 2))

    def optimal_risk(self, low: float, high: float, loss: Loss) -> Array:
        """A grid finer than the populations, then parabolas through the two deepest valleys."""
        grid = np.linspace(low, high, max(33, int(2 * (high - low) / self.deviation.min()) + 1))
        risks = self.risk(grid[None, None], loss)
        padded = np.pad(risks, ((0, 0), (1, 1)), constant_values=np.inf)
        valleys = np.where((risks <= padded[:, :-2]) & (risks <= padded[:, 2:]), risks, np.inf)
        best, step = grid[np.argsort(valleys, axis=1)[:, :2]], (grid[1] - grid[0]) / 2
        least = risks.min(axis=1)
        for _ in range(3):
            best = np.clip(best, low + step, high - step)
            trials = np.concatenate([best - step, best, best + step], axis=1)
            left, middle, right = np.split(self.risk(trials[:, None], loss), 3, axis=1)
            least = np.minimum(least, np.min([left, middle, right], axis=(0, 2)))
            bend = np.maximum(left - 2 * middle + right, 1e-30)
            best = best + step * np.clip((left - right) / (2 * bend), -2, 2)
            step /= 3
        return np.minimum(least, self.risk(np.clip(best, low, high)[:, None], loss).min(axis=1))
