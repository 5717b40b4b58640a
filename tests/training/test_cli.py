import json
import os
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest
import tomli_w
from support import ROOT, THRESHOLD_IDS, preset, rows

from strat_env import Scenario
from strat_env.training import load_results

DATA = "--data t.csv --score score --label repaid"


@pytest.fixture
def run(cli):
    scores, labels = rows(digits=2)
    frame = pd.DataFrame({"score": scores, "repaid": labels, "sex": ["f", "m"] * 150, "all": 1, "pd": 1 - scores})
    frame.to_csv("t.csv", index=False)
    return lambda command: cli(*shlex.split(command))


def words(text):
    return " ".join(text.split())


def test_list_names_every_environment_and_learner(run):
    _, out, _ = run("list")
    assert all(name in out for name in [*THRESHOLD_IDS, "Linear-v0", "oracle-adaptive", "recurrent-ppo"])


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("Mixed-v0", "Retraining never settles: it cycles between 0.5000 and 0.921"),
        ("Noisy-v0", "Retraining settles at 0.9095. There its risk is 0.221"),
        ("Fico-v0", "Measured: real scores and outcomes"),
        ("Unknown-v0", "This is the one of seed 0"),
        ("Linear-v0", "the optimum, in closed form"),
    ],
)
def test_solve_says_it_in_plain_words(run, name, sentence):
    assert sentence in words(run(f"solve --env {name}")[1])


def test_solve_prints_one_json_object_and_draws(run):
    found = json.loads(run("solve --env StratEnv/Rational-v0 --json --diagnose --max-burden 0.1 --plot p.svg")[1])
    assert (found["optimal_threshold"], *found["stable"][0]) == pytest.approx((1.5, 1, 3), abs=4e-4)
    assert found["capped"]["burden"] == pytest.approx(0.1)
    assert [check["holds"] for check in found["diagnostics"]] == [True, True, True, False]
    assert "optimal (1.5)" in Path("p.svg").read_text()


def test_flags_amount_to_the_scenario_file_that_they_write(run):
    flags = "--group sex --reach 0.5 --rational 0.5 --noisy 0.3 --sigma 0.1 --false-accept 2"
    from_flags = json.loads(run(f"solve {DATA} {flags} --write-scenario s/s.toml --json")[1])
    assert from_flags == json.loads(run("solve --scenario s/s.toml --json")[1])
    assert set(from_flags["groups"]) == {"f", "m"}
    assert [one["share"] for one in Scenario.from_file("s/s.toml").to_dict()["responses"]] == pytest.approx(
        [0.5, 0.3, 0.2]
    )


def test_a_printed_threshold_has_the_risk_that_stands_beside_it(run):
    Path("t.csv").write_text("score,repaid\n0,0\n500.00001,0\n500.00003,1\n1000,1")
    assert "naive 500.00002 0.00000" in words(run(f"solve {DATA} --reach 100 --rational 0%")[1])


def test_ranges_give_a_recommendation_and_say_what_was_measured(run):
    out = words(run(f"solve {DATA} --reach 0.2:0.8 --rational 0.2:0.9")[1])
    assert all(
        part in out
        for part in ("Measured: the scores and outcomes of 300 rows", "Assumed, and not measured:", "all-rational")
    )


def test_a_score_that_runs_the_wrong_way_is_warned_of_until_the_flag_is_given(run):
    command = "solve --data t.csv --score pd --label repaid --reach 0.5 --json"
    assert "--lower-is-better" in run(command)[2]
    _, out, errors = run(f"{command} --lower-is-better")
    upright = json.loads(run(f"solve {DATA} --reach 0.5 --json")[1])
    assert (json.loads(out)["optimal_threshold"], errors) == (pytest.approx(1 - upright["optimal_threshold"]), "")


@pytest.mark.slow
def test_compare_prints_the_ranking_and_a_command_that_repeats_it(run):
    status, out, _ = run("compare --env Fico-v0 --learners naive,rrm --set horizon=9 --set sample_size=none --out a")
    assert status == 0
    assert "rrm wins" in out
    assert "The behaviour is assumed" in Path("a/report.html").read_text()
    run(load_results("a").settings["command"].removeprefix("strat-env"))
    assert Path("FOLDER/steps.csv").read_bytes() == Path("a/steps.csv").read_bytes()


def test_a_learners_failure_sets_the_exit_status(run):
    status, out, errors = run("compare --env Mixed-v0 --learners naive,own_learners:Flaky --set horizon=2 --out a")
    assert (status, "naive is the only one" in out) == (1, True)
    assert str(load_results("a").failures.seed[0]) in errors


@pytest.mark.slow
def test_a_plugins_response_works_by_name_in_every_worker(run):
    data = preset("Rational-v0").to_dict() | {"responses": [{"type": "own_overshoot", "margin": 0.2}]}
    Path("s.toml").write_text(tomli_w.dumps(data))
    run("compare --scenario s.toml --plugin own_learners --learners best-fixed --set horizon=2 --jobs 2 --out a")
    assert load_results("a").summary.final_threshold[0] == pytest.approx(1.3, abs=0.02)


SWEEP = """envs = ["Noisy-v0"]
learners = ["rrm", "ucb"]
seeds = 10
set = { horizon = 4 }
grid = { sigma = [0.1, 0.5], ucb.arms = [3] }
"""


@pytest.mark.slow
def test_a_sweep_takes_one_more_learner_and_reuses_finished_work(run):
    Path("s.toml").write_text(SWEEP, encoding="utf-8-sig", newline="\r\n")
    run("sweep s.toml --out a")
    run("sweep s.toml --out b --add own_learners:Constant --reuse a")
    assert load_results("b").episodes.groupby(["param.sigma", "learner"]).size().tolist() == [10] * 6
    assert {one.name for one in Path("a/parts").iterdir()} < {one.name for one in Path("b/parts").iterdir()}
    assert Path("b/figures/01-sweep-sigma.svg").exists()


@pytest.mark.parametrize("command", ["train --algorithm schedule-search --steps 0", "compare --learners naive"])
def test_a_gamed_table_is_warned_of(run, command):
    table = f"--data {ROOT}/tests/release/v2/loans.csv --score score --label repaid --reach 20"
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        status, out, errors = run(f"{command} {table} --set horizon=2 --out a")
    assert (status, "as gaming leaves at a cut-off" in out + errors) == (0, True)
    if command.startswith("compare"):
        assert "as gaming leaves at a cut-off" in Path("a/report.html").read_text()


def test_train_takes_hyperparameters_and_reports_the_steps_really_taken(run):
    out = run("train --env Mixed-v0 --algorithm ppo --steps 100 --hyper n_envs=8 --set horizon=3 --out p")[1]
    assert "for 256 steps" in out
    assert json.loads(Path("p/settings.json").read_text())["settings"]["hyperparameters"]["n_envs"] == 8


def test_a_folder_that_is_named_as_an_algorithm_is_not_passed_over_in_silence(run):
    assert "name ./ppo in" in run("train --env Mixed-v0 --steps 0 --hyper batch_size=1e2 --out ppo")[1]
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        assert "write ./ppo" in run("compare --env Mixed-v0 --learners ppo --set ppo.steps=0 --set horizon=2")[2]
    Path("s.toml").write_text('envs = ["Mixed-v0"]\nlearners = ["./ppo"]\nset.horizon = 2')
    run("sweep s.toml --out a")
    assert load_results("a").summary.training_steps.tolist() == [0]


def test_one_episode_names_no_winner(run):
    assert "one episode cannot tell who wins" in run("compare --env Mixed-v0 --learners rrm,naive --seeds 1")[1]


@pytest.mark.slow
def test_without_the_rl_extra_the_rest_works_and_ppo_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['stable_baselines3'] = None; from strat_env.training.cli import main; main()"

    def run(learners):
        command = [sys.executable, "-c", code, "compare", "--env", "Mixed-v0", "--learners", learners]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
        )

    assert b"naive is the only one" in run("naive").stdout
    refused = run("naive,ppo")
    assert (refused.returncode, b"strat-env[rl]" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_figures_draws_all_six(run):
    assert run("figures --out f --format svg")[0] == 0
    names = {"responses", "sawtooth", "settling", "noise", "oracle", "delayed-impact"}
    assert {one.stem for one in Path("f").glob("*.svg")} == names
    assert "peak of the cycle" in Path("f/sawtooth.svg").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare --env Mixd-v0", "Did you mean 'Mixed-v0'"),
        ("compare --learners ppo,rmm", "Did you mean 'rrm'"),
        ("compare --learners ppo --set horizn=3", "Did you mean 'horizon'"),
        ("compare --learners oracle --set oracle.epsilom=3", "Did you mean 'epsilon'"),
        ("compare --learners nowhere:Mine", "cannot import"),
        ("compare --env Linear-v0 --learners ucb", "ucb fits only thresholds"),
        ("compare --seeds 0", "seeds must be at least 1"),
        ("compare --learners ppo --out t.csv/results", "cannot write"),
        ("train --env Noisy-v0 --algorithm pp0 --out p", "Did you mean 'ppo'"),
        ("train --env Noisy-v0 --hyper n_epochs=1.5 --out p", "n_epochs must be a whole number"),
        ("train --env Noisy-v0 --hyper n_epochs=0 --out p", "n_epochs must be at least 1"),
        ("train --env Noisy-v0 --hyper gamma=2 --out p", "gamma must be at most 1"),
        ("train --env Noisy-v0 --hyper target_kl=low --out p", "target_kl must be a finite number"),
        ("train --env Noisy-v0 --hyper net_arch=64 --out p", "list of layer sizes"),
        ("train --env Noisy-v0 --hyper policy_kwargs=3 --out p", "table of keywords"),
        ("train --env Noisy-v0 --hyper normalize_reward=no --out p", "true or false"),
        ("compare --learners oracle-adaptive --set oracle-adaptive.only_upward=no", "true or false"),
        ("compare --learners ppo --set ppo.batch_size=1", "does not accept these hyperparameters"),
        ("sweep none.toml --out a", "no such file"),
        ("solve --scenario none.toml", "no such file"),
        ("solve --env Noisy-v0 --plot p.bmp", "picture format"),
        (f"solve {DATA} --reach 1 --rational 0.5 --non-strategic 0.3", "must sum to 1"),
        (f"solve {DATA} --reach 1 --sigma 0", "rational"),
        (f"solve {DATA} --reach 1 --thresholds 2:1", "empty range"),
        (f"solve {DATA}", "--reach is missing"),
        ("solve --data t.csv --score score --label all --reach 1", "one label only"),
        ("solve --data t.csv --score scor --label repaid --reach 1", "Did you mean 'score'"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause_before_anything_is_written(run, command, message):
    status, out, errors = run(command)
    assert (status, out) == (2, "")
    assert message in errors
    assert os.listdir() == ["t.csv"]  # noqa: PTH208
