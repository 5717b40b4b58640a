"""A parcel takes a value to a worker, with the user's modules that it needs. The worker needs no shared disk."""

import importlib
import importlib.util
import sys
import uuid
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType
from typing import Any

import cloudpickle

from strat_env.training.store.fingerprints import Fingerprint
from strat_env.training.store.sources import THIS_PROCESS, SourceFile, late_files


class Parcel:
    """A value that is pickled once, and unpickled once in each worker, so that its tables are built once."""

    def __init__(self, value: Any, code: Fingerprint, plugins: Sequence[str]) -> None:
        self.code, self._plugins = code, tuple(plugins)
        self._value, self._pickle = value, b""
        self._key, self._sender = uuid.uuid4().hex, THIS_PROCESS

    def __getstate__(self) -> dict[str, Any]:
        self._pickle = self._pickle or cloudpickle.dumps(self._value)
        return vars(self) | {"_value": None}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parcel) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def open(self) -> Any:
        return _unpacked(self) if self._value is None else self._value


@lru_cache(maxsize=8)
def _unpacked(parcel: Parcel) -> Any:
    if parcel._sender != THIS_PROCESS:
        _sent_modules.receive(parcel.code.sources)
    with late_files.paused():
        for plugin in parcel._plugins:
            importlib.import_module(plugin)
        return cloudpickle.loads(parcel._pickle)


class _SentLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(_sent_modules.sources[fullname].content, self.path, "exec", dont_inherit=True)


class _SentModules:
    """An import hook in a worker. It serves users' modules as they were sent, whatever this machine's disk holds."""

    def __init__(self) -> None:
        self.sources: dict[str, SourceFile] = {}

    def receive(self, sources: Mapping[str, SourceFile]) -> None:
        if sources and self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        sent = {name: source for name, source in sources.items() if source.path.endswith(".py")}
        # A worker outlives a run, so it may hold a module from before an edit, and others that imported from it.
        is_outdated = any(name in sys.modules and self.sources.get(name) != sent[name] for name in sent)
        self.sources |= sent
        if is_outdated:
            for name in self.sources:
                sys.modules.pop(name, None)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        source = self.sources.get(name)
        if source is None:
            return None
        locations = None if source.locations is None else list(source.locations)
        return importlib.util.spec_from_file_location(
            name, source.path, loader=_SentLoader(name, source.path), submodule_search_locations=locations
        )


_sent_modules = _SentModules()
