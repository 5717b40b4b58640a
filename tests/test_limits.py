import re

import gymnasium as gym
import numpy as np
import pytest
from support import ROOT, make

from strat_env import Scenario, TablePopulation, limits
from strat_env.training import compare


def test_the_manual_states_every_limit():
    stated = re.findall(r"\| ([\d,]+) \|$", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    kept = [value for name, value in vars(limits).items() if name.isupper()]
    assert [int(one.replace(",", "")) for one in stated] == kept


@pytest.mark.parametrize(
    "past",
    [
        lambda: make("Noisy-v0", bins=limits.BINS + 1),
        lambda: make("Noisy-v0", horizon=limits.HORIZON + 1),
        lambda: make("Noisy-v0", sample_size=limits.SAMPLE_SIZE + 1),
        lambda: make("Linear-v0", sample_size=10**9),
        lambda: gym.make_vec("StratEnv/Noisy-v0", limits.ENVIRONMENTS + 1),
        lambda: gym.make_vec("StratEnv/Noisy-v0", limits.ENVIRONMENTS, bins=limits.BINS),
        lambda: TablePopulation(np.arange(100), np.arange(100) % 2, groups=np.arange(100)),
        lambda: compare("Noisy-v0", "naive", seeds=limits.EPISODES + 1),
        lambda: compare("Noisy-v0", "naive", grid={"bins": range(1, 100), "horizon": range(1, 100)}),
    ],
)
def test_input_past_a_limit_is_refused(past):
    with pytest.raises(ValueError, match="past the limit"):
        past()


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "s.toml"])
def test_a_file_past_the_limit_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(ValueError, match="bytes, past the limit"):
        Scenario.from_file(tmp_path / name) if name == "s.toml" else TablePopulation.from_file(
            tmp_path / name, "s", "y"
        )


def test_too_many_rows_are_refused_before_they_are_parsed(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"s,y\n" + b"x,1\n" * (limits.ROWS + 100))
    with pytest.raises(ValueError, match="rows, past the limit"):
        TablePopulation.from_file(tmp_path / "t.csv", "s", "y")
