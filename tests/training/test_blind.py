import json

import numpy as np
import pytest
from support import grouped, make

from strat_env.agents import run_episode
from strat_env.training import compare, load_policy, train

pytestmark = pytest.mark.filterwarnings("ignore:too few")
BRIEF = {"horizon": 4}
HIDDEN = {"labels": "accepted", "objective": "profit"}


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return train("Unknown-v0", "blind", out=tmp_path_factory.mktemp("blind"), steps=20_480, keywords=BRIEF)


@pytest.mark.slow
def test_it_reads_the_first_observation_and_so_beats_any_one_schedule(policy):
    keywords = BRIEF | {"schedule-search.steps": 20_480}
    regret = compare("Unknown-v0", [policy, "schedule-search"], keywords=keywords, seeds=30).summary
    regret = regret.set_index("learner").mean_regret
    assert regret["blind"] < 0.6 * regret["schedule-search"]
    assert policy.training_steps == 20_480


def test_nothing_after_the_first_observation_changes_its_thresholds(policy):
    env, rng = make("Unknown-v0", **BRIEF), np.random.default_rng(0)
    played = run_episode(env, policy, 3)
    policy.reset(policy._rules, None, rng)
    thresholds, observation = [], played.observations[0]
    for _ in range(4):
        thresholds.append(policy.act(observation))
        observation = rng.random(observation.shape)
        policy.update(observation, rng.normal())
    assert thresholds == pytest.approx(played.steps["threshold"], abs=1e-6)


@pytest.mark.slow
def test_it_finds_the_ladder_of_climb(tmp_path):
    policy = train("Climb-v0", "blind", out=tmp_path, steps=512_000)
    assert run_episode(make("Climb-v0"), policy, 0).expected_rewards.mean() > 0.23  # a constant earns 0.1935 at most


@pytest.mark.parametrize("keywords", [{"actions": "discrete"}, {"scenario": grouped(), "per_group": True}, HIDDEN])
@pytest.mark.slow
def test_it_comes_near_the_optimum_under_every_layout(keywords):
    summary = compare("Mixed-v0", "blind", keywords=keywords | {"horizon": 2, "blind.steps": 2560}, seeds=2).summary
    assert (summary.track[0], summary.mean_regret[0] < 0.04) == ("trained", True)


@pytest.mark.parametrize("content", [[], {"shapes": [[0]], "weights": [[1, 2]]}, {"shapes": [], "weights": []}])
def test_a_damaged_file_is_named(tmp_path, content):
    train("Mixed-v0", "blind", out=tmp_path, steps=0)
    (tmp_path / "blind.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=r"blind\.json is damaged"):
        load_policy(tmp_path)
