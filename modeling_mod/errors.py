"""The error that is the user's to fix."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the remedy, and the command shows nothing else."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A "Did you mean" sentence with a space before it, or nothing."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
