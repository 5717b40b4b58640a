"""Turns a round into what a step returns: the exact info, and the reward and what may be seen of the sample.

For each block, what is shown is a row of tallies for each label; a third for the agents whose label is hidden, if
any are; and then the action, the sample's cost and the share of the horizon that is gone.
"""

from typing import NamedTuple

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.late_outcomes import LateOutcomes
from strat_env.envs.worlds import ACCEPTED, EXACT, REJECTED, SAMPLED, Round, Worlds
from strat_env.model.outcome import FIGURES, SHARE_0, SHARE_1, TOTALS, name_totals, places
from strat_env.numerics.compiled import compiled, directly

_RISK, _BURDEN, _PROFIT, _MEAN_SCORE = map(FIGURES.index, ("risk", "burden", "profit", "mean_score"))
# The columns that follow the model's figures.
_THRESHOLD, _REGRET, _LOST_PROFIT, _LOGISTIC_LOSS, _STANDARD_ERROR, _COLUMNS = range(len(FIGURES), len(FIGURES) + 6)
# The figure that is each objective's cost.
_OBJECTIVES = {"error": _RISK, "profit": _LOST_PROFIT, "logistic": _LOGISTIC_LOSS}


class _Terms(NamedTuple):
    burden_weight: float
    sign: float
    horizon: int
    objective: int  # the column of the figure that it is about
    regret: int  # the column in which regret is measured
    is_sampled: bool
    hides_labels: bool
    is_late: bool


class _Info(NamedTuple):
    values: Array
    places: Array  # for each key, its row and column in `figures`
    figures: Array  # scratch: everybody's figures, and then each group's
    totals: Array  # scratch: the totals of those whose figures are being named


class Readout:
    """Its arrays have a row for each environment, and every step overwrites them."""

    def __init__(self, worlds: Worlds) -> None:
        settings, located = worlds.settings, _places_of_info(worlds)
        count, blocks, _, _, columns = worlds.round.tallies.shape
        hides_labels, objective = settings.labels == "accepted", _OBJECTIVES[settings.objective]
        width = blocks * ((2 + hides_labels) * columns + 2) + worlds.round.actions.shape[1]
        self.keys = list(located)
        self.rounds = np.zeros(count, np.int64)
        self.shown = np.zeros((count, width), np.float32)
        self.rewards = np.zeros(count)
        self.info = np.zeros((count, len(located)))
        self._round = worlds.round
        self._late = LateOutcomes(settings, count, blocks, 2 * columns) if settings.outcome_delay else None
        self._info = _Info(
            values=self.info,
            places=np.array(list(located.values()), dtype=np.int64),
            figures=np.zeros((worlds.round.totals.shape[1] + 1, _COLUMNS)),
            totals=np.zeros(TOTALS),
        )
        self._terms = _Terms(
            burden_weight=float(settings.burden_weight),
            sign=float(worlds.sign),
            horizon=int(settings.horizon),
            objective=objective,
            regret=objective if worlds.regret_is_in_cost else _RISK,
            is_sampled=bool(settings.sample_size or worlds.holds_agents_out),
            hides_labels=hides_labels,
            is_late=self._late is not None,
        )

    def start(self, rows: Array) -> None:
        """Shows the base population, with 0 for the action, the cost and the progress."""
        self.rounds[rows] = -1
        _write(rows, self._terms, self._round, self._info, self.rounds, self.rewards, self.shown)
        if self._late is not None:
            self._late.start(rows)

    def write(self, rows: Array) -> None:
        """Counts the round that was just played, and writes its info, its reward and what it shows."""
        _write(rows, self._terms, self._round, self._info, self.rounds, self.rewards, self.shown)
        if self._late is not None:
            self._late.delay(rows, self.rounds, self.rewards, self.shown)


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
def _write(rows: Array, terms: _Terms, played: Round, info: _Info, rounds: Array, rewards: Array, shown: Array) -> None:
    figures, blocks = info.figures, played.tallies.shape[1]
    width, action_size = shown.shape[1] // blocks, played.actions.shape[1] // blocks
    for row in rows:
        rounds[row] += 1
        cost = 0.0
        if rounds[row]:
            _name_figures(row, terms.sign, played.totals, played.thresholds, played.losses, info.totals, figures)
            figures[0, _LOGISTIC_LOSS] = played.logistic_losses[row, EXACT]
            figures[0, _LOST_PROFIT] = -figures[0, _PROFIT]
            figures[0, _REGRET] = figures[0, terms.regret] - played.optimal_risks[row]
            for key in range(len(info.places)):
                info.values[row, key] = figures[info.places[key, 0], info.places[key, 1]]
            if not terms.is_sampled:
                cost = figures[0, terms.objective]
            elif terms.objective == _LOGISTIC_LOSS:
                cost = played.logistic_losses[row, SAMPLED]
            else:
                decided = played.decided
                lost = decided[row, REJECTED, 1] if terms.objective == _RISK else -decided[row, ACCEPTED, 1]
                cost = played.losses[row, 0] * decided[row, ACCEPTED, 0] + played.losses[row, 1] * lost
            rewards[row] = -cost - terms.burden_weight * figures[0, _BURDEN]
        for block in range(blocks):
            end = (block + 1) * width
            _show_tallies(played.tallies[row, block], terms.hides_labels, terms.is_late, shown[row, end - width :])
            for at in range(action_size):
                action = played.actions[row, block * action_size + at]
                shown[row, end - 2 - action_size + at] = action if rounds[row] else 0.0
            shown[row, end - 2], shown[row, end - 1] = cost, rounds[row] / terms.horizon


@compiled
def _name_figures(
    row: int, sign: float, totals: Array, thresholds: Array, losses: Array, summed: Array, figures: Array
) -> None:
    groups = totals.shape[1]
    for whose in range(groups + 1):
        first, last = (whose - 1, whose) if whose else (0, groups)
        for column in range(TOTALS):
            summed[column] = 0.0
            for group in range(first, last):
                summed[column] += totals[row, group, column]
        name_totals(summed, losses[row, 0], losses[row, 1], figures[whose])
        figures[whose, _MEAN_SCORE] *= sign
    # Where each group has its own threshold, everybody's is their mean over the population.
    mean = thresholds[row, 0]
    for group in range(thresholds.shape[1]):
        figures[group + 1, _THRESHOLD] = sign * thresholds[row, group]
        size = totals[row, group, SHARE_0] + totals[row, group, SHARE_1]
        mean += size * (thresholds[row, group] - thresholds[row, 0])
    figures[0, _THRESHOLD] = sign * mean


@compiled
def _show_tallies(tallies: Array, hides_labels: bool, is_late: bool, shown: Array) -> None:
    """Writes one block's rows. The third has the rejected or, where outcomes are late, everybody."""
    columns = tallies.shape[2]
    for column in range(columns):
        rejected_0, rejected_1 = tallies[REJECTED, 0, column], tallies[REJECTED, 1, column]
        accepted_0, accepted_1 = tallies[ACCEPTED, 0, column], tallies[ACCEPTED, 1, column]
        if hides_labels:
            shown[column], shown[columns + column] = accepted_0, accepted_1
            shown[2 * columns + column] = rejected_0 + rejected_1 + (accepted_0 + accepted_1 if is_late else 0.0)
        else:
            shown[column], shown[columns + column] = accepted_0 + rejected_0, accepted_1 + rejected_1
