"""Brown, Hod and Kalemaj, "Performative Prediction in a Stateful World" (AISTATS 2022).

The world is that of Perdomo et al., but each round only a part of the applicants answers the newest rule.
Retraining converges more slowly, to the same rule.

    python examples/brown_2022.py cs-training.csv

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

complete = pd.read_csv(sys.argv[1], index_col=0).dropna()
defaulted = complete.pop("SeriousDlqin2yrs") == 1
rows = defaulted | ((~defaulted).cumsum() <= 10_000)
features = complete[rows]
# The counts of late payments hold the codes 96 and 98, which the paper takes for numbers.
table = strat_env.LinearProblem(features, ~defaulted[rows], mutable=[0, 5, 7], real=[96, 98])
problem = table.with_behaviour(responses=[strat_env.Shift(1.0)])
ROUNDS = 25


def retrained_rules(adaptation_rate: float) -> np.ndarray:
    """Returns the rule of each round. Under lag the environment draws which rule each row last answered."""
    settings = {"objective": "logistic", "observation": "sample", "sample_size": None, "horizon": ROUNDS}
    env = gym.make("StratEnv/Linear-v0", problem=problem, adaptation_rate=adaptation_rate, **settings)
    steps = run_episode(env, make_learner("rrm", "Linear-v0"), seed=0).steps
    return np.column_stack([*(steps[f"weight.{name}"] for name in features), steps["intercept"]])


at_once, with_decay = retrained_rules(1.0), retrained_rules(0.7)
figure, axes = plt.subplots(layout="constrained")
rounds_needed = []
for name, rules in {"all answer at once": at_once, "70% answer each round": with_decay}.items():
    distances = np.linalg.norm(rules - at_once[-1], axis=1)
    rounds_needed.append(1 + np.flatnonzero(distances > 1e-3).max() + 1)
    axes.semilogy(np.arange(1, ROUNDS + 1), np.maximum(distances, 1e-9), marker=".", label=name)
print("Rounds to come within 0.001: published more with decay, ours {1} against {0}".format(*rounds_needed))
print(f"Distance between the two limits: published 0, ours {np.linalg.norm(with_decay[-1] - at_once[-1]):.4f}")
axes.set(xlabel="Round", ylabel="Distance from the stable rule", title="Retraining with and without a state")
axes.legend()
figure.savefig("brown_2022.png")
