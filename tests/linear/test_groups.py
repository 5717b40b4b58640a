"""Groups and row weights."""

import numpy as np
import pandas as pd
import pytest
from linear_support import RESPONSES, RULES, frame, people, played, started
from support import ALL_THREE, assert_mean, make, rows

from strat_env import Group, Loss, PowerCost, Scenario, TablePopulation

TABLE = {"features": people(), "label": "repaid", "group": "region", "weight": "people"}
OWN = {"cost": {"reach": 0.3, "exponent": 2}, "responses": RESPONSES["noisy"]}
TWO_GAUSSIANS = [{"name": "north", "share": 0.25, **OWN}, {"name": "south", "share": 0.75}]


@pytest.mark.parametrize("rate", [1, 0.4])
def test_one_feature_with_groups_and_weights_reproduces_the_threshold_environment(rate):
    (scores, labels), rng = rows(digits=3), np.random.default_rng(0)
    weights, regions = rng.random(len(scores)), rng.choice(["b", "a", "c"], len(scores))
    scores = scores - np.average(scores, weights=weights)
    scores /= np.sqrt(np.average(scores**2, weights=weights))
    about = {"cost": PowerCost(1.3, 2), "responses": ALL_THREE, "loss": Loss(2, 1)}
    about["groups"] = [Group("b", cost=PowerCost(3, 1))]
    scenario = Scenario(thresholds=(-2, 2), population=TablePopulation(scores, labels, weights, regions), **about)
    keywords = {"adaptation_rate": rate, "objective": "profit", "sample_size": None}
    threshold_env = make("Noisy-v0", scenario=scenario, **keywords)
    threshold_env.reset(seed=0)
    linear = started(features=scores[:, None], label=labels, weight=weights, group=regions, **about, **keywords)
    for threshold in (0.5, 0.25, 1.0, -0.5):
        (_, paid, *_, expected), (_, reward, *_, info) = (
            threshold_env.step(threshold / 2),
            linear.step([0.5, -0.5 * threshold]),
        )
        assert info | {"regret": 0} == pytest.approx(expected | {"regret": 0}, abs=1e-5)
        assert reward == pytest.approx(paid, abs=1e-5)


@pytest.mark.parametrize("size", [200, None])
def test_a_row_of_weight_k_is_k_rows(size):
    data = people().drop(columns="region")
    keywords = {"label": "repaid", "responses": RESPONSES["all"], "sample_size": size}
    repeated = played(features=data.loc[data.index.repeat(data.people)], ignore=["people"], **keywords)
    for role in ("weight", "count"):
        for found, expected in zip(played(features=data, **{role: "people"}, **keywords), repeated, strict=True):
            for part, wanted in zip(found, expected, strict=True):
                assert part == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize(
    ("plain", "groups"),
    [
        ({"features": frame(), "label": "repaid"}, {"group": people().region}),
        ({}, {"groups": [{"name": "north", "share": 0.25}, {"name": "south", "share": 0.75}]}),
    ],
)
def test_naming_groups_changes_no_observation_reward_or_regret(plain, groups):
    plain = plain | {"responses": RESPONSES["all"]}
    for (seen, reward, info), (same, paid, more) in zip(played(**plain), played(**plain, **groups), strict=True):
        assert (seen.tolist(), reward) == (same.tolist(), paid)
        assert info == pytest.approx({key: more[key] for key in info}, abs=1e-12)
        assert "burden/north" in more


def test_a_gaussian_group_fares_as_a_population_that_behaves_as_it_does():
    together, north, south = (played(**one) for one in ({"groups": TWO_GAUSSIANS}, OWN, {}))
    for (*_, info), (*_, of_north), (*_, of_south) in zip(together, north, south, strict=True):
        for key in ("risk", "burden", "spent", "wasted", "profit", "acceptance_rate"):
            assert (info[f"{key}/north"], info[f"{key}/south"]) == pytest.approx((of_north[key], of_south[key]))
            assert info[key] == pytest.approx(0.25 * of_north[key] + 0.75 * of_south[key])
    assert not started(groups=TWO_GAUSSIANS).unwrapped.reference.exact


@pytest.mark.parametrize("rate", [1, 0.4])
@pytest.mark.parametrize("who", [{"groups": TWO_GAUSSIANS}, TABLE | {"groups": [{"name": "north", **OWN}]}])
def test_sampled_agents_behave_as_their_groups_do(who, rate):
    keywords = {"observation": "sample", "sample_size": 100_000, "adaptation_rate": rate}
    for rule, (sample, _, info) in zip(RULES, played(**who, **keywords), strict=True):
        accepted = sample["features"] @ rule[:-1] + rule[-1] >= 0
        assert_mean(accepted, info["acceptance_rate"])
        assert_mean(accepted != sample["labels"], info["risk"])


def test_listed_rows_come_with_their_weights():
    for rule, (sample, reward, info) in zip(
        RULES, played(**TABLE, observation="sample", sample_size=None), strict=True
    ):
        errors = (sample["features"] @ rule[:-1] + rule[-1] >= 0) != sample["labels"]
        assert len(errors) == (people().people > 0).sum()
        assert sample["weights"] @ errors == pytest.approx(info["risk"]) == -reward


def test_files_frames_and_arrays_give_one_problem_and_a_column_with_a_role_is_no_feature(tmp_path):
    data = people().round(4)
    data.to_csv(tmp_path / "t.csv", index=False)
    named = {"label": "repaid", "group": "region", "weight": "people"}
    ways = [
        {"features": data, **named},
        {"file": tmp_path / "t.csv", **named},
        {"features": data} | {role: data[name] for role, name in named.items()},
        {"features": data.iloc[:, :4]} | {role: data[name].tolist() for role, name in named.items()},
    ]
    first, *others = (make("Linear-v0", **way).unwrapped.problem.identity() for way in ways)
    assert others == [first] * 3
    assert first["columns"] == ["income", "age", "ratio", "noise"]


def test_group_columns_are_crossed_and_a_list_of_features_may_keep_one(tmp_path):
    people().assign(young=lambda data: 1 * (data.age < 40)).to_csv(tmp_path / "t.csv", index=False)
    keywords = {"label": "repaid", "features": ["income", "young"], "group": ["region", "young"]}
    env = make("Linear-v0", file=tmp_path / "t.csv", **keywords).unwrapped
    assert env.group_names == ("north, 0", "north, 1", "south, 0", "south, 1")
    assert env.columns == ("income", "young")


def test_whatever_changes_the_agents_changes_the_identity():
    data = people()
    changes = [
        {},
        {"features": data.assign(people=data.people**2)},
        {"features": data.assign(region=np.roll(data.region, 1))},
        {"features": data.replace("north", "east")},
        {"groups": [{"name": "north", **OWN}]},
    ]
    identities = {repr(make("Linear-v0", **TABLE | one).unwrapped.problem.identity()) for one in changes}
    assert len(identities) == len(changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weight": -people().people.to_numpy() - 1}, "row 0, column 'weight'.*negative"),
        ({"weight": 1 - people().repaid.to_numpy()}, "one label only"),
        ({"weight": [1, 2]}, "weight must be one column of 400 rows"),
        ({"weight": people().people[::-1]}, "another order"),
        ({"count": "ratio"}, "negative"),
        ({"group": "regoin"}, "Did you mean 'region'"),
        ({"group": pd.Series(["a", None] * 200), "ignore": "region"}, "row 1, column 'group'.*empty"),
        ({"group": "income", "ignore": "region"}, "number of groups"),
        ({"groups": "region"}, "use group"),
        ({"groups": [{"name": "nort"}]}, "Did you mean 'north'"),
        ({"groups": [{"name": "north", "share": 0.5}]}, "share from the table"),
        ({"groups": [{"name": "north", "dynamics": {}}]}, "key of a group"),
        ({"groups": [{"name": "north"}] * 2}, "two groups"),
        ({"groups": [{"name": "north"}], "group": None, "ignore": "region"}, "which group each row is in"),
        ({"features": None, "label": None}, "no use for group, weight"),
    ],
)
def test_bad_groups_and_weights_are_refused_with_their_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        make("Linear-v0", **TABLE | changes)


@pytest.mark.parametrize(("groups", "message"), [([{"name": "a"}], "needs a share"), (TWO_GAUSSIANS[:1], "sum to 1")])
def test_gaussian_groups_need_shares_that_sum_to_one(groups, message):
    with pytest.raises(ValueError, match=message):
        make("Linear-v0", groups=groups)


@pytest.mark.parametrize("role", ["weight", "count"])
@pytest.mark.parametrize("as_array", [False, True])
def test_a_code_among_the_weights_is_refused_or_left_out(role, as_array):
    data = people().drop(columns="region")
    data.loc[:4, "people"] = 9999

    def problem(table, **more):
        given = {role: table.people.to_numpy(), "ignore": "people"} if as_array else {role: "people"}
        return make("Linear-v0", features=table, label="repaid", **given, **more).unwrapped.problem

    with pytest.raises(ValueError, match="9999"):
        problem(data)
    named = problem(data, missing=[9999])
    assert (named.identity(), named.rows_left_out) == (problem(data[5:]).identity(), 5)


@pytest.mark.parametrize("rate", [1, 0.4])
@pytest.mark.parametrize("exponent", [1, 1.5, 2])
def test_each_groups_figures_are_those_of_its_rows_one_by_one(exponent, rate):
    data = people()
    data.loc[data.index[data.repaid == 0][:9], "region"] = "east"  # a group with one label only
    own = [{"name": "north", "cost": {"scale": 3, "exponent": exponent}}]
    keywords = {"mutable": ["income", "age"], "cost": {"exponent": exponent}, "adaptation_rate": rate}
    weights, values, good = data.people.to_numpy(), data.iloc[:, :4].to_numpy(), data.repaid.to_numpy() == 1
    values = values - np.average(values, axis=0, weights=weights)
    values /= np.sqrt(np.average(values**2, axis=0, weights=weights))
    scale, standing = np.where(data.region == "north", 3, 1), [(1.0, values, 0.0)]
    rules = RULES[[0, 1, 3]]
    for rule, (*_, info) in zip(
        rules, played(rules, **TABLE | {"features": data}, groups=own, **keywords), strict=True
    ):
        along = rule[:-1] * [1, 1, 0, 0]
        distance = np.maximum(-(values @ rule[:-1] + rule[-1]), 0) / np.linalg.norm(along)
        price = scale * distance**exponent
        reports = values + np.outer(distance * (price <= 1), along / np.linalg.norm(along))
        standing = [((1 - rate) * share, *rest) for share, *rest in standing] + [(rate, reports, price * (price <= 1))]
        fates = [(share, where @ rule[:-1] + rule[-1] > -1e-12, paid) for share, where, paid in standing]
        by_row = {
            "acceptance_rate": sum(share * accepted for share, accepted, _ in fates),
            "risk": sum(share * (accepted != good) for share, accepted, _ in fates),
            "profit": sum(share * accepted * np.where(good, 1, -1) for share, accepted, _ in fates),
            "spent": sum(share * paid for share, _, paid in fates),
            "wasted": sum(share * paid * ~accepted for share, accepted, paid in fates),
        }
        for name in ("north", "south", "east"):
            members = weights * (data.region == name).to_numpy()
            expected = {key: np.average(figure, weights=members) for key, figure in by_row.items()}
            expected["burden"] = np.average(price, weights=members * good) if name != "east" else 0
            assert {key: info[f"{key}/{name}"] for key in expected} == pytest.approx(expected, abs=1e-9)
