"""One training run, from the settings to a calibrated checkpoint."""

from pathlib import Path

from accelerate import Accelerator

from ..data.outputs import hold_folder
from ..hub.upload import check_target
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from .adaptation import add_expert
from .dataset import prepare_data
from .new_model import build_model, given_member
from .output_folder import check_folder, starting_state
from .publish import push_result, write_checkpoint
from .session import build_accelerator, threads_of_all_processes, trained_through, with_batches_for
from .settings import Settings
from .stages import plan_stages
from .state import STATE_FILE
from .teacher import Teacher
from .temperature import fit_temperature


def train(settings: Settings) -> RobertaMoDForSequenceClassification | None:
    """Train, or resume, and write the checkpoint to `settings.output`. Every process returns the mixture trained."""
    folder = Path(settings.output)
    check_folder(folder, settings.overwrite)
    if settings.push_to_hub:
        check_target(settings.push_to_hub)
    accelerator = build_accelerator(settings)
    model = add_expert(settings, accelerator) if settings.add_expert else _train_new(settings, accelerator, folder)
    if settings.push_to_hub and accelerator.is_main_process:
        push_result(settings, settings.push_to_hub)
    return model


def _train_new(
    settings: Settings, accelerator: Accelerator, folder: Path
) -> RobertaMoDForSequenceClassification | None:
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
        teacher = Teacher(settings, model, tokenizer, accelerator.device) if settings.teacher else None
    settings = with_batches_for(accelerator, settings, len(data.train))
    stages = plan_stages(settings, data, model.config.expert_kind, accelerator.num_processes)
    encoder, origin = TextEncoder(tokenizer, model.config.max_tokens), {"base_weights": model.config.base_fingerprint}
    origin |= {"teacher": teacher.fingerprint} if teacher else {}
    with trained_through(stages, accelerator, model, encoder, data, settings, origin, teacher) as history:
        if settings.fit_temperature:
            fit_temperature(accelerator, model, encoder, data.validation, settings)
        accelerator.end_training()
        if accelerator.is_main_process:
            with threads_of_all_processes(accelerator):
                write_checkpoint(folder, model, tokenizer, data, settings, history)
    return model
