from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import ALL_THREE, gaussian, make, skewed

from strat_env import Loss, Noisy, Population, PowerCost, Rational
from strat_env.agents import Knowledge, Rules, make_learner, run_episode
from strat_env.estimation.report_model import CELL, CENTRES, Mixture, histograms, reports_cdf

pytestmark = pytest.mark.slow

SCENARIO = gaussian(*ALL_THREE, loss=Loss(2, 1))
# The same, in shares of its range.
MIXTURE = Mixture(reach=1 / 4, sigma=0.2 / 4, rational=0.4, noisy=0.4)
MASSES = (
    np.diff(stats.norm.cdf(4 * (CENTRES[:, None, None] + [-CELL / 2, CELL / 2]) - 1, [[0], [1]], 1 / 3))[..., 0] / 2
)
EDGES = np.linspace(0, 1, 65)


def regrets(name, seed=0, **keywords):
    return run_episode(make(name, **keywords), make_learner("plug-in"), seed).steps["regret"]


def test_the_models_risk_is_the_scenarios():
    thresholds = np.linspace(0, 1, 41)
    rejected = reports_cdf(MASSES, thresholds, np.empty(0), MIXTURE)[:, 0]
    assert SCENARIO.loss.risk(rejected, MASSES.sum(axis=0)) == pytest.approx(
        SCENARIO.risk(4 * thresholds - 1), abs=5e-4
    )


@pytest.mark.parametrize("threshold", [-1, 0.5, 0.9, 3])
def test_the_models_histogram_is_the_environments(threshold):
    env = make("Noisy-v0", scenario=SCENARIO, sample_size=None)
    env.reset(seed=0)
    observed = env.step(env.unwrapped.action_for(threshold))[0][:-3].reshape(2, -1).T
    predicted = histograms(MASSES, np.array([(threshold + 1) / 4]), [MIXTURE], EDGES, hides_labels=False).ravel()
    assert predicted == pytest.approx(observed.ravel(), abs=2e-4)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [("Unknown-v0", {}), ("Fico-v0", {}), ("Noisy-v0", {"scenario": skewed((Rational(), 0.6), (Noisy(0.5), 0.4))})],
)
def test_plug_in_has_little_regret_whatever_the_population(name, keywords):
    assert np.mean([regrets(name, seed, horizon=60, **keywords) for seed in range(2)]) < 0.002


@pytest.mark.parametrize("sample_size", [10_000, None])
def test_more_data_on_lumpy_scores_does_not_move_it_off_the_optimum(sample_size):
    # Without the model's lumps, this rises to 0.0008.
    assert regrets("Fico-v0", sample_size=sample_size)[10:].max() < 0.0002


@pytest.mark.parametrize("seed", [9953215986202, 106062348252201])
def test_it_does_not_take_rational_agents_for_ones_who_just_miss_the_threshold(seed):
    assert regrets("Mixed-v0", seed)[-1] < 0.002


@pytest.mark.parametrize(
    "changes",
    [
        {"population": Population(stats.norm(-0.4, 0.3), stats.norm(0.6, 0.3))},
        {"population": Population(stats.norm(0.5, 0.4), stats.norm(1.5, 0.4))},
        {"cost": PowerCost.with_reach(0.5)},
        {"responses": [Noisy(0.3)]},
    ],
)
def test_it_is_near_the_new_optimum_three_rounds_after_a_change(changes):
    before, after = (make("Noisy-v0", scenario=one) for one in (SCENARIO, replace(SCENARIO, **changes)))
    learner, rules = make_learner("plug-in"), Rules((-1, 3), loss=SCENARIO.loss)
    learner.reset(rules, Knowledge(), np.random.default_rng(0))
    (observation, _), found = before.reset(seed=0), []
    after.reset(seed=1)
    for env in [before] * 20 + [after] * 4:
        observation, reward, *_, info = env.step(rules.action_for(learner.act(observation)))
        learner.update(observation, reward)
        found.append(info["regret"])
    assert max(found[19], found[23]) < 0.003 < 0.008 < found[20]


def test_a_world_that_stays_raises_no_alarm():
    deaf = run_episode(make("Unknown-v0"), make_learner("plug-in", alarm=1e9), 0)
    assert np.array_equal(deaf.steps["regret"], regrets("Unknown-v0"))


@pytest.mark.parametrize(
    "keywords",
    [
        {"sample_size": 1},
        {"sample_size": 10**9},
        {"bins": 2},
        {"bins": 1000},
        {"bins": 7, "actions": "discrete"},
        {"scenario": replace(SCENARIO, thresholds=(5, 6))},
        {"scenario": replace(SCENARIO, thresholds=(-300, 300))},
    ],
)
def test_it_plays_on_where_its_histograms_say_little_or_too_much(keywords):
    assert np.isfinite(regrets("Noisy-v0", horizon=8, **keywords)).all()


def test_it_finds_the_optimum_without_the_labels_of_the_rejected():
    assert np.mean([regrets("Selective-v0", seed) for seed in range(3)]) < 0.002


def test_in_a_changing_world_it_has_under_half_the_regret_of_retraining():
    rrm = np.mean([run_episode(make("Shifting-v0"), make_learner("rrm"), seed).steps["regret"] for seed in range(3)])
    assert np.mean([regrets("Shifting-v0", seed) for seed in range(3)]) < rrm / 2
