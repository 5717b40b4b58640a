"""The figures of docs/long-run-model.md: the time and the reward of `best_schedule`, and the model's memory."""

import time
from functools import partial
from typing import Any

import gymnasium as gym
from timing import peak_bytes

from strat_env import best_fixed, best_schedule, myopic_schedule
from strat_env.planning.episodes import outlook_of

CASES: list[tuple[str, dict[str, Any]]] = [
    ("Climb-v0", {}),
    ("Lending-v0", {}),
    ("Lending-v0", {"per_group": True}),
    ("Wild-v0", {}),
    ("Lagged-v0", {}),
    ("Shifting-v0", {}),
    ("Fico-v0", {}),
    ("Fico-v0", {"adaptation_rate": 0.25}),
]


def started(name: str, **keywords: Any) -> Any:
    env = gym.make(f"StratEnv/{name}", **keywords)
    env.reset(seed=0)
    return env


def one_step(bins: int) -> None:
    started("Climb-v0", bins=bins).step([0.0])


def main() -> None:
    print(f"{'64 bins, 100 rounds, seed 0':<40}{'seconds':>8}{'myopic':>9}{'fixed':>9}{'planned':>9}{'bound':>9}")
    for name, keywords in CASES:
        best_schedule(started(name, horizon=2, bins=8, **keywords))  # loads the compiled code
        env = started(name, **keywords)
        outlook_of.cache_clear()
        start = time.process_time()
        planned = best_schedule(env)
        seconds = time.process_time() - start
        rewards = [myopic_schedule(env).mean_reward, best_fixed(env).mean_reward, planned.mean_reward, planned.bound]
        shown = "".join(f"{one:9.4f}" for one in rewards if one is not None)
        print(f"{name + ' ' + str(keywords or ''):<40}{seconds:8.2f}{shown}", flush=True)

    print("\nPeak bytes to make Climb-v0, reset it and step")
    one_step(8)
    for bins in (64, 256, 1024, 4096):
        print(f"{bins:6} bins{peak_bytes(partial(one_step, bins)):12,}")


if __name__ == "__main__":
    main()
