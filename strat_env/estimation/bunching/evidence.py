"""The test for gaming: do the residuals of a fit without it look like a hole and a heap?

Each of some sixty behaviours predicts a pattern of residuals, and gets a score test that allows for the smooth
curve. The p-value is that of the best of them, corrected for the choice.

That curve bends wherever it needs to, so it can follow the smooth hole and heap that noisy people leave. It pays for
its bends in marginal likelihood, so a Bayes factor finds those.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, stdtr

from strat_env.arrays import Array
from strat_env.estimation import maximise
from strat_env.estimation.bunching.behaviour import Behaviour, Moves
from strat_env.estimation.bunching.dispersion import Dispersion
from strat_env.estimation.bunching.grid import Grid
from strat_env.estimation.bunching.model import CountFit, with_behaviour, with_data

LEVEL = 0.05
_KINDS = (
    Behaviour(1),
    Behaviour(1, spread=0.5),
    Behaviour(1, excess=0.4),
    Behaviour(1, noisy_part=1),
    Behaviour(1, noisy_part=1, spread=0.3, caution=0.35),
    Behaviour(1, noisy_part=0.85, spread=0.5, log_blur=-2, caution=0.2),
)
# A piece of the density learns its roughness from those within about this many pieces, and a little from all.
_NEIGHBOURS, _FROM_ALL = 1.5, 0.01
# The test takes the density to be this much rougher than it seems, as is usual where a bias would pass for an effect.
_UNDERSMOOTHING = 3.0
# The Bayes factor gets one part in so many of the test's level.
_BAYES_FACTOR_DISCOUNT = 10


def typical_behaviours(grid: Grid, reaches: int = 10) -> list[Behaviour]:
    log_reaches = np.linspace(np.log(1.5 * grid.step), np.log(grid.longest_reach), reaches)
    return [kind._replace(log_reach=log_reach) for kind in _KINDS for log_reach in log_reaches.tolist()]


def pattern(grid: Grid, people: Array, behaviour: Behaviour, cutoff: float) -> Array:
    """Returns the relative change of each cell's count, if everybody behaved so."""
    return Moves(behaviour, cutoff, grid).reported(people) / people - 1


@dataclass(frozen=True)
class Matches:
    """For each pattern: the share of people who seem to follow it, and that in standard errors."""

    shares: Array
    scores: Array
    patterns: Array
    unexplained: Array

    @classmethod
    def of(cls, fit: CountFit, patterns: Array) -> "Matches":
        """`patterns` has the shape (patterns, periods, cells)."""
        means = fit.prediction.means
        patterns = (patterns * means * np.sqrt(fit.problem.observations.precisions(means))).reshape(len(patterns), -1)
        overlaps = patterns @ fit.whitened @ fit.covariance
        unexplained = patterns - overlaps @ fit.whitened.T
        variances = (patterns * unexplained).sum(axis=1) + 1e-12
        pull = fit.prior_residuals @ fit.problem.prior.root
        agreements = unexplained @ fit.residuals.ravel() + overlaps @ pull
        return cls(agreements / variances, agreements / np.sqrt(variances), patterns, unexplained)

    @classmethod
    def at_cutoffs(cls, ungamed: CountFit, behaviours: list[Behaviour]) -> "Matches":
        data = ungamed.prediction.data
        periods = list(zip(ungamed.prediction.people, data.cutoffs, strict=True))
        patterns = [[pattern(data.grid, people, behaviour, at) for people, at in periods] for behaviour in behaviours]
        return cls.of(ungamed, np.array(patterns))

    def independent_tests(self) -> float:
        """Returns how many independent tests would give a best score as high by chance."""
        covariance = self.patterns @ self.unexplained.T
        deviations = np.sqrt(np.diag(covariance) + 1e-12)
        sizes, directions = np.linalg.eigh(covariance / np.outer(deviations, deviations))
        draws = np.random.default_rng(0).standard_normal((4000, len(sizes))) * np.sqrt(np.maximum(sizes, 0))
        return max(1.0, float(LEVEL / ndtr(-np.quantile((draws @ directions.T).max(axis=1), 1 - LEVEL))))


def tested(gamed: CountFit, dispersion: Dispersion) -> tuple[CountFit, float]:
    """Returns the fit without gaming, and the p-value. The dispersion is the gamed fit's, or it would hide a heap."""
    ungamed = _without_gaming(with_data(gamed, gamed.prediction.data, dispersion.variances))
    behaviours = typical_behaviours(gamed.prediction.grid)
    density, *others = ungamed.problem.prior.roughness
    looser = replace(ungamed.problem.prior, roughness=(replace(density, sd=density.sd * _UNDERSMOOTHING), *others))
    matches = Matches.at_cutoffs(maximise(ungamed.given(prior=looser), tolerance=0.1), behaviours)
    best = np.max(matches.scores / [_waviness(gamed, behaviour.reach) for behaviour in behaviours])
    support = min(dispersion.support[moves.landing] for moves in gamed.prediction.moves)
    chance = min(stdtr(max(support, 2), -best), 1 - 1e-12)
    of_the_best_match = -np.expm1(matches.independent_tests() * np.log1p(-chance))
    # By Markov's inequality, one over a Bayes factor is a p-value.
    of_the_bayes_factor = _BAYES_FACTOR_DISCOUNT * np.exp(min(ungamed.log_evidence - gamed.log_evidence, 0))
    return ungamed, float(min(of_the_best_match, of_the_bayes_factor))


def _without_gaming(gamed: CountFit) -> CountFit:
    """The density gets as rough as it needs to be, place by place, or a shoulder or a bump would count as gaming."""
    prior, nobody = gamed.problem.prior, Behaviour(log_reach=gamed.prediction.behaviour.log_reach)
    density, *others = prior.roughness
    pieces = np.arange(len(density.contrasts))
    density = replace(density, pooling=np.exp(-(((pieces - pieces[:, None]) / _NEIGHBOURS) ** 2) / 2) + _FROM_ALL)
    fit = with_behaviour(gamed.given(free=gamed.prediction.design.free(())), nobody)
    for _ in range(4):
        fit = maximise(fit.given(prior=replace(prior, roughness=(density, *others))), tolerance=0.1)
        density = density.adapted(fit.parameters, fit.covariance, np.inf)
    return fit


def _waviness(gamed: CountFit, length: float) -> float:
    """Returns how much more than by chance the residuals add up over this length, since real densities have bumps."""
    expected = gamed.prediction
    cells, full = max(1, round(length / expected.grid.step)), expected.data.used & (expected.means > 2)
    running = np.append(0, np.cumsum(gamed.residuals[full]))
    if len(running) < 4 * cells:
        return 1.0
    found = np.median(np.abs(running[cells:] - running[:-cells])) / np.sqrt(cells) / 0.6745
    return max(1.0, float(found - np.sqrt(cells / len(running)) / 2))  # less about half its standard error
