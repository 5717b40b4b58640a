"""The figures of docs/benchmark.md on whether a suite is hard enough. They come from its shipped scorecard."""

import sys

import numpy as np

from strat_env.training import leaderboard


def main(suite: str) -> None:
    results = leaderboard(suite=suite)
    competitors = results.scores.query("track != 'reference' and learner != 'switch'")
    print(results.scores.pivot(index="learner", columns="task", values="score").sort_values("overall").round(2))

    summary = results.summary.set_index("learner")
    half_widths = (summary.high - summary.low) / 2
    print("\nHalf the width of the overall interval:", half_widths.round(3).to_dict())

    by_task = competitors.pivot(index="learner", columns="task", values="score").drop(columns="overall")
    alike = by_task.corr(method="spearman")
    pairs = alike.where(np.triu(np.ones(alike.shape, bool), 1)).stack().dropna().sort_values(ascending=False)
    print(f"\nRank correlations between tasks, over {len(by_task)} learners. The median is {pairs.median():.2f}.")
    print(pairs.head(5).round(2).to_string())


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "open")
