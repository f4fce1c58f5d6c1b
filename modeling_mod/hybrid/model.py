"""The hybrid's parts, and its folder: config.json, regressions.safetensors and any RoBERTa member in roberta/."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from transformers.utils import CONFIG_NAME, cached_file

from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from . import HYBRID_TYPE
from .features import Features
from .regression import Regression

HYBRID_FORMAT = 1
STACK = "stack"

_REGRESSIONS_FILE, _ROBERTA_FOLDER = "regressions.safetensors", "roberta"


@dataclass(frozen=True)
class Hybrid:
    """
    Attributes:
        features: Of each linear member.
        regressions: By the kind of features and, unless there is one member, `STACK`: over all members'
            probabilities, RoBERTa's last.
    """

    labels: list[str]
    max_tokens: int
    features: list[Features]
    regressions: dict[str, Regression]
    roberta: RobertaMoDForSequenceClassification | None

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"{name}.{part}": array for name, own in self.regressions.items() for part, array in vars(own).items()}

    def save_pretrained(self, folder: str | os.PathLike[str], *, deltas_only: bool = False) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        if self.roberta is not None:
            self.roberta.save_pretrained(Path(folder, _ROBERTA_FOLDER), deltas_only=deltas_only)
        save_file(self.arrays(), Path(folder, _REGRESSIONS_FILE))
        config = {
            "model_type": HYBRID_TYPE,
            "format_version": HYBRID_FORMAT,
            "labels": self.labels,
            "max_tokens": self.max_tokens,
            "has_roberta": self.roberta is not None,
            "features": list(map(asdict, self.features)),
        }
        Path(folder, CONFIG_NAME).write_text(json.dumps(config) + "\n", encoding="utf-8")

    @classmethod
    def from_pretrained(cls, source: str, **hub_options: Any) -> Self:
        config = json.loads(Path(cached_file(source, CONFIG_NAME, **hub_options)).read_bytes())
        if config["format_version"] > HYBRID_FORMAT:
            raise InputError(f"{source} has format {config['format_version']}, from a newer roberta-mod. Upgrade it.")
        arrays = load_file(cached_file(source, _REGRESSIONS_FILE, **hub_options))
        names = {key.partition(".")[0] for key in arrays}
        roberta = None
        if config["has_roberta"]:
            subfolder = os.path.join(hub_options.pop("subfolder", ""), _ROBERTA_FOLDER)
            roberta = RobertaMoDForSequenceClassification.from_pretrained(
                source, subfolder=subfolder, dtype=torch.float32, **hub_options
            )
        return cls(
            config["labels"],
            config["max_tokens"],
            [Features(**own) for own in config["features"]],
            {name: Regression(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in names},
            roberta,
        )
