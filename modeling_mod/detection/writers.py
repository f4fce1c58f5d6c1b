"""A job's outcomes as JSON Lines, CSV or Parquet: the user's columns, then ours."""

import csv
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from ..data.column_types import Types, as_cell, to_json
from ..data.outputs import spreadsheet_safe
from .columns import detection_cells, detection_types, free_names
from .jobs import Job, Outcome
from .results import Detection

Writer = Callable[[Job, Iterable[Outcome], TextIO], None]

_FAILED = {"status": "error", "label": None, "flagged": False}
_ROWS_IN_A_GROUP = 2048


def write_json(job: Job, outcomes: Iterable[Outcome], stream: TextIO) -> None:
    ours = ["input", "row", *(field.name for field in fields(Detection)), "error", "extracted_text"]
    names = free_names(ours, job.types)
    for item, result in outcomes:
        own: dict[str, Any] = {"input": item.name} | ({} if item.row is None else {"row": item.row})
        own |= _FAILED | {"error": result} if isinstance(result, str) else result.to_dict()
        if item.is_converted and not isinstance(result, str):
            # The spans' offsets count in it.
            own["extracted_text"] = item.read().text
        print(to_json(item.columns | {names[name]: value for name, value in own.items()}), file=stream)


def _table(job: Job, outcomes: Iterable[Outcome]) -> tuple[Types, Iterator[dict[str, Any]]]:
    ours = {"input": pa.string(), **detection_types(job.detector.labels, job.detector.expert_names)}
    ours["error"] = pa.string()
    names = free_names(ours, job.types)

    def rows() -> Iterator[dict[str, Any]]:
        for item, result in outcomes:
            own = _FAILED | {"error": result} if isinstance(result, str) else detection_cells(result)
            yield item.columns | {names[name]: value for name, value in {"input": item.name, **own}.items()}

    return job.types | {names[name]: kind for name, kind in ours.items()}, rows()


def write_csv(job: Job, outcomes: Iterable[Outcome], stream: TextIO, separator: str = ",") -> None:
    types, rows = _table(job, outcomes)
    # Excel reads UTF-8 only after this mark.
    stream.write("\ufeff")
    writer = csv.writer(stream, delimiter=separator)
    writer.writerow(spreadsheet_safe(as_cell(name).rstrip(" ")) for name in types)
    writer.writerows([spreadsheet_safe(as_cell(row.get(name))) for name in types] for row in rows)


def write_parquet(job: Job, outcomes: Iterable[Outcome], stream: TextIO) -> None:
    types, rows = _table(job, outcomes)
    # Parquet has no struct without fields.
    schema = pa.schema({name: pa.string() if "struct<>" in str(t) else t for name, t in types.items()})
    texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
    with pq.ParquetWriter(stream.buffer, schema) as writer:
        while group := list(itertools.islice(rows, _ROWS_IN_A_GROUP)):
            cells = [{k: as_cell(v) if k in texts and v is not None else v for k, v in row.items()} for row in group]
            writer.write_table(pa.Table.from_pylist(cells, schema))
