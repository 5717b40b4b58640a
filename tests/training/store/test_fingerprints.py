import os
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial

import gymnasium as gym
import pytest
import torch
from own_learners import Constant
from support import KINDS, ROOT, gaussian, make

from strat_env import Rational
from strat_env.agents import from_policy
from strat_env.training import compare, train
from strat_env.training.plan.plugins import import_user_module
from strat_env.training.store import fingerprints
from strat_env.training.store.fingerprints import environment_parts

SHORT = {"keywords": {"horizon": 2}, "seeds": 10}
SOURCE = """
import functools
from dataclasses import dataclass
import numpy as np
from scipy import stats

STEP = 1.0

@functools.cache
def helper(x):
    return x + 2.0

@dataclass
class Base:
    shift: float = 3.0

    @property
    def doubled(self):
        return 4.0 * self.shift

    @functools.cached_property
    def cached(self):
        return 5.0

    @staticmethod
    def static():
        return 6.0

class Mine(Base):
    __slots__ = ("_slot",)
    rate = 7.0

    def __init__(self):
        self._slot, self._law, self._names = 8.0, stats.norm(9.0), {"a", "b", "c"}

    def act(self, *, scale=10.0):
        return [np.exp(helper(STEP)) for _ in range(2)]
"""


def fingerprint(value):
    return fingerprints.fingerprint(value).digest


def made_from(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return scope["Mine"]().act


@pytest.mark.parametrize("number", [f"{number}.0" for number in range(1, 11)])
def test_any_number_that_a_learner_can_reach_changes_its_fingerprint(number):
    assert fingerprint(made_from(SOURCE.replace(number, "0.5"))) != fingerprint(made_from(SOURCE))


def test_a_comment_or_an_unused_global_changes_nothing():
    assert fingerprint(made_from(f"# new\n{SOURCE}\ndef other(): pass\nshift = 1")) == fingerprint(made_from(SOURCE))


@pytest.mark.slow
def test_a_fingerprint_is_the_same_in_another_process():
    ending = """
from support import KINDS
from strat_env.training.store.fingerprints import fingerprint
print(fingerprint([Mine(), [make() for make in KINDS.values()]]).digest)"""
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", SOURCE + ending],
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"},
        )
        for seed in "12"
    }
    assert len(printed) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_playing_a_scenario_leaves_its_fingerprint_as_it_was(kind):
    scenario = KINDS[kind]()
    before = fingerprint(scenario)
    make("Noisy-v0", scenario=scenario).reset(seed=0)
    assert fingerprint(scenario) == before


def test_a_policy_of_other_code_is_not_passed_off_as_trained(tmp_path):
    def trained(cost):
        keywords = {"scenario": gaussian(Rational(), cost=cost), "horizon": 2}
        return train("Mixed-v0", "ppo", out=tmp_path, steps=0, keywords=keywords)

    assert trained(lambda x, z: abs(z - x)).network.digest == trained(lambda x, z: abs(z - x)).network.digest
    with pytest.raises(ValueError, match="before a change to your own code"):
        trained(lambda x, z: 2 * abs(z - x))


def test_what_cannot_be_looked_into_is_never_taken_for_the_same():
    lock = threading.Lock()
    assert fingerprint(lock) != fingerprint(lock)


class Private(Constant):
    threshold = property(lambda self: self._threshold)

    def __init__(self, threshold):
        self._threshold = threshold


def through(network, observation):
    return network(torch.ones(1)).detach().numpy()


def network(bias):
    layer = torch.nn.Linear(1, 1)
    layer.weight.data.zero_(), layer.bias.data.fill_(bias)
    return layer


def test_learners_that_differ_only_in_private_do_not_share_results():
    learners = {
        "private 0": Private(0.0),
        "private 1": Private(1.0),
        "lambda 2": from_policy(lambda _: [0.5], "same"),
        "lambda 3": from_policy(lambda _: [1.0], "same"),
        "network -1": from_policy(partial(through, network(-1)), "same"),
        "network 1": from_policy(partial(through, network(0)), "same"),
    }
    for row in compare("Mixed-v0", learners, **SHORT).summary.itertuples():
        assert row.final_threshold == pytest.approx(float(row.learner.split()[1]))


def test_a_folder_of_other_private_settings_is_refused(tmp_path):
    compare("Mixed-v0", Private(0.0), out=tmp_path, **SHORT)
    with pytest.raises(ValueError, match=r"_threshold is 0\.0 there and 1\.0 here"):
        compare("Mixed-v0", Private(1.0), out=tmp_path, **SHORT)


def test_a_grid_tells_two_lambdas_apart():
    costs = [lambda x, z: abs(z - x), lambda x, z: 2 * abs(z - x)]
    grid = {"scenario": [gaussian(Rational(), cost=cost) for cost in costs]}
    summary = compare("Mixed-v0", "best-fixed", grid=grid, **SHORT).summary
    assert summary.final_threshold.tolist() == pytest.approx([1.5, 1.0], abs=1e-3)


def test_two_files_of_one_name_are_not_taken_for_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "twin.py").write_text(f"WHERE = {folder!r}")
    assert import_user_module(str(tmp_path / "a/twin.py")).WHERE == "a"
    with pytest.raises(ValueError, match="another module is named twin"):
        import_user_module(str(tmp_path / "b/twin.py"))


def test_a_setting_that_a_script_changes_in_a_users_module_counts(monkeypatch):
    before = fingerprint(Constant())
    monkeypatch.setattr(Constant, "needs", ("cost",))
    assert fingerprint(Constant()) != before


def test_a_users_own_id_counts_by_its_code_and_its_time_limit():
    spec = gym.spec("StratEnv/Noisy-v0")
    specs = [spec, replace(spec, max_episode_steps=3), replace(spec, entry_point=lambda: 1)]
    specs.append(replace(spec, entry_point=lambda: 2))
    assert len({fingerprint(environment_parts(one, {})) for one in specs}) == 4
