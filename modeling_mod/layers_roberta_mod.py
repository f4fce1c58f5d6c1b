"""The parts that a mixture is built of. This file travels with a checkpoint: it imports only its siblings."""

import torch
from torch import nn
from transformers.models.roberta.modeling_roberta import RobertaClassificationHead, RobertaEmbeddings, RobertaLayer
from transformers.utils import is_peft_available

from .configuration_roberta_mod import RobertaMoDConfig

if is_peft_available():
    from peft import LoraConfig, inject_adapter_in_model


def mean_over_tokens(hidden: torch.Tensor, attention_mask: torch.Tensor | None) -> torch.Tensor:
    hidden = hidden.to(torch.promote_types(hidden.dtype, torch.float32))
    if attention_mask is None:
        return hidden.mean(dim=1)
    mask = attention_mask.to(hidden.dtype)
    with torch.autocast(hidden.device.type, enabled=False):
        return torch.bmm(mask.unsqueeze(1), hidden).squeeze(1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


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

    def folded(self, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
        """The weight and the bias of the same map on features that are not standardised."""
        weight = self.weight.to(dtype) / self.scale
        return weight, self.bias - (weight * self.center).sum(dim=1)


class FirstTokenHead(RobertaClassificationHead):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward(features.unsqueeze(1).to(self.dense.weight.dtype))


class ActivationLayer(RobertaLayer):
    """RoBERTa's layer, which also gives its feed-forward neurons' activations."""

    def __init__(self, config: RobertaMoDConfig, number: int) -> None:
        super().__init__(config, layer_idx=number)
        if config.head == "activations" and number == config.num_hidden_layers - 1:
            # No head would read it, and it is a third of the layer's work.
            self.output = None

    def forward(self, hidden: torch.Tensor, mask: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.attention(hidden, mask)[0]
        activations = self.intermediate(hidden)
        return hidden if self.output is None else self.output(activations, hidden), activations


class LayerStack(nn.Module):
    """Consecutive layers under their numbers in the backbone: the shared ones, or one expert's.

    Each stack owns its modules and one adapter, so no "current expert" is switched and threads cannot interfere.
    """

    def __init__(self, config: RobertaMoDConfig, numbers: range, with_embeddings: bool) -> None:
        super().__init__()
        self.embeddings: RobertaEmbeddings = RobertaEmbeddings(config) if with_embeddings else None
        self.layer = nn.ModuleDict({str(number): ActivationLayer(config, number) for number in numbers})
        self.gives_activations = config.head == "activations"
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

    def forward(self, hidden: torch.Tensor, mask: torch.Tensor | None) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The last layer's output and, for a head that reads them, each layer's activations."""
        kept = []
        for layer in self.layer.values():
            hidden, activations = layer(hidden, mask)
            kept += [activations] * self.gives_activations
        return hidden, kept
