import json
import re
import shlex
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from strat_env import PowerCost, Scenario

DATA = "solve --data t.csv --score score --label repaid"
RNG = np.random.default_rng(3)
SCORES = RNG.normal(650, 60, 400).round().astype(int)
BOOK = pd.DataFrame(
    {
        "score": SCORES,
        "repaid": (RNG.random(400) < expit((SCORES - 630) / 30)).astype(int),
        "sex": ["f", "m"] * 200,
        "region": np.where(RNG.normal(SCORES, 40) > 650, "north", "south"),
        "interest": RNG.integers(50, 150, 400),
    }
)


@pytest.fixture
def run(cli):
    BOOK.to_csv("t.csv", index=False)
    return lambda command: cli(*shlex.split(command))


def test_the_recommendation_comes_first_and_whole_and_is_on_the_plot(run):
    command = f"{DATA} --reach 25 --rational 0.4 --noisy 0.3 --sigma 10 --current 600"
    status, out, errors = run(f"{command} --plot p.svg")
    found = json.loads(run(f"{command} --json")[1])
    cutoff = found["recommended_threshold"]["estimate"]
    assert (status, errors, out.splitlines()[0]) == (0, "", f"Recommended cut-off: {cutoff:.0f}.")
    assert (cutoff, "stable" in out) == (np.ceil(found["optimal_threshold"]), False)
    assert all(text in Path("p.svg").read_text() for text in (f"recommended ({cutoff:.0f})", "current (600)"))
    assert (found["exact"], found["standard_error"]) == (True, 0)
    assert found["decision"]["risk"]["estimate"] > found["optimal_risk"]


def test_groups_given_twice_are_crossed_and_adverse_impact_is_said(run):
    out = run(f"{DATA} --reach 25 --group sex --group region --write-scenario s.toml")[1]
    assert "under four fifths" in " ".join(out.split())
    assert Scenario.from_file("s.toml").game.group_names == ("f, north", "f, south", "m, north", "m, south")


def test_a_code_is_refused_until_it_is_named(run):
    BOOK.drop(1).to_csv("t.csv", index=False)
    clean = json.loads(run(f"{DATA} --reach 25 --json")[1])
    BOOK.assign(score=BOOK.score.mask(BOOK.index == 1, -9999)).to_csv("t.csv", index=False)
    status, _, errors = run(f"{DATA} --reach 25 --json")
    assert (status, "-9999 (row 3)" in errors, "--missing -9999" in errors) == (2, True, True)
    assert "400 rows" in run(f"{DATA} --reach 25 --real -9999")[1]
    _, out, errors = run(f"{DATA} --reach 25 --json --missing -9999 --write-scenario s.toml")
    assert (json.loads(out)["decision"], errors) == (clean["decision"], "")
    assert "1 more left out" in run("solve --scenario s.toml")[1]


def test_money_from_a_column_and_a_constant_has_totals_and_is_saved_as_its_means(run):
    found = json.loads(run(f"{DATA} --reach 25 --gain interest --loss 300 --write-scenario s.toml --json")[1])
    accepted = BOOK[BOOK.score + 25 >= found["recommended_threshold"]["estimate"]]
    total = np.where(accepted.repaid, accepted.interest, -300).sum()
    assert found["decision"]["recommended"]["total_profit"]["estimate"] == pytest.approx(total)
    loss = Scenario.from_file("s.toml").loss
    assert (loss.false_accept, loss.false_reject) == pytest.approx((300, BOOK.interest[BOOK.repaid == 1].mean()))


def test_a_default_range_does_not_stand_in_a_quotas_way(run):
    pd.DataFrame({"score": [1, 2, 3, 4, 5] * 4, "repaid": [0, 0, 1, 1, 1] * 4}).to_csv("t.csv")
    assert "7. Scores at or above it are accepted: nobody" in " ".join(
        run(f"{DATA} --reach 1 --max-acceptance 0")[1].split()
    )


def test_a_rule_that_accepts_everyone_makes_nobody_move(run):
    pd.DataFrame({"score": range(100, 200), "repaid": [1, 1, 1, 0] * 24 + [1] * 4}).to_csv("t.csv")
    found = json.loads(run(f"{DATA} --reach 9 --json")[1])["decision"]
    assert (found["threshold"]["estimate"], found["recommended"]["burden"]["estimate"]) == (100, 0)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--current 6400", "The current cut-off accepts nobody here."),
        ("--current 400", "accepts everyone here. If the table holds only the accepted"),
        ("--current 600", "expect the risk to fall by 0.0"),
        ("--current 650 --max-acceptance 10%", "expect the risk to rise by 0."),
        ("--current 650 --max-acceptance 10% --gain 5 --loss 5", "profit for each person to fall by 1."),
    ],
)
def test_the_change_from_the_current_cutoff_is_said_with_its_direction(run, flags, words):
    assert words in " ".join(run(f"{DATA} --reach 25 {flags}")[1].split())


def test_spread_and_margin_reach_the_scenario(run):
    run(f"{DATA} --reach 25 --sigma 5 --margin 4 --benefit-spread 0.3 --write-scenario s.toml")
    scenario = Scenario.from_file("s.toml")
    assert (scenario.benefit_spread, scenario.to_dict()["responses"][-1]["margin"]) == (0.3, 4)
    assert scenario.thresholds[1] > SCORES.max() + 25 * np.exp(0.3 * 1.59)


def test_a_range_of_reaches_applies_to_groups_that_have_their_own(run):
    groups = "".join(f'[[groups]]\nname = "{name}"\ncost = {{ reach = 25 }}\n' for name in "fm")
    Path("s.toml").write_text(
        'thresholds = [450, 900]\nresponses = [{ type = "rational" }]\n'
        f'population = {{ file = "t.csv", score = "score", label = "repaid", group = "sex" }}\n{groups}'
    )
    own = json.loads(run("solve --scenario s.toml --reach 5:45 --json")[1])["decision"]
    shared = json.loads(run(f"{DATA} --reach 5:45 --thresholds 450:900 --json")[1])["decision"]
    assert own["exposure"] == pytest.approx(shared["exposure"])
    assert own["exposure"]["worst_regret"] > 0.005


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{DATA} --reach 1e-308", "too small to compute with"),
        (f"{DATA} --reach 1:1e308", "too large to compute with"),
        (f"{DATA} --reach 25 --sigma 1e-308", "too small to compute with"),
        (f"{DATA} --reach 25 --gain 1e308 --loss 1e308", "too large to compute with"),
        (f"{DATA} --reach 25 --current 1e308", "too large to compute with"),
        (f"{DATA} --reach 25 --thresholds -1e308:1e308", "too large to compute with"),
        (f"{DATA} --reach 25 --set population.group=5", "population.group: this must be text or a list"),
        (f"{DATA} --reach 25 --gain 100", "--gain and --loss go together"),
        (f"{DATA} --reach 25 --gain 1 --loss 2 --false-accept 3", "leave out --false-accept"),
        (f"{DATA} --reach 25 --gain intrest --loss 2", "Did you mean 'interest'"),
        (f"{DATA} --reach 25 --max-acceptance 40", "0.4 or 40%"),
        (f"{DATA} --reach 25 --current high", "--current takes a number"),
        (f"{DATA} --reach 25 --thresholds 600:620 --max-acceptance 10% --write-scenario s.toml", "no cut-off from 600"),
        ("solve --env Mixed-v0 --gain interest --loss 2", "needs --data"),
        (f"{DATA} --reach 25 --set reach=30", "--reach and --set reach set the same thing"),
        (f"{DATA} --reach 25 --false-accept 2 --set loss.false_accept=3", "--false-accept and --set loss.false_accept"),
        (f"{DATA} --reach 25 --set scenario=other.toml", "--data and --set scenario"),
        ("solve --env Mixed-v0 --missing 0", "needs --data"),
        ("solve --env Linear-v0 --current 0", "not for linear rules"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause(run, command, message):
    status, out, errors = run(command)
    assert (status, out, Path("s.toml").exists()) == (2, "", False)
    assert message in errors


def printed_rows(out, title):
    """The rows of the table under this title, as lists of cells."""
    lines = out.partition(title)[2].partition("\n\n")[0].splitlines()
    return [line.split() for line in lines[max(at for at, line in enumerate(lines) if "──" in line) + 1 :]]


@pytest.mark.parametrize("direction", ["", "--lower-is-better"])
@pytest.mark.parametrize("behaviour", ["--reach 1 --non-strategic 1", "--reach 1.5", "--reach 2 --sigma 0.7"])
def test_a_printed_cutoff_gives_the_figures_beside_it(run, direction, behaviour):
    rng = np.random.default_rng(0)
    deciles = rng.integers(1, 11, 600)
    repaid = rng.random(600) < expit((deciles - 5.5) * (-0.9 if direction else 0.9))
    pd.DataFrame({"score": deciles, "repaid": repaid}).to_csv("t.csv")
    out = run(f"{DATA} {behaviour} {direction} --write-scenario s.toml")[1]
    scenario = Scenario.from_file("s.toml")
    settled = re.search(r"settles at (\d+)\. There its risk is ([\d.]+),", " ".join(out.split()))
    pairs = [settled.groups(), *(row[1:3] for row in printed_rows(out, "If gaming were ignored:"))]
    assert [risk for _, risk in pairs] == [f"{scenario.risk(float(cutoff)):.5f}" for cutoff, _ in pairs]
    if "non-strategic" in behaviour:
        assert settled[1] == pairs[1][0] == ("5" if direction else "6")


def test_so_do_the_rivals_over_ranges_and_the_cutoff_outside_a_range(run, recwarn):
    out = run(f"{DATA} --reach 10.5:30.5 --write-scenario s.toml")[1]
    scenario = Scenario.from_file("s.toml")
    models = [replace(scenario, cost=PowerCost.with_reach(reach)) for reach in np.linspace(10.5, 30.5, 9)]
    for _, cutoff, _, best, worst in printed_rows(out, "Where behaviour is unknown:"):
        risks = [model.risk(int(cutoff)) for model in models]
        assert (float(best), float(worst)) == pytest.approx((min(risks), max(risks)), abs=6e-6)
    (warning,) = json.loads(run("solve --scenario s.toml --thresholds 500:600 --json")[1])["warnings"]
    cutoff, risk = re.search(r"rule: (\d+) lies outside it and has a risk of ([\d.]+),", warning).groups()
    assert float(risk) == pytest.approx(scenario.risk(int(cutoff)))


def test_float32_scores_on_the_cutoff_are_accepted(run):
    scores = np.float32([0.68, 0.69, 0.7, 0.71] * 25)
    pd.DataFrame({"score": scores, "repaid": [0, 0, 1, 1] * 25}).to_parquet("t.parquet")
    command = f"{DATA.replace('t.csv', 't.parquet')} --reach 0.01 --non-strategic 1 --current 0.7 --json"
    decision = json.loads(run(command)[1])["decision"]
    assert (decision["threshold"]["estimate"], decision["current"]["acceptance_rate"]["estimate"]) == (0.7, 0.5)


@pytest.mark.parametrize("flags", ["", "--set dynamics.turnover=0.1 --set horizon=3 --set bins=64"])
def test_a_warning_reaches_the_page_and_the_json(run, flags, recwarn):
    BOOK[BOOK.score >= 640].to_csv("t.csv")
    found = json.loads(run(f"{DATA} --reach 25 {flags} --json --report r.html")[1])
    assert "stops abruptly at 641" in found["warnings"][0]
    assert "The table stops abruptly at 641" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_memory_does_not_grow_with_groups_times_scores(run):
    rng = np.random.default_rng(0)
    scores = rng.normal(650, 60, 200_000)
    repaid = rng.random(len(scores)) < expit((scores - 630) / 30)
    pd.DataFrame({"score": scores, "repaid": repaid, "g": rng.integers(64, size=len(scores))}).to_csv("t.csv")
    tracemalloc.start()
    try:
        status, peak = run(f"{DATA} --reach 25 --group g --json")[0], tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (status, peak < 500e6) == (0, True), peak


def test_a_drawn_linear_world_is_solved_for_its_seed(run):
    first, second = (json.loads(run(f"solve --env Causal-v0 --seed {seed} --json")[1]) for seed in (0, 1))
    assert first["rule"] != second["rule"]
