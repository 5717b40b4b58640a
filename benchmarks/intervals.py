"""How often the 95% intervals cover the truth, and how often equal learners are told apart. See docs/statistics.md.

python benchmarks/intervals.py [PART …]     training-seeds, skew, pairs, episodes; by default all
"""

import itertools
import sys
from collections.abc import Callable

import numpy as np
from scipy import stats

from strat_env.training import compare, estimate, paired_difference, probability_of_improvement
from strat_env.training.plan.suites import MidRange
from strat_env.training.results.board import score_terms
from strat_env.training.results.statistics import FEW_DRAWN_WORLDS, is_too_skewed, ties

TRIALS, EPISODES, REAL_EPISODES = 1000, 20, 1500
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


def coverage(name: str, scores: np.ndarray, counts: tuple[int, ...], rng: np.random.Generator) -> None:
    """Of samples from these scores: Student's interval, ours, and ours or a notice that the sample is too skewed."""
    line, truth = f"{name:<13}", scores.mean()
    for count in counts:
        samples = rng.choice(scores, (TRIALS, count))
        student = stats.ttest_1samp(samples, truth, axis=1).pvalue >= 0.05
        ours = np.array([found.low <= truth <= found.high for found in map(estimate, samples)])
        noticed = ours | [is_too_skewed(sample) for sample in samples]
        line += f"  {count}: {student.mean():.0%} {ours.mean():.0%} {noticed.mean():.0%}"
    print(line, flush=True)


def over_skewed_laws(rng: np.random.Generator) -> None:
    for name, law in {"normal": stats.norm(), "exponential": stats.expon(), "log-normal": stats.lognorm(1)}.items():
        coverage(name, law.rvs(10**6, random_state=rng), (10, 20, 100), rng)


def over_pairs(rng: np.random.Generator) -> None:
    print("equal learners, and how often any two are told apart: pair by pair, and corrected")
    for learners in (2, 5, 10):
        tables = [list(itertools.combinations(scores, 2)) for scores in rng.normal(size=(TRIALS, learners, EPISODES))]
        alone = np.mean([not all(paired_difference(*pair).includes_zero for pair in pairs) for pairs in tables])
        print(f"{learners:<4}{alone:8.1%}{np.mean([not all(ties(pairs)) for pairs in tables]):8.1%}", flush=True)


def over_trained_pairs(rng: np.random.Generator) -> None:
    print("7 equal learners with 3 training seeds: the seeds' deviation, and how often any two are told apart")
    for deviation in (0.25, 1):
        tables = deviation * rng.normal(size=(TRIALS, 7, 3, 1)) + rng.normal(size=(TRIALS, 7, 1, EPISODES))
        parted = [not all(ties(list(itertools.combinations(scores, 2)))) for scores in tables]
        print(f"{deviation:<6}{np.mean(parted):8.1%}", flush=True)


def over_episodes(rng: np.random.Generator) -> None:
    """Real regrets are skewed: most episodes have little and a few have much."""
    learners = {"naive": "naive", "zeroth-order": "zeroth-order", "zero": MidRange()}
    episodes = compare("Unknown-v0", learners, seeds=REAL_EPISODES).episodes
    regrets = episodes.pivot(index="seed", columns="learner", values="mean_regret")
    for name in ("naive", "zeroth-order"):
        coverage(name, regrets[name].to_numpy(), (10, 20, 100, FEW_DRAWN_WORLDS), rng)
        both = -regrets[[name, "zero"]].to_numpy()
        found = [estimate(score_terms(*pair.T, np.zeros(EPISODES))) for pair in rng.choice(both, (TRIALS, EPISODES))]
        truth = 1 - regrets[name].mean() / regrets.zero.mean()
        print(f"  its score in the benchmark: {np.mean([score.low <= truth <= score.high for score in found]):.0%}")


PARTS: dict[str, Callable[[np.random.Generator], None]] = {
    "training-seeds": over_training_seeds,
    "skew": over_skewed_laws,
    "pairs": over_pairs,
    "trained-pairs": over_trained_pairs,
    "episodes": over_episodes,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(f"\n{part}")
        PARTS[part](np.random.default_rng(0))
