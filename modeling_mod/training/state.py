"""What a killed run resumes from: one safetensors file, replaced whole."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..weights_roberta_mod import Tensors, without_backbone

STATE_FILE = "training_state.safetensors"
STATE_FORMAT = 1


@dataclass
class Progress:
    """`identity` is all that must be the same for a run to be this run. `stale` counts validations since the best."""

    identity: dict[str, Any]
    stage: int = 0
    step: int = 0
    best_loss: float | None = None
    stale: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    scaler: dict[str, Any] = field(default_factory=dict)


@dataclass
class State:
    progress: Progress
    weights: Tensors = field(default_factory=dict)
    best: Tensors = field(default_factory=dict)
    optimizer: Tensors = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        parts = {"weights": self.weights, "best": self.best, "optimizer": self.optimizer}
        tensors = {f"{part}/{key}": tensor for part, members in parts.items() for key, tensor in members.items()}
        metadata = {"format_version": str(STATE_FORMAT), "progress": json.dumps(asdict(self.progress))}
        partial = folder / f"{STATE_FILE}.partial"
        save_file(tensors, partial, metadata)
        os.replace(partial, folder / STATE_FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / STATE_FILE
        try:
            with safe_open(path, "pt") as file:
                if (version := int(file.metadata()["format_version"])) > STATE_FORMAT:
                    raise InputError(f"{path} has format {version}, from a newer roberta-mod. Upgrade to resume it.")
                state = cls(Progress(**json.loads(file.metadata()["progress"])))
                for name in file.keys():  # noqa: SIM118
                    part, key = name.split("/", 1)
                    getattr(state, part)[key] = file.get_tensor(name).clone()
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}). Start afresh with --overwrite.") from error
        return state


def trained_weights(model: RobertaMoDForSequenceClassification) -> Tensors:
    """A copy of every tensor that training can change."""
    state = model.state_dict()
    if model.config.expert_kind == "lora":
        state = without_backbone(state)
    return {key: tensor.to("cpu", copy=True) for key, tensor in state.items()}


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> Tensors:
    state = optimizer.state_dict()["state"]
    return {f"{index}/{name}": tensor.cpu() for index, slots in state.items() for name, tensor in slots.items()}


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Tensors) -> None:
    state: dict[int, Tensors] = {}
    for key, tensor in tensors.items():
        index, name = key.split("/")
        state.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
