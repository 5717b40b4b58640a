from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from support import ALL_THREE, gaussian, make, rows, skewed, table

from strat_env import Loss, Noisy, NonStrategic, Population, PowerCost, TablePopulation, solve
from strat_env.agents import Knowledge, LearnerPolicy, check_learner, from_policy, make_learner, run_episode
from strat_env.agents.catalogue import CATALOGUE

BIN = 4 / 64


def play(learner, name="Noisy-v0", seed=0, **keywords):
    return run_episode(make(name, **keywords), make_learner(learner, name), seed)


@pytest.mark.parametrize("name", CATALOGUE["threshold"])
@pytest.mark.slow
def test_every_threshold_learner_keeps_the_contract(name):
    assert check_learner(make_learner(name)) is None


@pytest.mark.parametrize("name", CATALOGUE["linear"])
def test_every_linear_learner_keeps_the_contract(name):
    assert check_learner(make_learner(name, "Linear-v0"), make("Linear-v0", observation="sample", horizon=6)) is None


def test_naive_fits_once_and_assume_rational_adds_the_reach():
    assert set(play("naive", sample_size=None).steps["threshold"]) == {0.5}
    assert play("assume-rational", "Rational-v0", sample_size=None).final_regret == pytest.approx(0, abs=1e-7)


def test_rrm_comes_to_rest_among_rational_agents():
    path = play("rrm", "Rational-v0", sample_size=None).steps["threshold"]
    assert (np.diff(path) >= 0).all()
    assert set(path[20:]) == {1.0}


def test_rrm_traces_the_sawtooth_in_a_mixture():
    path = play("rrm", "Mixed-v0", sample_size=None).steps["threshold"]
    assert set(np.diff(path)) == {BIN, 0.5 - path.max()}
    assert path.max() == pytest.approx(0.92145, abs=BIN)


@pytest.mark.parametrize("scenario", [gaussian((Noisy(0.1), 0.8), (NonStrategic(), 0.2)), skewed(Noisy(0.5))])
def test_gradient_ends_within_half_a_bin_of_the_stable_point(scenario):
    stable = solve(scenario).stable[0][0]
    final = play("gradient", scenario=scenario, sample_size=None).final_threshold
    assert final == pytest.approx(stable, abs=np.ptp(scenario.thresholds) / 128)


@pytest.mark.parametrize("name", CATALOGUE["threshold"])
@pytest.mark.slow
def test_defaults_do_not_depend_on_the_scores_units(name):
    population = Population(stats.norm(600, 30), stats.norm(690, 30))
    scaled = gaussian(Noisy(27), population=population, thresholds=(510, 870), cost=PowerCost.with_reach(90))
    plain, wide = (play(name, scenario=one, sample_size=None, horizon=20) for one in (gaussian(Noisy(0.3)), scaled))
    assert wide.steps["risk"] == pytest.approx(plain.steps["risk"], abs=1e-3)


@pytest.mark.parametrize("name", CATALOGUE["threshold"])
@pytest.mark.slow
def test_every_learner_heeds_the_loss(name):
    still = gaussian((NonStrategic(), 0.9), (Noisy(0.1), 0.1), cost=PowerCost(10))
    lax, strict = (play(name, scenario=replace(still, loss=loss), horizon=30) for loss in (Loss(1, 6), Loss(6, 1)))
    assert strict.final_threshold > lax.final_threshold + 0.15


@pytest.mark.parametrize("name", CATALOGUE["threshold"])
@pytest.mark.slow
def test_every_learner_plays_a_table_alike_whichever_way_its_score_runs(name):
    scores, labels = rows()
    population = TablePopulation(-scores, labels, lower_is_better=True)
    mirrored = gaussian(*ALL_THREE, population=population, thresholds=(-3, 1))
    upright, other = (play(name, scenario=one, horizon=8) for one in (table(*ALL_THREE), mirrored))
    assert np.array_equal(other.steps["threshold"], -upright.steps["threshold"])
    assert other.final_regret == upright.final_regret >= -1e-6


@pytest.mark.parametrize("name", ["zeroth-order", "ucb"])
def test_the_bandits_find_what_retraining_cannot(name):
    found = np.mean([play(name, "Mixed-v0", seed).final_regret for seed in range(10)])
    assert found < 0.02 < play("rrm", "Mixed-v0").steps["regret"].mean()


def test_a_threshold_learner_is_refused_by_name_for_linear_rules():
    with pytest.raises(ValueError, match="ucb fits only thresholds"):
        run_episode(make("Linear-v0"), make_learner("ucb"), 0)


class Spy:
    needs = ()

    def reset(self, rules, knowledge, rng):
        self.knowledge, self.rng, self.rounds = knowledge, rng, getattr(self, "rounds", 0)

    def act(self, observation):
        return self.rounds / 100

    def update(self, observation, reward):
        self.rounds += 1

    def recommend(self):
        return 1.5


def test_a_learner_is_told_only_what_it_needs_and_scored_on_its_recommendation():
    spy = Spy()
    assert run_episode(make("Rational-v0"), spy, 0).final_regret == pytest.approx(0, abs=1e-7)
    assert spy.knowledge == Knowledge()
    assert spy.rng.random() != np.random.default_rng(0).random()
    spy.needs = ("cost",)
    run_episode(make("Rational-v0"), spy, 0)
    assert spy.knowledge.cost.highest(0) == pytest.approx(1)
    assert replace(spy.knowledge, cost=None) == Knowledge()


def test_the_contract_check_finds_a_learner_that_remembers_the_last_episode():
    with pytest.raises(AssertionError, match="must forget"):
        check_learner(Spy())


def test_a_function_from_observations_to_actions_is_a_learner():
    episode = run_episode(make("Noisy-v0", horizon=4), from_policy(lambda seen: seen[-1:], "clock", 0, 0), 0)
    assert episode.steps["threshold"].tolist() == [1, 1.5, 2, 2.5]


def test_evaluate_policy_runs_a_learner_without_needs():
    env = make("Mixed-v0", sample_size=None)
    mean, spread = evaluate_policy(LearnerPolicy(make_learner("rrm"), env), Monitor(env), n_eval_episodes=2)
    assert (mean, spread) == pytest.approx(
        (-play("rrm", "Mixed-v0", sample_size=None).steps["risk"].sum(), 0), abs=1e-4
    )
    with pytest.raises(ValueError, match="needs"):
        LearnerPolicy(make_learner("oracle"), env)


def test_a_learner_of_samples_says_so_where_it_would_get_summaries():
    learner = make_learner("rrm", "Linear-v0")
    with pytest.raises(ValueError, match="observation='sample'"):
        run_episode(make("Linear-v0"), learner, 0)
    with pytest.raises(ValueError, match="flat observations"):
        LearnerPolicy(learner, make("Linear-v0", observation="sample"))
