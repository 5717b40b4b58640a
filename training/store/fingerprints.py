"""A fingerprint is a digest of all that decides how a value behaves: its state, and the user's code that it reaches.

Finished work is reused on the strength of it, so where it cannot tell it errs towards "different". joblib hashes the
state, and `sources` the files. strat-env's own code counts by its version.
"""

import dis
import functools
import hashlib
import inspect
import json
import random
import sys
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from gymnasium.envs.registration import EnvSpec, load_env_creator
from joblib.hashing import NumpyHasher
from scipy import stats

from strat_env.training.store import sources
from strat_env.training.store.sources import SourceFile

# Every scipy distribution holds numpy's. They are seeded anew for each episode, so their state decides nothing.
_GLOBAL_GENERATORS = (stats.norm.random_state, inspect.getattr_static(random, "random").__self__)


@dataclass(frozen=True)
class Fingerprint:
    """A value's digest, the files of the user's modules that it needs, and whether it runs any code of the user's."""

    digest: str
    sources: dict[str, SourceFile]
    has_users_code: bool


def digest(data: Any) -> str:
    """Returns a short digest of bytes, or of what JSON can hold."""
    content = data if isinstance(data, bytes) else json.dumps(data, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:20]


def fingerprint(value: Any, plugins: Iterable[str] = ()) -> Fingerprint:
    """Returns the value's fingerprint, which is the same in every process. `plugins` are modules that count too."""
    hasher = _Hasher()
    try:
        state = hasher.hash(value)
    except Exception:  # whatever pickling raises
        state = uuid.uuid4().hex
    modules = {*hasher.modules, *plugins}
    files = sources.reached_from(modules | hasher.imported)
    installed = {package: sources.installed_digest(package) for package in {name.split(".")[0] for name in modules}}
    return Fingerprint(
        digest([state, sources.digests(files), installed]), files, any(map(sources.is_users_module, modules))
    )


def environment_parts(spec: EnvSpec, keywords: Mapping[str, Any]) -> list[Any]:
    """Returns all that decides an environment: its id, its keywords, and whatever is registered under that id."""
    entry_points = [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)]
    makers = [load_env_creator(point) if isinstance(point, str) else point for point in entry_points]
    wrapper_keywords = [wrapper.kwargs for wrapper in spec.additional_wrappers]
    return [spec.id, dict(keywords), makers, wrapper_keywords, spec.max_episode_steps]


def _is_ours(cls: type) -> bool:
    return str(cls.__module__).partition(".")[0] == "strat_env"


def has_identity(value: Any) -> bool:
    """Tells whether this is one of our objects that say what they are, as a table does by a digest of its rows."""
    return any(_is_ours(base) and "identity" in vars(base) for base in type(value).__mro__)


def compared_fields(value: Any) -> dict[str, Any]:
    """Returns the fields of a dataclass that its equality goes by."""
    return {field.name: getattr(value, field.name) for field in fields(value) if field.compare}


class _Hasher(NumpyHasher):
    """joblib's hasher, with stand-ins for what a pickle would only name, or would fill with caches and addresses.

    A user's functions and classes count as they are in memory, since those of a notebook have no file.
    """

    dispatch_table = cloudpickle.Pickler.dispatch_table

    def __init__(self) -> None:
        super().__init__(hash_name="sha256")
        self.modules: set[str] = set()  # those that define what was met
        self.imported: set[str] = set()  # those that the functions which were met import

    def memoize(self, value: Any) -> None:
        if not isinstance(value, tuple):  # whether equal tuples are one object is an accident
            super().memoize(value)

    def reducer_override(self, value: Any) -> Any:
        stand_in = self._stand_in(value)
        # As the state of a dummy object, a stand-in may refer back to its value.
        return NotImplemented if stand_in is None else (object, (), stand_in)

    def _stand_in(self, value: Any) -> list[Any] | None:
        if value is object or type(value) in (bool, int, float, str, bytes, tuple, list, dict):
            return None
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, CodeType):  # without the file's name, which a notebook makes up anew
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, frozenset):
            return [set(value)]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if inspect.getattr_static(value, "__wrapped__", None):  # as by functools.cache or numba
            return [value.__wrapped__]
        if any(value is generator for generator in _GLOBAL_GENERATORS):
            return ["global generator"]
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            return [value.detach().cpu().double().numpy()]
        if has_identity(value):
            return [type(value), value.identity()]
        if is_dataclass(value) and _is_ours(type(value)):
            return [type(value), compared_fields(value)]
        return None

    def _is_users(self, module: str) -> bool:
        self.modules.add(module)
        return sources.is_users_module(module)

    def _class(self, cls: type) -> list[Any]:
        name = [cls.__module__, cls.__qualname__]
        if not self._is_users(str(cls.__module__)):
            return name
        members = {
            key: member
            for key, member in vars(cls).items()
            if inspect.isfunction(member) or not key.startswith(("__", "_abc_"))
        }
        return [*name, cls.__bases__, members]

    def _function(self, function: FunctionType) -> list[Any]:
        code, scope = function.__code__, function.__globals__
        name = [function.__module__, function.__qualname__, getattr(function, "__wrapped__", None)]
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        if not self._is_users(scope.get("__name__", "__main__")):
            return [*name, closure] if "<locals>" in function.__qualname__ else name
        self.imported.update(sources.imported_by(code, scope.get("__package__")))
        steps = [step for block in sources.nested_code(code) for step in dis.get_instructions(block)]
        used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used_globals = {key: scope[key] for key in used & scope.keys()}
        return [*name, code, closure, function.__defaults__, function.__kwdefaults__, used_globals]

    def _module(self, module: ModuleType) -> list[Any]:
        if not self._is_users(module.__name__):
            return [module.__name__]
        # A script may have set these since the file was read.
        plain = {key: value for key, value in vars(module).items() if isinstance(value, int | float | str)}
        return [module.__name__, {key: value for key, value in plain.items() if not key.startswith("__")}]
