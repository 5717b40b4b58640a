"""`fit` against books whose truth is known. benchmarks/fitting.py does the same on hundreds."""

import numpy as np
import pandas as pd
import pytest
from books import Book

import strat_env as se

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
slow = pytest.mark.slow
CUTOFFS = np.arange(500, 800)


def fit(frame, **options):
    return se.fit(frame, **{"score": "score", "cutoff": 640, "label": "repaid", "resamples": 20} | options)


def regret(book, cutoff):
    return book.truth.risk(cutoff) - book.truth.risk(CUTOFFS).min()


@pytest.mark.parametrize(
    "book",
    [
        Book("skewed", "mixed", only_accepted_outcomes=True),
        pytest.param(Book("normal", "rational", whole=False, seed=1), marks=slow),
        pytest.param(Book("two peaks", "cautious", seed=2), marks=slow),
        pytest.param(Book("left-skewed", "spread", only_accepted_outcomes=True, seed=3), marks=slow),
        pytest.param(Book("logistic", "rational", comb=0.3, seed=4), marks=slow),
    ],
    ids=lambda book: f"{book.shape}, {book.behaviour}",
)
def test_the_behaviour_and_the_best_cutoff_are_recovered(book):
    found = fit(book.frame)
    best = found.recommended_threshold.estimate
    assert found.gaming_detected
    assert found.reach.estimate == pytest.approx(book.reach, rel=0.1)
    assert found.crossed.estimate == pytest.approx(book.crossed, abs=0.01)
    assert regret(book, best) < 0.001 < regret(book, book.cutoff)
    assert found.gain.estimate == pytest.approx(book.truth.risk(book.cutoff) - book.truth.risk(best), abs=0.004)
    assert not found.heap.improvement_detected
    assert found.decision.risk.low < found.scenario.risk(best) < found.decision.risk.high
    assert book.comb or len(found.scenario.population.to_dict()["edges"]) < 200
    assert best.is_integer() or not book.whole
    if book.only_accepted_outcomes:
        assert found.extrapolated_beyond == pytest.approx(book.cutoff - book.reach, abs=3)
    else:
        assert found.extrapolated_beyond is None


@pytest.mark.parametrize("comb", [0.3, pytest.param(0, marks=slow)])
def test_a_book_that_nobody_gamed_is_not_flagged(comb):
    book = Book(behaviour="nobody", comb=comb, even=660, seed=1)
    found = fit(book.frame)
    assert (found.gaming_detected, found.reach, found.rational_share) == (False, None, None)
    assert found.crossed.estimate == 0
    assert found.overdispersion == pytest.approx(comb, abs=0.05)
    assert regret(book, found.recommended_threshold.estimate) < 0.001


def test_a_class_of_300_shows_marks_that_were_raised_to_the_pass_mark():
    rng = np.random.default_rng(0)
    marks = rng.normal(58, 17, 300).clip(0, 100).round()
    raised = (marks >= 46) & (marks < 50) & (rng.random(300) < 0.7)
    found = fit(pd.DataFrame({"score": np.where(raised, 50, marks)}), cutoff=50, label=None)
    assert found.p_value < 1e-4
    assert found.reach.estimate == pytest.approx(4, abs=1)
    assert found.crossed.estimate == pytest.approx(raised.mean(), abs=0.02)


@slow
def test_a_heap_on_round_numbers_is_not_gaming():
    frame = Book(behaviour="nobody", seed=1).frame
    rounded = frame.score.where(frame.index % 4 > 0, (frame.score / 10).round() * 10)
    assert not fit(frame.assign(score=rounded), label=None).gaming_detected


@slow
def test_periods_share_one_behaviour_and_the_last_cutoff_is_the_current_one():
    book = Book(rows=20_000)
    periods = [
        book.but(behaviour="nobody", seed=1).frame.assign(rule=np.nan),
        book.but(cutoff=660, seed=2).frame.assign(rule=660),
        book.but(cutoff=620, seed=3).frame.assign(rule=620),
    ]
    frame = pd.concat(periods)
    found = fit(frame, cutoff="rule")
    assert (found.cutoffs, found.decision.terms.current) == ([620, 660], 620)
    assert [period.cutoff for period in found.periods] == [None, 660, 620]
    assert found.reach.estimate == pytest.approx(25, rel=0.1)
    crossed = (frame.true < frame.rule) & (frame.score >= frame.rule)
    assert found.crossed.estimate == pytest.approx(crossed.mean(), abs=0.005)
    assert regret(book, found.recommended_threshold.estimate) < 0.001


@slow
def test_another_cutoff_is_pointed_out_and_left_out_once_it_is_named():
    book = Book(behaviour="rational")
    frame = book.frame.copy()
    frame.loc[frame.score.between(695, 719) & (frame.index % 2 == 0), "score"] = 720
    with pytest.warns(UserWarning, match="--also-cutoff 720"):
        fit(frame, label=None)
    found = fit(frame, label=None, also_cutoff=720)
    assert found.reach.estimate == pytest.approx(25, rel=0.1)
    assert found.crossed.estimate == pytest.approx(book.crossed, abs=0.01)
    (period,) = found.periods
    left_out = (period.edges[:-1] + 0.5)[np.isnan(period.residuals)]
    assert set(range(695, 721)) <= set(left_out) <= set(range(680, 760))


@slow
def test_each_group_has_its_own_reach():
    near, far = (Book(behaviour="rational", reach=reach, rows=25_000, seed=reach) for reach in (12, 30))
    found = fit(pd.concat([near.frame.assign(side="near"), far.frame.assign(side="far")]), group="side")
    best, rates = found.recommended_threshold.estimate, {}
    for name, book in (("near", near), ("far", far)):
        assert found.groups[name].reach.estimate == pytest.approx(book.reach, rel=0.1)
        assert found.groups[name].crossed.estimate == pytest.approx(book.crossed, abs=0.01)
        rates[name] = (book.but(cutoff=best).frame.score >= best).mean()
    assert found.decision.adverse_impact_ratio.estimate == pytest.approx(rates["near"] / rates["far"], abs=0.02)
    saved = found.scenario.to_dict()
    reaches = [1 / one["cost"]["scale"] for one in (saved["groups"][1], saved, saved["groups"][0])]
    assert reaches == pytest.approx(
        [one.reach.estimate for one in (found.groups["near"], found, found.groups["far"])], rel=1e-3
    )


@slow
def test_real_improvement_is_told_from_gaming():
    found = fit(Book(behaviour="rational", improvement=1).frame)
    assert found.heap.improvement_detected
    assert found.heap.improvement.estimate > 0.8
    assert found.heap.observed == pytest.approx(found.heap.if_real, abs=0.02)


@slow
def test_a_quota_holds_after_people_respond():
    book = Book()
    best = fit(book.frame, max_acceptance=0.3).recommended_threshold.estimate
    assert (book.but(cutoff=best).frame.score >= best).mean() == pytest.approx(0.297, abs=0.008)


@slow
def test_money_from_a_column_gives_the_profit_that_the_people_would_bring():
    book = Book()
    gains = 100 + (book.frame.true - 640).clip(-80, 80)
    found = fit(book.frame.assign(interest=gains), gain="interest", loss=300)
    profits = np.where(book.frame.repaid, gains, -300)

    def total(cutoff):
        return profits[book.but(cutoff=cutoff).frame.score >= cutoff].sum()

    best = found.recommended_threshold.estimate
    assert total(best) > 0.99 * max(map(total, range(660, 720, 5)))
    assert found.decision.recommended["total_profit"].estimate == pytest.approx(total(best), rel=0.03)


def test_new_yorks_inspections_heap_at_the_limit_of_an_a_and_more_so_on_reinspection():
    found = fit(
        "nyc-restaurants", cutoff=13, label=None, count="count", group="stage", lower_is_better=True, also_cutoff=27
    )
    assert (found.people, found.gaming_detected) == (133_356, True)
    assert 0.05 < found.groups["initial"].crossed.estimate < found.groups["reinspection"].crossed.estimate < 0.2
    assert 2 < found.reach.estimate < 8
    assert found.overdispersion > 0.2
    assert "New York City Department of Health" in found.assumptions[-1]
