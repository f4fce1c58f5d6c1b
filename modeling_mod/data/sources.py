"""What a command's arguments stand for: documents, tables, folders, standard input, or texts themselves."""

import hashlib
import itertools
import logging
import math
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError
from .column_types import Types, infer_types, join_types
from .documents import CONVERTERS, PLAIN_SUFFIXES, UNREADABLE_SUFFIXES, Document, read_document, read_plain
from .headers import require_column
from .labels import fold
from .outputs import UNFINISHED_SUFFIX, file_digest
from .table_streams import TABLE_SUFFIXES, Row, Rows, open_tables, stored_schema
from .texts import as_texts

logger = logging.getLogger(__name__)

_PREVIEW = 50
_ROWS_AT_ONCE = 256
_KNOWN_SUFFIXES = {*PLAIN_SUFFIXES, *CONVERTERS, *TABLE_SUFFIXES, *UNREADABLE_SUFFIXES}
_LIKE_A_PATH = re.compile(r"[!-~]*[/\\][!-~]*|[\w-]{1,60}|[^\n]{1,100}\.[A-Za-z]{2,8}")


@dataclass(frozen=True)
class Item:
    """One text. `read` may raise `InputError` or `OSError`; `size` guesses its characters without reading it."""

    name: str
    read: Callable[[], Document]
    size: int = 0
    row: int | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    is_converted: bool = False


@dataclass(frozen=True)
class Source:
    """An input. `origin` is its file or its text. One that failed has `error`, and one item that raises it."""

    name: str
    origin: Path | str
    items: Callable[[], Iterable[Item]]
    count: int = 1
    types: Types = field(default_factory=dict)
    error: str | None = None

    def digest(self) -> str:
        try:
            if isinstance(self.origin, str):
                return hashlib.sha256(self.origin.encode(errors="replace")).hexdigest()
            return file_digest(self.origin)
        except OSError:
            return ""


def typed_source(text: str, name: str | None = None) -> Source:
    name = name or (text if len(text) <= _PREVIEW else f"{text[:_PREVIEW]}...")
    return Source(name, text, lambda: [Item(name, lambda: Document(as_texts(text)[0]), len(text))])


def find_sources(argument: str, text_column: str = "text", max_rows: float = math.inf) -> list[Source]:
    """A failure belongs to its own input, so that the others are still read. A table is checked to its end."""
    path = Path(argument)
    try:
        if argument == "-":
            return [typed_source(read_plain(sys.stdin.buffer, "Standard input"), argument)]
        if not os.path.lexists(argument):
            if _LIKE_A_PATH.fullmatch(argument):
                raise InputError(f"There is no file {argument}. If it is the text itself, put --text before it.")
            return [typed_source(argument)]
        if path.is_dir():
            return [source for file in _files(path) for source in find_sources(file, text_column, max_rows)]
        if not path.is_file():
            # A pipe can be read only once.
            with path.open("rb") as pipe:
                return [typed_source(read_plain(pipe, argument), argument)]
        if path.suffix.lower() in TABLE_SUFFIXES:
            tables = open_tables(path, text_column).items()
            return [_table(name, path, rows, text_column, max_rows) for name, rows in tables]
        item = Item(
            argument, partial(read_document, path), path.stat().st_size, is_converted=path.suffix.lower() in CONVERTERS
        )
        return [Source(argument, path, lambda: [item])]
    except (InputError, OSError) as error:
        failed = Item(argument, partial(_fail, message := str(error)))
        return [Source(argument, path if os.path.isfile(argument) else "", lambda: [failed], error=message)]


def _fail(message: str) -> NoReturn:
    raise InputError(message)


def _files(folder: Path) -> list[str]:
    """In order, from subfolders too, without hidden files, Office's lock files and unfinished jobs."""
    files: list[str] = []
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and not name.endswith(UNFINISHED_SUFFIX)
        )
        files += [os.path.join(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    if closed:
        raise closed[0]
    known = [name for name in files if Path(name).suffix.lower() in _KNOWN_SUFFIXES]
    if not known:
        raise InputError(f"The folder {folder} holds no document or table. To read other files as text, name them.")
    if others := sorted(set(files) - set(known)):
        logger.warning("Left out %d files of other kinds, such as %r.", len(others), others[0])
    return known


def _table(name: str, path: Path, rows: Rows, text_column: str, max_rows: float) -> Source:
    stored, count, stream = stored_schema(path), 0, rows()
    types: Types = {} if stored is None else dict(zip(stored.names, stored.types, strict=True))
    used: set[str] = set()
    while batch := list(itertools.islice(stream, _ROWS_AT_ONCE)):
        if (count := count + len(batch)) > max_rows:
            raise InputError(f"{name} is past the limit of {max_rows:,} rows. Split it.")
        good = [row for row in batch if isinstance(row, dict)]
        used.update(key for row in good for key, value in row.items() if key.strip() or fold(value))
        if stored is None:
            types = join_types([types, infer_types(good)])
    if not used:
        raise next((row for row in rows() if isinstance(row, InputError)), InputError(f"{name} has no rows."))
    # Spreadsheets save columns that have neither a name nor a value.
    types = {key: kind for key, kind in types.items() if key in used}
    column = require_column(name, text_column, list(types))

    def item(number: int, row: Row) -> Item:
        if isinstance(row, InputError):
            return Item(name, partial(_fail, str(row)), row=number)
        value = row.get(column)
        read = partial(_cell_text, value, f"Row {number} of {name}")
        own = {key: cell for key, cell in row.items() if key in types}
        return Item(name, read, len(value) if isinstance(value, str) else 0, number, own)

    return Source(name, path, lambda: itertools.starmap(item, enumerate(rows(), start=1)), count, types)


def _cell_text(value: object, place: str) -> Document:
    """A spreadsheet stores what looks like a number or a date as one."""
    if isinstance(value, list | dict | bytes):
        raise InputError(f"{place} holds a {type(value).__name__} where its text should be.")
    try:
        return Document(as_texts("" if value is None else str(value))[0])
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
