"""Says in words how far a learner is from the reference, and whom it helped or harmed."""

import numpy as np

from strat_env.agents.tasks import Task
from strat_env.training.results.cells import CellRanking, CellStanding
from strat_env.training.results.scoring import EARNED, SCORE_GAIN, SHORTFALL
from strat_env.training.results.statistics import Estimate, estimate, paired_difference

_MOST_NAMED = 4
_NO_CHANGE = 1e-9


def gain_keys(task: Task) -> dict[str, str]:
    """Returns the tally's key for each group's gain in true score, or for everybody's where there are none."""
    return {group: f"{SCORE_GAIN}/{group}" for group in task.groups} or {"the population": SCORE_GAIN}


def changes_people(ranking: CellRanking) -> bool:
    return bool(ranking.finished) and ranking.all_have(SCORE_GAIN)


def _gains(standing: CellStanding) -> dict[str, Estimate]:
    return {name: estimate(standing.tally.scores[key]) for name, key in gain_keys(standing.tally.task).items()}


def _beyond_doubt(changes: dict[str, Estimate], *, rising: bool, amounts: bool = True) -> str:
    """Names those whose whole interval lies above 0, or below it, with the largest change first."""

    def least_change(change: Estimate) -> float:
        return float(np.fmin(change.value, change.low) if rising else -np.fmax(change.value, change.high))

    names = [name for name, change in changes.items() if least_change(change) > _NO_CHANGE]
    names.sort(key=lambda name: -abs(changes[name].value))
    shown = [f"{name} ({changes[name].value:+.3g})" if amounts else name for name in names[:_MOST_NAMED]]
    return ", ".join(shown) + (f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else "")


def groups_harmed(standing: CellStanding) -> str:
    if not (standing.tally.task.groups and standing.tally.has(SCORE_GAIN)):
        return ""
    return _beyond_doubt(_gains(standing), rising=False, amounts=False) or "none"


def in_brief(ranking: CellRanking, standing: CellStanding) -> str:
    """Returns a few sentences that set the learner against the reference, or nothing if there is none."""
    reference, scores = ranking.scored_against, standing.tally.scores
    if reference is None:
        return ""
    name, shortfall = reference.entry.name, standing.estimates[SHORTFALL].value
    gap = f", {abs(shortfall):.4f} {'less' if shortfall > 0 else 'more'} than {name}" if abs(shortfall) > 5e-5 else ""
    sentences = [f"It earned {scores[EARNED].mean():.4f} a round{gap}."]
    if changes_people(ranking):
        gains, keys = _gains(standing), gain_keys(standing.tally.task)
        against = {group: paired_difference(scores[key], reference.scores[key]) for group, key in keys.items()}
        found = {
            "True scores rose for": _beyond_doubt(gains, rising=True),
            "True scores fell for": _beyond_doubt(gains, rising=False),
            f"Worse off than under {name}:": _beyond_doubt(against, rising=False),
            f"Better off than under {name}:": _beyond_doubt(against, rising=True),
        }
        sentences += [f"{lead} {names}." for lead, names in found.items() if names]
    return " ".join(sentences)
