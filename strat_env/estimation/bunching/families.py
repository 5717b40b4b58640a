"""Fits several families of behaviour, prefers the simplest that the data allow, and refits on resamples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from scipy.special import softmax

from strat_env.arrays import Array
from strat_env.estimation import maximise
from strat_env.estimation.bunching import evidence
from strat_env.estimation.bunching.behaviour import Behaviour
from strat_env.estimation.bunching.cells import Histograms
from strat_env.estimation.bunching.dispersion import Dispersion, calibrated
from strat_env.estimation.bunching.model import BEHAVIOUR, CountFit, dispersion_of, starting_point, with_behaviour

# A family names the fields of the behaviour that it fits. The others keep their defaults.
Family = tuple[str, ...]
NOBODY_MOVES: Family = ()
FAMILIES: tuple[Family, ...] = tuple(
    ("strategic", "log_reach", *spread, *landing)
    for landing in ((), ("excess",), ("noisy_part", "log_blur"), ("noisy_part", "log_blur", "caution"))
    for spread in ((), ("spread",))
)
# In log likelihood: what one more parameter has to bring, and how far behind a family is given up.
_PRICE, _HOPELESS = 1.5, 30
_PROFILE_STEP = 0.025  # in the log of the reach
_objective = attrgetter("objective")


@dataclass(frozen=True)
class Bunching:
    """`fits` has the best fit of each plausible family, and `profile` the chosen family's best at other reaches."""

    fits: dict[Family, CountFit]
    profile: list[CountFit]
    family: Family
    p_value: float

    @property
    def best(self) -> CountFit:
        return self.fits[self.family]

    def refits(self, rng: np.random.Generator, cell_noise: Array) -> Iterator[CountFit]:
        """Families and reaches take part by their Akaike weights, so that intervals hold the doubt about the choice.

        `cell_noise` has standard normal draws by refit and cell, because all groups share each cell's own factor.
        """
        others = {family: fit for family, fit in self.fits.items() if family != self.family}
        merits = [-fit.objective - len(family) for family, fit in (others | {self.family: self.best}).items()]
        *weights, own = softmax(merits)
        weights.extend(own * softmax([-fit.objective for fit in self.profile]))
        fits, levels = [*others.values(), *self.profile], (rng.permutation(len(cell_noise)) + 0.5) / len(cell_noise)
        for index, noise in zip(np.searchsorted(np.cumsum(weights), levels), cell_noise, strict=True):
            fit = fits[index]
            variances = np.log1p(dispersion_of(fit))
            counts = rng.poisson(fit.prediction.means * np.exp(np.sqrt(variances) * noise - variances / 2))
            yield fit.refitted(counts.astype(float), rng)


def estimate(data: Histograms, everybody: Bunching | None = None, level: float = evidence.LEVEL) -> Bunching:
    """Returns the fits to these histograms. They show gaming if the test finds it at `level`, or did in `everybody`."""
    ungamed = fitted(starting_point(data, everybody.best if everybody else None), NOBODY_MOVES, tolerance=0.1)
    starts, usual = _starts(ungamed), everybody.family if everybody else NOBODY_MOVES
    if everybody and usual:
        starts.append(everybody.best.prediction.behaviour)
    leader = _over_all_reaches(richest_fit(ungamed, starts)[0])
    fits = {family: _family_fit(leader, _start_of(family, leader), family) for family in FAMILIES}
    family = min(fits, key=lambda family: fits[family].objective + len(family) / 2)
    leader, dispersion = _settled(fits[family], family, rounds=2)
    hopeful = {name: fit for name, fit in fits.items() if fit.objective < fits[family].objective + _HOPELESS}
    fits = {family: _family_fit(leader, fit, family) for family, fit in hopeful.items()}
    # A group pays for differing from everybody's family, so that a small one keeps it.
    family = min(fits, key=lambda family: fits[family].objective + _PRICE * len(set(usual) ^ set(family)))
    ungamed, p_value = evidence.tested(fits[family], dispersion)
    if not usual and p_value >= level:
        # Gaming is weighed against the same density as its absence, or a shoulder would widen every interval.
        fits = {family: fitted(fit.given(prior=ungamed.problem.prior), family) for family, fit in fits.items()}
        return Bunching(fits | {NOBODY_MOVES: ungamed}, [ungamed], NOBODY_MOVES, p_value)
    profile = _profile(fits[family], family)
    fits[family] = fitted(min(profile, key=_objective), family)
    return Bunching(fits, profile, family, p_value)


def rough_fit(data: Histograms) -> CountFit:
    """Returns a quick fit with gaming."""
    ungamed = fitted(starting_point(data), NOBODY_MOVES, tolerance=0.1)
    return richest_fit(ungamed, _starts(ungamed))[0]


def richest_fit(ungamed: CountFit, starts: list[Behaviour]) -> tuple[CountFit, Dispersion]:
    """With a spread of reaches and some noise the likelihood is smooth, so this fit finds the neighbourhood."""
    fits = []
    for start in starts:
        blurred = start._replace(spread=max(start.spread, 0.25), noisy_part=np.clip(start.noisy_part, 0.3, 0.7))
        fits.append(fitted(ungamed, Behaviour._fields, blurred, tolerance=0.2))
    return _settled(min(fits, key=_objective), Behaviour._fields, rounds=3)


def fitted(fit: CountFit, family: Family, start: Behaviour | None = None, tolerance: float = 0.02) -> CountFit:
    """Returns the family's best from this fit, or from its density and another behaviour."""
    start, usual = start or fit.prediction.behaviour, Behaviour(*fit.problem.prior.mean[BEHAVIOUR])
    behaviour = Behaviour(log_reach=start.log_reach, log_blur=usual.log_blur)
    behaviour = behaviour._replace(**{name: getattr(start, name) for name in family})
    problem = replace(fit.problem, free=fit.prediction.design.free(family))
    return maximise(problem.at(np.append(fit.parameters[: BEHAVIOUR.start], behaviour)), tolerance=tolerance)


def _starts(ungamed: CountFit) -> list[Behaviour]:
    """Returns the best match among the short, the middling and the long reaches."""
    behaviours = evidence.typical_behaviours(ungamed.prediction.grid, reaches=6)
    matches = evidence.Matches.at_cutoffs(ungamed, behaviours)
    thirds = np.argsort([behaviour.reach for behaviour in behaviours]).reshape(3, -1)
    best = [third[np.argmax(matches.scores[third])] for third in thirds]
    return [behaviours[at]._replace(strategic=np.clip(matches.shares[at], 0.05, 0.7)) for at in best]


def _over_all_reaches(leader: CountFit) -> CountFit:
    """Tries reaches far from the leader's. A wide and shallow hole shows only once the dispersion is known."""
    given, grid, tries = leader.prediction.behaviour, leader.prediction.grid, []
    for reach in np.geomspace(2 * grid.step, grid.longest_reach, 12):
        ratio = given.reach / reach
        start = given._replace(
            strategic=min(given.strategic * ratio**0.3, 0.9),
            log_reach=np.log(reach),
            spread=0.15,
            log_blur=given.log_blur + np.log(ratio),
            caution=given.caution * ratio,
            excess=given.excess * ratio,
        )
        tries.append(maximise(with_behaviour(leader, start), tolerance=0.5, steps=3))
    other = maximise(min(tries, key=_objective), tolerance=0.1)
    return _settled(other, Behaviour._fields, rounds=1)[0] if other.objective < leader.objective - 1 else leader


def _start_of(family: Family, leader: CountFit) -> CountFit:
    """A fit finds no overshoot, and no noisy people, unless it starts with some."""
    given = leader.prediction.behaviour
    if "excess" in family:
        return with_behaviour(leader, given._replace(excess=max(given.excess, 0.02 + given.noisy_part / 5)))
    return with_behaviour(leader, given._replace(noisy_part=max(given.noisy_part, min(2 * given.excess, 0.8), 0.1)))


def _settled(fit: CountFit, family: Family, rounds: int) -> tuple[CountFit, Dispersion]:
    for _ in range(rounds):
        fit, dispersion = calibrated(fit)
        fit = fitted(fit, family, tolerance=0.05)
    return fit, dispersion


def _family_fit(leader: CountFit, start: CountFit, family: Family) -> CountFit:
    """Fits with the leader's roughness and dispersion, and again from a better reach if there is one."""
    fit = fitted(start.given(prior=leader.problem.prior, observations=leader.problem.observations), family)
    other = min((_with_other_reach(fit, change) for change in np.linspace(-0.3, 0.3, 12)), key=_objective)
    return min(fit, fitted(other, family), key=_objective) if other.objective < fit.objective + 3 else fit


def _with_other_reach(fit: CountFit, change: float) -> CountFit:
    """Changes the log of the reach, and keeps the heap about as it is."""
    given = fit.prediction.behaviour
    other = given._replace(
        strategic=given.strategic * np.exp(-0.8 * change),
        log_reach=given.log_reach + change,
        log_blur=given.log_blur - change if given.noisy_part else given.log_blur,
        caution=given.caution * np.exp(-change),
        excess=given.excess * np.exp(-change),
    )
    return with_behaviour(fit, other)


def _profile(best: CountFit, family: Family) -> list[CountFit]:
    """Returns the best fit at each of a row of reaches, as far out as they are plausible.

    The likelihood has many small peaks, because one benefit class can stand in for its neighbour, and a refit stays
    on the peak that it starts from.
    """
    found, grid = [best], best.prediction.grid
    start = best.given(free=best.prediction.design.free(set(family) - {"log_reach"}))
    for change in (-_PROFILE_STEP, _PROFILE_STEP):
        walk = [start]
        while len(walk) <= 16 and min(map(_objective, walk[-2:])) < best.objective + 6:
            walk.append(maximise(_with_other_reach(walk[-1], change), tolerance=0.1))
        inside = [fit for fit in walk[1:] if grid.step <= fit.prediction.behaviour.reach <= grid.longest_reach]
        found += [fit.given(free=best.problem.free) for fit in inside]
    return found
