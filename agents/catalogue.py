"""The built-in learners by name, with the settings that were tuned for each environment."""

import tomllib
from importlib import resources
from typing import Any

from strat_env import checks
from strat_env.agents.assume_rational import AssumeRational, LinearAssumeRational
from strat_env.agents.confidence_bounds import ConfidenceBounds
from strat_env.agents.gradient import Gradient, LinearGradient
from strat_env.agents.naive import LinearNaive, Naive
from strat_env.agents.oracle import OracleLearner
from strat_env.agents.oracle_adaptive import AdaptiveOracleLearner
from strat_env.agents.perfgd import LinearPerfGd, PerfGd
from strat_env.agents.planner import Planner
from strat_env.agents.plug_in import LinearPlugIn, PlugIn
from strat_env.agents.pretrained import Pretrained
from strat_env.agents.protocol import LINEAR, THRESHOLD, BuiltIn
from strat_env.agents.references import BestFixed, BestSchedule
from strat_env.agents.rrm import LinearRrm, Rrm
from strat_env.agents.serm import Serm
from strat_env.agents.tasks import misfit
from strat_env.agents.ucb import Ucb
from strat_env.agents.zeroth_order import LinearZerothOrder, ZerothOrder
from strat_env.linear.presets import LINEAR_PRESETS

_CLASSES: list[type[BuiltIn]] = [
    *(Naive, AssumeRational, Rrm, Gradient, OracleLearner, AdaptiveOracleLearner, ZerothOrder, Ucb, PlugIn),
    *(PerfGd, ConfidenceBounds, Planner, Pretrained),
    *(LinearNaive, LinearAssumeRational, LinearRrm, LinearGradient, LinearZerothOrder, LinearPlugIn),
    *(LinearPerfGd, Serm, BestFixed, BestSchedule),
]
CATALOGUE = {kind: {cls.name: cls for cls in _CLASSES if kind in cls.fits} for kind in (THRESHOLD, LINEAR)}
METHODS = {
    "naive": "fit once on the first observation",
    "assume-rational": "the naive fit plus the reach",
    "rrm": "refit on each observation",
    "gradient": "gradient descent on the decoupled risk",
    "oracle": "oracle queries over a net of thresholds",
    "oracle-adaptive": "the same guarantee from far fewer queries",
    "zeroth-order": "gradient descent on the risk, from perturbed deployments",
    "ucb": "a bandit over a grid of thresholds",
    "perfgd": "gradient descent on the risk, through a model of the reports",
    "confidence-bounds": "rule out thresholds by bounds from whole histograms",
    "plug-in": "fit the response model, deploy its optimum",
    "planner": "fit the dynamics, plan under the fit",
    "pretrained": "a trained network that learns within the episode",
    "serm": "minimise the error rate after rational agents' response",
    "best-fixed": "the best decision to hold: a reference line",
    "best-schedule": "the best plan that is known: a reference line",
}


def tuned_values(package: str, file: str, name: str, env: str) -> dict[str, Any]:
    """Returns the settings in a TOML file's table [name.Environment-v0], over those in [name.default]."""
    tables = tomllib.loads(resources.files(package).joinpath(file).read_text(encoding="utf-8")).get(name, {})
    return dict(tables.get("default", {}) | tables.get(env.removeprefix("StratEnv/"), {}))


def make_learner(name: str, env: str = "", *, kind: str | None = None, **settings: Any) -> Any:
    """Returns a built-in learner. With an environment's id, it has the settings that were tuned for that id."""
    kind = kind or (LINEAR if env.removeprefix("StratEnv/") in LINEAR_PRESETS else THRESHOLD)
    if checks.choice("learner", name, METHODS) not in CATALOGUE.get(kind, ()):
        raise misfit(name, kind)
    return CATALOGUE[kind][name](**tuned_values("strat_env.agents", "tuned.toml", name, env) | settings)
