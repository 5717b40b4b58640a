"""Turns a round into what a step returns: the exact info, and the reward and what may be seen of the sample.

For each block, what is shown is a row of tallies for each label; a third for the agents whose label is hidden, if
any are; and then the action, the sample's cost and the share of the horizon that is gone.
"""

from typing import NamedTuple

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, EXACT, REJECTED, SAMPLED, Round, Worlds
from strat_env.model.outcome import FIGURES, SHARE_0, SHARE_1, TOTALS, name_totals, places
from strat_env.numerics.compiled import compiled, directly

_RISK, _BURDEN, _PROFIT, _MEAN_SCORE = map(FIGURES.index, ("risk", "burden", "profit", "mean_score"))
# The columns that follow the model's figures.
_THRESHOLD, _REGRET, _LOGISTIC_LOSS, _STANDARD_ERROR, _COLUMNS = range(len(FIGURES), len(FIGURES) + 5)
# A late round is kept as its labelled rows, followed by these two numbers.
_LATE_COST, _LATE_REWARD = -2, -1


class _Terms(NamedTuple):
    burden_weight: float
    sign: float
    horizon: int
    is_sampled: bool
    regret_is_in_cost: bool
    pays_profit: bool
    is_logistic: bool
    hides_labels: bool


class _Buffers(NamedTuple):
    rounds: Array
    shown: Array
    rewards: Array
    info: Array
    places: Array  # for each key of info, its row and column in `figures`
    figures: Array  # scratch: everybody's figures, and then each group's
    whole: Array  # scratch: everybody's totals
    late: Array  # (environments, outcome_delay, …), a ring of the rounds whose outcomes are still to come


class Readout:
    """Its arrays have a row for each environment, and every step overwrites them."""

    def __init__(self, worlds: Worlds) -> None:
        settings, located = worlds.settings, _places_of_info(worlds)
        count, blocks, _, _, columns = worlds.round.tallies.shape
        hides_labels = settings.labels == "accepted"
        width = blocks * ((2 + hides_labels) * columns + 2) + worlds.round.actions.shape[1]
        kept = count * settings.outcome_delay * blocks * columns
        checks.count("num_envs × outcome_delay × bins", kept, at_least=0, limit=limits.VECTOR_CELLS)
        self.keys = list(located)
        self.rounds = np.zeros(count, np.int64)
        self.shown = np.zeros((count, width), np.float32)
        self.rewards = np.zeros(count)
        self.info = np.zeros((count, len(located)))
        self._round = worlds.round
        self._buffers = _Buffers(
            rounds=self.rounds,
            shown=self.shown,
            rewards=self.rewards,
            info=self.info,
            places=np.array(list(located.values()), dtype=np.int64),
            figures=np.zeros((worlds.round.totals.shape[1] + 1, _COLUMNS)),
            whole=np.zeros(TOTALS),
            late=np.zeros((count, settings.outcome_delay, blocks * 2 * columns + 2)),
        )
        self._terms = _Terms(
            burden_weight=float(settings.burden_weight),
            sign=float(worlds.sign),
            horizon=int(settings.horizon),
            is_sampled=bool(settings.sample_size or worlds.holds_agents_out),
            regret_is_in_cost=worlds.regret_is_in_cost,
            pays_profit=settings.objective == "profit",
            is_logistic=settings.objective == "logistic",
            hides_labels=hides_labels,
        )

    def start(self, rows: Array) -> None:
        """Shows the base population, with 0 for the action, the cost and the progress."""
        if self._buffers.late.size:
            self._buffers.late[rows] = 0
        _write(rows, self._terms, self._round, self._buffers, True)

    def write(self, rows: Array) -> None:
        """Counts the round that was just played, and writes its info, its reward and what it shows."""
        _write(rows, self._terms, self._round, self._buffers, False)


def _places_of_info(worlds: Worlds) -> dict[str, tuple[int, int]]:
    located = {"threshold": (0, _THRESHOLD), "risk": (0, _RISK)}
    if worlds.has_regret:
        located["regret"] = 0, _REGRET
    located |= places(worlds.group_names, ["mean_score"] if worlds.has_mean_score else [])
    if getattr(worlds.settings, "per_group", False):
        located |= {f"threshold/{name}": (group, _THRESHOLD) for group, name in enumerate(worlds.group_names, 1)}
    if worlds.settings.objective == "logistic":
        located["logistic_loss"] = 0, _LOGISTIC_LOSS
    if worlds.has_standard_error:
        located["standard_error"] = 0, _STANDARD_ERROR
    return located


@directly
@compiled
def _write(rows: Array, terms: _Terms, played: Round, buffers: _Buffers, is_reset: bool) -> None:
    blocks = played.tallies.shape[1]
    width, action_size = buffers.shown.shape[1] // blocks, played.actions.shape[1] // blocks
    for row in rows:
        shown, cost = buffers.shown[row], 0.0
        _show_tallies(played.tallies[row], terms.hides_labels, buffers.late.shape[1] > 0, shown)
        if is_reset:
            buffers.rounds[row] = 0
        else:
            buffers.rounds[row] += 1
            _write_info(row, terms, played, buffers)
            cost = _sample_cost(row, terms, played) if terms.is_sampled else _exact_cost(terms, buffers.figures)
            buffers.rewards[row] = -cost - terms.burden_weight * buffers.figures[0, _BURDEN]
            if buffers.late.shape[1]:
                cost = _delay_outcomes(row, terms, played, buffers, cost)
        for block in range(blocks):
            end = (block + 1) * width
            for at in range(action_size):
                shown[end - 2 - action_size + at] = 0.0 if is_reset else played.actions[row, block * action_size + at]
            shown[end - 2], shown[end - 1] = cost, buffers.rounds[row] / terms.horizon


@compiled
def _write_info(row: int, terms: _Terms, played: Round, buffers: _Buffers) -> None:
    figures, whole, totals, thresholds = buffers.figures, buffers.whole, played.totals[row], played.thresholds[row]
    for column in range(TOTALS):
        whole[column] = 0.0
        for group in range(len(totals)):
            whole[column] += totals[group, column]
    for whose in range(len(figures)):
        name_totals(totals[whose - 1] if whose else whole, played.losses[row, 0], played.losses[row, 1], figures[whose])
        figures[whose, _MEAN_SCORE] *= terms.sign
    # Where each group has its own threshold, everybody's is their mean over the population.
    mean = thresholds[0]
    for group in range(len(thresholds)):
        figures[group + 1, _THRESHOLD] = terms.sign * thresholds[group]
        mean += (totals[group, SHARE_0] + totals[group, SHARE_1]) * (thresholds[group] - thresholds[0])
    figures[0, _THRESHOLD] = terms.sign * mean
    figures[0, _LOGISTIC_LOSS] = played.logistic_losses[row, EXACT]
    regretted = _exact_cost(terms, figures) if terms.regret_is_in_cost else figures[0, _RISK]
    figures[0, _REGRET] = regretted - played.optimal_risks[row]
    for key in range(len(buffers.places)):
        buffers.info[row, key] = figures[buffers.places[key, 0], buffers.places[key, 1]]


@compiled
def _exact_cost(terms: _Terms, figures: Array) -> float:
    """Returns the population's error rate, minus its profit or its logistic loss."""
    if terms.is_logistic:
        return float(figures[0, _LOGISTIC_LOSS])
    return float(-figures[0, _PROFIT] if terms.pays_profit else figures[0, _RISK])


@compiled
def _sample_cost(row: int, terms: _Terms, played: Round) -> float:
    """Returns the same of the sample."""
    if terms.is_logistic:
        return float(played.logistic_losses[row, SAMPLED])
    lost = -played.decided[row, ACCEPTED, 1] if terms.pays_profit else played.decided[row, REJECTED, 1]
    return float(played.losses[row, 0] * played.decided[row, ACCEPTED, 0] + played.losses[row, 1] * lost)


@compiled
def _show_tallies(tallies: Array, hides_labels: bool, is_late: bool, shown: Array) -> None:
    """Writes each block's rows. Where outcomes are late, the third row has everybody."""
    blocks, columns = len(tallies), tallies.shape[3]
    labelled, unlabelled = 0.0 if hides_labels else 1.0, 1.0 if is_late else 0.0
    for block in range(blocks):
        rejected, accepted, first = tallies[block, REJECTED], tallies[block, ACCEPTED], block * (len(shown) // blocks)
        for label in range(2):
            own = shown[first + label * columns :]
            for column in range(columns):
                own[column] = accepted[label, column] + labelled * rejected[label, column]
        if hides_labels:
            own = shown[first + 2 * columns :]
            for column in range(columns):
                waiting = unlabelled * (accepted[0, column] + accepted[1, column])
                own[column] = rejected[0, column] + rejected[1, column] + waiting


@compiled
def _delay_outcomes(row: int, terms: _Terms, played: Round, buffers: _Buffers, cost: float) -> float:
    """Swaps today's labelled rows and reward for those of `outcome_delay` rounds ago, and returns that round's cost."""
    shown, ring, blocks = buffers.shown[row], buffers.late[row], played.tallies.shape[1]
    kept, labelled = ring[buffers.rounds[row] % len(ring)], 2 * played.tallies.shape[4]
    for block in range(blocks):
        for at in range(labelled):
            here, there = block * (len(shown) // blocks) + at, block * labelled + at
            shown[here], kept[there] = kept[there], shown[here]
    cost, kept[_LATE_COST] = kept[_LATE_COST], cost
    buffers.rewards[row], kept[_LATE_REWARD] = kept[_LATE_REWARD], buffers.rewards[row]
    if buffers.rounds[row] == terms.horizon:  # the last round pays all that is outstanding
        for slot in range(len(ring)):
            buffers.rewards[row] += ring[slot, _LATE_REWARD]
    return float(cost)
