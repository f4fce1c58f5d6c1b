"""What every run does around its stages: the processes, the output folder, and resuming."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.tracking import get_available_trackers

from ..data.outputs import hold_folder
from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from ..runtimes.hardware import fastest_float
from .dataset import TrainingData
from .loop import TrainingLoop
from .output_folder import starting_state
from .settings import Settings
from .stages import Stage
from .state import STATE_FILE

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def trained_through(
    stages: list[Stage],
    accelerator: Accelerator,
    model: RobertaMoDForSequenceClassification,
    encoder: TextEncoder,
    data: TrainingData,
    settings: Settings,
    origin: Mapping[str, Any],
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
        TrainingLoop(accelerator, model, encoder, data, settings, stages, state).run()
        accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval().freeze_backbone()
        yield state.progress.history
        if accelerator.is_main_process:
            (folder / STATE_FILE).unlink()


def build_accelerator(settings: Settings) -> Accelerator:
    available = sorted(tracker.value for tracker in get_available_trackers())
    if missing := [name for name in settings.log_with if name not in available]:
        raise InputError(
            f"The tracker {missing[0]!r} is unknown or not installed. Installed: {', '.join(available) or 'none'}."
        )
    precision: str = settings.precision
    if precision == "auto":
        # `accelerate launch` says "no" unless it was told otherwise.
        launched = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
        precision = fastest_float(PartialState().device) if launched == "no" else launched
    return Accelerator(
        mixed_precision="no" if precision == "fp32" else precision,
        # An expert that no row was routed to has no gradient.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
        log_with=settings.log_with or None,
        project_dir=str(Path(settings.output, "logs")) if settings.log_with else None,
    )
