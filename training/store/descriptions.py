"""Readable plain data for any value, as settings.json records it. It tells whether two runs may share a folder.

A description leaves out code, so that a learner whose fault has been mended can go on in its folder.
"""

import functools
import inspect
import os
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from strat_env.agents.tasks import Task
from strat_env.training.store.fingerprints import compared_fields, fingerprint, has_identity

_DEEPEST = 8
_LONGEST_SHOWN = 150


def describe(value: Any, depth: int = 0) -> Any:
    """Returns what JSON can hold. An object is its class's name and its settings, and an array is a digest."""

    def inner(part: Any) -> Any:
        return describe(part, depth + 1)

    if isinstance(value, np.generic):
        return inner(value.item())
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if has_identity(value):
        return describe(value.identity())
    if hasattr(value, "__array__") and not isinstance(value, type):
        return fingerprint(value).digest
    if depth > _DEEPEST:
        return type(value).__qualname__
    if isinstance(value, Mapping):
        return {str(key): inner(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [inner(part) for part in value]
    if isinstance(value, set | frozenset):
        return sorted((inner(part) for part in value), key=str)
    if isinstance(value, functools.partial):
        return inner({"function": value.func, "arguments": value.args, "keywords": value.keywords})
    if inspect.ismodule(value):
        return value.__name__
    if inspect.isfunction(value):
        held = [cell.cell_contents for cell in value.__closure__ or ()] + list(value.__defaults__ or ())
        return {"type": value.__qualname__} | ({"holds": inner(held)} if held else {})
    if inspect.isroutine(value) or inspect.isclass(value):
        return {"type": getattr(value, "__qualname__", type(value).__qualname__)}
    settings = compared_fields(value) if is_dataclass(value) else _settings_of(value)
    return {"type": type(value).__qualname__} | {key: inner(part) for key, part in settings.items()}


def describe_task(task: Task) -> dict[str, Any]:
    """Returns a task's id, and its keywords with the defaults filled in."""
    return {"id": task.id, **describe(task.keywords | task.settings)}


def _settings_of(value: Any) -> dict[str, Any]:
    """Returns an object's attributes. Private ones that are not plain values are taken for caches."""
    slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())]
    held = getattr(value, "__dict__", {}) | {name: getattr(value, name, None) for name in slots}
    return {key: part for key, part in held.items() if not key.startswith("_") or isinstance(part, int | float | str)}


def differences(stored: Any, wanted: Any, path: str = "") -> list[str]:
    """Returns a phrase for each place where two descriptions differ, such as "seed is 0 there and 1 here"."""
    if stored == wanted:
        return []
    if _is_list_of_tables(stored) and _is_list_of_tables(wanted) and len(stored) == len(wanted):
        stored, wanted = dict(enumerate(stored)), dict(enumerate(wanted))
    if isinstance(stored, dict) and isinstance(wanted, dict):
        found = []
        for key in stored | wanted:
            found += differences(stored.get(key), wanted.get(key), f"{path}.{key}".lstrip("."))
        return found
    there, here = ("not set" if value is None else str(value)[:_LONGEST_SHOWN] for value in (stored, wanted))
    return [f"{path} is {there} there and {here} here"]


def _is_list_of_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)
