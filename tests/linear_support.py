"""Tables, rules and behaviours for the tests of Linear-v0."""

import numpy as np
import pandas as pd
from support import make

RESPONSES = {
    "rational": [{"type": "rational"}],
    "noisy": [{"type": "noisy", "sigma": 0.3}],
    "shift": [{"type": "shift", "epsilon": 0.5}],
    "all": [
        {"type": "rational", "share": 0.3},
        {"type": "noisy", "sigma": 0.3, "share": 0.3},
        {"type": "shift", "epsilon": 0.5, "share": 0.3},
        {"type": "non_strategic", "share": 0.1},
    ],
}
RULES = np.array(
    [[0.8, 0.3, 0.5, 0.1, -0.5], [-0.3, 0.9, 0.2, 0.4, -0.1], [0, 0, 1, 0.2, 0], [0.8, 0.3, 0.5, 0.1, -0.4]]
)


def frame():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=400)
    values = rng.normal(labels[:, None] * [1, 0.5, 0.8, 0], 1) * [1000, 3, 0.01, 1] + [5000, 40, 0, 0]
    return pd.DataFrame(values, columns=["income", "age", "ratio", "noise"]).assign(repaid=labels)


def started(**keywords):
    env = make("Linear-v0", **keywords)
    env.reset(seed=0)
    return env


SELECTIVE = {"objective": "profit", "labels": "accepted"}


def people():
    """With two regions and whole weights, of which some are 0."""
    rng = np.random.default_rng(1)
    return frame().assign(region=rng.choice(["south", "north"], 400, p=[0.7, 0.3]), people=rng.integers(4, size=400))


def played(rules=RULES, **keywords):
    """Each round's observation, reward and info."""
    env = started(**keywords)
    return [(observation, reward, info) for observation, reward, *_, info in map(env.step, rules)]


COVARIANCE = [[1, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 1]]
GAUSSIAN = {"covariance": COVARIANCE, "weights": [0.6, 0.6, 0.3], "intercept": -0.5, "noise": 0.5}
TWO_GROUPS = [
    {
        "name": "a",
        "share": 0.7,
        "cost": {"reach": [1, 3, 0]},
        "responses": [{"type": "rational", "share": 0.8}, {"type": "non_strategic", "share": 0.2}],
    },
    {"name": "b", "share": 0.3, "cost": {"reach": [0.5, 0.5, 0]}},
]
