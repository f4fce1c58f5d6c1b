"""From a model's name to its scorer."""

import os

from transformers import PreTrainedConfig

from ..configuration_roberta_mod import RobertaMoDConfig
from ..detection.detector import DEFAULT_MODEL, Detector
from ..errors import InputError
from ..runtimes.scorer import Scorer
from .hub_classifier import HubClassifier

BUNDLED = "roberta-mod"


def load_scorer(name: str, precision: str = "auto") -> Scorer:
    """`BUNDLED`, or the folder or Hub id of a mixture or of any other sequence classifier."""
    source = DEFAULT_MODEL if name == BUNDLED else name
    if os.path.isabs(source) and not os.path.isdir(source):
        raise InputError(f"There is no folder {source}.")
    config, _ = PreTrainedConfig.get_config_dict(source)
    if config.get("model_type") == RobertaMoDConfig.model_type:
        return Detector.from_pretrained(source, precision=precision)
    if not any(architecture.endswith("SequenceClassification") for architecture in config.get("architectures") or ()):
        raise InputError(f"{name} is not a sequence classifier: it has no trained head to score with.")
    return HubClassifier(source)
