"""Reads the rule off a fitted scikit-learn linear model, or off a pipeline that ends in one.

It asks the model for scores and never looks inside, so any scalers, imputers and encoders will do.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from strat_env import checks
from strat_env.arrays import Array

if TYPE_CHECKING:
    from strat_env.linear.problem import LinearProblem

_PROBED_ROWS = 200
# Scores may differ from a linear rule's by this share of their deviation, as those of a model in float32 do.
_ROUNDING = 1e-3


def rule_of(model: Any, problem: "LinearProblem", min_score: float = 0.0) -> Array:
    """Returns the rule, on the standardised features, that accepts whom the model scores at `min_score` or more.

    The score is the model's `decision_function`, or a regressor's prediction less ½. It is turned, if need be, so that
    label 1 scores higher on average, since a model of default predicts the bad outcome.
    """
    table, min_score = problem.table, checks.number("min_score", min_score)
    if table is None:
        raise ValueError("a model is read on the rows of a table, and this environment has none")
    scores = _scores(model, table.cells)[table.origins]
    tolerance = _ROUNDING * scores.std() + 1e-12
    weights = np.zeros(len(table.columns))
    # A measurement's weight is found by moving it, since a regression cannot tell collinear columns apart.
    for column in np.flatnonzero(table.can_change & np.isfinite(problem.scales)):
        name, step = table.columns[column], problem.scales[column]
        rows = table.cells.dropna(subset=[name]).head(_PROBED_ROWS)
        rises = _scores(model, rows.assign(**{name: rows[name] + step})) - _scores(model, rows)
        if np.ptp(rises) > tolerance:
            raise ValueError(
                f"the model's score is not linear in {name!r}. If the model transforms that column, give the "
                "environment the transformed one. If it stands for categories, give it as text."
            )
        weights[column] = rises.mean() / step
    indicators = np.column_stack([table.features[:, ~table.can_change], np.ones(len(scores))])
    rest = np.linalg.lstsq(indicators, scores - table.features @ weights)[0]
    weights[~table.can_change] = rest[:-1]
    if np.abs(table.features @ weights + rest[-1] - scores).max() > tolerance:
        raise ValueError("the model's score is not a weighted sum of the table's columns, so it is no linear rule")
    means = [np.mean(scores[table.labels == label]) for label in (0, 1)]
    rule = np.append(weights, rest[-1]) * (1 if means[1] >= means[0] else -1)
    rule[-1] -= min_score
    return problem.from_original_units(rule)


def _scores(model: Any, cells: Any) -> Array:
    is_regressor = not hasattr(model, "decision_function")
    if is_regressor and (hasattr(model, "classes_") or not hasattr(model, "predict")):
        raise ValueError(f"a {type(model).__name__} is no linear model: it has no decision_function")
    names = getattr(model, "feature_names_in_", None)
    if lacking := [name for name in ([] if names is None else names) if name not in cells]:
        raise ValueError(f"the model reads the columns {lacking}, which are not among the environment's features")
    rows = cells.to_numpy() if names is None else cells[list(names)]
    try:
        scores = np.asarray(model.predict(rows) - 0.5 if is_regressor else model.decision_function(rows), float)
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"the model cannot score the table's columns {list(cells)}: {error}") from error
    if scores.size != len(cells):
        raise ValueError(f"the model gives {scores.size // len(cells)} scores for a row, but a label has two values")
    return scores.ravel()
