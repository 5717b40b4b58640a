import numpy as np
import pytest
from longrun_support import (
    BUSY,
    CYCLE,
    EVOLVING,
    climb,
    follow_people,
    lattice,
    lending,
    planner,
    restless_groups,
    table,
    wander,
)
from scipy import stats
from support import assert_mean, errors_of, make

from strat_env import Dynamics, Population, PowerCost, Rational, TablePopulation, limits, register_response
from strat_env.envs.dynamics.long_run import LongRun
from strat_env.model.presets import CLIMB
from strat_env.model.registry import RESPONSES
from strat_env.planning.lattice import Lattice

EDGES = [12, 15, 18, 9, 32, 0, 16, 31]


@pytest.mark.parametrize("kind", EVOLVING)
def test_the_environment_shows_what_happens_to_people_who_persist(kind):
    scenario, rng = EVOLVING[kind](), np.random.default_rng(0)
    game, loss = scenario.game, scenario.loss
    env = make(
        "Climb-v0", scenario=scenario, bins=32, actions="discrete", sample_size=None, per_group=bool(game.group_names)
    )
    env.reset(seed=0)
    schedule = np.array([np.roll(EDGES, group) for group in range(len(game.cohorts))]).T
    steps = [env.step(edges if game.group_names else edges[0]) for edges in schedule]
    for group, cohort in list(enumerate(game.cohorts))[:2]:
        people = follow_people(cohort, lattice(scenario, 32).chances[0, group], schedule[:, group], 40_000, rng)
        for edge, (seen, *_, info), person in zip(schedule[:, group], steps, people, strict=True):
            scores, labels, reports, costs, burdens = person
            accepted = reports >= edge
            for key, sample in {
                "profit": accepted * np.where(labels, loss.false_reject, -loss.false_accept),
                "risk": errors_of(reports, labels, edge, loss),
                "acceptance_rate": accepted,
                "positive_rate": labels,
                "spent": costs,
                "wasted": costs * ~accepted,
                "mean_score": scenario.sign * scores,
                "burden": burdens,
            }.items():
                assert_mean(sample, info[f"{key}/{cohort.name}" if cohort.name else key])
            shown = env.unwrapped.view(seen).shares.reshape(-1, 2, 34)[group] / cohort.share
            counted = np.bincount(34 * labels + reports + 1, minlength=68).reshape(2, 34) / len(reports)
            assert shown.sum() == pytest.approx(1, abs=1e-6)
            assert (np.abs(counted - shown) <= 5 * np.sqrt(shown / len(reports)) + 3 / len(reports)).all()


def test_the_end_levels_hold_the_tails_and_each_level_its_own_chance():
    found = lattice(climb(thresholds=(0, 1)), 4)
    negatives = 0.75 * np.diff([0, *stats.norm.cdf([0.25, 0.5, 0.75], 0, 0.5), 1])
    positives = 0.25 * np.diff([0, *stats.norm.cdf([0.25, 0.5, 0.75], 1, 0.5), 1])
    assert found.base[0, 0] == pytest.approx(negatives + positives)
    assert found.chances[0, 0] == pytest.approx(positives / (negatives + positives))


def test_an_empty_level_takes_its_chance_from_its_neighbours():
    population = TablePopulation([0.1, 0.1, 0.1, 0.1, 0.4, 0.4], [0, 0, 0, 1, 1, 1])
    found = lattice(climb(population=population, thresholds=(0, 0.7)), 7)
    assert found.base[0, 0] == pytest.approx([0, 4 / 6, 0, 0, 2 / 6, 0, 0])
    assert found.chances[0, 0] == pytest.approx([0.25, 0.25, 0.5, 0.75, 1, 1, 1])


def test_a_lower_is_better_score_evolves_as_its_mirror_image():
    assert planner(table(-1)).totals(EDGES) == pytest.approx(planner(table()).totals(EDGES))


def test_a_move_that_costs_exactly_the_benefit_is_affordable():
    scenario = climb(thresholds=(0, 1), cost=PowerCost.with_reach(0.3))
    assert lattice(scenario, 10).rules[0, 0]["longest_move"] == 3


def test_a_copy_of_the_rational_response_moves_as_the_built_in_one():
    def copy(features, threshold, rng, context):
        return Rational()(features, threshold, rng, context)

    own, built_in = (climb(responses=[one], dynamics=BUSY, benefit_spread=0.3) for one in (copy, Rational()))
    assert planner(own, 32).totals(EDGES) == pytest.approx(planner(built_in, 32).totals(EDGES), abs=1e-12)


def test_an_infinite_cost_and_a_huge_change_leave_every_figure_finite():
    def walled(features, reports):
        return np.where((features < 0) & (reports > 0), np.inf, np.abs(reports - features))

    population = Population(stats.uniform(-1, 3), stats.uniform(0.5, 2))
    dynamics = Dynamics(1, 0, {"true_accept": 1e12, "reject": -1e12})
    totals = planner(climb(population=population, cost=walled, dynamics=dynamics), 32).totals(EDGES)
    assert np.isfinite(totals).all()
    assert totals[:, 0, 5:7].sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("added", "profits"),
    [
        ({}, [0.0463002, 0.1033329, 0.1392088, 0.1521843]),
        ({"adaptation_rate": 0.3}, [0.0870977, 0.1172400, 0.1201305, 0.1042956]),
        ({"cycle": CYCLE}, [0.1487430, 0.2163443, 0.1991010, 0.1521843]),
        ({"adaptation_rate": 0.3, "cycle": CYCLE}, [0.1645997, 0.1858203, 0.1500466, 0.1042956]),
    ],
)
def test_word_of_mouth_and_cycles_have_the_values_of_an_independent_implementation(added, profits):
    env = make("Climb-v0", scenario=climb(dynamics=Dynamics(0.5, 0.05, **added)), actions="discrete", sample_size=None)
    for _ in range(2):  # a reset forgets the beliefs, restarts the cycle, and shows the base population without it
        first, _ = env.reset(seed=0)
        assert env.unwrapped.view(first).positives.sum() == pytest.approx(0.25)
        assert [env.step(edge)[1] for edge in (25, 28, 31, 34)] == pytest.approx(profits, abs=6e-8)


def test_the_keyword_is_the_adaptation_rate_of_groups_that_have_none():
    def rates(scenario):
        return make("Climb-v0", scenario=scenario, bins=8, adaptation_rate=0.6).unwrapped.worlds.source.dynamics.lattice

    assert rates(restless_groups()).rules["adaptation_rate"].tolist() == [[0.3, 0.6]]
    env = make("Climb-v0", adaptation_rate=0.3, actions="discrete", sample_size=None)
    env.reset(seed=0)
    assert [env.step(edge)[1] for edge in (25, 28)] == pytest.approx([0.0870977, 0.1172400], abs=6e-8)


def test_late_outcomes_pay_the_same_rewards_later():
    scenario = climb(dynamics=Dynamics(0.5, 0.05, adaptation_rate=0.3, cycle=CYCLE))
    keywords = {"labels": "accepted", "outcome_delay": 2, "horizon": 4, "actions": "discrete", "sample_size": None}
    env = make("Climb-v0", scenario=scenario, **keywords)
    env.reset(seed=0)
    paid = [env.step(edge)[1] for edge in (25, 28, 31, 34)]
    assert paid == pytest.approx([0, 0, 0.1645997, 0.1858203 + 0.1500466 + 0.1042956], abs=2e-7)


def test_a_registered_response_runs_in_a_long_run_world(monkeypatch):
    monkeypatch.setattr(RESPONSES, "entries", dict(RESPONSES.entries))

    @register_response("leap")
    def leap(features, threshold, rng, context, distance):
        return np.where((features < threshold) & (features + distance >= threshold), threshold, features)

    def rewards(response):
        env = make(
            "Climb-v0", scenario=CLIMB | {"responses": [response]}, bins=32, adaptation_rate=0.5, sample_size=None
        )
        env.reset(seed=0)
        return [env.step(env.unwrapped.action_for(threshold))[1] for threshold in (0.5, 0.75, 1.0)]

    assert rewards({"type": "leap", "distance": 0.4}) == pytest.approx(rewards({"type": "rational"}), abs=1e-12)


def test_built_in_responses_need_memory_in_proportion_to_the_levels():
    assert sum(array.nbytes for array in lattice(lending(), limits.BINS)) < 400 * limits.BINS


@pytest.mark.parametrize(
    "past",
    [
        lambda: lattice(climb(responses=[wander]), limits.SAMPLED_LEVELS + 1),
        lambda: Lattice.empty(np.linspace(0, 1, limits.BINS + 1), groups=4, any_cost=True),
        lambda: LongRun(lattice(lending(), 1000), limits.ENVIRONMENTS),
        lambda: planner(climb()).plan(limits.HORIZON),
    ],
)
def test_a_model_past_a_limit_is_refused(past):
    with pytest.raises(ValueError, match="past the limit"):
        past()
