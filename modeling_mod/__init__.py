"""RoBERTa-MoD: tells human, machine-generated, machine-paraphrased and machine-translated text apart."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from .configuration_roberta_mod import RobertaMoDConfig
from .detection.detector import Detector
from .detection.results import Detection, Span
from .errors import InputError
from .hub.locations import DEFAULT_MODEL, FAST_MODEL
from .modeling_roberta_mod import RobertaMoDForSequenceClassification, RobertaMoDModel
from .tokenization_roberta_mod import RobertaMoDTokenizer

__all__ = [
    "DEFAULT_MODEL",
    "FAST_MODEL",
    "Detection",
    "Detector",
    "InputError",
    "RobertaMoDConfig",
    "RobertaMoDForSequenceClassification",
    "RobertaMoDModel",
    "RobertaMoDTokenizer",
    "Span",
]

AutoConfig.register(RobertaMoDConfig.model_type, RobertaMoDConfig)
AutoModel.register(RobertaMoDConfig, RobertaMoDModel)
AutoModelForSequenceClassification.register(RobertaMoDConfig, RobertaMoDForSequenceClassification)
AutoTokenizer.register(RobertaMoDConfig, RobertaMoDTokenizer)
