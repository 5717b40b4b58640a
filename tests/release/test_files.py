"""What the releases stored opens whole. Version 0.1.0 wrote v1/ and version 0.2.0 wrote v2/, and neither changes.

The expected numbers are those that version 0.2.0 gives for these files.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import make

from strat_env import Dynamics, Noisy, Scenario
from strat_env.agents import run_episode
from strat_env.training import compare, load_benchmark, load_policy, load_results

RELEASES = Path(__file__).parent
V1, V2 = RELEASES / "v1", RELEASES / "v2"
SMALL = "--set horizon=4 --set bins=8"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs a command among copies of the files, and returns its status and its errors. It draws no report."""
    for release in (V1, V2):
        shutil.copytree(release, tmp_path / release.name)
    monkeypatch.setattr("strat_env.training.comparison.write_report", lambda *arguments, **more: None)
    return lambda command: cli(*command.split(), "--quiet")[::2]


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("file", "thresholds", "risk", "burden"),
    [
        ("v1/scenario.toml", (0, 100), 0.19493693, 0.40722449),
        ("v2/groups.toml", (-1, 3), 0.22293058, 0.29455119),
        ("v2/table.toml", (491, 786.93), 0.194, 0.27158569),
        ("v2/fitted/scenario.toml", (490, 785), 0.18719790, 0.28402860),
    ],
)
def test_a_scenario_file_has_the_same_figures_in_the_middle_of_its_range(file, thresholds, risk, burden):
    scenario = Scenario.from_file(RELEASES / file)
    middle = sum(thresholds) / 2
    assert scenario.thresholds == thresholds
    assert (scenario.risk(middle), scenario.burden(middle)) == pytest.approx((risk, burden), abs=1e-6)


def test_a_scenario_file_keeps_its_margin_its_groups_and_their_dynamics():
    scenario = Scenario.from_file(V2 / "groups.toml")
    after = {"true_accept": 0.05, "false_accept": -0.1, "reject": -0.01}
    assert (scenario.responses[0][0], scenario.benefit_spread) == (Noisy(0.3, margin=0.1), 0.2)
    assert scenario.dynamics == Dynamics(improvement=0.5, turnover=0.05, after=after)
    assert [(group.name, group.dynamics) for group in scenario.groups] == [
        ("north", None),
        ("south", Dynamics(turnover=0.1, after={"true_accept": 0.03})),
    ]


@pytest.mark.parametrize(
    ("folder", "rows"),
    [
        (V1 / "finished", {"steps": 72, "episodes": 18, "summary": 6, "pairs": 6}),
        (V2 / "compared", {"steps": 36, "episodes": 12, "summary": 6, "pairs": 3, "groups": 16, "rules": 20}),
    ],
)
def test_results_open_with_every_row_and_number(folder, rows):
    results = load_results(folder)
    for name, count in rows.items():
        table, written = getattr(results, name), pd.read_csv(folder / f"{name}.csv")
        numbers = written.select_dtypes("number").dropna(axis=1, how="all")
        assert (len(table), list(table)) == (count, list(written))
        assert table[list(numbers)].equals(numbers)


@pytest.mark.parametrize("name", ["steps.csv", "episodes.csv", "summary.csv", "pairs.csv"])
@pytest.mark.parametrize("cut", ["a line", "a letter"])
def test_a_table_that_is_cut_short_is_refused_though_it_has_no_checksum(tmp_path, name, cut):
    shutil.copytree(V1 / "finished", tmp_path, dirs_exist_ok=True)
    lines = (tmp_path / name).read_bytes().splitlines(keepends=True)
    (tmp_path / name).write_bytes(b"".join(lines[:-1]) + (b"" if cut == "a line" else lines[-1][:-3]))
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        load_results(tmp_path)


def test_a_scorecard_opens_with_its_scores():
    results, written = load_benchmark(V2 / "scorecard"), pd.read_csv(V2 / "scorecard/scores.csv")
    assert results.summary.score.tolist() == pytest.approx([0.13798581])
    assert results.scores.task.tolist() == written.task.tolist()
    assert results.scores.score.tolist() == pytest.approx(written.score.tolist())


def test_the_sweep_files_run(run):
    assert run("sweep v1/sweep.toml --out first")[0] == run("sweep v2/sweep.toml --out second")[0] == 0
    assert len(load_results("first").episodes) == 2 * 2 * 3 * 3
    summary, then = load_results("second").summary, pd.read_csv(V2 / "swept-summary.csv")
    assert summary["param.dynamics.turnover"].tolist() == then["param.dynamics.turnover"].tolist()
    assert set(summary.learner) == set(then.learner)


@pytest.mark.parametrize(
    ("folder", "steps", "thresholds"),
    [
        ("v1/trained", 640, [0.77316, 0.86878, 0.88799, 0.89176]),
        ("v1/half-trained/checkpoints/64", 64, [1.00436, 0.97692, 0.99366, 0.98627]),
        ("v2/ppo", 128, [0.98382, 0.9913, 0.98773, 0.98388]),
    ],
)
def test_a_network_deploys_the_same_thresholds(folder, steps, thresholds):
    policy = load_policy(RELEASES / folder)
    episode = run_episode(make("Lagged-v0", horizon=4, bins=8, sample_size=None), policy, 0)
    assert policy.training_steps == steps
    assert episode.steps["threshold"] == pytest.approx(thresholds, abs=1e-4)


def test_a_searched_schedule_competes():
    with pytest.warns(UserWarning, match="too few training seeds"):
        summary = compare("Climb-v0", V2 / "schedule", keywords={"horizon": 6}, seeds=10).summary.iloc[0]
    assert (summary.learner, summary.track, summary.training_steps) == ("schedule-search", "trained", 576)
    assert summary.final_threshold == pytest.approx(0.9858, abs=1 / 32)


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        (f"compare --env Fico-v0,Lagged-v0 --learners naive,rrm,best-fixed --seeds 3 {SMALL}", "v1/finished"),
        ("sweep v1/sweep.toml", "v1/half-finished"),
        ("compare --env Mixed-v0 --learners naive", "v2/compared"),
        (f"train --env Lagged-v0 {SMALL}", "v1/half-trained"),
        (f"train --env Lagged-v0 {SMALL}", "v2/ppo"),
    ],
)
def test_a_run_into_a_folder_of_an_earlier_version_is_refused_and_changes_nothing(run, command, folder):
    status, errors = run(f"{command} --out {folder}")
    assert (status, f"strat-env 0.{folder[1]}.0 wrote" in errors) == (2, True)
    assert files_of(folder) == files_of(RELEASES / folder)


def test_reusing_a_folder_of_an_earlier_version_plays_everything_and_says_so(run):
    command = "compare --env Mixed-v0 --learners naive --seeds 2 --set horizon=3 --out new --reuse v2/compared"
    assert run(command) == (0, "Reused 0 of 2 episodes.\n")
    assert files_of("v2/compared") == files_of(V2 / "compared")


@pytest.mark.filterwarnings("ignore:too few", "ignore:with dynamics")
def test_a_policy_of_a_users_dynamics_keeps_the_bins_and_the_objective_that_were_then_the_defaults():
    with pytest.warns(UserWarning, match="objective=error, as the policy in"):
        results = compare("Custom-v0", V2 / "own-dynamics", keywords={"scenario": V2 / "groups.toml", "horizon": 3})
    environment = results.settings["settings"]["cells"][0]["env"]
    assert (environment["bins"], environment["objective"], len(results.episodes)) == (64, "error", 20)
