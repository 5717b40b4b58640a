"""Puts any scenario on a lattice."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import lru_cache

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array, ratio
from strat_env.model.atoms import Atoms
from strat_env.model.context import Share
from strat_env.model.costs import is_power
from strat_env.model.dynamics import Dynamics
from strat_env.model.game import Cohort, Game
from strat_env.model.population import Population
from strat_env.model.responses.law import Law
from strat_env.planning.lattice import MOVE, Lattice, add_aim, set_dynamics, set_population

# The agents, over all levels, whose reports under one threshold give a user's response its moves.
_SAMPLE_SIZE = 2**17
# In place of an infinite cost, which would make NaN of the spending of nobody.
_PROHIBITIVE = 1e300
# So many rows give a chance to within 0.025.
_LARGEST_POOL = 400


def lattice_of(game: Game, edges: Array, adaptation_rate: float = 1.0, smooth_chances: bool = False) -> Lattice:
    """Returns a batch of one world. Whoever asks for the same one shares it, so it must not be written to.

    `adaptation_rate` is that of the groups whose dynamics have none of their own. `smooth_chances` is for tables.
    """
    return _lattice_of(game, tuple(edges.tolist()), adaptation_rate, smooth_chances)


def level_masses(population: Population, edges: Array, slack: float = 0.0) -> Array:
    """Returns a population's shares by level and label. A score within `slack` below an edge counts as on it."""
    inner = edges[1:-1] - slack
    return np.maximum(population.mass(np.append(-np.inf, inner), np.append(inner, np.inf)), 0)


def _smoothed(population: Population) -> Population:
    """Returns a table's scores, with a chance of label 1 that is interpolated between pools of neighbouring rows.

    A narrow level holds so few rows that their labels are noise, which a plan would exploit.
    """
    scores = np.union1d(*(distribution.atom_values for distribution in population.distributions))
    masses = population.density(scores)
    rows = 1 / np.quantile(masses[masses > 0], 0.1)  # the lightest cells hold about one row each
    everybody = masses.sum(axis=1)
    pools = (np.cumsum(everybody) - everybody / 2) * rows // min(rows ** (2 / 3) / 2, _LARGEST_POOL)
    _, pools = np.unique(pools, return_inverse=True)
    sizes, sums, positives = (np.bincount(pools, terms) for terms in (everybody, everybody * scores, masses[:, 1]))
    chances = np.interp(scores, ratio(sums, sizes), ratio(positives, sizes))
    negative, positive = Atoms.of(scores, everybody * (1 - chances)), Atoms.of(scores, everybody * chances)
    return Population(negative, positive, min(float(everybody @ chances), 1.0))


@lru_cache(maxsize=8)
def _lattice_of(game: Game, edges: tuple[float, ...], adaptation_rate: float, smooth_chances: bool) -> Lattice:
    cohorts = game.cohorts
    lattice = Lattice.empty(
        np.array(edges),
        groups=len(cohorts),
        kinds=1 + max(sum(callable(share) for _, share in cohort.responses) for cohort in cohorts),
        any_cost=not all(is_power(cohort.context.cost) for cohort in cohorts),
    )
    # The last is the level that the top edge would accept, just off the lattice.
    middles = game.low + game.width * (np.arange(lattice.levels + 1) + 0.5) / lattice.levels
    moves, count = [lattice.moves], 0
    for group, cohort in enumerate(cohorts):
        population = cohort.context.population
        if smooth_chances and population.has_atoms:
            population = _smoothed(population)
        set_population(lattice, 0, group, cohort.share * level_masses(population, lattice.edges, game.edge_slack))
        _set_dynamics(lattice, group, cohort.dynamics or Dynamics(), adaptation_rate)
        benefits = np.array([context.benefit for context in cohort.classes])
        lattice.set_prices((0, group), _prices(cohort, middles, lattice.prices.shape[2]), benefits)
        _set_aims(lattice, group, cohort, middles)
        lattice.listed[0, group] = count
        for edge, listed in enumerate(_own_moves(cohort, lattice.chances[0, group], middles)):
            moves.append(listed)
            lattice.listed[0, group, edge + 1] = count = count + len(listed)
            checks.count("the count of a user's response's moves between levels", count, at_least=0, limit=limits.MOVES)
    return lattice._replace(moves=np.concatenate(moves))


def _set_dynamics(lattice: Lattice, group: int, dynamics: Dynamics, adaptation_rate: float) -> None:
    set_dynamics(lattice, 0, group, dynamics.improvement, dynamics.turnover, np.array(astuple(dynamics.after)))
    rules = lattice.rules[0, group]
    rules["adaptation_rate"] = dynamics.adaptation_rate or adaptation_rate
    if dynamics.cycle:
        rules["cycle_amplitude"], rules["cycle_period"], rules["cycle_phase"] = astuple(dynamics.cycle)


def _prices(cohort: Cohort, middles: Array, rows: int) -> Array:
    """Returns the cost of each move, laid out as the lattice's prices are."""
    levels = len(middles) - 1
    prices = np.full((rows, levels), _PROHIBITIVE)  # it stays so for moves from below the lattice
    for row, report in enumerate(range(levels + 1 - rows, levels + 1)):
        prices[row, levels - report :] = np.fmin(cohort.context.price(middles[:report], middles[report]), _PROHIBITIVE)
    return prices


def _share_by_level(share: Share, chances: Array, middles: Array) -> Array:
    """Returns a response's share at each level. It is averaged over the label, which is drawn only later."""
    if not callable(share):
        return np.full(len(chances), share)
    negative, positive = (share(middles[:-1], np.full(len(chances), label)) for label in (0, 1))
    return (1 - chances) * negative + chances * positive


def _set_aims(lattice: Lattice, group: int, cohort: Cohort, middles: Array) -> None:
    """Pools the responses with a constant share in kind 0, and makes each of the others a kind of its own."""
    kind = 0
    for law, share in cohort.laws:
        aim = law.aim
        if aim is None or not aim.moves:
            continue
        if callable(share):
            kind += 1
            lattice.shares[0, group, kind] = _share_by_level(share, lattice.chances[0, group], middles)
            add_aim(lattice, 0, group, kind, 1.0, float(aim.sigma), float(aim.margin))
        else:
            add_aim(lattice, 0, group, 0, share, float(aim.sigma), float(aim.margin))


def _own_moves(cohort: Cohort, chances: Array, middles: Array) -> Iterator[Array]:
    """Yields, for each edge, the moves that a user's responses make. It yields nothing if there are none."""
    own = [(law, share) for law, share in cohort.laws if law.aim is None and share != 0]
    if not own:
        return
    checks.count("bins, for a user's response with dynamics,", len(chances), limit=limits.SAMPLED_LEVELS)
    for threshold in middles.tolist():
        matrices = [_matrix_of_moves(law, share, cohort, chances, middles, threshold) for law, share in own]
        matrix = np.sum(matrices, axis=0)
        origins, reports = np.nonzero(matrix)
        moves = np.empty(len(origins), MOVE)
        moves["origin"], moves["report"], moves["chance"] = origins, reports, matrix[origins, reports]
        moves["price"] = cohort.context.price(middles[origins], middles[reports])
        yield moves


def _matrix_of_moves(law: Law, share: Share, cohort: Cohort, chances: Array, middles: Array, threshold: float) -> Array:
    """Returns the chance that an agent at each level has this response and reports each other level.

    Agents stand at their level's middle, and so does the threshold, which makes a copy of a built-in response
    move as that one does. The same random numbers meet every threshold.
    """
    levels, width = len(chances), middles[1] - middles[0]
    each = _SAMPLE_SIZE // (2 * levels * len(cohort.classes))
    origins = np.tile(np.repeat(np.arange(levels), each), 2)
    labels = np.repeat(np.arange(2, dtype=np.int8), levels * each)
    features = middles[origins]
    weights = np.where(labels, chances[origins], 1 - chances[origins]) / (each * len(cohort.classes))
    weights *= share(features, labels) if callable(share) else share
    rng, matrix = np.random.default_rng(1), np.zeros(levels * levels)
    for context in cohort.classes:
        reports = law.reports(features, labels, threshold, rng, context)
        reached = np.floor((reports - middles[0]) / width + (0.5 + 1e-9))
        moved = (reached != origins) & (reached >= 0) & (reached < levels)
        matrix += np.bincount(origins[moved] * levels + reached[moved].astype(np.intp), weights[moved], levels**2)
    return matrix.reshape(levels, levels)
