"""The tuned PyTorch path: merged adapters, sorted batches, and the precision that the hardware is fastest in."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedTokenizerFast
from transformers.models.roberta.modeling_roberta import RobertaAttention, RobertaEmbeddings

from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..weights_roberta_mod import fingerprint, merged_state
from .attention import UnpaddedAttention
from .batching import batches_by_length
from .encoding import TextEncoder
from .hardware import best_device, fastest_precision, has_int8, keep_forks_working, keep_freed_memory
from .int8 import SAMPLE, quantize
from .scorer import Scores
from .workers import map_batches

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "int8": torch.float32}
PRECISIONS = ("auto", *_DTYPES)


def model_inputs(
    encoder: TextEncoder, tokens: Sequence[Sequence[int]], device: torch.device
) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in encoder.inputs(tokens).items()}


def read_sample(model: RobertaMoDForSequenceClassification, encoder: TextEncoder) -> None:
    """Pass a typical text through the shared layers and every expert."""
    tokens = encoder.encode([SAMPLE])[0].ids[: encoder.window]
    trunk = model.roberta.read_shared(**model_inputs(encoder, [tokens], model.device))
    for index in range(model.config.num_experts):
        model.roberta.read_expert(index, trunk, slice(None))


class PyTorchScorer:
    """Scores with a copy of the model, which holds no state between calls: threads can share it."""

    def __init__(
        self,
        model: RobertaMoDForSequenceClassification,
        tokenizer: PreTrainedTokenizerFast,
        device: str | torch.device | None = None,
        precision: str = "auto",
    ) -> None:
        if precision not in PRECISIONS:
            raise InputError(f"precision is {precision!r}; use one of {', '.join(PRECISIONS)}.")
        keep_forks_working()
        keep_freed_memory()
        self.device = best_device() if device is None else torch.device(device)
        self.precision = fastest_precision(self.device, model.config.hidden_size) if precision == "auto" else precision
        if self.precision == "int8" and not has_int8(self.device):
            raise InputError(f"int8 runs on x86 processors, and the device is {self.device}. Use the precision auto.")
        self.labels: Sequence[str] = model.config.labels
        self.expert_names: Sequence[str] = model.config.expert_names or []
        self.encoder = TextEncoder(tokenizer, model.config.max_tokens)
        self.fingerprint = model_fingerprint(model)
        self.model = with_merged_adapters(model).to(self.device)
        body = self.model.roberta
        # The gate and the heads magnify small differences, so they stay in fp32.
        stacks = nn.ModuleList([body.shared, *body.experts]).to(_DTYPES[self.precision])
        if self.device.type == "cpu":
            for module in [module for module in stacks.modules() if isinstance(module, RobertaAttention)]:
                module.self = UnpaddedAttention(module.self)
        if self.precision == "int8":
            quantize(stacks, lambda: read_sample(self.model, self.encoder))

    def score_tokens(self, sequences: Sequence[Sequence[int]]) -> Scores:
        probabilities, weights = (np.zeros((len(sequences), len(names))) for names in (self.labels, self.expert_names))
        by_token = self.model.config.has_linear_head
        token_logits = [np.zeros(0, np.float32)] * len(sequences)

        @torch.inference_mode()
        def read(rows: list[int]) -> Any:
            inputs = model_inputs(self.encoder, [sequences[row] for row in rows], self.device)
            return self.model(**inputs, output_token_logits=by_token)

        batches = batches_by_length(sequences, self.device.type)
        outputs = map_batches(read, batches) if self.device.type == "cpu" else map(read, batches)
        for rows, output in zip(batches, outputs, strict=True):
            probabilities[rows] = output.logits.cpu().double().softmax(dim=-1).numpy()
            selected = output.selected_experts.cpu().numpy()
            weights[np.array(rows)[:, None], selected] = output.routing_weights.cpu().numpy()
            if by_token:
                for row, own in zip(rows, output.token_logits.cpu().numpy(), strict=True):
                    token_logits[row] = own[1 : len(sequences[row]) + 1].copy()
        return Scores(probabilities, weights, token_logits=token_logits if by_token else None)


def model_fingerprint(model: RobertaMoDForSequenceClassification) -> str:
    """Quick enough for every load: all of the heads and the gate, then a sample of every tensor, then the routing."""
    samples = {
        name: tensor.flatten()[:: tensor.numel() // 251 + 1] for name, tensor in model.roberta.state_dict().items()
    }
    whole = model.heads.state_dict() | model.roberta.gate.state_dict()
    return f"{fingerprint(whole)} {fingerprint(samples)} {model.config.num_experts_per_text} {model.config.routing}"


def with_merged_adapters(model: RobertaMoDForSequenceClassification) -> RobertaMoDForSequenceClassification:
    """A frozen twin with full experts. It shares the tensors that have no adapter."""
    config = copy.deepcopy(model.config)
    config.expert_kind, config._attn_implementation = "full", "sdpa"
    with torch.device("meta"):
        merged = RobertaMoDForSequenceClassification(config)
    merged.load_state_dict(merged_state(model), assign=True)
    for path, module in merged.named_modules():
        if isinstance(module, RobertaEmbeddings):
            # Its buffers are in no state dict.
            for name, buffer in model.get_submodule(path).named_buffers():
                setattr(module, name, buffer)
    return merged.eval().requires_grad_(False)
