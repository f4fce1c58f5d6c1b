"""The mixture of detectors. This file travels with a checkpoint: it imports only its siblings."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers import initialization as init
from transformers.masking_utils import create_bidirectional_mask
from transformers.models.roberta.modeling_roberta import (
    RobertaClassificationHead,
    RobertaEmbeddings,
    RobertaLayer,
)
from transformers.utils import SAFE_WEIGHTS_NAME, ModelOutput, cached_file, can_return_tuple, is_peft_available

from .building_roberta_mod import config_from_base, config_from_detectors, copy_detector, load_detector
from .configuration_roberta_mod import RobertaMoDConfig
from .weights_roberta_mod import Tensors, backbone_key, backbone_tensors, fingerprint, read_backbone, without_backbone

if is_peft_available():
    from peft import LoraConfig, inject_adapter_in_model

# What says how to download, and so also holds for the base; then what says which checkpoint is meant.
_DOWNLOAD_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "token")
_CHECKPOINT_OPTIONS = (*_DOWNLOAD_OPTIONS, "revision", "subfolder")


@dataclass
class RobertaMoDModelOutput(ModelOutput):
    """
    Args:
        last_hidden_state: (texts, tokens, hidden). The experts' last layers, summed with `routing_weights`.
        expert_features: (texts, k, hidden). What each selected expert hands to its head.
        gate_features: (texts, hidden). What the gate reads: the mean of the shared layers' output.
        router_logits: (texts, experts). The gate's output before the softmax.
        selected_experts: (texts, k). The experts that read each text, heaviest first.
        routing_weights: (texts, k). Their gate values, not renormalised.
        expert_states: (texts, k, tokens, hidden). Each selected expert's last layer, if asked for.
    """

    last_hidden_state: torch.Tensor | None = None
    expert_features: torch.Tensor | None = None
    gate_features: torch.Tensor | None = None
    router_logits: torch.Tensor | None = None
    selected_experts: torch.Tensor | None = None
    routing_weights: torch.Tensor | None = None
    expert_states: torch.Tensor | None = None


@dataclass
class RobertaMoDClassifierOutput(ModelOutput):
    """The cross-entropy where labels were given, the logits, and the routing as in `RobertaMoDModelOutput`.

    `token_logits`, if asked for, is (texts, tokens, classes). Its mean over a text's tokens is the text's logits.
    """

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    router_logits: torch.Tensor | None = None
    selected_experts: torch.Tensor | None = None
    routing_weights: torch.Tensor | None = None
    token_logits: torch.Tensor | None = None


def mean_over_tokens(hidden: torch.Tensor, attention_mask: torch.Tensor | None) -> torch.Tensor:
    hidden = hidden.to(torch.promote_types(hidden.dtype, torch.float32))
    if attention_mask is None:
        return hidden.mean(dim=1)
    mask = attention_mask.unsqueeze(-1).to(hidden.dtype)
    return (hidden * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


class StandardizedLinear(nn.Linear):
    """A linear map of `(features - center) / scale`, never in half precision.

    RoBERTa's mean vectors differ little between texts: unscaled, a head learns slowly and a gate picks one route.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features)
        self.center = nn.Buffer(torch.zeros(in_features))
        self.scale = nn.Buffer(torch.ones(in_features))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        with torch.autocast(features.device.type, enabled=False):
            features = (features - self.center) / self.scale
            return nn.functional.linear(features, self.weight.to(features.dtype), self.bias.to(features.dtype))


class FirstTokenHead(RobertaClassificationHead):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward(features.unsqueeze(1).to(self.dense.weight.dtype))


class LayerStack(nn.Module):
    """Consecutive layers under their numbers in the backbone: the shared ones, or one expert's.

    Each stack owns its modules and one adapter, so no "current expert" is switched and threads cannot interfere.
    """

    def __init__(self, config: RobertaMoDConfig, numbers: range, with_embeddings: bool) -> None:
        super().__init__()
        self.embeddings: RobertaEmbeddings = RobertaEmbeddings(config) if with_embeddings else None
        self.layer = nn.ModuleDict({str(number): RobertaLayer(config, layer_idx=number) for number in numbers})
        adapted = [number for number in numbers if number >= config.lora_first_layer]
        if config.expert_kind == "lora" and adapted:
            if not is_peft_available():
                raise ImportError("LoRA experts need peft: pip install peft")
            adapter = LoraConfig(
                r=config.lora_rank,
                lora_alpha=config.lora_alpha,
                lora_dropout=config.lora_dropout,
                target_modules=rf"layer\.({'|'.join(map(str, adapted))})\..*\.({'|'.join(config.lora_targets)})",
            )
            inject_adapter_in_model(adapter, self)
            # A new adapter must change nothing, and `post_init` would draw these like any linear layer.
            for path, module in self.named_modules():
                if ".lora_B." in path:
                    module.starts_at_zero = True

    def forward(self, hidden: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        for layer in self.layer.values():
            hidden = layer(hidden, mask)
        return hidden


class RobertaMoDPreTrainedModel(PreTrainedModel):
    config_class = RobertaMoDConfig
    base_model_prefix = "roberta"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules = ["LayerStack"]  # noqa: RUF012

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if getattr(module, "starts_at_zero", False):
            init.zeros_(module.weight)
            return
        super()._init_weights(module)
        if isinstance(module, RobertaEmbeddings):
            init.copy_(module.position_ids, torch.arange(module.position_ids.shape[-1]).unsqueeze(0))
            init.zeros_(module.token_type_ids)
        elif isinstance(module, StandardizedLinear):
            init.zeros_(module.center)
            init.ones_(module.scale)

    def freeze_backbone(self) -> None:
        """With LoRA experts, leave only the adapters, the gate and the heads trainable."""
        if self.config.expert_kind == "lora":
            for key, parameter in self.named_parameters():
                parameter.requires_grad_(backbone_key(key) is None)

    def load_backbone(self, backbone: Tensors) -> None:
        """Copy a plain RoBERTa's tensors into the shared layers and into every expert."""
        self.load_state_dict({key: backbone[name] for key in self.state_dict() if (name := backbone_key(key))}, False)

    @classmethod
    def from_base(cls, base_model: str | os.PathLike[str], **settings: Any) -> Self:
        """A new mixture on a pretrained RoBERTa. `settings` are `RobertaMoDConfig`'s, and download options."""
        download = {name: settings.pop(name) for name in _DOWNLOAD_OPTIONS if name in settings}
        config = config_from_base(base_model, download, **settings)
        backbone = read_backbone(config, **download)
        config.base_fingerprint = fingerprint(backbone)
        model = cls(config)
        model.load_backbone(backbone)
        return model.eval()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *model_args: Any, **kwargs: Any) -> Any:
        source = pretrained_model_name_or_path
        if source is not None:
            location = {name: kwargs[name] for name in _CHECKPOINT_OPTIONS if name in kwargs}
            stored, _ = PreTrainedConfig.get_config_dict(source, **location)
            if stored.get("model_type") != RobertaMoDConfig.model_type:
                # Its tensors have other names, so transformers would leave every layer random.
                raise ValueError(
                    f"{source} is not a roberta-mod checkpoint (its model type is {stored.get('model_type')}). "
                    "Build a mixture from a RoBERTa with from_base, or from fine-tuned ones with from_detectors."
                )
            if stored.get("deltas_only"):
                kwargs = cls._with_base_weights(source, location, kwargs)
                source = None
            else:
                kwargs.setdefault("use_safetensors", True)
        loaded = super().from_pretrained(source, *model_args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.name_or_path = model.config.name_or_path = str(pretrained_model_name_or_path or "")
        model.config.deltas_only = False
        model.freeze_backbone()
        return loaded

    @classmethod
    def _with_base_weights(cls, source: Any, location: dict[str, Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """`from_pretrained`'s arguments for a deltas-only checkpoint: its config and the completed state dict."""
        kwargs = {name: value for name, value in kwargs.items() if name not in location}
        config = kwargs.pop("config", None)
        if not isinstance(config, PreTrainedConfig):
            config, kwargs = cls.config_class.from_pretrained(
                config or source, return_unused_kwargs=True, **location, **kwargs
            )
            kwargs.pop("name_or_path", None)
        backbone = read_backbone(config, **{name: location[name] for name in _DOWNLOAD_OPTIONS if name in location})
        # A revision on the Hub cannot change, but a folder can.
        if config.base_revision is None and fingerprint(backbone) != config.base_fingerprint:
            raise ValueError(f"{source} was trained on other weights than {config.base_model} now has. Restore them.")
        with torch.device("meta"):
            keys = RobertaMoDModel(config).named_parameters()
        state = {f"{cls.base_model_prefix}.{key}": backbone[name] for key, _ in keys if (name := backbone_key(key))}
        for key, tensor in load_file(cached_file(source, SAFE_WEIGHTS_NAME, **location)).items():
            has_prefix = key.startswith((f"{cls.base_model_prefix}.", "heads."))
            state[key if has_prefix else f"{cls.base_model_prefix}.{key}"] = tensor
        return {**kwargs, "config": config, "state_dict": state}

    def save_pretrained(self, save_directory: Any, *args: Any, deltas_only: bool = False, **kwargs: Any) -> None:
        """Save a self-contained checkpoint or, with `deltas_only`, what was trained and the name of its base."""
        if deltas_only:
            if self.config.expert_kind != "lora" or self.config.base_model is None:
                raise ValueError("deltas_only needs LoRA experts built with from_base. Save without it.")
            state = kwargs.get("state_dict") or self.state_dict()
            if fingerprint(backbone_tensors(state)) != self.config.base_fingerprint:
                raise ValueError(
                    f"The backbone's weights are no longer those of {self.config.base_model} (they were trained or "
                    "cast), so the deltas alone would load as another model. Save without deltas_only."
                )
            kwargs["state_dict"] = without_backbone(state)
        self.config.deltas_only = deltas_only
        try:
            super().save_pretrained(save_directory, *args, **kwargs)
        finally:
            self.config.deltas_only = False


class RobertaMoDModel(RobertaMoDPreTrainedModel):
    """The shared layers, the gate and the experts, without their heads."""

    _keys_to_ignore_on_load_unexpected = [r"^heads\."]  # noqa: RUF012

    def __init__(self, config: RobertaMoDConfig) -> None:
        config.check_mixture()
        super().__init__(config)
        self.shared = LayerStack(config, range(config.num_shared_layers), with_embeddings=True)
        self.gate = StandardizedLinear(config.hidden_size, config.num_experts)
        own_layers = range(config.num_shared_layers, config.num_hidden_layers)
        self.experts = nn.ModuleList(
            LayerStack(config, own_layers, with_embeddings=not config.share_embeddings)
            for _ in range(config.num_experts)
        )
        if config.expert_kind == "lora":
            frozen = [key for key, _ in self.experts[0].named_parameters() if backbone_key(key)]
            self._tied_weights_keys = {
                f"experts.{index}.{key}": f"experts.0.{key}" for index in range(1, config.num_experts) for key in frozen
            }
        self.post_init()
        self.freeze_backbone()

    def get_input_embeddings(self) -> nn.Module:
        return self.shared.embeddings.word_embeddings

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.shared.embeddings.word_embeddings = value

    def route(self, router_logits: torch.Tensor, expert_ids: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        """The selected experts of each text, and their weights."""
        if expert_ids is not None:
            return expert_ids.unsqueeze(1), router_logits.new_ones(len(expert_ids), 1)
        if self.config.routing == "average":
            everyone = torch.arange(self.config.num_experts, device=router_logits.device).expand_as(router_logits)
            return everyone, torch.full_like(router_logits, 1 / self.config.num_experts)
        weights, selected = router_logits.softmax(dim=-1).topk(self.config.num_experts_per_text, dim=-1)
        return selected, weights

    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        inputs_embeds: torch.Tensor | None = None,
        expert_ids: torch.Tensor | None = None,
        output_expert_states: bool = False,
    ) -> RobertaMoDModelOutput:
        """`expert_ids`, one a text, bypasses the gate: that expert alone reads the text, with weight 1."""
        config = self.config
        tokens = input_ids if inputs_embeds is None else inputs_embeds
        if tokens is None or (inputs_embeds is not None and (input_ids is not None or not config.share_embeddings)):
            raise ValueError("Give input_ids or, where the experts share their embeddings, inputs_embeds instead.")
        if tokens.shape[1] > config.max_tokens:
            raise ValueError(
                f"The input has {tokens.shape[1]} tokens and the model reads {config.max_tokens}. "
                "Tokenize with truncation=True, or use Detector, which reads all of a long text."
            )
        hidden = self.shared.embeddings(input_ids, token_type_ids, inputs_embeds=inputs_embeds)
        mask = create_bidirectional_mask(config=config, inputs_embeds=hidden, attention_mask=attention_mask)
        hidden = self.shared(hidden, mask)
        gate_features = mean_over_tokens(hidden, attention_mask)
        router_logits = self.gate(gate_features)
        selected, weights = self.route(router_logits, expert_ids)

        mixed = torch.zeros_like(hidden)
        features = gate_features.new_zeros(*selected.shape, config.hidden_size)
        states = features.new_empty(*selected.shape, *hidden.shape[1:]) if output_expert_states else None
        expert: Any
        for index, expert in enumerate(self.experts):
            rows, ranks = torch.where(selected == index)
            if not len(rows):
                continue
            own = (
                hidden[rows]
                if config.share_embeddings
                else expert.embeddings(tokens[rows], _take(token_type_ids, rows))
            )
            own = expert(own, _take(mask, rows))
            pooled = mean_over_tokens(own, _take(attention_mask, rows)) if config.head == "mean" else own[:, 0]
            features[rows, ranks] = pooled.to(features.dtype)
            mixed.index_add_(0, rows, (own * weights[rows, ranks, None, None]).to(mixed.dtype))
            if states is not None:
                states[rows, ranks] = own.to(states.dtype)
        return RobertaMoDModelOutput(mixed, features, gate_features, router_logits, selected, weights, states)


def _take(tensor: torch.Tensor | None, rows: torch.Tensor) -> torch.Tensor | None:
    return None if tensor is None else tensor[rows]


class RobertaMoDForSequenceClassification(RobertaMoDPreTrainedModel):
    """`logits = sum over the top-k experts m of softmax(gate(x))[m] * expert_m(x)`."""

    # The loss is a mean over the batch, so Trainer must scale it when it accumulates gradients.
    accepts_loss_kwargs = False

    def __init__(self, config: RobertaMoDConfig) -> None:
        super().__init__(config)
        self.roberta = RobertaMoDModel(config)
        self.heads = nn.ModuleList(
            StandardizedLinear(config.hidden_size, config.num_labels)
            if config.head == "mean"
            else FirstTokenHead(config)
            for _ in range(config.num_experts)
        )
        self.post_init()

    @classmethod
    def from_detectors(cls, detectors: Mapping[str, Any], labels: Sequence[str] | None = None, **settings: Any) -> Self:
        """A mixture of full experts, each giving its detector's logits, under a new gate.

        Args:
            detectors: By the expert's name: a RoBERTa sequence classifier or a one-expert mixture, as a model,
                a folder or a Hub id.
            labels: Defaults to the first detector's. They are matched by name; a detector with others keeps its
                layers and gets a new output layer.
            settings: `RobertaMoDConfig`'s, such as `num_experts_per_text` or `routing`.
        """
        models = [load_detector(detector) for detector in detectors.values()]
        config = config_from_detectors([m.config for m in models], list(detectors), labels, **settings)
        mixture = cls(config)
        for index, detector in enumerate(models):
            copy_detector(detector, mixture, index)
        return mixture.eval()

    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        inputs_embeds: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        expert_ids: torch.Tensor | None = None,
        output_token_logits: bool = False,
    ) -> RobertaMoDClassifierOutput:
        """`expert_ids`, one a text, bypasses the gate: that expert alone reads the text, with weight 1."""
        if output_token_logits and self.config.head != "mean":
            raise ValueError("Only a head that reads the mean of the tokens has token logits.")
        inputs = (input_ids, attention_mask, token_type_ids, inputs_embeds)
        body = self.roberta(*inputs, expert_ids, output_token_logits, return_dict=True)
        logits = self._classify(body.expert_features.unsqueeze(2), body).squeeze(1)
        loss = None if labels is None else nn.functional.cross_entropy(logits, labels)
        by_token = self._classify(body.expert_states, body) if output_token_logits else None
        routing = (body.router_logits, body.selected_experts, body.routing_weights)
        return RobertaMoDClassifierOutput(loss, logits, *routing, by_token)

    def _classify(self, features: torch.Tensor, body: Any) -> torch.Tensor:
        """From (texts, k, places, hidden) to (texts, places, classes)."""
        logits = body.routing_weights.new_zeros(len(features), features.shape[2], self.config.num_labels)
        for index, head in enumerate(self.heads):
            rows, ranks = torch.where(body.selected_experts == index)
            if len(rows):
                logits.index_add_(0, rows, head(features[rows, ranks]) * body.routing_weights[rows, ranks, None, None])
        return logits


RobertaMoDModel.register_for_auto_class("AutoModel")
RobertaMoDForSequenceClassification.register_for_auto_class("AutoModelForSequenceClassification")
