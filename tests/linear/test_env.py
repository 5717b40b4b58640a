import numpy as np
import pandas as pd
import pytest
from linear_support import RESPONSES, RULES, frame, started
from scipy import stats
from support import ALL_THREE, assert_mean, make, rows

from strat_env import Loss, PowerCost, Scenario, TablePopulation


@pytest.mark.parametrize("rate", [1, 0.4])
@pytest.mark.parametrize("kind", RESPONSES)
@pytest.mark.parametrize("data", [{}, {"features": frame(), "label": "repaid", "mutable": ["income", 1]}])
def test_the_exact_risk_and_summary_agree_with_the_sampled_reports(data, kind, rate):
    keywords = data | {"responses": RESPONSES[kind], "adaptation_rate": rate, "cost": {"scale": 1.5, "exponent": 2}}
    sampled, exact = (
        started(observation="sample", sample_size=150_000, **keywords),
        started(sample_size=None, **keywords),
    )
    for rule in RULES:
        sample, reward, *_, info = sampled.step(rule)
        errors = (sample["features"] @ rule[:-1] + rule[-1] >= 0) != sample["labels"]
        assert_mean(errors, info["risk"])
        assert reward == pytest.approx(-errors.mean())
        assert_mean(sample["features"][sample["labels"] == 1, 0], exact.step(rule)[0][8])


@pytest.mark.parametrize("rate", [1, 0.4])
@pytest.mark.parametrize("exponent", [0.5, 1, 2])
def test_one_feature_reproduces_the_threshold_environment(exponent, rate):
    scores, labels = rows(digits=3)
    scores = (scores - scores.mean()) / scores.std()
    about = {"cost": PowerCost(1.3, exponent), "responses": ALL_THREE, "loss": Loss(2, 1)}
    scenario = Scenario(thresholds=(-2, 2), population=TablePopulation(scores, labels), **about)
    threshold_env = make("Noisy-v0", scenario=scenario, adaptation_rate=rate)
    threshold_env.reset(seed=0)
    linear = started(features=scores[:, None], label=labels, adaptation_rate=rate, **about)
    for threshold in (0.5, 0.25, 1.0, -0.5, 0.75):
        expected, found = threshold_env.step(threshold / 2)[-1], linear.step([0.5, -0.5 * threshold])[-1]
        assert found | {"regret": 0} == pytest.approx(expected | {"regret": 0}, abs=1e-5)


@pytest.mark.parametrize("kind", ["rational", "shift"])
def test_the_gaussian_optimum_has_the_bayes_risk_and_nothing_beats_it(kind):
    env = started(responses=RESPONSES[kind]).unwrapped
    separation = np.array([1.2, 0.6, 0.9, 0.3])
    assert env.reference.exact
    bayes = stats.norm.cdf(-np.sqrt((separation**2 / (1 - separation**2 / 4)).sum()) / 2)
    assert env.reference.risk == pytest.approx(bayes, abs=1e-7)
    nearby = env.reference.rule + np.random.default_rng(0).normal(0, 0.05, (50, 5))
    assert min(env.step(rule)[-1]["regret"] for rule in nearby) > 0


def test_on_a_table_regret_is_against_a_search_and_says_so():
    env = started(features=frame(), label="repaid").unwrapped
    assert not env.reference.exact
    assert "not a proven optimum" in env.reference.method
    assert env.step(env.reference.rule)[-1]["regret"] == 0
    assert env.reference.risk < 0.27


def test_rational_agents_who_land_on_the_boundary_are_accepted():
    env = started(features=frame(), label="repaid", observation="sample", sample_size=None)
    for rule in np.random.default_rng(0).uniform(-1, 1, (30, 5)).astype(np.float32):
        sample, *_, info = env.step(rule)
        assert np.mean((sample["features"] @ rule[:-1] + rule[-1] >= 0) != sample["labels"]) == pytest.approx(
            info["risk"]
        )


def test_the_shift_moves_the_mutable_features_along_the_weights():
    keywords = {"observation": "sample", "sample_size": None, "responses": RESPONSES["shift"], "mutable": ["age"]}
    env = make("Linear-v0", features=frame(), label="repaid", **keywords)
    moved = -env.reset(seed=0)[0]["features"] + env.step(RULES[0])[0]["features"]
    assert moved == pytest.approx(np.tile([0, 0.15, 0, 0], (400, 1)))


def test_a_rule_reads_back_in_original_units():
    data = frame()
    env = started(features=data, label="repaid", mutable=[]).unwrapped
    rule = env.in_original_units(RULES[0])
    accepted = data[list(rule.weights)] @ pd.Series(rule.weights) + rule.intercept >= 0
    assert env.step(RULES[0])[-1]["risk"] == pytest.approx((accepted != data.repaid).mean())


def test_a_file_a_frame_and_arrays_give_the_same_risk(tmp_path):
    data = frame().round(4)
    data.assign(name="someone").to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    ways = [
        {"features": data, "label": "repaid"},
        {"features": data.to_numpy()[:, :4], "label": data.repaid.to_numpy()},
        {"file": tmp_path / "t.csv", "label": "Repaid", "ignore": ["name"]},
    ]
    assert len({started(**way).step(RULES[0])[-1]["risk"] for way in ways}) == 1


def test_weights_that_are_all_zero_accept_everyone_or_no_one_and_nobody_moves():
    env = started(features=frame(), label="repaid")
    for intercept, wrong in ((0, 0), (-1, 1)):
        info = env.step([0, 0, 0, 0, intercept])[-1]
        assert (info["risk"], info["spent"]) == pytest.approx(((frame().repaid == wrong).mean(), 0))


def test_a_constant_column_is_warned_of_and_cannot_be_gamed():
    with pytest.warns(UserWarning, match="constant.*age"):
        env = started(features=frame().assign(age=0.1), label="repaid", mutable=["age"])
    assert env.step(RULES[0])[-1]["spent"] == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mutable": ["incme"]}, "Did you mean 'income'"),
        ({"mutable": [4]}, "from 0 to 3"),
        ({"label": [0, 1]}, "400 rows"),
        ({"responses": [{"type": "noisy", "sigma": 0}]}, "rational"),
    ],
)
def test_bad_data_is_refused_with_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        make("Linear-v0", **{"features": frame(), "label": "repaid"} | changes)


@pytest.mark.parametrize(("action", "message"), [([0, 1], r"shape \(5,\)"), ([0, 0, np.nan, 0, 0], "NaN")])
def test_a_bad_action_is_refused(action, message):
    with pytest.raises(ValueError, match=message):
        started().step(action)


@pytest.mark.parametrize("kind", RESPONSES)
def test_the_summary_is_that_of_the_sample(kind):
    keywords = {"features": frame(), "label": "repaid", "responses": RESPONSES[kind]}
    summarised, sampled = started(**keywords), started(observation="sample", **keywords)
    (summary, reward, *_), (sample, same_reward, *_) = summarised.step(RULES[0]), sampled.step(RULES[0])
    reports = [sample["features"][sample["labels"] == label] for label in (0, 1)]
    rejected = [(own @ RULES[0, :-1] + RULES[0, -1] < 0).sum() / 1000 for own in reports]
    expected = [*(len(own) / 1000 for own in reports), *rejected, *np.ravel([own.mean(axis=0) for own in reports])]
    assert summary == pytest.approx([*expected, *RULES[0], -reward, 0.01], abs=1e-6)
    assert reward == pytest.approx(same_reward)


def test_a_frame_and_its_own_label_column_are_read_as_meant(tmp_path):
    frame = pd.DataFrame({"a": [0.0, 1, 2, 3], "flag": [True, False, True, True], "y": [0, 0, 1, 1]})
    assert make("Linear-v0", features=frame, label=frame.y).unwrapped.columns == ("a", "flag")
    with pytest.raises(ValueError, match="another order"):
        make("Linear-v0", features=frame, label=frame.y[::-1])
    frame.to_csv(tmp_path / "t.csv")
    with pytest.warns(UserWarning, match="column 1 has no title"):
        from_file = make("Linear-v0", file=tmp_path / "t.csv", label="y").unwrapped
    assert from_file.problem.identity() == make("Linear-v0", features=frame, label="y").unwrapped.problem.identity()
