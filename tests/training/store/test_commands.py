"""No command costs a user a file, and a failed write names its path."""

import ast
import errno
import os
import shutil
from pathlib import Path

import pytest
from support import ROOT

from strat_env.training.report import theory

COMPARE = "compare --env Mixed-v0 --learners naive --seeds 10 --set horizon=2 --quiet"
FIT = "fit --data loans.csv --score score --label repaid --cutoff 620 --resamples 20 --quiet"
TRAIN = "train --env Mixed-v0 --algorithm schedule-search --steps 0 --quiet"


@pytest.fixture
def run(cli, monkeypatch):
    shutil.copy(ROOT / "tests/release/v2/loans.csv", "loans.csv")
    monkeypatch.setattr(
        "strat_env.training.comparison.write_report", lambda _, folder, *more: folder.write("report.html", "ranks")
    )
    return lambda command: cli(*command.split())[::2]


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_figures_leaves_a_users_picture_and_replaces_only_its_own(run, monkeypatch):
    monkeypatch.setattr(theory, "FIGURES", {"noise": lambda figure: None})
    Path("f").mkdir()
    Path("f/noise.png").write_text("mine")
    assert run("figures --out f --quiet")[0] == run("figures --out f --quiet")[0] == 0
    assert sorted(path.name for path in Path("f").glob("*.png")) == ["noise-2.png", "noise.png"]
    assert Path("f/noise.png").read_text() == "mine"


@pytest.mark.parametrize(("first", "second"), [(COMPARE, FIT), (TRAIN, FIT), (COMPARE, TRAIN), (TRAIN, COMPARE)])
def test_a_command_is_refused_in_the_folder_of_another(run, first, second):
    assert run(f"{first} --out a")[0] == 0
    before = files_of("a")
    status, errors = run(f"{second} --out a")
    assert (status, "a holds a" in errors, files_of("a")) == (2, True, before)


@pytest.mark.parametrize("command", [COMPARE, TRAIN])
def test_a_folder_that_holds_only_a_file_managers_litter_counts_as_empty(run, command):
    Path("a").mkdir()
    for name in (".DS_Store", "Thumbs.db", ".gitkeep"):
        Path("a", name).write_text("litter")
    assert run(f"{command} --out a") == (0, "")
    assert Path("a/.DS_Store").read_text() == "litter"


@pytest.mark.parametrize(
    ("command", "path"),
    [(f"{COMPARE} --out a", "a/settings.json"), ("solve --env Mixed-v0 --write-scenario s.toml", "s.toml")],
)
def test_a_full_disk_is_reported_with_the_file_and_leaves_no_half_of_it(run, monkeypatch, command, path):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert run(command) == (2, f"Error: cannot write to {path}: No space left on device\n")
    assert not list(Path().rglob(f"*{Path(path).name}*"))


def writes_a_file(call):
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    texts = [
        node.value for node in [*call.args, *(key.value for key in call.keywords)] if isinstance(node, ast.Constant)
    ]
    if name == "open":
        return any(text in ("w", "wb", "a", "ab", "x", "xb") for text in texts)
    return name in ("write_text", "write_bytes") or (name in ("to_csv", "to_parquet") and bool(call.args))


def test_only_the_one_door_writes_files():
    writers = {
        path.relative_to(ROOT).as_posix()
        for package in ("strat_env", "agents", "training")
        for path in (ROOT / package).rglob("*.py")
        if any(isinstance(node, ast.Call) and writes_a_file(node) for node in ast.walk(ast.parse(path.read_bytes())))
    }
    assert writers == {"training/store/outputs.py"}
