"""Scores learners on hidden segments whose shapes of population are not in the generator, on the suite's scale.

    python benchmarks/other_shapes.py --learners planner,ucb,best-fixed

The segments are independent and have short reaches. Every second world hides the labels of the rejected.
Choose between designs with `--split tuning`, and keep the test worlds for the figures that are published.
"""

import json
import time
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
import typer
from scipy import optimize, stats

from strat_env import OpenWorlds
from strat_env.agents import make_learner, run_episode
from strat_env.planning.schedules import best_fixed, best_schedule, evaluate_schedule
from strat_env.training.plan.lineup import load_learners

ANCHORS = Path(__file__).parents[1] / "build" / "other_shapes.json"
FIRST_SEEDS = {"test": 810_000, "tuning": 820_000}
# Whether each family has word of mouth and a cycle.
FAMILIES = {"plain": False, "word-of-mouth-and-cycle": True}
RANGES = {
    "centre": (-0.3, 0.6),
    "offset": (-0.5, 0.5),
    "deviation": (0.2, 0.55),
    "separation": (0.3, 1.3),
    "positive_rate": (0.1, 0.7),
    "reach": (0.15, 1),
    "margin": (0, 0.3),
    "turnover": (0.02, 0.15),
    "improvement": (0, 0.8),
}
# Each shape is an even mixture of these parts.
SHAPES = [
    [stats.expon()],
    [stats.weibull_max(1.3)],
    [stats.lognorm(0.6)],
    [stats.gumbel_l()],
    [stats.triang(0.1)],
    [stats.beta(0.6, 0.6)],
    [stats.norm(-1, 0.45), stats.norm(1, 0.45)],
    [stats.norm(0, 0.25), stats.norm(0.8, 1.3), stats.norm(-0.6, 0.7)],
]


def standard_cdf(parts: list[Any], scores: np.ndarray) -> np.ndarray:
    """Returns the distribution function of a mixture that is scaled to a mean of 0 and a deviation of 1."""
    means, variances = np.transpose([part.stats() for part in parts])
    deviation = np.sqrt(variances.mean() + means.var())
    return np.mean([part.cdf(means.mean() + deviation * scores) for part in parts], axis=0)


class OtherShapes(OpenWorlds):
    """The generator's worlds, but each label of each segment has one of SHAPES, with the same mean and deviation."""

    def masses(self, quantities: Any) -> np.ndarray:
        masses = np.empty((*quantities["size"].shape, len(self.edges) - 1, 2))
        for segment in np.ndindex(masses.shape[:2]):
            masses[segment] = self._segment({name: values[segment] for name, values in quantities.items()})
        return masses

    def _segment(self, drawn: dict[str, float]) -> np.ndarray:
        mean, rate, by_label = drawn["centre"] + drawn["offset"], drawn["positive_rate"], []
        for label, share in enumerate((1 - rate, rate)):
            parts = SHAPES[int(drawn[f"shape {label}"] / len(self.shapes) * len(SHAPES))]
            scores = (self.edges[1:-1] - mean - label * drawn["separation"]) / drawn["deviation"]
            by_label.append(share * np.diff(standard_cdf(parts, scores), prepend=0, append=1))
        # As in the generator, no level is quite empty, and the chance of label 1 rises with the score.
        everybody = sum(by_label) + 1e-6
        positives = by_label[1] + 1e-6 * (self.edges[1:] > mean + drawn["separation"] / 2)
        chances = optimize.isotonic_regression(positives / everybody, weights=everybody).x.clip(0, 1)
        return np.column_stack([1 - chances, chances]) * (everybody / everybody.sum())[:, None]


def episodes_of(family: str, split: str, worlds: int) -> list[tuple[gym.Env, int]]:
    """Returns each episode's environment and seed."""
    mechanisms = {"improvement": 0.5, **dict.fromkeys(("word_of_mouth", "cycle"), FAMILIES[family])}
    generator = OtherShapes(mechanisms=mechanisms, ranges=RANGES, similarity=0, stream=100)
    envs = [gym.make("StratEnv/Segments-v0", scenario=generator, labels=labels) for labels in ("all", "accepted")]
    return [(envs[index % 2], FIRST_SEEDS[split] + index) for index in range(worlds)]


def anchors_of(family: str, episodes: list[tuple[gym.Env, int]]) -> np.ndarray:
    """Returns the mean rewards of mid-range, the best fixed threshold and the plan, each for every episode.

    They are kept in a file. A world whose mid-range reward has changed is planned again.
    """
    kept, found = json.loads(ANCHORS.read_text()) if ANCHORS.exists() else {}, {}
    for env, seed in episodes:
        env.reset(seed=seed)
        key, zero = f"{family} {seed}", evaluate_schedule(env, [1.0] * 100).mean_reward
        if key in kept and abs(kept[key][0] - zero) < 1e-6:
            found[key] = kept[key]
        else:
            found[key] = np.round([zero, best_fixed(env).mean_reward, best_schedule(env).mean_reward], 7).tolist()
    if kept | found != kept:
        lines = [f"{json.dumps(key)}: {rewards}" for key, rewards in sorted((kept | found).items())]
        ANCHORS.parent.mkdir(exist_ok=True)
        ANCHORS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return np.transpose(list(found.values()))


def score_text(rewards: np.ndarray, zero: np.ndarray, plan: np.ndarray) -> str:
    """Returns the score with a 95% bootstrap interval over the worlds, and the score of each half of them."""
    gains, gaps = rewards - zero, plan - zero
    resampled = np.random.default_rng(0).integers(len(gains), size=(4000, len(gains)))
    low, high = np.quantile(gains[resampled].sum(axis=1) / gaps[resampled].sum(axis=1), [0.025, 0.975])
    shown, hidden = (gains[half::2].sum() / gaps[half::2].sum() for half in (0, 1))
    return f"{gains.sum() / gaps.sum():.3f} [{low:.2f}, {high:.2f}]; all labels {shown:.2f}, hidden {hidden:.2f}"


def main(
    learners: Annotated[str, typer.Option(help="Names, folders or module:Class, with commas.")] = "best-fixed,ucb",
    families: Annotated[str, typer.Option(help="With commas.")] = ",".join(FAMILIES),
    split: Annotated[str, typer.Option(help=" or ".join(FIRST_SEEDS))] = "test",
    worlds: Annotated[int, typer.Option(min=2)] = 60,
) -> None:
    for family in families.split(","):
        episodes = episodes_of(family, split, worlds)
        zero, fixed, plan = anchors_of(family, episodes)
        print(f"{family}: {worlds} {split} worlds, where mid-range earns {zero.mean():.4f}, the plan {plan.mean():.4f}")
        for name, given in load_learners(learners.split(",")):
            start, rewards = time.process_time(), fixed
            if name != "best-fixed":
                learner = make_learner(given) if isinstance(given, str) else given
                learner = learner() if isinstance(learner, type) else learner
                played = [run_episode(env, deepcopy(learner), seed) for env, seed in episodes]
                rewards = np.array([episode.expected_rewards.mean() for episode in played])
            seconds = (time.process_time() - start) / worlds
            print(f"  {name:<18} {score_text(rewards, zero, plan)}; {seconds:.2f} s an episode", flush=True)


if __name__ == "__main__":
    typer.run(main)
