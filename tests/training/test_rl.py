import gymnasium as gym
import pandas as pd
import pytest
import torch
from support import make

from strat_env.agents import run_episode
from strat_env.training import compare, load_policy, train
from strat_env.training.rl import run
from strat_env.training.rl.algorithms import ALGORITHMS

BRIEF = {"keywords": {"horizon": 5}, "steps": 600}
SDE = {"use_sde": True}
SMALL = {"ppo": {"n_steps": 8, "batch_size": 16}, "a2c": {}} | {
    name: {"learning_starts": 50, "batch_size": 16} for name in ("sac", "td3", "dqn")
}


def small(algorithm):
    return {"n_envs": 4} | SMALL[algorithm.rpartition("-")[2]]


def weights(policy):
    return torch.cat([one.flatten() for one in policy.network.loaded[0].policy.parameters()])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ppo")
    train("Mixed-v0", "ppo", out=folder, steps=30_000, keywords={"horizon": 20})
    return folder


def test_ppo_learns_in_seconds_and_its_curve_shows_it(trained):
    curve = pd.read_csv(trained / "curve.csv")
    assert curve.mean_regret.iloc[-1] < 0.01 < curve.mean_regret[0]
    assert curve.steps.iloc[-1] == load_policy(trained).training_steps == 30_720
    assert {"curve.png", "settings.json", "scenario.toml", "normalizer.pkl"} < {one.name for one in trained.iterdir()}


def test_a_folder_or_a_checkpoint_competes_with_its_budget_beside_it(trained):
    checkpoint = min((trained / "checkpoints").iterdir(), key=lambda one: int(one.name))
    with pytest.warns(UserWarning, match="too few training seeds"):
        summary = compare(
            "Mixed-v0", {"end": trained, "early": checkpoint, "rrm": "rrm"}, keywords={"horizon": 20}
        ).summary
    assert summary.learner[0] == "end"
    assert summary.set_index("learner").training_steps.to_dict() == {
        "end": 30_720,
        "early": int(checkpoint.name),
        "rrm": 0,
    }


def test_playing_leaves_the_normaliser_frozen(trained):
    policy, env = load_policy(trained), make("Mixed-v0")
    first, _, again = (run_episode(env, policy, seed).steps["threshold"].tolist() for seed in (0, 1, 0))
    assert first == again


@pytest.mark.parametrize(
    ("name", "keywords", "difference"),
    [("Mixed-v0", {"bins": 32}, "bins is 64 there and 32 here"), ("Fico-v0", {}, "range"), ("Linear-v0", {}, "kind")],
)
def test_a_policy_is_refused_where_it_does_not_fit(trained, name, keywords, difference):
    with pytest.raises(ValueError, match=f"does not fit.*{difference}"):
        compare(name, [trained], keywords=keywords)


@pytest.mark.parametrize(
    ("name", "algorithm", "more"),
    [
        *(pytest.param("Unknown-v0", name, {}, marks=pytest.mark.slow) for name in ALGORITHMS),
        *(pytest.param("Mixed-v0", name, SDE, marks=pytest.mark.slow) for name in ("a2c", "sac", "recurrent-ppo")),
        pytest.param("Linear-v0", "sac", {}, marks=pytest.mark.slow),
        ("Wild-v0", "ppo", {"n_stack": 2} | SDE),
    ],
)
def test_an_interrupted_run_goes_on_to_the_same_policy(tmp_path, monkeypatch, name, algorithm, more):
    def trained_into(folder):
        return train(name, algorithm, out=tmp_path / folder, hyperparameters=small(algorithm) | more, **BRIEF)

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    whole, save = trained_into("whole"), run._checkpoint
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run, "_checkpoint", save_and_stop)
        trained_into("stopped")
    with pytest.raises(ValueError, match="has not finished"):
        load_policy(tmp_path / "stopped")
    assert torch.equal(weights(trained_into("stopped")), weights(whole))
    assert len(run_episode(make(name, horizon=5), whole, 0).steps["risk"]) == 5


def test_a_stored_policy_sees_the_stack_of_observations_that_it_saw_in_training(tmp_path):
    keywords, hyperparameters = {"horizon": 5, "sample_size": None}, small("ppo") | {"n_stack": 3}
    policy = train("Climb-v0", "ppo", out=tmp_path, steps=320, keywords=keywords, hyperparameters=hyperparameters)
    assert policy.network.loaded[0].observation_space.shape == (3 * 135,)
    played = [run_episode(make("Climb-v0", **keywords), policy, seed).rewards.mean() for seed in (0, 1)]
    assert played == pytest.approx([pd.read_csv(tmp_path / "curve.csv").mean_reward.iloc[-1]] * 2, abs=1e-6)


def test_an_algorithm_that_is_named_is_trained_first_once_for_each_training_seed():
    keywords = {"horizon": 5, "ppo.steps": 2048, "dqn.steps": 160}
    episodes = compare("Mixed-v0", ["ppo", "dqn"], keywords=keywords, training_seeds=3, seeds=10).episodes
    assert episodes.groupby(["learner", "training_seed"]).size().tolist() == [10] * 6
    assert episodes[episodes.learner == "ppo"].groupby("training_seed").mean_risk.mean().nunique() == 3


def test_a_bad_hyperparameter_is_named_and_leaves_no_folder(tmp_path):
    with pytest.raises(ValueError, match="Did you mean 'gamma'"):
        train("Mixed-v0", "ppo", out=tmp_path / "out", hyperparameters={"gama": 0.9})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["train --algorithm ppo", "train --algorithm blind", "compare --learners sac"])
@pytest.mark.parametrize("name", [name for name in gym.registry if name.startswith("StratEnv/") and "Unseen" in name])
def test_nothing_is_trained_on_held_out_worlds(cli, tmp_path, name, command):
    status, _, errors = cli(*command.split(), "--env", name, "--set", "horizon=20", "--out", "a")
    assert (status, "held out" in errors, list(tmp_path.iterdir())) == (2, True, [])
