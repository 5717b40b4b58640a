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

# As in the paper, these are all defaulters and the first 10,000 others, of the rows that have no empty cell.
complete = pd.read_csv(sys.argv[1], index_col=0).dropna()
defaulted = complete.pop("SeriousDlqin2yrs") == 1
rows = defaulted | ((~defaulted).cumsum() <= 10_000)
features = complete[rows]
# The counts of late payments hold the codes 96 and 98, which the paper takes for numbers.
table = strat_env.LinearProblem(features, ~defaulted[rows], mutable=[0, 5, 7], real=[96, 98])


def play(epsilon: float, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rule and the accuracy of each round of retraining. Label 1 repays, so agents shift along w."""
    problem = table.with_behaviour(responses=[strat_env.Shift(epsilon)])
    settings = {"objective": "logistic", "observation": "sample", "sample_size": None, "horizon": rounds}
    env = gym.make("StratEnv/Linear-v0", problem=problem, **settings)
    steps = run_episode(env, make_learner("rrm", "Linear-v0"), seed=0).steps
    rules = np.column_stack([*(steps[f"weight.{name}"] for name in features), steps["intercept"]])
    return rules, 1 - steps["risk"]


print(f"Rows: published 18357, ours {len(features)}")
print(f"Accuracy before any shift: published 0.7207, ours {play(0, 1)[1][0]:.4f}")
figure, axes = plt.subplots(layout="constrained")
for epsilon in (0.01, 1, 100, 1000):
    published = "converges" if epsilon <= 1 else "does not converge"
    changes = np.linalg.norm(np.diff(play(epsilon, 25)[0], axis=0), axis=1)
    ours = "converges" if changes[-1] < 1e-4 else "does not converge"
    print(f"ε = {epsilon}: published {published}, ours {ours} (the last change is {changes[-1]:.1e})")
    axes.semilogy(np.arange(1, 25), np.maximum(changes, 1e-9), marker=".", label=f"ε = {epsilon}")
axes.set(xlabel="Round", ylabel="Change of the rule", title="Retraining under the shift")
axes.legend()
figure.savefig("perdomo_2020.png")
