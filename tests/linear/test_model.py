"""The exact figures, against agents who are simulated one by one in plain numpy."""

import numpy as np
import pytest
from linear_support import COVARIANCE, GAUSSIAN, TWO_GROUPS, frame, played, started
from scipy import integrate, special, stats
from support import assert_mean

from strat_env import LinearProblem
from strat_env.linear.logistic import fit_logistic
from strat_env.model.costs import benefit_factors
from strat_env.model.loss import Loss

AGENTS = 300_000
RULES = np.array([[0.6, 0.6, 0.3, -0.5], [1, -0.2, 0.3, -1], [0.1, 0.9, -0.4, -0.3]])
COUPLING = [[1, -0.4, 0], [-0.4, 1, 0.3], [0, 0.3, 1]]
EFFECTS = np.array([0.6, -0.3, 0.1])
# Each group's share, reaches, coupling, exponent, benefit spread, adaptation rate, sigma and margin, and epsilon.
GROUPS = {
    "a": (0.5, [1, 3, 0], None, 1.0, 0.0, 1.0, (0.0, 0.0), 0.4),
    "b": (0.3, [0.5, 0.8, 1.5], COUPLING, 2.0, 0.0, 0.5, (0.3, 0.2), None),
    "c": (0.2, [2, 0.3, 0.3], None, 0.5, 0.6, 0.8, (0.0, 0.0), None),
}


def entries():
    for name, (share, reach, coupling, exponent, spread, rate, (sigma, margin), epsilon) in GROUPS.items():
        aiming = {"type": "noisy", "sigma": sigma, "margin": margin} if sigma else {"type": "rational"}
        other = {"type": "shift", "epsilon": epsilon} if epsilon else {"type": "non_strategic"}
        yield {
            "name": name,
            "share": share,
            "cost": {"reach": reach, "exponent": exponent, "coupling": coupling},
            "responses": [aiming | {"share": 0.7}, other | {"share": 0.3}],
            "benefit_spread": spread,
            "adaptation_rate": rate,
        }


def simulated(features, index, rng):
    """Yields each round's reports, labels, prices and groups. The index is that of the labels before any move."""
    count = len(features)
    groups = rng.choice(list(GROUPS), count, p=[own[0] for own in GROUPS.values()])
    moves, prices = np.zeros_like(features), np.zeros(count)
    for rule in RULES:
        for name, (_, reach, coupling, exponent, spread, rate, (sigma, margin), epsilon) in GROUPS.items():
            own = np.flatnonzero((groups == name) & (rng.random(count) < rate))
            metric = np.outer(reach, reach) * (np.eye(3) if coupling is None else coupling)
            along = metric @ rule[:-1] / np.linalg.norm(metric @ rule[:-1])
            distance = -(features[own] @ rule[:-1] + rule[-1]) / (along @ rule[:-1])
            aim, aims = distance + margin + sigma * rng.standard_normal(len(own)), rng.random(len(own)) < 0.7
            shift = (epsilon or 0) * rule[:-1] * (np.array(reach) > 0)
            wanted = np.where(aims[:, None], np.outer((aim + 1e-10) * (aim > 0), along), shift)
            price = np.einsum("ij,jk,ik->i", wanted, np.linalg.pinv(metric), wanted) ** (exponent / 2)
            made = ~aims | (price <= rng.choice(benefit_factors(spread), len(own)))
            moves[own], prices[own] = wanted * made[:, None], price * made
        yield features + moves, index + moves @ EFFECTS >= 0, prices, groups


def normal_agents(rng):
    features = rng.multivariate_normal(np.zeros(3), COVARIANCE, AGENTS)
    index = GAUSSIAN["intercept"] + features @ GAUSSIAN["weights"] + GAUSSIAN["noise"] * rng.standard_normal(AGENTS)
    return {"gaussian": GAUSSIAN}, features, index


def table_agents(rng):
    values, labels = frame().to_numpy()[:, :3], frame().repaid.to_numpy()
    standardised = (values - values.mean(axis=0)) / values.std(axis=0)
    fit, rows = fit_logistic(standardised, labels, Loss(), 1e-4), rng.integers(len(labels), size=AGENTS)
    index, lots = (standardised @ fit[:-1] + fit[-1])[rows], rng.random(AGENTS)
    chance = special.expit(index)
    # The logistic noise of each agent is drawn given its row's label.
    noise = special.logit(np.where(labels[rows], lots * chance, chance + lots * (1 - chance)))
    return {"features": values, "label": labels}, standardised[rows], index - noise


@pytest.mark.parametrize("objective", ["profit", "logistic"])
@pytest.mark.parametrize("agents", [normal_agents, table_agents])
def test_exact_figures_and_samples_are_those_of_agents_simulated_one_by_one(agents, objective):
    rng = np.random.default_rng(0)
    who, features, index = agents(rng)
    keywords = who | {"effects": EFFECTS, "groups": list(entries()), "objective": objective}
    env = started(scenario=lambda rng: {}, sample_size=None, **keywords)
    sampled = started(scenario=lambda rng: {}, sample_size=100_000, observation="sample", **keywords)
    for rule, (reports, labels, prices, groups) in zip(RULES, simulated(features, index, rng), strict=True):
        (summary, reward, *_, info), (sample, sampled_reward, *_) = env.step(rule), sampled.step(rule)
        scores = reports @ rule[:-1] + rule[-1]
        accepted = scores >= 0
        by_agent = {"risk": accepted != labels, "profit": accepted * (2 * labels - 1), "positive_rate": labels}
        for key, values in (by_agent | {"spent": prices, "wasted": prices * ~accepted}).items():
            assert_mean(values, info[key])
            for name in GROUPS:
                assert_mean(values[groups == name], info[f"{key}/{name}"])
        for own_reports, own_labels in ((reports, labels), (sample["features"], sample["labels"])):
            own_scores = own_reports @ rule[:-1] + rule[-1]
            losses = np.logaddexp(0, own_scores) - own_labels * own_scores
            rewards = -losses if objective == "logistic" else (own_scores >= 0) * (2 * own_labels - 1)
            assert_mean(rewards, reward)
            for label, feature in np.ndindex(2, 3):
                assert_mean(own_reports[own_labels == label, feature], summary[4 + 3 * label + feature])
        assert sampled_reward == pytest.approx(rewards.mean())
        assert reward == pytest.approx(-info["logistic_loss"] if objective == "logistic" else info["profit"])


def test_the_profits_are_those_of_an_independent_implementation():
    problem = LinearProblem(gaussian=GAUSSIAN, effects=[0.6, 0, 0], groups=TWO_GROUPS)
    rules = [0.6, 0.6, 0.3, -0.5], [1, 0, 0.3, -1], [0, 0, 1, -0.9]
    found = [problem.figures(rule)["profit"] for rule in rules]
    assert found == pytest.approx([-0.0220916, 0.1944808, 0.0133734], abs=1e-7)
    assert problem.best("profit").reward == pytest.approx(0.22327, abs=1e-5)


@pytest.mark.parametrize(("scale", "noise", "exponent"), [(1, 0.5, 1), (30, 0.02, 0.3), (0.01, 2, 2.5)])
def test_the_figures_of_one_normal_feature_are_the_integrals(scale, noise, exponent):
    gaussian, threshold, reach, effect = {"weights": [1], "intercept": -0.3, "noise": noise}, 0.8, 1.1, 0.4
    problem = LinearProblem(gaussian=gaussian, effects=[effect], cost={"reach": reach, "exponent": exponent})
    found = problem.figures([scale, -scale * threshold], logistic=True)

    def by_agent(feature):
        distance = max(threshold - feature, 0)
        move, price = distance * (distance <= reach), (distance / reach) ** exponent
        before, after = special.ndtr((feature - 0.3 + np.array([0, effect * move])) / noise)
        score = scale * (feature + move - threshold)
        loss, profit = np.logaddexp(0, score) - after * score, (distance <= reach) * (2 * after - 1)
        return np.array([loss, profit, price * (move > 0), price * before, before]) * np.exp(-(feature**2) / 2)

    cuts = [threshold - reach, 0, 0.3, threshold]
    *means, burden, positives = integrate.quad_vec(by_agent, -9, 9, points=cuts, epsabs=1e-8)[0] / np.sqrt(2 * np.pi)
    expected = [*means, burden / positives]
    assert [found[key] for key in ("logistic_loss", "profit", "spent", "burden")] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("noise", [0.5, 0.01])
def test_the_profit_on_noisy_normal_agents_is_the_integral(noise):
    gaussian, sigma, reach = {"weights": [1], "intercept": -0.3, "noise": noise}, 0.2, 0.7
    problem = LinearProblem(gaussian=gaussian, cost={"reach": reach}, responses=[{"type": "noisy", "sigma": sigma}])

    def profit(feature):
        accepted = 1 if feature >= 0.5 else max(special.ndtr((feature + reach - 0.5) / sigma) - 0.5, 0)
        return accepted * (2 * special.ndtr((feature - 0.3) / noise) - 1) * stats.norm.pdf(feature)

    expected = integrate.quad(profit, -0.2, 9, points=[0.3, 0.5])[0]
    assert problem.figures([1, -0.5])["profit"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("exponent", [0.5, 1, 2])
@pytest.mark.parametrize("digits", [1, 8])
def test_the_binned_sums_of_noisy_rows_are_those_of_each_row(exponent, digits):
    rng = np.random.default_rng(0)
    values = rng.normal(size=6000).round(digits)
    behaviour = {"responses": [{"type": "noisy", "sigma": 0.3, "margin": 0.1}], "cost": {"exponent": exponent}}
    problem = LinearProblem(values[:, None], values + rng.normal(size=6000) > 0, **behaviour)
    binned, by_row = problem.figures([1, -0.43]), problem.figures([1, -0.43], logistic=True)
    assert binned == pytest.approx({key: by_row[key] for key in binned}, abs=1e-5)


def test_equal_reaches_for_each_feature_are_one_reach():
    noisy = {"responses": [{"type": "noisy", "sigma": 0.3}]}
    for (*_, info), (*_, same) in zip(
        played(cost={"reach": 0.7}, **noisy), played(cost={"reach": [0.7, 0.7, 0, 0]}, **noisy), strict=True
    ):
        assert info == pytest.approx(same, abs=1e-7)


def test_with_effects_regret_is_in_the_objective():
    env = started(gaussian=GAUSSIAN, effects={"x0": 0.6}, groups=TWO_GROUPS, objective="profit")
    info = env.step(RULES[0])[-1]
    assert info["regret"] == pytest.approx(0.22327 + 0.0220916, abs=1e-5) == env.unwrapped.regret(RULES[0])


def test_the_closed_form_with_a_reach_for_each_feature_is_what_a_search_finds():
    problem = LinearProblem(gaussian=GAUSSIAN, cost={"reach": [1, 3, 0]}, loss={"false_accept": 3})
    assert problem.reference.exact
    assert problem.best(start=RULES[1]).risk == pytest.approx(problem.reference.risk, abs=1e-7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gaussian": GAUSSIAN | {"covariance": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}}, "positive definite.*-1"),
        ({"gaussian": GAUSSIAN | {"covariance": np.triu(COVARIANCE)}}, "symmetric"),
        ({"gaussian": GAUSSIAN | {"covariance": 2 * np.eye(3)}}, "1 on its diagonal"),
        ({"gaussian": GAUSSIAN | {"covariance": np.eye(2)}}, "covariance must have 3 × 3 numbers"),
        ({"gaussian": GAUSSIAN | {"covariance": [[1, 0], [0]]}}, "rows of equal length"),
        ({"gaussian": GAUSSIAN | {"weights": [1, np.nan, 0]}}, "finite"),
        ({"gaussian": GAUSSIAN | {"noise": -1}}, "noise must be at least 0"),
        ({"gaussian": GAUSSIAN | {"wieghts": 1}}, "Did you mean 'weights'"),
        ({"features": frame(), "label": "repaid"}, "in place of a table"),
        ({"effects": [1, 2]}, "effects must have 3 numbers"),
        ({"effects": {"x7": 1}}, "unknown effects column 'x7'"),
        ({"cost": {"reach": [1, 2]}}, "reach must have 3 numbers"),
        ({"cost": {"reach": [1, -2, 0]}}, "at least 0"),
        ({"cost": {"reach": [1, 2, 0], "scale": 2}}, "'scale'"),
        ({"cost": {"coupling": COUPLING}, "responses": [{"type": "shift", "epsilon": 1}]}, "no cost with a coupling"),
        ({"groups": [{"name": "a", "share": 1, "adaptation_rate": 0}]}, "adaptation_rate must be above 0"),
        ({"gaussian": None, "effects": [1, 0, 0, 0]}, "effects need a gaussian or a table"),
        ({"held_out": 0.3}, "leave out held_out"),
        ({"objective": "profit", "labels": "accepted", "outcome_delay": 2, "observation": "sample"}, "summary"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        started(**{"gaussian": GAUSSIAN} | changes)
