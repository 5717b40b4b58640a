"""What a network is shown: running summaries of the episode, in a window around the last threshold.

The window moves with the threshold, so the network knows neither the range nor the score's units. Every array has
a first axis of episodes, since training plays many at once.
"""

import numpy as np

from strat_env.agents.histograms import score_deviation
from strat_env.agents.protocol import Rules
from strat_env.arrays import Array

# The window's edges, in cells from the last threshold. More are below it, since that is where movers come from.
# The place HOLD is that of the last threshold itself.
HOLD, WINDOW = 36, 64
OFFSETS = np.arange(WINDOW) - HOLD
EDGE_INPUTS, EPISODE_INPUTS = 42, 56
FLAT_PARTS = (WINDOW * EDGE_INPUTS, EPISODE_INPUTS, WINDOW)
# A larger sample counts as one of this size.
MOST_AGENTS = 10_000
# The weight of the newest round in each running average.
_RATES = np.array([1, 0.3, 0.1, 0.025], np.float32)
# Each of these, in rounds, is the period of a damped oscillator that a cycle can excite.
_PERIODS = np.array([14, 20, 27, 36, 48, 70])
_DAMPING = 0.985
# The distances, in cells, from which the network is told what the base population would bring if it moved up.
_REACHES = (4, 10, 20)
# Bins are merged or split for about so many cells, and for a deviation of the scores between these, in cells.
_USUAL_CELLS, _LEAST_DEVIATION, _USUAL_DEVIATION = 64, 7, 10
_FINEST_SPLIT = 8


def price_of(rules: Rules) -> float:
    """Returns what a false accept costs, in true accepts."""
    return rules.loss.false_accept / rules.loss.false_reject


class _Averages:
    """Running averages at each of _RATES, with the shape (episodes, rates, ...). Early rounds are weighted evenly."""

    def __init__(self, episodes: int, *shape: int) -> None:
        self.values, self.rounds = np.zeros((episodes, len(_RATES), *shape), np.float32), 0

    def add(self, newest: Array) -> None:
        self.rounds += 1
        weights = np.maximum(_RATES, 1 / self.rounds).reshape(-1, *[1] * (newest.ndim - 1))
        self.values += weights * (newest[:, None] - self.values)


class Memory:
    """Summarises a batch of episodes that have the same rules but for the price of a false accept, in true accepts.

    Bins are merged or split into cells of about the size that the network was trained on. An array by cell has an
    empty cell at each end, and an edge has the index of the cell above it. With `accepted_only` it ignores the labels
    of the rejected, even where they are shown.
    """

    def __init__(self, rules: Rules, first_observations: Array, prices: Array, accepted_only: bool = False) -> None:
        self._sees_all_labels = rules.labels == "all" and not accepted_only
        self._rules, self._rows = rules, np.arange(len(prices))[:, None]
        self._agents = min(rules.sample_size or MOST_AGENTS, MOST_AGENTS)
        self._prices = np.asarray(prices, np.float32)[:, None, None]
        deviation = score_deviation(first_observations.mean(axis=0), rules) / rules.width * rules.bins
        merged = max(round(min(rules.bins / _USUAL_CELLS, deviation / _USUAL_DEVIATION)), 1)
        self._split = min(max(round(_USUAL_CELLS / rules.bins), int(_LEAST_DEVIATION / deviation), 1), _FINEST_SPLIT)
        self._first_bins = np.arange(0, rules.bins, merged)
        self._cells = np.arange(len(self._first_bins) * self._split + 2)
        self._is_edge = (self._cells > 0) & ((self._cells - 1) % self._split == 0)
        self._bin_edges = np.concatenate([[0], self._first_bins.repeat(self._split), [rules.bins]])

        episodes, cells = len(prices), len(self._cells)
        self._base = self._histograms(first_observations)
        self._base[:, :2] *= self._sees_all_labels
        self._base_tail = _tails(self._base[:, 2])
        # The first window lies around the upper quartile.
        self._deployed = [((self._base_tail > 0.25).sum(axis=1) - 1) // self._split * self._split + 1]
        self._reports, self._labels = _Averages(episodes, 2, cells), _Averages(episodes, 5, cells)
        self._reports_nearby, self._labels_nearby = _Averages(episodes, 2, WINDOW), _Averages(episodes, 2, WINDOW)
        self._surprises, self._oscillators = _Averages(episodes, 2), np.zeros((episodes, 2, len(_PERIODS)), complex)

    def window(self) -> tuple[Array, Array]:
        """Returns, for each place of the window, the index of the rules' edge there and whether it can be deployed."""
        places = self._around(self._deployed[-1])
        return self._bin_edges[places], self._is_edge[places] & (places == self._deployed[-1][:, None] + OFFSETS)

    def add(self, places: Array, observations: Array) -> None:
        """Takes in what came of deploying the edges at these places of the window."""
        edges = self._deployed[-1] + OFFSETS[places]
        self._deployed.append(edges)
        histograms = self._histograms(observations)
        reports = histograms[:, 2]
        self._reports.add(np.stack([reports, self._cells == edges[:, None]], axis=1))
        moved = np.stack([reports, _tails(reports) - self._base_tail], axis=1)
        self._reports_nearby.add(self._nearby(moved, edges))
        if self._reports.rounds > self._rules.outcome_delay:
            self._add_labels(histograms[:, :2], self._deployed[-1 - self._rules.outcome_delay])

    def _add_labels(self, labelled: Array, edges: Array) -> None:
        is_accepted, is_deployed = self._cells >= edges[:, None], self._cells == edges[:, None]
        is_shown = is_accepted | self._sees_all_labels
        labelled = labelled * is_shown[:, None]
        negatives, positives = labelled[:, 0], labelled[:, 1]
        profit = (self._gains(labelled[:, :1], labelled[:, 1:])[:, 0] * is_accepted).sum(axis=1, keepdims=True)
        if self._labels.rounds:
            self._add_surprises(negatives, positives)
        self._labels.add(np.stack([negatives, positives, is_shown, is_deployed, is_deployed * profit], axis=1))
        self._labels_nearby.add(self._nearby(labelled, edges))

    def _add_surprises(self, negatives: Array, positives: Array) -> None:
        """Records how many more had label 1 than usual, both cell by cell and in all. That is how a cycle shows."""
        usual_negatives, usual_positives = self._labels.values[:, -1, 0], self._labels.values[:, -1, 1]
        usual = usual_negatives + usual_positives + 1 / (self._agents * self._labels.rounds)
        by_cell = ((positives * usual_negatives - negatives * usual_positives) / usual).sum(axis=1)
        surprises = 20 * np.stack([by_cell, (positives - usual_positives).sum(axis=1)], axis=1)
        self._surprises.add(surprises)
        self._oscillators = _DAMPING * np.exp(2j * np.pi / _PERIODS) * self._oscillators + surprises[..., None]

    def inputs(self) -> tuple[Array, Array]:
        """Returns the network's inputs for each edge (episodes, WINDOW, EDGE_INPUTS), and for the whole episode."""
        edges, base = self._deployed[-1], self._base[:, :, None]
        reports, believed = self._reports.values.transpose(2, 0, 1, 3)
        negatives, positives, shown, deployed, profits = self._labels.values.transpose(2, 0, 1, 3)
        agents = self._agents * np.minimum(2 / _RATES - 1, max(self._labels.rounds, 1))[:, None]

        base_profit = _tails(self._gains(base[:, 0], base[:, 1]))
        after_moves = [base_profit[..., np.maximum(self._cells - reach, 0)] for reach in _REACHES]
        curves = np.concatenate([_tails(self._gains(negatives, positives)), base_profit, *after_moves], axis=1)
        curves = self._nearby(curves, edges)
        at_threshold = curves[..., HOLD, None]
        by_cell = [
            5 * np.sqrt(np.concatenate([reports, base[:, 2]], axis=1)),
            2 * self._base_tail[:, None] - 1,
            _squashed(20 * (_tails(reports) - self._base_tail[:, None])) * bool(self._reports.rounds),
            self._balance(negatives, positives, agents),
            self._balance(base[:, 0], base[:, 1], self._agents),
            shown,
            2 * np.sqrt(believed),
            _squashed(30 * (profits - deployed * profits.sum(axis=2, keepdims=True)) / (deployed + 0.02)),
        ]
        # Of the averages that move with the threshold, a quick and a slow one are enough.
        reports_nearby, labels_nearby = self._reports_nearby.values[:, 1::2], self._labels_nearby.values[:, 1::2]
        by_edge = [
            self._nearby(np.concatenate(by_cell, axis=1), edges),
            _squashed(30 * (curves - at_threshold)) / 2,
            5 * np.sqrt(reports_nearby[:, :, 0]),
            _squashed(20 * reports_nearby[:, :, 1]),
            self._balance(labels_nearby[:, :, 0], labels_nearby[:, :, 1], agents[1::2]),
            self.window()[1][:, None],
        ]
        by_episode = [_squashed(5 * at_threshold), *self._history(), np.log(self._prices), self._told()]
        return (
            np.concatenate([part.transpose(0, 2, 1) for part in by_edge], axis=2, dtype=np.float32),
            np.concatenate([part.reshape(len(edges), -1) for part in by_episode], axis=1, dtype=np.float32),
        )

    def flat_inputs(self) -> Array:
        """Returns a row for each episode, of the `inputs` and of which edges are allowed. See FLAT_PARTS."""
        by_edge, by_episode = self.inputs()
        return np.hstack([by_edge.reshape(len(by_edge), -1), by_episode, self.window()[1]], dtype=np.float32)

    def _history(self) -> list[Array]:
        """Returns the last moves of the threshold, the recent surprises, and the oscillators as they stand today."""
        moves = np.diff((self._deployed[:1] * 4 + self._deployed[-5:])[-5:], axis=0).T
        today = np.exp(2j * np.pi * self._rules.outcome_delay / _PERIODS)
        swings = self._oscillators * today * (3 / min(self._surprises.rounds + 5, 60))
        return [_squashed(part) for part in (moves / 2, self._surprises.values, swings.real, swings.imag)]

    def _told(self) -> Array:
        """Returns the rules, and how far the episode is from its start and from its end."""
        rules, played = self._rules, self._reports.rounds
        nearness = np.exp(-np.outer([played, max(rules.horizon - played - 1, 0)], [1 / 2, 1 / 8, 1 / 30]))
        told = [np.log10(self._agents / 300), self._sees_all_labels, rules.objective == "error"]
        told += [np.log1p(rules.outcome_delay) / 2, self._labels.rounds == 0]
        return np.tile(np.append(2 * nearness, told), (len(self._rows), 1))

    def _histograms(self, observations: Array) -> Array:
        """Returns the shares of label 0, of label 1 and of all of today's reports, by cell."""
        seen = self._rules.view(observations)
        reports = seen.unlabelled if self._rules.outcome_delay else seen.unlabelled + seen.negatives + seen.positives
        # The reports outside the range join the cells at its ends.
        firsts = np.append(0, self._first_bins[1:] + 1)
        merged = np.add.reduceat(np.stack([seen.negatives, seen.positives, reports], axis=1), firsts, axis=2)
        histograms = np.zeros((len(observations), 3, len(self._cells)), np.float32)
        histograms[..., 1:-1] = merged.repeat(self._split, axis=2) / self._split
        return histograms

    def _gains(self, negatives: Array, positives: Array) -> Array:
        """Returns the profit of accepting these shares, in units of the geometric mean of the two stakes."""
        return np.asarray((positives - self._prices * negatives) / np.sqrt(self._prices))

    def _balance(self, negatives: Array, positives: Array, agents: Array | int) -> Array:
        """Returns the gain as a share of the stakes: 0 where accepting breaks even, or where few have been seen."""
        doubt = np.sqrt(self._prices) * (1.5 / agents + 1e-5)
        return np.asarray(2 * (positives - self._prices * negatives) / (positives + self._prices * negatives + doubt))

    def _around(self, edges: Array) -> Array:
        return np.asarray((edges[:, None] + OFFSETS).clip(0, len(self._cells) - 1))

    def _nearby(self, by_cell: Array, edges: Array) -> Array:
        """Cuts the windows around these edges out of an array (episodes, rows, cells)."""
        return np.asarray(by_cell[self._rows, :, self._around(edges)].transpose(0, 2, 1))


def _squashed(values: Array) -> Array:
    """Returns values between −4 and 4. Small ones hardly change."""
    return 4 * values / (4 + np.abs(values))


def _tails(by_cell: Array) -> Array:
    """Returns the sum from each edge up."""
    return by_cell[..., ::-1].cumsum(axis=-1)[..., ::-1]
