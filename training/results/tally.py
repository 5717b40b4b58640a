"""Goes once through an entry's parts, and keeps only what the summary and the report need."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from strat_env.agents.tasks import Task
from strat_env.arrays import Array
from strat_env.training.plan.lineup import Entry, training_seed_of
from strat_env.training.results.scoring import EARNED, SHORTFALL, Scored, mean_where_known
from strat_env.training.results.statistics import student_half_width
from strat_env.training.store.parts import Part

PATHS_SHOWN, _CURVE_POINTS = 20, 200
SHORTFALL_SO_FAR = "shortfall_so_far"


def group_keys(keys: Iterable[str], groups: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yields the figure and the group of each key such as `burden/<group>`."""
    for key in keys:
        figure, _, group = key.partition("/")
        if group in groups:
            yield figure, group


class _Curve:
    """The mean of a figure in each round, and its interval as in `statistics`, from running sums."""

    def __init__(self) -> None:
        self._by_entrant: Any = 0.0
        self._squares: Any = 0.0
        self._count: Any = 0

    def add(self, values: Array) -> None:
        """Adds values of shape (training seeds, episodes, rounds)."""
        known = ~np.isnan(values).any(axis=0)
        values = np.where(known, values, 0)
        self._by_entrant += values.sum(axis=1)
        self._squares += np.square(values.mean(axis=0)).sum(axis=0)
        self._count += known.sum(axis=0)

    def with_half_width(self) -> tuple[Array, Array]:
        count = np.where(self._count, self._count, np.nan)
        by_entrant, at_least_two = self._by_entrant / count, np.fmax(count, 2)
        mean = by_entrant.mean(axis=0)
        variance = np.maximum(self._squares - count * mean**2, 0) / (at_least_two - 1)
        squared = student_half_width(variance, at_least_two) ** 2
        if len(by_entrant) > 1:
            squared += student_half_width(by_entrant.var(axis=0, ddof=1), len(by_entrant)) ** 2
        return mean, np.sqrt(squared)


@dataclass(frozen=True)
class Trace:
    """One episode, round by round, beside the reference.

    Decisions have the shape (rounds, keys of a decision). The reference has none unless it played.
    """

    seed: int
    decisions: Array
    earned: Array
    shortfall: Array
    reference_decisions: Array | None

    @classmethod
    def of(cls, scored: Scored, episode: int, keys: Sequence[str]) -> "Trace":
        seed, played = scored.seeds[episode], scored.played[episode]

        def decisions(of: Scored) -> Array:
            return np.column_stack([of.column(key)[of.seeds.index(seed), played] for key in keys])

        figures = scored.earned[episode, played], scored.shortfall[episode, played]
        return cls(seed, decisions(scored), *figures, decisions(scored.reference) if scored.reference else None)


@dataclass
class Tally:
    """What is kept of one entry's episodes.

    Attributes:
        scores: By name, arrays of shape (training seeds, episodes), which are NaN where an episode failed.
        paths: By key of a decision, its values in the first episodes.
        first: The first part, for its histograms and findings.
        worst: The episode with the largest shortfall, if shortfalls are known.
    """

    entry: Entry
    task: Task
    seeds: Sequence[int]
    failures: list[dict[str, Any]] = field(default_factory=list)
    warnings: set[str] = field(default_factory=set)
    training_steps: int = 0
    ended_early: bool = False
    paths: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    first: Part | None = None
    worst: Trace | None = None

    def __post_init__(self) -> None:
        shape = len(self.entry.entrants), len(self.seeds)
        self.training_seeds = [training_seed_of(entrant) for entrant in self.entry.entrants]
        self.rounds = np.unique(np.linspace(0, self.task.horizon - 1, _CURVE_POINTS).astype(int))
        self._position = {seed: at for at, seed in enumerate(self.seeds)}
        self.scores: dict[str, Array] = defaultdict(lambda: np.full(shape, np.nan))
        self._curves: dict[str, _Curve] = defaultdict(_Curve)

    def add(self, by_training_seed: Sequence[Scored]) -> None:
        """Adds the same episodes, once for each training seed."""
        for row, scored in enumerate(by_training_seed):
            part = scored.part
            self.failures += [failure | {"training_seed": self.training_seeds[row]} for failure in part.failures]
            self.warnings |= set(part.warnings)
            self.training_steps = max(self.training_steps, part.training_steps)
            if scored.seeds:
                self._add_episodes(row, scored)
        if not self.failures:
            by_round = [self._by_round(scored) for scored in by_training_seed]
            for key in set.intersection(*map(set, by_round)):
                self._curves[key].add(np.array([figures[key][:, self.rounds] for figures in by_round]))

    def _add_episodes(self, row: int, scored: Scored) -> None:
        by_group = [f"{figure}/{group}" for figure, group in group_keys(scored.keys, self.task.groups)]
        found = scored.scores | {key: mean_where_known(scored.column(key)) for key in by_group}
        found |= {key: values[:, -1] for key, values in scored.score_gains(self.task).items()}
        for key, values in (found | {"bound": scored.finding("bound")}).items():
            self.scores[key][row, [self._position[seed] for seed in scored.seeds]] = values
        self.first = self.first or scored.part
        shortfalls = np.nan_to_num(scored.scores[SHORTFALL], nan=-np.inf)
        if shortfalls.max() > (self.worst.shortfall.mean() if self.worst else -np.inf):
            self.worst = Trace.of(scored, int(shortfalls.argmax()), self.task.decision_keys)
        self.ended_early |= not scored.played.all()
        for key in set(self.task.decision_keys) & set(scored.keys):
            self.paths[key] += list(scored.column(key)[: max(0, PATHS_SHOWN - len(self.paths[key])), self.rounds])

    def _by_round(self, scored: Scored) -> dict[str, Array]:
        found = {key: scored.column(key) for key in ("risk", "regret")}
        return (
            found
            | {EARNED: scored.earned, SHORTFALL_SO_FAR: scored.shortfall.cumsum(axis=1)}
            | scored.score_gains(self.task)
        )

    def has(self, key: str) -> bool:
        """Tells whether a score or a curve has any value."""
        return not np.isnan(self.curve(key)[0] if key in self._curves else self.scores[key]).all()

    def curve(self, key: str) -> tuple[Array, Array]:
        """Returns the mean at `rounds`, and the half-width of its interval."""
        return self._curves[key].with_half_width()

    def finished_episodes(self) -> Iterator[tuple[int, int]]:
        """Yields the row and the column of each finished episode in the arrays of scores."""
        for row, column in np.argwhere(~np.isnan(self.scores[EARNED])):
            yield int(row), int(column)
