"""Texts as callers hand them over, and as files hold them."""

from collections.abc import Iterable, Mapping

from charset_normalizer import from_bytes

from ..errors import InputError

MAX_CHARACTERS = 5_000_000


def decode(content: bytes, name: str) -> str:
    match = from_bytes(content).best()
    if match is None:
        raise InputError(f"{name} is not a text file. Save it as plain text, in UTF-8.")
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
    if value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType":
        return ""
    raise TypeError(f"A text must be a str, not {type(value).__name__}.")
