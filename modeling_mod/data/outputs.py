"""When an output may take the place of a file that exists."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError


def check_replaceable(existing: Path, inputs: Iterable[str], overwrite: bool) -> None:
    """Only when asked, and never an input."""
    if any(os.path.exists(name) and existing.samefile(name) for name in inputs):
        raise InputError(f"{existing} is one of the inputs. Give another --output.")
    if not overwrite:
        raise InputError(f"{existing} exists. Give another --output, or --overwrite to replace it.")
