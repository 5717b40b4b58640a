"""Plug-in performative optimisation (Lin and Zrnic, 2024), done anew as data arrive.

It fits a model of the agents' response to what its own decisions drew, and deploys that model's optimum.
"""

from dataclasses import dataclass

from strat_env.agents.planner import Planner
from strat_env.estimation.online_fit import OnlineFit


class PlugIn(Planner):
    """The planner without dynamics. It assumes one reach for all, and fixed shares of the three built-in responses."""

    name = "plug-in"
    models = (OnlineFit,)

    @dataclass(frozen=True)
    class Settings(Planner.Settings):
        """The settings of `plug-in`, which are those of `planner` with other defaults.

        Attributes:
            first_step: How far above the naive threshold it starts, in deviations of the scores.
            refit_growth: It refits whenever the number of rounds has grown by this factor.
            alarm: It forgets the past when a histogram lies this many standard deviations from any fit.
        """

        first_step: float = 0.5
        refit_growth: float = 1.25
