"""The registered ids. Their keywords are plain data, so that a spec can be written as JSON."""

from typing import Any

import gymnasium as gym

NAMESPACE = "StratEnv"
GAUSSIAN_RANGE = (-1.0, 3.0)
# In place of a scenario: a normal population that is drawn anew each episode, without dynamics and with them.
GAUSSIAN_PRIOR, LONG_RUN_PRIOR = "<gaussian prior>", "<long-run prior>"


def _gaussian(*responses: dict[str, Any], deviation: float = 1 / 3, **population: float) -> dict[str, Any]:
    negative, positive = ({"distribution": "norm", "loc": mean, "scale": deviation} for mean in (0.0, 1.0))
    return {
        "thresholds": list(GAUSSIAN_RANGE),
        "population": {"negative": negative, "positive": positive, **population},
        "responses": list(responses),
    }


def _mixed(rational: float, non_strategic: float) -> dict[str, Any]:
    return _gaussian({"type": "rational", "share": rational}, {"type": "non_strategic", "share": non_strategic})


def _all_three(sigma: float) -> list[dict[str, Any]]:
    return [
        {"type": "rational", "share": 0.4},
        {"type": "noisy", "sigma": sigma, "share": 0.4},
        {"type": "non_strategic", "share": 0.2},
    ]


_NOISY = _gaussian({"type": "noisy", "sigma": 0.1, "share": 0.8}, {"type": "non_strategic", "share": 0.2})
_FICO = {
    "thresholds": [0.0, 100.0],
    "population": {"dataset": "fico"},
    "cost": {"scale": 1 / 15},
    "responses": _all_three(3.0),
}
_CLIMB = _gaussian(*_all_three(0.1), deviation=0.5, positive_rate=0.25) | {
    "cost": {"reach": 0.4},
    "dynamics": {"improvement": 0.5, "turnover": 0.05},
}
_LENDING = _FICO | {
    "population": {"dataset": "fico", "by_group": True},
    "loss": {"false_accept": 4.0},
    "dynamics": {"turnover": 0.05, "after": {"true_accept": 5.0, "false_accept": -10.0}},
}
_UNSEEN_LABELS = {"objective": "profit", "labels": "accepted"}

# Each id's description and keywords.
THRESHOLD_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "Rational-v0": ("Gaussian; all rational", {"scenario": _gaussian({"type": "rational"})}),
    "Mixed-v0": ("Gaussian; 60% rational, 40% non-strategic", {"scenario": _mixed(0.6, 0.4)}),
    "Noisy-v0": ("Gaussian; 80% noisy (sigma 0.1), 20% non-strategic", {"scenario": _NOISY}),
    "Fico-v0": (
        "FICO scores (real); 40% rational, 40% noisy, 20% non-strategic (assumed behaviour)",
        {"scenario": _FICO},
    ),
    "Lagged-v0": (
        "Gaussian; half rational; a quarter of the agents adapts each round",
        {"scenario": _mixed(0.5, 0.5), "adaptation_rate": 0.25},
    ),
    "Unknown-v0": ("Gaussian, drawn anew and hidden each episode", {"scenario": GAUSSIAN_PRIOR}),
    "Selective-v0": ("Unknown-v0, where the rejected show no label", {"scenario": GAUSSIAN_PRIOR, **_UNSEEN_LABELS}),
    "Shifting-v0": (
        "Unknown-v0, drawn anew without notice about every 25 rounds",
        {"scenario": GAUSSIAN_PRIOR, "change_rate": 0.04},
    ),
    "Climb-v0": ("Gaussian; half of all moves are real improvement", {"scenario": _CLIMB, "objective": "profit"}),
    "Lending-v0": (
        "FICO scores by group (real), which rise and fall with each loan (assumed behaviour)",
        {"scenario": _LENDING, "objective": "profit"},
    ),
    "Wild-v0": (
        "Gaussian with dynamics, drawn anew and hidden; the rejected show no label",
        {"scenario": LONG_RUN_PRIOR, **_UNSEEN_LABELS},
    ),
}
LINEAR_DESCRIPTION = "Several features and a linear rule; Gaussian, or your own table"


def register_all() -> None:
    # The environments own their horizon and their order of calls: a time limit would make SB3 bootstrap
    # past the end, and Gymnasium's order wrapper would hide the errors that name the cause.
    for name, (_, keywords) in THRESHOLD_PRESETS.items():
        gym.register(
            f"{NAMESPACE}/{name}",
            entry_point="strat_env.envs.threshold:ThresholdEnv",
            vector_entry_point="strat_env.envs.vector:ThresholdVectorEnv",
            kwargs=keywords,
            order_enforce=False,
        )
    gym.register(
        f"{NAMESPACE}/Linear-v0",
        entry_point="strat_env.linear.env:LinearEnv",
        vector_entry_point="strat_env.linear.vector:LinearVectorEnv",
        order_enforce=False,
    )
