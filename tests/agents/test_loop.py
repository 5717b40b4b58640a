import gc
import types

import numpy as np
import pytest
from support import make

from strat_env import Scenario
from strat_env.agents import LinearBriefing, Rules, run_episode

SEED = 123_456_789_012


class Keeps:
    """Keeps all that it is handed."""

    def __init__(self, needs):
        self.needs, self.handed = needs, []

    def reset(self, rules, knowledge, rng):
        self.handed += [rules, knowledge, rng]
        self.decision = rules.range[0] if isinstance(rules, Rules) else np.ones(rules.features + 1)

    def act(self, observation):
        self.handed.append(observation)
        return self.decision

    def update(self, observation, reward):
        self.handed += [observation, reward]

    def recommend(self):
        return self.decision


def reachable(roots):
    """Everything that attributes, items, closures, arrays' bases and generators' seeds lead to."""
    found, waiting = {}, list(roots)
    while waiting:
        value = waiting.pop()
        if id(value) in found or isinstance(value, type | types.ModuleType):
            continue
        found[id(value)] = value
        if isinstance(value, np.random.Generator):
            waiting.append(value.bit_generator.seed_seq.entropy)
        elif isinstance(value, types.FunctionType):
            waiting += [cell.cell_contents for cell in value.__closure__ or ()]
        else:
            waiting += [value.base] if isinstance(value, np.ndarray) else gc.get_referents(value)
    return list(found.values())


def handed(name, needs, **keywords):
    env, learner = make(name, horizon=2, **keywords), Keeps(needs)
    run_episode(env, learner, SEED)
    return env.unwrapped, reachable(learner.handed)


@pytest.mark.parametrize("needs", [(), ("cost",)])
@pytest.mark.parametrize(
    ("name", "keywords"), [("Unknown-v0", {}), ("Wild-v0", {}), ("Linear-v0", {"observation": "sample"})]
)
def test_nothing_that_a_learner_is_handed_leads_to_the_seed_or_the_world(name, keywords, needs):
    env, values = handed(name, needs, **keywords)
    assert SEED not in [value for value in values if type(value) is int]
    world = env.problem if name == "Linear-v0" else env.scenario.game
    assert not [value for value in values if value is env or value is world or isinstance(value, Scenario)]
    assert all(value.base is None for value in values if isinstance(value, np.ndarray) and value.dtype == np.float32)


def test_the_oracle_does_not_show_the_seed():
    assert SEED not in [value for value in handed("Unknown-v0", ("oracle",))[1] if type(value) is int]


def test_a_learners_generator_repeats_with_the_episode_and_differs_between_episodes():
    def first_draw(seed):
        learner = Keeps(())
        run_episode(make("Noisy-v0", horizon=1), learner, seed)
        return learner.handed[2].random()

    assert first_draw(1) == first_draw(1) != first_draw(2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Rules((1, 0)), "empty range"),
        (lambda: Rules((0, 1), labels="some"), "value of labels"),
        (lambda: LinearBriefing(3, horizon=0), "horizon must be at least 1"),
    ],
)
def test_rules_that_no_environment_could_have_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


class Probes(Keeps):
    """Accepts everybody once, and then raises its threshold each time that it is asked."""

    waits_for_outcomes = True

    def act(self, observation):
        self.decision, decision = self.decision + 0.5, self.decision
        return decision

    def update(self, observation, reward):
        self.handed.append((observation, reward))


def test_a_learner_that_waits_for_late_outcomes_sees_each_decisions_own():
    keywords = {"objective": "profit", "labels": "accepted", "sample_size": None, "horizon": 10}
    late, prompt = Probes(()), Probes(())
    episode = run_episode(make("Noisy-v0", outcome_delay=2, **keywords), late, 0)
    run_episode(make("Noisy-v0", **keywords), prompt, 0)
    assert episode.steps["threshold"] == pytest.approx([-1, 1, 1, -0.5, -0.5, -0.5, 0, 0, 0, 0.5])
    assert (late.handed[0].horizon, late.handed[0].outcome_delay, len(late.handed[3:])) == (4, 0, 3)
    for (joined, paid), (observation, reward) in zip(late.handed[3:], prompt.handed[3:], strict=False):
        assert joined[:-1] == pytest.approx(observation[:-1], abs=1e-6)
        assert paid == pytest.approx(reward)
