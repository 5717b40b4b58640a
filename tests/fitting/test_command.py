"""`strat-env fit`: its flags, its output, and what it refuses."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from books import Book
from lenders import Lender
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


def test_the_scenario_has_the_risks_that_the_decision_reports(fitted):
    for cutoff, figures in ((640, "current"), (fitted.recommended_threshold.estimate, "recommended")):
        risk = getattr(fitted.decision, figures)["risk"]
        assert risk.low < fitted.scenario.risk(cutoff) < risk.high


def test_every_field_of_the_json_is_an_attribute(as_json):
    with pytest.warns(UserWarning, match="look filled in"):
        found = se.fit(FRAME.fillna(0), score="score", cutoff=640, label="repaid", resamples=20)
    fields = as_json(FRAME.fillna(0), *LABEL)
    assert all(hasattr(found, name) for name in fields)
    assert found.warnings == fields["warnings"] != []


@pytest.mark.slow
def test_the_printed_cutoffs_accept_the_shares_beside_them():
    frame = BOOK.but(behaviour="nobody", only_accepted_outcomes=False, rows=20_000).frame
    frame = frame.assign(score=(frame.score // 10 / 0.7).round(1))
    found = se.fit(frame, score="score", cutoff=91.4, label="repaid", resamples=20)
    assert found.recommended_threshold.estimate in set(frame.score)
    for other in found.alternatives:
        assert other.acceptance_rate.estimate == pytest.approx((frame.score >= other.cutoff).mean(), abs=0.012)


def test_a_totals_row_and_a_code_for_a_missing_score_are_not_people(run, as_json):
    counts = FRAME.score.value_counts().reset_index().assign(band="x")
    totals = pd.concat([counts, pd.DataFrame({"band": ["Total"], "score": [655], "count": [4000]})])
    assert "as in a row of totals" in " ".join(run(totals, "--count", "count")[2].split())
    coded = FRAME.assign(score=FRAME.score.where(FRAME.index % 12 > 0, 9999))
    assert "--missing 9999" in " ".join(run(coded)[2].split())
    assert as_json(coded, "--missing", 9999)["reach"]["estimate"] == pytest.approx(25, rel=0.1)


def test_out_leaves_a_page_that_fit_did_not_write(run, tmp_path):
    page = tmp_path / "mine" / "report.html"
    page.parent.mkdir()
    page.write_text("mine")
    assert (run(FRAME, "--out", "mine")[0], page.read_text()) == (2, "mine")


@pytest.mark.slow
def test_the_flags_of_a_loan_book_reach_the_fit(as_json):
    lender = Lender(rows=9000, young="repaid", trial=0.2, years=((0, 0, 0), (0, 0, 10)))
    options = {"period": "year", "unknown_outcomes": "random", "experiment": True, "resamples": 20}
    flags = "--gain 1000 --loss 6000 --age months --matures-at 24 --period year --unknown-outcomes random --experiment"
    assert as_json(lender.frame, *LABEL, *flags.split(), cutoff="cutoff") == lender.fit(**options).to_dict()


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
    ],
)
def test_a_doubtful_table_gets_a_caution(as_json, frame, cutoff, caution):
    assert caution in " ".join(as_json(frame, *LABEL, cutoff=cutoff)["warnings"])


@pytest.mark.slow
def test_a_table_that_lacks_half_of_the_declined_is_refused_unless_it_is_said_to_be_whole():
    frame = Book(behaviour="nobody").frame.query("score >= 640 or index % 2 == 0")
    options = {"score": "score", "cutoff": 640, "label": "repaid", "resamples": 20}
    with pytest.raises(ValueError, match=r"declined were missing.*--all-applicants"):
        se.fit(frame, **options)
    assert "declined were missing" not in " ".join(se.fit(frame, all_applicants=True, **options).warnings)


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
