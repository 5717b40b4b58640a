"""Contract checks for the authors of responses and costs. Each raises an AssertionError that names the fault."""

from dataclasses import replace

import numpy as np

from strat_env.envs.presets import THRESHOLD_PRESETS
from strat_env.model.context import Context, Response
from strat_env.model.costs import Cost
from strat_env.model.responses.own import OwnResponse
from strat_env.model.scenario import Scenario
from strat_env.theory.diagnostics import check_valid_cost

__all__ = ["check_cost", "check_response"]
_AGENTS = 100_000
_STANDARD_ERRORS = 5


def _or_gaussian(scenario: Scenario | None) -> Scenario:
    return scenario or Scenario.from_dict(THRESHOLD_PRESETS["Rational-v0"][1]["scenario"])


def check_cost(cost: Cost, scenario: Scenario | None = None) -> None:
    """Checks that it takes arrays and is a valid cost, over the scenario's scores or the Gaussian presets'."""
    try:
        check = check_valid_cost(replace(_or_gaussian(scenario), cost=cost))
    except ValueError as error:
        raise AssertionError(str(error)) from error
    if not check:
        raise AssertionError(f"the cost is not valid: {check.counterexample}")


def check_response(response: Response, scenario: Scenario | None = None) -> None:
    """Checks that it gives one finite report per agent, leaves its input alone, draws only from the generator that
    it is handed, and agrees with its closed forms if it has any."""
    base = _or_gaussian(scenario).game.cohorts[0].context
    features, labels = base.population.sample(_AGENTS, np.random.default_rng(0))
    context = base.with_labels(labels)
    for threshold in np.linspace(*base.thresholds, 7).tolist():
        try:
            law = OwnResponse(response)
            reports = law(features, threshold, np.random.default_rng(1), context)
        except ValueError as error:
            raise AssertionError(str(error)) from error
        handed = features.copy()
        again = response(handed, threshold, np.random.default_rng(1), context)
        if not np.array_equal(handed, features):
            raise AssertionError("the response changes the features that it is handed: work on a copy")
        if not np.array_equal(again, reports):
            raise AssertionError("the response gives other reports from the same generator: draw only from `rng`")
        if law.exact:
            _check_forms(response, threshold, features, reports, context)


def _check_forms(
    response: Response, threshold: float, features: np.ndarray, reports: np.ndarray, context: Context
) -> None:
    low, high = context.thresholds
    points = np.append(np.linspace(low, high, 23), [threshold, threshold + (high - low) * 1e-6])
    is_below = reports < points[:, None]
    costs = context.price(features, reports)
    samples = {
        "below": (points, np.stack([is_below & (context.labels == label) for label in (0, 1)], axis=1)),
        "paid": (np.append(points, np.inf), np.vstack([is_below * costs, costs])),
    }
    for name, (evaluated, sample) in samples.items():
        claimed = np.asarray(getattr(response, name)(np.full(len(evaluated), threshold), evaluated, context))
        simulated = sample.mean(axis=-1)
        if claimed.shape != simulated.shape:
            raise AssertionError(f"{name} has the shape {claimed.shape}, and should have {simulated.shape}")
        allowed = _STANDARD_ERRORS * (sample.std(axis=-1) / _AGENTS**0.5 + max(float(sample.max()), 1) / _AGENTS)
        wrong = np.argwhere(~(np.abs(claimed - simulated) <= allowed))
        if len(wrong):
            at = wrong[0]
            raise AssertionError(
                f"{name}(deployed={threshold:.6g}, evaluated={evaluated[at[0]]:.6g}) is {claimed[at[0]]}, "
                f"but the simulator gives {simulated[at[0]]}"
            )
