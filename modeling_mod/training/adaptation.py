"""Adding an expert for a new corpus to a checkpoint, without the corpus that it was trained on."""

import contextlib
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import Accelerator

from ..data.corpus import Corpus
from ..data.labels import fold, human_index
from ..data.outputs import is_same_file
from ..data.sampling import first_of_each_class
from ..data.splits import document_ids, hold_out
from ..detection.detector import Detector
from ..errors import InputError
from ..evaluation.metrics import mean_average_precision
from ..hub.locations import is_deltas_only
from ..hub.origins import locate_as_begun
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from .dataset import TrainingData, absent_labels, read_corpus, sampling_weights, warn_of_shortcuts
from .new_expert import fit_last_row, with_new_expert
from .new_model import check_deltas
from .output_folder import unfinished_identity
from .publish import write_report
from .session import trained_through
from .settings import Settings
from .stages import Stage
from .temperature import fit_temperature
from .warm_start import sample_features

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.25
_FEWEST_HELD_OUT = 5
_EPOCHS, _MOST_STEPS = 5, 2000
_RATES = {"lora": 6e-4, "full": 2e-5}


def add_expert(settings: Settings, accelerator: Accelerator) -> RobertaMoDForSequenceClassification:
    """The shared layers, the other experts and their rows of the gate stay as they are."""
    source = locate_as_begun(settings.start_from, unfinished_identity(settings).get("base_weights"))
    folder = Path(settings.output)
    if is_same_file(folder, source):
        raise InputError(f"{folder} is the checkpoint to start from. Give another --output.")
    with accelerator.local_main_process_first():
        before = Detector.from_pretrained(source, device=accelerator.device)
    old, name = _check_model(before, settings), str(settings.add_expert)
    # The held-out rows set thresholds and give the figures, so they choose no step.
    settings = settings.model_copy(update={"labels": list(before.labels), "validations": 1})
    data = _prepare_data(settings, [*before.expert_names, name])
    encoder = before.scorer.encoder

    logger.info("Fitting the gate to the new corpus.")
    _, features = sample_features(accelerator, old.to(accelerator.device), data, encoder, settings, "gate_features")
    nearest = int(old.roberta.gate(features.to(accelerator.device)).softmax(dim=1).mean(dim=0).argmax())
    model, index = with_new_expert(old, name, nearest), old.config.num_experts
    fit_last_row(model.roberta.gate, features, settings.gate_caution, settings.seed)

    stage = _stage(settings, data, model.config.expert_kind, index, accelerator.num_processes)
    origin = {"base_weights": before.scorer.fingerprint}
    with trained_through([stage], accelerator, model, encoder, data, settings, origin) as history:
        if settings.fit_temperature:
            fit_temperature(accelerator, model, encoder, data.validation, settings, index)
        accelerator.end_training()
        if accelerator.is_main_process:
            after = _recalibrated(model, before, data)
            figures = {
                "before": _figures(before, data.validation, index),
                "after": _figures(after, data.validation, index),
            }
            logger.info("On %d held-out rows, before and after:", len(data.validation))
            for key, value in figures["before"].items():
                logger.info("  %-22s %5.1f -> %5.1f", key, 100 * value, 100 * figures["after"].get(key, math.nan))
            after.save_pretrained(folder, deltas_only=settings.deltas_only or is_deltas_only(source))
            write_report(folder, after, data, settings, history, figures)
    return model


def _check_model(detector: Detector, settings: Settings) -> RobertaMoDForSequenceClassification:
    model = detector.model
    if not isinstance(model, RobertaMoDForSequenceClassification) or not model.roberta.gate.center.any():
        raise InputError(
            f"{settings.start_from} has no fitted gate. Give a mixture trained with the method mod or moe."
        )
    if fold(settings.add_expert) in map(fold, detector.expert_names):
        raise InputError(f"{settings.start_from} has an expert {settings.add_expert!r} already. Give another name.")
    check_deltas(settings, model)
    return model


def _prepare_data(settings: Settings, expert_names: list[str]) -> TrainingData:
    """One set of documents is held out: its human rows for the thresholds, and all for the figures."""
    corpus, random = read_corpus(settings), np.random.default_rng(settings.seed)
    human, each = human_index(settings.labels), -(-settings.validation_rows // len(settings.labels))
    if settings.validation_data:
        train, held = corpus, read_corpus(settings, is_validation=True)
    else:
        documents, aside = document_ids(corpus, settings.group_column), np.zeros(len(corpus), dtype=bool)
        for label in np.unique(corpus.labels):
            own = corpus.labels == label
            count = min(int(own.sum() * _HELD_OUT_SHARE), max(each, settings.calibration_rows * (label == human)))
            aside |= hold_out(documents, own & ~aside, count - int((own & aside).sum()), random)
        train, held = corpus.take(~aside), corpus.take(aside)
    for part in (train, held):
        if min((part.labels == human).sum(), (part.labels != human).sum()) < _FEWEST_HELD_OUT:
            raise InputError(
                f"{settings.data} has too few human or machine rows, or too few groups: a quarter is held out, "
                f"and it needs {_FEWEST_HELD_OUT} of each."
            )
    if absent := absent_labels(train.labels, settings):
        logger.warning("No row is %s, so the new expert will unlearn that for texts like these.", " or ".join(absent))
    warn_of_shortcuts(settings, train, held)
    held = held.take(random.permutation(len(held)))
    validation = held.take(first_of_each_class(held.labels, each))
    return TrainingData(
        train,
        sampling_weights(settings, train),
        np.zeros(len(train), dtype=np.int64),
        validation,
        np.zeros(len(validation), dtype=np.int64),
        held.texts[held.labels == human][: settings.calibration_rows].tolist(),
        expert_names,
        corpus.fingerprint() + held.fingerprint(),
    )


def _stage(settings: Settings, data: TrainingData, expert_kind: str, index: int, processes: int) -> Stage:
    own, rows_per_step = settings.experts, settings.batch_size * settings.gradient_accumulation * processes
    steps = own.steps or math.ceil((own.epochs or _EPOCHS) * len(data.train) / rows_per_step)
    steps = min(steps, settings.max_steps or steps, steps if own.steps or own.epochs else _MOST_STEPS)
    rate = own.learning_rate or settings.learning_rate or _RATES[expert_kind]
    return Stage("experts", steps, rate, [np.arange(len(data.train))], trains_shared=False, first_expert=index)


def _recalibrated(model: RobertaMoDForSequenceClassification, before: Detector, data: TrainingData) -> Detector:
    after = Detector(model, before.tokenizer, device=before.device)
    logger.info("Fitting thresholds on %d human texts.", len(data.calibration_texts))
    # Such as when none is long enough: the trained weights must still be saved.
    with contextlib.suppress(InputError):
        after.calibrate(data.calibration_texts)
    if (own := after.calibration) and before.calibration:
        after = Detector(model, before.tokenizer, before.calibration.with_expert(own), device=before.device)
    if own is None or after.thresholds is None:
        logger.warning("The checkpoint flags nothing until roberta-mod calibrate has enough human texts.")
    elif not own.supports(after.false_positive_rate):
        logger.warning(
            "So few human texts cannot show the false-positive rate, so the thresholds are extrapolated from them, "
            "and high. To measure them, run roberta-mod calibrate on more."
        )
    return after


def _figures(detector: Detector, rows: Corpus, new_expert: int) -> dict[str, Any]:
    """The human rows set the thresholds, so how many of them are flagged would say nothing."""
    scores = detector.score(rows.texts)
    figures = {"mAP": mean_average_precision(rows.labels, scores.probabilities)}
    figures["new expert's weight"] = float(scores.expert_weights[:, new_expert:].sum(axis=1).mean())
    for index in np.unique(rows.labels).tolist():
        if scores.flagged is not None and index != human_index(detector.labels):
            figures[f"{detector.labels[index]} flagged"] = float(scores.flagged[rows.labels == index].mean())
    return figures
