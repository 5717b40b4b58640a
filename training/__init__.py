"""Experiments: training baselines, comparing learners, and the command line. See docs/comparing.md."""

from strat_env.training.benchmarking import BenchmarkResults, benchmark, leaderboard, load_benchmark
from strat_env.training.comparison import compare
from strat_env.training.plan.suites import training_env
from strat_env.training.results.loading import Results, load_results
from strat_env.training.results.statistics import Estimate, estimate, paired_difference, probability_of_improvement
from strat_env.training.rl.trainers import load_policy
from strat_env.training.run.training import train

__all__ = [
    "BenchmarkResults",
    "Estimate",
    "Results",
    "benchmark",
    "compare",
    "estimate",
    "leaderboard",
    "load_benchmark",
    "load_policy",
    "load_results",
    "paired_difference",
    "probability_of_improvement",
    "train",
    "training_env",
]
