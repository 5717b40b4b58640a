import os
import sys

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=12, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder, and returns its status, output and errors."""
    from strat_env.training.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # importing a user's module adds its folder

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(one) for one in arguments])
        return (stopped.value.code, *capsys.readouterr())

    return run
