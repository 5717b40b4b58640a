import re
import shutil
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from own_learners import Constant
from playwright.sync_api import sync_playwright
from support import grouped

from strat_env.agents import from_policy
from strat_env.training import compare
from strat_env.training.comparison import run_plan
from strat_env.training.plan.plan import Plan
from strat_env.training.report import plots, style
from strat_env.training.report.colours import looks_of
from strat_env.training.report.panels import LearnerPanels

HOSTILE = "<script>document.title='run'</script> $x_1$ & 50% | \\input"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    learners = {HOSTILE: "rrm", "naive": "naive", "best-fixed": "best-fixed"}
    compare("Noisy-v0", learners, keywords={"scenario": grouped(), "horizon": 10}, grid={"sigma": [0.1, 0.4]}, out=out)
    return out


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.slow
def test_the_page_stands_alone_fits_the_screen_and_goes_down_to_single_seeds(folder, tmp_path, width):
    alone = shutil.copy(folder / "report.html", tmp_path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"file://{alone}")
        page.get_by_text("Single seeds").first.click()
        assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == len(list(folder.glob("figures/*.svg"))) == 13
        assert min(widths) > 0
        assert page.locator("article details[open] tbody tr").count() == 20
        assert page.get_by_role("cell", name=HOSTILE, exact=True).first.is_visible()
        assert page.locator("script").count() == 0
        assert "'sigma': [0.1, 0.4]" in page.locator("pre").inner_text()


def test_names_stay_text_in_latex_and_markdown(folder):
    assert r"\$x\_1\$ \& 50\% \textbar{} \textbackslash{}input" in (folder / "summary.tex").read_text()
    assert r"\</script\> \$x\_1\$ \& 50% \| \\input" in (folder / "summary.md").read_text()


@pytest.fixture(scope="module")
def crowd():
    """Twelve learners of all kinds, in one ranking."""
    constants = {f"at {at}": Constant(at / 4) for at in range(8)}
    policy = from_policy(lambda _: [0.2], "practised", 1000)
    learners = constants | {"practised": policy} | {name: name for name in ("rrm", "assume-rational", "best-fixed")}
    plan = Plan.of("Mixed-v0", learners, grid=None, keywords={"horizon": 4}, seeds=10, seed=0, training_seeds=1)
    with tempfile.TemporaryDirectory() as scratch:
        return run_plan(plan, Path(scratch), "", jobs=None, progress=False, report=False)[0]


@pytest.fixture
def figures(monkeypatch):
    drawn = []
    monkeypatch.setattr(style, "rendered", lambda figure, _: drawn.append(figure))
    return drawn


def looks_in(ranking):
    return looks_of(standing.name for standing in ranking.standings)


def test_each_kind_of_learner_has_its_own_verdict_and_training_counts_as_knowledge(crowd):
    assert re.fullmatch(
        r"Untrained: at \d wins\. Trained: practised is the only one\. Told: assume-rational is the only one\.",
        crowd.verdict,
    )
    assert "Trained beforehand: practised. Training on a world is knowledge of it." in crowd.notes


def test_the_learners_panels_share_their_axes(crowd, figures):
    panels = LearnerPanels(crowd, looks_in(crowd), crowd.task.backdrop(0), None)
    for one in crowd.standings[:: len(crowd.standings) - 1]:
        panels.of(one.tally)
    best, worst = ([axes.get_ylim() for axes in figure.axes] for figure in figures)
    assert best == worst
    assert best[0][0] < 0 < 1.75 < best[0][1]


def test_no_panel_has_more_than_four_of_many_learners(crowd, figures):
    plots.curves(crowd.standings, looks_in(crowd), "regret", "regret")
    every = figures[0].axes
    assert [len({line.get_color() for line in axes.lines}) for axes in every] == [4, 4, 4]
    assert len({axes.get_ylim() for axes in every}) == 1


def test_a_learner_keeps_its_colour_in_every_plot_and_whoever_else_plays(crowd, figures):
    looks, place = looks_in(crowd), [standing.name for standing in crowd.standings].index("rrm")
    colour = looks_of(["rrm"])["rrm"]["color"]
    assert len({look["color"] for look in looks.values()}) == len(crowd.standings)
    plots.curves(crowd.standings, looks, "regret", "regret")
    plots.rewards(crowd, looks)
    LearnerPanels(crowd, looks, crowd.task.backdrop(0), None).of(crowd.standings[place].tally)
    curves, rewards, panels = figures
    assert [line for axes in curves.axes for line in axes.lines][place].get_color() == colour
    assert rewards.axes[0].containers[place][0].get_color() == colour
    assert panels.axes[0].lines[0].get_color() == panels.axes[1].lines[0].get_color() == colour


def test_the_warnings_on_a_table_are_on_the_page_that_people_share(cli, tmp_path):
    rng = np.random.default_rng(0)
    scores = rng.normal(620, 60, 4000).round()
    repaid = rng.random(4000) < 1 / (1 + np.exp(-(scores - 600) / 30))
    pd.DataFrame({"score": scores, "repaid": repaid.astype(int)})[scores >= 640].to_csv("accepted.csv", index=False)
    table = ("--data", "accepted.csv", "--score", "score", "--label", "repaid", "--reach", 20)
    status, _, errors = cli("compare", *table, "--learners", "naive", "--set", "horizon=2", "--out", "run")
    assert status == 0, errors
    assert re.search(r'<p class="warning">Warning: [^<]*640', (tmp_path / "run" / "report.html").read_text())
    assert re.search("Warning: .*640", (tmp_path / "run" / "summary.md").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in gym.registry if name.startswith("StratEnv/")])
def test_every_registered_id_is_solved_and_ends_in_a_report(cli, name):
    assert cli("solve", "--env", name, "--set", "horizon=12")[0] == 0
    flags = ["--learners", "rrm,best-fixed", "--seeds", 2, "--set", "horizon=12", "--out", "out"]
    assert cli("compare", "--env", name, *flags)[0] == 0
    assert "<img" in Path("out/report.html").read_text()
