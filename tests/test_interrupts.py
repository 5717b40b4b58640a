"""Ctrl-C, sent as a terminal sends it: to the command and all its workers."""

import os
import signal
import subprocess
import sys

import pytest

from strat_env.interrupts import MESSAGE

COMPARE = "compare --env Mixed-v0 --learners rrm,naive --set horizon=3 --out a"
# Every process of the command runs this first. Ctrl-C comes when one of them imports a module or calls a function.
HOOK = """
import os, signal, sys, time

def ctrl_c():
    try:
        os.mkdir("pressed")
    except FileExistsError:
        return
    os.killpg(0, signal.SIGINT)
    time.sleep(0.2)

def watch(frame, event, argument):
    if event == "call" and {moment!r} in (frame.f_code.co_name, frame.f_globals.get("__name__")):
        sys.setprofile(None)
        ctrl_c()

if {in_worker} == any("popen_loky" in word for word in sys.orig_argv):
    sys.setprofile(watch)
"""


def run(folder, command, moment=None, in_worker=False):
    (folder / "sitecustomize.py").write_text(HOOK.format(moment=moment, in_worker=in_worker) if moment else "")
    done = subprocess.run(
        [sys.executable, "-m", "strat_env", *command.split()],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])},
        capture_output=True,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job has it ignored
    )
    return done.returncode, [line for line in done.stderr.splitlines() if "100%" not in line]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("command", "moment", "in_worker"),
    [
        ("list", "numpy", False),
        (f"{COMPARE} --jobs 2", "joblib", True),
        slow(f"{COMPARE} --jobs 2", "run_episode", True),
        slow("list", "typer", False),
        slow(COMPARE, "run_episode", False),
        slow("train --env Mixed-v0 --steps 64 --out p", "torch", False),
    ],
)
def test_at_any_moment_it_gives_one_line_and_status_130(tmp_path, command, moment, in_worker):
    assert run(tmp_path, command, moment, in_worker) == (130, [MESSAGE])


@pytest.mark.slow
def test_the_folder_of_a_run_that_was_stopped_while_it_drew_goes_on(tmp_path):
    assert run(tmp_path, COMPARE, "savefig") == (130, [MESSAGE])
    assert run(tmp_path, COMPARE) == (0, ["Reused 40 of 40 episodes."])
    assert (tmp_path / "a/report.html").exists()


def test_a_program_that_imports_the_package_keeps_its_own_ctrl_c():
    code = "import signal as s; own = s.getsignal(s.SIGINT); import strat_env; assert s.getsignal(s.SIGINT) is own"
    subprocess.run([sys.executable, "-c", code], check=True)
