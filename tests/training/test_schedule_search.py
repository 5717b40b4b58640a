import json

import gymnasium as gym
import numpy as np
import own_environments  # noqa: F401 (it registers the ids)
import pytest
from support import grouped, make

from strat_env.agents import run_episode
from strat_env.training import compare, load_policy, train

pytestmark = pytest.mark.filterwarnings("ignore:too few", "ignore:these files were edited")
BRIEF = {"steps": 8000, "keywords": {"horizon": 5}}


@pytest.mark.slow
def test_it_finds_the_ladder_of_climb_from_sampled_rewards(tmp_path):
    policy = train("Climb-v0", "schedule-search", out=tmp_path, steps=400_000)
    episode = run_episode(make("Climb-v0"), policy, 0)
    assert episode.expected_rewards.mean() > 0.24  # holding a threshold earns 0.1935 at most
    assert 1 < policy.period < 20
    assert policy.training_steps <= 400_000


def test_it_plays_the_three_numbers_that_it_stored_and_a_seed_repeats_them(tmp_path):
    first, again = (train("Lagged-v0", "schedule-search", out=tmp_path / name, **BRIEF) for name in "ab")
    assert first.identity() == again.identity()
    (tmp_path / "a" / "schedule.json").write_text(json.dumps({"start": 0.5, "rise": 0.25, "period": 3}))
    with pytest.warns(UserWarning, match="has changed since training"):
        edited = load_policy(tmp_path / "a")
    assert run_episode(make("Lagged-v0", horizon=5), edited, 0).steps["threshold"].tolist() == [0.5, 0.75, 1, 0.5, 0.75]


@pytest.mark.parametrize("content", ["", "[]", '{"start": 0, "rise": 0, "period": 0}', '{"start": NaN, "rise": 0}'])
def test_a_damaged_schedule_is_named_and_trained_again(tmp_path, content):
    whole = train("Mixed-v0", "schedule-search", out=tmp_path, steps=0)
    (tmp_path / "schedule.json").write_text(content)
    with pytest.warns(UserWarning, match=r"schedule\.json is damaged"):
        assert train("Mixed-v0", "schedule-search", out=tmp_path, steps=0).identity() == whole.identity()


@pytest.mark.parametrize("keywords", [{"actions": "discrete"}, {"scenario": grouped(), "per_group": True}])
def test_named_in_a_comparison_it_is_trained_first_and_comes_near_the_optimum(keywords):
    keywords |= {"horizon": 5, "schedule-search.steps": 8000}
    summary = compare("Mixed-v0", "schedule-search", keywords=keywords, seeds=1).summary.iloc[0]
    assert (summary.track, summary.training_steps) == ("trained", 7680)
    assert summary.mean_regret < 0.04


def test_it_learns_a_users_reward(tmp_path):
    policy = train("Taxed-v0", "schedule-search", out=tmp_path, steps=2000, keywords={"horizon": 2})
    assert np.abs(run_episode(gym.make("Taxed-v0", horizon=2), policy, 0).steps["threshold"] - 0.25).max() < 0.2


def test_it_refuses_linear_rules():
    with pytest.raises(ValueError, match="fits only thresholds"):
        compare("Linear-v0", "schedule-search")
