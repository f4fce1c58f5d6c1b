"""Reading a table of texts from a file or from the Hub."""

import glob
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import datasets
import pyarrow as pa

from ..errors import InputError
from .headers import find_column, read_delimited, require_column
from .labels import fold
from .texts import decode, read_lines

_FILE_TYPES = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
    ".parquet": "parquet",
}


def read_table(
    source: str, required: Sequence[str], optional: Sequence[str] | None = (), split: str = "train"
) -> pa.Table:
    """The named columns, whatever their letter case, of a CSV, JSON Lines or Parquet file or of a Hub dataset.

    With `optional=None`, all the other columns too, under their folded names.
    """
    table = _load(source, required, split)
    if optional is None:
        optional = [fold(column) for column in table.column_names if fold(column)]
    columns = {}
    for name in (*required, *optional):
        if column := (require_column if name in required else find_column)(source, name, table.column_names):
            columns[name] = _values(table, column)
    return pa.table(columns)


def check_texts(table: pa.Table, column: str) -> None:
    kind = table[column].type
    if "string" not in str(kind) or pa.types.is_nested(kind):
        raise InputError(f"The column {column!r} holds no text (its type is {kind}). Name the column of texts.")


def _values(table: datasets.Dataset, column: str) -> pa.ChunkedArray | pa.Array:
    values = table.with_format("arrow")[:][column]
    if isinstance(feature := table.features[column], datasets.ClassLabel):
        return pa.array([None if value is None or value < 0 else feature.names[value] for value in values.to_pylist()])
    return values


def load_hub_dataset(source: str, split: str) -> datasets.Dataset:
    """`source` is a Hub id, with ":CONFIG" after it where the dataset has several, or a dataset's folder."""
    path = Path(source)
    if (
        path.suffix.lower() in (*_FILE_TYPES, ".xlsx") or path.is_absolute() or source[:1] == "."
    ) and not path.exists():
        raise InputError(f"There is no file {source}.")
    try:
        return datasets.load_dataset(*([source] if path.exists() else source.split(":", 1)), split=split)
    except (OSError, ValueError) as error:
        raise InputError(f"{source} is not a file, and it did not load as a dataset: {error}") from error


def _load(source: str, required: Sequence[str], split: str) -> datasets.Dataset:
    path = Path(source)
    file_type = _FILE_TYPES.get(path.suffix.lower())
    if not path.is_file():
        return load_hub_dataset(source, split)
    if file_type is None:
        raise InputError(f"{source} is not a kind of file that can be read. Save it as .csv, .jsonl or .parquet.")
    if not path.stat().st_size:
        raise InputError(f"{source} is empty.")
    if file_type == "csv":
        return _read_csv(path, required)
    # A cache of its own, so that no copy of the user's text is left behind.
    with tempfile.TemporaryDirectory() as cache:
        try:
            if file_type == "parquet":
                return datasets.Dataset.from_parquet(glob.escape(source), cache_dir=cache, keep_in_memory=True)
            lines = Path(cache, "table.jsonl")
            lines.write_text(_json_lines(decode(path.read_bytes(), source)), encoding="utf-8")
            return datasets.Dataset.from_json(str(lines), cache_dir=cache, keep_in_memory=True)
        except (datasets.exceptions.DatasetGenerationError, pa.ArrowException, ValueError) as error:
            raise InputError(f"{source} could not be read as {file_type}: {error.__cause__ or error}") from error


def _json_lines(content: str) -> str:
    """`datasets` reads a JSON array too, but rounds its numbers to ten places."""
    return "\n".join(map(json.dumps, json.loads(content))) if content.lstrip().startswith("[") else content


def _read_csv(path: Path, required: Sequence[str]) -> datasets.Dataset:
    names, stream = read_delimited(read_lines(path), str(path), required)
    rows = list(stream)
    return datasets.Dataset.from_dict({name: [row[index] for row in rows] for index, name in enumerate(names)})
