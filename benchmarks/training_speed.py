"""Samples a second of the bundled recipes' warm-ups, and of all of roberta-base in fp32 under `Trainer`, in one run.

python -m benchmarks.training_speed TABLE [--steps 4] [--tokens 128]
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from modeling_mod.configuration_roberta_mod import DEFAULT_LABELS
from modeling_mod.data.tables import read_table
from modeling_mod.layers_roberta_mod import LayerStack
from modeling_mod.training.run import train
from modeling_mod.training.settings import load_settings

BASE, BATCH = "FacebookAI/roberta-base", 16
RECIPES = Path(__file__).parent.parent / "recipes"


class Steps:
    """When each optimiser step ended, and the tokens that it trained on. The first step pays for set-up."""

    def __init__(self) -> None:
        self.ends: list[tuple[float, int]] = []
        self.tokens = 0

    def note(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        if isinstance(optimizer, torch.optim.AdamW):
            self.ends.append((time.perf_counter(), self.tokens))

    def count(self, module: torch.nn.Module, inputs: Any) -> None:
        if isinstance(module, LayerStack) and module.embeddings is not None and torch.is_grad_enabled():
            self.tokens += inputs[0].shape[:2].numel()

    def per_second(self) -> tuple[float, float]:
        """Steps, and tokens."""
        seconds, tokens = np.subtract(self.ends[-1], self.ends[0])
        return (len(self.ends) - 1) / seconds, tokens / seconds


def with_trainer(table: str, steps: int, tokens: int, folder: str) -> float:
    tokenizer, rows = AutoTokenizer.from_pretrained(BASE), read_table(table, ["text", "label"])[: BATCH * steps]
    options = {"truncation": True, "padding": "max_length", "max_length": tokens}
    data = [
        tokenizer(row["text"], **options) | {"label": DEFAULT_LABELS.index(row["label"])} for row in rows.to_pylist()
    ]
    model = AutoModelForSequenceClassification.from_pretrained(BASE, num_labels=len(DEFAULT_LABELS))
    arguments = TrainingArguments(
        folder, per_device_train_batch_size=BATCH, max_steps=steps, use_cpu=True, save_strategy="no", report_to=[]
    )
    with register_optimizer_step_post_hook((clock := Steps()).note):
        Trainer(model, arguments, train_dataset=data).train()
    return clock.per_second()[0] * BATCH


def with_the_recipe(name: str, table: str, steps: int, tokens: int, folder: str) -> float:
    """Its crops vary in length, so this is tokens a second over the length of `Trainer`'s samples."""
    overrides = {
        "data": table,
        "output": folder,
        "warmup.steps": steps,
        "experts.steps": 0,
        "joint.steps": 0,
        "batch_size": BATCH // 2,
        "gradient_accumulation": 2,
    }
    overrides |= {"typical_tokens": tokens, "start_rows": 0, "validation_rows": 8, "validations": 1}
    overrides |= {"calibration_rows": 0, "audit": False, "fit_temperature": False}
    clock = Steps()
    with (
        register_optimizer_step_post_hook(clock.note),
        torch.nn.modules.module.register_module_forward_pre_hook(clock.count),
    ):
        train(load_settings(str(RECIPES / f"{name}.yaml"), overrides))
    return clock.per_second()[1] / tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="the corpus's train or validation file")
    parser.add_argument("--steps", type=int, default=4, help="of Trainer; a recipe takes three times as many")
    parser.add_argument("--tokens", type=int, default=128)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        stock = with_trainer(arguments.table, arguments.steps, arguments.tokens, f"{folder}/stock")
        ours = {
            name: with_the_recipe(name, arguments.table, 3 * arguments.steps, arguments.tokens, f"{folder}/{name}")
            for name in ("bundled", "fast")
        }
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads")
    for name, rate in {"Trainer": stock, **ours}.items():
        print(f"{name}: {rate:.2f} samples a second, {rate / stock:.1f}x")


if __name__ == "__main__":
    main()
