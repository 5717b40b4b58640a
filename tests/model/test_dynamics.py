from dataclasses import replace

import numpy as np
import pytest
from support import ALL_THREE, gaussian, grouped, rows

from strat_env import Group, TablePopulation
from strat_env.model.dynamics import After, Dynamics

LENDING = Dynamics(turnover=0.05, after={"true_accept": 5, "false_accept": -10})


def test_a_group_has_its_own_dynamics_or_else_the_scenarios_or_else_those_that_change_nobody():
    def dynamics_of(**changes):
        game = gaussian(*ALL_THREE, **changes).game
        return game.has_dynamics, [cohort.dynamics for cohort in game.cohorts]

    groups = [Group("a", 0.5), Group("b", 0.5, dynamics=LENDING)]
    assert dynamics_of() == (False, [None])
    assert dynamics_of(groups=groups) == (True, [Dynamics(), LENDING])
    assert dynamics_of(groups=groups, dynamics=Dynamics(0.5)) == (True, [Dynamics(0.5), LENDING])


def test_changes_of_score_are_mirrored_where_lower_is_better():
    scores, labels = rows()
    population = TablePopulation(-scores, labels, lower_is_better=True)
    scenario = gaussian(*ALL_THREE, population=population, dynamics=LENDING)
    assert scenario.dynamics.after == After(5, -10, 0)
    assert scenario.game.cohorts[0].dynamics == replace(LENDING, after=After(-5, 10, 0))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"improvement": 1.5}, "improvement must be at most 1"),
        ({"turnover": -0.1}, "turnover must be at least 0"),
        ({"after": {"rejected": 1}}, "'rejected'. Did you mean 'reject'"),
        ({"after": {"reject": np.nan}}, "after.reject must be a finite number"),
        ({"after": 5}, "after must be a table"),
    ],
)
def test_bad_dynamics_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        Dynamics(**keywords)


def test_plain_data_is_not_taken_for_dynamics():
    with pytest.raises(ValueError, match="dynamics must be a Dynamics"):
        gaussian(*ALL_THREE, dynamics={})


def test_the_game_of_one_group_gives_that_groups_figures():
    scenario = replace(grouped(), benefit_spread=0.3)
    outcome = scenario.outcome(1.1)
    for index, name in enumerate("ab"):
        alone = scenario.game.of_group(index)
        assert alone.risk(np.array([1.1]))[0] == pytest.approx(outcome[f"risk/{name}"])
        assert alone.burden(np.array([1.1]))[0] == pytest.approx(outcome[f"burden/{name}"])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"adaptation_rate": 0}, "dynamics.adaptation_rate must be above 0"),
        ({"adaptation_rate": 1.5}, "dynamics.adaptation_rate must be at most 1"),
        ({"cycle": 3}, "cycle must be a table"),
        ({"cycle": {"amplitude": 1}}, "cycle needs the key 'period'"),
        ({"cycle": {"amplitude": 1, "periods": 8}}, "Did you mean 'period'"),
        ({"cycle": {"amplitude": -1, "period": 8}}, "cycle.amplitude must be at least 0"),
        ({"cycle": {"amplitude": 1, "period": 1}}, "cycle.period, in rounds, must be at least 2"),
        ({"cycle": {"amplitude": 1, "period": 8, "phase": 90}}, "cycle.phase, in periods, must be at most 1"),
    ],
)
def test_bad_word_of_mouth_or_a_bad_cycle_is_refused_with_the_cause(keywords, message):
    with pytest.raises(ValueError, match=message):
        Dynamics(**keywords)
