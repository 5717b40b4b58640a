"""How often the 95% intervals cover the truth, beside a percentile bootstrap over training seeds."""

import itertools

import numpy as np
from scipy import stats

from strat_env.training import compare, estimate, paired_difference, probability_of_improvement

TRIALS, EPISODES = 2000, 20
# The quality of a trained policy, with mean 0 and deviation 1.
POLICIES = {"normal": stats.norm(), "skewed": stats.expon(-1)}


def over_training_seeds(rng: np.random.Generator) -> None:
    print("policies seeds    mean  difference  improvement  bootstrap")
    for (name, law), seeds in itertools.product(POLICIES.items(), (3, 5, 10)):

        def scores(count: int, episodes: int, law: stats.rv_continuous = law) -> np.ndarray:
            noise = rng.normal(size=episodes) + rng.normal(size=(2, count, episodes))
            return law.rvs((2, count, 1), random_state=rng) + 0.5 * noise

        many = scores(10**6, 1)
        truths, covered = (0, 0, np.mean(many[0] + 0.5 < many[1])), []
        for _ in range(TRIALS):
            first, second = scores(seeds, EPISODES)
            found = estimate(first), paired_difference(first, second), probability_of_improvement(first + 0.5, second)
            low, high = np.quantile(rng.choice(first.mean(axis=1), (1000, seeds)).mean(axis=1), [0.025, 0.975])
            hits = [one.low <= truth <= one.high for one, truth in zip(found, truths, strict=True)]
            covered.append([*hits, low <= 0 <= high])
        print(f"{name:<9}{seeds:<4}" + "".join(f"{share:11.1%}" for share in np.mean(covered, axis=0)), flush=True)


def over_episodes(rng: np.random.Generator) -> None:
    """Real regrets are skewed: most episodes have little and a few have much."""
    print("\nlearner on Unknown-v0, and its coverage with 10, 20, 30 and 100 episodes")
    episodes = compare("Unknown-v0", ["naive", "rrm", "zeroth-order", "ucb"], seeds=TRIALS).episodes
    for name, regrets in episodes.groupby("learner").mean_regret:
        line = f"{name:<13}"
        for count in (10, 20, 30, 100):
            found = [estimate(drawn) for drawn in rng.choice(regrets, (TRIALS, count))]
            line += f"{np.mean([one.low <= regrets.mean() <= one.high for one in found]):8.1%}"
        print(line, flush=True)


if __name__ == "__main__":
    over_training_seeds(np.random.default_rng(0))
    over_episodes(np.random.default_rng(0))
