"""A scorecard's scores, with a ranking for each track. Learners of different tracks are never ranked together.

A task's score is (R − naive) / (reference − naive), where each is the mean exact reward over the same worlds.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from strat_env.arrays import Array, floats
from strat_env.training.plan.suites import suite_named
from strat_env.training.results import statistics
from strat_env.training.results.ranking import Ranking, Standing, seed_warnings
from strat_env.training.store.scorecards import REFERENCE, TRACKS, UNDECLARED, Anchors, LearnerRecord, Scorecard

OVERALL = "overall"
_BUDGETS = ("needs", "training_steps", "training_seeds", "episodes")
_REWARDS = ("expected_reward", "naive_reward", "reference_reward")
COLUMNS = {
    "scores": ["learner", "track", "task", "score", "low", "high"],
    "summary": ["learner", "track", "rank", "score", "low", "high", "tied_with", *_BUDGETS, "failed", "cannot_play"],
    "pairs": ["track", "learner", "other", "difference", "low", "high", "tied"],
    "episode_scores": ["learner", "task", "seed", "training_seed", "score", *_REWARDS],
}
CURVE_COLUMNS = ["learner", "env", "training_seed", "steps", "mean_reward"]


def score_terms(rewards: Array, naive: Array, reference: Array) -> Array:
    """Returns a term for each reward. Their mean is the score, and their spread is the ratio's, by the delta method.

    In a single world the naive policy may be all but optimal, so no episode is divided by its own gap.
    """
    gains, gaps = rewards - naive, reference - naive
    score = gains.mean() / gaps.mean()
    return floats(score + (gains - score * gaps) / gaps.mean())


class Row(Standing):
    """One learner on all the tasks. Its estimate is NaN on a task that it failed or could not play.

    In the overall score, the naive policy stands in where the learner cannot play. A failure leaves no overall score,
    or crashing would pay better than a score below 0. Tasks may share worlds, so they are averaged episode by episode.
    """

    def __init__(self, name: str, learner: LearnerRecord, anchors: Mapping[str, Anchors]) -> None:
        self.learner, attempts = learner, learner.attempts
        self.failed_tasks = [task for task, attempt in attempts.items() if attempt.failure]
        self.refused_tasks = [task for task, attempt in attempts.items() if attempt.refusal]
        self.training_steps = sorted({attempt.training_steps for attempt in attempts.values()} - {0})
        terms = {}
        for task, anchor in anchors.items():
            rewards = np.array(attempts[task].rewards or [[None] * len(anchor.naive)], dtype=float)
            terms[task] = score_terms(rewards, floats(anchor.naive), floats(anchor.reference))
        overall = np.asarray(sum(terms[task] for task in terms if task not in self.refused_tasks)) / len(terms)
        self.estimates = {task: statistics.estimate(own) for task, own in (terms | {OVERALL: overall}).items()}
        trainings = len(overall) if self.training_steps or len(overall) > 1 else 0
        super().__init__(name, learner.track, overall, bool(self.failed_tasks), trainings)


class Board:
    """The learners of a scorecard, by track. `newcomers` are those that are set beside a leaderboard."""

    def __init__(self, card: Scorecard, remarks: Sequence[str] = (), newcomers: Sequence[str] = ()) -> None:
        self.card, self.remarks, self.newcomers = card, remarks, newcomers
        self.suite = suite_named(card.suite)
        rows = [Row(name, learner, card.anchors) for name, learner in card.learners.items()]
        by_track = {track: [row for row in rows if row.track == track] for track in TRACKS}
        self.tracks = {track: Ranking(own) for track, own in by_track.items() if own}
        self.rows = [row for ranking in self.tracks.values() for row in ranking.standings]

    @property
    def title(self) -> str:
        worlds = "" if self.card.fresh_seed is None else f", on fresh worlds of seed {self.card.fresh_seed}"
        return f"Suite {self.card.suite}, version {self.card.suite_version}{worlds}"

    @property
    def failures(self) -> list[str]:
        return [
            f"{row.name} failed on {task}: {row.learner.attempts[task].failure}"
            for row in self.rows
            for task in row.failed_tasks
        ]

    @property
    def notes(self) -> list[str]:
        return [*self.remarks, *seed_warnings(self.rows, self.suite.episodes), *self._on_ranks()]

    def _on_ranks(self) -> Iterator[str]:
        for row in self.rows:
            if row.refused_tasks:
                reason = row.learner.attempts[row.refused_tasks[0]].refusal
                yield f"{row.name} cannot play {', '.join(row.refused_tasks)}, which count as 0 overall: {reason}."
            if not row.learner.repeats:
                yield (
                    f"Warning: {row.name} played an episode again in another way, so it may learn from the episodes "
                    "that are scored, and does not count as untrained. Keep what it learns in the instance, and draw "
                    "only from the rng that reset is handed."
                )
        if names := ", ".join(row.name for row in self.rows if row.track == UNDECLARED and row.learner.repeats):
            yield (
                f"It is not declared whether {names} learned anything beforehand. To enter the track untrained, give a "
                "learner the attribute training_steps = 0. For the track trained, set it to the steps that it took."
            )
        if any(len(ranking.competitors) > 2 for ranking in self.tracks.values()):
            yield "Which differences are certain allows for all the comparisons within the track, by Holm's method."

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Returns the rows of each table, by the name of its file."""
        return {
            "scores": [
                {"learner": row.name, "track": row.track, "task": task} | _spread("score", estimate)
                for row in self.rows
                for task, estimate in row.estimates.items()
            ],
            "summary": [_summary(row) for row in self.rows],
            "pairs": [
                {"track": track, "learner": pair.better.name, "other": pair.worse.name, "tied": pair.tied}
                | _spread("difference", pair.difference)
                for track, ranking in self.tracks.items()
                for pair in ranking.pairs
                if track != REFERENCE
            ],
            "episode_scores": [
                episode for row in self.rows for task in self.card.anchors for episode in self.episodes(row, task)
            ],
        }

    def curves(self) -> Iterator[tuple[Any, ...]]:
        """Yields each point of each learning curve, with the `CURVE_COLUMNS`."""
        for row in self.rows:
            for curve in row.learner.curves:
                for point in zip(curve.steps, curve.rewards, strict=True):
                    yield row.name, curve.env, curve.training_seed, *point

    def episodes(self, row: Row, task: str) -> Iterator[dict[str, Any]]:
        """Yields each episode's score: 1 less its shortfall in units of the mean gap, so their mean is the task's."""
        anchors, attempt = self.card.anchors[task], row.learner.attempts[task]
        gap = float(np.mean(anchors.reference) - np.mean(anchors.naive))
        for training_seed, rewards in zip(
            attempt.training_seeds, np.array(attempt.rewards, float).tolist(), strict=True
        ):
            worlds = zip(self.card.seeds, rewards, anchors.naive, anchors.reference, strict=True)
            for seed, reward, naive, reference in worlds:
                yield {
                    "learner": row.name,
                    "task": task,
                    "seed": seed,
                    "training_seed": training_seed,
                    "score": 1 - (reference - reward) / gap,
                    "expected_reward": reward,
                    "naive_reward": naive,
                    "reference_reward": reference,
                }


def _spread(name: str, estimate: statistics.Estimate) -> dict[str, float]:
    return {name if key == "value" else key: value for key, value in asdict(estimate).items()}


def _summary(row: Row) -> dict[str, Any]:
    return {
        "learner": row.name,
        "track": row.track,
        "rank": row.rank,
        **_spread("score", row.estimates[OVERALL]),
        "tied_with": ", ".join(row.tied_with),
        "needs": "+".join(row.learner.needs),
        "training_steps": max(row.training_steps, default=0),
        "training_seeds": row.training_seeds,
        "episodes": row.scores.shape[1],
        "failed": ", ".join(row.failed_tasks),
        "cannot_play": ", ".join(row.refused_tasks),
    }
