"""Sending a folder to the Hub, with errors that say what to do."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled
from huggingface_hub.utils import httpx, validate_repo_id  # type: ignore[attr-defined]

from ..errors import InputError

Token = str | bool | None


def check_target(repo_id: str, token: Token = None) -> None:
    """What can be known without the network, so that no work is done in vain."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(f"{repo_id!r} is no name for a repository; write USER/NAME. {error}") from error
    if not (get_token() if token in (None, True) else token):
        raise InputError("Pushing needs a Hugging Face token that may write. Run hf auth login, or set HF_TOKEN.")


def create_repository(repo_id: str, token: Token, **options: Any) -> str:
    """Its whole name, with the owner's. One that exists is left as it is."""
    with _explained(repo_id):
        return str(HfApi(token=token).create_repo(repo_id, exist_ok=True, **options).repo_id)


def upload(folder: Path, repo_id: str, token: Token, outdated: Sequence[str], **options: Any) -> str:
    """One commit, and its address. Files there that match `outdated` and are not in the folder are removed."""
    with _explained(repo_id):
        api = HfApi(token=token)
        if (branch := options.get("revision")) and not branch.startswith("refs/pr"):
            api.create_branch(repo_id, branch=branch, repo_type=options.get("repo_type"), exist_ok=True)
        return api.upload_folder(repo_id=repo_id, folder_path=folder, delete_patterns=list(outdated), **options)


@contextlib.contextmanager
def _explained(repo_id: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        remedy = {
            401: "The token is not valid: run hf auth login, or set HF_TOKEN.",
            403: "Use a token that may write there, and a name under your own account or organisation.",
        }.get(status, "")
        said = " ".join((error.server_message or error.response.reason_phrase).split()).rstrip(".")
        raise InputError(f"The Hub refused the upload to {repo_id} ({status}: {said}). {remedy}".strip()) from error
    except (httpx.TransportError, OfflineModeIsEnabled) as error:
        raise InputError(
            f"The Hub at {constants.ENDPOINT} could not be reached ({error}). "
            "Check the network, HF_ENDPOINT and HF_HUB_OFFLINE, and push again."
        ) from error
