"""Strategic empirical risk minimisation.

Levanon and Rosenfeld, "Strategic Classification Made Practical", ICML 2021. It minimises a smooth error rate on a clean
sample, with every agent's best response inside the loss. For a linear rule that response has a closed form: an agent is
accepted just if w·x + b + ‖reach ∘ w‖ ≥ 0. So no solver has to be differentiated, as it is in the paper.
"""

import numpy as np
from scipy import optimize
from scipy.special import expit

from strat_env.agents.assume_rational import LinearAssumeRational
from strat_env.agents.starts import Sample
from strat_env.arrays import Array
from strat_env.linear.rules import LinearMobility


class Serm(LinearAssumeRational):
    """Descends from the rule of `assume-rational`, once, on the first labelled sample."""

    name = "serm"

    def _start(self, observation: Sample) -> Array:
        start = super()._start(observation)
        if not self._can_learn_from(observation):  # it was given a start, and has seen no label
            return start
        assert isinstance(self._knowledge.cost, LinearMobility)
        features, labels, loss, penalty, masses = self.settings.terms(observation, self._rules.loss)
        stakes = masses * np.where(labels == 1, loss.false_reject, loss.false_accept)
        terms = features, labels, stakes / stakes.sum(), self._knowledge.cost.reaches, penalty
        return np.asarray(optimize.minimize(_strategic_risk, start, terms, "L-BFGS-B", jac=True).x)


def _strategic_risk(
    rule: Array, features: Array, labels: Array, stakes: Array, reaches: Array, penalty: float
) -> tuple[float, Array]:
    """Returns the penalised error rate after the response, with a sigmoid for the step, and its gradient."""
    weights = rule[:-1]
    gain = np.sqrt(np.sum((reaches * weights) ** 2) + 1e-12)
    accepted = expit(features @ weights + rule[-1] + gain)
    slopes = stakes * (1 - 2 * labels) * accepted * (1 - accepted)
    by_weight = slopes @ features + slopes.sum() * reaches**2 * weights / gain + penalty * weights
    return float(stakes @ np.abs(labels - accepted) + penalty / 2 * weights @ weights), np.append(
        by_weight, slopes.sum()
    )
