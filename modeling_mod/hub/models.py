"""Publishing a checkpoint with all that a stranger needs, and nothing else."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, PreTrainedTokenizerFast

from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.pytorch import model_fingerprint
from ..tokenization_roberta_mod import RobertaMoDTokenizer
from .card import read_results, write_card
from .locations import CALIBRATION_FILE, REPORT_FILE
from .origins import Origin, find_origin
from .upload import Token, check_target, create_repository, upload

# Left from an earlier push, these would be read as the new checkpoint's.
_OUTDATED = (CALIBRATION_FILE, REPORT_FILE, "model*.safetensors*", "regressions.safetensors", "roberta/*")

Save = Callable[[Path], None]


def push_checkpoint(
    save: Save,
    origin: Origin,
    repo_id: str,
    *,
    private: bool | None = None,
    token: Token = None,
    metrics: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    data_credit: str | None = None,
    tags: Sequence[str] | str | None = None,
    **commit: Any,
) -> str:
    """The address of the commit.

    Args:
        save: Writes the checkpoint into an empty folder, so that no other file can come along.
        metrics: Output folders of `roberta-mod evaluate`, whose figures go into the model card.
        data_credit: For the card: where the training data came from.
        commit: `upload_folder`'s, such as `commit_message`, `revision` or `create_pr`.
    """
    check_target(repo_id, token)
    results = read_results([metrics] if isinstance(metrics, str | os.PathLike) else metrics)
    with tempfile.TemporaryDirectory() as name:
        stage_checkpoint(save, origin, folder := Path(name))
        repo_id = create_repository(repo_id, token, private=private)
        write_card(folder, repo_id, origin, results, data_credit, [tags] if isinstance(tags, str) else tags or ())
        return upload(folder, repo_id, token, _OUTDATED, **commit)


def stage_checkpoint(save: Save, origin: Origin, folder: Path) -> None:
    save(folder)
    if origin.is_same and (report := origin.file(REPORT_FILE)):
        shutil.copyfile(report, folder / REPORT_FILE)
    for path in folder.rglob("config.json"):
        config = json.loads(path.read_bytes())
        if os.path.isabs(config.get("base_model") or ""):
            if config["deltas_only"]:
                raise InputError("The base model is a folder here, which nobody else has. Push without deltas_only.")
            path.write_text(json.dumps(config | {"base_model": None}, indent=2) + "\n", encoding="utf-8")


def push_model(
    model: RobertaMoDForSequenceClassification,
    repo_id: str,
    *,
    tokenizer: PreTrainedTokenizerFast | None = None,
    deltas_only: bool = False,
    max_shard_size: int | str = "50GB",
    **options: Any,
) -> str:
    """With the tokenizer of where it was loaded from and, if its weights have not changed since, the calibration."""
    check_target(repo_id, token := options.get("token"))
    origin = find_origin(model.name_or_path, model_fingerprint(model), token)
    tokenizer = tokenizer or _own_tokenizer(model, origin)

    def save(folder: Path) -> None:
        model.save_pretrained(folder, deltas_only=deltas_only, max_shard_size=max_shard_size)
        tokenizer.save_pretrained(folder)
        if origin.is_same and (calibration := origin.file(CALIBRATION_FILE)):
            shutil.copyfile(calibration, folder / CALIBRATION_FILE)

    return push_checkpoint(save, origin, repo_id, **options)


def _own_tokenizer(model: RobertaMoDForSequenceClassification, origin: Origin) -> PreTrainedTokenizerFast:
    config, options = model.config, {"trust_remote_code": False, "token": origin.token}
    if origin.file("tokenizer.json"):
        return AutoTokenizer.from_pretrained(origin.source, **options)
    if config.base_model is None:
        raise InputError("The model was not loaded from a checkpoint with a tokenizer. Pass tokenizer=.")
    base = AutoTokenizer.from_pretrained(config.base_model, revision=config.base_revision, **options)
    return RobertaMoDTokenizer.from_tokenizer(base, config.max_tokens)
