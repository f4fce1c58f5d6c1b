"""What an argument of `detect` stands for: a text file, standard input, or the text itself."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..data.texts import MAX_CHARACTERS, as_texts, decode
from ..errors import InputError

_MAX_BYTES = 4 * MAX_CHARACTERS
_PREVIEW = 50
# Read as plain text, these would get a verdict on their markup.
_NOT_PLAIN_TEXT = {
    ".csv",
    ".doc",
    ".docx",
    ".htm",
    ".html",
    ".json",
    ".jsonl",
    ".odt",
    ".parquet",
    ".pdf",
    ".rtf",
    ".tsv",
    ".xlsx",
}
_LIKE_A_PATH = re.compile(r"[!-~]*[/\\][!-~]*|[\w-]{1,60}|[^\n]{1,100}\.[A-Za-z]{2,8}")


@dataclass(frozen=True)
class Input:
    name: str
    text: str = ""
    error: str | None = None


def typed_input(text: str) -> Input:
    return Input(text if len(text) <= _PREVIEW else f"{text[:_PREVIEW]}...", text)


def read_input(argument: str) -> Input:
    """A failure belongs to its own input, so that the others are still read."""
    try:
        if argument == "-":
            return Input(argument, _read(sys.stdin.buffer, "Standard input"))
        if not os.path.exists(argument):
            if _LIKE_A_PATH.fullmatch(argument):
                raise InputError(f"There is no file {argument}. If it is the text itself, put --text before it.")
            return typed_input(argument)
        path = Path(argument)
        if path.is_dir():
            raise InputError(f"{argument} is a folder. Name its text files, as in {path / '*.txt'}.")
        if path.suffix.lower() in _NOT_PLAIN_TEXT:
            raise InputError(f"{argument} is not a plain text file. Save its text as .txt or .md.")
        with path.open("rb") as file:
            return Input(argument, _read(file, argument))
    except (InputError, OSError) as error:
        return Input(argument, error=str(error))


def _read(file: BinaryIO, name: str) -> str:
    content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"{name} is past the limit of {MAX_CHARACTERS:,} characters. Split it.")
    return as_texts(decode(content, name))[0]
