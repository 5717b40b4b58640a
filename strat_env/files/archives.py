"""Compressed tables. fsspec is handed open files only, so that it never takes a path for a URL or a pattern."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO

import fsspec
from fsspec.compression import compr
from fsspec.utils import infer_compression

from strat_env import limits

_ARCHIVES = {".zip": "zip", ".tar": "tar"}


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[PurePath, IO[bytes]]]:
    """Yields the name and the content of the table that a file holds: the file itself, if it is not compressed."""
    with ExitStack() as opened:
        name: PurePath = path
        stream = file = opened.enter_context(path.open("rb"))
        compression = None if path.suffix.lower() in _ARCHIVES else infer_compression(path.name)
        if compression:
            name, stream = path.with_suffix(""), opened.enter_context(compr[compression](file, mode="rb"))
        if protocol := _ARCHIVES.get(name.suffix.lower()):
            for _ in blocks(path, stream, limits.FILE_BYTES):  # listing an archive would unpack all of it
                pass
            # fsspec undoes the compression of a tar file by itself.
            file.seek(0)
            archive = fsspec.filesystem(protocol, fo=file if protocol == "tar" else stream, skip_instance_cache=True)
            # macOS adds hidden files.
            members = [member for member in archive.find("") if not PurePath(member).name.startswith(".")]
            if len(members) != 1:
                raise ValueError(f"{path} must hold one table, but it holds {len(members)} files: {members[:5]}")
            require_within(path, archive.size(members[0]), limits.FILE_BYTES)
            name, stream = PurePath(members[0]), opened.enter_context(archive.open(members[0]))
        yield name, stream


def blocks(path: Path, stream: IO[bytes], most_bytes: int) -> Iterator[bytes]:
    """Yields a stream in blocks, and then rewinds it. One past `most_bytes` is refused without taking the memory."""
    size = 0
    while block := stream.read(1 << 20):
        size += len(block)
        require_within(path, size, most_bytes)
        yield block
    stream.seek(0)


def require_within(path: Path, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise ValueError(f"{path} has at least {size:,} bytes once unpacked, past the limit of {most_bytes:,}")
