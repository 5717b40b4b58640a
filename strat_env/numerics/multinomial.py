"""The one sampler: a multinomial draw, by either of two methods. Each turns weights into counts, in place.

Both first round the weights, which sum to about 1, to whole ticks. A weight's last bits differ between processors,
as when an empty cell is 0 on one and 1e-17 on another, and after the rounding they no longer matter. A cell's
chance is kept to about 1e-9 by the first method, which is for small samples, and to 1e-12 by the second.
"""

import math

import numpy as np

from strat_env.arrays import Array
from strat_env.numerics.compiled import compiled, compiled_sum
from strat_env.numerics.streams import advanced, random_bits, uniform

# The rows of the scratch space. The last two count those who picked a cell, by whether they left it.
_QUEUE, _STAYS, _ALIAS, _STAYED, _LEFT = range(5)
_TICKS = 2.0**40
# An agent is 32 random bits times the number of cells: its cell, and then its place among so many in that cell.
_PLACES = 2**32
_AGENTS_IN_A_CELL_THAT_REPAY_AN_ALIAS = 16
_SMALLEST_MEAN_FOR_REJECTION = 10
_STIRLING_ERRORS = np.array(
    [math.lgamma(k + 1) - (k + 0.5) * math.log(k + 1) + k + 1 - 0.5 * math.log(2 * math.pi) for k in range(32)]
)


def alias_scratch(cells: int) -> Array:
    """Returns the array that `by_alias` works in, for a draw over so many cells."""
    return np.zeros((5, cells), np.int64)


def repays_an_alias(size: int, cells: int) -> bool:
    """Says whether `by_alias`, which pays by the agent, is quicker than `by_binomials`, which pays by the cell."""
    return size <= _AGENTS_IN_A_CELL_THAT_REPAY_AN_ALIAS * cells


@compiled_sum
def _round_to_ticks(cells: Array) -> float:
    """Returns the sum of the ticks, which are whole numbers and so add up alike in any order."""
    whole = 0.0
    for cell in range(len(cells)):
        cells[cell] = np.floor(cells[cell] * _TICKS + 0.5)
        whole += cells[cell]
    return whole


@compiled
def by_alias(cells: Array, size: int, counter: np.uint64, scratch: Array) -> None:
    """Draws by Walker's alias table: each agent picks a cell evenly, and stays or goes to that cell's alias."""
    count = len(cells)
    scale = count * _PLACES / _round_to_ticks(cells)
    # The queue holds the cells below the mean from its front, and the others from its back.
    poor, rich = 0, count
    for cell in range(count):
        scratch[_STAYS, cell], scratch[_ALIAS, cell] = np.int64(cells[cell] * scale), cell
        cells[cell] = scratch[_STAYED, cell] = scratch[_LEFT, cell] = 0
        is_poor = int(scratch[_STAYS, cell] < _PLACES)
        scratch[_QUEUE, poor if is_poor else rich - 1] = cell
        poor += is_poor
        rich -= 1 - is_poor
    taken = 0
    while taken < rich < count:
        taker, giver = scratch[_QUEUE, taken], scratch[_QUEUE, rich]
        scratch[_ALIAS, taker] = giver
        scratch[_STAYS, giver] -= _PLACES - scratch[_STAYS, taker]
        taken += 1
        rich += int(scratch[_STAYS, giver] < _PLACES)
    for _ in range(size // 2):
        counter = advanced(counter)
        bits = random_bits(counter)
        _place_agent(bits >> np.uint64(32), scratch)
        _place_agent(bits & np.uint64(_PLACES - 1), scratch)
    if size % 2:
        _place_agent(random_bits(advanced(counter)) >> np.uint64(32), scratch)
    for cell in range(count):
        cells[cell] += scratch[_STAYED, cell]
        cells[scratch[_ALIAS, cell]] += scratch[_LEFT, cell]


@compiled
def _place_agent(bits: np.uint64, scratch: Array) -> None:
    agent = bits * np.uint64(scratch.shape[1])
    picked, place = agent >> np.uint64(32), np.int64(agent & np.uint64(_PLACES - 1))
    scratch[np.uint64(_STAYED + (place >= scratch[_STAYS, picked])), picked] += 1  # a sum spares a branch


@compiled
def by_binomials(cells: Array, size: int, counter: np.uint64) -> None:
    """Draws cell by cell: each takes a binomial share of the agents that the cells before it have left."""
    remaining, left = _round_to_ticks(cells), float(size)
    for cell in range(len(cells)):
        if cells[cell] > 0:
            chance = cells[cell] / remaining
            remaining -= cells[cell]
            rarer = min(chance, 1 - chance)
            if left * rarer < _SMALLEST_MEAN_FOR_REJECTION:
                counter = advanced(counter)
                drawn = _binomial_quantile(left, rarer, uniform(counter))
            else:
                drawn, counter = _binomial_by_rejection(left, rarer, counter)
            cells[cell] = drawn if chance <= 0.5 else left - drawn
            left -= cells[cell]


@compiled
def _binomial_quantile(trials: float, chance: float, level: float) -> float:
    """Walks up from 0, which is quick for a small mean."""
    drawn = 0.0
    if level > 1 - trials * chance:  # that is below the chance of none, and spares most empty cells a logarithm
        mass, odds = math.exp(trials * math.log1p(-chance)), chance / (1 - chance)
        while level > mass > 0 and drawn < trials:
            level -= mass
            mass *= odds * (trials - drawn) / (drawn + 1)
            drawn += 1
    return drawn


@compiled
def _binomial_by_rejection(trials: float, chance: float, counter: np.uint64) -> tuple[float, np.uint64]:
    """Draws by transformed rejection with a squeeze, BTRS (Hörmann, 1993). The constants are the paper's."""
    deviation = math.sqrt(trials * chance * (1 - chance))
    b = 1.15 + 2.53 * deviation
    a = -0.0873 + 0.0248 * b + 0.01 * chance
    while True:
        counter = advanced(counter)
        across = uniform(counter) - 0.5
        counter = advanced(counter)
        height = uniform(counter)
        inward = 0.5 - abs(across)
        drawn = np.floor((2 * a / inward + b) * across + (trials * chance + 0.5))
        if inward >= 0.07 and (0.92 - height) * b >= 4.2:
            return drawn, counter
        if 0 <= drawn <= trials:
            height *= (2.83 + 5.1 / b) * deviation / (a / (inward * inward) + b)
            if _is_under_the_law(math.log(height), drawn, trials, chance):
                return drawn, counter


@compiled
def _is_under_the_law(log_height: float, drawn: float, trials: float, chance: float) -> bool:
    """Says whether the height is below P(drawn) / P(mode), by Stirling's series in a form that keeps its digits."""
    mode = np.floor((trials + 1) * chance)
    away, variance = drawn - mode, trials * chance * (1 - chance)
    # The normal curve is within this of it (Kachitvichyanukul and Schmeiser, 1988), which mostly settles it.
    distance, normal = abs(away), -away * away / (2 * variance)
    slack = distance / variance * ((distance * (distance / 3 + 0.625) + 1 / 6) / variance + 0.5)
    if distance < variance / 2 - 1 and abs(log_height - normal) > slack:
        return bool(log_height < normal)
    exact = (
        away * math.log(chance * (trials - drawn + 1) / ((1 - chance) * (drawn + 1)))
        - (mode + 0.5) * math.log1p(away / (mode + 1))
        - (trials - mode + 0.5) * math.log1p(-away / (trials - mode + 1))
    )
    exact += _stirling_error(mode) + _stirling_error(trials - mode)
    return bool(log_height <= exact - _stirling_error(drawn) - _stirling_error(trials - drawn))


@compiled
def _stirling_error(count: float) -> float:
    if count < len(_STIRLING_ERRORS):
        return float(_STIRLING_ERRORS[int(count)])
    small = 1 / (count + 1)
    return (1 / 12 - (1 / 360 - small * small / 1260) * small * small) * small
