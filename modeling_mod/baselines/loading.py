"""From a model's name to its scorer."""

import re

from transformers import PreTrainedConfig

from ..detection.checkpoints import OWN_TYPES
from ..detection.detector import Detector
from ..errors import InputError
from ..hub.locations import locate
from ..runtimes.scorer import Scorer
from .binoculars import Binoculars
from .hub_classifier import HubClassifier

_BINOCULARS = "binoculars:"


def load_scorer(name: str, precision: str = "auto") -> Scorer:
    """One of our checkpoints, any other sequence classifier, or "binoculars:OBSERVER,PERFORMER[,THRESHOLD]"."""
    if name.startswith(_BINOCULARS):
        if not (parts := re.fullmatch(r"([^,]+),([^,]+)(?:,(\d*\.?\d+))?", name.removeprefix(_BINOCULARS))):
            raise InputError(f"Write {_BINOCULARS}OBSERVER,PERFORMER, with or without ,THRESHOLD after it; not {name}.")
        return Binoculars(locate(parts[1]), locate(parts[2]), float(parts[3]) if parts[3] else None)
    source = locate(name)
    config, _ = PreTrainedConfig.get_config_dict(source)
    if config.get("model_type") in OWN_TYPES:
        return Detector.from_pretrained(source, precision=precision)
    if not any(architecture.endswith("SequenceClassification") for architecture in config.get("architectures") or ()):
        raise InputError(f"{name} is not a sequence classifier: it has no trained head to score with.")
    return HubClassifier(source)
