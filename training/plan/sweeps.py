"""Sweep files: a comparison as TOML."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, StrictInt

from strat_env.agents.catalogue import METHODS
from strat_env.files.schema import TomlSection, parse, require_version
from strat_env.files.text import read_toml
from strat_env.training.plan.plan import Plan
from strat_env.training.plan.tasks import CUSTOM
from strat_env.training.rl.trainers import TRAINERS

VERSION = 1


class _Sweep(TomlSection):
    version: int = VERSION
    envs: list[str] = Field(default_factory=lambda: [CUSTOM])
    learners: list[str]
    seeds: StrictInt = 20
    seed: StrictInt = 0
    training_seeds: StrictInt = 1
    scenario: str | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)


def plan_from_file(path: Path, more_learners: Sequence[str] = ()) -> Plan:
    """Lays out the comparison that a sweep file describes. Paths in the file are relative to it."""
    data = read_toml(path)
    try:
        require_version("sweep file", data.get("version", VERSION), VERSION)
        sweep = parse(_Sweep, data)
        keywords = ({"scenario": sweep.scenario} if sweep.scenario else {}) | _flattened(sweep.set)
        keywords = {name: _value(name, value, path.parent) for name, value in keywords.items()}
        grid = {
            name: [_value(name, value, path.parent) for value in values] if isinstance(values, list) else values
            for name, values in _flattened(sweep.grid).items()
        }
        if "envs" not in data and "scenario" not in keywords | grid:
            raise ValueError("give envs, a list of environment ids, or a scenario file")
        learners = [_learner(name, path.parent) for name in sweep.learners]
        return Plan.of(
            sweep.envs,
            [*learners, *more_learners],
            grid=grid,
            keywords=keywords,
            seeds=sweep.seeds,
            seed=sweep.seed,
            training_seeds=sweep.training_seeds,
        )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns the values by their dotted keys. TOML reads `oracle.epsilon = …` as a table within a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _value(name: str, value: Any, folder: Path) -> Any:
    if isinstance(value, str) and name in ("scenario", "file", "population.file"):
        return str(folder / Path(value).expanduser())
    return None if isinstance(value, str) and value.lower() == "none" else value


def _learner(name: str, folder: Path) -> str | Path:
    """Returns the path of a policy or a module that lies beside the sweep file, or else the name as it is."""
    beside = folder / name
    if name not in (*METHODS, *TRAINERS) and beside.is_dir():
        return beside
    return str(beside) if Path(str(beside).rpartition(":")[0]).is_file() else name
