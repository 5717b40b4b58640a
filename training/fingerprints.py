"""Plain data that stands for a value, the same in every process, so that settings can be compared."""

import functools
import hashlib
import inspect
import json
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from strat_env.linear.problem import LinearProblem
from strat_env.model.population import Population

_DEEPEST = 8


def describe(value: Any, *, with_code: bool = False, depth: int = 0) -> Any:
    """`with_code` adds a digest of the source of users' functions and classes, so that an edit shows."""

    def inner(part: Any) -> Any:
        return describe(part, with_code=with_code, depth=depth + 1)

    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Population | LinearProblem):
        return describe(value.identity())
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        return digest(str(array.tolist()).encode() if array.dtype == object else array.tobytes())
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
    definition = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    found = {"type": getattr(definition, "__qualname__", repr(definition))}
    if with_code and not str(getattr(definition, "__module__", "")).startswith("strat_env."):
        found["code"] = _source_digest(definition)
    if inspect.isfunction(value):
        held = [cell.cell_contents for cell in value.__closure__ or ()] + list(value.__defaults__ or ())
        return found | ({"holds": inner(held)} if held else {})
    if definition is value:
        return found
    if is_dataclass(value):
        return found | {field.name: inner(getattr(value, field.name)) for field in fields(value) if field.compare}
    return found | {key: inner(part) for key, part in getattr(value, "__dict__", {}).items() if key[0] != "_"}


def _source_digest(definition: Any) -> str | None:
    """Of the whole file where there is one: an edit to a helper beside a learner changes the learner."""
    try:
        return _digest_of_module(inspect.getmodule(definition))
    except (OSError, TypeError):
        code = getattr(definition, "__code__", None)
        return code and digest(code.co_code + repr([one for one in code.co_consts if not inspect.iscode(one)]).encode())


@functools.cache
def _digest_of_module(module: Any) -> str:
    return digest(inspect.getsource(module).encode())


def digest(data: Any) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else json.dumps(data, sort_keys=True).encode()).hexdigest()[
        :20
    ]
