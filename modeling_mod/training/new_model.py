"""The mixture and the tokenizer that a run starts from."""

import torch
from transformers import AutoTokenizer, PreTrainedConfig

from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..tokenization_roberta_mod import RobertaMoDTokenizer
from .settings import Settings

_DEFAULT_DEPTH = 6


def build_model(
    settings: Settings, expert_names: list[str]
) -> tuple[RobertaMoDForSequenceClassification, RobertaMoDTokenizer]:
    torch.manual_seed(settings.seed)
    shape = settings.model.model_dump(exclude_none=True)
    if settings.method == "single":
        shape |= {"num_experts": 1, "num_experts_per_text": 1}
    elif settings.method == "avg":
        shape |= {"routing": "average", "num_experts_per_text": None}
    source, revision = settings.base_model, settings.base_revision
    try:
        if settings.detectors:
            source, revision = next(iter(settings.detectors.values())), None
            model = RobertaMoDForSequenceClassification.from_detectors(settings.detectors, settings.labels, **shape)
        else:
            base, _ = PreTrainedConfig.get_config_dict(source, revision=revision)
            depth = shape.setdefault("num_hidden_layers", min(_DEFAULT_DEPTH, base.get("num_hidden_layers", 1)))
            shape.setdefault("num_shared_layers", depth - 1 if shape.get("share_embeddings", True) else 0)
            model = RobertaMoDForSequenceClassification.from_base(
                source,
                base_revision=revision,
                expert_names=expert_names,
                id2label=dict(enumerate(settings.labels)),
                **shape,
            )
    except ValueError as error:
        raise InputError(str(error)) from error
    if settings.deltas_only and model.config.expert_kind != "lora":
        raise InputError("deltas_only needs LoRA experts, since full ones change every weight. Leave it out.")
    tokenizer = AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=False)
    if not isinstance(tokenizer, RobertaMoDTokenizer):
        tokenizer = RobertaMoDTokenizer.from_tokenizer(tokenizer, model.config.max_tokens)
    return model, tokenizer
