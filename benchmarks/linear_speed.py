"""The cost of Linear-v0, beside whynot's Credit-v0 and on its table.

whynot needs Python 3.12 and is not a dependency: pip install whynot==0.13.0
"""

import time
from typing import Any

import gymnasium as gym
import numpy as np
import whynot.gym
from timing import Work, best_times, peak_bytes, print_ratios, stepping
from whynot.simulators.credit.dataloader import CreditData

import strat_env  # noqa: F401 (registers the environments)

STEPS, MUTABLE = 200, [0, 5, 7]


def theirs() -> Work:
    env = whynot.gym.make("Credit-v0")
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS, *env.action_space.shape))
    env.reset()
    return lambda: [env.step(action) is None for action in actions]


def ours(copies: int = 1, **keywords: Any) -> Any:
    rng = np.random.default_rng(0)
    features = np.tile(CreditData.features, (copies, 1))
    features += rng.normal(0, 1e-3, features.shape)  # its last column is constant, and ours must do the work
    labels = np.tile(CreditData.labels, copies)
    return gym.make("StratEnv/Linear-v0", features=features, labels=labels, mutable=MUTABLE, **keywords)


def main() -> None:
    envs = {
        "rational": ours(),
        "shift": ours(responses=[{"type": "shift", "epsilon": 1}]),
        'shift, observation="sample"': ours(responses=[{"type": "shift", "epsilon": 1}], observation="sample"),
        "noisy": ours(responses=[{"type": "noisy", "sigma": 0.3}]),
        "rational, ten times the rows": ours(10),
    }
    times = best_times({"whynot": theirs()} | {name: stepping(env, STEPS) for name, env in envs.items()}, 20)
    print_ratios(f"A step on {CreditData.features.shape} cells, in steps of whynot's Credit-v0", times, "whynot")
    memory = {copies: float(peak_bytes(lambda copies=copies: stepping(ours(copies), 5)())) for copies in (1, 10)}
    print_ratios("Peak memory by copies of the table", memory, 1)

    lagged, durations = ours(adaptation_rate=0.25, horizon=1000), []
    lagged.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-1, 1, (1000, *lagged.action_space.shape)):
        start = time.perf_counter()
        lagged.step(action)
        durations.append(time.perf_counter() - start)
    by_round = {"rounds 101 to 200": np.median(durations[100:200]), "rounds 901 to 1,000": np.median(durations[900:])}
    print_ratios("A step under lag", by_round | {"without lag": times["rational"] / STEPS}, "without lag")


if __name__ == "__main__":
    main()
