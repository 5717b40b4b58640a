"""Goes once through an entry's parts, and keeps only what the summary and the report need."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from strat_env.agents.tasks import Task
from strat_env.arrays import Array
from strat_env.training.plan.lineup import Entry, training_seed_of
from strat_env.training.results.scoring import EARNED, Scored, mean_where_known
from strat_env.training.results.statistics import student_half_width
from strat_env.training.store.parts import Part

PATHS_SHOWN, _CURVE_POINTS = 20, 200
SHORTFALL_SO_FAR = "shortfall_so_far"


def group_keys(keys: Iterable[str], groups: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The figure and the group of each key such as `burden/<group>`."""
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
        """Of shape (training seeds, episodes, rounds)."""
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


@dataclass
class Tally:
    """Scores have shape (training seeds, episodes), and are NaN where an episode failed.

    paths: by key of a decision, its values in the first episodes.
    first: the first part, for its histograms and findings."""

    entry: Entry
    task: Task
    seeds: Sequence[int]
    failures: list[dict[str, Any]] = field(default_factory=list)
    warnings: set[str] = field(default_factory=set)
    training_steps: int = 0
    ended_early: bool = False
    paths: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    first: Part | None = None

    def __post_init__(self) -> None:
        shape = len(self.entry.entrants), len(self.seeds)
        self.training_seeds = [training_seed_of(entrant) for entrant in self.entry.entrants]
        self.rounds = np.unique(np.linspace(0, self.task.horizon - 1, _CURVE_POINTS).astype(int))
        self._position = {seed: at for at, seed in enumerate(self.seeds)}
        self.scores: dict[str, Array] = defaultdict(lambda: np.full(shape, np.nan))
        self._curves: dict[str, _Curve] = defaultdict(_Curve)

    def add(self, scored: Sequence[Scored]) -> None:
        """The same episodes, once for each training seed."""
        for row, one in enumerate(scored):
            self.failures += [failure | {"training_seed": self.training_seeds[row]} for failure in one.part.failures]
            self.warnings |= set(one.part.warnings)
            self.training_steps = max(self.training_steps, one.part.training_steps)
            if one.seeds:
                self._add_episodes(row, one)
        if not self.failures:
            curves = [self._by_round(one) for one in scored]
            for key in set.intersection(*map(set, curves)):
                self._curves[key].add(np.array([one[key][:, self.rounds] for one in curves]))

    def _add_episodes(self, row: int, scored: Scored) -> None:
        by_group = [f"{figure}/{group}" for figure, group in group_keys(scored.keys, self.task.groups)]
        found = scored.scores | {key: mean_where_known(scored.column(key)) for key in by_group}
        found |= {key: values[:, -1] for key, values in scored.score_gains(self.task.sign).items()}
        for key, values in (found | {"bound": scored.finding("bound")}).items():
            self.scores[key][row, [self._position[seed] for seed in scored.seeds]] = values
        self.first = self.first or scored.part
        self.ended_early |= not scored.played.all()
        for key in set(self.task.decision_keys) & set(scored.keys):
            self.paths[key] += list(scored.column(key)[: max(0, PATHS_SHOWN - len(self.paths[key])), self.rounds])

    def _by_round(self, scored: Scored) -> dict[str, Array]:
        found = {key: scored.column(key) for key in ("risk", "regret")}
        return (
            found
            | {EARNED: scored.earned, SHORTFALL_SO_FAR: scored.shortfall.cumsum(axis=1)}
            | scored.score_gains(self.task.sign)
        )

    def has(self, key: str) -> bool:
        """Whether a score or a curve has any value."""
        return not np.isnan(self.curve(key)[0] if key in self._curves else self.scores[key]).all()

    def curve(self, key: str) -> tuple[Array, Array]:
        """The mean at `rounds`, and the half-width of its interval."""
        return self._curves[key].with_half_width()

    def finished_episodes(self) -> Iterator[tuple[int, int]]:
        """Row and column of each."""
        for row, column in np.argwhere(~np.isnan(self.scores[EARNED])):
            yield int(row), int(column)
