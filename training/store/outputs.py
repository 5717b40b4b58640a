"""The one door for every file that strat-env writes. Each file appears whole or not at all.

`write_file` is for a file that the user named. `OutputFolder` is for the files whose names we choose: it deletes or
overwrites a file only if its ledger shows that we wrote those very bytes.
"""

import hashlib
import itertools
import json
import os
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from boltons.fileutils import atomic_save

from strat_env.training.store.csv_files import CsvTable

LEDGER, KEPT, UNFINISHED = ".strat-env-files", "kept", ".strat-env-unfinished"
# The file that marks the folder of a comparison, a benchmark or a training.
SETTINGS = "settings.json"


class WriteError(OSError):
    """A file could not be written. Unlike the system's own error for a full disk, it names the file."""


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{UNFINISHED}")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yields a stream into a draft, which takes the place of `path` when the block ends without an error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_save(str(path), part_file=_draft_of(path).name, overwrite_part=True) as stream:
            yield stream
    except WriteError:  # that of another file, which was written inside this block
        raise
    except OSError as error:
        raise WriteError(f"cannot write to {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            _draft_of(path).unlink()


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def write_file(path: Path, content: str | bytes, *, replace: bool = True) -> None:
    """Writes a file that the user named, as in `--plot FILE`. Without `replace`, one that differs is refused."""
    if not replace and path.exists() and path.read_bytes() != _encoded(content):
        raise ValueError(f"{path} exists and says something else: choose another name, or remove it")
    with _replacing(path) as stream:
        stream.write(_encoded(content))


def _checksum(path: Path) -> str | None:
    """Returns a digest of a file's content. Carriage returns do not count, since git adds and removes them."""
    if not path.is_file():
        return None
    summary = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            summary.update(block.replace(b"\r", b""))
    return summary.hexdigest()[:20]


def _ledger_line(name: str, checksum: str | None) -> str:
    # The line break comes first, so that a line that a crash cut short spoils no other.
    return "\n" + json.dumps([name, checksum])


def _numbered(name: str) -> Iterator[str]:
    """Yields "noise.png", "noise-2.png", "noise-3.png" and so on."""
    path = PurePosixPath(name)
    yield name
    for number in itertools.count(2):
        yield str(path.with_stem(f"{path.stem}-{number}"))


class OutputFolder:
    """A folder with a ledger of the files that we wrote. Names are relative to it, with "/" between their parts.

    To write, use it in a `with` block: leaving that tidies the ledger, and tells what was moved to kept/.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._moved: list[str] = []
        self._ledger_changed = False
        # A file is entered before it replaces the last one, so after a crash either checksum may be the right one.
        self._checksums: dict[str, list[str | None]] = defaultdict(list)
        lines = (path / LEDGER).read_bytes().splitlines() if (path / LEDGER).is_file() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # what a damaged line stood for is taken for the user's
                name, checksum = json.loads(line)
                if not Path(name).is_absolute() and ".." not in Path(name).parts:
                    self._checksums[name].append(checksum)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: Any, *details: Any) -> None:
        if self._ledger_changed and error_type is None:
            lines = [_ledger_line(name, self._checksums[name][-1]) for name in self.recorded()]
            write_file(self.path / LEDGER, "".join(lines))
        if self._moved:
            warnings.warn(
                f"these files were edited, damaged or not on record as written by strat-env, so the new ones did not "
                f"overwrite them. They are now in {self.path / KEPT}: {', '.join(self._moved)}",
                stacklevel=2,
            )

    def recorded(self, subfolder: str = "") -> list[str]:
        """Returns the names that we wrote, whatever has become of the files."""
        prefix = f"{subfolder}/" if subfolder else ""
        return sorted(name for name in self._checksums if name.startswith(prefix))

    def is_as_written(self, name: str) -> bool:
        return name in self._checksums and _checksum(self.path / name) in self._checksums[name]

    def has_changed(self, name: str) -> bool:
        """Tells whether a file that we wrote has since been edited or damaged."""
        return name in self._checksums and (self.path / name).exists() and not self.is_as_written(name)

    def require_free(self, names: Iterable[str]) -> None:
        """Refuses, before any work, if these names are taken by the user's files or the folder is a run's."""
        if SETTINGS in self._checksums:
            raise ValueError(f"{self.path} holds a comparison, a benchmark or a policy: choose another folder")
        for name in names:
            if name not in self._checksums and os.path.lexists(self.path / name):
                raise ValueError(
                    f"{self.path / name} exists, and strat-env did not write it: move it, or choose another folder"
                )

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Yields a stream into the file. Anything else of that name that is not as we wrote it moves to kept/."""
        path = self.path / name
        with _replacing(path) as stream:
            yield stream
            stream.flush()
            checksum = _checksum(_draft_of(path))
            if os.path.lexists(path) and _checksum(path) not in [checksum, *self._checksums.get(name, ())]:
                self._move_to_kept(name)
            self._record(name, checksum)

    def write(self, name: str, content: str | bytes) -> Path:
        with self.open(name) as stream:
            stream.write(_encoded(content))
        return self.path / name

    def write_json(self, name: str, data: Any) -> Path:
        return self.write(name, json.dumps(data, indent=1, ensure_ascii=False) + "\n")

    @contextmanager
    def table(self, name: str, columns: Sequence[str]) -> Iterator[CsvTable]:
        with self.open(name) as stream:
            yield CsvTable(stream, columns)

    def write_table(self, name: str, rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> Path:
        with self.table(name, columns or list(rows[0])) as table:
            for row in rows:
                table.add(row)
        return self.path / name

    def add(self, name: str, content: bytes) -> Path:
        """Writes a file whose name matters little. It gives way to the user's, as `noise-2.png` beside `noise.png`."""

        def is_free(candidate: str) -> bool:
            path = self.path / candidate
            is_same = path.is_file() and path.read_bytes() == content
            return is_same or not os.path.lexists(path) or self.is_as_written(candidate)

        free = next(filter(is_free, _numbered(name)))
        if free != name:
            warnings.warn(f"{self.path / name} is not as strat-env wrote it, so the new one is {free}", stacklevel=2)
        return self.write(free, content)

    def remove(self, name: str) -> None:
        """Deletes a file if it is as we wrote it. Otherwise it is the user's from now on."""
        if self.is_as_written(name):
            (self.path / name).unlink()
        if name in self._checksums:
            del self._checksums[name]
            self._ledger_changed = True

    def remove_all(self, subfolder: str, but: Collection[str] = ()) -> None:
        for name in self.recorded(subfolder):
            if name not in but:
                self.remove(name)

    def remove_damaged(self, name: str) -> None:
        """Deletes a file of ours that can no longer be read, and so is of no use to anyone."""
        if name in self._checksums and (self.path / name).is_file():
            (self.path / name).unlink()

    def _record(self, name: str, checksum: str | None) -> None:
        with (self.path / LEDGER).open("ab") as ledger:
            ledger.write(_ledger_line(name, checksum).encode())
            ledger.flush()
            os.fsync(ledger.fileno())
        self._checksums[name].append(checksum)
        self._ledger_changed = True

    def _move_to_kept(self, name: str) -> None:
        places = (self.path / KEPT / candidate for candidate in _numbered(name))
        free = next(place for place in places if not os.path.lexists(place))
        free.parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).rename(free)
        self._moved.append(name)
