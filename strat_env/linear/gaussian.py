"""Normal populations, and a rule's exact sums over them.

An agent's intended move m is normal, and given m its score and its label's index are jointly normal. So each sum is
that of agents who all stay, plus one integral over m of what the move changes.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.special import ndtri

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.linear.columns import checked_array, checked_correlation
from strat_env.linear.moves import OVERSHOOT, Deployed, Move, add_multiple, fill, inner, raised
from strat_env.linear.population import PAID, REPORTS, SHARE, Agents, FeaturePopulation, Sums, clear, logistic_loss_of
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled, directly
from strat_env.numerics.normal import TAIL, cdf, density, joint_cdf
from strat_env.numerics.quadrature import NODES, WEIGHTS
from strat_env.numerics.variates import fill_normal, fill_uniform

_PANEL_SIZE = 2**14
# The widest panel, in deviations, on which the quadrature integrates a normal density or its integral to 1e-8.
_WIDEST = 3.25
# By Stein's lemma a cell's sum of reports follows from these sums over it: of the intended move less its mean, of
# the move made, and of the derivatives of the cell's chance by the means of the score and of the index.
_INTENT, _LENGTH, _BY_SCORE, _BY_INDEX = range(REPORTS, REPORTS + 4)
_MOMENTS = _BY_INDEX + 1


class _Normal(NamedTuple):
    """Equally likely classes with one covariance. The index is intercept + weights·x + noise·ε."""

    means: Array  # (classes, features)
    covariance: Array
    factor: Array  # the covariance's Cholesky factor
    weights: Array
    intercepts: Array  # one for each class
    noise: float


class _Joint(NamedTuple):
    """The intended move m is N(centre, spread²). Given m, the true score is N(score + score_slope·m, blur²) and the
    index is N(label_index + index_slope·m, doubt²), with this correlation."""

    centre: float
    spread: float
    score: float
    score_slope: float
    blur: float
    label_index: float
    index_slope: float
    doubt: float
    correlation: float


class NormalPopulation(FeaturePopulation):
    """The population of the keyword `gaussian`."""

    is_smooth = True

    def __init__(self, normal: _Normal) -> None:
        self._normal = normal
        self.features = len(normal.weights)
        self.scratch_size = max(self.features, 4 * _MOMENTS)

    @classmethod
    def of(cls, given: Any) -> "NormalPopulation":
        keys = ["covariance", "weights", "intercept", "noise"]
        if not isinstance(given, Mapping):
            raise ValueError(f"gaussian must be a dict of {', '.join(keys)}, not {given!r}")
        checks.keys("key of gaussian", given, keys)
        if "weights" not in given:
            raise ValueError("gaussian needs the weights of the label's index, one for each feature")
        size = len(checks.listed("the gaussian's weights", given["weights"]))
        checks.count("the number of the gaussian's weights", size, limit=limits.FEATURES)
        weights = checked_array("the gaussian's weights", given["weights"], size)
        covariance, factor = checked_correlation("the covariance", given.get("covariance", np.eye(size)), size)
        intercept = checks.number("the gaussian's intercept", given.get("intercept", 0.0))
        noise = checks.number("the gaussian's noise", given.get("noise", 1.0), at_least=0)
        if not (noise or weights.any()):
            raise ValueError("the population has one label only: give the gaussian a weight or a noise above 0")
        return cls(_Normal(np.zeros((1, size)), covariance, factor, weights, np.array([intercept]), noise))

    def measure(self, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
        _measure(self._normal, shares, deployed, sums, scratch)

    def draw(self, stream: Array, agents: Agents) -> None:
        _draw(self._normal, stream, agents)

    @cached_property
    def panel(self) -> Agents:
        points = scipy.stats.qmc.Sobol(self.features + 2, seed=0).random(_PANEL_SIZE).T + 2.0**-31
        agents = Agents.empty(_PANEL_SIZE, self.features)
        agents.scratch[0], agents.indices[:], agents.features[:] = points[0], ndtri(points[1]), ndtri(points[2:])
        _shape(self._normal, agents)
        return agents

    def with_effects(self) -> FeaturePopulation:
        return self

    def fit(self, loss: Loss, mask: Array) -> Array:
        normal, used = self._normal, mask > 0
        with_index, weights = normal.covariance @ normal.weights, np.zeros(self.features)
        weights[used] = np.linalg.solve(normal.covariance[np.ix_(used, used)], with_index[used])
        doubt = math.sqrt(max((normal.weights - weights) @ with_index, 0) + normal.noise**2)
        break_even = loss.false_accept / (loss.false_accept + loss.false_reject)
        return np.append(weights, normal.intercepts[0] - doubt * ndtri(break_even))

    def identity(self) -> dict[str, Any]:
        return {"gaussian": [np.asarray(part).tolist() for part in self._normal]}


class TwoClasses(NormalPopulation):
    """The built-in population: half of the agents have each label, and four independent normal features within it."""

    # Label 1's means less label 0's. The variances are such that every feature is standardised.
    _SEPARATION = np.array([1.2, 0.6, 0.9, 0.3])
    _VARIANCES = 1 - _SEPARATION**2 / 4
    MUTABLE = np.array([True, True, False, False])

    def __init__(self) -> None:
        means, covariance = np.outer([-0.5, 0.5], self._SEPARATION), np.diag(self._VARIANCES)
        super().__init__(_Normal(means, covariance, np.sqrt(covariance), np.zeros(4), np.array([-1.0, 1.0]), 0.0))

    def with_effects(self) -> FeaturePopulation:
        raise ValueError("in the built-in world the labels cause the features, so effects need a gaussian or a table")

    def fit(self, loss: Loss, mask: Array) -> Array:
        return np.append(mask * self._SEPARATION / self._VARIANCES, np.log(loss.false_reject / loss.false_accept))


@directly
@compiled
def _draw(normal: _Normal, stream: Array, agents: Agents) -> None:
    fill_uniform(stream, agents.scratch[0])
    fill_normal(stream, agents.features.reshape(-1))
    if normal.noise > 0:
        fill_normal(stream, agents.indices)
    _shape(normal, agents)


@directly
@compiled
def _shape(normal: _Normal, agents: Agents) -> None:
    """Turns standard normal features and indices, and a uniform lot for each agent's class, into the population's."""
    lots, indices, size = agents.scratch[0], agents.indices, len(normal.weights)
    for agent in range(len(indices)):
        agents.groups[agent] = 0
    _scale_and_centre(indices, normal.noise, normal.intercepts, lots)
    for feature in range(size - 1, -1, -1):
        values = agents.features[feature]
        _scale_and_centre(values, normal.factor[feature, feature], normal.means[:, feature], lots)
        for earlier in range(feature):
            if normal.factor[feature, earlier] != 0:
                add_multiple(values, normal.factor[feature, earlier], agents.features[earlier])
        add_multiple(indices, normal.weights[feature], values)


@compiled
def _scale_and_centre(values: Array, deviation: float, means: Array, lots: Array) -> None:
    first, last = means[0], means[-1]  # there are one or two classes
    for agent in range(len(values)):
        values[agent] = deviation * values[agent] + (first if lots[agent] < 0.5 else last)


@directly
@compiled
def _measure(normal: _Normal, shares: Array, deployed: Deployed, sums: Sums, scratch: Array) -> None:
    clear(sums)
    size, classes = len(normal.weights), len(normal.means)
    covariances, moments = scratch[:3], scratch[3, : 4 * _MOMENTS].reshape(2, 2, _MOMENTS)
    for feature in range(size):
        covariances[0, feature] = inner(normal.covariance[feature], deployed.rule)
        covariances[1, feature] = inner(normal.covariance[feature], normal.weights)
    for group in range(len(shares)):
        moves, burden, positives = deployed.moves[group], 0.0, 0.0
        for column in range(len(moves)):
            move, stays = moves[column], column == len(moves) - 1
            if not (stays or (move["share"] > 0 and move["top"] > 0)):
                continue
            answered = deployed.rule if stays else deployed.past[move["slot"]]
            for feature in range(size):
                covariances[2, feature] = move["per_score"] * inner(normal.covariance[feature], answered)
            for kind in range(classes):
                fill(moments.reshape(-1), 0.0)
                share = shares[group] / classes
                if stays:
                    burden += _burden(_joint(normal, kind, deployed.rule, answered, move, covariances, True), move)
                    joint = _joint(normal, kind, deployed.rule, answered, move, covariances, False)
                    _add_normal(moments, sums, joint, share, 0.0, 0.0, move)
                    positives += _above(joint.label_index, joint.doubt)
                else:
                    joint = _joint(normal, kind, deployed.rule, answered, move, covariances, True)
                    _add_movers(moments, sums, joint, share * move["share"], move)
                direction = deployed.directions[group, column]
                _add_cells(sums.cells[group], moments, joint, normal.means[kind], direction, covariances)
        sums.burdens[group] = burden / positives if positives > 0 else 0.0


@compiled
def _joint(
    normal: _Normal, kind: int, rule: Array, answered: Array, move: Move, covariances: Array, given_move: bool
) -> _Joint:
    """`covariances` are each feature's with the score, with the index and with the intended move."""
    means, size = normal.means[kind], len(normal.weights)
    with_score, with_index, with_move = covariances[0, :size], covariances[1, :size], covariances[2, :size]
    centre = move["per_score"] * (inner(means, answered) + answered[-1]) + move["offset"]
    variance = move["per_score"] * inner(with_move, answered) + move["sigma"] ** 2 if given_move else 0.0
    score_slope = inner(with_move, rule) / variance if variance > 0 else 0.0
    index_slope = inner(with_move, normal.weights) / variance if variance > 0 else 0.0
    blur = _deviation_left(inner(with_score, rule), score_slope**2 * variance)
    doubt = _deviation_left(inner(with_index, normal.weights) + normal.noise**2, index_slope**2 * variance)
    covariance = inner(with_score, normal.weights) - score_slope * index_slope * variance
    correlation = min(max(covariance / (blur * doubt), -1.0), 1.0) if blur * doubt > 0 else 0.0
    score = inner(means, rule) + rule[-1] - score_slope * centre
    index = inner(means, normal.weights) + normal.intercepts[kind] - index_slope * centre
    return _Joint(centre, math.sqrt(variance), score, score_slope, blur, index, index_slope, doubt, correlation)


@compiled
def _deviation_left(variance: float, explained: float) -> float:
    return math.sqrt(variance - explained) if variance - explained > 1e-13 * variance else 0.0


@compiled
def _add_movers(moments: Array, sums: Sums, joint: _Joint, share: float, move: Move) -> None:
    """Adds those who move where they end, and takes them away from where they began."""
    if joint.spread == 0:
        _add_normal(moments, sums, joint, share, joint.centre, joint.centre, move)
        _add_normal(moments, sums, joint, -share, joint.centre, 0.0, move)
        return
    low, top = max(joint.centre - TAIL * joint.spread, 0.0), min(joint.centre + TAIL * joint.spread, move["top"])
    while low < top:
        high = _panel_end(joint, move, low, top)
        for gain, effect in ((0.0, 0.0), (move["gain"], move["effect"])):
            high = min(high, _next_bend(joint, low, gain, effect, len(sums.logistic_loss) > 0))
        high = min(max(high, low + 1e-10 * top), top)
        for node in range(len(NODES)):
            length = low + (high - low) * NODES[node]
            mass = share * (high - low) * WEIGHTS[node] * density((length - joint.centre) / joint.spread) / joint.spread
            if mass > 1e-13:
                _add_normal(moments, sums, joint, mass, length, length, move)
                _add_normal(moments, sums, joint, -mass, length, 0.0, move)
        low = high


@compiled
def _burden(joint: _Joint, move: Move) -> float:
    """Returns the sum, over the agents of label 1, of what it would cost to reach the boundary."""
    low, top, total = max(joint.centre - TAIL * joint.spread, 0.0), joint.centre + 8 * joint.spread, 0.0
    while low < top and joint.spread > 0:
        high = min(_panel_end(joint, move, low, top), _ramp_end(low, joint.label_index, joint.index_slope, joint.doubt))
        high = min(max(high, low + 1e-10 * top), top)
        for node in range(len(NODES)):
            length = low + (high - low) * NODES[node]
            mass = (high - low) * WEIGHTS[node] * density((length - joint.centre) / joint.spread) / joint.spread
            positive = _above(joint.label_index + joint.index_slope * length, joint.doubt)
            total += mass * positive * raised(length, move["exponent"])
        low = high
    return float(move["scale"] * total)


@compiled
def _panel_end(joint: _Joint, move: Move, low: float, top: float) -> float:
    """Returns how far a panel can go for the density and the price. A power such as 0.5 is not smooth at 0."""
    high = low + _WIDEST * joint.spread
    return high if move["exponent"] % 1 == 0 else min(high, max(5 * low, 1e-4 * top))


@compiled
def _next_bend(joint: _Joint, low: float, gain: float, effect: float, logistic: bool) -> float:
    """Returns how far a panel can go for the chances of acceptance, of label 1 and of both, and for the loss."""
    score_slope, index_slope = joint.score_slope + gain, joint.index_slope + effect
    high = min(
        _ramp_end(low, joint.score, score_slope, joint.blur),
        _ramp_end(low, joint.label_index, index_slope, joint.doubt),
    )
    if logistic:
        high = min(high, _loss_bend(low, joint.score, score_slope, joint.blur))
    if abs(joint.correlation) > 0.9:
        ratio = math.copysign(joint.blur / joint.doubt, joint.correlation)
        width = joint.blur * math.sqrt(2 - 2 * abs(joint.correlation))
        high = min(
            high, _ramp_end(low, joint.score - ratio * joint.label_index, score_slope - ratio * index_slope, width)
        )
    return high


@compiled
def _loss_bend(low: float, start: float, slope: float, blur: float) -> float:
    """Returns the same for the logistic loss, which bends within a few units of 0 and has long tails."""
    return min(_ramp_end(low, start, slope, math.hypot(blur, 1)), _ramp_end(low, start, slope, math.hypot(blur, 3)))


@compiled
def _ramp_end(low: float, start: float, slope: float, deviation: float) -> float:
    """Returns how far a panel that begins at `low` can go for Φ((start + slope·m) / deviation)."""
    if abs(slope) < 1e-100:
        return np.inf
    middle, width = -start / slope, deviation / abs(slope)
    if low >= middle + TAIL * width:
        return np.inf
    return max(middle - TAIL * width, low + _WIDEST * width)


@compiled
def _add_normal(
    moments: Array, sums: Sums, joint: _Joint, mass: float, intent: float, length: float, move: Move
) -> None:
    """Adds agents who intend one move and make one of this length."""
    score = joint.score + joint.score_slope * intent + (move["gain"] * (length + OVERSHOOT) if length > 0 else 0.0)
    index = joint.label_index + joint.index_slope * intent + move["effect"] * length
    accepted, positive = _above(score, joint.blur), _above(index, joint.doubt)
    both = accepted * positive
    if joint.correlation != 0 and min(accepted, 1 - accepted, positive, 1 - positive) > 1e-9:
        both = joint_cdf(score / joint.blur, index / joint.doubt, joint.correlation)
    _add_by_cell(moments, SHARE, mass, 1.0, accepted, positive, both)
    if length > 0:
        _add_by_cell(
            moments, PAID, mass * move["scale"] * raised(length, move["exponent"]), 1.0, accepted, positive, both
        )
    if len(sums.logistic_loss):
        with_label = joint.correlation * joint.blur * joint.doubt * _density_at_zero(index, joint.doubt)
        sums.logistic_loss[0] += mass * (_mean_logistic_loss(score, joint.blur, positive) - with_label)
    if sums.cells.shape[-1] > REPORTS:
        _add_by_cell(moments, _INTENT, mass * (intent - joint.centre), 1.0, accepted, positive, both)
        _add_by_cell(moments, _LENGTH, mass * length, 1.0, accepted, positive, both)
        if joint.blur > 0:
            positive = _above_given_zero(index, joint.doubt, score / joint.blur, joint.correlation)
            _add_by_cell(moments, _BY_SCORE, mass * _density_at_zero(score, joint.blur), 0.0, 1.0, 0.0, positive)
        if joint.doubt > 0:
            accepted = _above_given_zero(score, joint.blur, index / joint.doubt, joint.correlation)
            _add_by_cell(moments, _BY_INDEX, mass * _density_at_zero(index, joint.doubt), 0.0, 0.0, 1.0, accepted)


@compiled
def _add_by_cell(
    moments: Array, column: int, amount: float, everyone: float, accepted: float, positive: float, both: float
) -> None:
    moments[0, 0, column] += amount * (everyone - accepted - positive + both)
    moments[0, 1, column] += amount * (positive - both)
    moments[1, 0, column] += amount * (accepted - both)
    moments[1, 1, column] += amount * both


@compiled
def _add_cells(cells: Array, moments: Array, joint: _Joint, means: Array, direction: Array, covariances: Array) -> None:
    for decision in range(2):
        for label in range(2):
            cell, own = cells[decision, label], moments[decision, label]
            cell[SHARE] += own[SHARE]
            cell[PAID] += own[PAID]
            for feature in range(len(cell) - REPORTS):
                with_move = covariances[2, feature]
                cell[REPORTS + feature] += (
                    means[feature] * own[SHARE]
                    + direction[feature] * own[_LENGTH]
                    + (with_move / joint.spread**2 * own[_INTENT] if joint.spread > 0 else 0.0)
                    + (covariances[0, feature] - joint.score_slope * with_move) * own[_BY_SCORE]
                    + (covariances[1, feature] - joint.index_slope * with_move) * own[_BY_INDEX]
                )


@compiled
def _mean_logistic_loss(score: float, blur: float, label: float) -> float:
    """Returns the mean over scores that are N(score, blur²)."""
    if blur == 0:
        return logistic_loss_of(score, label)
    low, total = -TAIL, 0.0
    while low < TAIL:
        high = min(low + _WIDEST, max(_loss_bend(low, score, blur, 0.0), low + 1e-9), TAIL)
        for node in range(len(NODES)):
            error = low + (high - low) * NODES[node]
            total += (high - low) * WEIGHTS[node] * density(error) * logistic_loss_of(score + blur * error, label)
        low = high
    return total


@compiled
def _above(mean: float, deviation: float) -> float:
    """Returns the chance that a normal variable is at least 0."""
    if deviation > 0:
        return cdf(mean / deviation)
    return 1.0 if mean >= 0 else 0.0


@compiled
def _above_given_zero(mean: float, deviation: float, other_mean: float, correlation: float) -> float:
    """Returns that chance, given that a correlated variable with a deviation of 1 is 0."""
    return _above(mean - correlation * deviation * other_mean, deviation * math.sqrt(1 - correlation**2))


@compiled
def _density_at_zero(mean: float, deviation: float) -> float:
    return float(density(mean / deviation) / deviation) if deviation > 0 else 0.0
