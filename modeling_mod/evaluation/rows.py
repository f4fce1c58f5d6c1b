"""A labelled file, ours or another benchmark's, as one frame of `COLUMNS`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..configuration_roberta_mod import DEFAULT_LABELS
from ..data.labels import HUMAN, MACHINE, fold, standard_name, written_positions
from ..data.tables import check_texts, read_table
from ..errors import InputError

FORMATS = ("table", "raid", "semeval", "mgtbench")
SLICE_COLUMNS = ("domain", "generator", "language", "attack")
COLUMNS = ("id", "text", "label", "group", *SLICE_COLUMNS)

_NOT_GENERATORS = {"id", "index", "prompt", "prompts", "question", "title"}


@dataclass(frozen=True)
class Selection:
    """Which rows of which file. `where` keeps rows by a column's values; `per_class` then keeps each class's first."""

    source: str
    format: str = "table"
    split: str = "test"
    text_column: str = "text"
    label_column: str = "label"
    label_map: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    per_class: int | None = None


def mapped(column: pd.Series, function: Callable[[object], str]) -> pd.Series:
    """The function of each different value, called once for each. A null is None."""
    codes, values = pd.factorize(column)
    return pd.Series(pd.array([*map(function, values), function(None)], dtype="str").take(codes), column.index)


def read_rows(selection: Selection) -> pd.DataFrame:
    """All but `id` and `text` are folded, and "" where unknown. A benchmark's hidden test set has no `label`."""
    frame = _READERS[selection.format](selection)
    frame["text"] = frame["text"].fillna("")
    if "label" in frame:
        frame["label"] = mapped(frame["label"], lambda value: standard_name(value, selection.label_map))
        frame = frame[(frame["label"] != "") | (frame["text"].str.len() > 0) & ~frame["text"].str.isspace()]
        frame = frame.assign(label=_named(frame["label"], selection))
    if "id" not in frame:
        frame["id"] = np.arange(len(frame))
    for name in ("group", *SLICE_COLUMNS):
        frame[name] = mapped(frame[name], fold) if name in frame else ""
    for name, values in selection.where.items():
        if fold(name) not in frame:
            raise InputError(f"{selection.source} has no column {name!r} to choose rows by.")
        frame = frame[mapped(frame[fold(name)], fold).isin(list(map(fold, values)))]
    if selection.per_class and "label" in frame:
        frame = frame.groupby("label").head(selection.per_class)
    if frame.empty:
        raise InputError(f"{selection.source} has no rows{' that --where keeps' if selection.where else ''}.")
    return frame[[name for name in COLUMNS if name in frame]].reset_index(drop=True)


def _named(labels: pd.Series, selection: Selection) -> pd.Series:
    if (labels == "").any():
        row = int((labels == "").argmax()) + 1
        raise InputError(f"Text number {row} of {selection.source} has no label. Give it one, or remove the row.")
    positions = written_positions(len(DEFAULT_LABELS))
    is_binary = {positions.get(label) for label in labels.unique()} <= {0, 1}
    classes = (HUMAN, MACHINE) if is_binary else DEFAULT_LABELS
    return mapped(labels, lambda label: classes[positions[label]] if label in positions else str(label))


def _frame(selection: Selection, text: str, required: Sequence[str], optional: Sequence[str] | None) -> pd.DataFrame:
    if optional is not None:
        optional = [*optional, *map(fold, selection.where)]
    table = read_table(selection.source, [text, *required], optional, selection.split)
    check_texts(table, text)
    return table.to_pandas()


def _table(selection: Selection) -> pd.DataFrame:
    frame = _frame(selection, selection.text_column, [selection.label_column], ["id", "group", *SLICE_COLUMNS])
    return frame.assign(text=frame[selection.text_column], label=frame[selection.label_column])


def _raid(selection: Selection) -> pd.DataFrame:
    frame = _frame(selection, "generation", ["id"], ["model", "domain", "attack", "source_id"])
    frame = frame.assign(text=frame["generation"], group=frame.get("source_id"), generator=frame.get("model"))
    if "model" in frame:
        frame["label"] = mapped(frame["model"], lambda model: fold(model) if fold(model) in (HUMAN, "") else MACHINE)
    return frame


def _semeval(selection: Selection) -> pd.DataFrame:
    frame = _frame(selection, "text", ["id"], ["label", "model", "source"])
    return frame.assign(generator=frame.get("model"), domain=frame.get("source"))


def _mgtbench(selection: Selection) -> pd.DataFrame:
    """An id is the row's number and the column's name."""
    wide = _frame(selection, HUMAN, [], None)
    writers = [name for name in wide if name not in _NOT_GENERATORS and not name.startswith("unnamed")]
    frame = wide.assign(group=wide.index.astype(str)).melt("group", writers, "generator", "text")
    frame = frame.assign(text=frame["text"].astype("str").fillna(""))
    frame = frame[frame["text"].str.strip() != ""]
    return frame.assign(
        id=frame["group"] + "/" + frame["generator"], label=np.where(frame["generator"] == HUMAN, HUMAN, MACHINE)
    )


_READERS = {"table": _table, "raid": _raid, "semeval": _semeval, "mgtbench": _mgtbench}
