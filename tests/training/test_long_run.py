import gymnasium as gym
import numpy as np
import own_environments
import pandas as pd
import pytest
from own_learners import Constant
from support import grouped, make, preset

from strat_env import best_schedule, solve
from strat_env.planning.evolving import Evolving
from strat_env.training import compare

pytestmark = pytest.mark.filterwarnings("ignore:too few")
SMALL = {"horizon": 12, "bins": 16}


def by_learner(results):
    return results.summary.set_index("learner")


def test_regret_is_against_each_episodes_plan_which_is_found_once_for_all_learners(monkeypatch):
    searches, search = [], Evolving.search
    monkeypatch.setattr(Evolving, "search", lambda self: searches.append(self) or search(self))
    steps, episodes, _ = compare("Wild-v0", "naive,rrm,best-fixed,best-schedule", keywords=SMALL, seeds=3)
    assert len(searches) == 3
    env = make("Wild-v0", **SMALL)
    for (seed, _), rounds in steps.groupby(["seed", "learner"]):
        env.reset(seed=int(seed))
        assert rounds.regret.to_numpy() == pytest.approx(best_schedule(env).rewards - rounds.profit, abs=1e-9)
    held = episodes[episodes.learner == "best-fixed"]
    assert held.final_regret.to_numpy() == pytest.approx(held.mean_regret)
    assert (held.mean_regret > -1e-12).all()


def test_the_reference_lines_of_climb_have_their_known_values():
    summary = by_learner(compare("Climb-v0", "best-fixed,best-schedule", seeds=1))
    assert summary.expected_reward["best-fixed"] == pytest.approx(0.1935, abs=1e-4)
    assert 0.2590 <= summary.expected_reward["best-schedule"] < 0.262
    assert summary.final_threshold["best-fixed"] == 1


def test_under_lag_regret_keeps_its_meaning_and_the_plan_and_its_bound_stand_beside_it(tmp_path):
    summary = by_learner(compare("Lagged-v0", "best-schedule", seeds=1, out=tmp_path)).iloc[0]
    assert -summary.bound == pytest.approx(0.1164, abs=1e-4)
    assert -summary.bound < summary.mean_risk < 0.1168
    assert summary.mean_regret == pytest.approx(summary.mean_risk - solve(preset("Lagged-v0")).optimal_risk, abs=1e-5)
    assert "0.1164" in (tmp_path / "report.html").read_text()


def test_the_plan_follows_changes_that_one_threshold_cannot():
    keywords = {"horizon": 12, "change_rate": 0.3}
    summary = by_learner(compare("Shifting-v0", "best-fixed,best-schedule", keywords=keywords, seeds=2))
    assert summary.mean_regret["best-schedule"] == pytest.approx(0, abs=1e-6)
    assert summary.shortfall["best-fixed"] == pytest.approx(summary.mean_regret["best-fixed"], abs=1e-6)
    assert summary.shortfall["best-fixed"] > 0.01


def test_a_threshold_for_each_group_is_scored_against_each_groups_optimum():
    keywords = {"scenario": grouped(), "per_group": True, "horizon": 3}
    results = compare("Mixed-v0", {"best": "best-fixed", "one for all": Constant(1.2)}, keywords=keywords, seeds=1)
    summary = by_learner(results)
    assert summary.mean_regret["best"] == pytest.approx(0, abs=1e-5)
    assert summary.final_regret.to_numpy() == pytest.approx(summary.mean_regret, abs=1e-5)
    assert summary.final_threshold.tolist() == pytest.approx(results.steps.threshold[[0, 3]].tolist())


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.slow
def test_the_report_names_the_groups_that_a_learner_harmed(tmp_path, lower_is_better):
    sign, rng = -1 if lower_is_better else 1, np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    table = {"score": sign * rng.normal(labels, 0.5), "label": labels, "group": rng.choice(["a", "b"], 200)}
    pd.DataFrame(table).to_csv(tmp_path / "rows.csv", index=False)
    population = {"file": str(tmp_path / "rows.csv"), **{key: key for key in table}, "lower_is_better": lower_is_better}
    scenario = {"thresholds": [-4, 4], "population": population, "responses": [{"type": "non_strategic"}]}
    keywords = SMALL | {"scenario": scenario | {"dynamics": {"after": {"false_accept": -0.5 * sign}}}}
    tmp_path /= "out"
    learners = {"lax": Constant(-9), "shut": Constant(9)}
    groups = compare("Climb-v0", learners, keywords=keywords, seeds=1, out=tmp_path).groups
    lines = [" ".join(line.split()) for line in (tmp_path / "summary.md").read_text().splitlines()]
    rows = {line.split(" | ")[1]: line for line in lines if " | " in line}
    assert "| a, b |" in rows["lax"] or "| b, a |" in rows["lax"]
    assert "| none |" in rows["shut"]
    assert np.sign(groups.set_index("learner").score_gain.round(9)).tolist() == [-1, -1, 0, 0]
    page = (tmp_path / "report.html").read_text()
    assert (page.count("True scores fell for"), page.count("What planning buys")) == (1, 1)


def test_under_a_users_reward_the_plan_is_never_worse_than_holding():
    gym.register("TaxedClimb-v0", own_environments.Taxed, kwargs=gym.spec("StratEnv/Climb-v0").kwargs)
    keywords = SMALL | {"target": 0.3}
    try:
        summary = by_learner(compare("TaxedClimb-v0", "best-fixed,best-schedule", keywords=keywords, seeds=1))
    finally:
        del gym.registry["TaxedClimb-v0"]
    assert summary.mean_reward["best-schedule"] >= summary.mean_reward["best-fixed"]
    assert summary.final_regret.isna().all()
