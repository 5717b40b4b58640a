import numpy as np
import pytest
from longrun_support import BUSY, EVOLVING, climb, follow_people, lattice, lending, planner, table, wander
from scipy import stats
from support import assert_mean, errors_of, make

from strat_env import Dynamics, Noisy, NonStrategic, Population, PowerCost, Rational, TablePopulation, limits
from strat_env.planning.gaussian import fill_gaussian
from strat_env.planning.lattice import Lattice
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner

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
    dynamics = Dynamics(1, 0, {"true_accept": 1e300, "reject": -1e300})
    totals = planner(climb(population=population, cost=walled, dynamics=dynamics), 32).totals(EDGES)
    assert np.isfinite(totals).all()
    assert totals[:, 0, 5:7].sum(axis=1) == pytest.approx(1)


def test_normal_parameters_fill_the_lattice_that_their_scenario_has():
    rng = np.random.default_rng(0)
    batch = Lattice.empty(np.linspace(-1, 3, 65), worlds=3)
    for world in (0, 2, 2, 1, 0):  # a row is filled more than once
        mean, deviation, rate, reach, spread, sigma, margin, real, turnover = rng.uniform(0.05, 0.6, 9).tolist()
        (rational, noisy, still), after = rng.dirichlet([2, 2, 1]), rng.uniform(-0.3, 0.3, 3)
        fill_gaussian(
            batch,
            [world],
            means=[mean, mean + 1],
            deviations=[deviation, 0.4],
            positive_rate=rate,
            reach=reach,
            spread=spread,
            rational=rational,
            noisy=noisy,
            sigma=sigma,
            margin=margin,
            improvement=real,
            turnover=turnover,
            after=after,
        )
        scenario = climb(
            population=Population(stats.norm(mean, deviation), stats.norm(mean + 1, 0.4), rate),
            cost=PowerCost.with_reach(reach),
            benefit_spread=spread,
            responses=[(Rational(), rational), (Noisy(sigma, margin), noisy), (NonStrategic(), still)],
            dynamics=Dynamics(real, turnover, dict(zip(vars(BUSY.after), after, strict=True))),
        )
        general = lattice(scenario)
        for name in ("base", "chances", "shares", "aims", "affords", "prices"):
            assert getattr(batch, name)[world] == pytest.approx(getattr(general, name)[0], rel=1e-9, abs=1e-14), name
        assert batch.rules[world] == general.rules[0]
        filled = Planner(batch, Payoffs.of(scenario.loss), world=world)
        assert filled.rewards(EDGES) == pytest.approx(planner(scenario).rewards(EDGES))


def test_built_in_responses_need_memory_in_proportion_to_the_levels():
    assert sum(array.nbytes for array in lattice(lending(), limits.BINS)) < 400 * limits.BINS


@pytest.mark.parametrize(
    "past",
    [
        lambda: lattice(climb(responses=[wander]), limits.SAMPLED_LEVELS + 1),
        lambda: Lattice.empty(np.linspace(0, 1, limits.BINS + 1), groups=4, any_cost=True),
        lambda: lattice(lending(), 1000).states(limits.ENVIRONMENTS),
        lambda: planner(climb()).plan(limits.HORIZON),
    ],
)
def test_a_model_past_a_limit_is_refused(past):
    with pytest.raises(ValueError, match="past the limit"):
        past()
