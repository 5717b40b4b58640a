"""Runs the examples of each page in order, in an empty folder.

A block whose first line is `# name.ext` is saved as that file. `python` blocks and `sh` blocks are run.
`bash` blocks install things or take minutes, and are not.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from support import ROOT, rows

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore:too few training seeds")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if {"python", "sh"} & dict(blocks(page)).keys()], ids=lambda page: page.stem
)
def test_the_examples_run_and_print_numbers_that_are_not_nan(page, cli, capsys, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(gym.envs.registration, "registry", gym.registry.copy())
    scores, labels = rows(digits=2)
    table = {"score": 600 + 60 * scores, "repaid": np.where(labels, "yes", "no"), "sex": ["f", "m"] * 150}
    pd.DataFrame(table | {"income": labels + np.arange(300) % 7}).to_csv("applicants.csv", index=False)
    names, printed = {}, ""
    for language, text in blocks(page):
        if file := re.match(r"# (\w+\.\w+)\n", text):
            Path(file[1]).write_text(text)
        elif language == "python":
            exec(text, names)
            printed += capsys.readouterr().out
        for line in text.replace("\\\n", "").splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line)
            if program == "python":
                subprocess.run([sys.executable, *arguments], check=True)
            else:
                status, out, errors = cli(*arguments)
                assert status == 0, errors
                printed += out
    assert re.search(r"\d", printed)
    assert not re.search(r"\bnan\b", printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings_that_exist(page):
    for file, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_result_of_the_theory_names_a_test_that_exists():
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_[a-z]+_\d+)`", (ROOT / "docs/theory.md").read_text())
    assert len(named) == 14
    assert [name for name in named if f"def {name}_" not in source] == []
