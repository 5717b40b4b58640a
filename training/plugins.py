"""Importing users' modules."""

import importlib
import sys
from pathlib import Path
from types import ModuleType


def import_user_module(name: str) -> ModuleType:
    """By name, from the working directory too, or by the path of a .py file."""
    folder = Path.cwd()
    if name.endswith(".py"):
        if not Path(name).is_file():
            raise ValueError(f"there is no such file: {name}")
        folder, name = Path(name).resolve().parent, Path(name).stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise ValueError(f"cannot import {name!r}: {type(error).__name__}: {error}") from error
