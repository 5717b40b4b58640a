"""From a suite's episodes to a scorecard, and from several scorecards to one."""

from collections.abc import Sequence

import numpy as np

from strat_env.training.plan.plan import Plan
from strat_env.training.plan.suite import Competitor
from strat_env.training.results.cells import CellRanking
from strat_env.training.results.scoring import EARNED
from strat_env.training.results.tally import Tally
from strat_env.training.store import folders
from strat_env.training.store.scorecards import Anchors, Attempt, LearnerRecord, Scorecard

# A step's exact figures are good to about 1e-5.
_DIGITS = 6
SAME_REWARD = 1e-4


def scorecard_of(plan: Plan, rankings: Sequence[CellRanking]) -> Scorecard:
    """Returns the scorecard of a plan from `plan_suite`, given the ranking of each of its tasks."""
    anchors = {ranking.cell.parameters["task"]: _anchors(ranking) for ranking in rankings}
    about = {key: plan.settings[key] for key in ("suite", "suite_version", "fresh_seed")}
    learners = records_of(rankings)
    return Scorecard(**about, versions=folders.versions(), seeds=plan.seeds, anchors=anchors, learners=learners)


def records_of(rankings: Sequence[CellRanking]) -> dict[str, LearnerRecord]:
    """Returns each competitor's record, by its name."""
    records: dict[str, LearnerRecord] = {}
    for entry in (entry for ranking in rankings for entry in ranking.cell.listed if isinstance(entry, Competitor)):
        record = records.setdefault(entry.name, LearnerRecord(track=entry.track, needs=[], attempts={}))
        record.is_the_same_on_every_task = entry.is_the_same_on_every_task
        record.needs = sorted({*record.needs, *entry.needs})
    for ranking in rankings:
        attempts = {standing.name: _attempt(standing.tally) for standing in ranking.standings}
        attempts |= {refusal.name: Attempt(refusal=refusal.reason) for refusal in ranking.cell.left_out}
        for name, record in records.items():
            record.attempts[ranking.cell.parameters["task"]] = attempts[name]
    return records


def naive_tally(ranking: CellRanking) -> Tally:
    return next(standing.tally for standing in ranking.standings if not isinstance(standing.tally.entry, Competitor))


def _anchors(ranking: CellRanking) -> Anchors:
    naive = naive_tally(ranking)
    for anchor in (naive, ranking.reference):
        if anchor and anchor.failures:
            task, error = ranking.cell.parameters["task"], anchor.failures[0]["error"]
            raise ValueError(f"{task} cannot be scored, since {anchor.entry.name} failed: {error}")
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


def measured_with(leaderboard: Scorecard) -> str:
    """Returns the sentences that name the versions of strat-env which measured a leaderboard."""
    later: dict[str, list[str]] = {}
    for name, learner in leaderboard.learners.items():
        if learner.measured_with:
            later.setdefault(learner.measured_with, []).append(name)
    sentences = [f"Version {version} measured {', '.join(names)}." for version, names in later.items()]
    return " ".join([f"The leaderboard was measured with strat-env {leaderboard.versions['strat-env']}.", *sentences])


def _worlds_of(card: Scorecard) -> str:
    worlds = "the public worlds" if card.fresh_seed is None else f"the fresh worlds of seed {card.fresh_seed}"
    return f"{worlds} of version {card.suite_version} of the suite {card.suite}"


def _tasks_that_differ(card: Scorecard, other: Scorecard, anchor: str) -> str:
    return ", ".join(
        task
        for task, anchors in card.anchors.items()
        if not np.allclose(getattr(anchors, anchor), getattr(other.anchors[task], anchor), rtol=0, atol=SAME_REWARD)
    )
