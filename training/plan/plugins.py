"""Importing users' modules."""

import importlib
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from strat_env.training.store.sources import late_files, load_times


def import_user_module(name: str) -> ModuleType:
    """Imports a module by its name, from the working directory too, or by the path of its .py file."""
    file = Path(name).resolve() if name.endswith(".py") else None
    if file and not file.is_file():
        raise ValueError(f"there is no such file: {name}")
    folder = file.parent if file else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    load_times.look()  # so that what loads now is known to be the file as it is now
    try:
        with late_files.paused():
            module = importlib.import_module(file.stem if file else name)
    except Exception as error:
        raise ValueError(f"cannot import {name!r}: {type(error).__name__}: {error}") from error
    if file and Path(getattr(module, "__file__", None) or "").resolve() != file:
        raise ValueError(f"cannot import {name}: another module is named {file.stem} too. Give the file another name")
    return module


def import_plugins(plugins: Iterable[str] | None) -> list[str]:
    """Imports the modules that `--plugin` names, and returns the names under which they are known."""
    return [import_user_module(plugin).__name__ for plugin in plugins or ()]
