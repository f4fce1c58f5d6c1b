"""Finding a checkpoint, and loading the mixture or the hybrid that it holds."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import torch
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast
from transformers.utils import cached_file

from ..configuration_roberta_mod import RobertaMoDConfig
from ..errors import InputError, needs_extra
from ..hybrid import HYBRID_TYPE
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.pytorch import PyTorchScorer
from ..runtimes.scorer import TokenScorer

if TYPE_CHECKING:
    from ..hybrid.model import Hybrid

Model: TypeAlias = "RobertaMoDForSequenceClassification | Hybrid"

DEFAULT_MODEL = str(Path(__file__).resolve().parent.parent / "pretrained")
BUNDLED = "roberta-mod"
OWN_TYPES = (RobertaMoDConfig.model_type, HYBRID_TYPE)


def locate(name_or_path: str | os.PathLike[str] | None) -> str:
    """A folder or a Hub id. None and `BUNDLED` are the bundled model, unless a checkpoint here has that name."""
    source = DEFAULT_MODEL if name_or_path is None else os.fspath(name_or_path)
    if source == BUNDLED and not Path(source, "config.json").exists():
        return DEFAULT_MODEL
    if not os.path.isdir(source) and (os.path.isabs(source) or source.startswith(".") or os.path.exists(source)):
        raise InputError(f"There is no folder {source}. Give a checkpoint's folder or a Hub id.")
    return source


def find_file(source: str, name: str, **hub_options: Any) -> Path | None:
    path = cached_file(source, name, _raise_exceptions_for_missing_entries=False, **hub_options)
    return None if path is None else Path(path)


def is_deltas_only(source: str) -> bool:
    return bool(PreTrainedConfig.get_config_dict(source)[0].get("deltas_only"))


def load_checkpoint(source: str, **hub_options: Any) -> tuple[Model, PreTrainedTokenizerFast]:
    model: Model
    if PreTrainedConfig.get_config_dict(source, **hub_options)[0].get("model_type") == HYBRID_TYPE:
        with needs_extra("hybrid", "A hybrid"):
            from ..hybrid.model import Hybrid
        model = Hybrid.from_pretrained(source, **hub_options)
    else:
        try:
            model = RobertaMoDForSequenceClassification.from_pretrained(source, dtype=torch.float32, **hub_options)
        except ValueError as error:
            raise InputError(str(error)) from error
    if find_file(source, "tokenizer.json", **hub_options) is None:
        raise InputError(f"{source} has no tokenizer. Save it beside the model with tokenizer.save_pretrained.")
    return model, AutoTokenizer.from_pretrained(
        source, config=RobertaMoDConfig(), trust_remote_code=False, **hub_options
    )


def build_scorer(
    model: Model, tokenizer: PreTrainedTokenizerFast, device: str | torch.device | None, precision: str
) -> TokenScorer:
    if isinstance(model, RobertaMoDForSequenceClassification):
        return PyTorchScorer(model, tokenizer, device, precision)
    from ..hybrid.scorer import HybridScorer

    return HybridScorer(model, tokenizer, device, precision)
