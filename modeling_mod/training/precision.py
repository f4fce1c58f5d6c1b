"""The number types that a run computes in."""

import contextlib
import os
from contextlib import AbstractContextManager

import torch
from accelerate import Accelerator
from accelerate.utils import parse_flag_from_env
from torch import nn

from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from ..runtimes.hardware import best_device, fastest_float, fastest_precision, has_int8
from ..runtimes.int8 import frozen_in_int8
from ..runtimes.pytorch import read_sample
from ..weights_roberta_mod import backbone_key
from .settings import Settings


def float_precision(settings: Settings) -> str:
    if settings.precision != "auto":
        return "fp32" if settings.precision == "int8" else settings.precision
    # `accelerate launch` says "no" unless it was told otherwise.
    launched = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    # Asking Accelerate for the device would set it up too early, as one process.
    wants_cpu = parse_flag_from_env("ACCELERATE_USE_CPU")
    return fastest_float(torch.device("cpu") if wants_cpu else best_device()) if launched == "no" else launched


def frozen_layers_in_best_precision(
    accelerator: Accelerator, model: RobertaMoDForSequenceClassification, encoder: TextEncoder, settings: Settings
) -> AbstractContextManager[None]:
    """Enter it before any saved state is loaded, so that a resumed run rounds as the first did."""
    is_lora, precision = model.config.expert_kind == "lora", settings.precision
    if precision == "int8" and not (is_lora and has_int8(accelerator.device)):
        raise InputError("int8 trains LoRA experts on x86 processors. Use the precision auto.")
    is_fastest = fastest_precision(accelerator.device, model.config.hidden_size) == "int8"
    if precision == "int8" or (precision == "auto" and is_lora and is_fastest and accelerator.mixed_precision == "no"):
        modules = model.eval().named_modules()
        frozen = [own for path, own in modules if isinstance(own, nn.Linear) and backbone_key(f"{path}.weight")]
        return frozen_in_int8(frozen, lambda: read_sample(model, encoder))
    return contextlib.nullcontext()
