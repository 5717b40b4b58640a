"""Repeated risk minimisation (Perdomo et al., 2020): θ ← argmin over t of DPR(θ, t)."""

from strat_env.agents.histograms import best_edge
from strat_env.agents.naive import Naive
from strat_env.agents.starts import LinearLearner, Sample
from strat_env.arrays import Array


class Rrm(Naive):
    """Refits on the last observation, over the bin edges.

    It keeps its threshold on a tie: across the gap that rational agents leave every edge is as good as
    any other, and without that it would cycle where it must come to rest. Where the rejected show no label
    it refits on the accepted alone, and so never lowers its threshold.
    """

    name = "rrm"

    def _learn(self, observation: Array, reward: float) -> None:
        self._decision = best_edge(observation, self._rules, keep=self._decision, tie=self.settings.tie)


class LinearRrm(LinearLearner):
    """Refits its logistic regression on the last sample of reports."""

    name = "rrm"

    def _learn(self, observation: Sample, reward: float) -> None:
        if self._can_learn_from(observation):
            self._decision = self.settings.fit(observation, self._rules.loss)
