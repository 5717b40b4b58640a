"""Running again into a folder: users' files, damaged pieces, and reuse."""

import shutil
import warnings
from pathlib import Path

import pytest

from strat_env.training import load_policy, load_results
from strat_env.training.rl import run as training_run
from strat_env.training.run import workers
from strat_env.training.store.outputs import LEDGER

COMPARE = "compare --env Mixed-v0 --learners rrm,naive --seeds 10 --set horizon=2"
TINY = ("n_envs=2", "n_steps=8", "batch_size=16", "n_epochs=1", "net_arch=[2]")
WITH_PPO = f"{COMPARE} --learners ppo --set ppo.steps=16 " + " ".join(f"--set ppo.{one}" for one in TINY)
TRAIN = "train --env Lagged-v0 --set horizon=3 --steps 64 " + " ".join(f"--hyper {one}" for one in TINY)
DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "empty": lambda content: b"",
    "changed": lambda content: content[:300] + bytes([content[300] ^ 1]) + content[301:],
}


@pytest.fixture
def run(cli, monkeypatch):
    """Returns the errors of a command that draws nothing. `run.played` counts the parts that it played."""
    play = workers.play

    def counted(*arguments):
        run.played += 1
        return play(*arguments)

    def run(command, status=0):
        run.played = 0
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            found, _, errors = cli(*command.split(), "--quiet")
        assert found == status, errors
        return errors

    monkeypatch.setattr(workers, "play", counted)
    monkeypatch.setattr("strat_env.training.comparison.write_report", lambda *arguments, **more: None)
    monkeypatch.setattr("strat_env.training.run.training.curve_picture", lambda *arguments: b"")
    return run


def damage(path, how="cut"):
    path.write_bytes(DAMAGE[how](path.read_bytes()))
    return path


def test_users_files_in_a_result_folder_stay(cli):
    command = [*COMPARE.replace("rrm,", "").split(), "--out", "a"]
    assert cli(*command)[0] == 0
    names = ["figures/2024-thesis.svg", "parts/mine.npz", f"parts/{'0' * 20}.npz", "parts/x.failed", "failures.csv"]
    mine = [Path("a", name) for name in [*names, "groups.csv", ".notes.unfinished"]]
    for path in mine:
        path.write_text("mine\n")
    assert cli(*command)[0] == 0
    assert [path.read_text() for path in mine] == ["mine\n"] * len(mine)
    assert load_results("a").failures.empty


def test_the_parts_of_code_that_was_edited_go(run, monkeypatch):
    command = f"{COMPARE} --learners own_learners:Constant --out a"
    run(command)
    before = set(Path("a/parts").iterdir())
    monkeypatch.setattr("own_learners.Constant.recommend", lambda self: 0.5)
    run(command)
    assert run.played == len(before - set(Path("a/parts").iterdir())) == 1


def test_reuse_plays_only_what_is_new(run):
    run(f"{COMPARE} --out a")
    run(f"{COMPARE} --learners ucb --out b --reuse a")
    assert run.played == 1
    run(f"{COMPARE} --learners ucb --out c")
    assert run.played >= 3
    assert Path("b/steps.csv").read_bytes() == Path("c/steps.csv").read_bytes()


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_part_is_named_and_played_again_and_never_copied(run, how):
    run(f"{COMPARE} --out a")
    steps, part = Path("a/steps.csv").read_bytes(), damage(min(Path("a/parts").iterdir()), how)
    for options, folder in (("--out b --reuse a", "b"), ("--out a", "a")):
        assert f"{part} is damaged" in run(f"{COMPARE} {options}")
        assert (run.played, Path(folder, "steps.csv").read_bytes()) == (1, steps)
        assert "damaged" not in run(f"{COMPARE} --out {folder}")


def test_a_part_under_the_name_of_other_episodes_is_damaged(run):
    run(f"{COMPARE.replace('10', '20')} --out a")
    first, *others = Path("a/parts").iterdir()
    for other in others:
        shutil.copy(first, other)
    assert "is damaged" in run(f"{COMPARE.replace('10', '20')} --out a")


def test_a_part_under_the_name_of_another_learner_is_damaged(run):
    run(f"{COMPARE} --out a")
    steps, (first, second) = Path("a/steps.csv").read_bytes(), Path("a/parts").iterdir()
    shutil.copy(first, second)
    for options, folder in (("--out b --reuse a", "b"), ("--out a", "a")):
        assert f"{second} is damaged" in run(f"{COMPARE} {options}")
        assert Path(folder, "steps.csv").read_bytes() == steps


def test_a_damaged_record_of_a_training_is_named(run):
    run(f"{TRAIN} --out p")
    assert f"{damage(Path('p/curve.csv'))} is damaged" in run(f"{TRAIN} --out p")


def test_a_damaged_table_is_refused_by_name_until_it_is_written_again(run):
    run(f"{COMPARE} --out a")
    table = Path("a/steps.csv")
    whole = table.read_bytes()
    table.write_bytes(whole.replace(b"\r\n", b"\n"))  # as git may leave it
    assert len(load_results("a").steps) == 40
    table.write_bytes(whole[: whole.rindex(b"\n", 0, -1) + 1])
    with pytest.raises(ValueError, match=r"steps\.csv is damaged"):
        load_results("a")
    assert "steps.csv" in run(f"{COMPARE} --out a")
    assert table.read_bytes() == whole


@pytest.mark.parametrize("content", ["", "{", "[]", '{"kind": "comparison", "format_version": 1}'])
def test_damaged_settings_are_refused_and_the_work_can_still_be_reused(run, content):
    run(f"{COMPARE} --out a")
    Path("a/settings.json").write_text(content)
    assert "settings.json is damaged" in run(f"{COMPARE} --out a", status=2)
    run(f"{COMPARE} --out b --reuse a")
    assert run.played == 0


def test_a_folder_that_lost_its_ledger_opens_and_goes_on(run):
    run(f"{COMPARE} --out a")
    Path("a", LEDGER).unlink()
    assert len(load_results("a").episodes) == 20
    assert (run(f"{COMPARE} --out a"), run.played) == ("Reused 20 of 20 episodes.\n", 0)


def test_a_damaged_policy_of_a_comparison_is_trained_again_and_a_whole_one_is_reused(run, monkeypatch):
    run(f"{WITH_PPO} --out a")
    steps, model = Path("a/steps.csv").read_bytes(), damage(next(Path("a/policies").glob("*/model.zip")))
    assert f"{model} is damaged" in run(f"{WITH_PPO} --out a")
    assert Path("a/steps.csv").read_bytes() == steps
    monkeypatch.delattr(workers, "train")
    run(f"{WITH_PPO.replace('--seeds 10', '--seeds 11')} --out b --reuse a")
    assert load_policy(next(Path("b/policies").iterdir())).training_steps == 16


@pytest.mark.parametrize("name", ["model.zip", "normalizer.pkl", "finished.json"])
def test_a_damaged_policy_is_refused_by_name_and_its_command_trains_it_again(run, name):
    run(f"{TRAIN} --out p")
    path = damage(Path("p", name))
    assert f"{path} is damaged" in run(f"{COMPARE} --learners ./p --out a", status=2)
    assert f"{path} is damaged" in run(f"{TRAIN} --out p")
    assert load_policy("p").training_steps == 64


def test_a_damaged_checkpoint_is_named(run):
    run(f"{TRAIN} --out p")
    path = damage(Path("p/checkpoints/32/model.zip"))
    assert f"{path} is damaged" in run(f"{TRAIN} --out p")
    with pytest.raises(ValueError, match="is damaged"):
        load_policy(path.parent)


def test_a_training_whose_state_is_damaged_starts_again(run, monkeypatch):
    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save = training_run._checkpoint
    with monkeypatch.context() as patch:
        patch.setattr(training_run, "_checkpoint", save_and_stop)
        assert run(f"{TRAIN} --out p", status=130).count("\n") == 1
    assert f"{damage(Path('p/resume.pkl'), 'changed')} is damaged" in run(f"{TRAIN} --out p")
    run(f"{TRAIN} --out whole")
    assert Path("p/curve.csv").read_bytes() == Path("whole/curve.csv").read_bytes()
    assert not Path("p/resume.pkl").exists()
