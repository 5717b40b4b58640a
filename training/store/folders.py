"""The folder of a run, and its settings file. One run at a time holds it, and it never mixes settings or versions."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

import strat_env
from strat_env.files.schema import require_version
from strat_env.training.store.descriptions import differences
from strat_env.training.store.outputs import SETTINGS, UNFINISHED, OutputFolder

FORMAT_VERSION = 1
PARTS = "parts"
_LOCK = ".lock"
_PACKAGES = ("gymnasium", "numpy", "scipy", "pandas", "stable-baselines3", "sb3-contrib", "torch", "numba")
# File managers leave these, as they do hidden files such as .DS_Store.
_LITTER = ("thumbs.db", "desktop.ini", "icon\r")


def versions() -> dict[str, str]:
    """Returns the versions of Python, strat-env and the installed packages that results depend on."""
    found = {"python": platform.python_version(), "strat-env": strat_env.__version__}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def read_record(folder: Path, kind: str) -> dict[str, Any]:
    """Returns the settings file of a folder that holds a `kind`, such as "comparison" or "policy"."""
    if not (folder / SETTINGS).is_file():
        raise ValueError(f"{folder} does not hold a {kind}: it has no {SETTINGS}")
    try:
        record = json.loads((folder / SETTINGS).read_bytes())
        found, version = record["kind"], record["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(folder) from None
    if found != kind:
        raise ValueError(f"{folder} holds a {found}, not a {kind}")
    require_version(f"folder ({folder})", version, FORMAT_VERSION)
    if not all(isinstance(record.get(key), dict) for key in ("settings", "versions")):
        raise _damaged(folder)
    return dict(record)


def _damaged(folder: Path) -> ValueError:
    advice = f", with --reuse {folder} to keep the finished work" if (folder / PARTS).is_dir() else ""
    return ValueError(f"{folder / SETTINGS} is damaged, or is not strat-env's. Run into another folder{advice}.")


@contextmanager
def claimed(folder: Path, kind: str, settings: dict[str, Any], about: dict[str, Any]) -> Iterator[OutputFolder]:
    """Holds a folder that is new, empty, or from these very settings. `about` is recorded but not compared."""
    require_usable(folder, kind, settings)  # before the lock's file is made, so that a refusal leaves nothing
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / _LOCK, timeout=0)
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(f"another run is writing to {folder}") from None
    except OSError as error:
        raise ValueError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        require_usable(folder, kind, settings)
        for draft in folder.rglob(f".*{UNFINISHED}"):
            draft.unlink()
        with OutputFolder(folder) as opened:
            if not (folder / SETTINGS).exists():
                record = {"format_version": FORMAT_VERSION, "kind": kind, "settings": settings}
                opened.write_json(SETTINGS, record | about | {"versions": versions()})
            yield opened
    finally:
        lock.release()


def require_usable(folder: Path, kind: str, settings: dict[str, Any]) -> None:
    """Refuses a folder that has other files, or the run of other settings or of another version."""
    if not (folder / SETTINGS).exists():
        names = [path.name.lower() for path in folder.iterdir()] if folder.is_dir() else []
        if any(not name.startswith(".") and name not in _LITTER for name in names):
            raise ValueError(f"{folder} already has other files in it. Choose a new or an empty folder.")
        return
    record = read_record(folder, kind)
    version = record["versions"].get("strat-env")
    if version != strat_env.__version__:
        raise ValueError(
            f"{folder} holds a {kind} that strat-env {version} wrote, and this is {strat_env.__version__}. "
            "It still opens, but a run cannot go on in it. Choose another folder."
        )
    changed = differences(record["settings"], json.loads(json.dumps(settings)))
    if changed:
        raise ValueError(
            f"{folder} holds a {kind} with other settings: {'; '.join(changed[:3])}. Choose another folder."
        )
