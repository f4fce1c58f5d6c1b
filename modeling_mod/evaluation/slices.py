"""The figures by domain, generator, language, attack and length, and the paper's "avg mAP"."""

from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd

from ..data.labels import HUMAN
from .metrics import Curve, Integers, equal_class_map, mean
from .rows import SLICE_COLUMNS
from .summary import flagged_shares
from .task import Task

MOST_SLICES = 200

_LENGTHS = {
    "under 50 words": 0,
    "50-99 words": 50,
    "100-199 words": 100,
    "200-399 words": 200,
    "400 words or more": 400,
}
_ROWS_FOR_AVERAGE = 30
_TEXTS_AT_ONCE = 50_000

Slices = dict[str, dict[str, Integers]]


def find_slices(rows: pd.DataFrame) -> Slices:
    """The rows of each value of each column that has values, largest first."""
    slices: Slices = {}
    for column in SLICE_COLUMNS:
        found = rows.groupby(column).indices
        values = sorted(set(found) - {"", HUMAN}, key=lambda value: (-len(found[value]), value))
        if values:
            slices[column] = {value: found[value] for value in values}
    texts = (rows["text"].iloc[start : start + _TEXTS_AT_ONCE] for start in range(0, len(rows), _TEXTS_AT_ONCE))
    words = np.fromiter((len(text.split()) for part in texts for text in part.tolist()), np.int64, len(rows))
    bands = np.digitize(words, list(_LENGTHS.values())) - 1
    slices["length"] = {name: np.flatnonzero(bands == band) for band, name in enumerate(_LENGTHS) if band in bands}
    return slices


def measure_slice(task: Task, own: Integers) -> dict[str, Any]:
    """A slice with no human rows, such as a generator's, is set against all of them."""
    rows = own if not task.is_machine[own].all() else np.concatenate([own, np.flatnonzero(~task.is_machine)])
    truth = task.truth[rows]
    binary = Curve.of(task.machine_levels[rows], task.is_machine[rows], np.ones(len(rows)))
    return {
        "rows": len(own),
        "missing_classes": [name for index, name in enumerate(task.classes) if index not in truth],
        "map_equal_classes": equal_class_map(truth, task.levels[:, rows]),
        "binary_auroc": binary.auroc() if binary else None,
        **flagged_shares(task, own, np.ones(len(own))),
    }


def measure_slices(task: Task, slices: Slices, seen: Set[str] | None) -> dict[str, Any]:
    measured = {
        column: {value: measure_slice(task, rows) for value, rows in list(values.items())[:MOST_SLICES]}
        for column, values in slices.items()
    }
    generators = {
        name: result["map_equal_classes"]
        for name, result in measured.get("generator", {}).items()
        if result["rows"] >= _ROWS_FOR_AVERAGE and result["map_equal_classes"] is not None
    }
    return {
        "avg_map": mean(list(generators.values())),
        "avg_map_seen": None if seen is None else mean([v for name, v in generators.items() if name in seen]),
        "avg_map_unseen": None if seen is None else mean([v for name, v in generators.items() if name not in seen]),
        "slices": measured,
    }
