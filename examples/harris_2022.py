"""Harris, Ngo, Stapleton, Heidari and Wu, "Strategic Instrumental Variable Regression" (ICML 2022).

Least squares takes a feature that only predicts the outcome for one that causes it. The deployed rules move the
features and touch the outcome in no other way, so they are instruments, and two-stage least squares finds the causes.

    python examples/harris_2022.py
"""

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

import strat_env

# The outcome is 1 with a chance near ½ here, where the chance rises by SLOPE for each unit of the label's index.
NOISE = 3.0
WEIGHTS, EFFECTS = np.array([0.3, 0.636]), np.array([0.0, 0.5])
COVARIANCE = np.array([[1.0, 0.5], [0.5, 1.0]])
SLOPE = 1 / np.sqrt(2 * np.pi * (NOISE**2 + WEIGHTS @ COVARIANCE @ WEIGHTS))
rng = np.random.default_rng(0)


def regression(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Returns the slopes of a least-squares fit with an intercept."""
    return np.linalg.lstsq(inputs - inputs.mean(axis=0), outputs - outputs.mean(axis=0))[0]


def estimates(env: gym.Env, rounds: int, intercept: float) -> tuple[np.ndarray, np.ndarray]:
    """Deploys random rules, and returns the slopes of the outcome by least squares and by two-stage least squares."""
    first = env.reset(seed=0)[0]
    rules = np.column_stack([rng.uniform(-1, 1, (rounds, first["features"].shape[1])), np.full(rounds, intercept)])
    samples = [env.step(env.unwrapped.action_for(rule))[0] for rule in rules]
    features, labels = (np.array([sample[key] for sample in samples], float) for key in ("features", "labels"))
    # With each round's rule as the instrument, the first stage's fit is that round's mean report.
    two_stage = regression(features.mean(axis=1), labels.mean(axis=1))
    return regression(features.reshape(labels.size, -1), labels.ravel()), two_stage


# Admissions: a test score (x0) has no effect and a grade (x1) has one of 0.5. Both are confounded with the outcome.
admissions = {"covariance": COVARIANCE, "weights": WEIGHTS, "intercept": 0.0, "noise": NOISE}
settings = {"observation": "sample", "horizon": 400, "sample_size": 5000}
env = gym.make("StratEnv/Linear-v0", gaussian=admissions, effects=EFFECTS, responses=[strat_env.Shift(1.0)], **settings)
least_squares, two_stage = (slopes / SLOPE for slopes in estimates(env, 400, 0.0))
print(f"The grade's effect of 0.5 by least squares: expected 0.636, ours {least_squares[1]:.3f}")
print(f"The same with the rules as instruments: expected 0.501, ours {two_stage[1]:.3f}")

# The like in a hidden world of Causal-v0. The slopes of a chance are the effects only up to a factor.
env = gym.make("StratEnv/Causal-v0", **settings)
slopes = dict(zip(["least squares", "rules as instruments"], estimates(env, 400, -1.0), strict=True))
problem = env.unwrapped.problem
movable = problem.mobility.mutable > 0  # an instrument says nothing of a feature that it cannot move
figure, axes = plt.subplots(layout="constrained")
truth = problem.effects[movable] / np.linalg.norm(problem.effects[movable])
axes.bar(np.arange(movable.sum()) - 0.27, truth, 0.27, color="black", label="true effects")
for place, (name, found) in enumerate(slopes.items()):
    direction = found[movable] / np.linalg.norm(found[movable])
    print(f"Causal-v0, cosine between the true effects and {name}: ours {direction @ truth:.3f}")
    axes.bar(np.arange(movable.sum()) + 0.27 * place, direction, 0.27, label=name)
axes.set_xticks(np.arange(movable.sum()), np.array(problem.columns)[movable])
axes.set(xlabel="Feature", ylabel="Slope, scaled to a length of 1", title="Causes in a world of Causal-v0")
axes.legend()
figure.savefig("harris_2022.png")
