"""Perdomo, Zrnic, Mendler-Dünner and Hardt, "Performative Prediction" (ICML 2020).

Applicants shift three features against the weights of a logistic model of default, by ε times those weights.
Retraining converges while ε is small, and stops converging when it is large.

    python examples/perdomo_2020.py cs-training.csv

The file is Kaggle's GiveMeSomeCredit, which its terms keep us from shipping.
"""

import sys

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import strat_env
from strat_env.agents import make_learner, run_episode

if len(sys.argv) != 2:
    sys.exit(__doc__)

# The paper standardises the complete rows, and then keeps all defaulters and the first 10,000 others.
complete = pd.read_csv(sys.argv[1], index_col=0).dropna()
defaulted = complete.pop("SeriousDlqin2yrs") == 1
rows = defaulted | ((~defaulted).cumsum() <= 10_000)
features = ((complete - complete.mean()) / complete.std(ddof=0))[rows]
mutable = [0, 5, 7]


def play(epsilon: float, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rule and the accuracy of each round of retraining. Label 1 repays, so agents shift along w."""
    # The environment standardises the kept rows again. These factors undo that in the shift.
    factors = np.isin(np.arange(features.shape[1]), mutable) / features.var(ddof=0).to_numpy()

    def shift(features: np.ndarray, labels: np.ndarray, rule: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return features + epsilon * factors * rule[:-1]

    problem = strat_env.LinearProblem(features, ~defaulted[rows], responses=[shift])
    settings = {"objective": "logistic", "observation": "sample", "sample_size": None, "horizon": rounds}
    steps = run_episode(
        gym.make("StratEnv/Linear-v0", problem=problem, **settings), make_learner("rrm", "Linear-v0"), 0
    ).steps
    rules = np.column_stack([*(steps[f"weight.{name}"] for name in features), steps["intercept"]])
    return rules, 1 - steps["risk"]


print(f"Rows: published 18357, ours {len(features)}")
print(f"Accuracy before any shift: published 0.7207, ours {play(0, 1)[1][0]:.4f}")
figure, axes = plt.subplots(layout="constrained")
for epsilon, published in {
    0.01: "converges",
    1: "converges",
    100: "does not converge",
    1000: "does not converge",
}.items():
    changes = np.linalg.norm(np.diff(play(epsilon, 25)[0], axis=0), axis=1)
    ours = "converges" if changes[-1] < 1e-4 else "does not converge"
    print(f"ε = {epsilon}: published {published}, ours {ours} (the last change is {changes[-1]:.1e})")
    axes.semilogy(np.arange(1, 25), np.maximum(changes, 1e-9), marker=".", label=f"ε = {epsilon}")
axes.set(xlabel="Round", ylabel="Change of the rule", title="Retraining under the shift")
axes.legend()
figure.savefig("perdomo_2020.png")
