"""The registered ids. Their keywords are plain data, so that a spec can be written as JSON."""

from typing import Any

import gymnasium as gym

from strat_env.model import presets as scenarios

NAMESPACE = "StratEnv"
# In place of a scenario, these name a family from which one is drawn anew each episode.
GAUSSIAN_PRIOR, LONG_RUN_PRIOR = "<gaussian prior>", "<long-run prior>"
LIKE_CLIMB, LIKE_LENDING, UNSEEN = "<like climb>", "<like lending>", "<unseen>"

Presets = dict[str, tuple[str, dict[str, Any]]]

_UNSEEN_LABELS = {"objective": "profit", "labels": "accepted"}
# Learners are told these, and they shape the observation, so they are the same in every episode.
_OPEN_RULES = {**_UNSEEN_LABELS, "sample_size": 300, "outcome_delay": 3}
_CREDIT_RANGES = {
    "loss.false_accept": [2.0, 6.0],
    "reach": [0.12, 1.6],
    "improvement": [0.0, 0.6],
    "turnover": [0.03, 0.15],
}


def _segments(stream: int, word_of_mouth: bool = False, cycle: bool = False, **more: Any) -> dict[str, Any]:
    """Returns the keywords of hidden segments. Each task has its own stream, so a seed gives unrelated worlds."""
    mechanisms = {"word_of_mouth": word_of_mouth, "cycle": cycle}
    generator = {"generator": scenarios.GENERATOR, "stream": stream, "mechanisms": mechanisms, **more}
    return {"scenario": generator, "objective": "profit"}


# Each id's description and keywords.
THRESHOLD_PRESETS: Presets = {
    "Rational-v0": ("Gaussian; all rational", {"scenario": scenarios.RATIONAL}),
    "Mixed-v0": ("Gaussian; 60% rational, 40% non-strategic", {"scenario": scenarios.MIXED}),
    "Noisy-v0": ("Gaussian; 80% noisy (sigma 0.1), 20% non-strategic", {"scenario": scenarios.NOISY}),
    "Fico-v0": (
        "FICO scores (real); 40% rational, 40% noisy, 20% non-strategic (assumed behaviour)",
        {"scenario": scenarios.FICO},
    ),
    "Lagged-v0": (
        "Gaussian; half rational; a quarter of the agents adapts each round",
        {"scenario": scenarios.HALF_RATIONAL, "adaptation_rate": 0.25},
    ),
    "Unknown-v0": ("Gaussian, drawn anew and hidden each episode", {"scenario": GAUSSIAN_PRIOR}),
    "Selective-v0": ("Unknown-v0, where the rejected show no label", {"scenario": GAUSSIAN_PRIOR, **_UNSEEN_LABELS}),
    "Shifting-v0": (
        "Unknown-v0, drawn anew without notice about every 25 rounds",
        {"scenario": GAUSSIAN_PRIOR, "change_rate": 0.04},
    ),
    "Climb-v0": (
        "Gaussian; half of all moves are real improvement",
        {"scenario": scenarios.CLIMB, "objective": "profit"},
    ),
    "Lending-v0": (
        "FICO scores by group (real), which rise and fall with each loan (assumed behaviour)",
        {"scenario": scenarios.LENDING, "objective": "profit"},
    ),
    "Wild-v0": (
        "Gaussian with dynamics, drawn anew and hidden; the rejected show no label",
        {"scenario": LONG_RUN_PRIOR, **_UNSEEN_LABELS},
    ),
}
# The tasks of the suite `open`.
OPEN_PRESETS: Presets = {
    "Segments-v0": ("Two to four hidden segments with dynamics, drawn anew each episode", _segments(1)),
    "Scarce-v0": (
        "Hidden segments; 50 agents a round, and the rejected show no label",
        _segments(2) | _UNSEEN_LABELS | {"sample_size": 50},
    ),
    "WordOfMouth-v0": ("Hidden segments, which hear of each threshold slowly", _segments(3, word_of_mouth=True)),
    "Cycle-v0": ("Hidden segments, whose chance of label 1 swings in a cycle", _segments(4, cycle=True)),
    "LateOutcomes-v0": (
        "Hidden segments; only the accepted show a label, ten rounds late",
        _segments(5) | _UNSEEN_LABELS | {"outcome_delay": 10},
    ),
    "CreditScores-v0": (
        "The FICO groups (real) as hidden segments, with drawn behaviour and a drawn price of a default",
        _segments(6, population="fico", ranges=_CREDIT_RANGES, similarity=0.7),
    ),
    "Open-v0": (
        "Hidden segments with every mechanism at random; labels of the accepted only, three rounds late",
        {"scenario": {"generator": scenarios.GENERATOR}, **_OPEN_RULES},
    ),
    "Unseen-v0": (
        "The rules of Open-v0, on worlds that its generator never draws; for testing only",
        {"scenario": UNSEEN, "change_rate": 0.015, **_OPEN_RULES},
    ),
}
# The tasks of the suite `classic` that are not among the first ids.
CLASSIC_PRESETS: Presets = {
    "ClassicNoise-v0": ("Unknown-v0 with 30 agents a round", {"scenario": GAUSSIAN_PRIOR, "sample_size": 30}),
    "ClassicLag-v0": ("Lagged-v0 with the worlds of Unknown-v0", {"scenario": GAUSSIAN_PRIOR, "adaptation_rate": 0.25}),
    "ClassicPlanning-v0": ("Climb-v0 with its numbers drawn anew", {"scenario": LIKE_CLIMB, "objective": "profit"}),
    "ClassicDelayedImpact-v0": (
        "Lending-v0 with its numbers drawn anew",
        {"scenario": LIKE_LENDING, "objective": "profit"},
    ),
    "ClassicWrongModel-v0": (
        "One world, where a hidden group of coached agents moves far and overshoots",
        {"scenario": scenarios.COACHED},
    ),
}
ALL_PRESETS = THRESHOLD_PRESETS | OPEN_PRESETS | CLASSIC_PRESETS


def register(presets: Presets, entry_point: str, vector_entry_point: str) -> None:
    """Registers these ids with Gymnasium."""
    # The environments own their horizon and their order of calls: a time limit would make SB3 bootstrap
    # past the end, and Gymnasium's order wrapper would hide the errors that name the cause.
    for name, (_, keywords) in presets.items():
        gym.register(
            f"{NAMESPACE}/{name}",
            entry_point=entry_point,
            vector_entry_point=vector_entry_point,
            kwargs=keywords,
            order_enforce=False,
        )


def register_all() -> None:
    """Registers every id whose actions are thresholds."""
    register(ALL_PRESETS, "strat_env.envs.threshold:ThresholdEnv", "strat_env.envs.vector:ThresholdVectorEnv")
