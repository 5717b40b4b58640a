"""Fits once, as if nobody would respond, and keeps that decision."""

from dataclasses import dataclass

from strat_env import checks
from strat_env.agents.histograms import TIE, best_edge
from strat_env.agents.starts import LinearLearner, StartsFromLabels
from strat_env.arrays import Array


class Naive(StartsFromLabels):
    """Holds the best bin edge of the first labelled sample."""

    name = "naive"

    @dataclass(frozen=True)
    class Settings:
        """Error rates that are closer than `tie` count as equal."""

        tie: float = TIE

        def __post_init__(self) -> None:
            checks.number("tie", self.tie, at_least=0)

    def _start(self, observation: Array) -> float:
        return best_edge(observation, self._rules, tie=self.settings.tie)


class LinearNaive(LinearLearner):
    """Holds a regularised logistic regression on the first labelled sample."""

    name = "naive"
