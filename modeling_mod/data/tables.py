"""Reading a table of texts from a file or from the Hub."""

import csv
import glob
import io
import itertools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import datasets
import pyarrow as pa

from ..errors import InputError, suggest
from .labels import fold
from .texts import decode

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30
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
        matches = [column for column in table.column_names if fold(column) == fold(name)]
        if len(matches) > 1:
            raise InputError(f"{source} has {len(matches)} columns named {name!r}. Rename all but one.")
        if matches:
            columns[name] = _values(table, matches[0])
        elif name in required:
            raise _missing_column(source, name, table.column_names)
    return pa.table(columns)


def check_texts(table: pa.Table, column: str) -> None:
    kind = table[column].type
    if "string" not in str(kind) or pa.types.is_nested(kind):
        raise InputError(f"The column {column!r} holds no text (its type is {kind}). Name the column of texts.")


def _missing_column(source: str, name: str, present: Sequence[str]) -> InputError:
    return InputError(
        f"{source} has no column {name!r}; it has {', '.join(repr(column[:40]) for column in present[:30]) or 'none'}."
        f"{suggest(name, present)} Rename yours, or name it with --text-column, --label-column or the like."
    )


def _values(table: datasets.Dataset, column: str) -> pa.ChunkedArray | pa.Array:
    values = table.with_format("arrow")[:][column]
    if isinstance(feature := table.features[column], datasets.ClassLabel):
        return pa.array([None if value is None or value < 0 else feature.names[value] for value in values.to_pylist()])
    return values


def _load(source: str, required: Sequence[str], split: str) -> datasets.Dataset:
    path = Path(source)
    file_type = _FILE_TYPES.get(path.suffix.lower())
    if not path.is_file():
        if (file_type or path.is_absolute()) and not path.exists():
            raise InputError(f"There is no file {source}.")
        try:
            return datasets.load_dataset(source, split=split)
        except (OSError, ValueError) as error:
            raise InputError(f"{source} is not a file, and it did not load as a dataset: {error}") from error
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
    content = decode(path.read_bytes(), str(path))
    lines = io.StringIO(content, newline="")
    top = list(itertools.islice(lines, _LINES_ABOVE_HEADER))
    wanted = set(map(fold, required))
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    # The header is the first line that names the most of the required columns, under any separator.
    number, separator, header = max(
        (
            (n, s, next(csv.reader([line], delimiter=s, skipinitialspace=True), []))
            for n, line in enumerate(top)
            for s in _SEPARATORS
        ),
        key=lambda found: (len(wanted.intersection(map(fold, found[2]))), -found[0], len(found[2])),
        default=(0, ",", []),
    )
    if missing := [name for name in required if fold(name) not in map(fold, header)]:
        raise _missing_column(str(path), missing[0], header)
    body = itertools.chain(top[number + 1 :], lines)
    # Strict, or a quote left open would swallow the rows after it.
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], number + 2
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
            if cells != header and any(map(str.strip, cells)):
                rows.append(cells + [""] * (len(header) - len(cells)))
            line = number + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {line} of {path} is malformed: {error}. Put double quotes around a text that holds "
            f"{separator!r} or a quote, and write each quote inside it twice."
        ) from error
    names = [
        name if name.strip() and name not in header[:index] else name + " " * (index + 1)
        for index, name in enumerate(header)
    ]
    return datasets.Dataset.from_dict({name: [row[index] for row in rows] for index, name in enumerate(names)})
