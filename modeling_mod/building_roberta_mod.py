"""Turning pretrained RoBERTas and fine-tuned detectors into a mixture's parts. This file travels with a checkpoint."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoModelForSequenceClassification, PreTrainedConfig, PreTrainedModel
from transformers.utils import CONFIG_NAME, cached_file, logging

from .configuration_roberta_mod import RobertaMoDConfig
from .weights_roberta_mod import backbone_tensors, merged_state

logger = logging.get_logger(__name__)

_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
_SHAPE = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "max_position_embeddings",
    "type_vocab_size",
    "layer_norm_eps",
    "pad_token_id",
)
_INHERITED = (*_SHAPE, "bos_token_id", "eos_token_id", "hidden_dropout_prob", "attention_probs_dropout_prob")


def _new_config(backbone: dict[str, Any], settings: dict[str, Any]) -> RobertaMoDConfig:
    known = {field.name for field in dataclasses.fields(RobertaMoDConfig)} | {"num_labels", "attn_implementation"}
    if unknown := sorted(settings.keys() - known):
        raise ValueError(f"RobertaMoDConfig has no setting {', '.join(unknown)}; see help(RobertaMoDConfig).")
    return RobertaMoDConfig(**{name: backbone[name] for name in _INHERITED if name in backbone} | settings)


def config_from_base(base_model: str | os.PathLike[str], download: dict[str, Any], **settings: Any) -> RobertaMoDConfig:
    revision = settings.pop("base_revision", None)
    base, _ = PreTrainedConfig.get_config_dict(base_model, revision=revision, **download)
    if base.get("model_type") not in _ROBERTA_TYPES:
        raise ValueError(f"{base_model} has the model type {base.get('model_type')}; the base must be a RoBERTa.")
    if os.path.isdir(base_model):
        origin = {"base_model": os.path.abspath(base_model)}
    else:
        # The Hub's cache keeps each file in a folder named after its commit.
        commit = Path(cached_file(base_model, CONFIG_NAME, revision=revision, **download)).parent.name
        origin = {"base_model": str(base_model), "base_revision": commit}
    if settings.get("num_hidden_layers", 0) > base["num_hidden_layers"]:
        raise ValueError(
            f"num_hidden_layers is {settings['num_hidden_layers']}, but {base_model} has only "
            f"{base['num_hidden_layers']} layers. Use that many or fewer."
        )
    return _new_config(base, settings | origin)


def load_detector(detector: Any) -> PreTrainedModel:
    if isinstance(detector, PreTrainedModel):
        return detector
    return AutoModelForSequenceClassification.from_pretrained(detector, use_safetensors=True)


def config_from_detectors(
    configs: list[PreTrainedConfig], names: list[str], labels: Sequence[str] | None, **settings: Any
) -> RobertaMoDConfig:
    if not configs:
        raise ValueError("Give at least one detector.")
    shapes = [{key: getattr(c, key) for key in _SHAPE} | {"head": getattr(c, "head", "roberta")} for c in configs]
    for name, config, shape in zip(names, configs, shapes, strict=True):
        if config.model_type not in _ROBERTA_TYPES and getattr(config, "num_experts", 0) != 1:
            raise ValueError(f"The detector {name} must be a RoBERTa classifier or a mixture of one expert.")
        for key, value in shape.items():
            if value != shapes[0][key]:
                raise ValueError(
                    f"Detectors need one shape, but {key} is {shapes[0][key]} in {names[0]} and {value} in {name}."
                )
    fixed = {
        "expert_names": names,
        "expert_kind": "full",
        "share_embeddings": False,
        "head": shapes[0]["head"],
        "id2label": dict(enumerate(labels)) if labels else configs[0].id2label,
    }
    return _new_config(configs[0].to_dict(), settings | fixed)


def copy_detector(detector: PreTrainedModel, mixture: PreTrainedModel, index: int) -> None:
    """Make the mixture's expert `index` compute what the detector does."""
    backbone = backbone_tensors(merged_state(detector))
    # The gate reads the first detector's embeddings.
    for stack in [mixture.roberta.experts[index], *([mixture.roberta.shared] if index == 0 else [])]:
        stack.load_state_dict({key: backbone[key] for key in stack.state_dict()})

    head = (detector.heads[0] if hasattr(detector, "heads") else detector.classifier).state_dict()
    output_layer = ("out_proj.weight", "out_proj.bias") if mixture.config.head == "roberta" else ("weight", "bias")
    own = {label.casefold(): row for row, label in detector.config.id2label.items()}
    wanted = [label.casefold() for label in mixture.config.labels]
    if own.keys() == set(wanted):
        head |= {key: head[key][[own[label] for label in wanted]] for key in output_layer}
    else:
        logger.warning(
            f"The detector {mixture.config.expert_names[index]} has the labels {list(own)}, not {wanted}, "
            "so it gets a new output layer. Train the mixture before you use it."
        )
        head |= {key: mixture.heads[index].state_dict()[key] for key in output_layer}
    mixture.heads[index].load_state_dict(head)
