"""What every run does around its stages: the processes, the output folder, and resuming."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.tracking import get_available_trackers

from ..data.outputs import hold_folder
from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from ..runtimes.hardware import keep_freed_memory
from .dataset import TrainingData
from .loop import TrainingLoop
from .output_folder import starting_state, unfinished_identity
from .precision import float_precision, frozen_layers_in_best_precision
from .settings import Settings
from .stages import Stage
from .state import STATE_FILE
from .teacher import Teacher

logger = logging.getLogger(__name__)

_BATCHING = ("batch_size", "gradient_accumulation")
_GPU_BATCHES, _FEWEST_STEPS_IN_AN_EPOCH = (32, 64, 128), 300


@contextlib.contextmanager
def trained_through(
    stages: list[Stage],
    accelerator: Accelerator,
    model: RobertaMoDForSequenceClassification,
    encoder: TextEncoder,
    data: TrainingData,
    settings: Settings,
    origin: Mapping[str, Any],
    teacher: Teacher | None = None,
) -> Iterator[list[dict[str, Any]]]:
    """Train `model` in place, and give the validation history. The run stays resumable until the block ends.

    `origin` identifies the weights that the model starts from.
    """
    folder = Path(settings.output)
    identity = settings.identity() | {"data": data.fingerprint, "processes": accelerator.num_processes, **origin}
    with hold_folder(folder) if accelerator.is_main_process else contextlib.nullcontext():
        state = starting_state(folder, identity, settings.overwrite)
        accelerator.wait_for_everyone()
        logger.info(
            "%d rows to train on, %d to validate on, %d human rows set aside for thresholds. Experts: %s.",
            len(data.train),
            len(data.validation),
            len(data.calibration_texts),
            ", ".join(data.expert_names),
        )
        if state.weights:
            stage = min(state.progress.stage + 1, len(stages))
            logger.info("Resuming stage %d of %d at step %d.", stage, len(stages), state.progress.step)
        elif accelerator.is_main_process:
            state.save(folder)
        accelerator.init_trackers("roberta-mod", {name: str(value) for name, value in settings.identity().items()})
        with frozen_layers_in_best_precision(accelerator, model, encoder, settings):
            TrainingLoop(accelerator, model, encoder, data, settings, stages, state, teacher).run()
        accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval().freeze_backbone()
        yield state.progress.history
        if accelerator.is_main_process:
            (folder / STATE_FILE).unlink()


@contextlib.contextmanager
def threads_of_all_processes(accelerator: Accelerator) -> Iterator[None]:
    """The main process sets the thresholds alone, when the others on its machine are done."""
    own = torch.get_num_threads()
    torch.set_num_threads(
        own * int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if accelerator.device.type == "cpu" else own
    )
    try:
        yield
    finally:
        torch.set_num_threads(own)


def with_batches_for(accelerator: Accelerator, settings: Settings, rows: int) -> Settings:
    """A GPU idles on small batches. Unless told otherwise it takes one pass a step, as large as the data allows."""
    if accelerator.device.type != "cuda" or settings.model_fields_set.intersection(_BATCHING):
        return settings
    most = rows / _FEWEST_STEPS_IN_AN_EPOCH / accelerator.num_processes
    size = max([settings.batch_size * settings.gradient_accumulation, *(own for own in _GPU_BATCHES if own <= most)])
    chosen = unfinished_identity(settings) or dict(zip(_BATCHING, (size, 1), strict=True))
    return settings.model_copy(update={name: chosen[name] for name in _BATCHING})


def build_accelerator(settings: Settings) -> Accelerator:
    available = sorted(tracker.value for tracker in get_available_trackers())
    if missing := [name for name in settings.log_with if name not in available]:
        raise InputError(
            f"The tracker {missing[0]!r} is unknown or not installed. Installed: {', '.join(available) or 'none'}."
        )
    keep_freed_memory()
    return Accelerator(
        mixed_precision=float_precision(settings).replace("fp32", "no"),
        # An expert that no row was routed to has no gradient.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        log_with=settings.log_with or None,
        project_dir=str(Path(settings.output, "logs")) if settings.log_with else None,
    )
