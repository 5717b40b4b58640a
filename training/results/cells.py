"""The results of one cell of a comparison: its ranking by what the environment rewards, and what to say of it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from strat_env.training.plan.plan import Cell
from strat_env.training.results import statistics
from strat_env.training.results.ranking import Pair, Ranking, Standing, seed_warnings
from strat_env.training.results.scoring import EARNED, EXPECTED, SCORES, SHORTFALL
from strat_env.training.results.statistics import Estimate
from strat_env.training.results.tally import Tally
from strat_env.training.store.scorecards import TRACKS, TRAINED

_WARNINGS_SHOWN, _SEEDS_SHOWN = 3, 3


class CellStanding(Standing):
    """A learner in a cell. If an episode failed, its `estimates` are NaN."""

    def __init__(self, tally: Tally) -> None:
        trainings = sum(seed is not None for seed in tally.training_seeds) or int(tally.entry.track == TRAINED)
        super().__init__(tally.entry.name, tally.entry.track, tally.scores[EARNED], bool(tally.failures), trainings)
        self.tally = tally
        self.estimates = {key: statistics.estimate(tally.scores[key]) for key in (*SCORES, EARNED)}
        self.needs = "+".join(tally.entry.needs)
        self.oracle_queries = float(np.nan_to_num(tally.scores["oracle_queries"]).mean())


def pair_estimates(pair: Pair[CellStanding]) -> dict[str, Estimate]:
    """Returns the better learner's score less the other's, and how often it is better, by the columns of pairs.csv."""
    better, worse = pair.better.tally, pair.worse.tally
    estimates = {
        "reward_difference": pair.difference,
        "reward_improvement": statistics.probability_of_improvement(-pair.better.scores, -pair.worse.scores),
    }
    if better.has("mean_risk") and worse.has("mean_risk"):
        risks = better.scores["mean_risk"], worse.scores["mean_risk"]
        estimates["difference"] = statistics.paired_difference(*risks)
        estimates["improvement"] = statistics.probability_of_improvement(*risks)
    return estimates


class CellRanking(Ranking[CellStanding]):
    """All the learners of a cell. `reference` is the tally of the cell's reference, if it has one."""

    def __init__(self, cell: Cell, tallies: Sequence[Tally], reference: Tally | None) -> None:
        super().__init__([CellStanding(tally) for tally in tallies])
        self.cell, self.task, self.reference = cell, cell.environment, reference
        self.seeds = tallies[0].seeds

    @property
    def scored_against(self) -> Tally | None:
        """The reference, if it finished every episode."""
        return self.reference if self.reference and not self.reference.failures else None

    def all_have(self, key: str) -> bool:
        return all(not np.isnan(standing.tally.scores[key]).any() for standing in self.finished)

    def _agree(self, first: str, second: str, factor: int = 1) -> bool:
        tables = [standing.tally.scores for standing in self.finished]
        return all(np.allclose(scores[first], factor * scores[second], rtol=0, atol=1e-6) for scores in tables)

    @property
    def rewards_low_risk(self) -> bool:
        """Tells whether the reward is minus the risk, and so needs no showing."""
        return self._agree(EARNED, "mean_risk", -1)

    @property
    def shortfall_is_regret(self) -> bool:
        return self._agree(SHORTFALL, "mean_regret")

    @property
    def bound(self) -> float:
        """A proved limit on any policy's mean reward over these episodes, or NaN if none is known."""
        return float(self.reference.scores["bound"].mean()) if self.reference else np.nan

    @property
    def verdict(self) -> str:
        """A sentence for each track, since the learners did not start with the same knowledge."""
        if not self.competitors:
            return "No competitor finished."
        if len(self.seeds) == 1:
            return f"{self.competitors[0].name} earned the most, but one episode cannot tell who wins."
        verdicts = {track: self.verdict_on(track) for track in TRACKS}
        return " ".join(f"{track.capitalize()}: {verdict}" for track, verdict in verdicts.items() if verdict)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know. A warning starts with that word."""
        return [*self._on_scoring(), *self.task.notes(), *self._on_learners(), *self._warnings()]

    def _on_scoring(self) -> Iterator[str]:
        finished, reference = self.finished, self.reference
        is_risk = finished and self.rewards_low_risk
        figure, factor, beyond = ("risk", -1, "below") if is_risk else ("reward", 1, "above")
        if any(standing.tally.has("mean_regret") for standing in finished):
            yield f"Regret is against {self.task.regret_against}."
        if not self.all_have(EXPECTED):
            yield "The environment's reward has no known exact mean, so ranks go by the reward as paid."
        elif not self.rewards_low_risk:
            yield "Ranks go by the exact mean reward."
        if any(standing.tally.ended_early for standing in finished):
            yield "Some episodes ended early. In ranks and shortfalls, the rounds that were not played earn 0."
        if reference and reference.failures:
            yield f"Warning: there is no {reference.entry.name} to score against: {reference.failures[0]['error']}"
        elif reference:
            earned = f"{reference.entry.name} has a mean {figure} of {factor * reference.scores[EARNED].mean():.4f}"
            yield f"{earned}." if self.shortfall_is_regret else f"{earned}. The shortfall is against that."
        if not np.isnan(self.bound):
            yield f"It is proved that no policy has a mean {figure} {beyond} {factor * self.bound:.4f}."
        if len(self.pairs) > 1:
            yield f"Which differences are certain allows for all {len(self.pairs)} comparisons, by Holm's method."

    def _on_learners(self) -> Iterator[str]:
        if trained := [standing.name for standing in self.standings if standing.tally.training_steps]:
            yield f"Trained beforehand: {', '.join(trained)}. Training on a world is knowledge of it."
        by_reason: dict[str, list[str]] = {}
        for refusal in self.cell.left_out:
            by_reason.setdefault(refusal.reason.replace(f"{refusal.name} fits", "it fits"), []).append(refusal.name)
        yield from (f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items())

    def _warnings(self) -> Iterator[str]:
        fewest = statistics.FEW_DRAWN_WORLDS if self.task.draws_worlds else statistics.FEW_EPISODES
        yield from seed_warnings(self.standings, fewest)
        for standing in self.standings:
            for warning in sorted(standing.tally.warnings)[:_WARNINGS_SHOWN]:
                yield f"Warning from {standing.name}: {warning}"

    @property
    def failures(self) -> list[str]:
        """A line for each learner that had any."""
        lines = []
        for standing in self.standings:
            if failed := standing.tally.failures:
                seeds = [str(failure["seed"]) for failure in failed]
                shown = ", ".join(seeds if len(seeds) <= _SEEDS_SHOWN else [*seeds[:_SEEDS_SHOWN], "…"])
                where = f"{len(failed)} episodes of {self.cell.title} (seed {shown})"
                lines.append(f"{standing.name} failed in {where}: {failed[0]['error']}")
        return lines
