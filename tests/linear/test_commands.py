"""Groups, weights and hidden labels, through the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from linear_support import people

FLAGS = ["--data", "t.csv", "--label", "repaid", "--mutable", "income,age", "--group", "region", "--weight", "people"]
HIDDEN = ["--set", "objective=profit", "--set", "labels=accepted", "--set", "horizon=3"]


@pytest.fixture
def data(cli):
    table = people().round(4)
    table.to_csv("t.csv", index=False)
    return table


def test_solve_prints_what_its_rule_does_to_the_weighted_rows_of_each_group(cli, data):
    found = json.loads(cli("solve", *FLAGS, "--non-strategic", 1, "--json")[1])
    accepted = data[list(found["weights"])] @ pd.Series(found["weights"]) + found["intercept"] >= 0
    for name, rows in data.assign(wrong=accepted != data.repaid).groupby("region"):
        assert found["groups"][name]["risk"] == pytest.approx(np.average(rows.wrong, weights=rows.people))


def test_solve_tells_of_those_who_never_move_and_of_the_rows_that_it_left_out(cli, data):
    data.assign(people=data.people.mask(data.index < 7)).to_csv("t.csv", index=False)
    out = " ".join(cli("solve", *FLAGS, "--rational", 0.3, "--missing", "")[1].split())
    assert "30% rational, 70% never move" in out
    assert "left out for a missing weight or count: 7." in out


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:too few")
def test_every_learner_and_a_trained_policy_are_compared_by_group_on_hidden_labels(cli, data):
    pytest.importorskip("stable_baselines3")
    assert cli("train", *FLAGS, *HIDDEN, "--steps", 64, "--out", "policy")[0] == 0
    learners = "naive,rrm,gradient,zeroth-order,assume-rational,best-fixed,policy"
    assert cli("compare", *FLAGS, *HIDDEN, "--learners", learners, "--seeds", 2, "--out", "all")[0] == 0
    whole = pd.read_csv("all/episodes.csv").set_index(["learner", "seed"]).expected_reward
    groups, shares = pd.read_csv("all/groups.csv"), data.groupby("region").people.sum() / data.people.sum()
    summed = (groups.profit * groups.group.map(shares)).groupby([groups.learner, groups.seed]).sum()
    assert len(whole) == 14
    assert summed.to_dict() == pytest.approx(whole.to_dict())
