from strat_env.model.scenario import Scenario
from strat_env.analysis.solver import solve
from strat_env.envs.presets import register_all
register_all()
