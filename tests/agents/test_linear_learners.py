import numpy as np
import pytest
from scipy.special import expit
from support import make

from strat_env.agents import Knowledge, LinearBriefing, make_learner, run_episode

FITTERS = ["naive", "rrm", "gradient", "zeroth-order"]


def play(name, seed=0, settings=None, **keywords):
    env = make("Linear-v0", observation="sample", **keywords)
    return run_episode(env, make_learner(name, "Linear-v0", **settings or {}), seed)


def started(name, sample, **settings):
    learner = make_learner(name, "Linear-v0", **settings)
    learner.reset(LinearBriefing(sample["features"].shape[1]), Knowledge(), np.random.default_rng(0))
    return learner, learner.act(sample)


def debts(count, seed=0):
    """The label depends on the small difference of two features, which takes large weights to see."""
    rng = np.random.default_rng(seed)
    owed, left, noise = rng.standard_normal((3, count))
    features = np.column_stack([owed + 0.05 * left, owed - 0.05 * left])
    return {"features": features, "labels": (left + 0.3 * owed + 0.2 * noise > 0).astype(int)}


def slope_of_the_loss(rule, sample, penalty):
    residuals = expit(sample["features"] @ rule[:-1] + rule[-1]) - sample["labels"]
    return np.append(residuals @ sample["features"] / len(residuals) + penalty * rule[:-1], residuals.mean())


@pytest.mark.parametrize("name", FITTERS)
def test_the_default_penalty_does_not_hide_what_a_large_sample_shows(name):
    sample = debts(4000)
    rules = [started(name, sample, **settings)[0].recommend() for settings in ({}, {"penalty": 0.01})]
    default, strong = (np.mean((sample["features"] @ rule[:-1] >= -rule[-1]) == sample["labels"]) for rule in rules)
    assert default > 0.92 > 0.8 > strong


@pytest.mark.parametrize(("count", "given", "used"), [(50, None, 0.02), (2000, None, 0.0005), (2000, 0.1, 0.1)])
def test_the_penalty_is_one_over_the_rows_unless_it_is_given(count, given, used):
    sample = debts(count)
    _, rule = started("naive", sample, penalty=given)
    assert slope_of_the_loss(rule, sample, used) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("name", FITTERS)
def test_a_penalty_of_zero_is_refused(name):
    with pytest.raises(ValueError, match="penalty"):
        make_learner(name, "Linear-v0", penalty=0)


@pytest.mark.parametrize(("name", "low", "high"), [("assume-rational", 0, 0.01), ("rrm", 0, 0.08), ("naive", 0.08, 1)])
def test_linear_learners_fare_as_expected_among_rational_agents(name, low, high):
    assert low < play(name, horizon=30).final_regret < high


def test_gradient_takes_one_step_down_the_loss_of_each_sample():
    (learner, before), later = started("gradient", debts(200), step=0.3), debts(200, seed=1)
    learner.update(later, 0.0)
    assert learner.recommend() == pytest.approx(before - 0.3 * slope_of_the_loss(before, later, 1 / 200))


@pytest.mark.slow
def test_gradient_comes_to_rest_where_retraining_does():
    table = {"responses": [{"type": "shift", "epsilon": 0.2}], "sample_size": None, "horizon": 200}
    sample = make("Linear-v0", observation="sample", sample_size=300).reset(seed=0)[0]
    sample = {"features": sample["features"], "label": sample["labels"]}
    descended = play("gradient", settings={"penalty": 0.1, "step": 1.0}, **sample, **table).recommendation
    retrained = play("rrm", settings={"penalty": 0.1}, **sample, **table | {"horizon": 15}).recommendation
    naive = play("naive", settings={"penalty": 0.1}, **sample, **table | {"horizon": 1}).recommendation
    assert np.abs(descended - retrained).max() < 1e-3 < 0.1 < np.abs(descended - naive).max()


def test_zeroth_order_deploys_opposite_perturbations_and_moves_towards_the_better():
    sample = debts(20)
    learner, first = started("zeroth-order", sample, penalty=10.0, radius=0.1)
    centre = learner.recommend()
    learner.update(sample, -0.30)
    second = learner.act(sample)
    learner.update(sample, -0.29)
    assert first - centre == pytest.approx(centre - second, abs=1e-6)
    assert np.linalg.norm(first - centre) == pytest.approx(0.1, abs=1e-6)
    # The slope is 0.01 over 0.2, the step 6, and so the move is three radii.
    assert learner.recommend() - centre == pytest.approx(3 * (second - centre), abs=1e-5)


def test_zeroth_order_removes_most_of_the_naive_rules_regret():
    found, naive = (np.mean([play(name, seed).final_regret for seed in range(3)]) for name in ("zeroth-order", "naive"))
    assert found < naive / 3


@pytest.mark.parametrize("name", [*FITTERS, "assume-rational"])
def test_where_labels_are_hidden_a_learner_accepts_everyone_once_and_then_fits(name):
    episode = play(name, horizon=4, sample_size=4000, mutable=[], objective="profit", labels="accepted")
    assert episode.steps["acceptance_rate"][0] == 1
    assert episode.steps["acceptance_rate"][1] < 0.7
    assert episode.final_regret < 0.03


@pytest.mark.parametrize("name", ["rrm", "gradient"])
def test_a_refit_uses_the_rows_with_a_label_and_needs_both_labels(name):
    first, later = debts(200), debts(300, seed=1)
    hidden = later | {"labels": np.where(np.arange(300) < 100, later["labels"], -1)}
    expected, _ = started(name, first)
    expected.update({key: part[:100] for key, part in later.items()}, 0.0)
    learner = make_learner(name, "Linear-v0")
    learner.reset(LinearBriefing(2, objective="profit", labels="accepted"), Knowledge(), np.random.default_rng(0))
    for sample in (first, hidden, later | {"labels": np.where(later["labels"], 1, -1)}):
        learner.act(sample)
        learner.update(sample, 0.0)
    assert learner.recommend() == pytest.approx(expected.recommend())


def test_a_fit_heeds_the_weights_of_listed_rows():
    sample, copies = debts(200), np.random.default_rng(0).integers(1, 5, 200)
    _, weighted = started("naive", sample | {"weights": copies / copies.sum()}, penalty=0.01)
    _, repeated = started("naive", {key: part.repeat(copies, axis=0) for key, part in sample.items()}, penalty=0.01)
    assert weighted == pytest.approx(repeated, abs=1e-6)
