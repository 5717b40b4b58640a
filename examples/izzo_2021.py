"""Izzo, Ying and Zou, "How to Learn when Data Reacts to Your Model: Performative Gradient Descent" (ICML 2021).

One feature is N(1, 0.5²) for label 0. For label 1 it is N(−1 − 3w, 0.5²), where w is the rule's weight. The cost is the
logistic loss plus 0.005·(w² + b²). PerfGD finds its minimum, and retraining does not.

    python examples/izzo_2021.py
"""

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
from scipy import optimize, stats

import strat_env
from strat_env.agents import make_learner, run_episode


def respond(features: np.ndarray, labels: np.ndarray, rule: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turns each agent's standard normal feature into its report."""
    return np.where(labels == 1, -1 - 3 * rule[0], 1)[:, None] + 0.5 * features


normal = stats.zscore(stats.norm.ppf((np.arange(1000) + 0.5) / 1000))
problem = strat_env.LinearProblem(np.tile(normal, 2), np.repeat([0, 1], 1000), responses=[respond])
env = gym.make("StratEnv/Linear-v0", problem=problem, objective="logistic", observation="sample")


def cost(rule: np.ndarray) -> float:
    return -problem.reward(rule, "logistic") + 0.005 * rule @ rule


optimum = optimize.minimize(cost, [0.0, 0.0]).x
print(f"Optimum: expected w = -0.316, b = 0.144, ours w = {optimum[0]:.3f}, b = {optimum[1]:.3f}")
print(f"Its cost: expected 0.6172, ours {cost(optimum):.4f}")

figure, axes = plt.subplots(layout="constrained")
learners = {
    "perfgd": (make_learner("perfgd", "Linear-v0", penalty=0.01, step=0.5, radius=0.05, history=8), "finds it"),
    "rrm": (make_learner("rrm", "Linear-v0", penalty=0.01), "does not"),
    "gradient": (make_learner("gradient", "Linear-v0", penalty=0.01), "does not"),
}
for name, (learner, published) in learners.items():
    episode = run_episode(env, learner, seed=0)
    print(f"Final cost of {name}: published {published}, ours {cost(episode.recommendation):.4f}")
    rules = np.column_stack([episode.steps["weight.x0"], episode.steps["intercept"]])
    axes.semilogy(np.arange(1, len(rules) + 1), [cost(rule) for rule in rules], label=name)
axes.axhline(cost(optimum), color="black", linestyle=":", label="optimum")
axes.set(xlabel="Round", ylabel="Penalised logistic loss", title="PerfGD against retraining")
axes.legend()
figure.savefig("izzo_2021.png")
