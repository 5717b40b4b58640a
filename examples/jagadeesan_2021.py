"""Jagadeesan, Mendler-Dünner and Hardt, "Alternative Microfoundations for Strategic Classification" (ICML 2021).

Among rational agents the best threshold is the naive one plus the reach. With a few who never move, retraining swings
for ever. Noise settles it, and lowers the best threshold. The paper gives formulas, which are evaluated here for a
population of our own.

    python examples/jagadeesan_2021.py
"""

import gymnasium as gym
import matplotlib.pyplot as plt
from scipy import optimize, stats

from strat_env import Noisy, NonStrategic, Population, PowerCost, Rational, Scenario, solve
from strat_env.agents import make_learner, run_episode

negatives, positives = stats.norm(0, 1 / 3), stats.norm(1, 1 / 3)
NAIVE, REACH, STAYING = 0.5, 1.0, 0.4
responses = {
    "rational": [(Rational(), 1.0)],
    "rational, and 40% who never move": [(Rational(), 1 - STAYING), (NonStrategic(), STAYING)],
    "noisy": [(Noisy(0.3), 1.0)],
}
scenarios = {
    name: Scenario(
        population=Population(negatives, positives),
        cost=PowerCost.with_reach(REACH),
        responses=mixture,
        thresholds=(-1, 3),
    )
    for name, mixture in responses.items()
}
rational, mixed, noisy = (solve(scenario) for scenario in scenarios.values())


def surplus(low: float, high: float) -> float:
    """Returns how many more agents of label 1 than of label 0 have a score between these two."""
    return (positives.cdf(high) - positives.cdf(low)) - (negatives.cdf(high) - negatives.cdf(low))


peak = optimize.brentq(lambda top: STAYING * surplus(NAIVE, top) + (1 - STAYING) * surplus(top - REACH, top), 0.5, 1.5)
print(f"Proposition 3, the best threshold: published {NAIVE + REACH:.4f}, ours {rational.optimal_threshold:.4f}")
print(f"Lemma 12, stable points of the mixture: published 0, ours {len(mixed.stable)}")
print(f"Lemma 13, the peak of retraining: published {peak:.4f}, ours {mixed.retraining_cycle[1]:.4f}")
print(f"Theorem 5, stable points under noise: published at least 1, ours {len(noisy.stable)}")
print(f"Proposition 8, the best threshold under noise: published below 1.5, ours {noisy.optimal_threshold:.4f}")

figure, axes = plt.subplots(layout="constrained")
for name, scenario in scenarios.items():
    env = gym.make("StratEnv/Mixed-v0", scenario=scenario, sample_size=None, bins=256)
    axes.plot(run_episode(env, make_learner("rrm"), seed=0).steps["threshold"], label=name)
axes.set(xlabel="Round", ylabel="Threshold", title="Retraining under three responses")
axes.legend()
figure.savefig("jagadeesan_2021.png")
