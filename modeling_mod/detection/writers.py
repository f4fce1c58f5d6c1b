"""A job's outcomes as JSON Lines, CSV or Parquet: the user's columns, then ours."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import Any, TextIO

import pyarrow as pa

from ..data.column_types import to_json
from ..data.table_writers import TABLE_WRITERS
from .columns import detection_cells, detection_types, free_names
from .jobs import Job, Outcome
from .results import Detection

Writer = Callable[[Job, Iterable[Outcome], TextIO], None]

_FAILED = {"status": "error", "label": None, "flagged": False}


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


def write_table(suffix: str, job: Job, outcomes: Iterable[Outcome], stream: TextIO) -> None:
    ours = {"input": pa.string(), **detection_types(job.detector.labels, job.detector.expert_names)}
    ours["error"] = pa.string()
    names = free_names(ours, job.types)

    def rows() -> Iterator[dict[str, Any]]:
        for item, result in outcomes:
            own = _FAILED | {"error": result} if isinstance(result, str) else detection_cells(result)
            yield item.columns | {names[name]: value for name, value in {"input": item.name, **own}.items()}

    TABLE_WRITERS[suffix](job.types | {names[name]: kind for name, kind in ours.items()}, rows(), stream)
