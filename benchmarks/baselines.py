"""The baselines before training, to hold against the leaderboard, and PPO after a million steps."""

import time

import gymnasium as gym

from strat_env.agents import make_learner, run_episode
from strat_env.training import compare
from strat_env.training.rl.settings import ALGORITHMS

SHOWN = ["learner", "training_steps", "mean_risk", "mean_regret", "mean_regret_low", "mean_regret_high"]


def main() -> None:
    untrained = {f"{name}.steps": 0 for name in ALGORITHMS}
    for env, learners, keywords, seeds in (
        ("Mixed-v0", ["rrm", *ALGORITHMS], untrained, 20),
        ("Lagged-v0", ["best-fixed", "ppo"], {"ppo.steps": 10**6}, 50),
        ("Unknown-v0", ["plug-in", "ppo"], {"ppo.steps": 10**6}, 200),
    ):
        summary = compare(env, learners, keywords=keywords, seeds=seeds, training_seeds=3, jobs=2).summary
        print(f"\n{env}, {seeds} episodes\n{summary[SHOWN].round(4).to_string(index=False)}", flush=True)
    unknown, start = gym.make("StratEnv/Unknown-v0"), time.perf_counter()
    for seed in range(20):
        run_episode(unknown, make_learner("plug-in"), seed)
    print(f"\nplug-in takes {(time.perf_counter() - start) / 20:.2f} s an episode")


if __name__ == "__main__":
    main()
