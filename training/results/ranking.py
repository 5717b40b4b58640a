"""The one ranking: an order by mean score and, apart from it, the differences that are not certain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Generic, TypeVar

from strat_env.arrays import Array
from strat_env.training.results import statistics
from strat_env.training.store.scorecards import REFERENCE


@dataclass(eq=False)
class Standing:
    """One learner in a ranking, which fills in the last two attributes.

    Attributes:
        scores: What the ranking goes by, of shape (training seeds, episodes). Higher is better.
        failed: Whether an episode failed. The learner then has no rank, since its episodes are not the others'.
        training_seeds: The number of its policies, or 0 if it was not trained.
        rank: Its place among the competitors. Only equal means share one, and a reference line has none.
        tied_with: The competitors whose difference from it is not certain.
    """

    name: str
    track: str
    scores: Array
    failed: bool
    training_seeds: int
    rank: int | None = field(default=None, init=False)
    tied_with: list[str] = field(default_factory=list, init=False)


AnyStanding = TypeVar("AnyStanding", bound=Standing)


@dataclass(frozen=True)
class Pair(Generic[AnyStanding]):
    """Two learners, the one with the higher mean first. `tied` allows for the number of pairs in the ranking."""

    better: AnyStanding
    worse: AnyStanding
    tied: bool

    @property
    def difference(self) -> statistics.Estimate:
        return statistics.paired_difference(self.better.scores, self.worse.scores)


class Ranking(Generic[AnyStanding]):
    """Learners that met the same episodes, from the highest mean down. Those with a failure come last."""

    def __init__(self, standings: Sequence[AnyStanding]) -> None:
        self.finished = sorted(
            (entry for entry in standings if not entry.failed), key=lambda entry: -entry.scores.mean()
        )
        self.standings = [*self.finished, *(entry for entry in standings if entry.failed)]
        self.competitors = [entry for entry in self.finished if entry.track != REFERENCE]
        for entry in self.competitors:
            least_lead = entry.scores.mean() + statistics.EQUAL_WITHIN
            entry.rank = 1 + sum(bool(other.scores.mean() > least_lead) for other in self.competitors)
        pairs = list(combinations(self.finished, 2))
        ties = statistics.ties([(better.scores, worse.scores) for better, worse in pairs])
        self.pairs = [Pair(*pair, tied) for pair, tied in zip(pairs, ties, strict=True)]
        for pair in self.pairs:
            if pair.tied and pair.better.rank and pair.worse.rank:
                pair.better.tied_with.append(pair.worse.name)
                pair.worse.tied_with.append(pair.better.name)

    def uncertain_ranks(self, standing: Standing) -> list[int]:
        """Returns the ranks of those whose difference from this learner is not certain."""
        return sorted({other.rank or 0 for other in self.competitors if other.name in standing.tied_with})

    def verdict_on(self, track: str) -> str:
        """Returns a sentence on who leads in a track, or nothing if the track has no competitor."""
        in_track = [entry for entry in self.competitors if entry.track == track]
        if len(in_track) < 2:
            return f"{in_track[0].name} is the only one." if in_track else ""
        leader = in_track[0]
        rivals = ", ".join(entry.name for entry in in_track if entry.name in leader.tied_with)
        return f"{leader.name} leads, but its lead over {rivals} is not certain." if rivals else f"{leader.name} wins."


def seed_warnings(standings: Sequence[Standing], fewest_episodes: int = statistics.FEW_EPISODES) -> Iterator[str]:
    """Yields a warning for each way in which these learners have too few seeds for their intervals."""
    episodes = standings[0].scores.shape[1]
    skewed = [entry.name for entry in standings if entry.rank and statistics.is_too_skewed(entry.scores)]
    if episodes < fewest_episodes:
        yield (
            f"Warning: too few seeds ({episodes}) for reliable intervals, which can miss a failure that is rare: "
            f"use at least {fewest_episodes} (--seeds)."
        )
    elif skewed:
        yield (
            f"Warning: too few seeds ({episodes}) for {', '.join(skewed)}: a few episodes decide the mean, "
            "so its interval may be too narrow. Use more (--seeds)."
        )
    trained = [entry for entry in standings if entry.training_seeds]
    for count in range(1, statistics.FEW_TRAINING_SEEDS):
        names = ", ".join(entry.name for entry in trained if len(entry.scores) == count)
        meaning = "is of this one policy, not of the algorithm" if count == 1 else "is wide"
        if names:
            yield (
                f"Warning: too few training seeds ({count}) for {names}, so the interval {meaning}: use at least "
                f"{statistics.FEW_TRAINING_SEEDS} (--training-seeds, or as many policies of your own under one name)."
            )
