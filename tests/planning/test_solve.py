import json
from dataclasses import replace

import pytest
from longrun_support import climb, table
from support import make

from strat_env import best_schedule, solve


def test_solve_gives_the_three_policies_beside_one_rounds_figures():
    solution, still = solve(climb()), solve(climb(dynamics=None))
    rewards = {name: one.mean_reward for name, one in solution.long_run.items()}
    assert rewards == pytest.approx({"myopic": 0.1935, "best_fixed": 0.1935, "planned": 0.2595}, abs=1e-3)
    assert replace(solution, long_run=None) == still
    assert "long_run" not in still.to_dict()
    assert len(json.loads(json.dumps(solution.to_dict()))["long_run"]["planned"]["thresholds"]) == 100


def test_the_policies_are_in_the_scores_own_units_where_lower_is_better():
    scenario = table(-1)
    env = make("Climb-v0", scenario=scenario)
    env.reset(seed=0)
    assert solve(scenario).long_run["planned"].to_dict() == best_schedule(env).to_dict()
    assert best_schedule(env).thresholds.mean() < 0
