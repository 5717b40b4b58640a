"""The written cut-off that meets the terms with the least risk or, among several models, the least worst regret."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from strat_env.arrays import Array
from strat_env.decision import lattice
from strat_env.decision.evidence import Evidence, Prospects
from strat_env.decision.terms import Terms
from strat_env.numerics.search import boundary

GRID, _ZOOM, _TRY_ALL_UP_TO = 161, 33, 2000
# As shares of the stakes. The first is rounding; the second is what a shorter number may cost.
_TIE, _WORTH_A_DECIMAL = 1e-12, 5e-6


@dataclass(frozen=True)
class Choice:
    """A cut-off on the game's axis. `risks` has the cut-off's risk in each model."""

    cutoff: float
    decimals: int
    risks: Array
    worst_regret: float


def excess(terms: Terms, acceptance: Array, burden: Array) -> Array:
    """Returns by how much each cut-off misses the terms, in the worst of the models on `acceptance`'s first axis."""
    return terms.too_lenient(acceptance.max(axis=0)) + terms.too_strict(acceptance.min(axis=0), burden)


def worst_regret(risks: Array, allowed: Array) -> Array:
    return (risks - risks[:, allowed].min(axis=1, keepdims=True)).max(axis=0)


def best_cutoff(evidence: Evidence, terms: Terms) -> Choice:
    low, high = _within_terms(evidence, terms)
    hint = evidence.best_between(low, high)
    decimals = _decimals(evidence, hint)
    kept = [] if terms.current is None else [evidence.scenario.mirror(terms.current)]
    cutoffs = _candidates(evidence, decimals, [low, high, *kept, *([] if hint is None else [hint])], (low, high))
    outlook = evidence.outlook(cutoffs)
    while True:
        allowed = excess(terms, outlook.acceptance, outlook.burden) == 0
        if not allowed.any():
            raise _unmet(evidence, terms, cutoffs, outlook)
        regrets = np.where(allowed, worst_regret(outlook.risks, allowed), np.inf)
        tied = np.flatnonzero(regrets <= regrets.min() + _TIE * _stakes(evidence))
        best = _preferred(cutoffs, outlook, tied, kept, hint)
        near = cutoffs[max(best - 1, 0) : best + 2]
        fresh = np.setdiff1d(lattice.between(near[0], near[-1], decimals, _ZOOM), cutoffs)
        if not len(fresh):
            return Choice(float(cutoffs[best]), decimals, outlook.risks[:, best], float(regrets[best]))
        cutoffs = np.append(cutoffs, fresh)
        order = np.argsort(cutoffs)
        cutoffs, outlook = cutoffs[order], outlook.joined(evidence.outlook(fresh), order)


def _preferred(cutoffs: Array, outlook: Prospects, tied: Array, kept: list[float], hint: float | None) -> int:
    """Breaks a tie: today's cut-off stays, and a rule that accepts everyone need not make anyone move."""
    is_free = (outlook.acceptance.min(axis=0) > 1 - _TIE) & (outlook.burden == outlook.burden[tied].min())
    if kept and kept[0] in cutoffs[tied]:
        wanted = kept[0]
    elif is_free[tied].any():
        wanted = cutoffs[tied][is_free[tied]][-1]
    else:
        wanted = np.median(cutoffs[tied]) if hint is None else hint
    return int(tied[np.argmin(np.abs(cutoffs[tied] - wanted))])


def exposures(evidence: Evidence, named: Array, decimals: int) -> list[dict[str, float]]:
    """Returns the worst regret, and the best and the worst risk, of each named cut-off over the evidence's models."""
    cutoffs = np.union1d(_candidates(evidence, decimals, [], evidence.bounds), named)
    risks = evidence.outlook(cutoffs).risks
    regrets = worst_regret(risks, np.ones(len(cutoffs), dtype=bool))
    return [
        {"worst_regret": regrets[at], "best_risk": risks[:, at].min(), "worst_risk": risks[:, at].max()}
        for at in np.searchsorted(cutoffs, named)
    ]


def _stakes(evidence: Evidence) -> float:
    loss = evidence.priced.loss
    return max(loss.false_accept, loss.false_reject)


def _within_terms(evidence: Evidence, terms: Terms) -> tuple[float, float]:
    """Returns the interval that the terms leave. A stricter cut-off accepts fewer and burdens more."""

    def last(misses: Callable[[Prospects], Array], start: float, end: float) -> float:
        def holds(cutoffs: Array) -> Array:
            order = np.argsort(cutoffs)
            return (misses(evidence.outlook(cutoffs[order])) == 0)[np.argsort(order)]

        return end if holds(np.array([end]))[0] else float(boundary(holds, np.array([start]), np.array([end]))[0])

    low, high = evidence.bounds
    if not terms.limits:
        return low, high
    ends = (
        last(lambda outlook: terms.too_lenient(outlook.acceptance.max(axis=0)), high, low),
        last(lambda outlook: terms.too_strict(outlook.acceptance.min(axis=0), outlook.burden), low, high),
    )
    return min(ends), max(ends)


def _decimals(evidence: Evidence, hint: float | None) -> int:
    """Returns the scores' decimals. Continuous ones get enough to keep the risk, as rounding can pass over a row."""
    if evidence.decimals is not None and len(lattice.between(*evidence.bounds, evidence.decimals, 2)):
        return evidence.decimals
    game = evidence.priced.game
    least = lattice.decimals_for(game)
    if hint is None or evidence.ranges or not (game.has_atoms and game.exact):
        return least
    target = game.condensed.risk(np.array([hint]))[0] + _WORTH_A_DECIMAL * _stakes(evidence)
    for decimals in range(least, least + 8):
        if game.condensed.risk(lattice.around(np.array([hint]), decimals)).min() <= target:
            return decimals
    return least


def _candidates(evidence: Evidence, decimals: int, named: list[float], interval: tuple[float, float]) -> Array:
    game, (low, high) = evidence.scenario.game, interval
    is_few = game.exact and (high - low) * 10.0**decimals <= _TRY_ALL_UP_TO
    grid = (
        lattice.between(low, high, decimals, _TRY_ALL_UP_TO + 1)
        if is_few
        else lattice.between(max(low, game.low), min(high, game.high), decimals, GRID)
    )
    marks = np.clip(np.append(evidence.landmarks(), evidence.near_optima()), low, high)
    found = np.union1d(grid, lattice.around(np.append(marks, named), decimals))
    return found[(found >= evidence.bounds[0]) & (found <= evidence.bounds[1])]


def _unmet(evidence: Evidence, terms: Terms, cutoffs: Array, outlook: Prospects) -> ValueError:
    nearest = np.argmin(excess(terms, outlook.acceptance, outlook.burden))
    rates = dict.fromkeys(f"{rate:.2%}" for rate in np.sort(outlook.acceptance[:, nearest])[[0, -1]])
    burden = "" if terms.max_burden is None else f" with a burden of {outlook.burden[nearest]:.4g}"
    low, high = evidence.scenario.mirror(evidence.bounds)
    return ValueError(
        f"no cut-off from {low:g} to {high:g} {' and '.join(terms.limits)} after people respond"
        f"{', for every behaviour in the ranges' if evidence.ranges else ''}. The nearest, "
        f"{evidence.scenario.mirror(cutoffs[nearest]):.15g}, accepts {' to '.join(rates)}{burden}."
    )
