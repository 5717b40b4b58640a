"""The parameters of a world with hidden segments: where each lies, its prior, and the world that they stand for.

The population is that of `report_model`. A softmax of the score and the label divides it into segments, and each
segment's behaviour is drawn towards a common one.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, softmax

from strat_env.arrays import Array
from strat_env.estimation import Prior, Roughness
from strat_env.estimation.report_model import MIXTURE
from strat_env.estimation.segments import (
    AMPLITUDE,
    IMPROVEMENT,
    MARGIN,
    NOISY,
    PERIOD,
    PHASE,
    RATE,
    RATIONAL,
    REACH,
    World,
)

SEGMENTS = 2
# The mean and the deviation of the prior, for the common behaviour after the four numbers of the mixture.
_COMMON_PRIOR = [
    (-2.5, 1.0),  # the logarithm of the spread of reaches
    (0.1, 0.4),  # the margin, in deviations of the scores
    (-1.0, 2.0),  # the logit of the improvement
    (-2.8, 1.0),  # the logit of the turnover
    (3.0, 2.0),  # the logit of the adaptation rate
    (0.0, 0.5),  # the cycle's sine
    (0.0, 0.5),  # the cycle's cosine
    (3.6, 0.5),  # the logarithm of its period
]
# How far a segment's numbers are expected to be from the common ones. All segments share the cycle.
_OWN_DEVIATIONS = (0.3, 0.3, 0.6, 0.6, 0.3, 0.15, 0.7, 0.4, 0.7)
# The logit of the second segment has the terms 1, z, z² − 1, y and y·z, for a standard score z and a label y of ±½.
# It starts with those who score high for their label, since two segments that start alike would never part.
_MEMBERSHIP_PRIOR = [(0.0, 1.0), (1.0, 1.5), (0.0, 0.4), (-1.0, 2.0), (0.0, 0.7)]
_DECISIONS = 3  # a true accept, a false accept and a rejection

_OF_THE_MIXTURE = MIXTURE.stop - MIXTURE.start
_SIZES = [
    _OF_THE_MIXTURE + len(_COMMON_PRIOR),
    SEGMENTS * len(_OWN_DEVIATIONS),
    len(_MEMBERSHIP_PRIOR),
    SEGMENTS * _DECISIONS,
]
COMMON, OWN, MEMBERSHIP, SHIFTS = (slice(*ends) for ends in pairwise(np.cumsum([MIXTURE.start, *_SIZES]).tolist()))
_CYCLE = slice(COMMON.start + AMPLITUDE, COMMON.start + PERIOD)
# A plain world keeps these at their prior's mean: the margin, word of mouth, the cycle and all that parts the segments.
NOT_PLAIN = np.append(COMMON.start + MARGIN, np.arange(COMMON.start + RATE, SHIFTS.start))

# What a shift other than 0 must add to the log likelihood. It costs half as much again if the segments differ in it.
_PRICE_OF_A_SHIFT = 4.0
# The likelihood has several peaks in these numbers, so a search tries changes of these sizes.
_JUMPS = {REACH: (0.2, 0.5), MARGIN: (0.3,)}
_PERIOD_JUMPS = (0.3, 0.6)
_USUAL_SHIFTS = ((0, 0, 0), (0, -2, 0), (2, -4, 0))


def with_segments(prior: Prior, is_plain: bool) -> Prior:
    """Extends the prior of `report_model`. A cycle's size is learnt, so a world without one gets next to none."""
    own = [(0.0, deviation) for deviation in SEGMENTS * _OWN_DEVIATIONS]
    shifts = [(0.0, 10.0)] * (SEGMENTS * _DECISIONS)
    means, deviations = np.transpose(_COMMON_PRIOR + own + _MEMBERSHIP_PRIOR + shifts)
    if is_plain:  # with no margin, and a logit at which everybody hears of the threshold at once
        means[[MARGIN - _OF_THE_MIXTURE, RATE - _OF_THE_MIXTURE]] = 0.0, 40.0
    roughness = (*prior.roughness, Roughness.of_each(_CYCLE, sd=0.3, least=0.05))
    return Prior(np.append(prior.mean, means), block_diag(prior.vague, np.diag(1 / deviations)), roughness)


def worlds_of(variants: Array, masses: Array, standard_scores: Array, deviation: float, level_width: float) -> World:
    """Returns a world for each row of parameters. `masses` are everybody's, by variant, level and label."""
    count = len(variants)
    z, y = np.broadcast_arrays(standard_scores.clip(-3.5, 3.5)[:, None], [-0.5, 0.5])
    logits = np.tensordot(variants[:, MEMBERSHIP], np.array([np.ones(z.shape), z, z * z - 1, y, y * z]), 1)
    memberships = softmax(np.stack([np.zeros(logits.shape), logits], axis=1), axis=1)

    given = np.repeat(variants[:, None, COMMON], SEGMENTS, axis=1)
    given[..., : len(_OWN_DEVIATIONS)] += variants[:, OWN].reshape(count, SEGMENTS, -1)
    numbers, shares, chances = np.exp(given), slice(RATIONAL, NOISY + 1), slice(IMPROVEMENT, RATE + 1)
    numbers[..., shares] /= 1 + numbers[..., shares].sum(axis=-1, keepdims=True)
    numbers[..., MARGIN] = deviation * given[..., MARGIN]
    numbers[..., chances] = expit(given[..., chances])
    sine, cosine = given[..., AMPLITUDE], given[..., PHASE]
    numbers[..., AMPLITUDE], numbers[..., PHASE] = np.hypot(sine, cosine), np.arctan2(cosine, sine) / (2 * np.pi)
    after = level_width * variants[:, SHIFTS].reshape(count, SEGMENTS, _DECISIONS)
    return World(masses[:, None] * memberships, np.concatenate([numbers, after], axis=-1))


def price_of_shifts(parameters: Array) -> Array:
    """Returns what the shifts of each vector of parameters cost, in log likelihood."""
    shifts = parameters[..., SHIFTS].reshape(*parameters.shape[:-1], SEGMENTS, _DECISIONS)
    prices = shifts.any(axis=-2) + 0.5 * (np.ptp(shifts, axis=-2) > 0)
    return np.asarray(_PRICE_OF_A_SHIFT * prices.sum(axis=-1))


def fresh_starts(parameters: Array, prior_mean: Array) -> list[Array]:
    """Returns the same population and mixture, with the rest as in the prior, but for a few guesses of the shifts."""
    start = np.append(parameters[: MIXTURE.stop], prior_mean[MIXTURE.stop :])
    start[COMMON.start + IMPROVEMENT] = 0
    guesses = dict.fromkeys([*_USUAL_SHIFTS, tuple(np.rint(parameters[SHIFTS].reshape(SEGMENTS, -1).mean(axis=0)))])
    return [np.append(start[: SHIFTS.start], SEGMENTS * guess) for guess in guesses]


def jumps_from(parameters: Array, shift_sizes: tuple[int, ...], is_plain: bool) -> Array:
    """Returns changes of the parameters that climbing would not find, for all segments or for one."""
    unit = np.eye(len(parameters))
    jumps: list[Array] = []

    def add(directions: list[Array], sizes: tuple[float, ...]) -> None:
        jumps.extend(sign * size * direction for direction in directions for size in sizes for sign in (1, -1))

    for decision in range(_DECISIONS):
        by_segment = unit[SHIFTS][decision::_DECISIONS]
        add([*by_segment, by_segment.sum(axis=0)], shift_sizes)
        jumps.append(-parameters * by_segment.sum(axis=0))
    for number, sizes in _JUMPS.items():
        add([*unit[OWN][number :: len(_OWN_DEVIATIONS)], unit[COMMON][number]], sizes)
    add([unit[COMMON][PERIOD]], _PERIOD_JUMPS)
    return np.array([jump for jump in jumps if jump.any() and not (is_plain and _leaves_plain(jump))])


def _leaves_plain(jump: Array) -> bool:
    return bool(jump[NOT_PLAIN].any() or np.ptp(jump[SHIFTS].reshape(SEGMENTS, -1), axis=0).any())
