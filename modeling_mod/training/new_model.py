"""The mixture and the tokenizer that a run starts from."""

import torch
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast

from ..detection.checkpoints import load_checkpoint
from ..errors import InputError
from ..hub.locations import locate
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..tokenization_roberta_mod import RobertaMoDTokenizer
from ..weights_roberta_mod import backbone_key
from .settings import Settings

_DEFAULT_DEPTH = 6


def build_model(
    settings: Settings, expert_names: list[str]
) -> tuple[RobertaMoDForSequenceClassification, RobertaMoDTokenizer]:
    torch.manual_seed(settings.seed)
    shape = settings.model.model_dump(exclude_none=True)
    if settings.has_one_expert:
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
    check_deltas(settings, model)
    if settings.initial_weights:
        _copy_weights(settings, model)
    return model, _tokenizer(source, revision, model.config.max_tokens)


def _copy_weights(settings: Settings, model: RobertaMoDForSequenceClassification) -> None:
    source = settings.initial_weights
    other, _ = load_checkpoint(locate(source))
    if isinstance(other, RobertaMoDForSequenceClassification) and other.config.lora_alpha == model.config.lora_alpha:
        whole = settings.initial_experts
        target, origin = (model, other) if whole else (model.roberta.shared, other.roberta.shared)
        own, theirs = target.state_dict(), origin.state_dict()
        given = {key: theirs[key] for key in own if key in theirs and theirs[key].shape == own[key].shape}
        frozen = [key for key in own if model.config.expert_kind == "lora" and backbone_key(key)]
        same_labels = not whole or other.config.labels == model.config.labels
        if same_labels and len(given) == len(own) and all(torch.equal(given[key], own[key]) for key in frozen):
            target.load_state_dict(given)
            return
    raise InputError(
        f"{source} cannot give the first weights: it needs the same base, kind of expert and LoRA settings, and "
        + ("the same layers, head and labels." if settings.initial_experts else "at least as many shared layers.")
    )


def given_member(settings: Settings) -> tuple[RobertaMoDForSequenceClassification | None, PreTrainedTokenizerFast]:
    """For a hybrid that trains no RoBERTa. Without one, the base gives only the tokens that windows are cut by."""
    if settings.roberta_member is None:
        return None, _tokenizer(settings.base_model, settings.base_revision, settings.max_tokens)
    model, tokenizer = load_checkpoint(locate(settings.roberta_member))
    if not isinstance(model, RobertaMoDForSequenceClassification):
        raise InputError(f"{settings.roberta_member} is itself a hybrid. Give its folder roberta, or another mixture.")
    check_deltas(settings, model)
    return model, tokenizer


def check_deltas(settings: Settings, model: RobertaMoDForSequenceClassification) -> None:
    if settings.deltas_only and model.config.expert_kind != "lora":
        raise InputError("deltas_only needs LoRA experts, since full ones change every weight. Leave it out.")


def _tokenizer(source: str, revision: str | None, max_tokens: int) -> RobertaMoDTokenizer:
    tokenizer = AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=False)
    if isinstance(tokenizer, RobertaMoDTokenizer):
        return tokenizer
    return RobertaMoDTokenizer.from_tokenizer(tokenizer, max_tokens)
