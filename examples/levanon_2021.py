"""Levanon and Rosenfeld, "Strategic Classification Made Practical" (ICML 2021).

On Taiwan's credit cards, a rule that ignores gaming loses much of its accuracy, and one that is trained to expect it
keeps nearly all. Their features, split and smoothing differ from ours, so it is the pattern that carries over.

    python examples/levanon_2021.py
"""

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

import strat_env
from strat_env.agents import make_learner, run_episode

FEATURES = ["LIMIT_BAL", "EDUCATION", "AGE", "PAY_0", "PAY_2", "PAY_3"]
FEATURES += ["BILL_AMT1", "BILL_AMT2", "PAY_AMT1", "PAY_AMT2", "PAY_AMT3"]
# The paper balances the labels. Weighing an error by the rarity of its label does the same to the accuracy.
DEFAULT_RATE = 0.2212
BALANCED = {"false_accept": 0.5 / DEFAULT_RATE, "false_reject": 0.5 / (1 - DEFAULT_RATE)}
table = strat_env.LinearProblem(FEATURES, dataset="credit", held_out=0.2, loss=BALANCED)


def accuracy(learner: str, reach: float) -> float:
    """Returns the balanced accuracy on the held-out rows, against rational agents with a quadratic cost."""
    problem = table.with_behaviour(cost={"reach": reach, "exponent": 2}) if reach else table.with_behaviour(mutable=[])
    env = gym.make("StratEnv/Linear-v0", problem=problem, observation="sample", sample_size=None, horizon=1)
    return 1 - run_episode(env, make_learner(learner, "Linear-v0"), seed=0).steps["risk"][0]


reaches = [0, 0.25, 0.5, 1, 2]
expecting, blind = (np.array([accuracy(learner, reach) for reach in reaches]) for learner in ("serm", "naive"))
print(f"Accuracy without gaming: published 0.738, ours {expecting[0]:.3f}")
print(f"A rule that expects gaming: published 0.730, ours {expecting[3]:.3f}")
print(f"A rule that does not: published 0.587, ours {blind[3]:.3f}")

figure, axes = plt.subplots(layout="constrained")
axes.plot(reaches, expecting, marker="o", label="serm, which expects gaming")
axes.plot(reaches, blind, marker="o", label="naive, which does not")
axes.set(xlabel="Reach, in standard deviations", ylabel="Balanced accuracy, held out", title="Expecting the response")
axes.legend()
figure.savefig("levanon_2021.png")
