"""One Arrow type for each column of rows that come without a schema, or from several files."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

Types = dict[str, pa.DataType]

_CONFLICTS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def infer_types(rows: list[dict[str, Any]]) -> Types:
    types = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        try:
            types[name] = pa.array([row.get(name) for row in rows]).type
        except _CONFLICTS:
            types[name] = pa.string()
    return types


def join_types(parts: Iterable[Mapping[str, pa.DataType]]) -> Types:
    """All the columns, in the order in which they first come. One whose types conflict holds text."""
    joined: Types = {}
    for name, own in (item for part in parts for item in part.items()):
        try:
            both = [pa.schema({"column": kind}) for kind in (joined.get(name, own), own)]
            joined[name] = pa.unify_schemas(both, promote_options="permissive").types[0]
        except _CONFLICTS:
            joined[name] = pa.string()
    return joined


def as_cell(value: object) -> str:
    """A value as a cell of text holds it."""
    if isinstance(value, list | dict | bool):
        return to_json(value)
    # JSON can hold half of a surrogate pair, and UTF-8 cannot.
    return "" if value is None else str(value).encode(errors="backslashreplace").decode()


def to_json(value: object) -> str:
    """Dates and the like become text, and NaN, which JSON lacks, becomes null."""

    def finite(own: object) -> object:
        if isinstance(own, dict):
            return {key: finite(member) for key, member in own.items()}
        if isinstance(own, list | tuple):
            return list(map(finite, own))
        return None if isinstance(own, float) and not math.isfinite(own) else own

    return json.dumps(finite(value), default=str)
