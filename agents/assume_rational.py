"""The naive fit, made stricter by what a rational agent can gain (Hardt et al., 2016)."""

from strat_env.agents.naive import Naive
from strat_env.agents.starts import LinearLearner, Sample
from strat_env.arrays import Array
from strat_env.linear.rules import LinearMobility
from strat_env.model.costs import PooledMobility


class AssumeRational(Naive):
    """Holds the naive threshold plus the reach: the optimum if everyone is rational, with the median benefit."""

    name = "assume-rational"
    needs = ("cost",)

    def _start(self, observation: Array) -> float:
        assert isinstance(self._knowledge.cost, PooledMobility)
        return float(self._rules.clip(float(self._knowledge.cost.typical.highest(super()._start(observation)))))


class LinearAssumeRational(LinearLearner):
    """Rational agents turn a rule into the same rule, moved by the reach, so this learner moves it the other way."""

    name = "assume-rational"
    needs = ("cost",)

    def _start(self, observation: Sample) -> Array:
        assert isinstance(self._knowledge.cost, LinearMobility)
        return self._knowledge.cost.stricter_by_the_reach(super()._start(observation))
