"""The levels and the objective that a scenario with dynamics gets when the user states neither."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from longrun_support import CYCLE, climb, lending
from scipy import special
from support import make

from strat_env import Dynamics, Loss, PowerCost, Scenario, TablePopulation, evaluate_schedule, myopic_schedule, solve
from strat_env.planning.levels import levels_for, warn_of_rounding
from strat_env.planning.schedules import score_changes

AFTER = {"true_accept": 3.1, "false_accept": -8.5}


def credit_scores(rows=600, **dynamics):
    """Whole scores from 300 to 850, on which 64 levels round a rise of 3.1 to nothing."""
    rng = np.random.default_rng(0)
    scores = rng.normal(640, 60, rows).round()
    population = TablePopulation(scores, rng.random(rows) < special.expit((scores - 600) / 45))
    cost, dynamics = PowerCost.with_reach(25), Dynamics(after=AFTER, **dynamics)
    return Scenario(thresholds=(300, 850), population=population, cost=cost, dynamics=dynamics)


def started(scenario, **keywords):
    env = make("Unknown-v0", scenario=scenario, sample_size=None, **keywords)
    env.reset(seed=0)
    return env


def results(schedule):
    return schedule.mean_reward, score_changes(schedule)["everyone"][-1]


@pytest.mark.parametrize("dynamics", [{}, {"turnover": 0.05}, {"turnover": 0.1, "improvement": 0.3}])
def test_results_on_the_chosen_levels_are_within_a_tenth_of_their_limit(dynamics):
    scenario = credit_scores(**dynamics)  # on 2,838 levels both changes are all but whole
    limit = results(myopic_schedule(started(scenario, bins=2838, smooth_chances=True)))
    assert results(myopic_schedule(started(scenario))) == pytest.approx(limit, rel=0.1)
    assert results(myopic_schedule(started(scenario, bins=64))) != pytest.approx(limit, rel=0.1)


def test_the_chosen_levels_agree_with_people_whose_scores_are_never_rounded():
    scenario, rng = credit_scores(rows=100_000, turnover=0.05), np.random.default_rng(1)
    scores = base = rng.normal(640, 60, 40_000).round()
    profits = []
    for _ in range(100):
        accepted, repays = scores + 25 >= 650, rng.random(len(scores)) < special.expit((scores - 600) / 45)
        profits.append(np.mean(accepted * np.where(repays, 1, -1)))
        change = scores.mean() - base.mean()
        scores = np.clip(scores + accepted * np.where(repays, 3.1, -8.5), 300, 850)
        scores = np.where(rng.random(len(scores)) < 0.05, rng.permutation(base), scores)
    held = evaluate_schedule(started(scenario), np.full(100, 650))
    assert results(held) == pytest.approx((np.mean(profits), change), rel=0.1)


def test_solve_uses_the_levels_that_an_environment_does():
    scenario = climb(cost=PowerCost.with_reach(0.17), dynamics=Dynamics(0.5, 0.2))
    assert levels_for(scenario) > 64
    assert solve(scenario).long_run["myopic"].to_dict() == myopic_schedule(started(scenario)).to_dict()


@pytest.mark.parametrize("drawn", [False, True])
def test_people_move_though_their_reach_is_under_one_of_64_levels(drawn):
    scenario = climb(cost=PowerCost.with_reach(0.05))
    env = started((lambda rng: scenario) if drawn else scenario)
    assert env.step(np.zeros(1))[4]["spent"] > 0
    assert gym.make_vec("StratEnv/Climb-v0", 2, scenario=scenario).settings.bins == env.unwrapped.settings.bins


def test_stated_bins_and_the_registered_worlds_keep_their_levels():
    stated = started(credit_scores(), bins=20).unwrapped.settings
    assert (stated.bins, stated.smooth_chances) == (20, False)
    restless = climb(dynamics=Dynamics(0.5, 0.05, adaptation_rate=0.3, cycle=CYCLE))
    for scenario in (climb(), lending(), restless, replace(lending(), loss=Loss(2, 1))):
        assert levels_for(scenario) == 64
    for name in ("Wild-v0", "Open-v0", "Unseen-v0", "ClassicPlanning-v0", "ClassicDelayedImpact-v0"):
        assert make(name).unwrapped.settings.bins == 64


def test_dynamics_too_fine_for_any_lattice_are_refused_with_the_cause():
    with pytest.raises(
        ValueError, match=r"round the reach \(0.001\) by .*Narrow the range of thresholds, or state bins"
    ):
        started(climb(cost=PowerCost.with_reach(0.001)))


def test_a_change_too_small_to_matter_is_neither_refused_nor_warned_of(recwarn):
    scenario = climb(dynamics=Dynamics(0.5, 0.05, {"reject": 1e-7}))
    warn_of_rounding(scenario, levels_for(scenario))
    assert not recwarn


def test_fine_levels_do_not_memorise_a_small_tables_labels():
    def chances(**keywords):
        lattice = started(credit_scores(), **keywords).unwrapped.worlds.source.dynamics.lattice
        truth = special.expit((lattice.edges[:-1] - 600) / 45)
        return lattice.base[0, 0] @ np.abs(lattice.chances[0, 0] - truth)

    assert chances() < 0.06 < 0.12 < chances(smooth_chances=False)


def test_with_dynamics_the_objective_is_profit_unless_it_is_stated():
    assert started(climb()).unwrapped.settings.objective == "profit"
    assert started(lambda rng: climb(), labels="accepted").unwrapped.settings.objective == "profit"
    assert started(climb(), objective="error").unwrapped.settings.objective == "error"
    assert started(climb(dynamics=None)).unwrapped.settings.objective == "error"
