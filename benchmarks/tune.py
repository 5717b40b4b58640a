"""Tunes the baselines and the two bandit learners in one way, and writes the winners to their data files.

Each candidate is scored by its mean risk on episodes of a seed that no published table uses.

    python benchmarks/tune.py [NAME ...]
"""

import itertools
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import tomli_w

from strat_env.agents import make_learner, run_episode
from strat_env.training.plan.seeds import episode_seeds
from strat_env.training.plan.tasks import task_of
from strat_env.training.rl.algorithms import ALGORITHMS
from strat_env.training.rl.training import train

ROOT = Path(__file__).parent.parent
TUNING_SEED = 1000
# Each environment that is tuned on, and the table that takes its winner.
TABLES = {"Mixed-v0": "default", "Fico-v0": "Fico-v0", "Lagged-v0": "Lagged-v0", "Unknown-v0": "Unknown-v0"}
RATES = {"ppo": 1e-3, "a2c": 1e-3, "recurrent-ppo": 2e-3, "sac": 2e-3, "td3": 1e-3, "dqn": 1e-3}


def grid(name: str, env: str) -> dict[str, list[Any]]:
    if name == "ucb":
        return {"arms": [5, 8, 12], "span": [0.8, 1.6, 2.4], "exploration": [0.3, 1.0]}
    if name == "zeroth-order":
        return {"radius": [0.15, 0.3, 0.8], "step": [2.0, 6.0, 18.0], "decay": [0.3, 0.8]}
    return {
        "gamma": [0.8, 0.95] if env == "Lagged-v0" else [0.0, 0.5],
        "learning_rate": [RATES[name], 3 * RATES[name]],
    }


def score(name: str, env: str, candidate: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        if name in ALGORITHMS:
            learner = train(env, name, out=folder, seed=TUNING_SEED, hyperparameters=candidate)
        else:
            learner = make_learner(name, env, **candidate)
    played = task_of(env).make(**({"observation": learner.observation} if env == "Linear-v0" else {}))
    seeds = episode_seeds(TUNING_SEED, 8 if name in ALGORITHMS and env != "Unknown-v0" else 40)
    return float(np.mean([run_episode(played, learner, seed).steps["risk"] for seed in seeds]))


def record(name: str, table: str, winner: dict[str, Any]) -> None:
    path = ROOT / ("training/rl/hyperparameters.toml" if name in ALGORITHMS else "agents/tuned.toml")
    text = path.read_text()
    data = tomllib.loads(text)
    data.setdefault(name, {}).setdefault(table, {}).update(winner)
    comments = itertools.takewhile(lambda line: line.startswith("#"), text.splitlines(keepends=True))
    path.write_text("".join(comments) + tomli_w.dumps(data))


def main(names: list[str]) -> None:
    with joblib.Parallel(n_jobs=2) as parallel:
        for name in names:
            tables = TABLES | ({"Linear-v0": "Linear-v0"} if name in ("ppo", "sac", "zeroth-order") else {})
            for env, table in tables.items():
                axes = grid(name, env)
                candidates = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
                scores = parallel(joblib.delayed(score)(name, env, candidate) for candidate in candidates)
                record(name, table, candidates[int(np.argmin(scores))])
                print(name, env, candidates[int(np.argmin(scores))], np.round(scores, 4).tolist(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["ucb", "zeroth-order", *ALGORITHMS])
