"""A table's rows, one at a time, however large the file."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from .documents import MAX_FILE_BYTES, check_size, check_unpacked_size, parsing
from .headers import LINES_ABOVE_HEADER, distinct_names, read_delimited, require_column
from .labels import fold
from .texts import read_lines

MAX_WORKBOOK_BYTES = 2_000_000_000

# In place of a row that cannot be read, where the others can, stands the reason.
Row = dict[str, Any] | InputError
Rows = Callable[[], Iterator[Row]]


def open_tables(path: Path, column: str) -> dict[str, Rows]:
    """By name: the file's table, or each sheet that has the column. Every call of one reads it from the start."""
    if path.suffix.lower() != ".xlsx":
        return {str(path): partial(_READERS[path.suffix.lower()], path, column)}
    with _workbook(path) as book:
        tops = {sheet.title: list(itertools.islice(_cells(sheet), LINES_ABOVE_HEADER)) for sheet in book.worksheets}
    titles = [title for title, top in tops.items() if any(fold(column) in map(fold, cells) for cells in top)]
    if not titles:
        first = next(itertools.chain(*tops.values()), ())
        require_column(str(path), column, [str(cell) for cell in first if cell is not None])
    return {
        f"{path}#{title}" if len(titles) > 1 else str(path): partial(_sheet, path, title, column) for title in titles
    }


def stored_schema(path: Path) -> pa.Schema | None:
    if path.suffix.lower() != ".parquet":
        return None
    with parsing(path):
        return pq.read_schema(path)


def _delimited(path: Path, column: str) -> Iterator[Row]:
    names, rows = read_delimited(read_lines(path), str(path), [column], keep_spaces=True)
    return (dict(zip(names, cells, strict=True)) for cells in rows)


def _json(path: Path, column: str) -> Iterator[Row]:
    first = next(filter(str.strip, read_lines(path)), "").strip()
    if first.startswith("[") or first == "{":
        check_size(path, path.stat().st_size, MAX_FILE_BYTES, " and is not JSON Lines")
        try:
            content = json.loads("".join(read_lines(path)))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error
        for number, value in enumerate(content if isinstance(content, list) else [content], start=1):
            yield _json_object(value, f"Item {number} of {path}")
        return
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            try:
                yield _json_object(json.loads(line), f"Line {number} of {path}")
            except (ValueError, RecursionError) as error:
                yield InputError(f"Line {number} of {path} is not valid JSON: {error}")


def _json_object(value: object, place: str) -> Row:
    return value if isinstance(value, dict) else InputError(f'{place} is not an object such as {{"text": "..."}}.')


def _parquet(path: Path, column: str) -> Iterator[Row]:
    # With a buffer, a row group is not read whole.
    with parsing(path), pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        for batch in file.iter_batches(256, use_threads=False):
            yield from batch.to_pylist()


@contextlib.contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    with parsing(path):
        check_unpacked_size(path, MAX_WORKBOOK_BYTES)
        with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            yield book


def _cells(sheet: Any) -> Iterator[list[Any]]:
    """The rows that are not blank."""
    from openpyxl.utils.escape import unescape

    # Some programs state a sheet's size wrongly, and openpyxl would stop there.
    sheet.reset_dimensions()
    for cells in sheet.iter_rows(values_only=True):
        if any(map(fold, cells)):
            yield [unescape(cell) if isinstance(cell, str) else cell for cell in cells]


def _sheet(path: Path, title: str, column: str) -> Iterator[Row]:
    with _workbook(path) as book:
        rows = itertools.dropwhile(lambda cells: fold(column) not in map(fold, cells), _cells(book[title]))
        header = next(rows)
        for cells in rows:
            if cells != header:
                pairs = list(itertools.zip_longest(header, cells))
                names = distinct_names(["" if name is None else str(name) for name, _ in pairs])
                yield {name: cell for name, (_, cell) in zip(names, pairs, strict=True)}


_READERS = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".json": _json,
    ".jsonl": _json,
    ".ndjson": _json,
    ".parquet": _parquet,
}
TABLE_SUFFIXES = (*_READERS, ".xlsx")
