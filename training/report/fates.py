"""In words: how far a learner is from the reference, and whom it helped or harmed."""

import numpy as np

from strat_env.agents.tasks import Task
from strat_env.training.results.ranking import Ranking, Standing
from strat_env.training.results.scoring import EARNED, SCORE_GAIN, SHORTFALL
from strat_env.training.results.statistics import Estimate, estimate, paired_difference

_MOST_NAMED = 4
_NO_CHANGE = 1e-9


def gain_keys(task: Task) -> dict[str, str]:
    """The tally's key for each group's gain in true score, or for everybody's where there are none."""
    return {group: f"{SCORE_GAIN}/{group}" for group in task.groups} or {"the population": SCORE_GAIN}


def changes_people(ranking: Ranking) -> bool:
    return bool(ranking.finished) and ranking.all_have(SCORE_GAIN)


def _gains(standing: Standing) -> dict[str, Estimate]:
    return {name: estimate(standing.tally.scores[key]) for name, key in gain_keys(standing.tally.task).items()}


def _beyond_doubt(changes: dict[str, Estimate], sign: int, *, amounts: bool = True) -> str:
    """Those whose interval lies on that side of 0, the largest change first."""
    names = [name for name, one in changes.items() if np.fmin(sign * one.value, _nearer_end(one, sign)) > _NO_CHANGE]
    names.sort(key=lambda name: -sign * changes[name].value)
    shown = [f"{name} ({changes[name].value:+.3g})" if amounts else name for name in names[:_MOST_NAMED]]
    return ", ".join(shown) + (f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else "")


def _nearer_end(one: Estimate, sign: int) -> float:
    return one.low if sign > 0 else -one.high


def groups_harmed(standing: Standing) -> str:
    if not (standing.tally.task.groups and standing.tally.has(SCORE_GAIN)):
        return ""
    return _beyond_doubt(_gains(standing), -1, amounts=False) or "none"


def in_brief(ranking: Ranking, standing: Standing) -> str:
    """Nothing unless there is a reference to set it against."""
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
            "True scores rose for": _beyond_doubt(gains, 1),
            "True scores fell for": _beyond_doubt(gains, -1),
            f"Worse off than under {name}:": _beyond_doubt(against, -1),
            f"Better off than under {name}:": _beyond_doubt(against, 1),
        }
        sentences += [f"{lead} {names}." for lead, names in found.items() if names]
    return " ".join(sentences)
