"""`strat-env fit`: its flags, its output, and what it refuses."""

import json
import re

import numpy as np
import pytest
from books import Book
from support import HARDER_IDS, THRESHOLD_IDS, make

import strat_env as se

BOOK = Book(behaviour="rational", rows=4000, only_accepted_outcomes=True)
FRAME = BOOK.frame[["score", "repaid"]]
FIGURES = ("crossed", "reach", "rational_share", "recommended_threshold", "gain")
LABEL = ("--label", "repaid")


@pytest.fixture(scope="module")
def fitted():
    return BOOK.fit(resamples=20)


@pytest.fixture
def run(cli):
    def run(frame, *flags, cutoff=640):
        frame.to_csv("book.csv", index=False)
        return cli("fit", "--data", "book.csv", "--score", "score", "--cutoff", cutoff, "--resamples", 20, *flags)

    return run


@pytest.fixture
def as_json(run):
    def as_json(frame, *flags, **options):
        status, out, errors = run(frame, "--json", *flags, **options)
        assert status == 0, errors
        return json.loads(out, parse_constant=pytest.fail)

    return as_json


@pytest.mark.slow
def test_the_recommendation_comes_first_and_out_gets_the_page_and_the_scenario(run, fitted, tmp_path):
    status, out, errors = run(FRAME, *LABEL, "--out", "fitted")
    headline = f"Recommended cut-off: {fitted.recommended_threshold.estimate:.0f}"
    assert status == 0
    assert out.startswith(headline)
    assert "Fitting" in errors and "100%" in errors
    assert f"<h1>{headline}</h1>" in (tmp_path / "fitted" / "report.html").read_text(encoding="utf-8")
    for name in [*THRESHOLD_IDS, *HARDER_IDS]:
        env = make(name, scenario="fitted/scenario.toml", change_rate=0)
        assert env.unwrapped.scenario.population == fitted.scenario.population
        env.reset(seed=0)
        assert np.isfinite(env.step(np.zeros(env.action_space.shape, dtype=np.float32))[1])


def test_where_all_outcomes_are_known_the_scenario_has_the_risks_that_the_decision_reports():
    fitted = BOOK.but(only_accepted_outcomes=False).fit(resamples=20)
    for cutoff, figures in ((640, "current"), (fitted.recommended_threshold.estimate, "recommended")):
        assert fitted.scenario.risk(cutoff) == pytest.approx(
            getattr(fitted.decision, figures)["risk"].estimate, abs=0.002
        )


def test_a_limit_says_what_it_costs(run, fitted):
    assert "That condition costs nothing." in " ".join(run(FRAME, *LABEL, "--min-acceptance", "10%")[1].split())
    out = " ".join(run(FRAME, *LABEL, "--min-acceptance", "80%")[1].split())
    cutoff, price = map(float, re.search(r"cut-off: (\d+).* costs about ([\d.]+) in risk", out).groups())
    assert price == pytest.approx(fitted.scenario.risk(cutoff) - fitted.decision.risk.estimate, abs=0.002)


def test_a_table_of_counts_gives_the_json_of_its_rows(as_json, fitted):
    found = as_json(FRAME.value_counts(dropna=False).reset_index(name="people"), *LABEL, "--count", "people")
    assert (found["gaming_detected"], found["people"], found["warnings"]) == (True, 4000, [])
    assert found["p_value"] < 1e-4
    for name in FIGURES:
        assert found[name] == pytest.approx(vars(getattr(fitted, name)))
        assert found[name]["low"] <= found[name]["estimate"] <= found[name]["high"]


def test_lower_is_better_is_the_mirror_image(as_json, fitted):
    found = as_json(FRAME.assign(score=-FRAME.score), *LABEL, "--lower-is-better", cutoff=-640)
    best = fitted.recommended_threshold
    assert list(found["recommended_threshold"].values()) == [-best.estimate, -best.high, -best.low]
    assert found["reach"] == pytest.approx(vars(fitted.reach), rel=1e-3)


def test_without_a_label_nothing_is_recommended(as_json, tmp_path):
    found = as_json(FRAME, "--out", "fitted")
    assert (found["recommended_threshold"], found["gain"], found["decision"]) == (None, None, None)
    assert found["crossed"]["estimate"] == pytest.approx(BOOK.crossed, abs=0.015)
    assert [path.name for path in (tmp_path / "fitted").glob("[!.]*")] == ["report.html"]


def test_money_a_quota_and_the_current_cutoff_reach_the_decision(as_json):
    found = as_json(FRAME, *LABEL, "--gain", 100, "--loss", 400, "--min-acceptance", "50%", "--current", 650)
    decision = found["decision"]
    assert decision["stakes"] == {"false_accept": 400, "false_reject": 100}
    assert 0.5 <= decision["recommended"]["acceptance_rate"]["estimate"] < 0.515
    accepted = (BOOK.but(cutoff=650).frame.score >= 650).mean()
    assert decision["current"]["acceptance_rate"]["estimate"] == pytest.approx(accepted, abs=0.015)
    assert decision["difference"]["total_profit"]["estimate"] == pytest.approx(4000 * found["gain"]["estimate"])


@pytest.mark.slow
def test_a_weight_adds_no_evidence(fitted):
    found = se.fit(FRAME.assign(w=50), score="score", cutoff=640, label="repaid", weight="w", resamples=20)
    assert found.crossed.estimate == pytest.approx(fitted.crossed.estimate, abs=0.002)
    assert found.crossed.high - found.crossed.low == pytest.approx(fitted.crossed.high - fitted.crossed.low, rel=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("frame", "cutoff", "caution"),
    [
        (FRAME.fillna(0), 640, "look filled in"),
        (FRAME, 641, "the heap is at 640"),
        (FRAME, 700, "a heap at 640"),
        (Book(behaviour="nobody").frame.query("score >= 640 or index % 2 == 0"), 640, "declined were missing"),
    ],
)
def test_a_doubtful_table_gets_a_caution(as_json, frame, cutoff, caution):
    assert caution in " ".join(as_json(frame, *LABEL, cutoff=cutoff)["warnings"])


@pytest.mark.parametrize(
    ("frame", "cutoff", "flags", "cause"),
    [
        (FRAME, 6400, (), "the cut-off 6400 is outside the data"),
        (FRAME.assign(repaid=1 - FRAME.repaid), 640, LABEL, "run the wrong way"),
        (FRAME, 0.64, (), "every row is accepted"),
        (FRAME.head(60), 640, (), "too few rows: the table has 60 people"),
        (FRAME.head(150), 780, (), "too few rows near the cut-off"),
        (FRAME.query("score >= 640"), 640, (), "only accepted rows"),
        (FRAME.query("score >= 640 or index < 8"), 640, (), "only accepted rows"),
        (FRAME.assign(n=[1, -2] * 2000), 640, ("--count", "n"), "-2"),
        (FRAME.assign(score=FRAME.score // 100), 6, (), "too few different values"),
        (FRAME.assign(rule=np.nan), "rule", (), "empty in every row"),
        (FRAME, "rule", (), "unknown column 'rule'"),
        (FRAME, 640, ("--also-cutoff", 700, 640), "640 is the cut-off itself"),
        (FRAME, 640, ("--max-acceptance", 0.4), "needs outcomes"),
        (FRAME.assign(repaid=FRAME.repaid.where(FRAME.index < 9)), 640, LABEL, "too few outcomes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(run, frame, cutoff, flags, cause):
    status, out, errors = run(frame, *flags, cutoff=cutoff)
    assert status != 0 and not out
    assert cause in " ".join(errors.split())
