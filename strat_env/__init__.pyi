from .decision import Decision, decide
from .decision.solver import Solution, solve
from .envs.observation import ObservationView
from .fitting.fit import fit
from .fitting.result import Fit
from .linear.behaviour import Shift
from .linear.problem import LinearProblem
from .model.construction import responses_for
from .model.context import Context
from .model.costs import PowerCost
from .model.dynamics import Dynamics
from .model.fico import FicoPopulation
from .model.histogram import HistogramPopulation
from .model.loss import Loss
from .model.open_worlds import OpenWorlds
from .model.population import Population
from .model.registry import register_cost, register_response, register_share
from .model.responses import Noisy, NonStrategic, Rational
from .model.scenario import Group, Scenario
from .model.simulator import BudgetExhausted, Oracle, simulate
from .model.table import TablePopulation
from .planning.mechanisms import mechanisms
from .planning.robust import robust_threshold
from .planning.schedules import Schedule, best_fixed, best_schedule, evaluate_schedule, myopic_schedule
from .planning.tradeoff import best_under_burden_cap, trade_off
from .theory.diagnostics import (
    Check,
    check_aggregate_smoothness,
    check_expenditure_constraint,
    check_expenditure_monotonicity,
    check_valid_cost,
    diagnose,
)
from .theory.misspecification import misspecification
from .theory.salient import salient_set

__version__: str
__all__ = [
    "BudgetExhausted",
    "Check",
    "Context",
    "Decision",
    "Dynamics",
    "FicoPopulation",
    "Fit",
    "Group",
    "HistogramPopulation",
    "LinearProblem",
    "Loss",
    "Noisy",
    "NonStrategic",
    "ObservationView",
    "OpenWorlds",
    "Oracle",
    "Population",
    "PowerCost",
    "Rational",
    "Scenario",
    "Schedule",
    "Shift",
    "Solution",
    "TablePopulation",
    "best_fixed",
    "best_schedule",
    "best_under_burden_cap",
    "check_aggregate_smoothness",
    "check_expenditure_constraint",
    "check_expenditure_monotonicity",
    "check_valid_cost",
    "decide",
    "diagnose",
    "evaluate_schedule",
    "fit",
    "mechanisms",
    "misspecification",
    "myopic_schedule",
    "register_cost",
    "register_response",
    "register_share",
    "responses_for",
    "robust_threshold",
    "salient_set",
    "simulate",
    "solve",
    "trade_off",
]
