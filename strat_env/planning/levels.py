"""Chooses how many levels a scenario with dynamics needs. See docs/long-run-model.md.

The lattice rounds each change of score, and each reach, to whole levels. A small error in a change recurs in every
round, and two changes of opposite sign can all but cancel, so no rule of thumb is safe. Instead a few thresholds are
held on coarse lattices and on the finest that can be planned on, and the first that agrees with it is taken.
"""

import math
import warnings
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from strat_env import limits
from strat_env.arrays import Array
from strat_env.model import presets
from strat_env.model.costs import is_power
from strat_env.model.dynamics import Dynamics
from strat_env.model.game import Cohort, Game
from strat_env.model.scenario import Scenario
from strat_env.planning.evolving import Evolving
from strat_env.planning.lattice import AFFORDABLE
from strat_env.planning.outlook import Setup

# The registered worlds have this many levels, and no scenario gets fewer.
USUAL_LEVELS = 64
# The environments' default horizon, over which the lattices are compared.
USUAL_ROUNDS = 100
# The finest lattices: in general, with a table of prices for a user's cost, and with a user's sampled moves.
_MOST_LEVELS, _MOST_FOR_OWN_COST, _MOST_FOR_OWN_RESPONSE = 2048, 1024, 160
# A result is to be within a tenth of its limit. Half of that is left for the policies that are not tried.
_TOLERANCE = 0.05
# A change of the mean score below this share of the scores' deviation is judged as if it were that large. So is a
# profit below this share of what accepting exactly the agents of label 1 would bring.
_SMALL = 0.05

_chosen: WeakKeyDictionary[Game, int] = WeakKeyDictionary()


class _Length(NamedTuple):
    """A distance that the lattice rounds, and in how many rounds the error can add up."""

    name: str
    size: float
    rounds: int
    is_reach: bool = False

    def on_levels(self, width: float) -> float:
        """Returns what is left of it on levels of this width."""
        return width * (math.floor(self.size * AFFORDABLE / width) if self.is_reach else round(self.size / width))


def default_setup(*scenarios: Scenario) -> dict[str, Any]:
    """Returns the keywords `bins` and `smooth_chances` that suit all of these scenarios with dynamics."""
    bins = max(levels_for(scenario) for scenario in scenarios)
    return {"bins": bins, "smooth_chances": any(scenario.game.has_atoms for scenario in scenarios)}


def levels_for(scenario: Scenario) -> int:
    """Returns a number of levels on which results are within a tenth of their limit, or refuses the scenario."""
    if scenario.game not in _chosen:
        _chosen[scenario.game] = USUAL_LEVELS if _is_registered(scenario) else _search(scenario)
    return _chosen[scenario.game]


def warn_of_rounding(scenario: Scenario, levels: int) -> None:
    """Warns of the changes and moves that matter but never happen, because the stated levels are too wide for them."""
    width, deviation = scenario.game.width / levels, _deviation(scenario.game)
    lost = [length for length in _lengths(scenario) if not length.on_levels(width)]
    names = [length.name for length in lost if _rounding_error(length, width, deviation) > _TOLERANCE]
    if names:
        warnings.warn(
            f"true scores live on {levels} levels of width {width:.4g}, which rounds {', '.join(dict.fromkeys(names))} "
            "to nothing. Leave bins out, and enough are chosen.",
            stacklevel=3,
        )


def _is_registered(scenario: Scenario) -> bool:
    """Says whether it is Climb-v0's or Lending-v0's world, apart from what involves no distance."""
    if scenario.dynamics is None:
        return False
    plain = Dynamics(scenario.dynamics.improvement, scenario.dynamics.turnover, scenario.dynamics.after)
    return any(
        plain == registered.dynamics and replace(scenario, dynamics=plain, loss=registered.loss) == registered
        for registered in _registered()
    )


@cache
def _registered() -> list[Scenario]:
    return [Scenario.from_dict(presets.CLIMB), Scenario.from_dict(presets.LENDING)]


def _search(scenario: Scenario) -> int:
    game, lengths, deviation = scenario.game, _lengths(scenario), _deviation(scenario.game)

    def worst_error(levels: int) -> float:
        return max((_rounding_error(length, game.width / levels, deviation) for length in lengths), default=0.0)

    # Of each doubling, the count that fits the distances best is tried.
    most, candidates = _most_levels(game), [USUAL_LEVELS]
    tops = [top for top in (USUAL_LEVELS * 2**doubling for doubling in range(1, 6)) if top < 0.9 * most]
    for above, top in zip([USUAL_LEVELS, *tops], [*tops, most], strict=True):
        candidates.append(min(range(top, (above + top) // 2, -1), key=worst_error, default=top))
    *coarser, finest = candidates
    if worst_error(finest) > _TOLERANCE:
        worst = max(lengths, key=lambda length: _rounding_error(length, game.width / finest, deviation))
        raise _refusal(game, finest, f"round {worst.name} by {worst_error(finest):.0%}")

    thresholds = _thresholds_to_try(game, coarser[-1], deviation)
    limit = _results(game, finest, thresholds)
    small = [_SMALL * game.loss.false_reject * game.label_shares[1], *[_SMALL * deviation] * len(game.cohorts)]
    scale = np.maximum(np.abs(limit), small)

    def error(levels: int) -> float:
        return float((np.abs(_results(game, levels, thresholds) - limit) / scale).max())

    for levels in coarser:
        if worst_error(levels) <= 2 * _TOLERANCE and error(levels) <= _TOLERANCE:
            return levels
    # Errors shrink with the width of a level, so the finest lattice is about as far from the limit as from the last.
    if error(coarser[-1]) <= 2 * _TOLERANCE:
        return finest
    raise _refusal(game, finest, f"give results that differ by {error(coarser[-1]):.0%} from those on {coarser[-1]}")


def _refusal(game: Game, levels: int, problem: str) -> ValueError:
    return ValueError(
        f"these dynamics cannot be worked out to within a tenth: the most levels that suit this scenario, {levels} of "
        f"width {game.width / levels:.3g}, {problem}. Narrow the range of thresholds, or state bins to accept its "
        "rounding."
    )


def _most_levels(game: Game) -> int:
    most = min(_MOST_LEVELS, math.isqrt(limits.PLAN_CELLS // (USUAL_ROUNDS * len(game.cohorts))))
    if not all(is_power(cohort.context.cost) for cohort in game.cohorts):
        most = min(most, _MOST_FOR_OWN_COST)
    if any(law.aim is None and share != 0 for cohort in game.cohorts for law, share in cohort.laws):
        most = min(most, _MOST_FOR_OWN_RESPONSE)
    return most


def _lengths(scenario: Scenario) -> list[_Length]:
    lengths = []
    for cohort in scenario.game.cohorts:
        dynamics = scenario.mirror(cohort.dynamics or Dynamics())
        for key, change in vars(dynamics.after).items():
            lengths.append(_Length(f"after.{key} ({change:g})", abs(change), USUAL_ROUNDS))
        if any(share != 0 and (law.aim is None or law.aim.moves) for law, share in cohort.laws):
            reach, rounds = _reach(cohort), USUAL_ROUNDS if dynamics.improvement else 1
            lengths.append(_Length(f"the reach ({reach:.4g})", reach, rounds, is_reach=True))
    # Beyond the width of the range, one distance is as good as another.
    return [length for length in lengths if 0 < length.size < scenario.game.width]


def _reach(cohort: Cohort) -> float:
    """Returns how far an agent with the median score and benefit can move."""
    median = cohort.context.population.distributions[0].quantile(np.array(0.5))
    return cohort.context.reach or float(cohort.context.highest(median) - median)


def _rounding_error(length: _Length, width: float, deviation: float) -> float:
    """Returns the relative error of a distance on levels of this width. One too short to matter counts for less."""
    return abs(length.on_levels(width) - length.size) / max(length.size, _SMALL * deviation / length.rounds)


def _deviation(game: Game) -> float:
    """Returns a robust deviation of the scores within the range: half the distance between two quantiles."""
    points = np.linspace(game.low, game.high, 4097)
    low, high = np.interp([0.16, 0.84], game.population.below(points).sum(axis=1), points)
    return max(float(high - low) / 2, game.width / 4096)


def _outlook(game: Game, levels: int) -> Evolving:
    return Evolving(game, Setup(bins=levels, smooth_chances=game.has_atoms), USUAL_ROUNDS)


def _thresholds_to_try(game: Game, levels: int, deviation: float) -> Array:
    """Returns about the best threshold to hold, and one a little to either side of it."""
    outlook, best = _outlook(game, min(levels, 4 * USUAL_LEVELS)), (game.low + game.high) / 2
    for span in (game.width, game.width / 8):
        trials = np.clip(best + span * np.linspace(-0.5, 0.5, 17), game.low, game.high)
        best = trials[outlook.held(trials[:, None]).argmax()]
    return np.asarray(np.clip(best + deviation * np.array([-0.2, 0.0, 0.2]), game.low, game.high))


def _results(game: Game, levels: int, thresholds: Array) -> Array:
    """Returns, for each threshold that is held, the mean profit and each group's change of mean score at the end."""
    outlook, results = _outlook(game, levels), []
    for threshold in thresholds:
        rewards, scores = outlook.play(outlook.holding(np.array([threshold])))
        results.append([rewards.mean(), *((scores.sums[-1] - scores.base_sums) / scores.sizes)])
    return np.array(results)
