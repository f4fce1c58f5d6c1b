"""A mixture as one ONNX graph, with a tokenizer that needs only the `tokenizers` library."""

import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import PreTrainedTokenizerFast

from ..layers_roberta_mod import mean_over_tokens
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from .int8 import SAMPLE
from .pytorch import with_merged_adapters

# It must be set before the import, or the official builds report to their maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
import onnxscript  # noqa: F401  torch's exporter needs it, and would say so only after loading the model

GRAPH_FILE, TOKENIZER_FILE = "model.onnx", "tokenizer.json"
_INPUTS = ("input_ids", "attention_mask")


class _Unrouted(nn.Module):
    """A graph cannot pick rows for each expert, so all read every text, and those not selected weigh 0."""

    def __init__(self, model: RobertaMoDForSequenceClassification) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        body = self.model.roberta
        trunk = body.read_shared(input_ids, attention_mask)
        router_logits = body.gate(mean_over_tokens(trunk.hidden, attention_mask))
        weights = torch.zeros_like(router_logits).scatter(1, *body.route(router_logits, None))
        each = [head(body.read_expert(index, trunk, slice(None))[2]) for index, head in enumerate(self.model.heads)]
        logits = (torch.stack(each, dim=1) * weights.unsqueeze(2)).sum(dim=1)
        return logits, logits.softmax(dim=1), weights


def export_onnx(model: RobertaMoDForSequenceClassification, tokenizer: PreTrainedTokenizerFast, folder: Path) -> float:
    """Write the graph and the tokenizer. Returns the largest change of a probability, on other shapes than it saw."""
    merged = with_merged_adapters(model).cpu()
    plain = _plain_tokenizer(tokenizer, model.config.max_tokens)
    plain.save(str(folder / TOKENIZER_FILE))

    def inputs(*texts: str) -> dict[str, torch.Tensor]:
        encodings = plain.encode_batch(list(texts))
        columns = ([own.ids for own in encodings], [own.attention_mask for own in encodings])
        return dict(zip(_INPUTS, map(torch.tensor, columns), strict=True))

    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _Unrouted(merged).eval(),
            kwargs=inputs(SAMPLE[:40], SAMPLE[:20]),
            output_names=["logits", "probabilities", "expert_weights"],
            dynamic_shapes={name: {0: "texts", 1: "tokens"} for name in _INPUTS},
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        # Stack traces, with this machine's paths.
        node.metadata_props.clear()
    program.save(folder / GRAPH_FILE)
    others = inputs(SAMPLE, SAMPLE[100:], SAMPLE[:200])
    session = onnxruntime.InferenceSession(folder / GRAPH_FILE)
    (exported,) = session.run(["probabilities"], {name: tensor.numpy() for name, tensor in others.items()})
    return float(np.abs(exported - merged(**others).logits.softmax(dim=1).numpy()).max())


def _plain_tokenizer(tokenizer: PreTrainedTokenizerFast, max_tokens: int) -> Tokenizer:
    content = json.loads(tokenizer.backend_tokenizer.to_str())
    # A "<pad>" that someone typed is text, and the file has no setting for that.
    content["added_tokens"] = [token for token in content["added_tokens"] if not token["special"]]
    plain = Tokenizer.from_str(json.dumps(content))
    plain.enable_truncation(max_tokens)
    plain.enable_padding(pad_id=tokenizer.pad_token_id, pad_token=tokenizer.pad_token)
    return plain
