import gymnasium as gym
import numpy as np
import own_environments  # noqa: F401 (it registers the ids)
import pandas as pd
import pytest
from own_learners import Constant
from support import make, mixed

from strat_env.agents import from_policy, make_learner, run_episode
from strat_env.training import compare, train
from strat_env.training.plan.seeds import episode_seeds
from strat_env.training.plan.tasks import known_ids, task_of
from strat_env.training.rl.models import make_model
from strat_env.training.rl.trainers import recipe_for

SHORT = {"keywords": {"horizon": 4}, "seeds": 10}
SMALL = {"steps": 64, "hyperparameters": {"n_envs": 2, "n_steps": 8, "batch_size": 16}}


def by_learner(results):
    return results.summary.set_index("learner")


def test_with_a_burden_weight_ranks_and_best_fixed_go_by_the_reward_and_regret_still_by_the_risk():
    results = compare("Mixed-v0", "naive,assume-rational,best-fixed", keywords={"horizon": 4, "burden_weight": 2})
    summary, scenario, grid = by_learner(results), mixed(0.4), np.linspace(-1, 3, 2001)
    assert summary.index.tolist() == ["best-fixed", "naive", "assume-rational"]
    best = -(scenario.risk(grid) + 2 * scenario.burden(grid)).min()
    assert summary.expected_reward["best-fixed"] == pytest.approx(best, abs=2e-5)
    assert summary.expected_reward.to_numpy() == pytest.approx(-summary.mean_risk - 2 * summary.mean_burden)
    assert summary.shortfall.to_numpy() == pytest.approx(best - summary.expected_reward, abs=2e-5)
    assert summary.mean_regret.to_numpy() == pytest.approx(summary.mean_risk - scenario.risk(grid).min(), abs=2e-5)
    pair = results.pairs.iloc[-1]
    assert pair.difference == pytest.approx(summary.mean_risk["naive"] - summary.mean_risk["assume-rational"])
    assert pair.reward_difference == pytest.approx(-np.diff(summary.expected_reward)[-1])


def test_best_fixed_heeds_the_burden_weight_of_linear_rules():
    summary = by_learner(compare("Linear-v0", "naive,best-fixed", keywords={"horizon": 2, "burden_weight": 2}))
    assert summary.expected_reward["best-fixed"] > summary.expected_reward["naive"]


def test_the_rewards_that_are_recorded_are_those_that_were_paid():
    steps, episodes, _ = compare("Mixed-v0", Constant(1.0), **SHORT)
    env = make("Mixed-v0", horizon=4)
    env.reset(seed=int(episodes.seed[0]))
    paid = [env.step(env.unwrapped.action_for(1.0))[1] for _ in range(4)]
    assert steps.reward[:4].tolist() == pytest.approx(paid)
    assert episodes.mean_reward[0] == pytest.approx(np.mean(paid))
    assert episodes.reference_reward.to_numpy() == pytest.approx(episodes.mean_regret - episodes.mean_risk)


@pytest.mark.slow
def test_a_subclass_is_ranked_by_its_own_reward_and_every_numeric_key_is_kept(tmp_path):
    learners = {"safe": Constant(1.4), "cheap": Constant(0.4), "best-fixed": "best-fixed"}
    results = compare("Taxed-v0", learners, grid={"target": [0.25, 0.6]}, jobs=2, out=tmp_path, **SHORT)
    summary, steps = results.summary, results.steps
    assert summary.learner.tolist() == ["best-fixed", "cheap", "safe"] * 2
    assert summary.final_threshold[[0, 3]].tolist() == pytest.approx([0.25, 0.6], abs=0.02)
    assert summary.expected_reward.isna().all()
    assert summary.shortfall[1] == pytest.approx(summary.mean_reward[0] - summary.mean_reward[1])
    assert steps.tax.to_numpy() == pytest.approx(abs(steps.threshold - steps["param.target"]))
    assert steps["last"].fillna(0)[:4].tolist() == [0, 0, 0, 1]
    assert (set(steps["info.seed"]), set(steps["per/cent"]), steps.seed.nunique()) == ({7}, {2}, 10)
    assert "note" not in steps
    assert results.groups.empty


def test_wrappers_that_leave_the_reward_alone_keep_the_exact_figures_and_take_edits():
    keywords = {"horizon": 4, "share.rational": 0.9}
    wrapped, bare = (compare(name, "rrm,best-fixed", keywords=keywords) for name in ("own/Audited-v0", "Mixed-v0"))
    pd.testing.assert_frame_equal(wrapped.episodes.drop(columns="env"), bare.episodes.drop(columns="env"), atol=1e-7)
    assert wrapped.steps.audit.to_numpy() == pytest.approx(2 * bare.steps.burden)


def test_a_step_limit_below_the_horizon_ends_the_episodes(tmp_path):
    steps, episodes, _ = compare("Short-v0", "rrm,ucb", out=tmp_path)
    assert set(steps.groupby(["learner", "seed"]).size()) == {4}
    assert episodes.mean_risk[0] == pytest.approx(steps.risk[:4].mean())


def test_episodes_that_end_early_are_ranked_by_their_return(tmp_path):
    results = compare("Bankrupt-v0", {"rash": Constant(-0.5), "steady": Constant(1)}, out=tmp_path, **SHORT)
    assert by_learner(results).mean_reward.to_dict() == {"steady": 1, "rash": 2}
    assert results.summary.learner[0] == "steady"
    assert results.steps.groupby("learner").step.max().to_dict() == {"rash": 1, "steady": 4}


def test_rescaled_actions_keep_their_meaning_for_learners_and_for_policies():
    env = gym.make("Rescaled-v0", horizon=2, disable_env_checker=True)
    assert run_episode(env, Constant(1.4), 0).steps["threshold"] == pytest.approx(1.4, abs=1e-6)
    assert run_episode(env, from_policy(lambda _: [7.5], "p"), 0).steps["threshold"] == pytest.approx(2)


def test_a_changed_observation_shuts_out_only_the_learners_that_read_ours():
    with pytest.raises(ValueError, match=r"rrm cannot play in Stacked-v0.*layout of the observation"):
        compare("Stacked-v0", "rrm")
    assert compare("Stacked-v0", [Constant], **SHORT).summary.mean_risk[0] == pytest.approx(mixed(0.4).risk(1), 1e-4)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("Closed-v0", {"horizon": 5}, "cannot make Closed-v0.*horizon"),
        ("Taxed-v0", {"horizn": 5}, "Did you mean 'horizon'"),
        ("Taxd-v0", {}, "Did you mean 'Taxed-v0'"),
        ("CartPole-v1", {}, "not a strat-env environment"),
    ],
)
def test_a_mistake_about_an_id_is_named(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        compare(name, "naive", keywords=keywords)


def test_users_ids_are_listed_and_others_are_not():
    assert {"Taxed-v0", "own/Audited-v0", "Dial-v0", "Mixed-v0"} <= set(known_ids())
    assert "CartPole-v1" not in known_ids()


@pytest.mark.parametrize("name", ["Taxed-v0", "Closed-v0", "Short-v0", "Stacked-v0", "Dial-v0"])
@pytest.mark.slow
def test_a_users_id_trains_on_its_own_reward(name, tmp_path):
    policy = train(name, "ppo", out=tmp_path, **SMALL)
    task = task_of(name)
    untrained = np.genfromtxt(tmp_path / "curve.csv", delimiter=",", names=True)["mean_reward"][0]
    centre = from_policy(lambda _: np.zeros(1), "centre")
    assert untrained == pytest.approx(run_episode(task.make(), centre, 0).rewards.mean(), abs=0.05)
    assert len(run_episode(task.make(), policy, 0).rewards) == task.horizon


def test_a_new_kind_of_environment_needs_only_an_arena(tmp_path):
    learners = {"near": Constant(0.4), "far": Constant(-1)}
    results = compare("Dial-v0", learners, grid={"peak": [0.5, -1]}, out=tmp_path)
    assert results.summary.learner.tolist() == ["near", "far", "far", "near"]
    assert results.summary.mean_reward.tolist() == pytest.approx([-0.1, -1.5, 0, -1.4])
    assert " ".join(results.steps) == "env learner seed step dial reward param.peak"
    assert "Untrained: near wins." in (tmp_path / "report.html").read_text()
    with pytest.raises(ValueError, match="rrm fits only"):
        run_episode(gym.make("Dial-v0"), make_learner("rrm"), 0)


def test_training_never_meets_a_world_of_the_evaluation():
    drawn = []

    def world(rng):
        drawn.append(rng.random())
        return mixed(drawn[-1])

    task = task_of("Mixed-v0", {"scenario": world, "horizon": 2})
    model = make_model(recipe_for(task, "ppo", 64, 0, SMALL["hyperparameters"]))
    env = task.make()
    drawn.clear()
    model.learn(64)
    in_training = set(drawn)
    drawn.clear()
    for seed in episode_seeds(0, 30):
        env.reset(seed=seed)
    assert min(len(in_training), len(set(drawn))) >= 30
    assert not in_training & set(drawn)


def test_sigma_keeps_the_margin_and_a_reach_replaces_the_scale():
    scenario = task_of("Noisy-v0", {"margin": 0.2, "cost.reach": 0.5, "dynamics.turnover": 0.1}).keywords["scenario"]
    noisy = task_of("Noisy-v0", {"scenario": scenario, "sigma": 0.3}).scenario.responses[0][0]
    assert (noisy.sigma, noisy.margin, scenario.cost.scale, scenario.dynamics.turnover) == (0.3, 0.2, 2, 0.1)
