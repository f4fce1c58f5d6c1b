"""Rows into a file of a table, as they come."""

import csv
import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from .column_types import Types, as_cell, to_json
from .outputs import spreadsheet_safe

Rows = Iterable[Mapping[str, Any]]

_ROWS_IN_A_GROUP = 2048


def _json_lines(types: Types, rows: Rows, stream: TextIO) -> None:
    stream.writelines(to_json(row) + "\n" for row in rows)


def _delimited(types: Types, rows: Rows, stream: TextIO, separator: str = ",") -> None:
    # Excel reads UTF-8 only after this mark.
    stream.write("\ufeff")
    writer = csv.writer(stream, delimiter=separator)
    writer.writerow(spreadsheet_safe(as_cell(name).rstrip(" ")) for name in types)
    writer.writerows([spreadsheet_safe(as_cell(row.get(name))) for name in types] for row in rows)


def _parquet(types: Types, rows: Rows, stream: TextIO) -> None:
    # Parquet has no struct without fields.
    schema = pa.schema({name: pa.string() if "struct<>" in str(kind) else kind for name, kind in types.items()})
    texts, rows = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}, iter(rows)
    with pq.ParquetWriter(stream.buffer, schema) as writer:
        while group := list(itertools.islice(rows, _ROWS_IN_A_GROUP)):
            cells = [{k: as_cell(v) if k in texts and v is not None else v for k, v in row.items()} for row in group]
            writer.write_table(pa.Table.from_pylist(cells, schema))


TABLE_WRITERS: dict[str, Callable[[Types, Rows, TextIO], None]] = {
    ".csv": _delimited,
    ".tsv": partial(_delimited, separator="\t"),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}
