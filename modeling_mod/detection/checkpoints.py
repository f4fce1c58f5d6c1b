"""Loading the mixture or the hybrid that a checkpoint holds."""

from typing import TYPE_CHECKING, Any

import torch
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast

from ..configuration_roberta_mod import RobertaMoDConfig
from ..errors import InputError, needs_extra
from ..hub.locations import find_file
from ..hybrid import HYBRID_TYPE
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.pytorch import PyTorchScorer
from ..runtimes.scorer import TokenScorer

if TYPE_CHECKING:
    from ..hybrid.model import Hybrid

type Model = RobertaMoDForSequenceClassification | Hybrid

OWN_TYPES = (RobertaMoDConfig.model_type, HYBRID_TYPE)


def load_checkpoint(source: str, **hub_options: Any) -> tuple[Model, PreTrainedTokenizerFast]:
    model: Model
    if PreTrainedConfig.get_config_dict(source, **hub_options)[0].get("model_type") == HYBRID_TYPE:
        with needs_extra("hybrid", "A hybrid"):
            from ..hybrid.model import Hybrid
        model = Hybrid.from_pretrained(source, **hub_options)
    else:
        try:
            # Scorers build their own layers, so kernels from the Hub would be fetched for nothing.
            options = {"dtype": torch.float32, "use_kernels": False, **hub_options}
            model = RobertaMoDForSequenceClassification.from_pretrained(source, **options)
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
