"""The error that is the user's to fix."""

import contextlib
import difflib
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
        raise InputError(
            f'{what} needs {error.name}. In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
