"""The mean gain and loss by true score, from amounts that were recorded by reported score.

A reported cell's mean amount is that of the people who stayed in it and of those who came, so it is linear in the
curve that is sought.
"""

from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array, ratio
from strat_env.estimation import Measurements, Prediction, Prior, Problem, Roughness, maximise
from strat_env.estimation.bunching.cells import Records
from strat_env.fitting.odds import Chances, odds_spline

# As shares of the mean amount: the bend of each piece of the curve, and how far the curve strays.
_BEND, _PRIOR_SD = 0.1, 3.0


@dataclass(frozen=True)
class Amounts:
    """The amounts of one outcome, as a normal distribution of a spline's coefficients."""

    basis: Array
    coefficients: Array
    root: Array

    @classmethod
    def constant(cls, amount: float, cells: int) -> "Amounts":
        return cls(np.ones((cells, 1)), np.array([amount]), np.zeros((1, 1)))

    @classmethod
    def fitted(cls, records: Records, chances: Chances, outcome: int) -> "Amounts":
        own, counts = records.only(records.outcomes == outcome), chances.counts
        grid, masses, cells = counts.grid, own.masses, len(counts.grid.widths)
        mean = np.average(own.amounts, weights=masses)
        slots = own.periods * cells + np.clip(grid.place_of(own.scores) - 1, 0, cells - 1)
        people, sums = (np.bincount(slots, part, counts.means.size) for part in (masses, masses * own.amounts / mean))
        means = ratio(sums, people)
        scatter = np.average((own.amounts / mean - means[slots]) ** 2, weights=masses) + 1e-6
        precisions = people * masses.sum() / (masses @ own.weights) / scatter

        spline = odds_spline(grid)
        basis, origins = spline.basis(grid.middles), counts.people * (chances.of_all if outcome else 1 - chances.of_all)
        mixed = np.vstack(
            [moves.reported(own[:, None] * basis) for moves, own in zip(counts.moves, origins, strict=True)]
        )
        # B-splines sum to 1, so a row's sum is its number of people.
        design, flat = ratio(mixed, mixed.sum(axis=1, keepdims=True)), np.ones(spline.size)
        prior = Prior.independent(flat, _PRIOR_SD * flat, (Roughness(slice(None), spline.contrasts(2), _BEND, _BEND),))
        problem = Problem(
            lambda curve: Prediction(design @ curve, lambda: design), Measurements(means, precisions), prior
        )
        fit = maximise(problem.at(flat))
        return cls(basis, mean * fit.parameters, mean * np.linalg.cholesky((fit.covariance + fit.covariance.T) / 2))

    def by_cell(self, rng: np.random.Generator | None = None) -> Array:
        """Returns the amount in each cell and the two tails, or with `rng` what another sample might give."""
        noise = 0 if rng is None else self.root @ rng.standard_normal(len(self.root))
        return np.pad(np.maximum(self.basis @ (self.coefficients + noise), 0), 1, mode="edge")
