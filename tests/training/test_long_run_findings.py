"""`solve` on scenarios with dynamics."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import support
from longrun_support import climb

from strat_env import Dynamics, Group, best_schedule
from strat_env.planning.schedules import policies_of
from strat_env.training.report import style
from strat_env.training.report.schedule_plots import schedules_plot

TABLE = "--data t.csv --score score --label good --group sex --reach 0.4 --set horizon=10 --set dynamics.turnover=0.1"


@pytest.fixture
def solved(cli):
    def run(arguments):
        status, out, errors = cli("solve", "--json", *arguments.split())
        assert status == 0, errors
        return json.loads(out)

    return run


def write_table(sign=1):
    scores, labels = support.rows(digits=3)
    pd.DataFrame({"score": sign * scores, "good": labels, "sex": ["f", "m"] * 150}).to_csv("t.csv", index=False)


def test_the_three_policies_are_told_with_each_groups_fate_and_drawn(cli):
    status, out, _ = cli("solve", "--env", "Lending-v0", "--plot", "p.svg")
    rows = [line.split() for line in out.splitlines()]
    assert status == 0
    assert ["Mean", "profit", "0.5332", "0.5596", "0.5602"] in rows
    assert "local optimum" in " ".join(out.split())
    assert all(name in out and name in Path("p.svg").read_text() for name in ("Black", "Hispanic", "best fixed"))


def test_json_has_the_schedules_of_the_drawn_episode(solved):
    found, env = solved("--env Wild-v0 --seed 4 --set horizon=8"), support.make("Wild-v0", horizon=8)
    env.reset(seed=4)
    assert list(found["long_run"]) == ["myopic", "best_fixed", "planned"]
    assert found["long_run"]["planned"] == best_schedule(env).to_dict()


def test_a_scenario_is_planned_for_profit_unless_the_error_is_asked_for(solved):
    written = solved("--env Climb-v0 --set horizon=8 --write-scenario s.toml")
    assert solved("--scenario s.toml --set horizon=8")["long_run"] == written["long_run"]
    for_error = solved("--scenario s.toml --set horizon=8 --set objective=error")
    assert (written["objective"], for_error["objective"]) == ("profit", "error")
    assert for_error["long_run"]["planned"]["mean_reward"] < 0 < written["long_run"]["planned"]["mean_reward"]


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ("dynamics.adaptation_rate=0.3", "word of mouth (adaptation rate 0.3)"),
        ("adaptation_rate=0.3", "word of mouth (adaptation rate 0.3)"),
        ("dynamics.cycle.amplitude=1 --set dynamics.cycle.period=8", "a cycle (amplitude 1, period 8 rounds)"),
        ("outcome_delay=5 --set labels=accepted", "outcomes 5 rounds late"),
    ],
)
def test_each_mechanism_can_be_set_and_is_named(solved, settings, phrase):
    assert phrase in solved(f"--env Climb-v0 --set horizon=8 --set {settings}")["mechanisms"]


def test_a_lower_is_better_table_has_the_mirrored_plan(solved):
    write_table()
    higher = solved(f"{TABLE} --thresholds -1:3 --set dynamics.after.false_accept=-0.3")["long_run"]["planned"]
    write_table(-1)
    lower = solved(f"{TABLE} --thresholds -3:1 --set dynamics.after.false_accept=0.3 --lower-is-better")
    lower = lower["long_run"]["planned"]
    assert lower["rewards"] == pytest.approx(higher["rewards"])
    assert np.negative(lower["thresholds"]) == pytest.approx(higher["thresholds"])
    assert np.negative(lower["mean_scores"]["mean_score/f"]) == pytest.approx(higher["mean_scores"]["mean_score/f"])


def test_money_scales_the_profit_and_the_current_cut_off_is_held(solved):
    write_table()
    plain, money = (
        solved(f"{TABLE} --thresholds -1:3 --current 0.51 {stakes}")["long_run"]
        for stakes in ("--false-accept 3", "--gain 100 --loss 300")
    )
    assert plain["current"]["thresholds"] == [0.5] * 10
    for name in ("planned", "current"):
        assert money[name]["mean_reward"] == pytest.approx(100 * plain[name]["mean_reward"])


@pytest.mark.parametrize(
    ("edit", "lost"), [("dynamics.after.reject=-0.03", "after.reject (-0.03)"), ("reach=0.05", "the reach (0.05)")]
)
@pytest.mark.filterwarnings("always:true scores live")
def test_what_stated_levels_round_away_is_named(solved, edit, lost):
    (warning,) = solved(f"--env Climb-v0 --set horizon=2 --set {edit} --set bins=64")["warnings"]
    assert lost in warning
    assert solved(f"--env Climb-v0 --set horizon=2 --set {edit}")["warnings"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--min-acceptance 40%", "has dynamics"),
        ("--max-burden 0.1", "has dynamics"),
        ("--reach 0.2:0.6", "has dynamics"),
        ("--set dynamics.improvement=1.5", "dynamics.improvement"),
        ("--set dynamics.turnover=-1", "dynamics.turnover"),
        ("--set dynamics.after.rejected=1", "rejected"),
        ("--set dynamics.adaptation_rate=0", "adaptation_rate"),
        ("--set per_group=true", "per_group"),
        ("--set bins=4096", "past the limit"),
    ],
)
def test_what_has_no_meaning_with_dynamics_is_refused_by_name(cli, arguments, message):
    status, out, errors = cli("solve", "--env", "Climb-v0", "--plot", "p.png", *arguments.split())
    assert (status, out, Path("p.png").exists()) == (2, "", False)
    assert message in errors


def test_the_picture_has_each_groups_own_threshold_and_change_of_score(monkeypatch):
    monkeypatch.setattr(style, "rendered", lambda figure, _: figure)
    groups = [Group("_$still$", 0.2), Group("rising/fast", 0.8, dynamics=Dynamics(1))]
    scenario = climb(groups=groups, dynamics=None)
    env = support.make("Climb-v0", scenario=scenario, per_group=True, horizon=5)
    env.reset(seed=0)
    policies = policies_of(env)
    figure, planned = schedules_plot(policies, scenario, "svg"), policies["planned"]
    thresholds, _, scores = figure.axes[2::3]
    assert np.array([line.get_ydata()[:-1] for line in thresholds.lines]) == pytest.approx(planned.thresholds.T)
    still, rising = (line.get_ydata()[:-1] for line in scores.lines[1:])
    assert still == pytest.approx(0, abs=1e-12)
    assert (np.diff(rising, prepend=0) > 0).all()
    assert [text.get_text() for text in figure.legends[0].texts] == ["_$still$", "rising/fast"]


def test_an_end_of_the_range_is_said_to_accept_everyone(cli):
    words = "solve --env Climb-v0 --set horizon=2 --false-accept 0.00001 --set dynamics.improvement=0 --current -1"
    assert "-1.0000 (everyone)" in cli(*words.split())[1]


def test_ranking_by_the_error_rate_is_warned_of(cli):
    words = "compare --env Climb-v0 --learners naive --seeds 2 --set horizon=2 --quiet"
    warned = [
        "set objective=profit" in " ".join(" ".join(cli(*words.split(), "--set", f"objective={one}")[1:]).split())
        for one in ("error", "profit")
    ]
    assert warned == [True, False]
