"""The error that is the user's to fix."""

import contextlib
import difflib
import sys
from collections.abc import Iterable, Iterator


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the remedy, and the command shows nothing else."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A "Did you mean" sentence with a space before it, or nothing."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


@contextlib.contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Around imports that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        # This Python's pip finds the package installed, and fetches only what the extra adds.
        command = f'{sys.executable} -m pip install "roberta-mod[{extra}]"'
        raise InputError(f"{what} needs {error.name}. Run: {command}") from error
