"""Reads CSV, TSV, xlsx and Parquet files as people save them, compressed or not.

The header is the fullest row that has the wanted columns, so a title may stand above it, and its delimiter
is the one that sets those names apart. Wholly empty rows are not rows. Rows are numbered as in a spreadsheet.
"""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine
from pyarrow import parquet

from strat_env import checks, limits
from strat_env.files import archives
from strat_env.files.columns import Columns, caption_columns
from strat_env.files.names import cell_text, position_of
from strat_env.files.text import as_text, require_file

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_PARQUET = (".parquet", ".pq")
_ROWS_ABOVE_HEADER = 50
_NUMBER = re.compile(r"[-+]?[\d.,]+")
# Each delimiter, and the decimal mark that goes with it.
_DELIMITERS = {",": ".", ";": ",", "\t": ".", "|": "."}
# The header, the cells, and the decimal mark that goes with the delimiter.
_Read = tuple[list[str], pd.DataFrame, str | None]
# calamine reads an error cell as an empty one, and so too a formula that was saved without its value. These edits to
# the XML of an xlsx or ods sheet make them text.
_AS_TEXT = (
    (re.compile(rb' t="e"(?=[^<>]*>)'), b' t="str"'),
    (
        re.compile(rb'<c (r="\w+")(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'),
        rb'<c \1 t="str"><v>#UNCALCULATED!</v></c>',
    ),
    (
        re.compile(rb'office:value-type="\w+"(?: office:[\w-]+="[^"]*")? calcext:value-type="error"'),
        b'office:value-type="string"',
    ),
)


def read_table(path: Path, wanted: Sequence[str], *, keep_all: bool = False, **options: Any) -> Columns:
    """Loads the wanted columns or, with `keep_all`, every one. The options are `decimal`, `missing` and `real`."""
    require_file(path, _most_bytes(path.suffix.lower()))
    try:
        suffix, content = _content(path)
    except ValueError:
        raise
    except Exception as error:  # each kind of archive has errors of its own
        raise ValueError(f"{path} cannot be read as a table: {error}") from None
    reader = _spreadsheet if suffix in _SPREADSHEETS else _parquet if suffix in _PARQUET else _delimited
    try:
        header, cells, likely_decimal = reader(path, content, wanted, keep_all)
    except (
        pa.ArrowException,
        python_calamine.CalamineError,
        csv.Error,
        OSError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ValueError(f"{path} cannot be read as a table: {error}") from None
    return Columns(header, cells, str(path), likely_decimal, **options)


def _most_bytes(suffix: str) -> int:
    return limits.SPREADSHEET_BYTES if suffix in _SPREADSHEETS else limits.FILE_BYTES


def _content(path: Path) -> tuple[str, bytes]:
    """Returns the table's ending and bytes. They are counted first, so that a refusal is quick and takes no memory."""
    with archives.unpacked(path) as (name, stream):
        suffix, breaks = name.suffix.lower(), np.zeros(2, dtype=int)
        for block in archives.blocks(path, stream, _most_bytes(suffix)):
            if suffix not in (*_SPREADSHEETS, *_PARQUET):
                breaks += [np.count_nonzero(np.frombuffer(block, np.uint8) == end) for end in b"\n\r"]
            if breaks.max() > limits.ROWS + _ROWS_ABOVE_HEADER:
                raise ValueError(f"{path} has at least {breaks.max():,} rows, past the limit of {limits.ROWS:,}")
        return suffix, stream.read()


def _find_header(
    path: Path, readings: Iterable[tuple[Any, list[list[Any]]]], wanted: Sequence[str]
) -> tuple[Any, int, list[str]]:
    """Among the ways to read a file, each with its first rows, finds the way and the row with the wanted names."""
    candidates = []
    for way, rows in readings:
        for number, row in enumerate(rows):
            titles = [cell_text(cell).strip() for cell in row]
            matched = sum(bool(position_of(name, titles)) for name in wanted)
            filled = sum(map(bool, titles))
            # A title may hold the names too, but fewer cells. A row of data may, but it has numbers.
            is_data = matched == len(wanted) and any(_NUMBER.fullmatch(title) for title in titles)
            rank = matched, filled > 1, 0 if is_data else filled
            candidates.append((rank, way, number, titles))
    if not any(any(titles) for *_, titles in candidates):
        raise ValueError(f"{path} is empty")
    _, way, number, titles = max(candidates, key=lambda candidate: candidate[0])
    for name in wanted:
        if not position_of(name, titles):
            raise ValueError(f"{path}: {checks.unknown('column', name, [title[:60] for title in titles if title])}")
    return way, number, titles


def _kept(header: Sequence[str], wanted: Sequence[str], keep_all: bool) -> list[int]:
    """Returns the positions of the columns to load. The first ones are where a row of totals would say so."""
    if keep_all:
        return list(range(len(header)))
    return sorted({*caption_columns(header), *(at for name in wanted for at in position_of(name, header))})


def _parquet(path: Path, content: bytes, wanted: Sequence[str], keep_all: bool) -> _Read:
    file = parquet.ParquetFile(pa.BufferReader(content))
    rows = checks.count(f"the number of rows in {path}", file.metadata.num_rows, at_least=0, limit=limits.ROWS)
    header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    kept = _kept(header, wanted, keep_all)
    checks.count(f"rows × columns in {path}", rows * len(kept), at_least=0, limit=limits.CELLS)
    table = file.read([header[at] for at in kept])
    cells = pd.DataFrame({at: table[header[at]].to_pandas() for at in kept})
    return header, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), None


def _spreadsheet(path: Path, content: bytes, wanted: Sequence[str], keep_all: bool) -> _Read:
    shows_errors, workbook = _with_errors_as_text(path, content)
    with python_calamine.CalamineWorkbook.from_filelike(workbook) as book:
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        tops = [(sheet, sheet.to_python(skip_empty_area=False, nrows=_ROWS_ABOVE_HEADER)) for sheet in sheets]
        sheet, number, header = _find_header(path, tops, wanted)
        alike = [
            other.name
            for other, top in tops
            if any(all(position_of(name, list(map(str, row))) for name in wanted) for row in top)
        ]
        if len(alike) > 1:
            raise ValueError(f"{path} has these columns on several sheets, {alike}: save the one you mean on its own")
        rows = sheet.to_python(skip_empty_area=False)
    if not shows_errors:
        used = [at for at, title in enumerate(header) if title and (keep_all or position_of(title, wanted))]
        for row in range(number + 1, len(rows)):
            if any(rows[row][at] == "" for at in used):
                raise ValueError(
                    f"{path}, row {row + 1} has an empty cell, which in this format cannot be told from an error such "
                    "as #REF!. Save it as .xlsx or CSV."
                )
    filled = [at for at in range(number + 1, len(rows)) if any(str(cell).strip() for cell in rows[at])]
    cells = {at: pd.Series([rows[row][at] for row in filled], dtype=object) for at in _kept(header, wanted, keep_all)}
    return header, pd.DataFrame(cells).set_axis(np.array(filled, dtype=int) + 1), None


def _with_errors_as_text(path: Path, content: bytes) -> tuple[bool, io.BytesIO]:
    """Returns whether the workbook's errors now show, and the workbook. The binary xls and xlsb cannot be edited."""
    original, edited = io.BytesIO(content), io.BytesIO()
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return False, original
    with zipfile.ZipFile(original) as archive, zipfile.ZipFile(edited, "w") as copy:
        archives.require_within(path, sum(entry.file_size for entry in archive.infolist()), limits.FILE_BYTES)
        for name in dict.fromkeys(archive.namelist()):
            part = archive.read(name)
            for pattern, replacement in _AS_TEXT if name.endswith(".xml") else ():
                part = pattern.sub(replacement, part)
            copy.writestr(name, part)
        shows_errors = "xl/workbook.bin" not in archive.namelist()
    edited.seek(0)
    return shows_errors, edited


def _delimited(path: Path, content: bytes, wanted: Sequence[str], keep_all: bool) -> _Read:
    text = as_text(path, content)
    starts = [0, *(match.end() for match in islice(re.finditer("\n", text), _ROWS_ABOVE_HEADER - 1))]
    tops = {mark: [_row_at(text, start, mark) for start in starts] for mark in _DELIMITERS}
    readings = [(mark, [cells for cells, _ in rows]) for mark, rows in tops.items()]
    delimiter, number, header = _find_header(path, readings, wanted)
    body = text[tops[delimiter][number][1] :].encode()
    del text
    cells = _parse_rows(path, body, delimiter, len(header), _kept(header, wanted, keep_all), number + 2)
    if b'"' in body and len(cells) < body.count(b"\n", 0, len(body) - 1) + 1:
        _refuse_swallowed_rows(path, body, delimiter.encode(), len(header), number + 2)
    return header, cells, _DELIMITERS[delimiter]


def _row_at(text: str, start: int, delimiter: str) -> tuple[list[str], int]:
    """Returns a row's cells, and where it ends. Each line is tried as a start, since a title may leave a quote open."""
    stream = io.StringIO(text[start : start + 100_000])
    return next(csv.reader(stream, delimiter=delimiter, skipinitialspace=True), []), start + stream.tell()


def _refuse_swallowed_rows(path: Path, body: bytes, delimiter: bytes, width: int, first: int) -> None:
    """Two stray quotes make one valid cell of all the rows between them. A note's lines are not shaped like rows."""

    def is_a_row(line: bytes) -> bool:
        cells = next(csv.reader([line.decode()], delimiter=delimiter.decode()), [])
        return len(cells) == width and any(_NUMBER.fullmatch(cell.strip()) for cell in cells)

    for quoted in re.finditer(rb"(?<![^\n" + re.escape(delimiter) + rb']) *"([^"]*(?:""[^"]*)*)"(?=([^\n]*))', body):
        if b"\n" in quoted[1]:
            opening = body[body.rfind(b"\n", 0, quoted.start()) + 1 : quoted.start()]
            lines = (opening + quoted[1] + quoted[2]).split(b"\n")
            if sum(map(is_a_row, lines)) >= max(2, len(lines) / 2):
                row = first + body.count(b"\n", 0, quoted.start())
                raise ValueError(
                    f"{path}: a quote on line {row} makes one cell of the next {len(lines) - 1:,} lines, which are "
                    "shaped like rows. Remove that quote or, if they are one cell, its line breaks."
                )


def _parse_rows(path: Path, body: bytes, delimiter: str, width: int, kept: list[int], first: int) -> pd.DataFrame:
    """Returns every cell as text. One column more than the header's is read, to catch cells that have slipped."""
    try:
        chunks = pd.read_csv(
            io.BytesIO(delimiter.encode() * width + b"\n" + body),
            sep=delimiter,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=max(1000, 2_000_000 // width),
        )
        parts = []
        for chunk in chunks:
            for row in chunk.index[chunk[width].to_numpy() != ""][:1]:
                raise ValueError(
                    f"{path}, row {row + first - 1} has more cells than the header's {width}. "
                    f"Put quotes around any cell that holds a {delimiter!r}."
                )
            blank = chunk[(chunk[kept[0]].to_numpy() == "") & (chunk[kept[-1]].to_numpy() == "")]
            empty = blank.index[(blank.map(str.strip) == "").all(axis=1)]
            parts.append(chunk[kept].drop(empty).astype("string[pyarrow]"))
    except pd.errors.ParserError as error:
        problem = re.sub(
            r"(line|row) (\d+)",
            lambda match: f"row {int(match[2]) + first - (2 if match[1] == 'line' else 1)}",
            str(error),
        )
        raise ValueError(
            f"{path}: {problem.split('C error: ')[-1].strip()}. Check that row's quotes, and put quotes around "
            f"any cell that holds a {delimiter!r}."
        ) from None
    cells = pd.concat(parts)
    return cells.set_axis(cells.index + first - 1)
