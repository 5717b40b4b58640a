"""The profit objective, and labels for the accepted only."""

import numpy as np
import pytest
from linear_support import RESPONSES, RULES, SELECTIVE, frame, people, played, started
from support import assert_mean, make

from strat_env.agents import Knowledge, LinearBriefing, make_learner

TABLE = {"features": people(), "label": "repaid", "group": "region", "weight": "people"}


def accepted_by(rule, sample):
    return sample["features"] @ rule[:-1] + rule[-1] >= 0


def test_the_reward_is_the_samples_profit_and_regret_is_as_under_the_error_rate():
    keywords = {"loss": {"false_accept": 3, "false_reject": 2}, "burden_weight": 0.5}
    samples, summaries = (played(objective="profit", observation=kind, **keywords) for kind in ("sample", "summary"))
    for rule, (sample, reward, info), (summary, *_), (*_, of_errors) in zip(
        RULES, samples, summaries, played(**keywords), strict=True
    ):
        profit = np.mean(accepted_by(rule, sample) * np.where(sample["labels"], 2, -3))
        assert (reward + 0.5 * info["burden"], -summary[-2]) == pytest.approx((profit, profit))
        assert info == of_errors
        assert info["profit"] == pytest.approx(2 * 0.5 - info["risk"])


@pytest.mark.parametrize("who", [{}, TABLE])
def test_the_rejected_show_their_reports_and_no_label(who):
    keywords = who | {"responses": RESPONSES["all"], "objective": "profit"}
    hidden, summaries = (played(labels="accepted", observation=kind, **keywords) for kind in ("sample", "summary"))
    for rule, (seen, reward, _), (summary, *_), (whole, paid, _) in zip(
        RULES, hidden, summaries, played(observation="sample", **keywords), strict=True
    ):
        assert (seen["features"].tolist(), reward) == (whole["features"].tolist(), paid)
        assert seen["labels"].tolist() == np.where(accepted_by(rule, whole), whole["labels"], -1).tolist()
        shares = [np.mean(seen["labels"] == label) for label in (0, 1, -1)]
        means = [seen["features"][seen["labels"] == label].mean(axis=0) for label in (0, 1, -1)]
        expected = [*shares[:2], 0, 0, *means[0], *means[1], shares[2], *means[2], *rule, -reward]
        assert summary[:-1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("size", [500, None])
def test_at_a_reset_nobody_shows_a_label(size):
    sample, summary = (
        make("Linear-v0", observation=kind, sample_size=size, **TABLE, **SELECTIVE).reset(seed=0)[0]
        for kind in ("sample", "summary")
    )
    assert set(sample["labels"]) == {-1}
    assert summary[:13].tolist() == [0] * 12 + [1]
    assert not summary[17:].any()


@pytest.mark.parametrize("rate", [1, 0.4])
@pytest.mark.parametrize("who", [{}, TABLE])
def test_the_exact_summary_is_that_of_an_endless_sample(who, rate):
    keywords = who | SELECTIVE | {"responses": RESPONSES["all"], "adaptation_rate": rate}
    exact, sampled = played(sample_size=None, **keywords), played(observation="sample", sample_size=200_000, **keywords)
    for (summary, *_), (sample, *_) in zip(exact, sampled, strict=True):
        for label, share, means in ((0, 0, 4), (1, 1, 8), (-1, 12, 13)):
            assert_mean(sample["labels"] == label, summary[share])
            for reports, mean in zip(sample["features"][sample["labels"] == label].T, summary[means:], strict=False):
                assert_mean(reports, mean)


@pytest.mark.parametrize("kind", ["summary", "sample"])
def test_other_labels_among_the_rejected_change_nothing_that_a_learner_gets(kind):
    data, keywords = frame(), {"label": "repaid", "sample_size": None, "observation": kind, "mutable": ["age"]}
    rule = started(features=data, **keywords).unwrapped.in_original_units(RULES[0])
    far = data[list(rule.weights)] @ list(rule.weights.values()) + rule.intercept < -0.31  # out of reach
    flipped = data.assign(repaid=data.repaid ^ far)
    ((seen, reward, info),), ((other, paid, truth),) = (
        played(RULES[:1], features=one, **keywords, **SELECTIVE) for one in (data, flipped)
    )
    assert abs(info["risk"] - truth["risk"]) > 0.1
    assert reward == pytest.approx(paid, abs=1e-15)
    if kind == "sample":
        seen, other = (sorted(np.column_stack([one["features"], one["labels"]]).tolist()) for one in (seen, other))
    np.testing.assert_array_equal(seen, other)


def test_a_listed_rows_place_tells_nothing_of_its_label():
    keywords = {"features": frame().sort_values("repaid"), "label": "repaid", "sample_size": None}
    everyone = [[0, 0, 0, 0, 1]] * 100
    labels = np.array([one["labels"] for one, *_ in played(everyone, observation="sample", **keywords, **SELECTIVE)])
    assert (labels.sum(axis=1) == frame().repaid.sum()).all()
    assert np.abs(labels.mean(axis=0) - frame().repaid.mean()).max() < 0.2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"labels": "accepted"}, 'needs objective="profit"'),
        (SELECTIVE | {"burden_weight": 1}, "takes no burden_weight"),
        (SELECTIVE | {"features": frame()}, "label is missing"),
        ({"features": frame(), "label": "repaid", "labels": "repaid"}, "value of labels"),
        ({"features": frame(), "label": "repaid", "labels": frame().repaid}, 'only be "all" or "accepted"'),
        ({"objective": "money"}, "objective"),
    ],
)
def test_what_would_give_labels_away_or_means_nothing_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        make("Linear-v0", **keywords)


@pytest.mark.parametrize("name", ["naive", "rrm", "gradient", "zeroth-order"])
def test_a_learner_accepts_everyone_until_it_has_seen_both_labels(name):
    learner, everyone = make_learner(name, "Linear-v0"), [0, 1]
    learner.reset(LinearBriefing(1, **SELECTIVE), Knowledge(), np.random.default_rng(0))
    for labels in ([0, 0], [1, 1], [0, 1]):
        sample = {"features": np.array([[-1.0], [1.0]]), "labels": np.array(labels)}
        assert learner.act(sample).tolist() == everyone
        learner.update(sample, 0.0)
    assert learner.recommend()[0] > 0
