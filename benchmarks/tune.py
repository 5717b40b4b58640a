"""Tunes the baselines and the two bandit learners in one way, and writes the winners to their data files.

Each candidate is scored by its exact mean reward on episodes of a seed that no published table uses.

    python benchmarks/tune.py [NAME ...] [--env ID ...] [--jobs N]
"""

import argparse
import itertools
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import tomli_w

from strat_env.agents import make_learner, run_episode
from strat_env.training import train
from strat_env.training.plan.seeds import episode_seeds
from strat_env.training.plan.tasks import task_of
from strat_env.training.rl.algorithms import ALGORITHMS
from strat_env.training.store.outputs import write_file

ROOT = Path(__file__).parent.parent
TUNING_SEED, EPISODES = 1000, 40
THRESHOLD_IDS = ["Mixed-v0", "Fico-v0", "Lagged-v0", "Unknown-v0"]
LINEAR_IDS = {"ppo": ["Linear-v0"], "sac": ["Linear-v0"], "zeroth-order": ["Linear-v0"]}
RATES = {"ppo": 1e-3, "a2c": 1e-3, "recurrent-ppo": 2e-3, "sac": 2e-3, "td3": 1e-3, "dqn": 1e-3}


def grid(name: str, env: str) -> dict[str, list[Any]]:
    if name == "ucb":
        return {"arms": [5, 8, 12], "span": [0.8, 1.6, 2.4], "exploration": [0.3, 1.0]}
    if name == "zeroth-order":
        return {"radius": [0.15, 0.3, 0.8], "step": [2.0, 6.0, 18.0], "decay": [0.3, 0.8]}
    return {"gamma": [0.8, 0.95] if env == "Lagged-v0" else [0.0, 0.5], "learning_rate": [RATES[name], 3 * RATES[name]]}


def score(name: str, env: str, candidate: dict[str, Any]) -> float:
    if name in ALGORITHMS:
        with tempfile.TemporaryDirectory() as folder:
            learner = train(env, name, out=folder, seed=TUNING_SEED, hyperparameters=candidate)
    else:
        learner = make_learner(name, env, **candidate)
    played = task_of(env).for_learner(learner).make()
    episodes = [run_episode(played, learner, seed) for seed in episode_seeds(TUNING_SEED, EPISODES)]
    return float(np.mean([episode.expected_rewards for episode in episodes]))


def record(name: str, env: str, winner: dict[str, Any]) -> None:
    path = ROOT / ("training/rl/hyperparameters.toml" if name in ALGORITHMS else "agents/tuned.toml")
    text = path.read_text()
    tables = tomllib.loads(text)
    tables.setdefault(name, {}).setdefault("default" if env == "Mixed-v0" else env, {}).update(winner)
    comments = itertools.takewhile(lambda line: line.startswith("#"), text.splitlines(keepends=True))
    write_file(path, "".join(comments) + tomli_w.dumps(tables))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["ucb", "zeroth-order", *ALGORITHMS])
    parser.add_argument("--env", nargs="+")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    with joblib.Parallel(n_jobs=arguments.jobs) as parallel:
        for name in arguments.names:
            for env in arguments.env or THRESHOLD_IDS + LINEAR_IDS.get(name, []):
                axes = grid(name, env)
                candidates = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
                scores = parallel(joblib.delayed(score)(name, env, candidate) for candidate in candidates)
                winner = candidates[int(np.argmax(scores))]
                record(name, env, winner)
                print(name, env, winner, np.round(scores, 4).tolist(), flush=True)


if __name__ == "__main__":
    main()
