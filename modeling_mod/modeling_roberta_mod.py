"""The mixture of detectors. This file travels with a checkpoint: it imports only its siblings."""

import importlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from safetensors.torch import load_file
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers import initialization as init
from transformers.masking_utils import create_bidirectional_mask
from transformers.models.roberta.modeling_roberta import RobertaEmbeddings
from transformers.utils import SAFE_WEIGHTS_NAME, ModelOutput, cached_file, can_return_tuple

from .building_roberta_mod import config_from_base, config_from_detectors, copy_detector, load_detector
from .configuration_roberta_mod import RobertaMoDConfig
from .layers_roberta_mod import FirstTokenHead, LayerStack, StandardizedLinear, mean_over_tokens
from .weights_roberta_mod import Tensors, backbone_key, backbone_tensors, fingerprint, read_backbone, without_backbone

# What says how to download, and so also holds for the base; then what says which checkpoint is meant.
_DOWNLOAD_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "token")
_CHECKPOINT_OPTIONS = (*_DOWNLOAD_OPTIONS, "revision", "subfolder")


@dataclass
class RobertaMoDModelOutput(ModelOutput):
    """
    Args:
        last_hidden_state: (texts, tokens, hidden). The experts' last layers, summed with `routing_weights`.
        expert_features: (texts, k, features). What each selected expert hands to its head.
        gate_features: (texts, hidden). What the gate reads: the mean of the shared layers' output.
        router_logits: (texts, experts). The gate's output before the softmax.
        selected_experts: (texts, k). The experts that read each text, heaviest first.
        routing_weights: (texts, k). Their gate values, not renormalised.
        token_features: If asked for, the parts whose means make `expert_features`: each (texts, k, tokens, width),
            with 1 for k where the experts share the part.
    """

    last_hidden_state: torch.Tensor | None = None
    expert_features: torch.Tensor | None = None
    gate_features: torch.Tensor | None = None
    router_logits: torch.Tensor | None = None
    selected_experts: torch.Tensor | None = None
    routing_weights: torch.Tensor | None = None
    token_features: tuple[torch.Tensor, ...] | None = None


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


class Trunk(NamedTuple):
    """A batch after the shared layers, with the `means` of their `activations` over each text's tokens."""

    input_ids: torch.Tensor | None
    token_type_ids: torch.Tensor | None
    attention_mask: torch.Tensor | None
    layer_mask: torch.Tensor | None
    hidden: torch.Tensor
    activations: list[torch.Tensor]
    means: list[torch.Tensor]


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
        output_token_features: bool = False,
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
        trunk = self.read_shared(input_ids, attention_mask, token_type_ids, inputs_embeds)
        gate_features = mean_over_tokens(trunk.hidden, attention_mask)
        router_logits = self.gate(gate_features)
        selected, weights = self.route(router_logits, expert_ids)

        mixed = torch.zeros_like(trunk.hidden)
        features = gate_features.new_zeros(*selected.shape, config.head_features)
        by_token: list[torch.Tensor] = []
        for index in range(config.num_experts):
            rows, ranks = torch.where(selected == index)
            if not len(rows):
                continue
            own, activations, pooled = self.read_expert(index, trunk, rows)
            features[rows, ranks] = pooled.to(features.dtype)
            mixed.index_add_(0, rows, (own * weights[rows, ranks, None, None]).to(mixed.dtype))
            if output_token_features:
                parts = activations if config.head == "activations" else [own]
                by_token = by_token or [part.new_empty(*selected.shape, *part.shape[1:]) for part in parts]
                for whole, part in zip(by_token, parts, strict=True):
                    whole[rows, ranks] = part
        token_features = (
            (*(part.unsqueeze(1) for part in trunk.activations), *by_token) if output_token_features else None
        )
        return RobertaMoDModelOutput(mixed, features, gate_features, router_logits, selected, weights, token_features)

    def read_shared(
        self,
        input_ids: torch.Tensor | None,
        attention_mask: torch.Tensor | None,
        token_type_ids: torch.Tensor | None = None,
        inputs_embeds: torch.Tensor | None = None,
    ) -> Trunk:
        hidden = self.shared.embeddings(input_ids, token_type_ids, inputs_embeds=inputs_embeds)
        mask = create_bidirectional_mask(config=self.config, inputs_embeds=hidden, attention_mask=attention_mask)
        hidden, activations = self.shared(hidden, mask)
        means = [mean_over_tokens(part, attention_mask) for part in activations]
        return Trunk(input_ids, token_type_ids, attention_mask, mask, hidden, activations, means)

    def read_expert(
        self, index: int, trunk: Trunk, rows: torch.Tensor | slice
    ) -> tuple[torch.Tensor, list[torch.Tensor], torch.Tensor]:
        """For those rows: the expert's last layer, its own layers' activations, and what it hands to its head."""

        def take(tensor: torch.Tensor | None) -> torch.Tensor | None:
            return None if tensor is None else tensor[rows]

        expert: Any = self.experts[index]
        if self.config.share_embeddings:
            hidden = trunk.hidden[rows]
        else:
            hidden = expert.embeddings(take(trunk.input_ids), take(trunk.token_type_ids))
        hidden, activations = expert(hidden, take(trunk.layer_mask))
        if not self.config.has_linear_head:
            return hidden, activations, hidden[:, 0]
        parts = activations if self.config.head == "activations" else [hidden]
        means = [mean_over_tokens(part, take(trunk.attention_mask)) for part in parts]
        return hidden, activations, torch.cat([*(mean[rows] for mean in trunk.means), *means], dim=1)


class RobertaMoDForSequenceClassification(RobertaMoDPreTrainedModel):
    """`logits = sum over the top-k experts m of softmax(gate(x))[m] * expert_m(x)`."""

    # The loss is a mean over the batch, so Trainer must scale it when it accumulates gradients.
    accepts_loss_kwargs = False

    def __init__(self, config: RobertaMoDConfig) -> None:
        super().__init__(config)
        self.roberta = RobertaMoDModel(config)
        self.heads = nn.ModuleList(
            StandardizedLinear(config.head_features, config.num_labels)
            if config.has_linear_head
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

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Publish the weights with the code, the tokenizer, any calibration that still holds and a model card.

        The options are transformers', and `tokenizer`, `deltas_only`, `metrics` and `data_credit`. Loaded as remote
        code, without the roberta-mod package, the model pushes only itself, as any other does.
        """
        if __package__ != "modeling_mod":
            return super().push_to_hub(repo_id, **options)
        # transformers would demand a plain import of everyone who loads this file.
        return importlib.import_module("modeling_mod.hub.models").push_model(self, repo_id, **options)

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
        if output_token_logits and not self.config.has_linear_head:
            raise ValueError("Only a head that reads the mean of the tokens has token logits.")
        inputs = (input_ids, attention_mask, token_type_ids, inputs_embeds)
        body = self.roberta(*inputs, expert_ids, output_token_logits, return_dict=True)
        logits = body.routing_weights.new_zeros(len(body.routing_weights), self.config.num_labels)
        for index, head in enumerate(self.heads):
            rows, ranks = torch.where(body.selected_experts == index)
            if len(rows):
                own = head(body.expert_features[rows, ranks])
                logits.index_add_(0, rows, own * body.routing_weights[rows, ranks, None])
        loss = None if labels is None else nn.functional.cross_entropy(logits, labels)
        by_token = self._token_logits(body) if output_token_logits else None
        routing = (body.router_logits, body.selected_experts, body.routing_weights)
        return RobertaMoDClassifierOutput(loss, logits, *routing, by_token)

    def _token_logits(self, body: Any) -> torch.Tensor:
        gates, selected, parts = body.routing_weights, body.selected_experts, body.token_features
        heads: Any = self.heads
        weights, biases = map(torch.stack, zip(*(head.folded(gates.dtype) for head in heads), strict=True))
        logits = (biases[selected] * gates[..., None]).sum(dim=1, keepdim=True)
        weights = (weights[selected] * gates[..., None, None]).split([part.shape[-1] for part in parts], dim=-1)
        with torch.autocast(gates.device.type, enabled=False):
            for part, weight in zip(parts, weights, strict=True):
                logits = logits + torch.einsum("bktf,bkcf->btc", part.to(gates.dtype), weight)
        return logits


RobertaMoDModel.register_for_auto_class("AutoModel")
RobertaMoDForSequenceClassification.register_for_auto_class("AutoModelForSequenceClassification")
