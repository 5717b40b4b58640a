"""Under labels="accepted", nothing that reaches a learner tells a rejected person's label."""

import gc
from types import FunctionType, ModuleType

import gymnasium as gym
import numpy as np
import pytest
from support import ALL_THREE, gaussian, make, rows

from strat_env import Dynamics, Group, Population, Rational, Scenario, TablePopulation
from strat_env.agents import run_episode
from strat_env.agents.tasks import Refused
from strat_env.model.game import Game
from strat_env.model.population import PooledPopulation
from strat_env.model.simulator import Oracle

HIDDEN = {"objective": "profit", "labels": "accepted"}


class Witness:
    """Keeps all that it is handed. Nobody with a score below 0.4 can reach its threshold."""

    def __init__(self, *needs):
        self.needs = needs

    def reset(self, *handed):
        self.handed, self.seen, self.rewards = handed, [], []

    def act(self, observation):
        self.seen.append(observation)
        return 1.53

    def update(self, observation, reward):
        self.seen.append(observation)
        self.rewards.append(reward)

    def recommend(self):
        return 1.53


def witnessed(flipped, dynamics, **keywords):
    scores, labels = rows(2000)
    population = TablePopulation(scores, np.where(flipped & (scores < 0.3), 1 - labels, labels))
    groups = [Group("a", 0.6), Group("b", 0.4, responses=[Rational()])]
    scenario = gaussian(*ALL_THREE, population=population, groups=groups, dynamics=dynamics)
    witness = Witness("cost")
    run_episode(make("Noisy-v0", scenario=scenario, sample_size=None, horizon=5, bins=64, **keywords), witness, 0)
    return np.append(witness.seen, witness.rewards)


@pytest.mark.parametrize(
    ("dynamics", "keywords"),
    [(None, {}), (None, {"adaptation_rate": 0.5}), (None, {"per_group": True}), (Dynamics(0.5, 0.1), {})],
)
def test_worlds_that_differ_only_in_the_labels_of_the_rejected_look_the_same(dynamics, keywords):
    hidden, twin = (witnessed(flipped, dynamics, **keywords, **HIDDEN) for flipped in (False, True))
    assert twin == pytest.approx(hidden, abs=1e-6)
    assert hidden[-1] > 0.1


def test_they_differ_where_labels_are_shown():
    shown, twin = (witnessed(flipped, None, objective="profit") for flipped in (False, True))
    assert np.abs(shown - twin).max() > 0.01


def reachable(start):
    found, waiting = {}, [start]
    while waiting:
        one = waiting.pop()
        if id(one) not in found and not isinstance(one, type | ModuleType | FunctionType):
            found[id(one)] = one
            waiting += gc.get_referents(one)
    return found.values()


@pytest.mark.parametrize(("name", "keywords"), [("Wild-v0", {}), ("Lending-v0", HIDDEN | {"per_group": True})])
def test_nothing_that_it_is_handed_leads_to_the_population(name, keywords):
    witness = Witness("cost")
    run_episode(make(name, horizon=2, **keywords), witness, 0)
    telling = (Population, PooledPopulation, Scenario, Game, Oracle, gym.Env)
    assert [type(one) for one in reachable(witness.handed) if isinstance(one, telling)] == []
    assert all(seen.base is None for seen in witness.seen)


@pytest.mark.parametrize("need", ["population", "oracle"])
def test_knowledge_with_labels_in_it_is_refused(need):
    with pytest.raises(Refused, match=f"needs the {need}, which would give away the labels of the rejected"):
        run_episode(make("Selective-v0"), Witness(need), 0)
