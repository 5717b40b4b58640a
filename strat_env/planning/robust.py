"""The threshold with the least worst-case regret, when behaviour is known only within ranges.

The risk is linear in the shares and the optimal risk is a minimum of such functions, so regret is convex
in them and is largest at a corner of their ranges: for the shares the worst case is exact. The reach,
sigma and the threshold are searched on grids.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.model.costs import PowerCost, is_power
from strat_env.model.group import Group
from strat_env.model.registry import RESPONSES
from strat_env.model.responses import Noisy, NonStrategic, Rational, law_of
from strat_env.model.scenario import Scenario
from strat_env.model.shares import constant_shares, with_shares
from strat_env.planning.optimum import naive_threshold, optimum

Range = float | tuple[float, float]
TYPES = ("non_strategic", "rational", "noisy")
REACHES, SIGMAS, THRESHOLDS = 9, 5, 513


@dataclass(frozen=True)
class Exposure:
    """What a threshold comes to over all the models that were considered."""

    threshold: float
    worst_regret: float
    best_risk: float
    worst_risk: float


@dataclass(frozen=True)
class Recommendation:
    """The threshold with the least worst-case regret, beside two rivals.

    `all_rational` is the optimum if everyone were rational, with the middle of the reach's range.
    """

    recommended: Exposure
    naive: Exposure
    all_rational: Exposure
    models: int


def as_range(name: str, given: Range) -> tuple[float, float]:
    return checks.interval(name, given if isinstance(given, tuple | list) else (given, given), may_be_a_point=True)


def share_corners(shares: Mapping[str, Range]) -> Array:
    """Returns the corners of the shares' ranges, as rows in the order of TYPES.

    A type that is not named has no share, but non-strategic agents make up the rest.
    """
    checks.keys("response type", shares, TYPES)
    defaults: dict[str, Range] = {"non_strategic": (0, 1), "rational": 0, "noisy": 0}
    bounds = np.array([as_range(f"the share of {name}", shares.get(name, defaults[name])) for name in TYPES])
    for name, ends in zip(TYPES, bounds.tolist(), strict=True):
        for end in ends:
            checks.number(f"the share of {name}", end, at_least=0, at_most=1)
    corners = []
    for free, choice in itertools.product(range(3), itertools.product((0, 1), repeat=3)):
        corner = bounds[range(3), choice]
        corner[free] += 1 - corner.sum()
        if bounds[free, 0] - 1e-6 <= corner[free] <= bounds[free, 1] + 1e-6:
            corners.append(np.maximum(corner, 0))
    if not corners:
        least, most = bounds.sum(axis=0)
        total = f"at least {least:g}" if least > 1 else f"at most {most:g}"
        raise ValueError(f"the shares of the responses must sum to 1, but these sum to {total}")
    return np.unique(np.round(corners, 12), axis=0)


def robust_threshold(
    scenario: Scenario,
    *,
    reach: Range | None = None,
    sigma: Range | None = None,
    shares: Mapping[str, Range] | None = None,
) -> Recommendation:
    """Returns the threshold with the least worst-case (minimax) regret over ranges of behaviour.

    Each keyword is a number or a range (low, high). What is left out is as in the scenario.
    A group's own reach varies in proportion with the scenario's or, if no group has the scenario's cost,
    with the middle of the range. A group with responses of its own, or a cost without a reach, keeps them.
    """
    game, by_reach = scenario.game, _by_reach(scenario, reach)
    all_rational = replace(by_reach[len(by_reach) // 2], responses=[Rational()])
    named = [naive_threshold(game), optimum(all_rational.game)[0]]
    # The optima lie about here, which may be a small part of the range.
    furthest = float(by_reach[-1].game.mobility.highest(named[0]))
    near = np.clip(named[0] + (min(furthest, game.high) - named[0]) * np.array([-0.25, 1.25]), game.low, game.high)
    grids = [np.linspace(low, high, THRESHOLDS) for low, high in (game.thresholds, near)]
    thresholds = np.unique(np.concatenate([*grids, named, [optimum(game)[0]]]))
    rejected = rejected_by_model(scenario, thresholds, reach=reach, sigma=sigma, shares=shares)
    by_model = np.unique(game.loss.risk(rejected, game.label_shares), axis=0)
    worst = (by_model - by_model.min(axis=1, keepdims=True)).max(axis=0)

    def exposure(at: int) -> Exposure:
        risks = by_model[:, at]
        return Exposure(
            scenario.mirror(float(thresholds[at])), float(worst[at]), float(risks.min()), float(risks.max())
        )

    naive, rational = (exposure(int(at)) for at in np.searchsorted(thresholds, named))
    return Recommendation(exposure(int(np.argmin(worst))), naive, rational, len(by_model))


def rejected_by_model(
    scenario: Scenario,
    thresholds: Array,
    *,
    reach: Range | None = None,
    sigma: Range | None = None,
    shares: Mapping[str, Range] | None = None,
) -> Array:
    """Returns the rejected share of each label under every model, of shape (models, thresholds, 2).

    The thresholds are on the game's axis. The models come in a fixed order, and some may be alike.
    """
    by_reach = _by_reach(scenario, reach)
    if shares is None and sigma is None:
        return np.array([model.game.condensed.below(thresholds, thresholds) for model in by_reach])
    corners = share_corners(_own_shares(scenario) if shares is None else shares)
    used = corners.max(axis=0) > 0
    mixtures = [
        list(itertools.compress([NonStrategic(), Rational(), noisy], used))
        for noisy in _noisy_responses(scenario, sigma, bool(used[2]))
    ]
    found = []
    for model in by_reach:
        # Rejections are linear in the shares, so each response is worked out alone, once.
        alone = {
            response: replace(model, responses=[response]).game.condensed.below(thresholds, thresholds)
            for response in set(itertools.chain(*mixtures))
        }
        found += [np.tensordot(corners[:, used], [alone[kind] for kind in mixture], 1) for mixture in mixtures]
    return np.concatenate(found)


def _by_reach(scenario: Scenario, given: Range | None) -> list[Scenario]:
    """Returns the scenario with each reach of a grid over the range, from the shortest up."""
    if given is None:
        return [scenario]
    cost, benefit, (low, high) = scenario.cost, scenario.benefit, as_range("reach", given)
    checks.number("reach", low, above=0)
    if not is_power(cost):
        raise ValueError("a range for the reach needs a power cost")
    is_used = sum(group.cost is not None for group in scenario.groups) < len(scenario.game.cohorts)
    usual = cost.reach(benefit) if is_used else (low + high) / 2

    def stretched(group: Group, factor: float) -> Group:
        if not is_power(group.cost):
            return group
        own = PowerCost.with_reach(factor * group.cost.reach(benefit), group.cost.exponent, benefit)
        return replace(group, cost=own)

    return [
        replace(
            scenario,
            cost=PowerCost.with_reach(reach, cost.exponent, benefit),
            groups=[stretched(group, reach / usual) for group in scenario.groups],
        )
        for reach in np.unique(np.linspace(low, high, REACHES)).tolist()
    ]


def _own_shares(scenario: Scenario) -> dict[str, Range]:
    own = with_shares(scenario.responses)
    names, shares = [RESPONSES.built_in_name(response) for response, _ in own], constant_shares(own)
    if shares is None or not set(names) <= set(TYPES):
        raise ValueError(f"a range for sigma needs constant shares of the responses {', '.join(TYPES)}")
    return {kind: min(sum(itertools.compress(shares, [name == kind for name in names])), 1.0) for kind in TYPES}


def _noisy_responses(scenario: Scenario, given: Range | None, needed: bool) -> list[Noisy]:
    """Returns a response for each sigma of a grid over the range, with the scenario's margin."""
    if not needed:
        if given is not None:
            raise ValueError("sigma is set, but no response is noisy: give the noisy agents a share too")
        return [Noisy(1.0)]
    aims = [law_of(response).aim for response, _ in with_shares(scenario.responses)]
    own = [aim for aim in aims if aim and aim.sigma]
    sigmas, margins = sorted({aim.sigma for aim in own}), sorted({aim.margin for aim in own}) or [0.0]
    if given is None and not own:
        raise ValueError("noisy agents need a sigma")
    if given is None and len(sigmas) > 1:
        raise ValueError(f"the scenario has several sigmas, {sigmas}: with ranges for the shares, give sigma too")
    if len(margins) > 1:
        raise ValueError(f"the scenario has several margins, {margins}: ranges for sigma or the shares need one")
    low, high = as_range("sigma", sigmas[0] if given is None else given)
    grid = np.geomspace(Noisy(low).sigma, high, SIGMAS if low < high else 1)
    return [Noisy(sigma, margins[0]) for sigma in grid.tolist()]
