"""How a mixture's tensors relate to a plain RoBERTa's. This file travels with a checkpoint."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import torch
from safetensors import safe_open
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from .configuration_roberta_mod import RobertaMoDConfig

Tensors = dict[str, torch.Tensor]

_BACKBONE_KEY = re.compile(r"(?:^|\.)((?:embeddings|layer\.(\d+))\..*(?:weight|bias))$")


def backbone_key(key: str) -> str | None:
    """The name that a tensor has in a mixture and in plain RoBERTa alike; None for adapters, gate and heads."""
    match = _BACKBONE_KEY.search(key)
    return match[1].replace(".base_layer.", ".") if match and ".lora_" not in key else None


def backbone_tensors(state: Mapping[str, torch.Tensor]) -> Tensors:
    return {name: tensor for key, tensor in state.items() if (name := backbone_key(key))}


def without_backbone(state: Mapping[str, torch.Tensor]) -> Tensors:
    return {key: tensor for key, tensor in state.items() if backbone_key(key) is None}


@torch.no_grad()
def merged_state(model: torch.nn.Module) -> Tensors:
    """The state dict with the LoRA adapters added into the weights. The model is untouched."""
    state = {
        key.replace(".base_layer.", "."): value for key, value in model.state_dict().items() if ".lora_" not in key
    }
    layer: Any
    for path, layer in model.named_modules():
        if hasattr(layer, "lora_A") and not layer.merged:
            state[f"{path}.weight"] = state[f"{path}.weight"] + sum(map(layer.get_delta_weight, layer.active_adapters))
    return state


def fingerprint(tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].detach().to("cpu", torch.float32).contiguous().numpy().data)
    return digest.hexdigest()


def read_backbone(config: RobertaMoDConfig, **download: Any) -> Tensors:
    """The embeddings and the kept layers of the base that the config names."""
    try:
        path = cached_file(config.base_model, SAFE_WEIGHTS_NAME, revision=config.base_revision, **download)
    except OSError as error:
        raise OSError(
            f"The weights of the base model {config.base_model} could not be read. A base on the Hub downloads on "
            f"first use; for a machine with no network, copy a self-contained folder from save_pretrained. {error}"
        ) from error
    if path is None:
        raise OSError(f"The base model {config.base_model} has no {SAFE_WEIGHTS_NAME}; save it with save_pretrained.")
    unused = f"layer.{config.num_hidden_layers - 1}.output." if config.head == "activations" else ()
    with safe_open(path, "pt") as file:
        matches = filter(None, map(_BACKBONE_KEY.search, file.keys()))
        return {
            match[1]: file.get_tensor(match.string)
            for match in matches
            if match[2] is None or (int(match[2]) < config.num_hidden_layers and not match[1].startswith(unused))
        }
