"""Users' source files: which ones a piece of work depends on, and whether they have changed.

A module depends on all that its import statements reach, those inside functions too. What is loaded in any other way,
as by `importlib.import_module`, shows only when it runs, and `LateFiles` notes it then.
"""

import ast
import hashlib
import importlib.util
import inspect
import os
import sys
import sysconfig
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType
from typing import Any

import psutil

THIS_PROCESS = uuid.uuid4().hex
# The versions of these are recorded, and their files are too many to read.
_LIBRARIES = {"strat_env", "numpy", "scipy", "pandas", "gymnasium", "numba", "torch", *sys.stdlib_module_names}


@dataclass(frozen=True)
class SourceFile:
    """The file of a user's module. `locations` are the folders of a package's submodules, and otherwise None."""

    path: str
    content: bytes
    locations: tuple[str, ...] | None


@cache
def _our_folders() -> list[Path]:
    specs = map(importlib.util.find_spec, ("strat_env", "strat_env.agents", "strat_env.training"))
    return [Path(spec.origin).resolve().parent for spec in specs if spec and spec.origin]


@lru_cache(maxsize=4096)
def _is_users_file(file: str) -> bool:
    path = Path(file).resolve()
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    libraries = [Path(sysconfig.get_path("stdlib")).resolve(), *_our_folders()]
    return not (is_installed or file.startswith("<") or any(map(path.is_relative_to, libraries)))


def _spec_of(name: str) -> ModuleSpec | None:
    """Finds a module without importing it or its parents."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent, _, child = name.rpartition(".")
    if not parent:
        return importlib.util.find_spec(name)
    package = _spec_of(parent)
    folders = package.submodule_search_locations if package else None
    return PathFinder.find_spec(child, list(folders)) if folders else None


def _file_of(spec: ModuleSpec) -> str | None:
    """Returns a module's file. A namespace package has none, and is given the name that it would have."""
    if spec.has_location:
        return spec.origin
    folders = list(spec.submodule_search_locations or ())
    return str(Path(folders[0], "__init__.py")) if folders else None


def is_users_module(name: str) -> bool:
    """Tells a user's module, script or notebook from an installed library."""
    if name.partition(".")[0] in _LIBRARIES:
        return False
    spec = None if name == "__main__" else _spec_of(name)
    file = _file_of(spec) if spec else None
    return file is None or _is_users_file(file)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yields compiled code, and that of every function and class inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def imported_by(code: CodeType, package: str | None) -> Iterator[str]:
    """Yields what the import statements name. `from a import b` gives "a" and "a.b", since b may be a module."""
    for block in nested_code(code):
        statements: Iterable[tuple[str, Any]] = ModuleFinder().scan_opcodes(block)
        for kind, details in statements:
            if kind == "store":
                continue
            statement: Any = details if kind == "relative_import" else (0, *details)
            level, members, name = statement
            with suppress(ImportError):  # a relative import outside a package
                module = importlib.util.resolve_name("." * level + name, package)
                yield module
                yield from (f"{module}.{member}" for member in members or () if member != "*")


@lru_cache(maxsize=1024)
def _imports_in(content: bytes, package: str) -> tuple[str, ...]:
    try:
        return tuple(imported_by(compile(content, "<source>", "exec"), package))
    except (SyntaxError, ValueError):  # a compiled module, or a mistake that importing it will report
        return ()


def reached_from(modules: Iterable[str]) -> dict[str, SourceFile]:
    """Returns, by name, those of these modules that are the user's, and all of the user's that they import."""
    found: dict[str, SourceFile] = {}
    waiting, seen = list(modules), {"", "__main__"}
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        parent = name.rpartition(".")[0]
        waiting.append(parent)
        spec = _spec_of(name) if is_users_module(name) else None
        file = _file_of(spec) if spec else None
        if spec is None or file is None:
            continue
        folders = spec.submodule_search_locations
        content = Path(file).read_bytes() if Path(file).is_file() else b""
        found[name] = SourceFile(file, content, None if folders is None else tuple(folders))
        waiting += _imports_in(content, parent if folders is None else name)
    return dict(sorted(found.items()))


@lru_cache(maxsize=1024)
def _digest(content: bytes) -> str:
    """Returns a digest of a source file, in which comments and layout do not count."""
    with suppress(SyntaxError, ValueError):
        content = ast.dump(ast.parse(content)).encode()
    return hashlib.sha256(content).hexdigest()[:20]


@cache
def installed_digest(package: str) -> str | None:
    """Returns a digest of an installed package's sources. A user may install their learner anew under one version."""
    spec = None if package in _LIBRARIES or is_users_module(package) else _spec_of(package)
    if spec is None:
        return None
    files = [file for folder in spec.submodule_search_locations or () for file in sorted(Path(folder).rglob("*.py"))]
    summary = hashlib.sha256()
    for file in filter(Path.is_file, files or [Path(str(spec.origin))]):
        summary.update(file.read_bytes())
    return summary.hexdigest()[:20]


class _LoadTimes:
    """Knows, for each loaded module, a time before which it had not been loaded."""

    def __init__(self) -> None:
        # Some systems round the start of a process down to a whole second.
        self._last_look = psutil.Process().create_time() + 1
        self._loaded_after: dict[str, tuple[Any, float]] = {}

    def look(self) -> None:
        now = time.time()
        for name, module in list(sys.modules.items()):
            # A reload makes a new spec. It is read in this way so as not to wake a lazy module.
            spec = inspect.getattr_static(module, "__spec__", None)
            if name not in self._loaded_after or self._loaded_after[name][0] is not spec:
                self._loaded_after[name] = spec, self._last_look
        self._last_look = max(now, self._last_look)

    def doubt(self, name: str, file: Path) -> str:
        """Returns a mark of this very load if the file may have been edited since, and otherwise nothing."""
        if name not in sys.modules or not file.is_file():
            return ""
        spec, loaded_after = self._loaded_after[name]
        return f" as loaded in {THIS_PROCESS} at {id(spec)}" if file.stat().st_mtime > loaded_after else ""


load_times = _LoadTimes()


def digests(sources: Mapping[str, SourceFile]) -> dict[str, str]:
    """Returns a digest of the code that each module would run.

    A notebook goes on running a module as it loaded it. The results of that must not be filed under an edited file.
    """
    if sources:
        load_times.look()
    return {
        name: _digest(source.content) + load_times.doubt(name, Path(source.path)) for name, source in sources.items()
    }


def _digest_on_disk(path: str) -> str | None:
    return _digest(Path(path).read_bytes()) if Path(path).is_file() else None


class LateFiles:
    """The users' files that this process has run since its first experiment began, with their digests at that time.

    A file runs only once in a process, so all later work with code of the user's is taken to depend on it.
    """

    def __init__(self) -> None:
        self._digests: dict[str, str | None] = {}
        self._is_hooked = self._is_paused = False

    def watch(self) -> None:
        if not self._is_hooked:
            sys.addaudithook(self._note)
            self._is_hooked = True

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and not self._is_paused:
            file = getattr(arguments[0], "co_filename", "<string>")
            if _is_users_file(file) and Path(file).is_file():
                self._digests[file] = _digest_on_disk(file)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Is in force while we import a user's module ourselves, since only the work that uses it depends on it."""
        self.watch()
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused

    def beyond(self, known: Collection[SourceFile]) -> dict[str, str | None]:
        """Returns the digests by relative path, so that a copy of a project is checked against its own files."""
        paths = {source.path for source in known}
        return {os.path.relpath(file): digest for file, digest in sorted(self._digests.items()) if file not in paths}


late_files = LateFiles()


def are_unchanged(late: Mapping[str, str | None]) -> bool:
    """Tells whether the files that `LateFiles.beyond` listed are still as they were."""
    return all(_digest_on_disk(path) == digest for path, digest in late.items())
