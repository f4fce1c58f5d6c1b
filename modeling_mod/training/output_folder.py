"""Who may write to the output folder: a new run, the same run resumed, or one told to overwrite."""

from pathlib import Path
from typing import Any

from ..data.outputs import LOCK_FILE
from ..errors import InputError
from .settings import Settings
from .state import STATE_FILE, Progress, State


def check_folder(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --output a folder.")
    if overwrite or not folder.exists() or (folder / STATE_FILE).exists():
        return
    if any(path.name != LOCK_FILE and not path.name.startswith((STATE_FILE, ".tmp")) for path in folder.iterdir()):
        raise InputError(
            f"{folder} is not empty. Give another --output, or --overwrite to replace the checkpoint in it."
        )


def unfinished_identity(settings: Settings) -> dict[str, Any]:
    """That of the run in the output folder, if there is one and it may not be discarded."""
    folder = Path(settings.output)
    return State.load(folder).progress.identity if (folder / STATE_FILE).exists() and not settings.overwrite else {}


def starting_state(folder: Path, identity: dict[str, Any], overwrite: bool) -> State:
    """The same run resumes even under `overwrite`: starting afresh would only reach the same weights later."""
    try:
        if (folder / STATE_FILE).exists():
            state = State.load(folder)
            _check_same_run(folder, state.progress.identity, identity)
            return state
    except InputError:
        if not overwrite:
            raise
    return State(Progress(identity))


def _check_same_run(folder: Path, stored: dict[str, Any], identity: dict[str, Any]) -> None:
    if changed := [name for name in stored if stored[name] != identity.get(name)]:
        differences = "; ".join(
            "the data differs" if name == "data" else f"{name} was {stored[name]} and is now {identity.get(name)}"
            for name in changed
        )
        raise InputError(
            f"{folder} holds another unfinished run: {differences}. Resume it with its own settings, "
            "give another --output, or discard it with --overwrite."
        )
