"""The worlds that only the benchmark has. Their numbers are part of the suite's version."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import stats

from strat_env.model.costs import PowerCost
from strat_env.model.dynamics import Dynamics
from strat_env.model.fico import FicoPopulation
from strat_env.model.loss import Loss
from strat_env.model.population import Population
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.scenario import Scenario


def _responses(sigma: float) -> list[Any]:
    return [(Rational(), 0.4), (Noisy(sigma), 0.4), (NonStrategic(), 0.2)]


def like_climb(rng: np.random.Generator) -> Scenario:
    """Around Climb-v0: where the ladder stands, and how far apart its rungs are, differs from world to world."""
    shift, deviation, reach, improvement = rng.uniform((-0.3, 0.45, 0.3, 0.4), (0.3, 0.55, 0.5, 0.6)).tolist()
    return Scenario(
        thresholds=(-1, 3),
        population=Population(stats.norm(shift, deviation), stats.norm(shift + 1, deviation), positive_rate=0.25),
        cost=PowerCost.with_reach(reach),
        responses=_responses(0.1),
        dynamics=Dynamics(improvement, turnover=0.05),
    )


@cache
def _lending() -> Scenario:
    return Scenario(
        thresholds=(0, 100), population=FicoPopulation(), responses=_responses(3), loss=Loss(false_accept=4)
    )


def like_lending(rng: np.random.Generator) -> Scenario:
    """Around Lending-v0, with its groups pooled."""
    reach, rise, fall, turnover = rng.uniform((10, 3, 6, 0.03), (20, 7, 14, 0.07)).tolist()
    dynamics = Dynamics(turnover=turnover, after={"true_accept": rise, "false_accept": -fall})
    return replace(_lending(), cost=PowerCost.with_reach(reach), dynamics=dynamics)


# The built-in models give everybody the same chance of each response and of each reach, and let them aim at the
# threshold. Here a hidden, mostly unqualified group sits in a heap, moves far, and aims well past it.
COACHED: dict[str, Any] = {
    "thresholds": [-1.0, 3.0],
    "population": {
        "negative": {"distribution": "gamma", "a": 3.0, "loc": -1.0, "scale": 0.22},
        "positive": {"distribution": "t", "df": 3.0, "loc": 1.5, "scale": 0.45},
        "positive_rate": 0.6,
    },
    "cost": {"reach": 0.3},
    "responses": [{"type": "rational", "share": 0.5}, {"type": "non_strategic", "share": 0.5}],
    "groups": [
        {"name": "ordinary", "share": 0.8},
        {
            "name": "coached",
            "share": 0.2,
            "population": {
                "negative": {"distribution": "uniform", "loc": 0.2, "scale": 0.4},
                "positive": {"distribution": "uniform", "loc": -0.4, "scale": 0.2},
                "positive_rate": 0.1,
            },
            "cost": {"reach": 0.9},
            "responses": [{"type": "noisy", "sigma": 0.05, "margin": 0.3}],
        },
    ],
}


# Until the package registers these itself.
import gymnasium as gym  # noqa: E402

for _name, (_base, _keywords) in {
    "Noise": ("Unknown", {"sample_size": 30}),
    "Lag": ("Lagged", {"scenario": "<gaussian prior>"}),
    "Planning": ("Climb", {"scenario": like_climb}),
    "DelayedImpact": ("Lending", {"scenario": like_lending}),
    "WrongModel": ("Unknown", {"scenario": COACHED}),
}.items():
    _spec = gym.spec(f"StratEnv/{_base}-v0")
    _id = f"StratEnv/Classic{_name}-v0"
    gym.registry.setdefault(_id, replace(_spec, id=_id, kwargs=_spec.kwargs | _keywords))
