"""The scenarios of the registered ids, as plain data."""

from typing import Any

GAUSSIAN_RANGE, FICO_RANGE = (-1.0, 3.0), (0.0, 100.0)
# A dict with this under the key "generator" describes an `OpenWorlds`, and not one scenario.
GENERATOR = "open-worlds"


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


RATIONAL = _gaussian({"type": "rational"})
MIXED = _mixed(0.6, 0.4)
HALF_RATIONAL = _mixed(0.5, 0.5)
NOISY = _gaussian({"type": "noisy", "sigma": 0.1, "share": 0.8}, {"type": "non_strategic", "share": 0.2})
FICO = {
    "thresholds": list(FICO_RANGE),
    "population": {"dataset": "fico"},
    "cost": {"scale": 1 / 15},
    "responses": _all_three(3.0),
}
CLIMB = _gaussian(*_all_three(0.1), deviation=0.5, positive_rate=0.25) | {
    "cost": {"reach": 0.4},
    "dynamics": {"improvement": 0.5, "turnover": 0.05},
}
LENDING = FICO | {
    "population": {"dataset": "fico", "by_group": True},
    "loss": {"false_accept": 4.0},
    "dynamics": {"turnover": 0.05, "after": {"true_accept": 5.0, "false_accept": -10.0}},
}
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
