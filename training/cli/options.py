"""What the commands share: parsing values, checking outputs early, printing tables."""

import functools
import inspect
import shlex
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Plugins = Annotated[
    list[str] | None,
    typer.Option("--plugin", metavar="MODULE", help="Import your module first, in workers too."),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress bars.")]
# These change where and how fast a run goes, not what it gives.
_NOT_PART_OF_A_RUN = ("out", "jobs", "dask", "quiet", "reuse")


def with_flags(flags: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the fields of a dataclass as options, and hands them over as its argument `flags`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapped(**given: Any) -> None:
            command(flags=flags(**{field.name: given.pop(field.name) for field in fields(flags)}), **given)

        parameters = {**inspect.signature(command).parameters, **inspect.signature(flags).parameters}
        del parameters["flags"]
        every = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters.values()]
        wrapped.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return wrapped

    return decorate


def assignments(flag: str, given: Sequence[str] | None) -> dict[str, Any]:
    """Returns the values by key, from the KEY=VALUE texts of a repeated flag."""
    found: dict[str, Any] = {}
    for text in given or ():
        key, equals, value = text.partition("=")
        if not (equals and key.strip()):
            raise ValueError(f"{flag} takes KEY=VALUE, not {text!r}")
        key, parsed = key.strip(), _value(value.strip())
        if key in found and found[key] != parsed:
            raise ValueError(f"{flag} gives {key} two values: {found[key]!r} and {parsed!r}")
        found[key] = parsed
    return found


def _value(text: str) -> Any:
    """Reads a value as TOML does, but with `none` for None, and with text that needs no quotes."""
    words = {"none": None, "true": True, "false": False}
    if text.lower() in words:
        return words[text.lower()]
    if text.startswith(".") and text[1:].isdigit():
        return float(text)
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def require_writable(path: Path | None, *, is_folder: bool) -> None:
    """Refuses, before any work, a place where the output could not be written."""
    if path is None:
        return
    if path.exists() and path.is_dir() != is_folder:
        raise ValueError(f"cannot write to {path}: it is a {'file' if is_folder else 'folder'}")
    start = path.absolute() if is_folder else path.absolute().parent
    try:
        tempfile.TemporaryFile(dir=next(folder for folder in (start, *start.parents) if folder.exists())).close()
    except OSError as error:
        raise ValueError(f"cannot write to {path}: {error.strerror}") from None


def command_line(context: typer.Context) -> str:
    """Returns the command that repeats this run."""
    words = ["strat-env", str(context.info_name)]
    for parameter in context.command.params:
        value, flag = context.params[parameter.name or ""], parameter.opts[0]
        if parameter.name in _NOT_PART_OF_A_RUN or value is None or value is False:
            continue
        for given in value if isinstance(value, list | tuple) else [value]:
            if flag.startswith("--"):
                words.append(flag)
            if given is not True:
                words.append(str(given))
    return shlex.join([*words, "--out", "FOLDER"])


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: Sequence[int] = (0,)) -> None:
    """Prints a table in the terminal. Columns that are empty are left out, and no cell is cut short."""
    kept = [column for column in range(len(header)) if any(row[column] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in kept:
        table.add_column(Text(header[column]), justify="left" if column in text_columns else "right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text("".join(filter(str.isprintable, row[column]))) for column in kept))
    Console(width=10_000).print(table)
