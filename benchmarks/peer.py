"""The OpenAI RoBERTa detector, in a stock pipeline and on the faster runtimes that this processor has."""

import logging
import os
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import pipeline

from modeling_mod.runtimes.batching import batches_by_length
from modeling_mod.runtimes.hardware import fastest_float

from .experiments import OPENAI_D

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
from onnxruntime.quantization import quantize_dynamic

BATCH_SIZES = (1, 8, 32)

Run = Callable[[list[str]], object]


def stock_pipeline(dtype: torch.dtype = torch.float32) -> Any:
    return pipeline("text-classification", model=OPENAI_D, device="cpu", dtype=dtype)


def stock_runs() -> dict[str, Run]:
    stock = stock_pipeline()
    return {f"peer, pipeline, batch {size}": partial(stock, batch_size=size, truncation=True) for size in BATCH_SIZES}


def tuned_runs() -> dict[str, Run]:
    """With texts sorted by length, as a careful user would."""
    stock = stock_pipeline()
    session = _int8_session(
        stock.model, dict(stock.tokenizer(["Some text.", "More"], padding=True, return_tensors="pt"))
    )

    def in_onnx(texts: list[str], is_batched: bool) -> None:
        ids = stock.tokenizer(texts, truncation=True)["input_ids"]
        for rows in batches_by_length(ids, "cpu") if is_batched else ([row] for row in range(len(ids))):
            session.run(None, dict(stock.tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="np")))

    runs: dict[str, Run] = {
        "peer, ONNX Runtime int8, batch 1": partial(in_onnx, is_batched=False),
        "peer, ONNX Runtime int8, batched": partial(in_onnx, is_batched=True),
    }
    if fastest_float(torch.device("cpu")) == "bf16":
        half = stock_pipeline(torch.bfloat16)
        runs["peer, bf16, batch 8"] = lambda texts: half(sorted(texts, key=len), batch_size=8, truncation=True)
    return runs


def _int8_session(model: torch.nn.Module, inputs: dict[str, torch.Tensor]) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        shapes = {name: {0: "texts", 1: "tokens"} for name in inputs}
        program: Any = torch.onnx.export(model, kwargs=inputs, dynamic_shapes=shapes, verbose=False)
        graph = program.model_proto
        # The quantiser infers the shapes anew, and trips over those that are there.
        del graph.graph.value_info[:]
        quantize_dynamic(graph, path := Path(folder, "int8.onnx"), ["MatMul"], per_channel=True, reduce_range=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        return onnxruntime.InferenceSession(path, options)
