"""Users' responses, to a threshold and to a rule."""

import numpy as np
import pytest
from linear_support import GAUSSIAN, RULES, frame, people, started
from support import assert_mean

from strat_env import LinearProblem, register_response

TABLE = {"features": frame(), "label": "repaid", "mutable": ["income", "age"]}
WHO = [
    TABLE | {"adaptation_rate": 0.5, "benefit_spread": 0.5},
    {"features": people(), "label": "repaid", "group": "region", "weight": "people", "cost": {"reach": [1, 2, 0, 0.5]}},
]


@register_response("lands_on_the_threshold")
def lands(features, threshold, rng, context):
    return np.where((features < threshold) & (features >= context.lowest(threshold)), threshold, features)


@register_response("follows_the_weights")
def follows(features, labels, rule, rng, strength=1.0):
    return features + strength * rule[:-1] * [1, 1, 0, 0]


def rounds(**keywords):
    """Drawn worlds have no regret, which spares the search for a reference."""
    env = started(scenario=lambda rng: {}, **keywords)
    return [env.step(rule) for rule in RULES]


@pytest.mark.parametrize(
    ("who", "own", "built_in"),
    [
        *((who, {"type": "lands_on_the_threshold"}, {"type": "rational"}) for who in WHO),
        (WHO[0], {"type": "follows_the_weights", "strength": 0.5}, {"type": "shift", "epsilon": 0.5}),
    ],
)
def test_on_a_table_a_users_copy_of_a_built_in_response_has_its_figures_and_summary(who, own, built_in):
    still = {"type": "non_strategic", "share": 0.25}
    found, expected = (
        rounds(responses=[kind | {"share": 0.75}, still], sample_size=None, **who) for kind in (own, built_in)
    )
    for (summary, reward, *_, info), (same, paid, *_, exact) in zip(found, expected, strict=True):
        assert {key: info[key] for key in exact} == pytest.approx(exact, abs=1e-7)
        assert [*summary, reward] == pytest.approx([*same, paid], abs=1e-5)


def test_on_a_normal_population_it_is_within_its_standard_error_and_moves_the_sample():
    world = {"gaussian": GAUSSIAN, "effects": [0.6, 0, 0], "cost": {"reach": [1, 3, 0]}, "scenario": lambda rng: {}}
    rule = np.array([1, 0.2, 0.3, -1])
    sample, *_, info = started(responses=[lands], observation="sample", sample_size=50_000, **world).step(rule)
    exact = started(**world).step(rule)[-1]["risk"]
    assert abs(info["risk"] - exact) < 2 * info["standard_error"] < 0.02
    assert_mean((sample["features"] @ rule[:-1] + rule[-1] >= 0) != sample["labels"], exact)


def test_a_response_to_a_threshold_can_ask_about_the_population():
    def to_the_median(features, threshold, rng, context):
        return np.maximum(features, context.population.distributions[1].quantile(np.array(0.5)))

    info = rounds(responses=[to_the_median], **TABLE)[0][-1]
    assert info["spent"] > 0.5


def test_a_users_response_has_a_reference_and_regret():
    env = started(responses=[{"type": "lands_on_the_threshold"}])
    assert env.unwrapped.reference.risk == pytest.approx(0.1664, abs=0.003)
    assert env.step(RULES[0])[-1]["regret"] > 0.01


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda features, labels, rule, rng: features * np.nan, "reported nan under the rule"),
        (lambda features, labels, rule, rng: features[:, 0], "reports of shape"),
        (lambda features, labels, rule, rng: rule[9], "must take features, labels.*IndexError"),
        (lambda features, threshold, rng, context: features * np.nan, "reported nan for the feature"),
        (lambda features, threshold, rng, context: features[1:], "reports of shape"),
    ],
)
def test_a_faulty_response_is_refused_before_any_episode(response, message):
    with pytest.raises(ValueError, match=message):
        LinearProblem(responses=[response])
