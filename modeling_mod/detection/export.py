"""A detector as a folder for onnxruntime: the graph, the tokenizer, and what is needed to read its outputs."""

import json
import os
import tempfile
from pathlib import Path

from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.export import export_onnx
from .detector import Detector
from .thresholds import BAND_STARTS

EXPORT_FILE = "export.json"
EXPORT_FORMAT = 1
_TOLERANCE = 1e-3


def export_detector(detector: Detector, folder: Path) -> float:
    """The largest change of a probability against PyTorch. Nothing is written unless that is small."""
    model, thresholds = detector.model, detector.thresholds
    if not isinstance(model, RobertaMoDForSequenceClassification):
        raise InputError("A hybrid cannot be exported. Export its folder roberta, or another mixture.")
    description = {
        "format_version": EXPORT_FORMAT,
        "labels": list(detector.labels),
        "expert_names": list(detector.expert_names),
        "false_positive_rate": thresholds and detector.false_positive_rate,
        "limits": thresholds
        and [
            {"from_tokens": start, "log_odds": limits}
            for start, limits in zip((0, *BAND_STARTS[1:]), thresholds.limits.tolist(), strict=True)
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        if not (change := export_onnx(model, detector.tokenizer, Path(drafts))) < _TOLERANCE:
            raise InputError(f"The exported model's probabilities are off by {change:.2g}, so it was not kept.")
        Path(drafts, EXPORT_FILE).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")
        for path in Path(drafts).iterdir():
            os.replace(path, folder / path.name)
    return change
