"""Analysts' tables as they come, and their scikit-learn models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from support import make

from strat_env import LinearProblem
from strat_env.agents import make_learner, run_episode

FEATURES = ["score", "income", "home"]
SOLVE = ["solve", "--data", "t.csv", "--label", "repaid", "--features", ",".join(FEATURES), "--mutable", "score"]


def applicants(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    score, income = rng.normal(640, 60, rows).round(), rng.normal(40, 9, rows).round(1)
    home = rng.choice(["own", "rent", "=other"], rows, p=[0.5, 0.3, 0.2])
    repaid = rng.random(rows) < expit((score - 620) / 40 + (income - 40) / 9 + (home == "own"))
    income[rng.random(rows) < 0.15] = np.nan
    return pd.DataFrame({"score": score, "income": income, "home": home, "repaid": repaid.astype(int)})


def pipeline(*more):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), *more)
    columns = make_column_transformer((numbers, ["score", "income"]), (OneHotEncoder(), ["home"]))
    return make_pipeline(columns, LogisticRegression())


def environment(table, **keywords):
    return make("Linear-v0", features=table[FEATURES], label=table.repaid, observation="sample", **keywords)


def test_texts_and_empty_cells_become_features_that_nobody_games_and_no_row_is_dropped():
    problem = LinearProblem(applicants()[FEATURES], applicants().repaid)
    mutable = dict(zip(problem.columns, problem.mobility.mutable.astype(bool).tolist(), strict=True))
    assert mutable == {
        "score": True,
        "income": True,
        "income is empty": False,
        "home==other": False,
        "home=rent": False,
    }
    assert len(problem.table.labels) == 600


@pytest.mark.parametrize(("spelling", "rows"), [("about {}", 1), ("{}-", 400), ("{} CR", 400)])
def test_numbers_that_cannot_be_read_are_refused_and_never_taken_for_texts(spelling, rows):
    table = applicants()
    table["score"] = [(spelling if row < rows else "{}").format(1 + row / 8) for row in range(len(table))]
    with pytest.raises(ValueError, match="Most of this column is numbers"):
        LinearProblem(table[FEATURES], table.repaid)


@pytest.mark.slow
def test_solve_gives_money_a_page_and_an_interval_that_holds_for_new_applicants(cli):
    applicants().to_csv("t.csv", index=False)
    status, out, errors = cli(*SOLVE, "--reach", 0.5, "--gain", 1000, "--loss", 3000, "--report", "r.html", "--json")
    assert status == 0, errors
    found, new = json.loads(out), applicants(200_000, seed=1)
    weights = found["weights"]
    income = new.income.fillna(applicants().income.median()) * weights["income"]
    texts = sum(weights[f"home={text}"] * (new.home == text) for text in ("=other", "rent"))
    moved = (new.score + 0.5 * applicants().score.std(ddof=0)) * weights["score"]
    is_accepted = moved + income + weights["income is empty"] * new.income.isna() + texts + found["intercept"] >= 0
    profit = np.mean(is_accepted * np.where(new.repaid, 1000, -3000))
    assert found["expected"]["profit"]["low"] < profit < found["expected"]["profit"]["high"]
    assert "Profit per applicant" in Path("r.html").read_text(encoding="utf-8")


def test_the_declined_stay_in_the_population_and_their_outcomes_bound_the_profit(cli):
    table = applicants(300)
    table.assign(repaid=table.repaid.where(table.score >= 620)).to_csv("t.csv", index=False)
    found = json.loads(cli(*SOLVE[:5], "--features", "score", "--reach", 0.5, "--json")[1])
    unknown = found["without_outcome"]
    assert unknown["share"] == pytest.approx((table.score < 620).mean())
    assert unknown["lowest_profit"] <= found["profit"] <= unknown["highest_profit"]


@pytest.mark.parametrize("predicts_default", [False, True])
def test_a_pipeline_accepts_the_same_people_as_its_rule_and_errs_more_under_gaming(predicts_default):
    table = applicants()
    model = pipeline().fit(table[FEATURES], table.repaid ^ predicts_default)
    still, gamed = (environment(table, mutable=mutable).unwrapped for mutable in ([], ["score"]))
    action = still.action_for(still.rule_of(model))
    assert still.risk(action) == pytest.approx(1 - model.score(table[FEATURES], table.repaid ^ predicts_default))
    assert gamed.risk(action) > still.risk(action)


@pytest.mark.parametrize("name", ["rrm", "gradient", "plug-in"])
def test_a_model_starts_a_learner(name):
    table = applicants()
    env = environment(table, mutable=["score"], horizon=1, scenario=lambda rng: {})
    env.reset(seed=0)
    rule = env.unwrapped.rule_of(pipeline().fit(table[FEATURES], table.repaid))
    episode = run_episode(env, make_learner(name, "Linear-v0", start=rule), seed=0)
    assert episode.steps["risk"][0] == pytest.approx(env.unwrapped.risk(env.unwrapped.action_for(rule)))


def test_a_model_that_is_not_linear_is_refused_with_the_reason():
    table = applicants()
    env = environment(table).unwrapped
    with pytest.raises(ValueError, match="not linear in 'score'"):
        env.rule_of(pipeline(PolynomialFeatures()).fit(table[FEATURES], table.repaid))
    with pytest.raises(ValueError, match="RandomForestClassifier is no linear model"):
        env.rule_of(RandomForestClassifier(2, random_state=0).fit(table[["score"]], table.repaid))
