"""Texts as callers hand them over, and as files hold them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from charset_normalizer import from_bytes

from ..errors import InputError

MAX_CHARACTERS = 5_000_000
MAX_LINE = 200_000_000

# Those that English text is saved in. UTF-16 and UTF-32 fit only with their byte order mark.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_SAMPLE_BYTES, _SAMPLE_LINES = 256, 100


def decode(content: bytes, name: str) -> str:
    return _checked(content.decode(_encoding(content, name)), name).removeprefix("\ufeff")


def read_lines(path: Path) -> Iterator[str]:
    """With their endings, as `decode` would give them, and without holding the file."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
        # Without zero bytes it is not UTF-16 or UTF-32, and only lines beyond ASCII can tell the rest apart.
        if b"\0" not in sample:
            file.seek(0)
            lines = iter(lambda: file.readline(MAX_LINE), b"")
            sample = b"".join(itertools.islice((line for line in lines if not line.isascii()), _SAMPLE_LINES))
    with path.open(encoding=_encoding(sample, str(path)), newline="") as text:
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE), "")):
                if len(line) == MAX_LINE:
                    raise InputError(f"Line {number + 1} of {path} is past the limit of {MAX_LINE:,} characters.")
                # A stray zero in one row of scraped text must not cost the whole table.
                yield line if number else _checked(line.removeprefix("\ufeff"), str(path))
        except UnicodeDecodeError as error:
            raise _not_text(str(path)) from error


def _encoding(content: bytes, name: str) -> str:
    """The first of `_ENCODINGS` that fits. By plausibility, UTF-8 with emoji or hidden characters would lose."""
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise _not_text(name)
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _checked(text: str, name: str) -> str:
    if "\0" in text:
        raise _not_text(name)
    return text


def _not_text(name: str) -> InputError:
    return InputError(f"{name} is not a text file in a known encoding. Save it as plain text, in UTF-8.")


def parse_yaml(text: str, name: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error


def as_texts(texts: object) -> list[str]:
    """One text or several, all checked before any work is done. A null is an empty text."""
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise TypeError("Give the column of texts, not the whole table.")
    several = texts if isinstance(texts, Iterable) and not isinstance(texts, str | bytes) else [texts]
    return [_as_text(value) for value in several]


def _as_text(value: object) -> str:
    if isinstance(value, str):
        if len(value) > MAX_CHARACTERS:
            raise InputError(f"A text has {len(value):,} characters, and the limit is {MAX_CHARACTERS:,}. Split it.")
        return value
    # None, NaN and pandas' NA.
    if value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType":
        return ""
    raise TypeError(f"A text must be a str, not {type(value).__name__}.")
