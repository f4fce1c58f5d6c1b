"""Writing without harm: to a file that exists, to another run's folder, or to whoever opens the result."""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from ..errors import InputError

LOCK_FILE = ".lock"
UNFINISHED_SUFFIX = ".partial"

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def is_same_file(first: str | Path, second: str | Path) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_replaceable(existing: Path, inputs: Iterable[str | Path], overwrite: bool) -> None:
    """Only when asked, and never an input."""
    if any(is_same_file(existing, name) for name in inputs):
        raise InputError(f"{existing} is one of the inputs. Give another --output.")
    if not overwrite:
        raise InputError(f"{existing} exists. Give another --output, or --overwrite to replace it.")


@contextlib.contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[TextIO]:
    """A file that takes the place of `path` once it is whole. Until then it is in the folder `drafts`, or beside it."""
    draft = (drafts or path.parent) / f"{path.name}.draft"
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def hold_folder(folder: Path, *, is_temporary: bool = False) -> Iterator[None]:
    """Against other runs. A temporary one is removed if it is empty afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or give another --output.") from error
    try:
        yield
    finally:
        lock.release()
        (folder / LOCK_FILE).unlink(missing_ok=True)
        if is_temporary and not any(folder.iterdir()):
            folder.rmdir()


def unfinished_folder(output: Path) -> Path:
    return output.with_name(output.name + UNFINISHED_SUFFIX)


def spreadsheet_safe(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
