"""Compiled code is only a cache: each test runs a small program in new processes, and spoils its cache in between."""

import os
import subprocess
import sys

import pytest
from support import ROOT

CALLER = """
import constants
from callee import value
from strat_env.numerics.compiled import compiled, directly

@directly
@compiled
def total(start):
    return start + value() + constants.WEIGHTS[0]

print(total(0))
"""
CALLEE = "from strat_env.numerics.compiled import compiled\n\n@compiled\ndef value():\n    return {}\n"
NO_SPACE = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
NO_SPACE += "resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def run(value=1, weight=10, first="", **variables):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        (tmp_path / "constants.py").write_text(f"import numpy as np\nWEIGHTS = np.array([{weight}])\n")
        inherited = {name: text for name, text in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "-c", f"{first}import caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=inherited | variables, text=True).strip()

    return run


def test_machine_code_is_kept_until_a_callee_or_an_imported_array_changes(run):
    assert run() == "11"
    assert "data loaded" in run(NUMBA_DEBUG_CACHE="1")
    assert run(value=2) == "12"
    assert run(value=2, weight=20) == "22"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_emptied_cache_file_is_written_anew(run, tmp_path, pattern):
    run()
    (damaged,) = tmp_path.rglob(pattern)
    damaged.write_bytes(b"")
    assert run() == "11"
    assert "data loaded" in run(NUMBA_DEBUG_CACHE="1")


def test_a_failed_write_leaves_no_old_code_running(run):
    run()
    assert run(value=2, first=NO_SPACE) == "12"
    assert run(value=2) == "12"


def test_it_runs_with_nowhere_to_write(run, tmp_path):
    # A file in a folder's place stops even the superuser.
    (tmp_path / "__pycache__").touch()
    assert run(HOME=str(tmp_path / "caller.py"), XDG_CACHE_HOME=str(tmp_path / "caller.py")) == "11"
    assert not list(tmp_path.rglob("*.nbi"))


def test_every_id_plays_the_same_without_the_compiler():
    code = """
import gymnasium as gym, numpy as np, strat_env
for name in [name for name in gym.registry if name.startswith("StratEnv/")]:
    env = gym.make(name, sample_size=50)
    env.reset(seed=0)
    _, reward, _, _, info = env.step(np.linspace(0.1, 0.3, env.action_space.shape[0]))
    print(reward, info["risk"])
"""
    printed = [
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"NUMBA_DISABLE_JIT": off}, cwd=ROOT)
        for off in "01"
    ]
    with_it, without = ([float(number) for number in text.split()] for text in printed)
    assert len(with_it) >= 24
    assert without == pytest.approx(with_it, abs=1e-9)
