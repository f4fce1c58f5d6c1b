"""One training run, from the settings to a calibrated checkpoint."""

import contextlib
import logging
import os
from pathlib import Path

from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.tracking import get_available_trackers

from ..data.outputs import hold_folder
from ..errors import InputError
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from ..runtimes.hardware import fastest_float
from .dataset import prepare_data
from .loop import TrainingLoop
from .new_model import build_model, given_member
from .output_folder import check_folder, starting_state
from .publish import write_checkpoint
from .settings import Settings
from .stages import plan_stages
from .state import STATE_FILE
from .temperature import fit_temperature

logger = logging.getLogger(__name__)


def train(settings: Settings) -> RobertaMoDForSequenceClassification | None:
    """Train, or resume, and write the checkpoint to `settings.output`. Every process returns the mixture trained."""
    folder = Path(settings.output)
    check_folder(folder, settings.overwrite)
    accelerator = _build_accelerator(settings)
    data = prepare_data(settings)
    if not settings.trains_roberta:
        if accelerator.is_main_process:
            member = given_member(settings)
            with hold_folder(folder):
                # Only to refuse a folder with an unfinished run in it.
                starting_state(folder, settings.identity(), settings.overwrite)
                write_checkpoint(folder, *member, data, settings, [])
                (folder / STATE_FILE).unlink(missing_ok=True)
        return None
    with accelerator.local_main_process_first():
        model, tokenizer = build_model(settings, data.expert_names)
    stages = plan_stages(settings, data, model.config.expert_kind, accelerator.num_processes)
    identity = settings.identity() | {
        "data": data.fingerprint,
        "processes": accelerator.num_processes,
        "base_weights": model.config.base_fingerprint,
    }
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
            logger.info(
                "Resuming stage %d of %d at step %d.",
                min(state.progress.stage + 1, len(stages)),
                len(stages),
                state.progress.step,
            )
        elif accelerator.is_main_process:
            state.save(folder)
        accelerator.init_trackers("roberta-mod", {name: str(value) for name, value in settings.identity().items()})
        encoder = TextEncoder(tokenizer, model.config.max_tokens)
        TrainingLoop(accelerator, model, encoder, data, settings, stages, state).run()
        model = accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()
        model.freeze_backbone()
        if settings.fit_temperature:
            fit_temperature(accelerator, model, encoder, data.validation, settings)
        accelerator.end_training()
        if accelerator.is_main_process:
            write_checkpoint(folder, model, tokenizer, data, settings, state.progress.history)
            (folder / STATE_FILE).unlink()
    return model


def _build_accelerator(settings: Settings) -> Accelerator:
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
