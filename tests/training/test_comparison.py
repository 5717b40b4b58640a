import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from own_learners import Constant, Flaky
from support import ROOT, gaussian, grouped, make, mixed

from strat_env import Group, Rational, solve
from strat_env.agents import from_policy, make_learner, run_episode
from strat_env.training import compare, load_results
from strat_env.training.plan.seeds import episode_seeds
from strat_env.training.rl.seeds import seeds_for_training
from strat_env.training.store.sources import late_files

SHORT = {"keywords": {"horizon": 5}, "seeds": 12}


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_tables_have_their_promised_columns_and_agree_with_each_other():
    steps, episodes, summary = compare("Mixed-v0", ["rrm", "best-fixed", "assume-rational"], **SHORT)
    assert " ".join(steps).startswith("env learner seed step threshold risk regret burden spent wasted ")
    assert steps.columns[-1] == "reward"
    assert " ".join(episodes) == (
        "env learner seed mean_risk mean_regret final_threshold final_regret mean_burden mean_spent mean_wasted "
        "needs oracle_queries training_steps training_seed mean_reward expected_reward reference_reward shortfall track"
    )
    assert summary.learner.tolist() == ["best-fixed", "assume-rational", "rrm"]
    assert summary.needs.tolist() == ["truth", "cost", ""]
    assert summary["rank"].fillna(0).tolist() == [0, 1, 2]
    assert summary.mean_risk.to_numpy() == pytest.approx(steps.groupby("learner").risk.mean()[summary.learner])


def test_all_learners_meet_the_same_episodes_and_a_seed_replays_one():
    episodes = compare("Unknown-v0", "rrm,best-fixed", **SHORT).episodes
    optima = (episodes.mean_risk - episodes.mean_regret).to_numpy().reshape(2, -1)
    assert optima[0] == pytest.approx(optima[1])
    assert len(set(optima[0])) == 12
    replayed = run_episode(make("Unknown-v0", horizon=5), make_learner("rrm"), int(episodes.seed[3]))
    assert replayed.steps["risk"].mean() == pytest.approx(episodes.mean_risk[3], abs=1e-12)


def test_no_evaluation_episode_is_a_training_episode():
    assert max(episode_seeds(0, 10_000)) < min(seeds_for_training(0)[1:])
    assert not set(episode_seeds(0, 1000)) & set(episode_seeds(1, 1000))


def test_learners_that_the_interval_cannot_part_share_a_rank():
    results = compare("Mixed-v0", {"a": Constant(1.4), "b": Constant(1.4), "c": Constant(0)}, **SHORT)
    assert results.summary["rank"].tolist() == [1, 1, 3]
    assert results.pairs.tied.tolist() == [True, False, False]


def test_policies_of_one_name_vary_by_training_seed_and_too_few_are_warned_of():
    policies = [from_policy(lambda _, at=at: [at / 10], "mine", 500, at) for at in range(2)]
    with pytest.warns(UserWarning, match=r"too few training seeds \(2\)"):
        (row,) = compare("Mixed-v0", policies, **SHORT).summary.itertuples()
    first, second = mixed(0.4).risk([1, 1.2])
    assert (row.training_seeds, row.training_steps) == (2, 500)
    assert row.mean_risk_high - row.mean_risk == pytest.approx(12.7062 * abs(first - second) / 2, rel=1e-3)


def test_a_grid_sweeps_keywords_scenario_fields_and_settings():
    grid = {"share.non_strategic": [0.1, 0.7], "Constant.threshold": [0.5, 1.5], "sample_size": [10, None]}
    summary = compare("Mixed-v0", [Constant], grid=grid, **SHORT).summary
    assert len(summary) == 8
    for _, row in summary.iterrows():
        scenario = mixed(row["param.share.non_strategic"])
        expected = scenario.risk(row["param.Constant.threshold"]) - solve(scenario).optimal_risk
        assert row.mean_regret == pytest.approx(expected, abs=1e-5)


def test_groups_have_a_table_of_their_own():
    groups = compare("Noisy-v0", [Constant], keywords={"scenario": grouped(), "horizon": 2}).groups
    assert groups[groups.group == "b"].burden.to_numpy() == pytest.approx(grouped().outcome(1)["burden/b"], abs=1e-5)


def test_linear_rules_are_written_in_original_units():
    results = compare("Linear-v0", ["rrm", "best-fixed"], **SHORT)
    assert results.rules.column[:5].tolist() == ["x0", "x1", "x2", "x3", "(intercept)"]
    last = results.steps.query("learner == 'best-fixed'").iloc[-1]
    held = results.rules.query("learner == 'best-fixed' and seed == @last.seed").weight.to_numpy()
    deployed = last[["weight.x0", "weight.x1", "weight.x2", "weight.x3", "intercept"]].to_numpy(float)
    assert deployed == pytest.approx(held, abs=1e-5)
    assert results.summary.regret_against[0] == "the optimum, in closed form"


def test_a_failure_is_reported_with_its_seed_and_loses_nothing_else():
    with pytest.warns(UserWarning, match="Flaky failed in .* ZeroDivisionError"):
        results = compare("Mixed-v0", [Flaky, "naive"], **SHORT)
    played = results.episodes.groupby("learner").seed.agg(set)
    assert set(results.failures.seed) == played["naive"] - played["Flaky"] != set()
    assert results.summary["rank"].fillna(0).tolist() == [1, 0]


@pytest.mark.slow
def test_the_files_are_the_same_for_any_number_of_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr(late_files, "_digests", {})  # other tests have run files in this process
    unruly = from_policy(lambda _: np.random.uniform(-1, 1, 1), "unruly")  # noqa: NPY002
    for jobs in (1, 2):
        compare("Unknown-v0", ["plug-in", unruly], jobs=jobs, out=tmp_path / str(jobs), **SHORT)
    assert files_of(tmp_path / "1") == files_of(tmp_path / "2")


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
@pytest.mark.slow
def test_after_an_interruption_the_same_command_ends_with_the_same_files(tmp_path, name, status):
    def run(out):
        command = f"compare --env Mixed-v0 --learners rrm,own_learners:Stops --set horizon=3 --quiet --out {out}"
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
        return subprocess.run([sys.executable, "-m", "strat_env", *command.split()], cwd=tmp_path, env=environment)

    (tmp_path / "signal").write_text(name)
    assert run("stopped").returncode == status
    finished = {path: path.stat().st_mtime_ns for path in (tmp_path / "stopped" / "parts").iterdir()}
    assert len(finished) == 2
    assert run("stopped").returncode == run("whole").returncode == 0
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert files_of(tmp_path / "stopped") == files_of(tmp_path / "whole")


def test_a_folder_of_other_settings_or_other_files_is_left_as_it_is(tmp_path):
    compare("Mixed-v0", "naive", out=tmp_path / "a", **SHORT)
    before = files_of(tmp_path)
    with pytest.raises(ValueError, match="other settings: seed is 0 there and 1 here"):
        compare("Mixed-v0", "naive", out=tmp_path / "a", seed=1, **SHORT)
    with pytest.raises(ValueError, match="other files"):
        compare("Mixed-v0", "naive", out=tmp_path, **SHORT)
    assert files_of(tmp_path) == before


def test_a_folder_has_a_format_version_and_a_later_one_is_refused(tmp_path):
    compare("Mixed-v0", "naive", out=tmp_path, **SHORT)
    record = load_results(tmp_path).settings
    assert (record["format_version"], record["versions"]["numpy"]) == (1, np.__version__)
    (tmp_path / "settings.json").write_text(json.dumps(record | {"format_version": 2}))
    with pytest.raises(ValueError, match="upgrade strat-env"):
        load_results(tmp_path)


def test_users_names_stay_text_in_the_csv_files_and_come_back_as_they_were(tmp_path):
    names = ["=1+1", "'quoted", "NA", "007"]
    scenario = gaussian(Rational(), groups=[Group("@x", 0.5), Group("-y", 0.5)])
    results = compare("Noisy-v0", dict.fromkeys(names, "naive"), keywords={"scenario": scenario}, out=tmp_path)
    assert results.summary.learner.tolist() == names
    assert set(results.groups.group) == {"@x", "-y"}
    for path in tmp_path.glob("*.csv"):
        cells = {cell for row in csv.reader(path.read_text().splitlines()) for cell in row}
        assert not cells & {"=1+1", "@x", "-y"}


def test_a_learners_own_count_of_training_steps_may_be_none_but_not_nonsense():
    learner = Constant()
    learner.training_steps = None
    assert compare("Mixed-v0", learner, **SHORT).summary.training_steps.tolist() == [0]
    learner.training_steps = "many"
    with pytest.raises(ValueError, match="training_steps of Constant"):
        compare("Mixed-v0", learner, **SHORT)
