"""Detections as the columns of a table, beside the user's own."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from ..data.column_types import Types
from ..data.labels import fold
from .results import UNCERTAIN, Detection

_PREFIX = "detected_"


def detection_types(labels: Sequence[str], expert_names: Sequence[str]) -> Types:
    number = pa.float64()
    span = {"start": pa.int64(), "end": pa.int64(), "label": pa.string()}
    return {
        "status": pa.string(),
        "label": pa.string(),
        "flagged": pa.bool_(),
        "score": number,
        **{f"p_{label}": number for label in labels},
        **{f"share_{label}": number for label in (*labels, UNCERTAIN)},
        **{f"expert_{name}": number for name in expert_names},
        "spans": pa.list_(pa.struct(span | {"probabilities": pa.struct(dict.fromkeys(labels, number))})),
        "notes": pa.list_(pa.string()),
        "meaning": pa.string(),
    }


def detection_cells(detection: Detection) -> dict[str, Any]:
    """By the names of `detection_types`. An expert not consulted is left out, as are shares without a verdict."""
    cells = asdict(detection)
    if cells["shares"]:
        cells["shares"].setdefault(UNCERTAIN, 0.0)
    for field, prefix in (("probabilities", "p_"), ("shares", "share_"), ("experts", "expert_")):
        cells |= {prefix + name: value for name, value in cells.pop(field).items()}
    return cells


def free_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """For each of our columns, a name that is none of the user's: theirs keep their names."""
    taken, names = set(map(fold, theirs)), {}
    for name in ours:
        names[name] = name
        while fold(names[name]) in taken:
            names[name] = _PREFIX + names[name]
    return names
