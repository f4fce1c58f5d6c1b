"""Texts as callers hand them over, and as files hold them."""

import math
from collections.abc import Iterable, Mapping

from charset_normalizer import from_bytes

from ..errors import InputError

MAX_CHARACTERS = 5_000_000

# Those that English text is saved in. UTF-16 and UTF-32 fit only with their byte order mark.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]


def decode(content: bytes, name: str) -> str:
    """The first of `_ENCODINGS` that fits. By plausibility, UTF-8 with emoji or hidden characters would lose."""
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not a text file in a known encoding. Save it as plain text, in UTF-8.")
    return str(match).removeprefix("\ufeff")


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
