"""The registered ids whose decision is a linear rule. This loads nothing that an environment needs."""

from typing import Any

_CREDIT_COLUMNS = [
    *("LIMIT_BAL", "EDUCATION", "AGE", "PAY_0", "PAY_2", "PAY_3"),
    *("BILL_AMT1", "BILL_AMT2", "PAY_AMT1", "PAY_AMT2", "PAY_AMT3"),
]
_CREDIT = {"dataset": "credit", "features": _CREDIT_COLUMNS, "loss": {"false_accept": 4.0}}
_COSTLY = {"sample_size": 200, "labels": "accepted", "loss": {"false_accept": 3.0}}
_PROFIT = {"objective": "profit"}

# Each id's description and keywords. A scenario in angle brackets names one of `priors.PRIORS`.
LINEAR_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "Linear-v0": ("Several features and a linear rule; Gaussian, or your own table", {}),
    "Causal-v0": (
        "Eight features, of which a few cause the outcome; drawn anew and hidden each episode",
        {"scenario": "<causal>", **_PROFIT},
    ),
    "CausalSelective-v0": (
        "Causal-v0, where the rejected show no label",
        {"scenario": "<causal, selective>", "labels": "accepted", **_PROFIT},
    ),
    "CausalWide-v0": (
        "Causal-v0 with 32 features and 200 agents a round",
        {"scenario": "<causal, wide>", "sample_size": 200, **_PROFIT},
    ),
    "CausalLagged-v0": (
        "Causal-v0 with coupled costs, and noisy agents who adapt slowly",
        {"scenario": "<causal, lagged>", **_PROFIT},
    ),
    "CausalCostly-v0": (
        "Causal-v0 where exploring is dear: few agents, hidden labels, costly errors and gaming that does harm",
        {"scenario": "<causal, costly>", **_COSTLY, **_PROFIT},
    ),
    "Credit-v0": (
        "Credit cards in Taiwan (real), with hidden groups, reaches and effects (assumed behaviour)",
        {"scenario": "<credit>", **_CREDIT, **_PROFIT},
    ),
    "FeaturesUnseen-v0": (
        "Skewed features, coupled costs and an outcome that is not linear; no learner trains on it",
        {"scenario": "<unseen>", **_PROFIT},
    ),
}
