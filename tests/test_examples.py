"""Runs each script of examples/ as its page says to, and checks the figures that it prints."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    """Runs a script in an empty folder, and returns its output."""

    def output_of(name, *arguments):
        command = [sys.executable, ROOT / "examples" / f"{name}.py", *arguments]
        finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, encoding="utf-8")
        assert finished.returncode == 0, finished.stderr
        assert name == "offline_rl" or (tmp_path / f"{name}.png").stat().st_size > 10_000
        return finished.stdout

    return output_of


def ours(output):
    return [float(number) for number in re.findall(r"ours (?:w = )?([-+]?\d+(?:\.\d+)?)", output)]


@pytest.fixture
def credit_file(tmp_path):
    """An invented table in the layout of GiveMeSomeCredit, which may not be shipped."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1500, 10))
    defaulted = rng.random(len(features)) < expit(features @ np.linspace(-0.6, 0.6, 10))
    pd.DataFrame(features).assign(SeriousDlqin2yrs=defaulted.astype(int)).to_csv(tmp_path / "credit.csv")
    return "credit.csv"


def test_retraining_converges_only_under_a_small_shift(run, credit_file):
    verdicts = re.findall(r"published ([a-z ]+), ours ([a-z ]+) \(", run("perdomo_2020", credit_file))
    assert [found for _, found in verdicts] == [published for published, _ in verdicts]
    assert len(verdicts) == 4


def test_with_a_state_it_converges_more_slowly_to_the_same_rule(run, credit_file):
    output = run("brown_2022", credit_file)
    with_decay, at_once = map(int, re.search(r"ours (\d+) against (\d+)", output).groups())
    assert with_decay > at_once
    assert ours(output)[-1] < 0.001


def test_perfgd_finds_the_optimum_that_retraining_misses(run):
    weight, optimum, perfgd, *others = ours(run("izzo_2021"))
    assert (weight, optimum) == pytest.approx((-0.316, 0.6172), abs=0.001)
    assert perfgd < optimum + 0.005 < min(others) - 0.03


def test_expecting_the_response_keeps_the_accuracy(run):
    clean, expecting, blind = ours(run("levanon_2021"))
    assert blind + 0.02 < expecting == pytest.approx(clean, abs=0.015)


def test_the_rules_are_instruments(run):
    least_squares, two_stage, cosine_of_least_squares, cosine_of_two_stage = ours(run("harris_2022"))
    assert (least_squares, two_stage) == pytest.approx((0.636, 0.501), abs=0.015)
    assert cosine_of_least_squares < 0.6 < 0.95 < cosine_of_two_stage


def test_equal_acceptance_harms_the_group_that_it_should_protect(run):
    assert ours(run("liu_2018")) == pytest.approx([0.119, 0.087, -0.222], abs=0.002)


def test_the_formulas_of_the_microfoundations_hold(run):
    assert ours(run("jagadeesan_2021")) == pytest.approx([1.5, 0, 0.9214, 1, 0.8276], abs=1e-4)


def test_a_policy_from_a_minari_dataset_beats_the_naive_threshold(run):
    output = run("offline_rl")
    shortfalls = {name: float(value) for name, value in re.findall(r"(\w+) falls short .* by (\S+) a", output)}
    assert "100 episodes and 3000 steps" in output
    assert shortfalls["offline"] < 0.7 * shortfalls["naive"]
