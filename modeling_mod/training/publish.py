"""The finished run's files: the checkpoint, its calibration and a report that holds no text and no path."""

import contextlib
import json
import logging
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers import PreTrainedTokenizerFast

from ..detection.calibration import DEFAULT_FALSE_POSITIVE_RATE
from ..detection.detector import Detector
from ..errors import InputError
from ..hub.locations import REPORT_FILE, locate
from ..hub.origins import Origin
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from .dataset import TrainingData
from .hybrid import fit_hybrid
from .settings import Settings

logger = logging.getLogger(__name__)

REPORT_FORMAT = 1

_MAY_BE_PATHS = ("base_model", "detectors", "initial_weights", "roberta_member", "start_from", "teacher")


def write_checkpoint(
    folder: Path,
    model: RobertaMoDForSequenceClassification | None,
    tokenizer: PreTrainedTokenizerFast,
    data: TrainingData,
    settings: Settings,
    history: list[dict[str, Any]],
) -> None:
    whole = fit_hybrid(settings, data, model, tokenizer) if model is None or settings.linear_members else model
    detector = Detector(whole, tokenizer, device=PartialState().device)
    if data.calibration_texts:
        logger.info("Fitting thresholds on %d human texts.", len(data.calibration_texts))
        # Such as when they are all in another language: the trained weights must still be saved.
        with contextlib.suppress(InputError):
            detector.calibrate(data.calibration_texts)
    if detector.thresholds is None:
        logger.warning(
            "%d usable human rows could be set aside, too few for %s false positives. The checkpoint gives "
            "probabilities, and flags nothing at that rate until roberta-mod calibrate has more.",
            detector.calibration.text_count if detector.calibration else 0,
            f"{DEFAULT_FALSE_POSITIVE_RATE:.0%}",
        )
    detector.save_pretrained(folder, deltas_only=settings.deltas_only)
    write_report(folder, detector, data, settings, history)


def write_report(
    folder: Path,
    detector: Detector,
    data: TrainingData,
    settings: Settings,
    history: list[dict[str, Any]],
    more: dict[str, Any] | None = None,
) -> None:
    report = {
        "format_version": REPORT_FORMAT,
        "fingerprint": detector.scorer.fingerprint,
        "data_credit": "\n\n".join(dict.fromkeys(filter(None, [*_inherited_credits(settings), settings.data_credit]))),
        "settings": {name: value for name, value in settings.identity().items() if name not in _MAY_BE_PATHS},
        "rows": {
            "train": len(data.train),
            "validation": len(data.validation),
            "calibration": len(data.calibration_texts),
        },
        "history": history,
        **(more or {}),
    }
    (folder / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


def _inherited_credits(settings: Settings) -> list[str | None]:
    parents = filter(None, (settings.start_from, settings.initial_weights, settings.teacher, settings.roberta_member))
    return [Origin(locate(parent), is_same=False).json(REPORT_FILE).get("data_credit") for parent in parents]


def push_result(settings: Settings, repo_id: str) -> None:
    detector = Detector.from_pretrained(settings.output, device="cpu", precision="fp32")
    try:
        address = detector.push_to_hub(repo_id, private=settings.private or None, deltas_only=settings.deltas_only)
    except InputError as error:
        raise InputError(
            f"{error} The checkpoint is saved. To try again: roberta-mod push {repo_id} --model {settings.output}"
        ) from error
    logger.info("Pushed: %s", address)
