"""Runs each tutorial once, in an empty folder, and checks what it quotes and what it claims."""

import re
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from pages import blocks, run_page
from scipy import stats
from scipy.special import expit
from support import ROOT, make

from strat_env.training import load_benchmark, load_results


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a tutorial, and checks that each `text` block quotes the block before it, with `...` for what it skips."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run(name):
        page = ROOT / "docs" / "tutorials" / f"{name}.md"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "too few training seeds")
            warnings.filterwarnings("ignore", r"too few seeds \(40\)")
            names, printed = run_page(page)
        for (language, quote), output in zip(blocks(page)[1:], printed, strict=False):
            if language == "text":
                parts = [re.escape(" ".join(part.split())) for part in quote.split("...\n")]
                assert re.search(".*".join(parts), " ".join(output.replace("─", "").split())), f"{quote}\n{output}"
        assert not re.search(r"\bnan\b", "".join(printed))
        assert {path.name for path in Path().glob("*.png")} <= set(re.findall(r"figures/(\w+\.png)", page.read_text()))
        return SimpleNamespace(**names, printed="".join(printed))

    yield run
    for module in ("zoom", "hold"):
        sys.modules.pop(module, None)


@pytest.mark.slow
def test_own_learner(follow):
    tutorial = follow("own-learner")
    assert np.ptp(tutorial.episode.steps["threshold"][-30:]) < 0.001

    results = load_results("compared")
    ranks = results.summary.pivot(index="learner", columns="env", values="rank")
    assert ranks["StratEnv/Noisy-v0"].idxmin() == "Hold" and ranks["StratEnv/Noisy-v0"]["Zoom"] > 1
    unknown = results.summary.query("env == 'StratEnv/Unknown-v0'").set_index("learner")
    assert (unknown["rank"]["Hold"], unknown.tied_with["Zoom"], unknown.tied_with["ucb"]) == (3, "ucb", "Zoom")
    assert "too few" in tutorial.printed

    # No other constant would have come near, even one chosen in hindsight.
    zoom, env, risks = (
        results.episodes.query("learner == 'Zoom' and env == 'StratEnv/Unknown-v0'"),
        make("Unknown-v0"),
        [],
    )
    for seed in zoom["seed"]:
        env.reset(seed=int(seed))
        risks.append(env.unwrapped.scenario.risk(np.linspace(-1, 3, 81)))
    assert np.mean(risks, axis=0).min() > zoom["mean_risk"].mean() + 0.03

    scores = load_benchmark("quick").scores.set_index("task")["score"]
    assert scores["unknown"] > 0.8 and scores["change"] < scores["unknown"] - 0.2 and scores["planning"] < 0.3
    assert scores["delayed-impact"] < 0
    assert "Zoom" in Path("beside.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_rl_code(follow):
    shortfall = follow("rl-code").results.summary.set_index("learner")["shortfall"]
    assert 0 == shortfall["best-schedule"] < shortfall["pretrained"] < shortfall["my-ppo"] < shortfall["constant"]


def true_outcome(cutoff, gain, loss):
    """The simulated book's profit for each person and its acceptance rate, from its recipe and not by the package."""
    scores = np.arange(300, 1000) + 0.5
    people = 0.7 * stats.norm.pdf(scores, 670, 60) + 0.3 * stats.norm.pdf(scores, 640, 60)
    accepted = people * np.where(scores >= cutoff, 1, 0.6 * (scores >= cutoff - 30))
    repays = expit((scores - 590) / 30)
    return accepted @ (gain * repays - loss * (1 - repays)), accepted.sum()


@pytest.mark.slow
def test_cut_off(follow):
    tutorial = follow("cut-off")
    stated, fitted, limited = map(int, re.findall(r"Recommended cut-off: (\d+)", tutorial.printed))
    cutoffs = np.arange(550, 700)

    # With equal stakes, the most profit is the least risk.
    best = cutoffs[np.argmax([true_outcome(cutoff, 1, 1)[0] for cutoff in cutoffs])]
    assert abs(fitted - best) <= 2 < abs(stated - best)

    profits, accepted = np.transpose([true_outcome(cutoff, 1000, 3000) for cutoff in cutoffs])
    assert abs(limited - cutoffs[np.where(accepted >= 0.75, profits, 0).argmax()]) <= 1
    assert abs(642 - cutoffs[profits.argmax()]) <= 2
    scenario = gym.make("StratEnv/Mixed-v0", scenario="decision/scenario.toml").unwrapped.scenario
    assert cutoffs[scenario.risk(cutoffs).argmin()] == 642
    assert f"Recommended cut-off: {limited}" in Path("decision/report.html").read_text(encoding="utf-8")
