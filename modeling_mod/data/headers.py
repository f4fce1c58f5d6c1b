"""Finding a table's header and its columns, as people really write them."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence

from ..errors import InputError, suggest
from .labels import fold
from .texts import MAX_LINE

LINES_ABOVE_HEADER = 30

_SEPARATORS = ",;\t|"
_MARKDOWN_FENCE = "```"


def find_column(source: str, name: str, present: Sequence[str]) -> str | None:
    """The column of that name in any letter case."""
    matches = [column for column in present if fold(column) == fold(name)]
    if len(matches) > 1:
        raise InputError(f"{source} has {len(matches)} columns named {name!r}. Rename all but one.")
    return matches[0] if matches else None


def require_column(source: str, name: str, present: Sequence[str]) -> str:
    if (column := find_column(source, name, present)) is None:
        names = ", ".join(repr(column[:40]) for column in present[:30]) or "none"
        raise InputError(
            f"{source} has no column {name!r}; it has {names}.{suggest(name, present)} "
            "Rename yours, or name it with --text-column, --label-column or the like."
        )
    return column


def distinct_names(header: Sequence[str]) -> list[str]:
    """Blank and repeated names are told apart by spaces after them, which `fold` and `rstrip` take off."""
    return [
        name if name.strip() and name not in header[:index] else name + " " * (index + 1)
        for index, name in enumerate(header)
    ]


def read_delimited(
    lines: Iterable[str], source: str, required: Sequence[str], *, keep_spaces: bool = False
) -> tuple[list[str], Iterator[list[str]]]:
    """The columns' names and the rows of a CSV. `keep_spaces` keeps those at the start of a cell."""
    lines = iter(lines)
    top = list(itertools.islice(lines, LINES_ABOVE_HEADER))
    wanted = set(map(fold, required))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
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
    for name in required:
        require_column(source, name, header)

    def rows() -> Iterator[list[str]]:
        body, again = itertools.tee(itertools.chain(top[number + 1 :], lines))
        # Strict, or a quote left open would swallow the rows after it.
        reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
        done = 0
        try:
            for cells in reader:
                record = list(itertools.islice(again, reader.line_num - done))
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                # In a table of one column, "" is an empty text, and only an empty line is no row.
                if cells not in (header, [_MARKDOWN_FENCE]) and (
                    any(map(str.strip, cells)) or len(cells) == len(header) == 1
                ):
                    spaced = next(csv.reader(record, delimiter=separator)) if keep_spaces else cells
                    if [cell.lstrip(" ") for cell in spaced] == [cell.lstrip(" ") for cell in cells]:
                        cells = spaced
                    yield (cells + [""] * len(header))[: len(header)]
                done = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {number + 2 + done} of {source} is malformed: {error}. Put double quotes around a text that "
                f"holds {separator!r} or a quote, and write each quote inside it twice."
            ) from error

    return distinct_names(header), rows()
