"""The cost of a step with a linear rule, beside CartPole's and beside whynot's Credit-v0 on its table.

whynot needs Python 3.12 and is not a dependency: pip install whynot==0.13.0
"""

import warnings
from typing import Any

import gymnasium as gym
import numpy as np
import whynot.gym
from timing import Work, best_times, peak_bytes, print_ratios, stepping
from whynot.simulators.credit.dataloader import CreditData

from strat_env.linear.presets import LINEAR_PRESETS

ID, STEPS, TURNS, MUTABLE = "StratEnv/Linear-v0", 25, 40, [0, 5, 7]
NOISY, SHIFT = [{"type": "noisy", "sigma": 0.3}], [{"type": "shift", "epsilon": 1}]


def theirs() -> Work:
    env = whynot.gym.make("Credit-v0")
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS, *env.action_space.shape))
    env.reset()
    return lambda: [env.step(action) is None for action in actions]


def table(copies: int = 1) -> dict[str, Any]:
    """Without its last column, which is constant: a rule here has an intercept of its own."""
    features = np.tile(CreditData.features[:, :-1], (copies, 1))
    return {"features": features, "label": np.tile(CreditData.labels, copies), "mutable": MUTABLE}


def beside_whynot() -> None:
    rng, rows = np.random.default_rng(0), len(CreditData.labels)
    variants: dict[str, dict[str, Any]] = {
        "rational (target 10)": {},
        "noisy": {"responses": NOISY},
        "shift": {"responses": SHIFT},
        'shift, observation="sample"': {"responses": SHIFT, "observation": "sample"},
        "rational, profit, labels of the accepted": {"objective": "profit", "labels": "accepted"},
        "rational, four groups and row weights": {"group": rng.integers(4, size=rows), "weight": rng.random(rows)},
        "rational, cost exponent 1.5": {"cost": {"exponent": 1.5}},
        "noisy, cost exponent 1.5": {"responses": NOISY, "cost": {"exponent": 1.5}},
    }
    works = {name: stepping(gym.make(ID, **table(), **keywords), STEPS) for name, keywords in variants.items()}
    times = best_times({"whynot": theirs()} | works, TURNS)
    title = f"Steps on {rows} rows, in the {1e6 * times['whynot'] / STEPS:.0f} µs of one of whynot's"
    print_ratios(title, {name: 1 / time for name, time in times.items()}, "whynot")


def beside_cartpole() -> None:
    """Each turn is a whole episode and its reset."""
    names = {"CartPole-v1": "CartPole-v1"} | {name: f"StratEnv/{name}" for name in LINEAR_PRESETS}
    times = best_times({name: stepping(gym.make(full), 100) for name, full in names.items()})
    print_ratios("A step, resets included, in CartPole steps (target 15 for Causal-v0)", times, "CartPole-v1")


def by_size_and_lag() -> None:
    envs = {"plain": gym.make(ID, **table()), "ten times the rows": gym.make(ID, **table(10))}
    works = {name: stepping(env, STEPS) for name, env in envs.items()}
    for played in (100, 400):
        lagged = gym.make(ID, problem=envs["plain"].unwrapped.problem, adaptation_rate=0.25, horizon=1000)
        works[f"adaptation_rate=0.25, after {played} rounds"] = work = stepping(lagged, STEPS)
        for _ in range(played // STEPS):
            work()
    print_ratios("A step with rational agents", best_times(works, 4), "plain")
    memory = {
        copies: float(peak_bytes(lambda copies=copies: gym.make(ID, **table(copies)).reset())) for copies in (1, 10)
    }
    print_ratios("Peak memory by copies of the table", memory, 1)


def in_batches() -> None:
    for size in (100, 1000):
        made = {mode: gym.make_vec(ID, 64, mode, sample_size=size) for mode in ("vector_entry_point", "sync")}
        times = best_times({mode: stepping(envs, 5) for mode, envs in made.items()})
        print_ratios(f"A step of 64 Gaussian environments with {size} agents each", times, "sync")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*stand apart")  # whynot's table has codes for missing values in it
    beside_whynot()
    beside_cartpole()
    by_size_and_lag()
    in_batches()
