"""Runs the examples of each page in an empty folder, and checks its links. test_tutorials.py runs the tutorials."""

import re
import shlex

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from pages import blocks, run_page
from support import ROOT, make, rows

from strat_env.training import leaderboard

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = [page for page in PAGES if {"python", "sh"} & dict(blocks(page)).keys() and page.parent.name != "tutorials"]


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


@pytest.mark.filterwarnings("ignore:too few training seeds")
@pytest.mark.parametrize("page", EXAMPLES, ids=name_of)
@pytest.mark.slow
def test_the_examples_run_and_print_numbers_that_are_not_nan(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(gym.envs.registration, "registry", gym.registry.copy())
    scores, labels = rows(digits=2)
    table = {"score": 600 + 60 * scores, "repaid": np.where(labels, "yes", "no"), "sex": ["f", "m"] * 150}
    pd.DataFrame(table | {"income": labels + np.arange(300) % 7}).to_csv("applicants.csv", index=False)
    printed = "".join(run_page(page)[1])
    assert re.search(r"\d", printed)
    assert not re.search(r"\bnan\b", printed)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings_that_exist(page):
    for file, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_readmes_scores_are_those_of_the_shipped_leaderboard():
    scores = leaderboard().scores.set_index(["learner", "task"])
    shown = re.findall(r"^\| `([\w-]+)` .*? \| (\w+) \| (.*) \| (.*) \|$", (ROOT / "README.md").read_text(), re.M)
    assert len(shown) >= 3
    for learner, track, overall, unseen in shown:
        row = scores.loc[learner, "overall"]
        assert (track, overall) == (row.track, f"{row.score:.3f} [{row.low:.3f}, {row.high:.3f}]")
        assert unseen == f"{scores.score[learner, 'unseen']:.3f}"


RESULTS = re.findall(
    r"^\| (Lemma|Proposition|Theorem)s? (\d+).*\| (.*) \|$", (ROOT / "docs/ideas.md").read_text(), re.M
)
# What each result's command must print.
SHOWN = {
    "1": "reports gather at",
    "7": "aggregate smoothness holds",
    "10": "Locally stable: 0.5000.",
    "11": "Locally stable: 1.0000 to 3.0000.",
    "12": "No threshold is locally stable.",
    "13": "cycles between 0.5000 and 0.9214",
    "5": "Retraining settles",
    "3": "Recommended cut-off: 1.5000",
    "14": "expenditure monotonicity holds",
    "8": "Recommended cut-off: 0.",
    "19": "oracle",
}


def test_every_result_of_the_paper_has_a_test_named_after_it():
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert len(RESULTS) == 14
    assert [number for kind, number, _ in RESULTS if f"def test_{kind.lower()}_{number}_" not in source] == []


@pytest.mark.slow
@pytest.mark.parametrize(("number", "command"), [one[1:] for one in RESULTS if one[2].startswith("`strat-env")])
def test_each_results_command_shows_it(number, command, cli):
    status, out, errors = cli(*shlex.split(command.strip("`"))[1:])
    assert status == 0, errors
    assert SHOWN[number].lower() in " ".join(out.lower().split())


IDS = re.findall(r"^\| \[`(\w+-v\d)`\].* \| (\w+) \| (\d+) \|$", (ROOT / "docs/environments.md").read_text(), re.M)


def test_the_table_of_ids_has_every_environments_page():
    assert {name[:-3].lower() for name, _, _ in IDS} == {page.stem for page in ROOT.glob("docs/environments/*.md")}


@pytest.mark.parametrize(("name", "objective", "size"), IDS)
def test_each_environment_is_as_the_table_of_ids_says_and_has_a_page_of_the_one_shape(name, objective, size):
    page, env = (ROOT / "docs" / "environments" / f"{name[:-3].lower()}.md").read_text(), make(name)
    assert re.findall(r"^#+ (.*)", page, re.M) == [name, "What it tests", "The world"]
    assert (env.unwrapped.settings.objective, env.observation_space.shape) == (objective, (int(size),))
