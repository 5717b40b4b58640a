"""From a suite's episodes to a scorecard, and from several scorecards to one."""

from collections.abc import Sequence

import numpy as np

from strat_env.training.plan.plan import Plan
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.scoring import EARNED
from strat_env.training.results.tally import Tally
from strat_env.training.store import folders
from strat_env.training.store.scorecards import Anchors, Attempt, LearnerRecord, Scorecard

# A step's exact figures are good to about 1e-5.
_DIGITS = 6
_SAME_REWARD = 1e-4


def scorecard_of(plan: Plan, rankings: Sequence[CellRanking]) -> Scorecard:
    """Returns the scorecard of a plan from `plan_suite`, given the ranking of each of its tasks."""
    anchors: dict[str, Anchors] = {}
    learners: dict[str, LearnerRecord] = {}
    for entry in (entry for cell in plan.cells for entry in cell.listed[1:]):
        record = learners.setdefault(entry.name, LearnerRecord(track=entry.track, needs=[], attempts={}))  # type: ignore[arg-type]
        record.needs = sorted({*record.needs, *entry.needs})
    for ranking in rankings:
        task = ranking.cell.parameters["task"]
        tallies = {standing.name: standing.tally for standing in ranking.standings}
        anchors[task] = _anchors(task, tallies.pop(ranking.cell.listed[0].name), ranking.reference)
        for name, tally in tallies.items():
            learners[name].attempts[task] = _attempt(tally)
        for refusal in ranking.cell.left_out:
            learners[refusal.name].attempts[task] = Attempt(refusal=refusal.reason)
    about = {key: plan.settings[key] for key in ("suite", "suite_version", "fresh_seed")}
    return Scorecard(**about, versions=folders.versions(), seeds=plan.seeds, anchors=anchors, learners=learners)


def _anchors(task: str, naive: Tally, reference: Tally | None) -> Anchors:
    for anchor in (naive, reference):
        if anchor and anchor.failures:
            raise ValueError(
                f"{task} cannot be scored, since {anchor.entry.name} failed: {anchor.failures[0]['error']}"
            )
    zero, one = (naive.scores[key][0].round(_DIGITS).tolist() for key in (EARNED, "reference_reward"))
    return Anchors(naive=zero, reference=one)


def _attempt(tally: Tally) -> Attempt:
    return Attempt(
        rewards=np.ma.masked_invalid(tally.scores[EARNED].round(_DIGITS) + 0.0).tolist(),
        training_seeds=tally.training_seeds,
        training_steps=tally.training_steps,
        failure=str(tally.failures[0]["error"]) if tally.failures else None,
    )


def side_by_side(cards: Sequence[tuple[str, Scorecard]]) -> tuple[Scorecard, list[str]]:
    """Returns one scorecard, of the episodes that all have, and notes on it. All are scored by the first's anchors.

    Each scorecard comes with the name of its source, which is added to a learner's name where that is taken.
    """
    episodes = min(len(card.seeds) for _, card in cards)
    (first_source, first), *others = ((source, card.first(episodes)) for source, card in cards)
    notes = []
    if any(len(card.seeds) > episodes for _, card in cards):
        notes.append(f"These scores are of the first {episodes} episodes of each task, which all learners played.")
    for source, card in others:
        if (_worlds_of(card), card.seeds, list(card.anchors)) != (_worlds_of(first), first.seeds, list(first.anchors)):
            raise ValueError(
                f"{source} has {_worlds_of(card)}, and {first_source} has {_worlds_of(first)}. Only scores of the "
                "same episodes can be set side by side"
            )
        if tasks := _tasks_that_differ(card, first, "naive"):
            notes.append(
                f"Warning: on {tasks} the naive policy earned otherwise in {source} than in {first_source}. Their "
                "versions of numpy may differ, and so may their worlds."
            )
        elif tasks := _tasks_that_differ(card, first, "reference"):
            notes.append(f"On {tasks}, {source} found other plans. These scores are against those of {first_source}.")
        for name, learner in card.learners.items():
            shown = name
            while shown in first.learners:
                shown = f"{shown} ({source})"
            first.learners[shown] = learner
    return first, notes


def _worlds_of(card: Scorecard) -> str:
    worlds = "the public worlds" if card.fresh_seed is None else f"the fresh worlds of seed {card.fresh_seed}"
    return f"{worlds} of version {card.suite_version} of the suite {card.suite}"


def _tasks_that_differ(card: Scorecard, other: Scorecard, anchor: str) -> str:
    return ", ".join(
        task
        for task, anchors in card.anchors.items()
        if not np.allclose(getattr(anchors, anchor), getattr(other.anchors[task], anchor), rtol=0, atol=_SAME_REWARD)
    )
