"""The cost of the threshold environments, as ratios within one run. Arguments name the parts to run."""

import sys
import time
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from timing import best_times, peak_bytes, print_ratios, stepping

from strat_env import TablePopulation, simulate
from strat_env.envs.presets import THRESHOLD_PRESETS
from strat_env.training.plan.tasks import task_of
from strat_env.training.repeatable import repeatable
from strat_env.training.rl.models import make_model
from strat_env.training.rl.trainers import recipe_for

NOISY, ENVS, STEPS, SIZES = "StratEnv/Noisy-v0", 1024, 1000, (10**3, 10**9)
# An episode and the step that resets it.
CYCLE = 101
_OPEN = ("Segments-v0", "Open-v0")


def single() -> None:
    scenario, rng = gym.make(NOISY).unwrapped.scenario, np.random.default_rng(0)  # type: ignore[attr-defined]
    makers = {name: partial(gym.make, f"StratEnv/{name}") for name in (*THRESHOLD_PRESETS, *_OPEN)}
    for name in ("Noisy-v0", "Fico-v0", "Unknown-v0"):
        makers[f"{name} with lag"] = partial(makers[name], adaptation_rate=0.25)
    makers["Lending-v0 with per_group"] = partial(makers["Lending-v0"], per_group=True)
    for rows in (10**3, 10**6):
        table = replace(scenario, population=TablePopulation(*scenario.population.sample(rows, rng)))
        makers[f"Noisy-v0 on {rows:,} rows"] = partial(gym.make, NOISY, scenario=table)

    def agent_by_agent() -> None:
        for _ in range(STEPS):
            agents = simulate(scenario, rng.uniform(-1, 3), SIZES[0], rng)
            np.histogram(agents.reports + 4 * agents.labels, 128, (-1, 7))

    works: dict[Any, Any] = {"CartPole": stepping(gym.make("CartPole-v1"), STEPS)}
    works |= {(name, size): stepping(make(sample_size=size), STEPS) for name, make in makers.items() for size in SIZES}
    times = best_times(works, turns=25) | best_times({"agents": agent_by_agent}, 2)
    print("A step through gym.make, resets included, in steps of CartPole-v1: with 10^3 and with 10^9 agents")
    for name in makers:
        print(f"  {name:<44}" + "".join(f"{times[name, size] / times['CartPole']:10.2f}" for size in SIZES))
    print(f"  {'Noisy-v0, agent by agent':<44}{times['agents'] / times['CartPole']:10.2f}")
    started = best_times({name: lambda name=name: makers[name]().reset() for name in THRESHOLD_PRESETS}, 1)
    print(f"  making and resetting a preset takes at most {max(started.values()):.2f} s", flush=True)


def typical_shares(env_id: str) -> Any:
    envs: Any = gym.make_vec(env_id, ENVS, sample_size=None, labels="all")
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(10):  # until lag has mixed the reports
        observations = envs.step(envs.action_space.sample())[0]
    shares = envs.view(observations).shares.reshape(ENVS, -1)
    return shares / shares.sum(axis=1, keepdims=True)


def vector() -> None:
    """Empty cells are free, so each preset is set against the bare draw from its own shares."""
    rng, works = np.random.default_rng(0), {}
    for name in THRESHOLD_PRESETS:
        shares = typical_shares(f"StratEnv/{name}")
        works[name, "draw"] = lambda shares=shares: [rng.multinomial(1000, shares).size for _ in range(CYCLE)]
        works[name, "step"] = stepping(gym.make_vec(f"StratEnv/{name}", ENVS), CYCLE)
    times = best_times(works, 5)
    print(f"\nA step of {ENVS:,} environments, resets included: in bare multinomial draws, and in steps of Noisy-v0")
    for name in THRESHOLD_PRESETS:
        step = times[name, "step"]
        print(f"  {name:<44}{step / times[name, 'draw']:10.2f}{step / times['Noisy-v0', 'step']:10.2f}", flush=True)


def growth() -> None:
    shapes = [(ENVS, 64), (10 * ENVS, 64), (ENVS, 640)]
    for name in ("Noisy-v0", "Lagged-v0", "Unknown-v0", "Wild-v0"):

        def stepper(count: int, bins: int, name: str = name) -> Any:
            return stepping(gym.make_vec(f"StratEnv/{name}", count, bins=bins), 8)

        times = best_times({shape: stepper(*shape) for shape in shapes}, 6)
        print_ratios(f"{name}: time by (environments, bins)", times, shapes[0])
        memory = {shape: float(peak_bytes(lambda shape=shape: stepper(*shape)())) for shape in shapes}
        print_ratios(f"{name}: peak memory", memory, shapes[0])


def share_of_training() -> None:
    print("\nThe environment's share of PPO's training time: as tuned, and with SB3's own epochs and batch size")
    for name in ("Noisy-v0", "Lagged-v0", "Unknown-v0"):
        tuned, plain = (_share(name, overrides) for overrides in ({}, {"n_epochs": 10, "batch_size": 64}))
        print(f"  {name:<44}{tuned:10.0%}{plain:10.0%}", flush=True)


def _share(name: str, overrides: dict[str, Any]) -> float:
    model = make_model(recipe_for(task_of(name), "ppo", None, 0, overrides))
    step, spent = model.env.unwrapped.step_wait, []

    def timed() -> Any:
        start, result = time.process_time(), step()
        spent.append(time.process_time() - start)
        return result

    model.env.unwrapped.step_wait = timed
    with repeatable():
        whole = best_times({name: partial(model.learn, 64_000)}, 1)[name]
    return float(sum(spent) / whole)


if __name__ == "__main__":
    for measure in (single, vector, growth, share_of_training):
        if measure.__name__ in sys.argv or len(sys.argv) == 1:
            measure()
