from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import preset

from strat_env import Group, Loss, NonStrategic, Population, PowerCost, Rational, Scenario, TablePopulation, decide
from strat_env.decision import decimals_of

HALF = [(Rational(), 0.5), (NonStrategic(), 0.5)]
REACH = 24.5
TRUTH = Scenario(
    population=Population(stats.norm(610, 55), stats.norm(685, 55), 0.6),
    thresholds=(350, 950),
    cost=PowerCost.with_reach(25),
)
WHOLE = np.arange(350, 951)


def book(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    scores, labels = TRUTH.population.sample(rows, rng)
    money = {"gain": rng.uniform(0, 100, rows), "loss": rng.uniform(0, 1, rows) * (900 - scores).clip(0)}
    return pd.DataFrame({"score": np.floor(scores), "good": labels, "sex": rng.choice(["f", "m"], rows), **money})


BOOK = book()


def scenario_of(frame=BOOK, reach=REACH, responses=HALF, thresholds=(350, 950), **options):
    table = TablePopulation.from_frame(frame, "score", "good", **options)
    return Scenario(population=table, thresholds=thresholds, cost=PowerCost.with_reach(reach), responses=responses)


def chances(cutoffs, reach=REACH):
    """Row by row: of shape (cut-offs, rows)."""
    short = np.reshape(cutoffs, (-1, 1)) - BOOK.score.to_numpy()
    return ((short <= 0) * 1.0 + (short <= reach)) / 2


def risks(cutoffs, reach=REACH):
    return np.abs(chances(cutoffs, reach) - BOOK.good.to_numpy()).mean(axis=1)


def test_whole_scores_get_the_whole_cutoff_with_the_least_risk():
    decision = decide(scenario_of())
    assert decision.threshold.estimate in WHOLE[risks(WHOLE) <= risks(WHOLE).min() + 1e-12]
    assert decision.recommended["risk"].estimate == pytest.approx(risks(WHOLE).min())


def test_the_current_cutoff_is_compared_row_by_row():
    decision = decide(scenario_of(), current=570.5)
    accepted, good = chances(570.5)[0], BOOK.good.to_numpy() == 1
    assert {name: one.estimate for name, one in decision.current.items()} == pytest.approx(
        {
            "acceptance_rate": accepted.mean(),
            "bad_rate": accepted[~good].sum() / accepted.sum(),
            "false_accepts": accepted[~good].sum() / 400,
            "false_rejects": (1 - accepted[good]).sum() / 400,
            "risk": risks(570.5)[0],
            "burden": ((570.5 - BOOK.score[good]).clip(0) / REACH).mean(),
        }
    )
    on_the_rows = -decision.difference["risk"].estimate
    assert 0 < decision.gain.low < decision.gain.estimate < on_the_rows < decision.gain.high


def test_keeping_the_best_cutoff_gains_exactly_nothing():
    gain = decide(scenario_of(), current=decide(scenario_of()).threshold.estimate).gain
    assert (gain.estimate, gain.low, gain.high) == (0, 0, 0)


@pytest.mark.parametrize(("least", "most"), [(0, 0.3), (0.9, 1), (0.4, 0.42), (0, 0), (1, 1)])
def test_a_quota_holds_after_people_respond_at_the_least_risk(least, most):
    decision = decide(scenario_of(), min_acceptance=least, max_acceptance=most)
    rates = chances(WHOLE).mean(axis=1)
    assert least <= chances(decision.threshold.estimate).mean() <= most
    assert risks(decision.threshold.estimate) == pytest.approx(risks(WHOLE)[(least <= rates) & (rates <= most)].min())


def test_a_quota_on_a_continuous_population_is_met_on_its_edge():
    decision = decide(preset("Rational-v0"), max_acceptance=0.25)
    assert decision.threshold.estimate == pytest.approx(2.0012, abs=1e-4)
    assert 0.2499 < decision.recommended["acceptance_rate"].estimate <= 0.25
    assert decision.threshold.low is None


def test_a_quota_between_two_cutoffs_is_refused_with_the_nearest():
    with pytest.raises(ValueError, match=r"no cut-off from 350 to 950 accepts at least 50\.01%.*The nearest, 6\d\d,"):
        decide(scenario_of(), min_acceptance=0.5001, max_acceptance=0.5002)


def test_with_ranges_the_quota_holds_in_every_model_and_the_worst_regret_is_least():
    decision = decide(scenario_of(reach=25), reach=(5, 45), max_acceptance=0.5)
    reaches = np.linspace(5, 45, 9)
    allowed = WHOLE[chances(WHOLE, 45).mean(axis=1) <= 0.5]
    by_model = np.array([risks(allowed, reach) for reach in reaches])
    worst = (by_model - by_model.min(axis=1, keepdims=True)).max(axis=0)
    assert worst[allowed == decision.threshold.estimate] == pytest.approx([worst.min()])
    assert decision.exposure["worst_regret"] == pytest.approx(worst.min())


@pytest.mark.parametrize(
    ("columns", "constants"),
    [({"gain": "gain", "loss": "loss"}, {}), ({"loss": "loss"}, {"gain": 40}), ({}, {"gain": 40, "loss": 90})],
)
def test_money_is_summed_row_by_row(columns, constants):
    gains, losses = (constants.get(name, BOOK[name]) for name in ("gain", "loss"))
    totals = chances(WHOLE) @ np.where(BOOK.good, gains, -losses)
    decision = decide(scenario_of(**columns), **constants, current=600)
    assert decision.recommended["total_profit"].estimate == pytest.approx(totals.max())
    assert decision.difference["total_profit"].estimate == pytest.approx(totals.max() - totals[250])
    assert decision.profit.low < decision.profit.estimate < totals.max() / 400 < decision.profit.high


def test_groups_have_their_own_reach_and_an_adverse_impact_ratio():
    scenario = replace(scenario_of(group="sex"), groups=[Group("f", cost=PowerCost.with_reach(2))])
    decision = decide(scenario)
    rates = [
        chances(decision.threshold.estimate, reach)[0, BOOK.sex == name].mean()
        for name, reach in (("f", 2), ("m", REACH))
    ]
    assert [group["recommended"]["acceptance_rate"] for group in decision.groups.values()] == pytest.approx(rates)
    assert [group["reach"] for group in decision.groups.values()] == pytest.approx([2, REACH])
    assert decision.adverse_impact_ratio.estimate == pytest.approx(min(rates) / max(rates))


def test_where_lower_is_better_the_decision_is_the_mirror_image():
    upright = decide(scenario_of(), current=640, max_acceptance=0.6)
    scenario = scenario_of(BOOK.assign(score=-BOOK.score), thresholds=(-950, -350), lower_is_better=True)
    mirrored = decide(scenario, current=-640, max_acceptance=0.6)
    assert (mirrored.threshold, mirrored.difference) == (upright.threshold.times(-1), upright.difference)


@pytest.mark.filterwarnings("ignore:every row below")
def test_a_count_adds_evidence_and_a_weight_does_not():
    def width(**options):
        risk = decide(scenario_of(BOOK.assign(n=100), **options)).risk
        return risk.high - risk.low

    assert width(weight="n") == pytest.approx(width())
    assert width(count="n") == pytest.approx(width() / 10, rel=0.25)


def test_the_interval_of_a_fixed_cutoffs_risk_is_the_binomial_one():
    risk = decide(scenario_of(responses=[Rational()]), current=600).current["risk"]
    assert risk.high - risk.low == pytest.approx(
        2 * 1.96 * (risk.estimate * (1 - risk.estimate) / 400) ** 0.5, rel=0.15
    )


def test_decimals_are_the_scores_own():
    assert [decimals_of(np.array(one)) for one in ([650.0, -3], [0.1, 0.25], [0.1, 1 / 3])] == [0, 2, None]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"max_acceptance": 40}, "such as 0.4 or 40%"),
        ({"min_acceptance": 0.6, "max_acceptance": 0.5}, "quota is empty"),
        ({"current": float("nan")}, "finite"),
        ({"gain": 10}, "go together"),
        ({"gain": 10, "loss": -5}, "loss must be above 0"),
    ],
)
def test_bad_terms_are_refused(terms, message):
    with pytest.raises(ValueError, match=message):
        decide(scenario_of(), **terms)


@pytest.mark.slow
@pytest.mark.parametrize("loss", [Loss(), Loss(3, 1)])
def test_on_400_rows_the_corrected_risk_is_unbiased_and_the_intervals_cover(loss):
    truth = replace(TRUTH, loss=loss)
    best, found = round(decide(truth).threshold.estimate), []
    for seed in range(150):
        scenario = replace(scenario_of(book(seed=seed), 25, [Rational()]), loss=loss)
        decision = decide(scenario)
        risk, threshold, true = decision.risk, decision.threshold, truth.risk(decision.threshold.estimate)
        luck = scenario.risk(best) - truth.risk(best)  # its mean is 0, so taking it off only steadies the test
        errors = decision.recommended["risk"].estimate - true - luck, risk.estimate - true - luck
        found.append([*errors, risk.low <= true <= risk.high, threshold.low <= best <= threshold.high])
    on_the_rows, corrected, *covered = np.mean(found, axis=0)
    assert abs(corrected) < -on_the_rows / 4
    assert min(covered) >= 0.9
