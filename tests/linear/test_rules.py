"""Agents answer the very rule that was given, in the units in which it was meant."""

import numpy as np
import pandas as pd
import pytest
from linear_support import RESPONSES, RULES, frame, started
from scipy import stats

from strat_env import LinearProblem
from strat_env.agents import run_episode
from strat_env.envs.worlds import ACCEPTED, REJECTED
from strat_env.linear.logistic import fit_logistic
from strat_env.model.loss import Loss

TABLE = {"features": frame(), "label": "repaid"}
LARGE = np.array([3.0, -2, 0.5, 0, 4])


class Holds:
    needs, observation = (), "sample"

    def reset(self, rules, knowledge, rng):
        self.samples = []

    def act(self, observation):
        self.samples.append(observation["features"])
        return LARGE

    def update(self, observation, reward):
        pass

    def recommend(self):
        return LARGE


def test_the_shift_follows_the_rule_that_a_learner_returned_however_large():
    keywords = {"responses": RESPONSES["shift"], "observation": "sample", "sample_size": None, "horizon": 2}
    learner = Holds()
    run_episode(started(**TABLE, **keywords), learner, seed=0)
    assert learner.samples[1] - learner.samples[0] == pytest.approx(np.tile(0.5 * LARGE[:-1], (400, 1)), abs=1e-7)


def test_the_logistic_loss_is_that_of_the_rule_as_it_was_given():
    env, values = started(**TABLE, mutable=[], objective="logistic", sample_size=None), frame().to_numpy()
    scores = ((values - values.mean(axis=0)) / values.std(axis=0))[:, :4] @ LARGE[:-1] + LARGE[-1]
    summary, reward, *_, info = env.step(env.unwrapped.action_for(LARGE))
    assert info["logistic_loss"] == pytest.approx(np.mean(np.logaddexp(0, scores) - values[:, 4] * scores)) == -reward
    assert summary in env.observation_space
    assert summary[-7:-2] == pytest.approx(LARGE / 4)
    assert env.step(env.unwrapped.reference.rule)[-1]["regret"] == pytest.approx(0, abs=1e-12)


def test_where_scale_changes_nothing_a_rule_is_scaled_and_an_action_is_clipped():
    env = started()
    assert env.unwrapped.action_for(LARGE) == pytest.approx(LARGE / 4)
    assert env.step(LARGE)[-1] == env.step(np.clip(LARGE, -1, 1))[-1]


def raw_fit():
    values = frame().to_numpy()[:, :4]
    fit = fit_logistic((values - values.mean(axis=0)) / values.std(axis=0), frame().repaid.to_numpy(), Loss(), 1e-4)
    weights = fit[:-1] / values.std(axis=0)
    return np.append(weights, fit[-1] - weights @ values.mean(axis=0))


@pytest.mark.parametrize("rule", [raw_fit(), np.array([1.0, 0, 0, 0, -5500])])
def test_a_rule_in_original_units_is_never_taken_for_a_standardised_one_in_silence(rule):
    env = started(**TABLE, mutable=[])
    with pytest.raises(ValueError, match='units="original"'):
        env.unwrapped.action_for(rule)
    for use in (env.step, env.unwrapped.risk):
        with pytest.warns(UserWarning, match="original units"):
            use(rule)
    errors = (frame().to_numpy()[:, :4] @ rule[:-1] + rule[-1] >= 0) != frame().repaid
    named = dict(zip([*env.unwrapped.columns, "intercept"], rule, strict=True))
    actions = [
        env.unwrapped.action_for(rule, units="original"),
        *map(env.unwrapped.action_for, (named, pd.Series(named))),
    ]
    assert [env.unwrapped.risk(action) for action in actions] == pytest.approx([errors.mean()] * 3)


def test_standardised_rules_are_not_taken_for_original_ones():
    for table in (frame(), frame().assign(income=frame().income / 900 - 5, age=frame().age / 3 - 13)):
        people = started(features=table, label="repaid").unwrapped.problem.people
        assert not any(map(people.is_in_original_units, np.random.default_rng(0).uniform(-1, 1, (100, 5))))


def test_a_rule_survives_the_trip_through_original_units():
    env = started(**TABLE).unwrapped
    assert env.action_for(env.in_original_units(RULES[0])) == pytest.approx(RULES[0], abs=1e-7)


def test_held_out_rows_are_scored_and_never_seen():
    env = started(**TABLE, held_out=0.25, mutable=[], observation="sample", sample_size=None)
    held_out, rule = env.unwrapped.problem.people.is_held_out, env.unwrapped.in_original_units(RULES[0])
    errors = (frame()[list(rule.weights)] @ pd.Series(rule.weights) + rule.intercept >= 0) != frame().repaid
    sample, reward, *_, info = env.step(RULES[0])
    assert (held_out.sum(), len(sample["labels"])) == (100, 300)
    assert sample["features"].mean(axis=0) == pytest.approx(0, abs=1e-12)
    assert (info["risk"], -reward) == pytest.approx((errors[held_out].mean(), errors[~held_out].mean()))
    assert started(**TABLE, held_out=0.25, mutable=[], sample_size=None).step(RULES[0])[1] == pytest.approx(reward)


@pytest.mark.parametrize("effects", [None, [0.8, 0, -0.3, 0.2]])
def test_each_rows_chances_add_up_to_the_figures(effects):
    problem = started(**TABLE, responses=RESPONSES["all"], effects=effects).unwrapped.problem
    chances = problem.chances(RULES[0])
    errors = chances[ACCEPTED, 0] + chances[REJECTED, 1]
    assert chances.sum(axis=(0, 1)) == pytest.approx(1)
    assert problem.risk(RULES[0]) == pytest.approx(errors.mean(), abs=1e-6)
    if not effects:
        weights = np.arange(400) % 3
        assert problem.reweighted(weights).risk(RULES[0]) == pytest.approx(
            np.average(errors, weights=weights), abs=1e-6
        )


@pytest.mark.slow
def test_a_large_table_in_single_precision_has_the_figures_of_its_rows():
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(40_000, 4))
    labels, scores = values[:, 0] > rng.lognormal(size=40_000), stats.zscore(values) @ RULES[0, :-1] + RULES[0, -1]
    distances = -scores / np.linalg.norm(RULES[0, :-1])
    figures = LinearProblem(values, labels).figures(RULES[0])
    expected = np.mean((distances <= 1) != labels), np.mean(distances * (distances > 0) * (distances <= 1))
    assert (figures["risk"], figures["spent"]) == pytest.approx(expected, abs=1e-8)
