"""The default population of Linear-v0, and a rule's exact figures on it.

Any rule's score is normal within a label, and jointly normal with the move that any other rule asks for,
so each figure is one integral over the length of that move.
"""

import numpy as np
from scipy.special import ndtr

from strat_env.arrays import Array
from strat_env.linear.behaviour import MARGIN, Behaviour
from strat_env.model.loss import Loss
from strat_env.numerics import normal
from strat_env.numerics.quadrature import NODES, WEIGHTS

# Label 1's means less label 0's. The deviations are such that every feature is standardised.
_SEPARATION = np.array([1.2, 0.6, 0.9, 0.3])
COLUMNS = ("x0", "x1", "x2", "x3")
MUTABLE = ("x0", "x1")
_TOWARDS_ZERO = 3.0 ** np.arange(-10, 0)


class GaussianRows:
    """Four independent normal features within each label, and half of the agents in each."""

    def __init__(self) -> None:
        self.label_shares = np.array([0.5, 0.5])
        self.label_means = np.array([-_SEPARATION / 2, _SEPARATION / 2])
        self._variances = 1 - _SEPARATION**2 / 4

    def best_base_rule(self, loss: Loss) -> Array:
        """The linear discriminant, which no rule beats if nobody moves."""
        return np.append(_SEPARATION / self._variances, np.log(loss.false_reject / loss.false_accept))

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        labels = (rng.random(count) < self.label_shares[1]).astype(np.int8)
        noise = rng.standard_normal((count, len(COLUMNS))) * np.sqrt(self._variances)
        return self.label_means.take(labels, axis=0) + noise, labels

    def _scores(self, rules: Array) -> tuple[Array, Array]:
        """The means, of shape (rules, 2), and the variances, of shape (rules, 1)."""
        return rules[:, :-1] @ self.label_means.T + rules[:, -1:], (rules[:, :-1] ** 2 @ self._variances)[:, None]

    def _aims(self, rules: Array, leverage: Array, sigma: float) -> tuple[Array, Array]:
        mean, variance = self._scores(rules)
        return -mean / leverage[:, None], np.sqrt(variance / leverage[:, None] ** 2 + sigma**2)

    def figures(self, rule: Array, behaviour: Behaviour) -> tuple[Array, float, float, float]:
        """The rejected by label, then burden, spent and wasted."""
        rejected, wasted, spent = self._effect(rule[None], np.ones(1), rule, behaviour)
        leverage = behaviour.mobility.leverage(rule[None])
        if leverage[0] == 0:
            return rejected, 0.0, 0.0, 0.0
        centre, spread = self._aims(rule[None], leverage, 0.0)
        lengths, chances = _rule_over(centre, spread, max(float(centre[0, 1] + 8 * spread[0, 0]), 0), [])
        return rejected, float((behaviour.price(lengths) * chances)[0, 1].sum()), spent, wasted

    def standing(self, past: Array, weights: Array, rule: Array, behaviour: Behaviour) -> tuple[Array, float]:
        """Under lag: the rejected by label and what they paid, if reports answer the weighted past rules."""
        return self._effect(past, weights, rule, behaviour)[:2]

    def _effect(self, past: Array, weights: Array, rule: Array, behaviour: Behaviour) -> tuple[Array, float, float]:
        leverage = behaviour.mobility.leverage(past)
        past, weights, leverage = past[leverage > 0], weights[leverage > 0], leverage[leverage > 0]
        gain = (behaviour.mobility.direction(past) @ rule[:-1])[:, None]
        mean, variance = self._scores(rule[None])
        base = _negative(mean, np.sqrt(variance))
        rejected, wasted, spent = base[0].copy(), np.zeros(2), np.zeros(2)
        for sigma, share in behaviour.seekers:
            centre, spread = self._aims(past, leverage, sigma)
            # Given a move of length m the true score is normal, with mean start + slope·m and this deviation.
            slope = -((past[:, :-1] * self._variances) @ rule[:-1] / leverage)[:, None] / spread**2
            start, left = mean - slope * centre, variance - (slope * spread) ** 2
            blur = np.sqrt(np.where(left > 1e-13 * variance, left, 0))
            steep = [np.where(np.abs(one) > 1e-30, one, 1e-30)[..., None] for one in (slope, slope + gain)]
            cuts = [(blur[..., None] * normal.CUTS - start[..., None]) / one for one in steep]
            lengths, chances = _rule_over(centre, spread, behaviour.mobility.reach, cuts)
            before = start[..., None] + slope[..., None] * lengths
            after = _negative(before + gain[..., None] * (lengths + MARGIN), blur[..., None])
            paid = behaviour.price(lengths) * chances
            rejected += share * weights @ (chances * (after - _negative(before, blur[..., None]))).sum(axis=-1)
            wasted += share * weights @ (paid * after).sum(axis=-1)
            spent += share * weights @ paid.sum(axis=-1)
        for epsilon, share in behaviour.shifters:
            after = _negative(mean + gain * epsilon * leverage[:, None], np.sqrt(variance))
            paid = share * weights * behaviour.price(epsilon * leverage)
            rejected += share * weights @ (after - base)
            wasted, spent = wasted + paid @ after, spent + paid.sum()
        return (
            rejected * self.label_shares,
            float(wasted @ self.label_shares),
            float(spent @ self.label_shares),
        )

    def mean_moves(self, rule: Array, leverage: float, sigma: float, reach: float) -> Array:
        """The mean length of a seeker's move, by label."""
        lengths, chances = _rule_over(*self._aims(rule[None], np.array([leverage]), sigma), reach, [])
        return np.asarray((lengths * chances)[0].sum(axis=-1))


def _negative(mean: Array, deviation: Array) -> Array:
    return np.where(deviation > 0, ndtr(-mean / np.maximum(deviation, 1e-100)), mean < 0)


def _rule_over(centre: Array, spread: Array, top: float, cuts: list[Array]) -> tuple[Array, Array]:
    """Nodes and probabilities, on the last axis, that integrate over a normal length in (0, top]."""
    fixed = np.broadcast_to(np.concatenate([[0, top], top * _TOWARDS_ZERO]), (*centre.shape, 12))
    own = centre[..., None] + spread[..., None] * normal.CUTS
    bounds = np.sort(np.clip(np.concatenate([fixed, own, *cuts], axis=-1), 0, top), axis=-1)
    widths = np.diff(bounds)[..., None]
    shape = (*centre.shape, widths.shape[-2] * len(NODES))
    lengths = (bounds[..., :-1, None] + widths * NODES).reshape(shape)
    density = normal.density((lengths - centre[..., None]) / spread[..., None]) / spread[..., None]
    return lengths, density * (widths * WEIGHTS).reshape(shape)
