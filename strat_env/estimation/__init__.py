"""Penalised maximum likelihood for histograms, which `fit` and the learners share.

A caller brings a model: a function from parameters to each cell's expected value, with its Jacobian. `Problem` joins
it to the observations and a `Prior`, `maximise` climbs by Fisher scoring, and `Prior.adapted` learns how rough the
splines are.
"""

from strat_env.estimation.observations import Counts, Measurements, Observations, Proportions
from strat_env.estimation.prior import Prior, Roughness
from strat_env.estimation.scoring import Linearisable, Point, Prediction, Problem, maximise

__all__ = [
    "Counts",
    "Linearisable",
    "Measurements",
    "Observations",
    "Point",
    "Prediction",
    "Prior",
    "Problem",
    "Proportions",
    "Roughness",
    "maximise",
]
