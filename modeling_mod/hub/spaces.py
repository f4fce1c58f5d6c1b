"""Publishing the page as a Space. It carries the package, which is on no index."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from .card import write_card
from .models import Save, stage_checkpoint
from .origins import Origin
from .upload import Token, check_target, create_repository, upload

_PACKAGE = Path(__file__).resolve().parent.parent
_TEMPLATE = ("README.md", "app.py", "requirements.txt")
# By kind, so that nothing which happens to lie in the package's folder is published.
_SHIPPED = ("*.py", "py.typed", "*.jinja", "*.css", "*.svg", "*.yaml", "app/examples/*.txt", "hub/space/*")
_BUNDLED = ("*.json", "*.md", "*.safetensors")


def push_space(
    repo_id: str,
    checkpoint: tuple[Save, Origin] | None = None,
    *,
    private: bool | None = None,
    token: Token = None,
    **commit: Any,
) -> str:
    """The address of the commit. Without a checkpoint of its own, the Space shows the bundled model."""
    check_target(repo_id, token)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [path for pattern in _SHIPPED for path in _PACKAGE.rglob(pattern)]
        files += [path for pattern in _BUNDLED for path in (_PACKAGE / "pretrained").rglob(pattern)]
        for path in filter(Path.is_file, files):
            copy = folder / path.relative_to(_PACKAGE.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        for file in _TEMPLATE:
            shutil.copyfile(_PACKAGE / "hub" / "space" / file, folder / file)
        if checkpoint:
            stage_checkpoint(*checkpoint, folder / "model")
            # The page shows its results and limits.
            write_card(folder / "model", "model", checkpoint[1], [], None, ())
        repo_id = create_repository(repo_id, token, private=private, repo_type="space", space_sdk="gradio")
        return upload(folder, repo_id, token, [f"{_PACKAGE.name}/*", "model/*"], repo_type="space", **commit)
