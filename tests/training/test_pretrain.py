"""`strat-env train --algorithm pretrain`, and its teacher."""

import numpy as np
import pandas as pd
import pytest
from support import make

from strat_env.agents import make_learner, run_episode
from strat_env.agents.pretrained import WEIGHTS, shipped_network
from strat_env.agents.tasks import Refused
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.scenarios import lattice_of
from strat_env.training import load_policy, train
from strat_env.training.rl import pretrain
from strat_env.training.rl.pretrain_lessons import Teacher, task_from_mixture

SHORT = {"horizon": 10}


@pytest.fixture(autouse=True)
def short_iterations(monkeypatch):
    monkeypatch.setattr(pretrain, "_ITERATION_STEPS", 300)
    monkeypatch.setattr(pretrain, "_CURVE_EPISODES", 8)


def test_the_teachers_marks_differ_as_the_returns_of_the_schedules_that_they_stand_for():
    env = make("Cycle-v0")
    env.reset(seed=3)
    world = env.unwrapped.scenario
    teacher = Teacher(lattice_of(world.game, np.linspace(-1, 3, 65)), Payoffs.of(world.loss))
    schedule = np.array([30, 34, 28, 31, 36, 33])[:, None]
    for now, marks in enumerate(teacher.marks(schedule, sweeps=0)):
        changed = [np.where(np.arange(6)[:, None] == now, edge, schedule) for edge in range(65)]
        returns = np.array([teacher.rewards(other).sum() for other in changed])
        assert marks - marks[0] == pytest.approx(returns - returns[0], abs=1e-10)


def test_the_mixture_has_nothing_that_is_held_out():
    rng = np.random.default_rng(0)
    for task in [task_from_mixture(rng) for _ in range(50)]:
        assert not task.is_held_out
        assert not task.keywords["change_rate"]


@pytest.mark.slow
def test_a_network_learns_from_scratch_and_then_plays_other_bins_but_no_other_rules(cli, monkeypatch):
    monkeypatch.setattr(pretrain, "_ITERATION_STEPS", 1500)
    command = ["train", "--env", "Mixed-v0", "--set", "horizon=10", "--algorithm", "pretrain", "--steps", 12_000]
    status, out, errors = cli(*command, "--out", "own")
    assert status == 0, errors
    assert "12,000 steps" in out
    curve = pd.read_csv("own/curve.csv").mean_reward
    assert curve.iloc[-1] > curve.iloc[0]
    policy = load_policy("own")
    assert run_episode(make("Mixed-v0", **SHORT), policy, 0).steps["regret"].mean() < 0.02
    assert run_episode(make("Mixed-v0", bins=128, **SHORT), policy, 0).steps["regret"].mean() < 0.03
    with pytest.raises(Refused, match='not trained with labels="accepted"'):
        run_episode(make("Selective-v0"), policy, 0)


@pytest.mark.slow
def test_an_interrupted_training_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    def trained(folder, seed=0):
        train("Open-v0", "pretrain", out=tmp_path / folder, steps=900, seed=seed, keywords=SHORT)
        return [(tmp_path / folder / name).read_bytes() for name in (WEIGHTS, "curve.csv")]

    whole, iterate, starts = trained("whole"), pretrain.Pretraining._iterate, []

    def interrupted_once(recipe, state, advance):
        starts.append(state.steps)
        if len(starts) == 3:
            raise KeyboardInterrupt
        iterate(recipe, state, advance)

    monkeypatch.setattr(pretrain.Pretraining, "_iterate", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        trained("parts")
    assert trained("parts") == whole
    assert starts == [0, 320, 640, 640]
    assert load_policy(tmp_path / "parts" / "checkpoints" / "320").training_steps == 320
    assert trained("other", seed=1)[0] != whole[0]


@pytest.mark.slow
def test_going_on_from_ours_keeps_what_it_knows_and_adds_the_new_rules(tmp_path):
    ours, late = make_learner("pretrained"), {"outcome_delay": 25, "horizon": 30}
    before = {name: values.copy() for name, values in ours.network.weights.items()}
    with pytest.raises(Refused, match="outcome_delay=25"):
        run_episode(make("Open-v0", **late), ours, 0)
    own = train("Open-v0", "pretrain", out=tmp_path, steps=900, keywords=late, hyperparameters={"start": "pretrained"})
    assert own.training_steps == ours.training_steps + 900
    assert np.isfinite(run_episode(make("Open-v0", **late), own, 0).expected_rewards).all()
    earned = [run_episode(make("Climb-v0"), learner, 0).expected_rewards.mean() for learner in (ours, own)]
    assert earned[1] == pytest.approx(earned[0], abs=0.02)
    assert all(np.array_equal(values, before[name]) for name, values in shipped_network().weights.items())


def test_a_damaged_file_of_weights_is_named(tmp_path):
    train("Open-v0", "pretrain", out=tmp_path, steps=0, keywords=SHORT)
    np.savez(tmp_path / WEIGHTS, edge=np.array([{"a pickle": 1}]))
    with pytest.raises(ValueError, match=f"{WEIGHTS} is damaged"):
        load_policy(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--env", "Unseen-v0"], "held out"),
        (["--env", "Shifting-v0"], "change_rate must be 0"),
        (["--env", "Lending-v0", "--set", "per_group=true"], "one threshold for all"),
        (["--env", "Linear-v0"], "fits only thresholds"),
        (["--env", "Open-v0", "--hyper", "start=nowhere"], "start must be scratch, pretrained or a folder"),
        (["--env", "Open-v0", "--hyper", "mixture=2"], "mixture must be at most 1"),
        (["--env", "Open-v0", "--hyper", "sweep=2"], "sweeps"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_the_reason(cli, tmp_path, arguments, reason):
    status, _, errors = cli("train", "--algorithm", "pretrain", "--out", "own", *arguments)
    assert status != 0
    assert reason in " ".join(errors.split())
    assert not (tmp_path / "own").exists()
