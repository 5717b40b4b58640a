"""After an edit to a user's file, the same command gives the new results."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from strat_env.training import compare, load_results
from strat_env.training.store import sources

LEARNER = """
import importlib, runpy
{top}

class Mine:
    needs = ()
    def reset(self, rules, knowledge, rng): pass
    def update(self, observation, reward): pass
    def recommend(self): return self.act(None)
    def act(self, observation):
        {body}
"""
# By the way that the learner gets its threshold: the file that has it, the learner's imports, and its method.
ROUTES = {
    "an import in a method": ("helper.py", "", "import helper; return helper.value()"),
    "a submodule": ("lib/sub.py", "import lib.sub", "return lib.sub.value()"),
    "a relative import": ("lib/sub.py", "", "from lib.front import front; return front()"),
    "import_module": ("helper.py", "", "return importlib.import_module('hel' + 'per').value()"),
    "runpy": ("helper.py", "", "return runpy.run_path('helper.py')['value']()"),
}
PLUGIN = """
import importlib, strat_env

@strat_env.register_response("jump")
def jump(features, threshold, rng, context):
    {line}
    return features + helper.value()
"""
SCENARIO = """thresholds = [-1, 3]
responses = [{ type = "jump" }]
population = { negative = { distribution = "norm" }, positive = { distribution = "norm", loc = 1 } }
"""
COMPARE = "compare --env Mixed-v0 --learners naive,mine:Mine --seeds 10 --set horizon=2 --quiet --out a"
MODULES = ("mine", "helper", "lib", "lib.sub", "lib.front", "plugin")


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def set_value(file, value, comment=""):
    write(file, f"{comment}\ndef value(): return {value}\n")


def forget_modules():
    for name in MODULES:
        sys.modules.pop(name, None)


@pytest.fixture
def run(cli, monkeypatch):
    """Runs a command as a new process would, without the modules of the last one, and returns its errors."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sources.late_files, "_digests", {})
    monkeypatch.setattr("strat_env.training.comparison.write_report", lambda *arguments, **more: None)

    def run(command, status=0):
        forget_modules()
        sources.late_files._digests.clear()
        found, _, errors = cli(*command.split())
        assert found == status, errors
        return errors

    yield run
    forget_modules()


def threshold_in(folder):
    return load_results(folder).summary.set_index("learner").final_threshold["Mine"]


def write_learner(route, value):
    file, top, body = ROUTES[route]
    write("mine.py", LEARNER.format(top=top, body=body))
    write("lib/front.py", "def front():\n    from . import sub\n    return sub.value()\n")
    set_value(file, value)
    return file


@pytest.mark.parametrize("route", ROUTES)
def test_only_the_episodes_of_a_learner_whose_helper_was_edited_are_played_again(run, route):
    file = write_learner(route, 0.5)
    assert run(COMPARE) == ""
    set_value(file, 0.5, comment="# a comment changes nothing")
    assert run(COMPARE) == "Reused 20 of 20 episodes.\n"
    set_value(file, 1.5)
    assert run(COMPARE.replace("--out a", "--out b --reuse a")) == run(COMPARE) == "Reused 10 of 20 episodes.\n"
    assert threshold_in("a") == threshold_in("b") == 1.5


@pytest.mark.slow
@pytest.mark.parametrize("line", ["import helper", "helper = importlib.import_module('helper')"])
def test_an_edit_to_what_a_plugins_response_imports_reaches_comparisons_and_policies(run, line):
    write("plugin.py", PLUGIN.format(line=line))
    write("s.toml", SCENARIO)
    world = "--plugin plugin --scenario s.toml --set horizon=2 --set bins=4 --quiet"
    comparison = f"compare {world} --learners naive,schedule-search --set schedule-search.steps=0 --seeds 2"
    training = f"train {world} --algorithm schedule-search --steps 0 --out p"
    set_value("helper.py", 0.1)
    run(f"{comparison} --out a"), run(training), run(training)
    assert "Reused 4 of 4" in run(f"{comparison} --out a")
    set_value("helper.py", 2.5)
    assert "Reused 0 of 4" in run(f"{comparison} --out a")
    run(f"{comparison} --out fresh")
    assert Path("a/steps.csv").read_bytes() == Path("fresh/steps.csv").read_bytes()
    assert "before a change to your own code" in run(training, status=2)


def test_results_of_a_module_that_was_edited_after_it_loaded_are_not_filed_under_the_edit(run):
    write_learner("an import in a method", 0.5)
    run(COMPARE)
    set_value("helper.py", 1.5)
    keywords = {"learners": "naive,mine:Mine", "seeds": 10, "keywords": {"horizon": 2}, "out": "a"}
    compare("Mixed-v0", **keywords)
    assert threshold_in("a") == 0.5  # as Python still holds it
    importlib.reload(sys.modules["helper"])
    compare("Mixed-v0", **keywords)
    assert threshold_in("a") == 1.5
    run(COMPARE)
    assert threshold_in("a") == 1.5


@pytest.mark.slow
def test_workers_that_outlive_a_run_take_up_an_edit(run):
    for value in (0.5, 1.5):
        write_learner("an import in a method", value)
        run(f"{COMPARE} --jobs 2")
        assert threshold_in("a") == value


@pytest.mark.slow
def test_a_new_process_reuses_all_until_an_edit(tmp_path, monkeypatch):
    def run():
        command = [sys.executable, "-m", "strat_env", *COMPARE.split()]
        return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ).stderr

    monkeypatch.chdir(tmp_path)
    file = write_learner("a submodule", 0.5)
    assert (run(), run()) == ("", "Reused 20 of 20 episodes.\n")
    set_value(file, 1.5)
    assert (run(), threshold_in("a")) == ("Reused 10 of 20 episodes.\n", 1.5)
