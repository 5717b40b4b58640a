"""The advice of `fit` on loan books that its model did not make. benchmarks/fitting.py does the same on hundreds."""

import numpy as np
import pandas as pd
import pytest
from lenders import Lender

import strat_env as se

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
slow = pytest.mark.slow
WORSENING = ((-20, 15, -15), (20, 0, 0), (0, -15, 20))
SMALL = Lender(rows=6000)


def fit(lender, frame=None, **options):
    if frame is not None:
        lender = lender.but()
        vars(lender)["frame"] = frame
    return lender.fit(**{"resamples": 20} | options)


@pytest.mark.parametrize(
    "settings",
    [
        {"gamers": (0.2, 0.6)},
        *(
            pytest.param(settings, marks=slow)
            for settings in (
                {"gamers": (0.6, 0.3), "population": "skewed"},
                {"real": 1, "odds": "normal"},
                {"gamers": (0, 0), "overrides": 0.05, "cutoff": 610},
                {"young": "blank"},
                {"young": "repaid", "reaches": "uniform"},
                {"years": WORSENING},
                {"overshoot": 12, "reach": 50, "cutoff": 600},
            )
        ),
    ],
    ids=lambda settings: ", ".join(settings),
)
def test_the_advice_loses_under_2_percent_and_its_intervals_hold_the_truth(settings):
    lender = Lender(**settings)
    found, profits = fit(lender, resamples=100), lender.profits
    cutoff, gain = found.recommended_threshold, found.gain
    assert lender.regret(cutoff.estimate) < 0.02
    assert cutoff.low <= profits.idxmax() <= cutoff.high < cutoff.low + 40
    # One of so many 95% intervals may just miss. benchmarks/fitting.py measures how often they do.
    slack = (gain.high - gain.low) / 10
    assert gain.low - slack <= profits[cutoff.estimate] - profits[lender.cutoff] <= gain.high + slack


@slow
def test_the_scenario_says_that_good_risks_game_more():
    lender = Lender(gamers=(0.2, 0.6))
    found = fit(lender)
    _, share = found.scenario.responses[0]
    assert (share.negative, share.positive) == pytest.approx(lender.gamers, abs=0.04)
    assert found.scenario.risk(620) - found.scenario.risk(650) == pytest.approx(
        lender.profits[650] - lender.profits[620], abs=8
    )
    assert "Good risks game more" in " ".join(found.findings)


def test_no_cutoff_is_advised_past_the_outcomes_and_the_trial_that_is_named_settles_it():
    lender = Lender(gamers=(0, 0), cutoff=670, rows=20_000)
    with pytest.warns(UserWarning, match="cannot tell the best cut-off.*below 670.*--experiment"):
        found = fit(lender)
    trial = found.trial
    assert (found.recommended_threshold.estimate, found.extrapolated_beyond, trial.best) == (670, 670, 670)
    assert found.recommended_threshold.low <= lender.profits.idxmax()
    assert found.warnings and trial.is_needed

    everyone = lender.but(trial=1).frame
    tried = everyone[everyone.score.between(trial.worst, trial.best - 1)].sample(trial.people, random_state=0)
    frame = lender.frame.assign(repaid=lender.frame.repaid.fillna(tried.repaid))
    with pytest.warns(UserWarning, match="cannot tell"):
        assert fit(lender, frame).recommended_threshold.estimate == 670
    assert lender.regret(fit(lender, frame, experiment=True).recommended_threshold.estimate) < 0.02


@slow
def test_a_quota_may_ask_for_unseen_scores_and_gets_no_more_of_them_than_it_needs():
    with pytest.warns(UserWarning, match="cannot tell the best cut-off"):
        found = fit(SMALL, min_acceptance=0.95)
    assert 0.95 <= found.decision.recommended["acceptance_rate"].estimate < 0.953


@slow
def test_the_outcomes_of_overrides_change_nothing():
    lender = SMALL.but(overrides=0.05)
    frame = lender.frame
    flipped = frame.assign(repaid=frame.repaid.where(frame.score >= 620, 1 - frame.repaid))
    found = fit(lender)
    assert fit(lender, flipped).decision == found.decision
    (vintage,) = found.vintages
    accepted, known = frame.score >= 620, frame.repaid.notna()
    counts = accepted.sum(), (~accepted).sum(), (~accepted & known).sum(), (accepted & ~known).sum()
    assert (vintage.accepted, vintage.declined, vintage.overridden, vintage.unknown) == counts
    assert vintage.observed == found.actual["bad_rate"] == pytest.approx(1 - frame.repaid[accepted].mean())
    for band in found.bands:
        assert band.observed == pytest.approx(1 - frame.repaid[frame.score.between(band.low, band.high)].mean())
        assert band.fitted == pytest.approx(band.observed, abs=3 * np.sqrt(band.fitted / band.outcomes))
    assert found.modelled == pytest.approx(found.actual, rel=0.08)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"age": None, "matures_at": None},
            "accepted have no outcome.*--age COLUMN --matures-at N.*--unknown-outcomes",
        ),
        ({"matures_at": None}, "go together"),
        ({"matures_at": 48}, "too few outcomes.*at an age of 48"),
        ({"matures_at": 6}, "accepted have no outcome"),
        ({"unknown_outcomes": "lost"}, "random or overridden, not 'lost'"),
    ],
)
def test_missing_outcomes_are_refused_until_the_flags_say_why(options, cause):
    with pytest.raises(ValueError, match=cause):
        fit(SMALL.but(young="blank"), **options)


@slow
def test_outcomes_that_are_missing_at_random_leave_less_doubt_than_overridden_ones():
    frame = SMALL.frame.assign(repaid=SMALL.frame.repaid.where(SMALL.frame.index % 3 > 0))
    random, overridden = (fit(SMALL, frame, unknown_outcomes=why).decision for why in ("random", "overridden"))
    assert overridden.threshold.estimate > random.threshold.estimate
    assert overridden.profit.high - overridden.profit.low > 2 * (random.profit.high - random.profit.low)


@slow
def test_dates_find_the_latest_period_in_shuffled_rows_and_without_them_drift_is_refused():
    lender = Lender(years=WORSENING)
    frame = lender.frame.sample(frac=1, random_state=0)
    found = fit(lender, frame.assign(opened=frame.opened.dt.strftime("%d/%m/%Y")), period="opened")
    assert (found.vintages[-1].name, found.decision.terms.current) == ("Jul 2023 to Dec 2023", 620)
    assert lender.regret(found.recommended_threshold.estimate) < 0.01
    with pytest.raises(ValueError, match=r"which cut-off is the latest.*--period"):
        fit(lender, frame)


@slow
def test_a_latest_period_of_young_loans_borrows_its_odds_unless_it_is_worse_already():
    def young_at_the_end(lender):
        return lender.frame.assign(months=np.where(lender.frame.year == 2022, 12, 30))

    steady = Lender(years=((0, 0, 0),) * 2, rows=20_000)
    options = {"period": "year", "age": "months", "matures_at": 24}
    with pytest.warns(UserWarning, match="latest period has no final outcomes"):
        assert steady.regret(fit(steady, young_at_the_end(steady), **options).recommended_threshold.estimate) < 0.02
    worse = steady.but(years=((0, 0, 0), (0, 0, 25)))
    with pytest.raises(ValueError, match="worse than those before"):
        fit(worse, young_at_the_end(worse), **options)


@slow
def test_regions_with_their_own_cutoffs_and_odds_all_count_as_the_present():
    north, south = Lender(cutoff=600, rows=15_000), Lender(cutoff=630, even=585, population="skewed", rows=15_000)
    frame = pd.concat([north.frame.assign(region="north"), south.frame.assign(region="south")])
    found = fit(north, frame, group="region")
    profits = north.profits + south.profits
    assert profits[found.recommended_threshold.estimate] > 0.99 * profits.max()
    assert [group["share"] for group in found.decision.groups.values()] == pytest.approx([0.5, 0.5], abs=0.01)


def test_the_bundled_restaurants_say_why_their_outcomes_are_missing():
    table = {"score": "score", "count": "count", "lower_is_better": True, "cutoff": 13, "also_cutoff": 27}
    found = se.fit("nyc-restaurants", **table, label="next_A", resamples=20)
    assert 9 <= found.recommended_threshold.estimate <= 15
    assert "no outcome are like the others" in " ".join(found.assumptions)
